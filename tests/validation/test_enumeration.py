"""`plan` against the graphical model itself: every assignment of the policy variables, and every path."""

from itertools import product

import numpy as np
import pytest

import neuroplan as npl
from tests.examples import random_task


def paths(task, choose, step, state):
    """(probability, sum of ρ, states, actions) of each path from here under a deterministic policy."""
    rho = (task.rewards / np.abs(task.rewards).max() + 1) / 2
    if step == task.horizon or task.terminal[state]:
        yield 1.0, 0.5 * (task.horizon - step), (), ()
        return
    action = choose[step, state]
    for to, chance in enumerate(task.transitions.toarray()[state * len(task.actions) + action]):
        for rest, reward, states, actions in paths(task, choose, step + 1, to):
            yield chance * rest, rho[to] + reward, (to, *states), (action, *actions)


def enumerate_posteriors(task, prior):
    variables = [(t, s) for t in range(task.horizon) for s in np.flatnonzero(~task.terminal)]
    policy, evidence = np.zeros(prior.shape), 0.0
    states, actions = np.zeros(prior.shape[:2]), np.zeros(prior.shape[::2])
    for assignment in product(*(np.flatnonzero(task.offered[s]) for _, s in variables)):
        choose = dict(zip(variables, assignment, strict=True))
        weight = np.prod([prior[t, s, a] for (t, s), a in choose.items()])
        for first in np.flatnonzero(task.start):
            for chance, reward, visited, taken in paths(task, choose, 0, first):
                joint = weight * task.start[first] * chance * reward / task.horizon
                evidence += joint
                policy[(*np.transpose(variables), assignment)] += joint
                states[range(len(visited)), visited] += joint
                actions[range(len(taken)), taken] += joint
    return policy / evidence, states / evidence, actions / evidence, evidence


@pytest.mark.parametrize(
    "task",
    [
        random_task(0, 3, 2, 2),
        random_task(1, 2, 3, 2),
        random_task(2, 3, 2, 3, awkward=True),
        random_task(3, 4, 2, 2, awkward=True).replace(habits={"s0": {"a1": 4}}),
    ],
)
def test_plan_is_the_enumerated_posterior(task):
    planned, policy = npl.plan(task, 3), np.broadcast_to(task.prior, (task.horizon, *task.prior.shape))
    for iteration in range(3):
        policy, *marginals = enumerate_posteriors(task, policy)
        np.testing.assert_allclose(planned.policy[iteration + 1], policy, rtol=0, atol=1e-12)
        for ours, theirs in zip((planned.states, planned.actions, planned.value), marginals, strict=True):
            np.testing.assert_allclose(ours[iteration], theirs, rtol=0, atol=1e-12)
