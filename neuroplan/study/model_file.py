"""Model files: an experiment's settings in TOML. They hold only data, and reading one runs nothing from it."""

import dataclasses
import tomllib
from collections.abc import Mapping
from datetime import date, time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from neuroplan.errors import NeuroplanError
from neuroplan.recording.files import AnyPath, atomic_path, reading

MOST_BYTES = 20_000_000


def read_model(path: Path) -> dict[str, Any]:
    with reading(path, "a TOML model file"):
        if path.stat().st_size > MOST_BYTES:
            raise NeuroplanError(
                f"a model file can have at most {MOST_BYTES // 10**6} MB; build larger tasks in Python"
            )
        # Dates become text, as every other part of a model is a number, a name or a list of them.
        return dict(as_data(tomllib.loads(path.read_text(encoding="utf-8-sig")), "model"))


def write_model(settings: Mapping[str, Any], path: AnyPath, overwrite: bool) -> None:
    with atomic_path(path, overwrite=overwrite) as partial:
        partial.write_text(tomli_w.dumps(settings, multiline_strings=True), encoding="utf-8")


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
        return [as_data(each, place) for each in value]
    if isinstance(value, Path | date | time):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return "none" if value is None else value
    raise NeuroplanError(f"{place}: a model file holds only data, and cannot hold {value!r:.60}")
