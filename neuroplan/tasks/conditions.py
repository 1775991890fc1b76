"""Per-trial inputs: check a table of conditions, and work out each trial's rewards and transitions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from neuroplan.errors import NeuroplanError, unknown_name
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.sides import sticky_sides
from neuroplan.tasks.task import Task

Conditions = pd.DataFrame | Mapping[str, Any]
REWARD_PREFIX = "reward_"
CHANCE_PREFIX = "chance_"
NOTE_PREFIX = "note_"


def as_table(conditions: Conditions) -> pd.DataFrame:
    """The conditions as a table with at least one row. Single values stand for every row."""
    if isinstance(conditions, Mapping):
        sizes = {
            name: len(each)
            for name, each in conditions.items()
            if isinstance(each, list | tuple | np.ndarray)
        }
        if len(set(sizes.values())) > 1:
            raise NeuroplanError(
                f"conditions: the columns must be equally long, but their lengths are {sizes}"
            )
    try:
        all_single = isinstance(conditions, Mapping) and all(map(np.isscalar, conditions.values()))
        table = pd.DataFrame([conditions] if all_single else conditions).reset_index(drop=True)
    except (TypeError, ValueError) as error:
        raise NeuroplanError(f"conditions must be a table with a column for each input: {error}") from None
    if len(table) == 0:
        raise NeuroplanError("conditions has no rows")
    if table.columns.has_duplicates:
        column = table.columns[table.columns.duplicated()][0]
        raise NeuroplanError(f"conditions has two columns named {column!r}")
    return table


def repeated(table: pd.DataFrame, trials: int) -> pd.DataFrame:
    """The table's rows, in order and over again, for so many trials."""
    if len(table) > trials:
        raise NeuroplanError(f"conditions has {len(table)} rows, but there are only {trials} trials")
    return table.iloc[np.arange(trials) % len(table)].reset_index(drop=True)


def numbers_in(table: pd.DataFrame, column: str) -> Floats:
    values = pd.to_numeric(table[column], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not np.isfinite(values).all():
        row = np.isfinite(values).argmin()
        value = table[column].tolist()[row]
        raise NeuroplanError(f"conditions: {column} in row {row} is {value!r}, not a finite number")
    return values


def positions_in(table: pd.DataFrame, column: str, names: list[str]) -> NDArray[np.intp]:
    positions = pd.Index(names).get_indexer(pd.Index(table[column].astype(str)))
    if (positions < 0).any():
        row = positions.argmin()
        raise unknown_name("value", table[column].tolist()[row], names, f"conditions: {column} in row {row}")
    return positions


def named_columns(task: Task) -> dict[str, list[str]]:
    """The columns that take names, with the names that each allows."""
    columns = {column: list(levels) for column, levels in task.variants.items()}
    columns["start"] = [task.states[state] for state in np.flatnonzero(task.start)]
    if task.offers:
        columns["first"] = [offer.state for offer in task.offers.values()]
    return columns


def input_columns(task: Task) -> list[str]:
    """The columns that change what a trial offers."""
    by_state = (prefix + state for prefix in (REWARD_PREFIX, CHANCE_PREFIX) for state in task.states)
    return [*task.offers, *named_columns(task), *by_state]


def require_known(given: pd.DataFrame, known: Sequence[str]) -> None:
    names = {*known, "block"}
    unknown = [name for name in given if name not in names and not str(name).startswith(NOTE_PREFIX)]
    if unknown:
        error = unknown_name("column", unknown[0], [*known, "block"], "conditions")
        raise NeuroplanError(f"{error}. A column that only labels trials starts with {NOTE_PREFIX!r}")


def complete(task: Task, given: pd.DataFrame | None, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    """A checked row per trial. The task's own schedule supplies the columns that are not given."""
    table = task.schedule(trials, rng) if task.schedule else pd.DataFrame(index=pd.RangeIndex(trials))
    if len(table) != trials:
        raise NeuroplanError(f"the schedule of {task.name!r} gave {len(table)} rows for {trials} trials")
    if given is not None:
        # A reward that is given is paid for sure, unless its chance is given too.
        certain = [CHANCE_PREFIX + state for state in task.states if REWARD_PREFIX + state in given]
        table = table.drop(columns=certain, errors="ignore")
        table[given.columns] = repeated(given, trials)
        _require_one_amount(task, given)
        _require_payable(task, given, table)
    for column in set(sticky_sides(task)) - set(table):
        table[column] = rng.choice(["left", "right"], trials)
    return checked(task, table)


def _require_one_amount(task: Task, given: pd.DataFrame) -> None:
    for column, offer in task.offers.items():
        if column in given and REWARD_PREFIX + offer.state in given:
            raise NeuroplanError(
                f"conditions: {column} and {REWARD_PREFIX}{offer.state} both set the reward of {offer.state!r}"
            )


def _require_payable(task: Task, given: pd.DataFrame, table: pd.DataFrame) -> None:
    by_state = {
        prefix + name: (prefix, state)
        for state, name in enumerate(task.states)
        for prefix in (REWARD_PREFIX, CHANCE_PREFIX)
    }
    for column in given.columns.intersection(list(by_state)):
        prefix, state = by_state[column]
        if state not in task.possible_transitions.indices:
            raise NeuroplanError(f"conditions: {column} would change nothing, as no move leads to that state")
        if prefix == CHANCE_PREFIX and not task.rewards[state] and state not in amounts(task, table):
            raise NeuroplanError(f"conditions: {column} would change nothing, as that state has no reward")


def checked(task: Task, table: pd.DataFrame) -> pd.DataFrame:
    for column, names in named_columns(task).items():
        if column in table:
            positions_in(table, column, names)
    for column in task.offers:
        if column in table and (numbers_in(table, column) < 0).any():
            raise NeuroplanError(f"conditions: {column} has a negative amount")
    return table


def amounts(task: Task, table: pd.DataFrame) -> dict[int, Floats]:
    """What a state pays on each trial, for the states whose reward the conditions set."""
    offered = {
        task.states.index(offer.state): offer.value * numbers_in(table, column)
        for column, offer in task.offers.items()
        if column in table
    }
    return offered | _by_state(task, table, REWARD_PREFIX)


def pay_chances(task: Task, table: pd.DataFrame) -> dict[int, Floats]:
    """The chance that a state pays at all on each trial, for the states where the conditions give one."""
    chances = _by_state(task, table, CHANCE_PREFIX)
    for state, values in chances.items():
        if not ((values >= 0) & (values <= 1)).all():
            raise NeuroplanError(f"conditions: {CHANCE_PREFIX}{task.states[state]} must lie between 0 and 1")
    return chances


def _by_state(task: Task, table: pd.DataFrame, prefix: str) -> dict[int, Floats]:
    columns = {name for name in table if str(name).startswith(prefix)}
    named = enumerate(prefix + state for state in task.states)
    return {index: numbers_in(table, column) for index, column in named if column in columns}


def names_listed(cell: Any) -> tuple[Any, ...] | None:
    """A cell that holds a list of names, or names between commas."""
    if isinstance(cell, str):
        return tuple(name.strip() for name in cell.split(",")) if cell.strip() else None
    if not np.iterable(cell):
        return None if pd.isna(cell) else (cell,)
    if not all(map(np.isscalar, cell)):
        raise NeuroplanError(f"conditions: a cell must hold a flat list of names, not {cell!r}")
    return tuple(cell)


def on_possible(task: Task, matrix: sparse.csr_array) -> Floats:
    """The matrix's probability for each of the task's possible transitions."""
    possible = task.possible_transitions
    return np.asarray(matrix[entry_rows(possible), possible.indices])


def variant_changes(task: Task) -> dict[str, Floats]:
    """(level, possible transition) for each variant: what it adds to the task's own probabilities."""
    return {
        column: np.array([on_possible(task, matrix - task.transitions) for matrix in levels.values()])
        for column, levels in task.variant_transitions.items()
    }


def under(task: Task, **conditions: Any) -> Task:
    """The plain task that one trial with these conditions poses, as `plan` needs it."""
    bare = task.replace(schedule=None)
    require_known(as_table(conditions), input_columns(task))
    table = complete(bare, as_table(conditions), 1, np.random.default_rng(0))
    rewards = task.rewards.copy()
    for state, values in amounts(task, table).items():
        rewards[state] = values[0]
    for state, values in pay_chances(task, table).items():
        rewards[state] *= values[0]
    bare = bare.replace(
        rewards=rewards,
        offers={},
        offer_noise=Task.offer_noise,
        variants={},
        start=conditions.get("start", task.start),
    )
    for column, levels in task.variants.items():
        if column in conditions:
            bare = bare.replace(transitions=levels[conditions[column]])
    return bare
