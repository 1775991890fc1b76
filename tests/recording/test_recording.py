from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroplan import NeuroplanError, Recording
from neuroplan.recording import periods

nan = np.nan
TRIALS = pd.DataFrame({"start_time": [0.0, 2.0], "stop_time": [1.0, 3.0]})
TICKS = st.integers(0, 40)
SPANS = st.lists(st.tuples(TICKS, TICKS).map(sorted), max_size=4)


def ticks_in(spans):
    return {tick for start, stop in spans for tick in range(round(start), round(stop))}


@given(st.lists(TICKS, min_size=1), st.lists(st.none() | TICKS, min_size=1, max_size=5), SPANS)
def test_bins_agree_with_counting_in_whole_ticks(spikes, onsets, observed):
    def seconds(ticks):
        return 1234.567 + 0.1 * np.array(ticks, dtype=float)

    trials = pd.DataFrame({"start_time": seconds(0), "stop_time": seconds(40), "onset_time": seconds(onsets)})
    recording = Recording.from_tables(trials, {"u": seconds(spikes)}, observed={"u": seconds(observed)})

    def count(onset, start, stop):
        window = set() if onset is None else set(range(onset + start, onset + stop))
        return sum(spike in window for spike in spikes) if window and window <= ticks_in(observed) else nan

    np.testing.assert_equal(
        recording.counts("onset", (-0.1, 0.3)).values[:, 0], [count(t, -1, 3) for t in onsets]
    )
    raster = recording.aligned_spikes("u", "onset", (-0.1, 0.3))
    assert {trial: np.rint(10 * times).tolist() for trial, times in raster.items()} == {
        trial: sorted(spike - t for spike in spikes if -1 <= spike - t < 3)
        for trial, t in enumerate(onsets)
        if count(t, -1, 3) >= 0
    }
    psth = recording.psth("onset_time", (-0.3, 0.4), bin=0.2)
    np.testing.assert_allclose(psth.time, [-0.2, 0, 0.2], atol=1e-12)
    np.testing.assert_allclose(
        psth.values[..., 0] * 0.2, [[count(t, b, b + 2) for b in (-3, -1, 1)] for t in onsets]
    )


@given(SPANS, SPANS)
def test_periods_subtract_as_sets_do(spans, excluded):
    assert ticks_in(periods.without(spans, excluded)) == ticks_in(spans) - ticks_in(excluded)


def test_a_simulated_trial_does_not_run_into_the_next(simulation):
    assert np.isnan(simulation.counts("onset", (2.0, 2.5))[0]).all()
    assert replace(simulation, metadata={}).counts("onset", (2.0, 2.5))[0].values.tolist() == [1, 0, 0]


@pytest.mark.parametrize("event", ["onset", "choice"])
@pytest.mark.parametrize("width", [0.03, 0.1, 0.25])
def test_pool_rates_are_means_over_milliseconds(simulation, event, width):
    rates = simulation.pool_rates(event, (-0.5, 1.0), width)
    by_ms = np.pad(
        simulation.rates.values.repeat(100, axis=1), [(0, 0), (1000, 1000), (0, 0)], constant_values=nan
    )
    for trial, time in enumerate(simulation.event_times(event) - simulation.trials.start_time):
        expected = nan
        if not np.isnan(time):
            first = round(1000 * (time + 0.5))
            expected = (
                by_ms[trial, first : first + 1500]
                .reshape(-1, round(1000 * width), 2)
                .mean(axis=1, dtype=float)
            )
        np.testing.assert_allclose(rates[trial], expected, atol=1e-4)
    assert rates.dims == ("trial", "time", "pool")


def test_select_keeps_every_part_aligned(simulation):
    part = simulation.select(trials=[2, 0], region="OFC")
    assert part.trials.choice.to_dict() == {0: "right", 1: "left"}
    assert list(part.units.index) == list(part.observed) == ["a", "silent"]
    assert part.counts("onset", (0, 0.4)).values.tolist() == [[1, 0], [2, 0]]
    np.testing.assert_equal(part.rates.values, simulation.rates.values[[2, 0], :, :1])
    assert part.policy.trial.values.tolist() == [0, 1]
    assert simulation.select(units=["b", "a"]).spikes("b").tolist() == [0.1, 2.9]
    assert len(simulation.select(trials=simulation.trials.choice == "left").trials) == 1


def test_from_tables_sorts_keeps_silent_units_and_leaves_its_inputs_alone():
    spikes = pd.DataFrame({"unit": [10.0, 2.0, 10.0], "time": [2.5, 0.1, 0.5]})
    units = pd.DataFrame({"unit": [10, 2, 3], "region": ["OFC", None, "VTA"]})
    before = spikes.copy(), units.copy()
    recording = Recording.from_tables(TRIALS, spikes, units)
    assert recording.units.region.to_dict() == {"10": "OFC", "2": "unknown", "3": "VTA"}
    assert recording.spikes("10").tolist() == [0.5, 2.5]
    assert recording.counts("start", (0, 1.5)).values.tolist() == [[1, 1, 0], [1, 0, 0]]
    assert spikes.equals(before[0]) and units.equals(before[1])


def test_a_table_of_spikes_gives_the_recording_back(simulation):
    again = Recording.from_tables(simulation.trials, simulation.spike_table(), simulation.units)
    for unit in simulation.units.index:
        np.testing.assert_array_equal(again.spikes(unit), simulation.spikes(unit))


def test_gaps_are_unobserved_when_the_spikes_were_cut_to_the_trials():
    cut = np.r_[np.arange(0, 1, 0.005), np.arange(2, 3, 0.005)]
    assert np.isnan(Recording.from_tables(TRIALS, {"u": cut}).counts("stop", (0, 0.5))).all()
    assert Recording.from_tables(TRIALS, {"u": [*cut, 1.2]}).counts("stop", (0, 0.5))[0] == 1
    assert Recording.from_tables(TRIALS, {"u": cut}, observed="always").counts("stop", (0, 0.5))[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trials": TRIALS.drop(columns="stop_time")}, "trials: unknown column 'stop_time'"),
        ({"trials": TRIALS.assign(stop_time=[1, nan])}, "trials, row 1: 'stop_time' is missing"),
        ({"trials": TRIALS.assign(stop_time=[1, 1.5])}, "row 1: stop_time 1.5 is before start_time 2"),
        ({"trials": TRIALS.assign(cue_time=["soon", 1])}, "row 0: 'cue_time' is 'soon'"),
        ({"trials": TRIALS.assign(cue_time=pd.Timestamp("2020-01-01"))}, "'cue_time' is '2020"),
        ({"trials": None}, "trials must be a pandas DataFrame"),
        ({"spikes": pd.DataFrame({"unit": ["u"], "time": [nan]})}, "spikes, row 0: 'time' is missing"),
        ({"spikes": pd.DataFrame({"unit": [None], "time": [1]})}, "spikes, row 0: 'unit' is missing"),
        ({"spikes": {"u": [500.0, 2500.0]}}, "one clock"),
        ({"units": pd.DataFrame(index=["v"])}, "spikes: unknown unit 'u'"),
        ({"units": pd.DataFrame(index=["u", "u"])}, "'u' is repeated"),
        ({"observed": {"u": [[2, 1]]}}, "observed: unit 'u'"),
    ],
)
def test_bad_tables_are_refused_by_name(arguments, message):
    with pytest.raises(NeuroplanError, match=message):
        Recording.from_tables(**{"trials": TRIALS, "spikes": {"u": [0.5]}} | arguments)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda r: r.counts("onsett", (0, 1)), "did you mean 'onset'"),
        (lambda r: r.counts("onset", (1, 0)), "stop must be above 1"),
        (lambda r: r.counts("onset", 1), r"window must be \(start, stop\)"),
        (lambda r: r.psth("onset", (0, 1), bin=50), "bin must be at most 1"),
        (lambda r: r.spikes("c"), "unknown unit 'c'"),
        (lambda r: r.select(region="ofc"), "did you mean 'OFC'"),
        (lambda r: r.select(trials=[3]), "3 trials"),
        (
            lambda r: replace(r, trials=r.trials.assign(cue=[200, 2200, 4200])).counts("cue", (0, 1)),
            "far outside",
        ),
    ],
)
def test_bad_questions_are_refused_by_name(simulation, ask, message):
    with pytest.raises(NeuroplanError, match=message):
        ask(simulation)


def test_names_stay_text_in_a_notebook(simulation):
    page = replace(
        simulation,
        trials=simulation.trials.assign(**{"<i>": "<b onclick>"}),
        metadata={"session": "<script>"},
    )._repr_html_()
    assert "&lt;script&gt;" in page and "&lt;b onclick&gt;" in page and "<i>" not in page
