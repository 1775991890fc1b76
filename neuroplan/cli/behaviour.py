"""A user's table of choices, which unlike a table for spikes needs no clock."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_name, unknown_name
from neuroplan.recording import Recording
from neuroplan.recording.assemble import require_columns, unit_names
from neuroplan.recording.files import reading
from neuroplan.recording.sheets import read_cells, tidy_name, typed
from neuroplan.recording.tables import read_tables
from neuroplan.tasks import conditions
from neuroplan.tasks.task import Task


def read_behaviour(
    path: Path,
    task: Task,
    *,
    columns: Mapping[str, str],
    time_unit: str | None,
    decimal: str | None,
    encoding: str,
) -> Recording:
    """The file's trials, laid end to end. The arguments are those of `read_tables`."""
    inputs = conditions.input_columns(task)
    amounts = ["rt", *(name for name in inputs if name not in conditions.named_columns(task))]
    with reading(path, "a table"):
        cells, separator = read_cells(path, "trials", [tidy_name(columns.get("choice", "choice"))], encoding)
        cells = cells.rename(columns=tidy_name)
        ours = {name: tidy_name(columns.get(name, name)) for name in [*inputs, *columns, "rt"]}
        for theirs in columns.values():
            require_name("column", tidy_name(theirs), cells.columns)
        # Event times play no part, so they may be in any form, such as the time of day.
        unused = [name for name in cells if str(name).endswith("time") and name not in ours.values()]
        cells = cells.drop(columns=unused)
        require_columns("the table", cells)
        table = typed(cells, [ours[name] for name in amounts if ours[name] in cells], decimal, separator)
        clock = {"start_time": np.arange(len(table)), "stop_time": np.arange(len(table)) + 1}
        renamed = {name: theirs for name, theirs in ours.items() if theirs in table and theirs != name}
        return read_tables(table.assign(**clock), columns=renamed, time_unit=time_unit)


def relabelled(trials: pd.DataFrame, task: Task, labels: Mapping[str, str]) -> pd.DataFrame:
    """With the task's names for actions and variants. `labels` gives the user's word or number for each."""
    allowed = {"choice": list(task.actions), **conditions.named_columns(task)}
    for name in labels:
        require_name("label", name, [each for names in allowed.values() for each in names])
    changed = {}
    for column in trials.columns.intersection(list(allowed)):
        names, found = allowed[column], trials[column].dropna().unique()
        ours = {name.casefold(): name for name in names}
        ours |= {theirs.casefold(): name for name, theirs in labels.items() if name in names}
        spelt = {}
        for each, text in zip(found, unit_names(found), strict=True):
            if text.casefold() not in ours:
                error = unknown_name("value", text, names, column)
                raise NeuroplanError(f"{error}. Say what it stands for, as in --label {names[0]}={text}")
            spelt[each] = ours[text.casefold()]
        changed[column] = trials[column].map(spelt)
    return trials.assign(**changed)
