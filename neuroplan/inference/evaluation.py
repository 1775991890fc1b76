"""What a given policy leads to: its value, its marginals, and how it ranks among all policies."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neuroplan.errors import NeuroplanError, require_type
from neuroplan.tasks.parsing import SUM_TOLERANCE, Floats, as_numbers
from neuroplan.tasks.task import Task

MOST_POLICIES = 100_000


def _values(task: Task, policy: Floats) -> tuple[Floats, Floats]:
    """Q and V of a policy: planning with no iterations."""
    from neuroplan.inference.sweeps import Messages, iterate

    utility, messages = task.fitted_utility(), Messages.of(task)
    rho, unused = np.array([utility(task.rewards)]), (np.empty((1, policy.size)), np.empty(1))
    iterate(
        messages, np.array(policy, order="C"), rho, utility.neutral, False, np.zeros(1, np.int64), *unused
    )
    return messages.q, messages.v


def evaluate(task: Task, policy: ArrayLike) -> float:
    """The probability of reward under a policy of shape (step, state, action), or (state, action)."""
    require_type("evaluate", task, Task)
    array, shape = as_numbers("policy", policy), (task.horizon, *task.prior.shape)
    if array.shape not in (shape, shape[1:]):
        raise NeuroplanError(f"the policy must have the shape {shape}, not {array.shape}")
    array = np.broadcast_to(array, shape)
    sums = (array * task.offered).sum(axis=2)
    for step, state in np.argwhere(~(np.abs(sums - 1) <= SUM_TOLERANCE) & ~task.terminal)[:1]:
        raise NeuroplanError(
            f"the policy in {task.states[state]!r} on step {step} sums to {sums[step, state]:.6g}, not 1"
        )
    return float(task.start @ _values(task, array)[1][0]) / task.horizon


def best_value(task: Task) -> float:
    """The probability of reward under the optimal policy, by backward induction."""
    require_type("best_value", task, Task)
    utility = task.fitted_utility()
    rho, value = utility(task.rewards), np.zeros(len(task.states))
    for steps_left in range(1, task.horizon + 1):
        q = (task.transitions @ (rho + value)).reshape(task.offered.shape)
        value = np.where(task.terminal, utility.neutral * steps_left, q.max(axis=1))
    return float(task.start @ value) / task.horizon


def marginals(task: Task, policy: Floats) -> tuple[Floats, Floats, Floats]:
    """The projected states, and the posteriors of states and of actions given reward, on each step."""
    rho = task.fitted_utility()(task.rewards)
    q, v = _values(task, policy)
    # `earned` is the ρ collected so far, summed over the paths that lead to each state.
    alpha, earned = np.zeros(v.shape), np.zeros(v.shape)
    alpha[0] = task.start
    for step in range(task.horizon):
        for mass in (alpha, earned):
            mass[step + 1] = (mass[step, :, None] * policy[step]).ravel() @ task.transitions
        earned[step + 1] += alpha[step + 1] * rho
    total = task.start @ v[0] or np.nan
    actions = (policy * (earned[:-1, :, None] + alpha[:-1, :, None] * q)).sum(axis=1)
    return alpha[1:], (earned + alpha * v)[1:] / total, actions / total


def evaluate_policies(task: Task) -> pd.DataFrame:
    """Serial policy evaluation: the probability of reward under each deterministic policy, best first.

    A policy is written step by step, as the action in each state to which it can lead.
    """
    require_type("evaluate_policies", task, Task)
    policies = list(islice(_deterministic_policies(task), MOST_POLICIES + 1))
    if len(policies) > MOST_POLICIES:
        raise NeuroplanError(
            f"{task.name!r} has over {MOST_POLICIES:,} policies, too many to evaluate one by one; use plan"
        )
    rows = []
    for steps in policies:
        policy = np.zeros((task.horizon, *task.prior.shape))
        for step, choices in enumerate(steps):
            policy[step, list(choices), list(choices.values())] = 1
        words = (", ".join(f"{task.states[s]}: {task.actions[a]}" for s, a in step.items()) for step in steps)
        rows.append(("; ".join(words), task.start @ _values(task, policy)[1][0] / task.horizon))
    table = pd.DataFrame(rows, columns=["policy", "value"])
    return table.sort_values("value", ascending=False, kind="stable", ignore_index=True)


def _deterministic_policies(task: Task) -> Iterator[list[dict[int, int]]]:
    offered = [np.flatnonzero(row).tolist() for row in task.offered]
    successors = np.split(task.transitions.indices, task.transitions.indptr[1:-1])

    def choices_in(states: list[int]) -> Iterator[dict[int, int]]:
        return (dict(zip(states, each, strict=True)) for each in product(*(offered[s] for s in states)))

    stack, steps = [choices_in(np.flatnonzero(task.start).tolist())], list[dict[int, int]]()
    while stack:
        del steps[len(stack) - 1 :]
        if (choices := next(stack[-1], None)) is None:
            stack.pop()
            continue
        steps.append(choices)
        rows = (state * len(task.actions) + action for state, action in choices.items())
        ahead = sorted({state for row in rows for state in successors[row].tolist() if offered[state]})
        if ahead and len(steps) < task.horizon:
            stack.append(choices_in(ahead))
        else:
            yield list(steps)
