"""The best policy and the return of any policy, by dynamic programming, in the units of the rewards."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import sparse

from neuroplan.errors import NeuroplanError, require_type
from neuroplan.tasks.conditions import on_possible
from neuroplan.tasks.parsing import SUM_TOLERANCE, Floats, as_numbers, entry_rows
from neuroplan.tasks.task import Task

_MOST_SWEEPS = 100_000
_SETTLED = 1e-12
_TIED = 1e-9


class Model(NamedTuple):
    """Several versions of one task. Both arrays are (version, possible transition)."""

    chances: Floats
    rewards: Floats

    @classmethod
    def of(cls, task: Task, felt: Callable[[Floats], Floats] = np.asarray) -> Model:
        rewards = task.rewards[task.possible_transitions.indices] + task.move_rewards
        return cls(on_possible(task, task.transitions)[None], felt(rewards)[None])


def per_action(task: Task, by_transition: Floats) -> Floats:
    """Add up (..., possible transition) into (..., state, action)."""
    sums = np.zeros((*by_transition.shape[:-1], *task.offered.shape))
    sums[..., task.offered] = np.add.reduceat(
        by_transition, task.possible_transitions.indptr[:-1][task.offered.ravel()], axis=-1
    )
    return sums


def backed_up(task: Task, model: Model, values: Floats) -> Floats:
    """Q (version, state, action), from the next step's V (version, state)."""
    ahead = values[:, task.possible_transitions.indices]
    return per_action(task, model.chances * (model.rewards + task.discount * ahead))


def best_of(task: Task, action_values: Floats) -> Floats:
    """V, from Q (..., state, action)."""
    return np.where(task.terminal, 0, np.where(task.offered, action_values, -np.inf).max(axis=-1))


def optimal_values(task: Task, model: Model, settled: float = _SETTLED, sweeps: int | None = None) -> Floats:
    """V (version, step, state), before each choice and last, as in `task.reachable`.

    Without a horizon, value iteration runs until no value moves by the share `settled` of the largest, or for
    so many `sweeps`.
    """
    values = np.zeros((len(model.rewards), len(task.reachable), len(task.states)))
    if task.horizon is not None:
        for step in reversed(range(task.horizon)):
            values[:, step] = best_of(task, backed_up(task, model, values[:, step + 1]))
        return values
    latest = values[:, 0]
    for sweep in range(1, _MOST_SWEEPS):
        earlier, latest = latest, best_of(task, backed_up(task, model, latest)) * task.reachable[0]
        if sweep == sweeps or np.abs(latest - earlier).max() <= settled * np.abs(latest).max():
            return np.asarray(values + latest[:, None])
    raise NeuroplanError(
        f"the value of {task.states[np.abs(latest - earlier).max(axis=0).argmax()]!r} does not settle, as a loop pays "
        "for ever; give a `horizon`, or a smaller `discount`"
    )


def policy_coords(task: Task) -> dict[str, list[int] | list[str]]:
    return {"step": list(range(task.horizon or 1)), "state": list(task.states), "action": list(task.actions)}


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A task's optimum. Without a horizon there is one step, and with observations the states are beliefs."""

    expected_return: float
    """The discounted sum of rewards, from the start."""
    values: xr.DataArray
    """(step, state): the return from there on."""
    action_values: xr.DataArray
    """(step, state, action): the same after each action, or NaN where it is not offered."""
    policy: xr.DataArray
    """(step, state, action). Equally good actions share the probability."""

    def __repr__(self) -> str:
        return f"Solution(expected return {self.expected_return:.6g})"


def solve(task: Task) -> Solution:
    """The best policy, by backward induction or, without a horizon, value iteration. It ignores `utility`."""
    require_type("solve", task, Task)
    task = task.as_planned
    model = Model.of(task)
    values = optimal_values(task, model)[0]
    q = np.where(task.offered, backed_up(task, model, values[1:]), np.nan)
    best = best_of(task, q)[..., None]
    tied = q >= best - _TIED * np.abs(best)
    coords = list(policy_coords(task).items())
    return Solution(
        float(task.start @ values[0]),
        xr.DataArray(values[:-1], coords[:2], name="value"),
        xr.DataArray(q, coords, name="action value"),
        xr.DataArray(tied / np.maximum(tied.sum(axis=2, keepdims=True), 1), coords, name="policy"),
    )


def checked_policy(task: Task, policy: ArrayLike) -> Floats:
    """As (step, state, action)."""
    array, shape = as_numbers("policy", policy), (task.horizon or 1, *task.prior.shape)
    if array.shape not in (shape, shape[1:]):
        raise NeuroplanError(f"the policy must have the shape {shape}, not {array.shape}")
    if (array < 0).any():
        raise NeuroplanError(f"the policy holds probabilities, so it cannot have {array[array < 0][0]:g}")
    array = np.broadcast_to(array, shape)
    sums = (array * task.offered).sum(axis=2)
    wrong = np.argwhere(~(np.abs(sums - 1) <= SUM_TOLERANCE) & ~task.terminal)
    if len(wrong):
        step, state = wrong[0]
        raise NeuroplanError(
            f"the policy in {task.states[state]!r} on step {step} sums to {sums[step, state]:.6g}, not 1"
        )
    return array


def expected_return(task: Task, policy: ArrayLike) -> float:
    """The discounted sum of rewards under a policy of shape (step, state, action), or (state, action)."""
    from scipy.sparse.linalg import spsolve

    require_type("expected_return", task, Task)
    task = task.as_planned
    array, model, values = checked_policy(task, policy), Model.of(task), np.zeros((1, len(task.states)))
    if task.horizon is not None:
        for step in reversed(range(task.horizon)):
            values = (array[step] * backed_up(task, model, values)).sum(axis=2)
        return float(task.start @ values[0])
    rows, size = entry_rows(task.possible_transitions), len(task.states)
    shares = (
        array[0] * task.offered / np.where(task.terminal, 1, (array[0] * task.offered).sum(axis=1))[:, None]
    )
    chances, origins = shares.ravel()[rows] * model.chances[0], rows // len(task.actions)
    moves = sparse.csc_array((chances, (origins, task.possible_transitions.indices)), shape=(size, size))
    # Just under 1, so that a policy that goes round in circles has a value too.
    system = sparse.eye_array(size, format="csc") - min(task.discount, 1 - _SETTLED) * moves
    return float(task.start @ spsolve(system, np.bincount(origins, chances * model.rewards[0], size)))
