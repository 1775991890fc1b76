"""The Pavlovian circuit: its value pools against Bayes' rule, and its learning against Rescorla and Wagner's."""

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl

TASK = npl.Pavlovian({"tone": npl.Cue((1, 4), (0.2, 0.4), delay=2), "light": npl.Cue(1)}, uncued=npl.Cue(4))
WEIGHTS = npl.Record(neurons=0, bin=None, weights=True)


def run(task, trials=1, circuit=None, **options):
    built = npl.pavlovian_circuit(task, **circuit or {})
    return npl.simulate(built, trials, **{"engine": "rate", "seed": 0, **options})


def value(recording, start, stop):
    rates = recording.pool_rates("onset", (start, stop), stop - start).sel(pool="chosen value")
    return rates.to_numpy()[:, 0] / npl.Neuron().peak_rate - 0.2


def test_pools_compute_the_expectation_and_a_compound_adds_up():
    recording = run(TASK, 3, conditions={"cue": ["tone", "light", "tone, light"], "reward": [0] * 3})
    tone, light = 0.8 * (0.2 / 4 + 0.4), 0.8 / 4
    np.testing.assert_allclose(value(recording, 1.1, 1.2), [tone, light, tone + light], atol=0.003)
    # At the due time half of the rewards would have come, so the chance of 0.6 has fallen to 0.3 / 0.7.
    # One step of the clock is worth 0.012 there.
    assert value(recording, 2.05, 2.09)[0] == pytest.approx(tone / 0.6 * 0.3 / 0.7, abs=0.012)


def test_without_the_value_pools_a_cue_is_no_news():
    lesion = npl.Lesion(pools={"label": "waiting value"})
    assert value(run(TASK, conditions={"cue": ["tone"]}, interventions=lesion), 1, 1.2) < 0.002


def test_trials_are_drawn_as_the_cues_say():
    trials = run(TASK, 1500, engine="messages", record=npl.Record(neurons=0, bin=None)).trials
    assert (trials.reward[~trials.cued] == 4).all()
    tone = trials[trials.cue == "tone"]
    shares = tone.reward.value_counts(normalize=True)
    np.testing.assert_allclose(shares[[0, 1, 4]], [0.4, 0.2, 0.4], atol=3.3 * 0.5 / np.sqrt(len(tone)))
    np.testing.assert_allclose(tone.outcome_time - tone.cue_time, 2)


@pytest.mark.parametrize(("engine", "allowed"), [("messages", 1e-9), ("rate", 0.02)])
def test_cues_learn_by_the_rule_of_rescorla_and_wagner(engine, allowed):
    task = npl.Pavlovian(
        {"a": npl.Cue(1, 0.7), "b": npl.Cue()}, learning={"reward_rate": 0.3, "forgetting": 0}
    )
    trials = run(task, 20, engine=engine, conditions={"cue": ["a", "a, b"]}, record=WEIGHTS).trials
    expected = np.zeros(2)
    for row in trials.itertuples():
        np.testing.assert_allclose([row.weight_a, row.weight_b], expected, atol=allowed)
        shown = np.array([True, "b" in row.cue])
        expected = np.maximum(expected + 0.3 * shown * (row.reward - expected @ shown), 0)


def test_a_labs_table_gives_the_task_and_is_replayed_with_its_own_delays():
    onsets, delays = 10.0 * np.arange(4), np.array([1, 2, 0, 1.5])
    trials = pd.DataFrame({"cue": [1, 1, None, 2], "reward": [2, 0, 5, 0], "onset_time": onsets + 1})
    trials = trials.assign(start_time=onsets, stop_time=onsets + 5, outcome_time=onsets + 1 + delays)
    task = npl.Pavlovian.from_trials(trials)
    assert (task.cues["1"].outcomes(), task.cues["1"].delay, task.uncued.outcomes()) == (
        {2: 0.5},
        1.5,
        {5: 1},
    )
    replayed = npl.replay(
        npl.pavlovian_circuit(task), npl.Recording.from_tables(trials), engine="rate"
    ).trials
    np.testing.assert_allclose(replayed.outcome_time - replayed.onset_time, delays, atol=1e-9)


def test_the_rivals_spikes_count_the_change_in_value():
    rival = npl.TemporalDifference(gain=10, lag=0.1, adaptation=0)
    recording = run(TASK, circuit={"rival": rival}, conditions={"cue": [None]}, timing={"aftermath": 2})
    extra = recording.select(region="VTA").pool_rates("outcome", (0, 2), 2).item() / rival.rest_rate - 1
    assert 2 * extra == pytest.approx(10 * 0.1 * 0.8, rel=0.02)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: npl.Cue((1, 2), 0.5), "as many chances"),
        (lambda: npl.Cue((1, 2), (0.6, 0.6)), "sum to 1.2"),
        (lambda: npl.Pavlovian({"a, b": npl.Cue()}), "no comma"),
        (lambda: npl.Pavlovian({"a": npl.Cue(0)}), "a reward above 0"),
        (lambda: npl.Pavlovian(learning=npl.Learning(stickiness=1)), "stickiness would change nothing"),
        (lambda: run(TASK, conditions={"cue": ["tone, ligth"]}), "did you mean 'light'"),
        (lambda: run(TASK, conditions={"reward": [-1]}), "at least 0"),
        (lambda: run(TASK, duration=1), "takes no duration"),
        (lambda: run(npl.Pavlovian({"a": npl.Cue(delay=0.3)}, learning={})), "a longer delay"),
    ],
)
def test_what_cannot_be_run_is_refused(make, message):
    with pytest.raises(npl.NeuroplanError, match=message):
        make()
