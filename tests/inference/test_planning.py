import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neuroplan as npl
from neuroplan import NeuroplanError
from tests.examples import random_task


def test_the_papers_first_three_iterations():
    left = npl.plan(npl.tasks.two_lever(), 3).policy.sel(step=0, state="no food", action="left")
    np.testing.assert_allclose(left, [0.5, 0.5714, 0.64, 0.7033], atol=5e-5)


def test_the_t_maze_reverses_early():
    left = npl.plan(npl.tasks.t_maze(), 10).policy.sel(step=0, state="S1", action="left").values
    assert (left.argmin(), round(left.min(), 4), np.argmax(left > 0.5)) == (3, 0.4767, 8)


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["posterior", "local"]))
def test_value_never_falls_and_the_best_serial_policy_is_the_optimum(seed, awkward, rule):
    task = random_task(seed, 3, 2, 2, awkward)
    values = npl.plan(task, 50, rule=rule).value.values
    assert np.diff(values).min() > -1e-14
    assert values[0] == pytest.approx(npl.evaluate(task, task.prior))
    assert npl.evaluate_policies(task).value[0] == pytest.approx(npl.best_value(task), abs=1e-12)
    assert values[-1] <= npl.best_value(task) + 1e-12


@pytest.mark.parametrize("rule", ["posterior", "local"])
def test_both_rules_reach_the_optimum(rule):
    task = random_task(5, 6, 3, 3, awkward=True)
    assert npl.plan(task, 200_000, rule=rule, every=200_000).value[-1] == pytest.approx(
        npl.best_value(task), abs=1e-4
    )


@pytest.mark.parametrize("rewards", [(0, 0), (3, 3), (-1, -1)])
@pytest.mark.parametrize("rule", ["posterior", "local"])
def test_zero_rewards_and_ties_give_indifference(rewards, rule):
    assert (npl.plan(npl.tasks.two_lever(*rewards), 100, rule=rule).policy[-1, 0, 0] == 0.5).all()


def test_thinning_keeps_the_first_and_last_iterations():
    task = random_task(0)
    thin = npl.plan(task, 10, every=4).policy
    assert thin.iteration.values.tolist() == [0, 4, 8, 10]
    assert thin.equals(npl.plan(task, 10).policy.sel(iteration=thin.iteration))


def test_decisions_are_missing_until_the_threshold_is_reached():
    # The odds grow by 4/3 an iteration, and first pass 4 on the fifth.
    assert npl.plan(npl.tasks.two_lever(), 9).decisions(0.8).values.tolist() == [["left", 5]]
    assert npl.plan(npl.tasks.two_lever(), 4).decisions(0.8).isna().all(axis=None)


def test_limits_and_names():
    with pytest.raises(NeuroplanError, match="did you mean 'local'"):
        npl.plan(npl.tasks.t_maze(), 1, rule="lokal")
    with pytest.raises(NeuroplanError, match="raise `every`"):
        npl.plan(random_task(0, 100, 4, 50), 10**6, every=1)
    with pytest.raises(NeuroplanError, match="too many to evaluate"):
        npl.evaluate_policies(random_task(0, 12, 3, 3))
