"""A lab's own timing, forced trials and reward chances, for tasks and games."""

import numpy as np
import pytest
from scipy import stats

import neuroplan as npl
from tests.examples import NOTHING

LEVERS = npl.planning_circuit(npl.tasks.two_lever())
MAZE = npl.planning_circuit(npl.tasks.t_maze())
GAME = npl.inference_circuit(npl.tasks.limited_offer(3))
PAVLOV = npl.tasks.conditioning([0.5])


def run(circuit, trials=2, **options):
    return npl.simulate(circuit, trials, **{"engine": "rate", "seed": 0, **options})


def gap(trials, first, second):
    return (trials[f"{second}_time"] - trials[f"{first}_time"]).to_numpy()


def rate(recording, pool, event, window):
    return recording.pool_rates(event, window, window[1] - window[0]).sel(pool=pool).to_numpy()[:, 0]


@pytest.mark.parametrize("circuit", [LEVERS, GAME])
def test_a_jittered_go_cue_is_uniform_and_times_the_response(circuit):
    trials = run(circuit, 100, timing={"go": (0.2, 0.6)}, duration=0.3, record=NOTHING).trials
    assert stats.kstest(gap(trials, "onset", "go"), stats.uniform(0.2, 0.4).cdf).pvalue > 0.001
    np.testing.assert_allclose(gap(trials, "go", "choice"), trials.rt, atol=1e-9)


def test_a_delay_follows_the_state_then_the_action_then_the_default():
    conditions = {"options": ["left", "right"], "wait": [0.7, 0.9]}
    for movement, expected in (
        ({"left": 0.5}, [0.5, 0.2]),
        ({"left": 0.5, "right": 0.3, "food2": "wait"}, [0.5, 0.9]),
    ):
        given = conditions if "food2" in movement else {"options": conditions["options"]}
        trials = run(LEVERS, conditions=given, timing={"movement": movement}).trials
        np.testing.assert_allclose(gap(trials, "choice", "outcome"), expected)


def test_a_later_step_has_a_go_cue_where_its_state_is_named():
    state = run(MAZE).trials.state_2[0]
    trials = run(MAZE, timing={"go": {state: 0.8}}).trials
    np.testing.assert_allclose(gap(trials, "state_2", "go_2"), 0.8)
    np.testing.assert_allclose(gap(trials, "go_2", "choice_2"), trials.rt_2, atol=1e-9)


def test_a_cue_shows_the_stakes_but_planning_waits_for_the_onset():
    recording = run(LEVERS, conditions={"lead": [0.3, 0.6]}, timing={"cue": "lead"})
    np.testing.assert_allclose(gap(recording.trials, "cue", "onset"), [0.3, 0.6])
    np.testing.assert_allclose(rate(recording, "offer value (food1)", "cue", (-0.1, 0)), 30, atol=0.1)
    np.testing.assert_allclose(rate(recording, "offer value (food1)", "cue", (0.1, 0.2)), 60, atol=0.1)
    np.testing.assert_allclose(rate(recording, "policy (0, no food, left)", "onset", (-0.1, 0)), 30, atol=0.5)


def test_a_reward_is_unknown_until_it_is_revealed():
    circuit = npl.planning_circuit(npl.tasks.two_lever().replace(reward_scale=2))
    recording = run(circuit, 12, conditions={"chance_food1": 0.8}, timing={"reveal": 0.6})
    trials = recording.trials
    np.testing.assert_allclose(gap(trials, "arrival", "outcome"), 0.6)
    assert set(trials.reward) == {0, 2}
    np.testing.assert_allclose(rate(recording, "chosen value", "outcome", (-0.3, 0)), 54, atol=0.5)
    np.testing.assert_allclose(
        rate(recording, "chosen value", "outcome", (0.1, 0.25)), 30 + 15 * trials.reward, atol=0.5
    )


def test_a_forced_trial_takes_its_one_option_and_values_only_that():
    recording = run(LEVERS, 3, conditions={"options": ["right", "left, right", None]}, timing={"go": 0.5})
    assert recording.trials.choice.tolist() == ["right", "left", "left"]
    np.testing.assert_allclose(rate(recording, "chosen value", "go", (-0.1, 0)), [45, 60, 60], atol=1)
    assert run(MAZE, conditions={"options_2": "right"}).trials.choice_2.tolist() == ["right"] * 2
    assert run(GAME, conditions={"options": ["shift", "stay"]}).trials.choice.tolist() == ["shift", "stay"]


def test_two_of_three_options_compete():
    task = npl.Task.from_names(
        {"s": dict(zip("abc", "ABC", strict=True))}, {"A": 3, "B": 1, "C": 2}, start="s", horizon=1
    )
    trials = run(npl.planning_circuit(task), conditions={"options": [["b", "c"], ["a", "b"]]}).trials
    assert trials.choice.tolist() == ["c", "a"]


def test_a_response_window_turns_slow_trials_into_misses():
    circuit = npl.planning_circuit(npl.tasks.two_lever(2, 1.8))
    free = npl.simulate(circuit, 40, seed=0, record=NOTHING).trials
    window = free.rt.sort_values().iloc[20]
    cut = npl.simulate(circuit, 40, seed=0, record=NOTHING, timing={"response_window": window}).trials
    assert cut.decided.tolist() == (free.rt <= window).tolist()
    assert cut.reward[~cut.decided].isna().all()


def test_arms_pay_with_the_chances_given():
    chances = {"chance_left arm": 0, "chance_right arm": 0.6, "options": ["left", "right"]}
    trials = run(
        npl.planning_circuit(npl.tasks.bandit()), 20, runs=20, conditions=chances, record=NOTHING
    ).trials
    paid = trials.groupby("choice").reward.sum()
    assert paid["left"] == 0
    assert stats.binomtest(int(paid["right"]), 200, 0.6).pvalue > 0.001


def test_a_games_steps_can_vary_by_trial():
    staging = npl.Staging(**vars(PAVLOV.staging) | {"seconds": {"delay 50%": "trace"}})
    conditions = {"observations": "waiting, cue 50%, delay 50%, reward", "trace": [0.2, 1.4]}
    trials = run(npl.inference_circuit(PAVLOV.with_staging(staging)), conditions=conditions).trials
    np.testing.assert_allclose(gap(trials, "cue", "outcome"), [1.2, 2.4])


def test_a_condition_that_ends_in_time_is_left_alone():
    task = npl.Task.from_names(
        {"s": {"a": "play_time", "b": "rest"}}, {"play_time": 1, "rest": 0}, start="s", horizon=1
    )
    recording = run(npl.planning_circuit(task), 3, conditions={"note_delay_time": 0.5, "reward_play_time": 2})
    assert recording.trials.note_delay_time.tolist() == [0.5] * 3
    assert recording.trials.reward_play_time.tolist() == [2] * 3
    assert "note_delay" not in recording.events


@pytest.mark.parametrize(
    ("circuit", "options", "message"),
    [
        (LEVERS, {"timing": {"go": "wait"}}, "go is read from the conditions.*'wait'"),
        (LEVERS, {"timing": {"go": "wait"}, "conditions": {"wait": 800}}, "between 0 and 600 seconds"),
        (LEVERS, {"timing": {"go": (0.6, 0.2)}}, "the end of the range"),
        (LEVERS, {"timing": {"go": [0.1, 0.2, 0.3]}}, "put the times in the conditions"),
        (LEVERS, {"timing": {"movement": {"Left": 1}}}, "did you mean 'left'"),
        (LEVERS, {"timing": {"second_offer": 0.5}}, "no second offer"),
        (LEVERS, {"timing": {"goo": 1}}, "did you mean 'go'"),
        (LEVERS, {"conditions": {"options": "lft"}}, "options in row 0: unknown action 'lft'"),
        (LEVERS, {"conditions": {"chance_food1": 80}}, "between 0 and 1"),
        (GAME, {"timing": {"response_window": 1}}, "end of its step"),
        (GAME, {"conditions": {"options": "shift", "options_2": "shift"}}, "leaves the game no policy"),
    ],
)
def test_what_cannot_be_used_is_refused(circuit, options, message):
    with pytest.raises(npl.NeuroplanError, match=message):
        run(circuit, **options)
