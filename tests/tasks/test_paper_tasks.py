"""The built-in tasks against expected rewards worked out from the paper's descriptions."""

import numpy as np
import pytest

import neuroplan as npl


def expected_rewards(task, scale):
    """Each policy's summed reward, by undoing Eq. 8."""
    policies = npl.evaluate_policies(task)
    actions = policies.policy.str.replace(r"\w+: ", "", regex=True)
    return dict(zip(actions, (2 * policies.value - 1) * scale * task.horizon, strict=True))


@pytest.mark.parametrize(("degraded", "rewards"), [(False, (0.1, 0.05, 0)), (True, (0.1, 0.15, 0.1))])
def test_contingency(degraded, rewards):
    expected = dict(zip(("lever", "chain", "neither"), rewards, strict=True))
    assert expected_rewards(npl.tasks.contingency(degraded=degraded), 3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("task", "scale", "rewards"),
    [
        (npl.tasks.t_maze(effort=2), 4, (2, -2, 2, 3)),
        (npl.tasks.lever_sequences(), 1, (0, 1, 1, 0)),
        (npl.tasks.lever_sequences(devalued=True), 1, (0, 1, 0.5, 0)),
        (npl.tasks.lever_sequences(degraded=True), 2, (1, 2, 1, 1)),
    ],
)
def test_two_step_sequences(task, scale, rewards):
    routes = ("left; left", "left; right", "right; left", "right; right")
    assert expected_rewards(task, scale) == pytest.approx(dict(zip(routes, rewards, strict=True)))


def test_graded_choice_offers_each_ratio_equally_often():
    table = npl.tasks.graded_choice(widest=4, points=3).schedule(6, np.random.default_rng(0))
    assert sorted(table.reward_food1 / table.reward_food2) == pytest.approx([0.25, 0.25, 1, 1, 4, 4])


def test_saccade_choice_runs_through_every_pair():
    table = npl.tasks.saccade_choice().schedule(121, np.random.default_rng(0))
    pairs = set((100 * table).round().itertuples(index=False, name=None))
    assert pairs == {(left, right) for left in range(50, 61) for right in range(50, 61)}
