"""Per-trial inputs: check a table of conditions, and work out each trial's rewards and transitions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from neuroplan.errors import NeuroplanError, unknown_name
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.task import Task

Conditions = pd.DataFrame | Mapping[str, Any]
REWARD_PREFIX = "reward_"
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
    for column in table.columns[table.columns.duplicated()]:
        raise NeuroplanError(f"conditions has two columns named {column!r}")
    return table


def repeated(table: pd.DataFrame, trials: int) -> pd.DataFrame:
    """The table's rows, in order and over again, for so many trials."""
    if len(table) > trials:
        raise NeuroplanError(f"conditions has {len(table)} rows, but there are only {trials} trials")
    return table.iloc[np.arange(trials) % len(table)].reset_index(drop=True)


def numbers_in(table: pd.DataFrame, column: str) -> Floats:
    values = pd.to_numeric(table[column], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        value = table[column].tolist()[row]
        raise NeuroplanError(f"conditions: {column} in row {row} is {value!r}, not a finite number")
    return values


def positions_in(table: pd.DataFrame, column: str, names: list[str]) -> NDArray[np.intp]:
    positions = pd.Index(names).get_indexer(pd.Index(table[column]))
    for row in np.flatnonzero(positions < 0)[:1]:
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
    """Every column that changes a trial."""
    return [*task.offers, *named_columns(task), *(REWARD_PREFIX + state for state in task.states)]


def complete(task: Task, given: pd.DataFrame | None, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    """A checked row per trial. The task's own schedule supplies the columns that are not given."""
    table = task.schedule(trials, rng) if task.schedule else pd.DataFrame(index=pd.RangeIndex(trials))
    if len(table) != trials:
        raise NeuroplanError(f"the schedule of {task.name!r} gave {len(table)} rows for {trials} trials")
    if given is not None:
        known = [*input_columns(task), *table.columns, "block"]
        for column in given.columns:
            if column not in known and not str(column).startswith(NOTE_PREFIX):
                error = unknown_name("column", column, known, "conditions")
                raise NeuroplanError(f"{error}. A column that only labels trials starts with {NOTE_PREFIX!r}")
        table = table.copy()
        table[given.columns] = repeated(given, trials)
    for column, names in named_columns(task).items():
        if column in table:
            positions_in(table, column, names)
    for column in task.offers:
        if column in table and (numbers_in(table, column) < 0).any():
            raise NeuroplanError(f"conditions: {column} has a negative amount")
    return table


def varying_rewards(task: Task, table: pd.DataFrame) -> dict[int, Floats]:
    """Each trial's reward, for the states whose reward the conditions set."""
    rewards = {
        task.states.index(offer.state): offer.value * numbers_in(table, column)
        for column, offer in task.offers.items()
        if column in table
    }
    for index, state in enumerate(task.states):
        if REWARD_PREFIX + state in table:
            rewards[index] = numbers_in(table, REWARD_PREFIX + state)
    return rewards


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
    table = complete(bare, as_table(conditions), 1, np.random.default_rng(0))
    rewards = {task.states[state]: values[0] for state, values in varying_rewards(task, table).items()}
    bare = bare.replace(rewards=rewards, offers={}, variants={}, start=conditions.get("start", task.start))
    for column, levels in task.variants.items():
        if column in conditions:
            bare = bare.replace(transitions=levels[conditions[column]])
    return bare
