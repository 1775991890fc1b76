from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl

QUICK = {"engine": "rate", "seed": 1, "workers": 1}


def session(trials, **columns):
    """Trials ten seconds apart. Columns ending in `_time` are given from the onset."""
    starts = 10.0 * np.arange(trials)
    table = pd.DataFrame({"start_time": starts, "stop_time": starts + 9, "onset_time": starts + 1})
    for name, values in columns.items():
        table[name] = starts + 1 + values if name.endswith("_time") else values
    return npl.Recording(trials=table, metadata={"session": "monday"})


def juice(trials=4, **columns):
    return session(trials, **{"offer_a": 1.0, "offer_b": 2.0, "side_a": "left", "choice": "left"} | columns)


def rates(recording, pool, window, event="onset"):
    return recording.pool_rates(event, window, window[1] - window[0]).sel(pool=pool).to_numpy()[:, 0]


@pytest.fixture(scope="module")
def juice_circuit():
    return npl.planning_circuit(npl.tasks.juice_choice())


@pytest.mark.parametrize("learning", [npl.Learning(initial_reward=0.5), npl.tasks.two_step().learning])
def test_replaying_a_learners_own_run_gives_back_its_activity(learning):
    circuit = npl.planning_circuit(npl.tasks.two_step().replace(learning=learning))
    free = npl.simulate(circuit, 12, runs=2, **QUICK)
    again = npl.replay(circuit, free, timing=circuit.task.timing, **QUICK)
    np.testing.assert_allclose(again.rates[:, : free.rates.shape[1]], free.rates, atol=1e-3)
    np.testing.assert_allclose(again.policy, free.policy, atol=1e-5)
    assert set(free.trials) < set(again.trials)


def test_the_circuit_follows_the_animals_choice_and_times_and_keeps_its_own(juice_circuit):
    chose_at = np.array([0.8, 1.2, 1.6, 2.0])
    animal = juice(offer_b=6.0, choice_time=chose_at, outcome_time=chose_at + 0.5, mood=list("wxyz"))
    run = npl.replay(juice_circuit, animal, **QUICK)
    trials = run.trials
    assert run.metadata["session"] == "monday"
    assert trials.mood.tolist() == list("wxyz")
    np.testing.assert_allclose(trials.choice_time - trials.onset_time, chose_at)
    assert set(trials.choice) == {"left"}
    assert set(trials.model_choice) == {"right"}
    assert (trials.model_share < 0.1).all()
    assert (rates(run, "chosen outcome (A)", (-0.1, 0), "choice") < 6).all()
    assert (rates(run, "chosen outcome (A)", (0.35, 0.45), "choice") > 54).all()


def test_a_reward_does_not_reach_the_circuit_before_it_is_delivered():
    circuit = npl.planning_circuit(npl.tasks.bandit())
    runs = [
        npl.replay(circuit, session(3, choice="left", outcome_time=1.5, reward=[1, paid, 1]), **QUICK).rates
        for paid in (0, 1)
    ]
    change = np.abs(runs[0] - runs[1]).max("pool")
    assert change[0].max() == 0
    assert change[1].sel(time=slice(None, 1.5)).max() == 0
    assert change[1].sel(time=slice(1.5, 1.6)).max() > 10
    assert change[2].sel(time=slice(0, 0.1)).max() > 10


def test_hindsight_draws_the_offer_noise_given_the_choice(juice_circuit):
    trials, timing = 600, npl.Timing(baseline=0.0)
    animal = juice(trials, offer_b=[2.5] * (trials - 1) + [6.0], choice=["left", "right"] * (trials // 2))
    options = {"until": 0.15, "timing": timing, **QUICK}
    seeing, blind = (npl.replay(juice_circuit, animal, hindsight=on, **options) for on in (True, False))

    def log_ratio(run):
        a, b = (rates(run, f"offer value ({name})", (0.1, 0.15)) / 30 - 1 for name in "AB")
        return np.log(a / b)[:-1]

    took_a = animal.trials.choice.eq("left").to_numpy()[:-1]
    assert ((log_ratio(seeing) > 0) == took_a).all()
    drawn = np.log(2.2 / 2.5) + 0.12 * np.sqrt(2) * np.random.default_rng(0).standard_normal(100_000)
    for chosen, expected in ((took_a, drawn[drawn > 0]), (~took_a, drawn[drawn < 0])):
        error = expected.std() / np.sqrt(chosen.sum())
        assert log_ratio(seeing)[chosen].mean() == pytest.approx(expected.mean(), abs=4 * error)
    pd.testing.assert_frame_equal(seeing.trials, blind.trials)
    assert (seeing.trials.model_choice == animal.trials.choice).mean() < 0.6


def test_a_second_offer_is_not_seen_before_its_time(juice_circuit):
    animal = juice(2, first="A", offer_b=6.0, offer_2_time=np.array([0.4, 0.9]), choice="right")
    run = npl.replay(juice_circuit, animal, **QUICK)
    np.testing.assert_allclose(rates(run, "offer value (B)", (-0.1, 0), "offer_2"), 30, atol=0.1)
    assert (rates(run, "offer value (B)", (0.1, 0.2), "offer_2") > 45).all()


def test_a_step_with_one_option_is_no_choice_of_the_circuits():
    animal = session(3, choice="b", state_2="B", choice_2="a", reward=0.0, forced=[False, True, False])
    run = npl.replay(npl.planning_circuit(npl.tasks.two_step()), animal, **QUICK)
    assert run.trials.model_choice.isna().tolist() == [False, True, False]
    taken = rates(run, "policy (0, start, b)", (0.5, 0.6))
    assert taken[1] > 55 > 35 > taken[[0, 2]].max()


def test_trials_without_a_choice_teach_nothing():
    circuit = npl.planning_circuit(npl.tasks.bandit())
    animal = session(3, choice=[None, "left", "left"], reward=[np.nan, 1, 1])
    run = npl.replay(circuit, [animal, animal], engine="rate", seed=3, workers=1)[1]
    assert run.trials.choice_time.isna().tolist() == [True, False, False]
    value = rates(run, "offer value (left arm)", (0.2, 0.9))
    np.testing.assert_allclose(value, [45, 45, 52.5], atol=1.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.rename(columns={"offer_a": "Offer_A"}), "monday.*'offer_a'; did you mean 'Offer_A'"),
        (lambda t: t.drop(columns="side_a"), "column 'side_a'"),
        (lambda t: t.drop(columns="choice"), "the action taken on step 1"),
        (lambda t: t.assign(choice="Left"), "choice on trial 0: unknown value 'Left'; did you mean 'left'"),
        (lambda t: t.assign(outcome="B"), "outcome on trial 0 is 'B'.*side_a 'left'"),
        (lambda t: t.assign(offer_b=[1, np.nan, 1, 1]), "offer_b in row 1"),
        (lambda t: t.assign(rt=650), "must be in seconds"),
        (lambda t: t.assign(choice_time=t.onset_time - 0.5), "choice_time comes before"),
        (lambda t: t.rename(columns={"onset_time": "choice_time"}), "column 'onset_time'"),
    ],
)
def test_a_table_that_does_not_fit_the_task_is_refused_by_name(juice_circuit, change, message):
    animal = juice()
    with pytest.raises(npl.NeuroplanError, match=message):
        npl.replay(juice_circuit, replace(animal, trials=change(animal.trials)), **QUICK)


@pytest.mark.parametrize("plasticity", [False, True])
@pytest.mark.parametrize("column", ["session", "run", "subject", "day"])
def test_a_learner_starts_afresh_in_each_session_of_one_table(column, plasticity):
    circuit = npl.planning_circuit(npl.tasks.bandit(), plasticity=plasticity)
    animal = session(4, choice="left", reward=1.0, **{column: list("aabb")})
    run = npl.replay(circuit, animal, record=npl.Record(weights=True), **QUICK)
    weights = run.trials["weight_left arm"].to_numpy()
    assert weights[1] > weights[0]
    np.testing.assert_allclose(weights[2:], weights[:2])


def test_a_learner_needs_its_states_and_rewards():
    circuit = npl.planning_circuit(npl.tasks.two_step())
    whole = {"choice": "a", "state_2": "A", "choice_2": "b", "reward": 1.0}
    for missing in whole:
        with pytest.raises(npl.NeuroplanError, match=f"column '{missing}'"):
            npl.replay(circuit, session(2, **{k: v for k, v in whole.items() if k != missing}), **QUICK)
    with pytest.raises(npl.NeuroplanError, match="from_tables"):
        npl.replay(circuit, pd.DataFrame(whole, [0]))
    with pytest.raises(npl.NeuroplanError, match="takes no 'trials'"):
        npl.replay(circuit, session(2, **whole), trials=5)


def test_an_inference_circuit_sees_the_recorded_rewards():
    circuit = npl.inference_circuit(npl.tasks.variable_reward())
    cued = np.array([False, False, True])
    animal = session(3, cued=cued, reward=[0.1, 20, 20], outcome_time=1.5 * cued, lick_time=2.0)
    run = npl.replay(circuit, animal, **QUICK)
    assert run.trials.reward.tolist() == [0.1, 20, 20]
    np.testing.assert_allclose(run.trials.lick_time - run.trials.onset_time, 2)
    small, large, expected = rates(run, "precision (VTA)", (0.2, 0.6), "outcome")
    assert small < 5.5 < expected < large


def test_a_games_steps_stretch_and_shrink_to_the_recorded_times():
    circuit = npl.inference_circuit(npl.tasks.variable_reward())
    delays = np.array([0.7, 1.2, 2.5])
    run = npl.replay(circuit, session(3, cued=True, reward=20, outcome_time=delays), **QUICK)
    np.testing.assert_allclose(run.trials.outcome_time - run.trials.onset_time, delays)
    assert (rates(run, "state (reward detected)", (-0.1, 0), "outcome") < 1).all()
    assert (rates(run, "state (reward detected)", (0.05, 0.15), "outcome") > 50).all()


def test_a_labs_table_replays_with_durations_clock_errors_and_its_own_units():
    circuit = npl.planning_circuit(npl.tasks.bandit())
    animal = session(3, choice="left", choice_time=0.4, outcome_time=0.399, reward=[3.0, 0, 3])
    animal = replace(animal, trials=animal.trials.assign(reaction_time=0.4))
    run = npl.replay(circuit, animal, **QUICK)
    assert run.trials.reaction_time.tolist() == [0.4] * 3
    np.testing.assert_allclose(run.trials.outcome_time - run.trials.onset_time, 0.399)
    first, after_reward, after_none = rates(run, "offer value (left arm)", (0.2, 0.3))
    assert after_reward > after_none > first


def test_with_a_threshold_the_circuit_decides_in_its_own_time(juice_circuit):
    animal = juice(offer_b=6.0, choice_time=np.array([0.01, 0.1, 1, 2]))
    trials = npl.replay(juice_circuit, animal, threshold=npl.FallingBound(), **QUICK).trials
    assert set(trials.model_choice) == {"right"} and set(trials.choice) == {"left"}
    np.testing.assert_allclose(trials.choice_time - trials.onset_time, trials.model_rt, atol=1e-9)
    assert trials.model_rt.between(0.02, 0.5).all()


def test_a_recorded_laser_is_replayed_at_its_own_event():
    circuit = npl.planning_circuit(npl.tasks.bandit())
    animal = session(2, choice="left", reward=1, laser=[0, 1], laser_time=0.5)
    laser = npl.Lesion("OFC", event="laser", window=(0, 0.2), trials="laser")
    run = npl.replay(circuit, animal, interventions=laser, **QUICK)
    assert run.trials.lesion.tolist() == [False, True]
    assert (rates(run, "chosen value", (0.1, 0.2), "laser") < 1).tolist() == [False, True]


def test_replaying_a_played_game_gives_back_its_precision():
    circuit = npl.inference_circuit(npl.tasks.limited_offer(4))
    free = npl.simulate(circuit, 4, **QUICK)
    again = npl.replay(circuit, free, timing=npl.Timing(), **QUICK | {"seed": 2})
    np.testing.assert_allclose(again.trials.filter(like="precision"), free.trials.filter(like="precision"))
    assert again.trials.choice_2.equals(free.trials.choice_2)


def test_trials_that_mostly_end_before_the_horizon_keep_their_times():
    moves = {"start": {"stay": "seeds", "leave": "meadow"}, "meadow": {"leave": "berries"}}
    circuit = npl.planning_circuit(
        npl.Task.from_names(moves, {"seeds": 2, "berries": 1}, start="start", horizon=2)
    )
    run = npl.simulate(circuit, 3, conditions={"reward_berries": [1, 1, 4]}, **QUICK)
    assert run.trials.outcome.tolist() == ["seeds", "seeds", "berries"]
    again = npl.replay(circuit, run, **QUICK)
    delays = [each.trials.outcome_time - each.trials.onset_time for each in (run, again)]
    np.testing.assert_allclose(*delays, atol=1e-9)
