"""Continuous signals from users' tables and arrays, and from the objects of pynapple and Neo."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import NeuroplanError
from .columns import as_times, at, require_table, train_in_seconds, unit_names
from .events import all_nines
from .periods import Times
from .signals import Signal

Signals = pd.DataFrame | Mapping[str, Any] | Sequence[Any] | None


def signals_by_channel(
    signals: Signals, place: str = "signals", per_second: float = 1.0
) -> dict[str, Signal]:
    """Each channel's samples, from a table or a list of tables. A table may be a dictionary of arrays."""
    if signals is None:
        return {}
    if isinstance(signals, Mapping) and all(isinstance(each, Signal) for each in signals.values()):
        return dict(signals)
    channels: dict[str, Signal] = {}
    for source in signals if isinstance(signals, list | tuple) else [signals]:
        for name, signal in _channels(source, place, per_second).items():
            if name in channels:
                raise NeuroplanError(f"{place}: channel {name!r} is in two tables")
            channels[name] = signal
    return channels


def _channels(source: Any, place: str, per_second: float) -> dict[str, Signal]:
    if hasattr(source, "time_support") or hasattr(source, "sampling_period"):
        source, per_second = _table_of_object(source, place), 1.0
    elif isinstance(source, Mapping):
        source = table_of_arrays(source, place)
    elif isinstance(source, pd.DataFrame) and source.index.name == "time" and "time" not in source:
        source = source.reset_index()
    require_table(source, ("time",), place)
    if "unit" in source:
        return _channels_of_long_table(source, place, per_second)
    if source.shape[1] < 2 or len(source) < 2:
        raise NeuroplanError(
            f"{place}: needs two samples or more, and a column for each channel beside 'time'"
        )
    times = _sample_times(source["time"], place, per_second)
    values = source.drop(columns="time")
    names = unit_names(values.columns)
    return {
        name: Signal(times, _samples(values[column], place))
        for name, column in zip(names, values, strict=True)
    }


def _channels_of_long_table(table: pd.DataFrame, place: str, per_second: float) -> dict[str, Signal]:
    """A table with a row for each sample of each unit."""
    if table["unit"].hasnans:
        raise NeuroplanError(f"{at(place, table.index, table['unit'].isna().argmax())}: 'unit' is missing")
    channels: dict[str, Signal] = {}
    for unit, rows in table.groupby("unit", sort=False, observed=True):
        own = _channels(rows.drop(columns="unit"), place, per_second)
        name = unit_names([unit])[0]
        channels |= {name if len(own) == 1 else f"{name}/{column}": each for column, each in own.items()}
    return channels


def table_of_arrays(arrays: Mapping[str, Any], place: str) -> pd.DataFrame:
    """An array (sample, channel) gives a column for each channel."""
    columns: dict[str, Any] = {}
    for name, given in arrays.items():
        values = np.squeeze(
            train_in_seconds(place, given) if name == "time" and hasattr(given, "rescale") else given
        )
        parts = (
            {f"{name} #{n}": each for n, each in enumerate(values.T)} if values.ndim == 2 else {name: values}
        )
        columns |= parts
    shapes = {name: np.shape(values) for name, values in arrays.items()}
    if len({values.shape for values in columns.values()}) > 1 or any(
        each.ndim != 1 for each in columns.values()
    ):
        raise NeuroplanError(
            f"{place}: arrays must be (sample,) or (sample, channel), but their shapes are {shapes}"
        )
    return pd.DataFrame(columns)


def _table_of_object(source: Any, place: str) -> pd.DataFrame:
    """pynapple's Tsd or TsdFrame, or Neo's AnalogSignal."""
    times = train_in_seconds(place, source if hasattr(source, "time_support") else source.times)
    if hasattr(source, "columns"):
        return pd.DataFrame(source.values, columns=source.columns).assign(time=times)
    return table_of_arrays(
        {"time": times, getattr(source, "name", None) or "signal": np.asarray(source)}, place
    )


def _sample_times(column: pd.Series, place: str, per_second: float) -> Times:
    times = np.array(as_times(place, column, per_second, required=True))
    stalled = np.diff(times) <= 0
    if stalled.any():
        row = stalled.argmax() + 1
        raise NeuroplanError(
            f"{at(place, column.index, row)}: time {times[row]:.10g} s does not come after {times[row - 1]:.10g} s; "
            "samples must be in order on the session's clock, with all the digits of their times. "
            "For samples timed from an event of each trial, use Recording.from_binned"
        )
    return times


def _samples(column: pd.Series, place: str) -> NDArray[np.floating]:
    numbers = column if column.dtype.kind in "biuf" else pd.to_numeric(column.astype(str), errors="coerce")
    stray = numbers.isna() & column.notna()
    if stray.any():
        raise NeuroplanError(
            f"{at(place, column.index, stray.argmax())}: {column.name!r} is {str(column[stray].iloc[0])!r}, not a "
            "number; every column beside 'time' is read as a channel"
        )
    values = numbers.to_numpy(np.float32 if numbers.dtype == np.float32 else np.float64, True, np.nan)
    _require_no_codes(values, column, place)
    return values


def _require_no_codes(values: NDArray[np.floating], column: pd.Series, place: str) -> None:
    """One −9999 among values near 1 would swamp every mean that it enters."""
    size = np.nan_to_num(np.abs(values))
    largest = size.max()
    if (
        all_nines(np.array(largest, dtype=np.float64))
        and largest > 20 * size[size < largest].max(initial=0) > 0
    ):
        row = int(size.argmax())
        raise NeuroplanError(
            f"{at(place, column.index, row)}: {column.name!r} is {values[row]:g}, which looks like a code; "
            f"put NaN in its place, or pass missing=[{values[row]:g}] to read_tables"
        )
