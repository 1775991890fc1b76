"""Model files: an experiment's settings in TOML. They hold only data, and reading one runs nothing from it."""

import dataclasses
import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import date, time
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_name
from neuroplan.recording.files import AnyPath, reading
from neuroplan.recording.readers.cells import tidy_name
from neuroplan.recording.readers.numbers import Spelling
from neuroplan.recording.readers.sources import TableReader
from neuroplan.tasks.builtin import BUILT_IN

MOST_BYTES = 20_000_000


def read_model(source: AnyPath) -> dict[str, Any]:
    """The unchecked content of a model file, or that which a built-in's name stands for."""
    path = Path(source)
    if source in BUILT_IN or not (path.suffix or path.exists()):
        require_name("task", str(source), BUILT_IN)
        return {"task": {"builtin": str(source)}}
    with reading(path, "a TOML model file"):
        if path.stat().st_size > MOST_BYTES:
            raise NeuroplanError(
                f"a model file can have at most {MOST_BYTES // 10**6} MB; build larger tasks in Python"
            )
        # Dates become text, as every other part of a model is a number, a name or a list of them.
        settings = dict(as_data(tomllib.loads(path.read_text(encoding="utf-8-sig")), "model"))
    if isinstance(task := settings.get("task"), dict) and "builtin" not in task:
        task.setdefault("name", path.stem)
    if file := conditions_file(settings):
        settings["run"]["conditions"] = path.parent / file
    return settings


def conditions_file(settings: Mapping[str, Any]) -> Path | None:
    """The file that stands in place of the run's conditions, if one does."""
    match settings:
        case {"run": {"conditions": str() | PathLike() as file}} if file != "none":
            return Path(file)
    return None


def read_conditions(path: AnyPath, names: Iterable[str]) -> dict[str, list[Any]]:
    """A table's columns, with an empty cell as "" among names. Those of `names` may be spelt in another case."""
    spelling = Spelling(re.compile(r"(reward|chance)_.+"), text=["options"])
    reader = TableReader({tidy_name(name): name for name in names}, {}, {}, spelling, "utf-8-sig")
    table = reader.table("conditions", path, required=(), usual=[*reader.ours.values(), "options", "block"])
    return {
        str(name): (column if column.dtype.kind in "biuf" else column.astype(object).fillna("")).tolist()
        for name, column in table.items()
    }


def as_data(value: Any, place: str) -> Any:
    """The value as tables, lists, numbers and text."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("list")
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): as_data(each, f"{place}.{key}") for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        # A condition's value may be a name, and so "none" too.
        empty = "" if place.startswith("run.conditions") else None
        return [as_data(empty if each is None else each, place) for each in value]
    if isinstance(value, Path | date | time):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return "none" if value is None else value
    raise NeuroplanError(f"{place}: a model file holds only data, and cannot hold {value!r:.60}")
