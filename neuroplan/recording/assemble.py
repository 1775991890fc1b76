"""Check tables of trials, spikes and units, and put them together as a Recording."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..errors import NeuroplanError, unknown_name
from . import periods
from .periods import Times
from .recording import Recording

Observed = pd.DataFrame | Mapping[str, ArrayLike] | Literal["trials", "always"] | None

UNKNOWN_REGION = "unknown"
# If the gaps between trials should hold this many spikes and hold none, they were cut out.
_SPIKES_MISSED = 100


def assemble(
    trials: pd.DataFrame,
    spikes: pd.DataFrame | Mapping[str, ArrayLike] | None,
    units: pd.DataFrame | None,
    observed: Observed,
    metadata: Mapping[str, Any],
) -> Recording:
    """As `Recording.from_tables`, but the trials are taken as they are."""
    trains = _trains(spikes)
    units = _checked_units(units, trains)
    times, offsets = pack(trains.get(unit, ()) for unit in units.index)
    if not np.isfinite(times).all():
        unit = units.index[offsets[1:] > np.isfinite(times).argmin()][0]
        raise NeuroplanError(f"spikes: unit {unit!r} has a spike whose time is missing or infinite")
    spans = trials.reindex(columns=["start_time", "stop_time"]).to_numpy(dtype=np.float64)
    if observed is None:
        observed = _likely_observed(periods.merge(spans), times)
    return Recording(
        trials=trials,
        units=units,
        spike_times=times,
        spike_offsets=offsets,
        observed=_observed(observed, units.index, spans),
        metadata=dict(metadata),
    )


def pack(trains: Iterable[ArrayLike]) -> tuple[Times, NDArray[np.int64]]:
    """Units' spike times as a Recording holds them: sorted, end to end, with their offsets."""
    ordered = [np.sort(np.asarray(train, dtype=np.float64), axis=None, kind="stable") for train in trains]
    return np.concatenate([np.empty(0), *ordered]), np.cumsum([0, *map(len, ordered)], dtype=np.int64)


def unit_names(names: Iterable[Any]) -> list[str]:
    """Names as text. A unit 3 is the same unit in a column of floats."""
    return [f"{name:.0f}" if isinstance(name, float) and name.is_integer() else str(name) for name in names]


def at(place: str, index: "pd.Index[Any]", position: int | np.integer[Any]) -> str:
    """Where a row is, for a message: its line if it came from a file, and otherwise its label."""
    return f"{place}, {'line' if index.name == 'line' else 'row'} {index[int(position)]}"


def require_columns(place: str, table: Any, *columns: str) -> None:
    """Refuse anything but a table that has these columns, and no column twice."""
    if not isinstance(table, pd.DataFrame):
        raise NeuroplanError(f"{place} must be a pandas DataFrame, not {type(table).__name__}")
    if table.columns.has_duplicates:
        raise NeuroplanError(f"{place}: column {table.columns[table.columns.duplicated()][0]!r} is repeated")
    for column in columns:
        if column not in table:
            raise NeuroplanError(f"{place}: no column {column!r} among {list(table.columns)}")


def as_times(place: str, column: "pd.Series[Any]", *, required: bool = False) -> Times:
    """The column as numbers, NaN where a time is missing and not required."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    numbers = pd.to_numeric(column.astype(object) if column.dtype.kind == "M" else column, errors="coerce")
    seconds = numbers.to_numpy(dtype=np.float64, na_value=np.nan)
    wrong = ~np.isfinite(seconds) & (required | column.notna().to_numpy())
    if wrong.any():
        row = int(wrong.argmax())
        value = "missing" if pd.isna(column.iloc[row]) else f"{str(column.iloc[row])!r}, not a time"
        raise NeuroplanError(f"{at(place, column.index, row)}: {column.name!r} is {value}")
    return seconds


def _spans(place: str, table: pd.DataFrame) -> Times:
    require_columns(place, table, "start_time", "stop_time")
    starts, stops = (as_times(place, table[name], required=True) for name in ("start_time", "stop_time"))
    if (stops < starts).any():
        row = (stops < starts).argmax()
        raise NeuroplanError(
            f"{at(place, table.index, row)}: stop_time {stops[row]:g} is before start_time {starts[row]:g}"
        )
    return np.column_stack([starts, stops])


def checked_trials(trials: pd.DataFrame, place: str = "trials") -> pd.DataFrame:
    """A copy in which every trial has its limits, and every event is a time in seconds or NaN."""
    _spans(place, trials)
    events = [name for name in trials if isinstance(name, str) and name.endswith("_time")]
    return trials.copy().assign(**{name: as_times(place, trials[name]) for name in events})


def _trains(spikes: pd.DataFrame | Mapping[str, ArrayLike] | None) -> dict[str, Times]:
    if spikes is None:
        return {}
    if isinstance(spikes, Mapping):
        columns = (pd.Series(np.ravel(times), name="time") for times in spikes.values())
        return {
            name: as_times(f"spikes of unit {name!r}", train, required=True)
            for name, train in zip(unit_names(spikes), columns, strict=True)
        }
    require_columns("spikes", spikes, "unit", "time")
    times = as_times("spikes", spikes["time"], required=True)
    codes, names = pd.factorize(spikes["unit"])
    if (codes < 0).any():
        raise NeuroplanError(f"{at('spikes', spikes.index, codes.argmin())}: 'unit' is missing")
    merged, texts = pd.factorize(pd.Index(unit_names(names)))
    codes = merged[codes]
    grouped = np.split(times[np.argsort(codes, kind="stable")], np.bincount(codes).cumsum()[:-1])
    trains = dict(zip(texts, grouped, strict=False))
    return (
        {name: trains[name] for name in sorted(trains, key=int)}
        if all(map(str.isdecimal, trains))
        else trains
    )


def _checked_units(units: pd.DataFrame | None, trains: Mapping[str, Times]) -> pd.DataFrame:
    if units is None:
        units = pd.DataFrame(index=pd.Index(list(trains)))
    require_columns("units", units)
    if "unit" in units:
        units = units.set_index("unit")
    if units.index.hasnans:
        raise NeuroplanError(f"units, row {units.index.isna().argmax()}: 'unit' is missing")
    units = units.copy().set_axis(pd.Index(unit_names(units.index), dtype=str))
    _require_units("spikes", trains, units.index)
    if "region" not in units:
        return units.assign(region=UNKNOWN_REGION)
    if units["region"].hasnans:
        return units.assign(region=units["region"].astype(object).fillna(UNKNOWN_REGION).astype(str))
    return units


def _require_units(place: str, names: Iterable[str], known: "pd.Index[str]") -> None:
    for name in names:
        if name not in known:
            raise unknown_name("unit", name, known, place)


def _likely_observed(spans: Times, times: Times) -> Literal["trials", "always"]:
    """Whether spikes were kept between trials. Where they were not, the gaps must not count as silence."""
    if not len(spans) or not len(times):
        return "always"
    if times.max() < spans[0, 0] or times.min() > spans[-1, 1]:
        raise NeuroplanError(
            f"spikes run from {times.min():g} to {times.max():g} s, but trials from {spans[0, 0]:g} to "
            f"{spans[-1, 1]:g} s: both must be on one clock"
        )
    inside = np.diff(spans).sum()
    between = spans[-1, 1] - spans[0, 0] - inside
    if (
        len(times) * between > _SPIKES_MISSED * inside
        and (periods.containing(spans, times, times) >= 0).all()
    ):
        return "trials"
    return "always"


def _observed(observed: Observed, units: "pd.Index[str]", trials: Times) -> dict[str, Times] | None:
    if isinstance(observed, pd.DataFrame):
        spans = _spans("observed", observed)
        if "unit" not in observed:
            return dict.fromkeys(units, spans)
        by_unit = pd.Series(spans[:, 0]).groupby(np.array(unit_names(observed["unit"]))).indices
        observed = {str(unit): spans[rows] for unit, rows in by_unit.items()}
    if isinstance(observed, Mapping):
        names = unit_names(observed)
        _require_units("observed", names, units)
        return {name: _periods(name, rows) for name, rows in zip(names, observed.values(), strict=True)}
    if not isinstance(observed, str) or observed not in ("trials", "always"):
        raise NeuroplanError("observed must be a table of periods, periods by unit, 'trials' or 'always'")
    return dict.fromkeys(units, trials) if observed == "trials" else None


def _periods(unit: str, given: ArrayLike) -> Times:
    rows = np.asarray(given, dtype=np.float64)
    if rows.size and (rows.ndim != 2 or rows.shape[1] != 2 or not (rows[:, 0] <= rows[:, 1]).all()):
        raise NeuroplanError(
            f"observed: unit {unit!r} needs rows of (start, stop), with no stop before its start"
        )
    return rows if rows.size else np.empty((0, 2))
