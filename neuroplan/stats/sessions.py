"""What every analysis starts from: named sessions, trial variables as numbers, and windowed rates."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_columns
from neuroplan.recording import Recording

from .arrays import Floats

Recordings = Recording | Iterable[Recording]
Window = tuple[float, float]

_MOST_CATEGORIES = 30


def named_sessions(recordings: Recordings, place: str) -> dict[str, Recording]:
    """The recordings by their `session`, numbered where that is missing or repeated."""
    sessions: list[Any] = list(recordings) if isinstance(recordings, Iterable) else [recordings]
    for each in sessions:
        if not isinstance(each, Recording):
            raise NeuroplanError(
                f"{place}: expected a Recording or a list of them, not {type(each).__name__}"
            )
    if not sessions:
        raise NeuroplanError(f"{place}: the list of recordings is empty")
    names = pd.Index([str(each.metadata.get("session") or "session") for each in sessions])
    repeated = names.duplicated(keep=False)
    return {
        f"{name} #{i + 1}" if repeated[i] else str(name): each
        for i, (name, each) in enumerate(zip(names, sessions, strict=True))
    }


def unit_table(sessions: Mapping[str, Recording]) -> pd.DataFrame:
    """`session` and `region` of all units, in order. If any names clash, all become "session/unit"."""
    regions = [each.units["region"] for each in sessions.values()]
    table: pd.DataFrame = (
        pd.concat(regions).to_frame().assign(session=np.repeat(list(sessions), list(map(len, regions))))
    )
    if table.index.has_duplicates:
        table.index = pd.Index([f"{session}/{unit}" for unit, session in table["session"].items()])
    return table[["session", "region"]].rename_axis("unit")


def sessions_with_units(recordings: Recordings, place: str) -> dict[str, Recording]:
    """The named sessions that hold units, of which there must be one."""
    sessions = {name: each for name, each in named_sessions(recordings, place).items() if len(each.units)}
    if not sessions:
        raise NeuroplanError(f"{place}: the recording has no units, only behaviour or pool rates")
    return sessions


def stored_bins(recording: Recording, event: str) -> Floats:
    """(bin, 2): the starts and stops around `event` of a recording that came in bins. Others have none."""
    if (binned := recording.binned) is None:
        return np.empty((0, 2))
    bins = np.column_stack([binned["start"], binned["stop"]]).astype(np.float64)
    return bins[np.flatnonzero(binned["event"] == event.removesuffix("_time"))]


def usual_window(recording: Recording, event: str, usual: Window = (0.1, 0.6)) -> Window:
    """`usual`, unless the recording came in bins: then those with their centre in it, or else the nearest."""
    bins = stored_bins(recording, event)
    if not len(bins):
        return usual
    outside = np.abs(bins.mean(axis=1) - np.clip(bins.mean(axis=1), *usual))
    nearest = bins[outside == outside.min()]
    return float(nearest.min()), float(nearest.max())


def window_rates(recording: Recording, event: str, window: Window) -> Floats:
    """(trial, unit) rates in Hz; NaN where the unit was not observed."""
    return np.asarray(recording.mean_activity(event, window), float)


def numeric_variables(trials: pd.DataFrame, columns: Sequence[str], place: str) -> pd.DataFrame:
    """The columns as numbers, NaN where missing.

    A column of two names becomes 1 for the later in alphabetical order and 0 for the other. With more,
    each name but the commonest gets a column "column=name".
    """
    require_columns(trials, columns, place)
    numbers: dict[str, Any] = {}
    for column in columns:
        values = trials[column].infer_objects()
        if pd.api.types.is_numeric_dtype(values):
            numbers[column] = values.astype(float).replace([np.inf, -np.inf], np.nan)
            continue
        named = indicators(values, place)
        if len(named) <= 2:
            numbers[column] = named.popitem()[1] if named else np.full(len(trials), np.nan)
        else:
            del named[max(named, key=lambda name: np.nansum(named[name]))]
            numbers |= named
    return pd.DataFrame(numbers, index=trials.index)


def indicators(values: pd.Series, place: str) -> dict[str, Floats]:
    """A 0/1 column "column=name" for each name in `values`, NaN where it is missing."""
    codes, names = values.astype(str).factorize(sort=True)
    if len(names) > _MOST_CATEGORIES:
        raise NeuroplanError(
            f"{place}: column {values.name!r} holds {len(names)} different names, such as "
            f"{names[codes[codes >= 0][0]]!r}; a variable must be numbers or at most {_MOST_CATEGORIES} names"
        )
    return {
        f"{values.name}={name}": np.where(codes < 0, np.nan, codes == code) for code, name in enumerate(names)
    }
