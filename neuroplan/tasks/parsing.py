"""Turn what a user writes for a task, by name or as arrays, into checked arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from neuroplan.errors import NeuroplanError, require_name, require_number, unknown_name

Floats = NDArray[np.float64]
Outcomes = str | Mapping[str, float]
"""Where an action leads: one state, or a probability for each."""
Moves = Mapping[str, Mapping[str, Outcomes]]
"""State, then action, then where it leads."""

# Wide enough for single precision and for thirds written to six places.
SUM_TOLERANCE = 1e-5


def as_numbers(name: str, values: object) -> Floats:
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise NeuroplanError(f"{name} must be an array of numbers: {error}") from None


def as_mapping(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise NeuroplanError(f"{name} must be a table that maps names to values, not {value!r:.60}")
    return dict(value)


def names_for(kind: str, given: Sequence[str] | None, count: int) -> tuple[str, ...]:
    """The given names, checked, or s0, s1, … for states and a0, a1, … for actions."""
    if given is None:
        return tuple(f"{kind[0]}{index}" for index in range(count))
    if len(given) != count:
        raise NeuroplanError(f"there are {len(given)} {kind} names for {count} {kind}s")
    for name, times in Counter(given).items():
        if not isinstance(name, str) or not name:
            raise NeuroplanError(f"{kind} names must be non-empty text, not {name!r}")
        if times > 1:
            raise NeuroplanError(f"the {kind} name {name!r} is used {times} times")
    return tuple(map(str, given))


def stack_transitions(transitions: Any) -> sparse.csr_array:
    """A matrix with a row per state and action, from any of the forms that `Task.from_arrays` takes."""
    if isinstance(transitions, list | tuple) and transitions and all(map(sparse.issparse, transitions)):
        size = transitions[0].shape[0]
        if any(matrix.shape != (size, size) for matrix in transitions):
            raise NeuroplanError("transitions: each action's matrix must be (states, states)")
        return sparse.csr_array(sparse.hstack(transitions).reshape((-1, size)), dtype=np.float64)
    is_sparse = sparse.issparse(transitions)
    array: Any = transitions if is_sparse else as_numbers("transitions", transitions)
    shape = array.shape
    cube = len(shape) == 3 and shape[0] == shape[2]
    stacked = is_sparse and len(shape) == 2 and shape[1] > 0 and shape[0] % shape[1] == 0
    if 0 in shape or not (cube or stacked):
        raise NeuroplanError(f"transitions must have the shape (states, actions, states), not {shape}")
    return sparse.csr_array(array.reshape((-1, shape[-1])), dtype=np.float64, copy=True)


def outcomes_of(outcomes: Outcomes, place: str) -> Mapping[str, float]:
    return {outcomes: 1.0} if isinstance(outcomes, str) else as_mapping(place, outcomes)


def transitions_by_name(moves: Moves, states: Sequence[str], actions: Sequence[str]) -> sparse.csr_array:
    index = {state: position for position, state in enumerate(states)}
    entries = {}
    for state, by_action in as_mapping("transitions", moves).items():
        for action, outcomes in as_mapping(f"transitions from {state!r}", by_action).items():
            place = f"transitions from {state!r} under {action!r}"
            chances = outcomes_of(outcomes, place)
            for name in (state, *chances):
                if name not in index:
                    raise unknown_name("state", name, states, place)
            row = index[state] * len(actions) + require_name("action", action, actions, place)
            for following, chance in chances.items():
                entries[row, index[following]] = require_number(f"{place} to {following!r}", chance)
            if not any(chances.values()):
                raise NeuroplanError(f"{place} sum to 0, not 1")
    return checked_transitions(by_row(entries, len(states), len(actions)), states, actions)


def by_row(entries: Mapping[tuple[int, int], float], states: int, actions: int) -> sparse.csr_array:
    """A matrix laid out as transitions are, from its entries by (row, next state)."""
    rows, columns = np.array(list(entries), np.int32).reshape(-1, 2).T
    values = np.array(list(entries.values()), np.float64)
    return sparse.csr_array((values, (rows, columns)), shape=(states * actions, states))


def checked_transitions(
    matrix: sparse.csr_array, states: Sequence[str], actions: Sequence[str]
) -> sparse.csr_array:
    """Rows that sum to exactly 1, or are empty where a state does not offer the action."""

    def place(row: int) -> str:
        return f"transitions from {states[row // len(actions)]!r} under {actions[row % len(actions)]!r}"

    matrix = matrix.copy()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    rows = entry_rows(matrix)
    if not (matrix.data >= 0).all():
        entry = (matrix.data >= 0).argmin()
        raise NeuroplanError(
            f"{place(rows[entry])} give {states[matrix.indices[entry]]!r} the probability "
            f"{matrix.data[entry]:g}; it must be a number from 0 to 1, not negative or NaN"
        )
    sums = np.bincount(rows, matrix.data, matrix.shape[0])
    wrong = (sums > 0) & (np.abs(sums - 1) > SUM_TOLERANCE)
    if wrong.any():
        raise NeuroplanError(f"{place(int(wrong.argmax()))} sum to {sums[wrong][0]:.6g}, not 1")
    matrix.data /= sums[rows]
    return matrix


def entry_rows(matrix: sparse.csr_array) -> NDArray[np.int64]:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def per_state(name: str, values: object, states: Sequence[str], default: Floats | None = None) -> Floats:
    """A finite number for each state, from an array or by name."""
    if isinstance(values, Mapping):
        array = np.zeros(len(states)) if default is None else default.copy()
        index = {state: position for position, state in enumerate(states)}
        for state, value in values.items():
            if state not in index:
                raise unknown_name("state", state, states, name)
            array[index[state]] = require_number(f"{name}: the value for {state!r}", value)
        return array
    array = as_numbers(name, values)
    if array.shape != (len(states),):
        raise NeuroplanError(
            f"{name} must have one number for each of {len(states)} states, not {array.shape}"
        )
    if not np.isfinite(array).all():
        state = int(np.isfinite(array).argmin())
        kind = "NaN" if np.isnan(array[state]) else "infinite"
        raise NeuroplanError(f"{name}: the value for {states[state]!r} is {kind}; it must be a finite number")
    return array


def start_distribution(start: object, states: Sequence[str]) -> Floats:
    if isinstance(start, Integral):
        if not 0 <= int(start) < len(states):
            raise NeuroplanError(f"start: there is no state {start}; they run from 0 to {len(states) - 1}")
        start = states[int(start)]
    chances = per_state("start", {start: 1.0} if isinstance(start, str) else start, states)
    if chances.min() < 0:
        raise NeuroplanError(f"start: the probability of {states[int(chances.argmin())]!r} is negative")
    if abs(chances.sum() - 1) > SUM_TOLERANCE:
        raise NeuroplanError(f"start: the probabilities sum to {chances.sum():.6g}, not 1")
    return chances / float(chances.sum())
