"""A user's table of choices, with the task's names for its labels."""

import re
from collections.abc import Mapping

import pandas as pd

from neuroplan.errors import NeuroplanError, require_name, unknown_name
from neuroplan.recording.columns import unit_names
from neuroplan.tasks import conditions
from neuroplan.tasks.task import Task

_FLAG_WORDS = {"1": "true", "forced": "true", "0": "false", "free": "false"}


def relabelled(trials: pd.DataFrame, task: Task, labels: Mapping[str, str]) -> pd.DataFrame:
    """With the task's names for actions, states and variants. `labels` gives the user's word or number for each."""
    allowed = conditions.named_columns(task) if hasattr(task, "variants") else {}
    for column in map(str, trials):
        if re.fullmatch(r"choice(_\d+)?|state_\d+", column):
            allowed[column] = list(task.actions if column.startswith("choice") else task.states)
        if re.fullmatch(r"forced(_\d+)?", column):
            allowed[column] = ["true", "false"]
    allowed.setdefault("choice", list(task.actions))
    for name in labels:
        require_name("label", name, [each for names in allowed.values() for each in names])
    changed = {}
    for column in trials.columns.intersection(list(allowed)):
        names, found = allowed[column], trials[column].dropna().unique()
        is_flag = column.startswith("forced")
        ours = {name.casefold(): name for name in names} | (_FLAG_WORDS if is_flag else {})
        ours |= {theirs.casefold(): name for name, theirs in labels.items() if name in names}
        spelt = {}
        for each, text in zip(found, unit_names(found), strict=True):
            if text.casefold() not in ours:
                error = unknown_name("value", text, names, column)
                raise NeuroplanError(f"{error}. Say what it stands for, as in --label {names[0]}={text}")
            spelt[each] = ours[text.casefold()] == "true" if is_flag else ours[text.casefold()]
        changed[column] = trials[column].map(spelt)
    return trials.assign(**changed)
