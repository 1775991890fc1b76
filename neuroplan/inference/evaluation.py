"""What a given policy leads to: its value, its marginals, and how it ranks among all policies."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neuroplan.errors import NeuroplanError, require_type
from neuroplan.inference.optimum import Model, checked_policy, expected_return, optimal_values, solve
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task

MOST_POLICIES = 100_000


def _values(task: Task, policy: Floats) -> tuple[Floats, Floats]:
    """Q and V of a policy: planning with no iterations."""
    from neuroplan.inference.iteration import Messages, iterate

    utility = task.fitted_utility()
    messages = Messages.of(task, utility)
    rho, unused = np.array([utility(task.rewards)]), (np.empty((1, policy.size)), np.empty(1))
    iterate(
        messages, np.array(policy, order="C"), rho, utility.neutral, False, np.zeros(1, np.int64), *unused
    )
    return messages.q, messages.v


def evaluate(task: Task, policy: ArrayLike) -> float:
    """The probability of reward under a policy of shape (step, state, action), or (state, action).

    Without a horizon there is no such probability, and this is the expected return.
    """
    require_type("evaluate", task, Task)
    task = task.as_planned
    if task.horizon is None:
        return expected_return(task, policy)
    return float(task.start @ _values(task, checked_policy(task, policy))[1][0]) / task.horizon


def best_value(task: Task) -> float:
    """What `evaluate` gives for the best policy."""
    require_type("best_value", task, Task)
    task = task.as_planned
    if task.horizon is None:
        return solve(task).expected_return
    utility = task.fitted_utility()
    best = optimal_values(task, Model.of(task, lambda rewards: utility(rewards) - utility.neutral))
    return utility.neutral + float(task.start @ best[0, 0]) / task.horizon


def marginals(task: Task, policy: Floats) -> tuple[Floats, Floats, Floats]:
    """The projected states, and the posteriors of states and of actions given reward, on each step."""
    from neuroplan.inference.iteration import added_rho

    utility, steps, moves = task.fitted_utility(), len(policy), task.transitions
    neutral, worth = utility.neutral, moves.copy()
    worth.data = moves.data * (utility(task.rewards)[moves.indices] + added_rho(task, utility) - neutral)
    weights = task.discount ** np.arange(steps + 1)[:, None]
    q, v = _values(task, policy)
    # As seen from the start, discounting draws the values of later steps towards the status quo.
    idle = (1 - weights) * neutral * np.arange(steps, -1, -1)[:, None]
    q, v = weights[:-1, :, None] * q + idle[:-1, :, None], weights * v + idle
    # `earned` is the ρ collected so far, summed over the paths that lead to each state.
    alpha, earned = np.zeros(v.shape), np.zeros(v.shape)
    alpha[0] = task.start
    for step in range(steps):
        for mass in (alpha, earned):
            mass[step + 1] = (mass[step, :, None] * policy[step]).ravel() @ moves
        taken = (alpha[step, :, None] * policy[step]).ravel()
        earned[step + 1] += neutral * alpha[step + 1] + weights[step] * (taken @ worth)
    total = task.start @ v[0] or np.nan
    actions = (policy * (earned[:-1, :, None] + alpha[:-1, :, None] * q)).sum(axis=1)
    return alpha[1:], (earned + alpha * v)[1:] / total, actions / total


def evaluate_policies(task: Task) -> pd.DataFrame:
    """Serial policy evaluation: the probability of reward under each deterministic policy, best first.

    A policy is written step by step, as the action in each state to which it can lead.
    """
    require_type("evaluate_policies", task, Task)
    task = task.as_planned
    if task.horizon is None:
        raise NeuroplanError(
            f"{task.name!r} has no horizon to list policies up to; use solve, or give it one"
        )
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
        if ahead and len(steps) < task.depth:
            stack.append(choices_in(ahead))
        else:
            yield list(steps)
