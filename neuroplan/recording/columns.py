"""Users' columns and arrays as times and names, with the place of whatever is wrong in them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..errors import NeuroplanError, require_columns
from .periods import Times

_COARSEST_SECONDS = 0.01


def unit_names(names: Iterable[Any]) -> list[str]:
    """Names as text. A unit 3 is the same unit in a column of floats."""
    return [
        f"{name:.0f}" if isinstance(name, float | np.floating) and name.is_integer() else str(name)
        for name in names
    ]


def at(place: str, index: pd.Index[Any], position: int | np.integer[Any]) -> str:
    """Where a row is, for a message: its line if it came from a file, and otherwise its label."""
    return f"{place}, {'line' if index.name == 'line' else 'row'} {index[int(position)]}"


def as_frame(table: Any) -> Any:
    """pynapple's IntervalSet as a table with our names. Anything else is left as it is."""
    if hasattr(table, "as_dataframe"):
        return table.as_dataframe().rename(columns={"start": "start_time", "end": "stop_time"})
    return table


def require_table(table: Any, columns: Iterable[str], place: str) -> None:
    """Refuse anything but a table that has these columns, and no column twice."""
    if not isinstance(table, pd.DataFrame):
        raise NeuroplanError(f"{place} must be a pandas DataFrame, not {type(table).__name__}")
    if table.columns.has_duplicates:
        raise NeuroplanError(f"{place}: column {table.columns[table.columns.duplicated()][0]!r} is repeated")
    require_columns(table, columns, place)


def as_times(place: str, column: pd.Series, per_second: float = 1.0, *, required: bool = False) -> Times:
    """The column in seconds, NaN where a time is missing and not required.

    `per_second` is how many of its units make a second. Timedeltas carry their own unit.
    """
    if column.dtype.kind == "m":
        column, per_second = column.dt.total_seconds(), 1.0
    numbers = column
    if column.dtype.kind not in "iuf":
        numbers = pd.to_numeric(column.astype(str if column.dtype.kind in "Mb" else object), errors="coerce")
    times = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
    if not np.isfinite(times).all():
        wrong = ~np.isfinite(times) & (required | column.notna().to_numpy())
        if wrong.any():
            row = int(wrong.argmax())
            value = "missing" if pd.isna(column.iloc[row]) else f"{str(column.iloc[row])!r}, not a time"
            raise NeuroplanError(f"{at(place, column.index, row)}: {column.name!r} is {value}")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f" and column.dtype.itemsize < 8:
        _require_precision(place, column, per_second)
    return times if per_second == 1 else times / per_second


def train_in_seconds(place: str, train: Any, per_second: float = 1.0, *, padded: bool = False) -> Times:
    """An array of times, or Neo's or pynapple's, which carry their own unit. A `padded` one may end in filling."""
    if hasattr(train, "rescale"):
        train, per_second = train.rescale("s").magnitude, 1.0
    elif hasattr(train, "time_support"):
        train, per_second = train.t, 1.0
    column = (train if isinstance(train, pd.Series) else pd.Series(np.ravel(train))).rename("time")
    times = as_times(place, column.dropna() if padded else column, per_second, required=True)
    # A matrix with a column for each unit is often filled up with 0 or −1.
    kept = len(np.trim_zeros(times > 0, "b"))
    is_filling = (
        kept
        and len(set(times[kept:])) == 1
        and (np.diff(times[:kept]) >= 0).all()
        and times[-1] * per_second in (0, -1)
    )
    return times[:kept] if padded and is_filling else times


def rounding_error(times: Times) -> float:
    """How far these times may be from the true ones, if they were once kept in single precision; else 0."""
    known = times[np.isfinite(times)]
    single = known.astype(np.float32)
    # Whole numbers and halves are exact in single precision, and so say nothing about it.
    if (single != known).any() or not (known * 8 % 1).any():
        return 0.0
    return float(np.spacing(np.abs(single).max()))


def _require_precision(place: str, column: pd.Series, per_second: float) -> None:
    largest = column.abs().max()
    step = float(np.spacing(column.dtype.type(largest))) / per_second
    if step > _COARSEST_SECONDS:
        raise NeuroplanError(
            f"{place}: {column.name!r} is stored as {column.dtype}, which near {largest:g} rounds times to "
            f"{step:.3g} s; save them again in double precision"
        )
