"""Turn the tables that a user gives for a game into checked arrays."""

from collections.abc import Sequence
from math import log

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroplan.errors import NeuroplanError, require_count, require_name
from neuroplan.tasks.parsing import SUM_TOLERANCE, Floats, as_numbers, start_distribution
from neuroplan.tasks.process import MOST_STEPS

Indices = NDArray[np.intp]
Names = tuple[str, ...]

MOST_POLICIES = 100_000
MOST_TABLE_ENTRIES = 20_000_000


def indices_of(place: str, kind: str, given: ArrayLike, names: Names) -> Indices:
    """An array of names or of indices, as indices into `names`."""
    try:
        values = np.asarray(given)
    except ValueError:
        raise NeuroplanError(f"{place} has rows of different lengths") from None
    if values.size == 0:
        return np.zeros(values.shape, np.intp)
    if values.dtype.kind not in "iuf":
        distinct, inverse = np.unique(values.astype(str), return_inverse=True)
        found = np.array([require_name(kind, str(each), names, place) for each in distinct], np.intp)
        return np.asarray(found[inverse]).reshape(values.shape)
    wrong = ~((values >= 0) & (values < len(names)) & (values == np.round(values)))
    if wrong.any():
        at = np.argwhere(wrong)[0]
        raise NeuroplanError(
            f"{place}{at.tolist() or ''} is {values[tuple(at)]:g}, but {kind}s are numbered "
            f"from 0 to {len(names) - 1}"
        )
    return values.astype(np.intp)


def ranked(place: str, given: ArrayLike, layout: str, *ranks: int) -> Floats:
    table = as_numbers(place, given)
    if table.ndim not in ranks or table.size == 0:
        raise NeuroplanError(f"{place} must be indexed {layout}, but has shape {table.shape}")
    return table


def transition_table(given: ArrayLike) -> Floats:
    return ranked("B", given, "[step, action, next, current] or [action, next, current]", 3, 4)


def normalised(
    place: str, table: Floats, outcomes: Names, *conditions: tuple[str, Sequence[object]]
) -> Floats:
    """A read-only copy of a table whose columns are distributions over `outcomes`."""
    axis = max(table.ndim - 2, 0)
    distributions = np.moveaxis(table, axis, -1)

    def where(at: Indices) -> str:
        parts = [f"{kind} {names[index]!r}" for (kind, names), index in zip(conditions, at, strict=False)]
        return f"{place} at {', '.join(parts)}" if parts else place

    if not (distributions >= 0).all():
        at = np.argwhere(~(distributions >= 0))[0]
        value = distributions[tuple(at)]
        raise NeuroplanError(f"{where(at)} gives {outcomes[at[-1]]!r} a probability of {value:g}")
    totals = distributions.sum(-1, keepdims=True)
    if (wrong := abs(totals - 1) > SUM_TOLERANCE).any():
        at = np.argwhere(wrong)[0]
        raise NeuroplanError(f"{where(at)} sums to {totals[tuple(at)]:.9g}, not 1")
    exact: Floats = table / table.sum(axis, keepdims=True)
    exact.flags.writeable = False
    return exact


def by_step(table: Floats, steps: int, states: Names, actions: Names) -> Floats:
    shape = (steps, len(actions), len(states), len(states))
    if table.shape != shape[-table.ndim :]:
        raise NeuroplanError(
            f"B has shape {table.shape}, but [step, action, next, current] is {shape} in this game"
        )
    conditions = (("step", range(steps)), ("action", actions), ("state", states))
    return np.broadcast_to(normalised("B", table, states, *conditions[4 - table.ndim :]), shape)


def checked_start(start: object, prior: Floats, states: Names) -> Floats:
    chances = start_distribution(start, states)
    if (unexpected := (chances > 0) & (prior == 0)).any():
        raise NeuroplanError(f"start can be {states[unexpected.argmax()]!r}, to which D gives no probability")
    return normalised("start", chances, states)


def allowed_policies(
    policies: ArrayLike | None, steps: int | None, transitions: Floats, states: Names, actions: Names
) -> Indices:
    """[policy, step], read-only: those that are listed, or else every sequence of actions."""
    listed = None if policies is None else indices_of("policies", "action", policies, actions)
    if listed is not None and (listed.ndim != 2 or listed.size == 0):
        raise NeuroplanError(f"policies must be indexed [policy, step], but has shape {listed.shape}")
    steps = _count_steps(steps, transitions, listed)
    _require_few_policies(listed, len(states), len(actions), steps)
    if listed is None:
        place_values = len(actions) ** np.arange(steps - 1, -1, -1)
        listed = np.arange(len(actions) ** steps)[:, None] // place_values % len(actions)
    listed.flags.writeable = False
    return listed


def _count_steps(steps: int | None, transitions: Floats, policies: Indices | None) -> int:
    counts = {}
    if steps is not None:
        counts["steps"] = require_count("steps", steps)
    if transitions.ndim == 4:
        counts["B"] = len(transitions)
    if policies is not None:
        counts["policies"] = policies.shape[1]
    if not counts:
        raise NeuroplanError("B has no step axis and no policies are listed, so give steps")
    if len(set(counts.values())) > 1:
        listed = " and ".join(f"{count} in {place}" for place, count in counts.items())
        raise NeuroplanError(f"the number of steps is {listed}")
    return require_count("steps", max(counts.values()), most=MOST_STEPS)


def _require_few_policies(listed: Indices | None, states: int, actions: int, steps: int) -> None:
    # Each policy needs a (state, state), a (step, state) and a (step, action) table.
    most = min(MOST_POLICIES, MOST_TABLE_ENTRIES // max(states * states, steps * states, steps * actions))
    limit = f"over the limit of {most:,} for {states:,} states and {steps:,} steps"
    if listed is not None and len(listed) > most:
        raise NeuroplanError(f"policies: {len(listed):,} are listed, {limit}")
    if listed is None and (steps * log(actions) > log(2 * MOST_POLICIES) or actions**steps > most):
        raise NeuroplanError(
            f"policies: all action sequences are {actions}^{steps} policies, {limit}; "
            "list the policies to consider, or take fewer steps"
        )
