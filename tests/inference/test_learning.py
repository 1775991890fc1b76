import numpy as np
import pytest

import neuroplan as npl
from neuroplan.inference.learning import Learners, beliefs_along

LEFT, RIGHT = 0, 1


def bandit_beliefs(choices, rewards, fresh=(), **learning):
    task = npl.tasks.bandit().replace(learning=learning)
    starts = np.isin(np.arange(len(choices)), fresh)
    beliefs = beliefs_along(task, np.c_[choices], np.c_[rewards].astype(float), starts)
    return beliefs.rewards[:, 1:], beliefs.priors[:, 0, 0]


def test_gains_and_losses_have_their_own_rates_and_both_arms_are_forgotten():
    values, _ = bandit_beliefs(
        [LEFT, RIGHT, -1, LEFT], [1, 0, 0, 0], reward_rate=0.8, loss_rate=0.2, forgetting=0.5
    )
    np.testing.assert_allclose(values, [[0.5, 0.5], [0.7, 0.5], [0.6, 0.45], [0.55, 0.475]])


def test_a_reward_is_felt_as_its_worth_and_a_new_session_starts_afresh():
    values, _ = bandit_beliefs([LEFT] * 3, [0.5] * 3, [2], reward_rate=1, forgetting=0, worth={0.5: 0.1})
    np.testing.assert_allclose(values[:, LEFT], [0.5, 0.1, 0.5])


def test_belief_in_reversals_is_the_forward_algorithm():
    rng = np.random.default_rng(0)
    choices, rewards = rng.integers(2, size=(2, 30))
    values, _ = bandit_beliefs(choices, rewards, reversal=0.05, contrast=0.6)
    pays, belief = np.array([[0.8, 0.2], [0.2, 0.8]]), np.array([0.5, 0.5])
    for value, choice, reward in zip(values, choices, rewards, strict=True):
        np.testing.assert_allclose(value, belief @ pays)
        belief = belief * (pays[:, choice] if reward else 1 - pays[:, choice])
        belief = belief / belief.sum() @ [[0.95, 0.05], [0.05, 0.95]]


def test_priors_add_bias_stickiness_habit_and_reinforcement():
    weights = {
        "stickiness": 0.3,
        "habit": 1,
        "habit_rate": 0.2,
        "reinforcement": 2,
        "reinforcement_rate": 0.5,
    }
    _, priors = bandit_beliefs([LEFT, RIGHT, LEFT], [1, 0, 0], bias={"start": {"left": 0.1}}, **weights)
    expected = [0.1, 0.1 + 0.3 + 0.2 + 2 * 0.25, 0.1 - 0.3 + (0.16 - 0.2) + 2 * (0.125 + 0.25)]
    np.testing.assert_allclose(np.log(priors[:, LEFT] / priors[:, RIGHT]), expected)


@pytest.mark.parametrize(("expects", "unseen"), [(True, 0.5), (False, 0)])
def test_the_initial_reward_can_be_kept_to_outcomes(expects, unseen):
    task = npl.tasks.two_step().replace(learning={"expects_on_the_way": expects, "forgetting": 0.5})
    a_to_b, b_to_ba = 1, 6
    beliefs = beliefs_along(task, np.array([[a_to_b, b_to_ba]] * 2), np.zeros((2, 2)), np.zeros(2, bool))
    after = dict(zip(task.states, beliefs.rewards[1], strict=True))
    assert [after[state] for state in ("A", "B", "Aa", "Ba")] == [unseen, 0.75 * unseen, 0.5, 0.375]


def test_a_reward_reinforces_the_first_choice_even_after_a_rare_transition():
    task = npl.tasks.two_step().replace(learning={"reinforcement": (1, 0)})
    a_to_b, b_to_ba = 1, 6
    beliefs = beliefs_along(
        task, np.array([[a_to_b, b_to_ba]] * 2), np.array([[0, 1.0]] * 2), np.zeros(2, bool)
    )
    assert beliefs.priors[1, 0, 0, 0] > 0.55
    np.testing.assert_allclose(beliefs.priors[1, 1, task.states.index("B")], 0.5)


@pytest.mark.parametrize(
    ("learning", "message"),
    [
        ({"bias": {"start": {"lfet": 1}}}, "did you mean 'left'"),
        ({"stickiness": [1, 2]}, "2 numbers, for 1 steps"),
    ],
)
def test_priors_that_do_not_suit_the_task_are_refused(learning, message):
    task = npl.tasks.bandit().replace(learning=learning)
    with pytest.raises(npl.NeuroplanError, match=message):
        Learners(task, task.learning, 1)
