import numpy as np
import pandas as pd
import pytest

import neuroplan as npl
from neuroplan import NeuroplanError
from neuroplan.protocol import store
from tests.examples import NOTHING, binomial_error

LEVERS = npl.planning_circuit(npl.tasks.two_lever())
TIE = npl.planning_circuit(npl.tasks.two_lever(0, 0))
JUICE = npl.planning_circuit(npl.tasks.juice_choice())


def trials_of(circuit, trials, **options):
    return npl.simulate(circuit, trials, **{"seed": 0, "record": NOTHING, **options}).trials


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.trials, second.trials)
    np.testing.assert_array_equal(first.spike_times, second.spike_times)
    assert first.rates.equals(second.rates)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        (npl.tasks.juice_choice(), {"utility_noise": 0.3}),
        (npl.tasks.two_step(), {"runs": 3}),
        (npl.tasks.t_maze(), {"engine": "messages", "noise": True}),
    ],
)
def test_one_seed_gives_the_same_spikes_with_any_number_of_workers(task, options):
    circuit = npl.planning_circuit(task)
    one, many = (npl.simulate(circuit, 5, seed=3, workers=workers, **options) for workers in (1, 3))
    assert_same(one, many)
    assert not npl.simulate(circuit, 5, seed=4, **options).rates.equals(one.rates)


def test_recording_more_or_running_longer_changes_nothing():
    # A scale that is not pinned covers the whole run, so later offers would change it.
    circuit = npl.planning_circuit(JUICE.task.replace(reward_scale=9))
    few, everything = npl.simulate(circuit, 3, seed=1), npl.simulate(circuit, 6, seed=1, record="all")
    np.testing.assert_array_equal(few.trials.rt, everything.trials.rt[:3])
    ours, theirs = (each.counts("onset", (0, 1)).sel(unit=few.units.index)[:3] for each in (few, everything))
    np.testing.assert_array_equal(ours, theirs)


def test_a_run_without_a_seed_stores_one_that_repeats_it():
    first = npl.simulate(LEVERS, 2)
    assert_same(first, npl.simulate(LEVERS, 2, seed=first.metadata["seed"]))


def test_a_long_run_streams_to_disk_unchanged(monkeypatch, tmp_path):
    in_memory = npl.simulate(JUICE, 6, seed=0)
    monkeypatch.setattr(store, "MEMORY_BUDGET", 50_000)
    streamed = npl.simulate(JUICE, 6, seed=0, scratch=tmp_path)
    assert isinstance(streamed.spike_times, np.memmap)
    assert_same(in_memory, streamed)
    assert streamed.select(units=streamed.units.index).spike_times is streamed.spike_times
    unit = streamed.units.index[3]
    np.testing.assert_array_equal(streamed.select(units=[unit]).spike_times, in_memory.spikes(unit))
    assert_same(in_memory, streamed)


@pytest.mark.parametrize("engine", ["messages", "rate", "spiking"])
def test_ties_give_indifference(engine):
    trials = trials_of(TIE, 200, engine=engine)
    assert trials.decided.all()
    assert abs((trials.choice == "left").mean() - 0.5) < 3.3 * binomial_error(0.5, 200)


@pytest.mark.parametrize("engine", ["messages", "rate", "spiking"])
def test_a_trial_that_reaches_no_decision_has_no_choice(engine):
    trials = trials_of(TIE, 5, engine=engine, threshold=0.99, duration=0.3)
    assert not trials.decided.any()
    assert trials[["choice", "rt", "choice_time", "outcome", "reward"]].isna().all(axis=None)


def test_a_deadline_forces_the_leader_but_not_a_silent_circuit():
    trials = trials_of(LEVERS, 20, deadline=0.1)
    assert trials.forced.all() and (trials.rt == 0.1).all() and (trials.choice == "left").all()
    assert trials_of(LEVERS, 5, deadline=0.3, interventions=npl.Lesion("DLPFC")).choice.isna().all()


def test_smaller_pools_make_choices_noisier():
    task = npl.tasks.two_lever(1, 0.9)
    errors = [
        (trials_of(npl.planning_circuit(task, neurons=n), 800).choice == "right").mean() for n in (10, 200)
    ]
    assert errors[0] - errors[1] > 3.3 * binomial_error(np.mean(errors), 400)


def test_offers_and_sides_change_without_recompiling():
    conditions = {"offer_a": [3, 3, 0, 0], "offer_b": [1, 1, 4, 4], "side_a": ["left", "right"] * 2}
    trials = trials_of(JUICE, 4, conditions=conditions)
    assert trials.choice.tolist() == ["left", "right", "right", "left"]
    assert trials.outcome.tolist() == ["A", "A", "B", "B"]
    np.testing.assert_allclose(trials.reward, [6.6, 6.6, 4, 4])


def test_the_juice_task_shows_every_class_and_the_relative_value():
    recording = npl.simulate(JUICE, 540, seed=0, record=npl.Record(regions=["OFC"], bin=None))
    fit = npl.stats.fit_juice_choices(recording.trials)
    assert fit.relative_value == pytest.approx(2.2, rel=0.1)
    assert npl.stats.juice_choice_curve(recording.trials).proportion.between(0.05, 0.95).any()
    found = set(map(tuple, npl.classify(recording, "economic")[["label", "sign"]].values))
    assert found >= {
        (label, sign) for label in ("offer value", "chosen value", "chosen juice") for sign in (-1, 1)
    }


def test_an_uncertain_start_is_drawn_and_revealed():
    moves = {"red": {"a": "win", "b": "lose"}, "blue": {"a": "lose", "b": "win", "c": "lose"}}
    task = npl.Task.from_names(moves, {"win": 1, "lose": 0}, start={"red": 0.25, "blue": 0.75}, horizon=1)
    trials = trials_of(npl.planning_circuit(task), 200)
    assert abs((trials.start == "red").mean() - 0.25) < 3.3 * binomial_error(0.25, 200)
    assert (trials.outcome == "win").all()


def test_the_circuit_plans_on_from_the_state_that_it_sees():
    task = npl.tasks.two_step().replace(
        learning=None, schedule=None, rewards={"Aa": 1, "Ab": 0, "Ba": 0, "Bb": 0.6}
    )
    trials = trials_of(npl.planning_circuit(task), 100)
    assert abs((trials.transition == "rare").mean() - 0.3) < 3.3 * binomial_error(0.3, 100)
    assert (trials.choice_2 == trials.state_2.map({"A": "a", "B": "b"})).all()
    events = trials[
        [
            "start_time",
            "onset_time",
            "choice_time",
            "state_2_time",
            "choice_2_time",
            "outcome_time",
            "stop_time",
        ]
    ]
    assert (np.diff(events.values.ravel()) > 0).all()


def test_offers_in_turn_and_a_go_cue():
    conditions = {"offer_a": 1, "offer_b": 6, "first": "A"}
    recording = npl.simulate(
        JUICE, 4, engine="rate", conditions=conditions, timing=npl.Timing(second_offer=0.5, go=1.0)
    )
    trials, second = recording.trials, recording.rates.sel(pool="offer value (B)").mean("trial")
    np.testing.assert_allclose(trials.choice_time - trials.onset_time - trials.rt, 1.0)
    assert second.sel(time=0.455) == pytest.approx(30) and second.sel(time=0.555) > 45
    assert (trials.outcome == "B").all()


def test_a_learner_knows_only_what_it_has_met_and_follows_a_reversal():
    circuit = npl.planning_circuit(npl.tasks.bandit((1.0, 0.0), block=10))
    left = (
        (trials_of(circuit, 20, runs=40, engine="rate").choice == "left").values.reshape(40, 20).mean(axis=0)
    )
    assert abs(left[0] - 0.5) < 3.3 * binomial_error(0.5, 40)
    assert left[5:11].min() > 0.9 and left[16:].max() < 0.1


def test_a_learner_finds_out_where_actions_lead():
    task = npl.tasks.t_maze().replace(learning=npl.Learning(rewards=False, forgetting=0))
    rewards = trials_of(npl.planning_circuit(task), 8, runs=30, engine="rate").reward.values.reshape(30, 8)
    assert rewards[:, 0].mean() < 3 < rewards[:, -1].mean()


def test_a_habit_wins_a_tie():
    circuit = npl.planning_circuit(npl.tasks.two_lever(1, 1).replace(habits={"no food": {"right": 3}}))
    assert (trials_of(circuit, 40).choice == "right").mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "spikeing"}, "did you mean 'spiking'"),
        ({"trials": 0}, "trials must be a whole number"),
        ({"trials": 10**8}, "over the limit"),
        ({"dt": 0.005}, "at most 0.001 s"),
        ({"threshold": 2}, "threshold must be at most 1"),
        ({"iterations": 5}, "iterations is for the messages engine"),
        ({"threshold": None, "deadline": 1}, "takes none"),
        ({"duration": 1e7}, "shorten `duration`"),
        ({"trials": 2_000_000, "record": "all", "threshold": None, "duration": 100}, "GB of disk"),
        ({"conditions": {"ofer_a": [1]}}, "unknown column 'ofer_a'; did you mean 'offer_a'"),
        ({"conditions": {"offer_a": [1, np.nan]}}, "offer_a in row 1 is nan"),
        ({"conditions": {"side_a": ["Left"]}}, "side_a in row 0: unknown value 'Left'"),
        ({"conditions": {"offer_a": [1, 2, 3]}}, "3 rows, but there are only 2 trials"),
        ({"record": npl.Record(regions=["OCF"])}, "unknown region 'OCF'"),
    ],
)
def test_bad_arguments_name_the_cause(options, message):
    with pytest.raises(NeuroplanError, match=message):
        npl.simulate(JUICE, **{"trials": 2, **options})
