"""A user's own data: tables of trials and spikes, in files or in memory, in any unit of time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import NeuroplanError, require_name, require_number, unknown_name
from .assemble import Observed, as_times, assemble, at, checked_trials, require_columns, unit_names
from .files import AnyPath, reading
from .periods import Times
from .recording import Recording
from .sheets import no_column, read_cells, tidy_name, typed

Table = AnyPath | pd.DataFrame | Mapping[str, ArrayLike]

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "µs": 1e6}
_LIMITS = ("start_time", "stop_time")
_TIMED = re.compile(r"time|.*_time|rt(_\d+)?")
_NUMERIC = re.compile(rf"{_TIMED.pattern}|offer_[ab]")
_SPELLINGS = {
    r"choice(_\d+)?|side_a": ("left", "right"),
    r"outcome|first|state_\d+": ("A", "B"),
    "transition": ("common", "rare"),
    "region": ("OFC", "DLPFC", "striatum", "premotor", "MTL", "VTA", "SN"),
}
_LONGEST_USUAL_TRIAL = 120.0


def read_tables(
    trials: Table,
    spikes: Table | Sequence[ArrayLike] | None = None,
    units: Table | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    time_unit: str | float | None = None,
    spike_time_unit: str | float | None = None,
    relative_to: str | None = None,
    wide: bool = False,
    observed: AnyPath | Observed = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    metadata: Mapping[str, Any] | None = None,
) -> Recording:
    """A recording from CSV files, spreadsheets, DataFrames or dictionaries of arrays.

    Column names are read in lower case, with underscores for spaces.

    Args:
        trials: `start_time`, `stop_time` and any other columns.
        spikes: `unit` and `time`; or a list, or a dictionary by name, of each unit's times.
        units: `unit`, and any other columns, such as `region`. It may list silent units.
        columns: Your name for each of our columns, in any table: `{"onset_time": "StimOn"}`.
        time_unit: "s" (the default), "ms", "us", or the seconds in one unit, such as `1 / 30_000`.
            It applies to `time`, `rt` and columns that end in `_time`.
        spike_time_unit: The spikes' unit, if it differs.
        relative_to: The event that spikes are timed from, in the trial named by their `trial` column.
        wide: Whether the spikes have a column for each unit.
        observed: As in `Recording.from_tables`; a table may be a file.
        decimal: "." or ",", where the numbers themselves do not show which it is.
        encoding: That of text files.
        metadata: Anything that JSON can hold, such as `session` and `subject`.
    """
    if decimal is not None:
        require_name("decimal mark", decimal, ".,")
    reader = _Reader({tidy_name(theirs): ours for ours, theirs in (columns or {}).items()}, decimal, encoding)
    if len(reader.ours) < len(columns or {}):
        raise NeuroplanError("columns: one of your columns is given two names")
    scale = _per_second(time_unit)
    trial_table = reader.table("trials", trials, _LIMITS)
    trial_table = _in_seconds(checked_trials(trial_table, _place("trials", trials)), scale)
    _check_trial_clock(_place("trials", trials), trial_table, time_unit, relative_to)
    unit_table = None if units is None else reader.table("units", units, ("unit",))
    spike_table, silent = reader.spikes(spikes, wide, () if relative_to is None else ("trial",))
    spike_table = _in_seconds(spike_table, scale if spike_time_unit is None else _per_second(spike_time_unit))
    if isinstance(observed, pd.DataFrame | PathLike | str) and not _is_keyword(observed):
        observed = _in_seconds(reader.table("observed", observed, _LIMITS), scale)
    elif isinstance(observed, Mapping):
        observed = {unit: np.divide(spans, scale) for unit, spans in observed.items()}
    present = {
        name
        for table in (trial_table, spike_table, unit_table, observed)
        for name in getattr(table, "columns", ())
    }
    for theirs, ours in reader.ours.items():
        if ours not in present:
            raise unknown_name("column", theirs, sorted(present), "columns")
    if relative_to is not None:
        trial_table = _on_one_clock(trial_table, spike_table["time"].to_numpy())
        spike_table["time"] += _origins(_place("spikes", spikes), spike_table, trial_table, relative_to)
        observed = "trials" if observed is None else observed
    if observed is None:
        _check_spike_clock(_place("spikes", spikes), spike_table["time"].to_numpy(), trial_table)
    if unit_table is None and silent is not None:
        unit_table = pd.DataFrame({"unit": silent})
    trial_table = trial_table.rename(columns={"trial": "source_trial"})
    return assemble(trial_table, spike_table, unit_table, observed, metadata or {})  # type: ignore[arg-type]


@dataclass(frozen=True)
class _Reader:
    ours: Mapping[str, str]
    decimal: str | None
    encoding: str

    def table(self, kind: str, source: Any, required: Sequence[str]) -> pd.DataFrame:
        """A table with our names and spellings."""
        if isinstance(source, str | PathLike):
            theirs = {ours: theirs for theirs, ours in self.ours.items()}
            with reading(source, "a table"):
                wanted = [theirs.get(name, name) for name in required]
                cells, separator = read_cells(Path(source), kind, wanted, self.encoding)
                cells = self._renamed(kind, cells)
                table = typed(cells, list(filter(_NUMERIC.fullmatch, cells.columns)), self.decimal, separator)
        else:
            table = self._renamed(kind, _frame(kind, source))
        for name in required:
            if name not in table:
                raise NeuroplanError(f"{kind}: {no_column(name, list(table))}")
            if table[name].hasnans:
                row = table[name].isna().argmax()
                raise NeuroplanError(f"{at(_place(kind, source), table.index, row)}: {name!r} is missing")
        if table.empty:
            raise NeuroplanError(f"{_place(kind, source)}: the table has no rows")
        return _respelt(_place(kind, source), table)

    def spikes(self, source: Any, wide: bool, more: Sequence[str]) -> tuple[pd.DataFrame, list[str] | None]:
        """A row per spike, and all units' names if the source lists silent ones too."""
        trains = self._trains(source, wide)
        if trains is None:
            return self.table("spikes", source, ("unit", "time", *more)), None
        if more:
            raise NeuroplanError("relative_to needs a table of spikes with `unit`, `time` and `trial`")
        names = unit_names(trains)
        times = [
            as_times(f"spikes of unit {name!r}", pd.Series(np.ravel(train), name="time").dropna())
            for name, train in zip(names, trains.values(), strict=True)
        ]
        owners = pd.Categorical(names).repeat(np.array([len(train) for train in times], dtype=np.intp))
        return pd.DataFrame({"unit": owners, "time": np.concatenate([np.empty(0), *times])}), names

    def _trains(self, source: Any, wide: bool) -> Mapping[Any, Any] | None:
        if wide and isinstance(source, str | PathLike):
            with reading(source, "a table"):
                cells, separator = read_cells(Path(source), "spikes", (), self.encoding)
                require_columns("spikes", cells)
                if any(re.fullmatch(r"\d+[.,]\d{3,}", name) for name in cells.columns):
                    raise NeuroplanError("the first row must name the units, but it holds times")
                return dict(typed(cells, list(cells.columns), self.decimal, separator).items())
        if isinstance(source, Mapping) or (wide and isinstance(source, pd.DataFrame)):
            names = {self.ours.get(name, name) for name in map(tidy_name, source)}
            return dict(source.items()) if wide or not names & {"unit", "time"} else None
        if isinstance(source, list | tuple):
            return dict(enumerate(source))
        return {} if source is None else None

    def _renamed(self, kind: str, table: pd.DataFrame) -> pd.DataFrame:
        table = table.set_axis([self.ours.get(name, name) for name in map(tidy_name, table.columns)], axis=1)
        require_columns(kind, table)
        return table


def _is_keyword(observed: object) -> bool:
    return isinstance(observed, str) and observed in ("trials", "always")


def _place(kind: str, source: object) -> str:
    return str(source) if isinstance(source, str | PathLike) else kind


def _frame(kind: str, source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return (
            source.reset_index()
            if source.index.name in ("unit", "trial") and source.index.name not in source
            else source
        )
    if not isinstance(source, Mapping):
        raise NeuroplanError(
            f"{kind} must be a file, a DataFrame or a dictionary of arrays, not {type(source).__name__}"
        )
    # MATLAB's and Kilosort's vectors have a second axis of length one.
    arrays = {
        name: np.ravel(values) if isinstance(values, np.ndarray) else values
        for name, values in source.items()
    }
    lengths = {name: len(values) for name, values in arrays.items() if pd.api.types.is_list_like(values)}
    if len(set(lengths.values())) != 1:
        raise NeuroplanError(f"{kind}: the columns must be equally long, but their lengths are {lengths}")
    return pd.DataFrame(arrays)


def _respelt(place: str, table: pd.DataFrame) -> pd.DataFrame:
    """One spelling for each label that the analyses read: theirs, or else the commonest."""
    table = table.copy()
    for pattern, words in _SPELLINGS.items():
        for name in table.columns[table.columns.str.fullmatch(pattern)]:
            found = [label for label in table[name].value_counts().index if isinstance(label, str)]
            spelling = {_folded(label): label for label in [*reversed(found), *words]}
            changes = {label: spelling[_folded(label)] for label in found if label not in spelling.values()}
            if changes:
                table[name] = table[name].astype(object).replace(changes).astype(str).mask(table[name].isna())
    if "unit" in table:
        names = pd.Series(unit_names(table["unit"].dropna().unique()))
        clashing = names[names.str.casefold().duplicated(keep=False)].tolist()
        if clashing:
            raise NeuroplanError(f"{place}: the units {clashing[:4]} differ only in letter case")
    return table


def _folded(label: str) -> str:
    return normalize("NFKC", label).casefold().strip(" .")


def _per_second(unit: str | float | None) -> float:
    if unit is None or isinstance(unit, str):
        require_name("time unit", unit or "s", _PER_SECOND)
        return _PER_SECOND[unit or "s"]
    return 1 / require_number("time_unit", unit, above=0)


def _in_seconds(table: pd.DataFrame, per_second: float) -> pd.DataFrame:
    timed = filter(_TIMED.fullmatch, table.columns)
    return table.assign(**{name: as_times("times", table[name]) / per_second for name in timed})


def _check_trial_clock(place: str, trials: pd.DataFrame, time_unit: object, relative_to: str | None) -> None:
    usual = (trials["stop_time"] - trials["start_time"]).median()
    if time_unit is None and usual > _LONGEST_USUAL_TRIAL:
        raise NeuroplanError(
            f"{place}: trials last about {usual:g}, which may not be seconds; give time_unit"
        )
    if relative_to is None and _each_on_its_own_clock(trials):
        raise NeuroplanError(
            f"{place}: the trials all overlap, as if each had its own clock; "
            "give relative_to, the event that each trial's spikes are timed from"
        )


def _each_on_its_own_clock(trials: pd.DataFrame) -> bool:
    return len(trials) > 3 and bool(trials["start_time"].max() < trials["stop_time"].min())


def _check_spike_clock(place: str, times: Times, trials: pd.DataFrame) -> None:
    """Refuse spikes whose span is far from the trials': counted as they are, most would give silence."""
    if len(times) < 20:
        return
    first, last = trials["start_time"].min(), trials["stop_time"].max()
    reached = (trials["stop_time"] >= times.min()) & (trials["start_time"] <= times.max())
    if reached.mean() < 0.5 or np.ptp(times) > 200 * (last - first):
        raise NeuroplanError(
            f"{place}: spikes run from {times.min():g} to {times.max():g} s, but trials from {first:g} to {last:g} s; "
            "give spike_time_unit or relative_to, or say with `observed` when the units were recorded"
        )


def _on_one_clock(trials: pd.DataFrame, spikes: Times) -> pd.DataFrame:
    """Trials that each have their own clock, set far enough apart that no spike strays into another."""
    if trials["start_time"].max() >= trials["stop_time"].min():
        return trials
    span = trials["stop_time"].max() - trials["start_time"].min()
    shifts = np.arange(len(trials)) * np.ceil(2 * span + 2 * np.abs(spikes).max())
    return trials.assign(**{name: trials[name] + shifts for name in trials.columns if name.endswith("_time")})


def _origins(place: str, spikes: pd.DataFrame, trials: pd.DataFrame, event: str) -> Times:
    """For each spike, the time of the event that it is timed from."""
    if "trial" not in trials or trials["trial"].duplicated().any():
        raise NeuroplanError("trials: relative_to needs a column 'trial' that names each trial once")
    rows = pd.Index(trials["trial"]).get_indexer(pd.Index(spikes["trial"]))
    origins: Times = np.append(Recording(trials=trials).event_times(event), np.nan)[rows]
    if np.isnan(origins).any():
        row = np.isnan(origins).argmax()
        cause = "is not in the table of trials" if rows[row] < 0 else f"has no {event!r}"
        raise NeuroplanError(f"{at(place, spikes.index, row)}: trial {spikes['trial'].iloc[row]} {cause}")
    return origins
