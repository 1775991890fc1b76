import numpy as np
import pytest
from scipy import stats

import neuroplan as npl
from analyses.network.accuracy import random_task

POOLS_ONLY = npl.Record(neurons=0, bin=0.1, relays=True)


def formula_circuit(**options):
    """It needs every route: direct, through interneurons, from the striatum, and through the pallidum."""
    wiring, a, b = npl.Wiring(), npl.Pool("a"), npl.Pool("b")
    wiring.define(a, "cortex", wiring.slot("light", 0.6)[()])
    wiring.define(b, "striatum", 0.5)
    wiring.next_stage()
    wiring.define(npl.Pool("difference"), "target", 0.8 - a + wiring.slot("gate", 1.0)[()] * b)
    wiring.define(npl.Pool("ratio"), "target", a, npl.Branch(b + 0.5, -1))
    branches = npl.Branch(b, 2, modulator=a), npl.Branch(a - b, -1.5, linear=True)
    wiring.define(npl.Pool("powers"), "target", *branches)
    return wiring.compile(**options)


def settled(circuit, **options):
    run = npl.simulate(circuit, 4, engine="network", duration=1.1, seed=0, record=POOLS_ONLY, **options)
    return run.pool_rates("onset", (0.1, 1.1), 1.0).mean(("trial", "time")).to_series() / 60


@pytest.mark.parametrize("arithmetic", ["multiplicative", "log-dendrite"])
def test_a_circuit_of_ones_own_computes_its_formula_to_within_a_hertz_and_a_half(arithmetic):
    rates = settled(formula_circuit(arithmetic=arithmetic), conditions={"light": [0.8], "gate": [0.5]})
    expected = {"difference": 0.25, "ratio": 0.8, "powers": 0.5**1.6 * np.exp(-0.45)}
    np.testing.assert_allclose(rates[list(expected)], list(expected.values()), atol=1.5 / 60)


def test_the_errors_of_many_resting_pallidal_relays_do_not_add_up():
    wiring, silent = npl.Wiring(), [npl.Pool("silent", step) for step in range(20)]
    for pool in silent:
        wiring.define(pool, "striatum", 1.0, scale=0.0)
    wiring.define(npl.Pool("sum"), "target", sum(silent, 1.0))
    assert settled(wiring.compile(neurons=400))["sum"] == pytest.approx(1.0, abs=1.5 / 60)


def test_a_loop_of_values_left_to_chance_does_not_oscillate():
    circuit = npl.planning_circuit(random_task(np.random.default_rng([77, 4]), horizon=None))
    options = {"threshold": None, "duration": 2.0, "seed": 0, "record": npl.Record(neurons=0)}
    exact, values = (
        npl.simulate(circuit, 1, engine=engine, **options)
        .pool_rates("onset", (1, 2), 1.0)
        .isel(pool=circuit.find("state value").index)
        for engine in ("rate", "network")
    )
    np.testing.assert_allclose(values, exact, atol=1.5)


@pytest.mark.parametrize("dt", [0.001, 0.0001])
def test_the_time_step_changes_no_rate(dt):
    np.testing.assert_allclose(settled(formula_circuit(), dt=dt), settled(formula_circuit()), atol=1 / 60)


def test_interneurons_carry_the_inhibition_and_only_a_named_kind_reaches_them():
    circuit = formula_circuit()
    halved = settled(circuit, interventions=npl.Lesion("cortex", strength=0.5))
    np.testing.assert_allclose(halved[["a", "interneuron of a"]], 0.3, atol=0.02)
    freed = settled(circuit, interventions=npl.Lesion("cortex", cells="inhibitory"))
    np.testing.assert_allclose(freed[["a", "interneuron of a", "difference"]], [0.6, 0, 1.3], atol=0.02)
    assert settled(circuit, interventions=npl.Lesion("pallidum"))["difference"] > 1.9


@pytest.mark.parametrize(("source", "difference"), [("cortex", 1.05), ("striatum", 0.45)])
def test_an_intervention_on_a_projection_reaches_through_its_relay(source, difference):
    rates = settled(formula_circuit(), interventions=npl.Clamp(source, to="target", rate=15))
    np.testing.assert_allclose(rates[["a", "b", "difference"]], [0.6, 0.5, difference], atol=0.02)


def test_a_branch_holds_only_the_spikes_of_the_listed_synapses_after_their_delays():
    wiring, a = npl.Wiring(), npl.Pool("a")
    wiring.define(a, "x", 0.5)
    wiring.define(npl.Pool("b"), "x", 0.7 * a)
    network = npl.network(wiring.compile(neurons=37), seed=4, in_degree=9, spread=0.3)
    record = npl.Record(neurons="all", voltages=["b #5"])
    run = npl.simulate(network, 1, engine="network", duration=0.5, seed=0, record=record)
    times, branch = run.signals["b #5 branch 1"]

    expected, weights = np.zeros(len(times)), network.weights[[37 + 5]].tocoo()
    for source, weight in zip(weights.col, weights.data, strict=True):
        arrivals = np.floor(run.spikes(f"a #{source}") * 1000) + network.neurons.delay[source] * 1000
        ticks_since = np.arange(len(times))[:, None] - np.rint(arrivals)
        expected += weight * (np.exp(-np.abs(ticks_since) / 10) * (ticks_since >= 0)).sum(axis=1)
    assert weights.nnz == 9
    np.testing.assert_allclose(branch[200:], expected[200:] * -np.expm1(-0.1) / 0.06, atol=1e-4)


def test_a_recorded_voltage_is_reset_after_each_spike_and_changes_nothing(tmp_path):
    def run(**record):
        options = {"engine": "network", "duration": 0.5, "seed": 0, "record": npl.Record(**record)}
        return npl.simulate(formula_circuit(), 3, **options)

    watched = run(voltages=["powers #2", "interneuron of a"])
    np.testing.assert_array_equal(watched.rates, run().rates)
    watched.save(tmp_path / "run.nwb")
    times, voltage = npl.load(tmp_path / "run.nwb").signals["powers #2 voltage"]
    after = np.searchsorted(times, watched.spikes("powers #2") + 0.0005)
    assert len(after) > 10
    assert not voltage[after[after < len(times)]].any()
    assert 0.9 < voltage.max() < 1.3


def test_results_hang_on_the_two_seeds_and_not_on_the_workers():
    circuit, lesion = npl.planning_circuit(npl.tasks.two_lever()), npl.Lesion("OFC", strength=0.3, trials=[0])

    def spikes(workers, wiring):
        options = {
            "engine": "network",
            "seed": 1,
            "interventions": lesion,
            "duration": 0.2,
            "workers": workers,
        }
        return npl.simulate(circuit, 3, connectivity=npl.Connectivity(seed=wiring), **options).spike_times

    assert np.array_equal(spikes(1, 0), spikes(3, 0))
    assert not np.array_equal(spikes(1, 0), spikes(1, 1))


def test_it_solves_the_t_maze_with_the_rates_of_the_spiking_engine():
    circuit, record = npl.planning_circuit(npl.tasks.t_maze()), npl.Record(neurons=0, bin=0.1)
    network, spiking = (
        npl.simulate(circuit, 8, engine=engine, threshold=None, duration=1, seed=0, record=record)
        for engine in ("network", "spiking")
    )
    assert np.sqrt(((network.rates - spiking.rates).mean(("trial", "time")) ** 2).mean()) < 1.5
    rewards = npl.simulate(circuit, 6, engine="network", seed=0, record=record).trials.reward
    assert (rewards == circuit.task.rewards.max()).all()


def test_no_wiring_favours_a_side_of_a_tie():
    circuit, record = npl.planning_circuit(npl.tasks.two_lever(1, 1), dopamine=False), npl.Record(0, None)
    options = {"engine": "network", "threshold": None, "duration": 0.3, "record": record}
    leanings = [
        npl.simulate(npl.network(circuit, seed), 12, seed=seed, **options).policy.values[:, 0, 0, 0] - 0.5
        for seed in range(6)
    ]
    assert stats.f_oneway(*leanings).pvalue > 0.001
    assert stats.ttest_1samp(np.concatenate(leanings), 0).pvalue > 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"connectivity": npl.Connectivity()}, 'is for engine="network"'),
        ({"interventions": npl.Lesion(cells="inhibitory")}, 'only engine="network" has inhibitory'),
        ({"record": npl.Record(voltages=["a"])}, 'only engine="network"'),
        ({"engine": "network", "record": npl.Record(voltages=["a #100"])}, "over the limit of 99"),
        ({"engine": "network", "record": npl.Record(voltages=["power"])}, "did you mean 'powers'"),
        ({"engine": "network", "connectivity": npl.Connectivity(in_degree=101)}, "in_degree"),
        ({"engine": "network", "conditions": {"gate": [-1.0]}}, "reversed the sign"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(npl.NeuroplanError, match=message):
        npl.simulate(formula_circuit(), 1, **options)
