"""The spiking engine, with its table of noise, against Brian2, which draws every number anew.

Every statistic is taken per trial, so trials are the independent samples, and each test allows a chance of 1 in
1,000 of a false alarm over all its statistics. For the figures in docs/brian2.md, run

    NEUROPLAN_TEST_SCALE=5 pytest -s tests/validation/test_brian2.py
"""

import os
import signal
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import neuroplan as npl

SCALE = int(os.environ.get("NEUROPLAN_TEST_SCALE", "1"))
FALSE_ALARMS = 0.001
DRIVES = (0.05, 0.2, 0.5, 1.0, 1.8)
QUICK = npl.Timing(baseline=0.05, movement=0.1, aftermath=0.0)


def compare(ours, theirs):
    """A row per statistic: both means, the standard error of their difference, and Welch's corrected p."""
    error = np.sqrt(ours.sem() ** 2 + theirs.sem() ** 2)
    table = pd.DataFrame({"spiking": ours.mean(), "brian2": theirs.mean(), "error": error})
    table["z"] = ((table.spiking - table.brian2) / error).fillna(0)
    table["p"] = 2 * stats.t.sf(table.z.abs(), np.minimum(ours.count(), theirs.count()) - 1) * len(table)
    return table


def assert_agree(title, table, shown=slice(None)):
    print(
        f"\n{title}: {len(table)} statistics, largest |z| {table.z.abs().max():.2f}, {table.z.abs().idxmax()}"
    )
    print(table.loc[shown].drop(columns="p").to_string(float_format="{:.4f}".format))
    assert not (table.p.isna().any() or (table.p < FALSE_ALARMS).any()), table.nsmallest(5, "p")


def steady_pools(engine, neuron=None, **arguments):
    wiring = npl.Wiring()
    for drive in DRIVES:
        wiring.define(npl.Pool(f"{60 * drive:g} Hz"), "OFC", drive)
    circuit = wiring.compile(neuron=neuron)
    return npl.simulate(circuit, 24 * SCALE, engine=engine, seed=1, duration=4, record="all", **arguments)


def interval_statistics(recording):
    """Rate, and the mean, CV and distribution of the intervals, for each pool."""
    units = np.repeat(np.arange(len(recording.units)), np.diff(recording.spike_offsets))
    trials = np.searchsorted(recording.trials.start_time, recording.spike_times, side="right") - 1
    spikes = pd.DataFrame({"unit": units, "trial": trials, "time": recording.spike_times})
    spikes["interval"] = 1000 * spikes.groupby(["unit", "trial"]).time.diff()
    seconds, columns = recording.trials.stop_time - recording.trials.start_time, {}
    for position, (pool, drive) in enumerate(zip(recording.pools.index, DRIVES, strict=True)):
        own = spikes[spikes.unit // 100 == position]
        intervals = own.groupby("trial").interval
        columns[f"{pool}: rate"] = intervals.size() / 100 / seconds
        columns[f"{pool}: mean interval"] = intervals.mean()
        columns[f"{pool}: CV"] = intervals.std() / intervals.mean()
        for multiple in (0.7, 1.0, 1.4):
            edge = round(multiple * 1000 / (60 * drive)) + 0.25
            below = (own.interval < edge).groupby(own.trial).sum() / intervals.count()
            columns[f"{pool}: share below {edge:g} ms"] = below
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    """Brian2's run of steady pools, made in awkward folders, and what it left changed."""
    folder = tmp_path_factory.mktemp("côte d'azur")

    def surroundings():
        loaded = [name for name in ("brian2", "matplotlib.pyplot") if name in sys.modules]
        handlers = sys.excepthook, signal.getsignal(signal.SIGINT)
        return loaded, handlers, os.getcwd(), dict(os.environ), list(folder.iterdir())  # noqa: PTH109

    # The libraries that every engine imports set variables of their own.
    steady_pools("rate")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(tempfile, "tempdir", str(folder))
        before, recording = surroundings(), steady_pools("brian2")
        return recording, before, surroundings()


def test_rates_and_intervals_agree(steady):
    ours, theirs = map(interval_statistics, (steady_pools("spiking"), steady[0]))
    assert_agree("steady pools", compare(ours, theirs))


def test_three_percent_more_noise_would_be_noticed(steady):
    noisier = steady_pools("spiking", npl.Neuron(noise=1.03 * npl.Neuron().noise))
    assert compare(interval_statistics(noisier), interval_statistics(steady[0])).p.min() < FALSE_ALARMS


def test_pool_rates_count_the_same_spikes(steady):
    recording = steady[0]
    counts = np.diff(recording.spike_offsets).reshape(len(DRIVES), -1).sum(axis=1)
    np.testing.assert_allclose(recording.rates.values.sum(axis=(0, 1), dtype=float), counts, rtol=1e-5)


def test_the_engine_leaves_the_process_and_its_folders_as_they_were(steady):
    assert steady[1] == steady[2]


@pytest.mark.parametrize("compiler", ["absent", "broken"])
def test_without_a_compiler_it_says_what_to_install(compiler, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv(*(("PATH", "") if compiler == "absent" else ("CXX", "false")))
    with pytest.raises(npl.NeuroplanError, match="apt install build-essential"):
        steady_pools("brian2")
    assert list(tmp_path.iterdir()) == []


def behaviour_and_rates(recording, rows):
    trials = recording.trials[rows]
    columns = {"share left": trials.choice.eq("left").astype(float), "rt": trials.rt}
    if "rt_2" in trials:
        columns |= {"share left, step 2": trials.choice_2.eq("left").astype(float), "rt, step 2": trials.rt_2}
    for event, window in (("onset", (0, 0.15)), ("choice", (-0.05, 0.1))):
        rates = recording.pool_rates(event, window, 0.05).mean("time").to_pandas()[rows]
        columns |= dict(rates.add_suffix(f" at {event}").items())
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    ("task", "arithmetic", "neurons", "trials"),
    [
        *(
            (npl.tasks.two_lever(2, 1.85), each, 40, 120 * SCALE)
            for each in ("multiplicative", "log-dendrite")
        ),
        *[(npl.tasks.t_maze(), "multiplicative", 100, 20 * SCALE)] * (SCALE > 1),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_choices_times_and_pool_rates_agree(task, arithmetic, neurons, trials):
    circuit = npl.planning_circuit(task, arithmetic=arithmetic, neurons=neurons)
    recordings = []
    for engine, count in (("spiking", 10 * trials), ("brian2", trials)):
        odd = {"trials": range(1, count, 2)}
        right = {"label": "action value", "action": "right"}
        interventions = [
            npl.Stimulate(pools=right, strength=0.03, window=(0.05, np.inf), **odd),
            npl.Lesion("VTA", to="DLPFC", strength=0.3, **odd),
        ]
        settings = {"timing": QUICK, "interventions": interventions, "record": 0}
        recordings.append(npl.simulate(circuit, count, engine=engine, seed=1, **settings))

    by_condition = []
    for parity, name in enumerate(("intact", "stimulated and depleted")):
        ours, theirs = (behaviour_and_rates(each, each.trials.index % 2 == parity) for each in recordings)
        table, times = compare(ours, theirs), stats.ks_2samp(ours.rt, theirs.rt)
        # Where one choice is rare, a small sample may hold none, and then has no variance to go by.
        for column in table.index[table.index.str.startswith("share")]:
            counts = [[each[column].sum(), (1 - each[column]).sum()] for each in (ours, theirs)]
            table.loc[column, "p"] = stats.fisher_exact(counts).pvalue * len(table)
        title = f"{task.name}, {arithmetic}, {name}, {len(theirs)} trials (times' KS p {times.pvalue:.2f})"
        assert_agree(title, table, ~table.index.str.contains(" at "))
        assert times.pvalue > FALSE_ALARMS
        by_condition.append((ours, theirs))
    # The same test tells the conditions apart, so agreement under the intervention means something.
    assert compare(by_condition[0][0], by_condition[1][1]).p.min() < FALSE_ALARMS


def test_a_networks_rates_and_choices_agree_on_the_same_synapses():
    """Few synapses and a spread of weights make this network unlike its circuit. Half as many are noticed."""
    circuit = npl.planning_circuit(npl.tasks.two_lever(2, 1.8), neurons=30, arithmetic="log-dendrite")
    options = {"timing": QUICK, "strict": False, "record": npl.Record(neurons=0, relays=True)}

    def statistics(engine, trials, in_degree=8):
        network = npl.network(circuit, in_degree=in_degree, spread=0.3)
        run = npl.simulate(network, trials * SCALE, engine=engine, seed=2, **options)
        return behaviour_and_rates(run, run.trials.choice.notna())

    theirs = statistics("brian2-network", 40)
    assert_agree("network", compare(statistics("network", 200), theirs), ["share left", "rt"])
    assert compare(statistics("network", 200, in_degree=4), theirs).p.min() < FALSE_ALARMS
