"""A user's own data: tables of trials, spikes and signals, in files or in memory, in any unit of time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...errors import NeuroplanError, require_name
from ...tasks.vocabulary import OFFERS
from ..assemble import Observed, assemble, declared, with_event_columns
from ..channels import signals_by_channel, table_of_arrays
from ..clocks import check_trial_length, each_on_its_own_clock
from ..columns import as_times, at
from ..events import LIMITS
from ..files import AnyPath
from ..periods import Times
from ..recording import Recording
from ..signals import Signal
from ..spikes import stated_periods, trains_by_unit
from ..trials import RESPONSE_TIMES, check_text, checked_trials, spans
from .cells import tidy_name
from .numbers import Spelling
from .sources import NUMERIC, TableReader, is_file, no_column, place_of
from .time_units import TimeUnit, TimeUnits

Table = AnyPath | pd.DataFrame | Mapping[str, ArrayLike]

_KINDS = ("trials", "spikes", "units", "signals", "observed")


def read_tables(
    trials: Table,
    spikes: Table | Sequence[ArrayLike] | None = None,
    units: Table | None = None,
    *,
    signals: Table | Sequence[Table] | None = None,
    columns: Mapping[str, str] | None = None,
    names: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    part: str | Mapping[str, str] | None = None,
    events: Sequence[str] | None = None,
    text: Sequence[str] = (),
    missing: Sequence[str | float] | None = None,
    time_unit: TimeUnit = None,
    spike_time_unit: TimeUnit = None,
    signal_time_unit: TimeUnit = None,
    relative_to: str | None = None,
    clock: bool = True,
    wide: bool = False,
    observed: AnyPath | Observed = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    metadata: Mapping[str, Any] | None = None,
) -> Recording:
    """A recording from CSV, Excel, Parquet or MATLAB files, DataFrames or dictionaries of arrays.

    Column names are read in lower case, with underscores for spaces.

    Args:
        trials: `start_time`, `stop_time` and any other columns. Behaviour alone needs no times.
        spikes: `unit` and `time`; or a list, or a dictionary by name, of each unit's times.
        units: `unit`, and any other columns, such as `region`. It may list silent units.
        signals: `time` and a column per channel; or a list of such tables.
        columns: Your name for each of our columns, in any table: `{"onset_time": "StimOn"}`.
        names: The columns of a file of trials that has no header; or of others, as in `{"spikes": [...]}`.
        part: The sheet, or the MATLAB variable, that holds the trials; or others, as in `{"spikes": ...}`.
        events: The trials' columns that are events. By default, those that end in `_time` and follow the clock.
        text: Columns that hold labels, although some or all of them look like numbers.
        missing: The numbers and words that stand for a missing value in the trials and signals.
            By default, codes such as 0, −1 and 9999 do, where they cannot be an event's or a response's time.
        time_unit: "s" (the default), "ms", "us", or the seconds in one unit, such as `1 / 30_000`.
            It applies to `time`, `rt`, events and columns that end in `_time`.
        spike_time_unit: The spikes' unit, if it differs.
        signal_time_unit: The unit of the signals' times, if it differs.
        relative_to: The event that spikes are timed from, in the trial named by their `trial` column.
        clock: If False, the trials' events are left out, so that they may be in any form, such as the time of day.
        wide: Whether the spikes have a column for each unit.
        observed: As in `Recording.from_tables`; a table may be a file.
        decimal: "." or ",", where the numbers themselves do not show which it is.
        encoding: That of text files.
        metadata: Anything that JSON can hold, such as `session` and `subject`.
    """
    sources = dict(zip(_KINDS, (trials, spikes, units, signals, observed), strict=True))
    time_units = TimeUnits.of(time_unit, spike_time_unit, signal_time_unit)
    _require_given("spikes", spikes, spike_time_unit=spike_time_unit, relative_to=relative_to, wide=wide)
    _require_given("signals", signals, signal_time_unit=signal_time_unit)
    has_activity = spikes is not None or signals is not None
    if not clock and (has_activity or events):
        raise NeuroplanError(
            "clock=False is for behaviour alone: spikes, signals and events need the trials' times"
        )
    if decimal is not None:
        require_name("decimal mark", decimal, ".,")
    ours = {tidy_name(theirs): name for name, theirs in (columns or {}).items()}
    if len(ours) < len(columns or {}):
        raise NeuroplanError("columns: one of your columns is given two names")
    text, codes = [ours.get(name, name) for name in map(tidy_name, _listed(text))], _listed(missing)
    spelling = Spelling(
        numeric=NUMERIC if clock else re.compile(rf"{RESPONSE_TIMES.pattern}|{OFFERS}"),
        text=text,
        missing=[code for code in codes if isinstance(code, str)],
        decimal=decimal,
        in_ticks=max(time_units.events, time_units.spikes, time_units.signals) > 1,
    )
    reader = TableReader(
        ours, _by_kind("names", names, sources), _by_kind("part", part, sources), spelling, encoding
    )

    place = place_of("trials", trials)
    table = reader.table("trials", trials, LIMITS if has_activity else (), LIMITS)
    if not clock:
        table = table.drop(columns=[name for name in table if str(name).endswith("_time")])
    events = None if events is None else reader.our_names(_listed(events))
    table = _checked(table, place, time_units, events or (), None if missing is None else codes)
    check_text(table.drop(columns=text, errors="ignore"), place)
    unit_table = None if units is None else reader.table("units", units, ("unit",))
    channels = _signals(reader, signals, time_units.signals, codes)
    observed = _observed(reader, observed, time_units.events)
    if relative_to is None:
        trains, stated = _trains(reader, spikes, wide, time_units.spikes)
    else:
        if wide or (channels and each_on_its_own_clock(spans(place, table))):
            raise NeuroplanError(
                "relative_to needs a table of spikes with `unit`, `time` and `trial`, and signals need one clock"
            )
        table, trains = _from_relative(
            reader, table, spikes, relative_to, declared(events), time_units.spikes
        )
        stated = {}
        if observed is None:
            observed = dict.fromkeys(trains, spans(place, table)) if channels else "trials"
    for name in ours:
        require_name("column", name, sorted(reader.seen), "columns")
    for name in text:
        require_name("column", name, reader.our_names(sorted(reader.seen)), "text")

    metadata = dict(metadata or {})
    if "start_time" not in table:
        table, events, metadata = _laid_end_to_end(table), [], {"clock": "nominal"} | metadata
    fields = assemble(
        table.rename(columns={"trial": "source_trial"}),
        trains,
        channels,
        unit_table,
        observed,
        stated=stated,
        places=(place, place_of("spikes", spikes)),
    )
    return Recording(**fields, declared_events=declared(events), metadata=metadata)


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [given] if np.isscalar(given) else list(given)


def _require_given(kind: str, source: object, **options: object) -> None:
    for name, value in options.items():
        if value and source is None:
            raise NeuroplanError(f"{name} describes the {kind}, but none are given")


def _by_kind[T](
    argument: str, given: T | Mapping[str, T] | None, sources: Mapping[str, Any]
) -> Mapping[str, T]:
    """An argument for each kind of table. A single one is the trials'."""
    by_kind = {} if given is None else given if isinstance(given, Mapping) else {"trials": given}
    for kind in by_kind:
        require_name(
            "table", kind, [name for name, source in sources.items() if source is not None], argument
        )
    return by_kind


def _checked(
    trials: pd.DataFrame,
    place: str,
    time_units: TimeUnits,
    events: Sequence[str],
    missing: Sequence[Any] | None,
) -> pd.DataFrame:
    lacking = [name for name in LIMITS if name not in trials]
    if len(lacking) == 1:
        raise NeuroplanError(f"{place}: {no_column(lacking[0], list(trials))}")
    trials, columns = with_event_columns(trials, events)
    trials = checked_trials(trials, place, per_second=time_units.stated, events=columns, missing=missing)
    if "time" in trials and trials["time"].dtype.kind in "iufm":
        trials["time"] = as_times(place, trials["time"], time_units.events)
    if not lacking and time_units.stated is None:
        check_trial_length(place, spans(place, trials))
    return trials


def _laid_end_to_end(trials: pd.DataFrame) -> pd.DataFrame:
    """Trials that came without a clock get one, on which each is long enough for its responses."""
    responses = trials.filter(regex=f"^{RESPONSE_TIMES.pattern}$").sum(axis=1).to_numpy(dtype=np.float64)
    length = max(1.0, np.ceil(responses.max()))
    starts = np.arange(len(trials)) * length
    return trials.assign(start_time=starts, stop_time=starts + length)


def _trains(
    reader: TableReader, spikes: Any, wide: bool, per_second: float
) -> tuple[dict[str, Times], dict[str, Times]]:
    """Each unit's times in seconds, and the periods of observation that Neo's or pynapple's trains state."""
    place = place_of("spikes", spikes)
    is_table = is_file(spikes) or isinstance(spikes, pd.DataFrame)
    # A dictionary's keys are either columns or units.
    has_columns = isinstance(spikes, Mapping) and {"unit", "time"} & set(reader.our_names(spikes))
    if wide and is_table:
        spikes = reader.wide(spikes)
    elif is_table or (has_columns and not wide):
        spikes = reader.table("spikes", spikes, ("unit", "time"))
    return trains_by_unit(spikes, place, per_second, padded=True), stated_periods(spikes)


def _signals(reader: TableReader, signals: Any, per_second: float, codes: Sequence[Any]) -> dict[str, Signal]:
    tables = []
    for source in [] if signals is None else signals if isinstance(signals, list | tuple) else [signals]:
        if isinstance(source, Mapping):
            source = table_of_arrays(source, "signals")
        if is_file(source) or isinstance(source, pd.DataFrame):
            source = reader.table("signals", source, ("time",))
            if codes:
                source = source.mask(source.isin(codes)).assign(time=source["time"])
        tables.append(source)
    return signals_by_channel(tables, place_of("signals", signals), per_second)


def _observed(reader: TableReader, observed: Any, per_second: float) -> Any:
    if isinstance(observed, Mapping):
        return {unit: np.divide(periods, per_second) for unit, periods in observed.items()}
    if isinstance(observed, pd.DataFrame) or (is_file(observed) and observed not in ("trials", "always")):
        table, place = reader.table("observed", observed, LIMITS), place_of("observed", observed)
        return table.assign(**{name: as_times(place, table[name], per_second) for name in LIMITS})
    return observed


def _from_relative(
    reader: TableReader,
    trials: pd.DataFrame,
    spikes: Any,
    event: str,
    events: tuple[str, ...] | None,
    per_second: float,
) -> tuple[pd.DataFrame, dict[str, Times]]:
    """The trials and each unit's times on one clock, from spikes that are timed from an event of their trial."""
    place = place_of("spikes", spikes)
    table = reader.table("spikes", spikes, ("unit", "time", "trial"))
    times = as_times(place, table["time"], per_second, required=True)
    recording = Recording(trials=trials, declared_events=events)
    limits = spans("trials", trials)
    if np.median(np.abs(times)) > max(10 * np.diff(limits).max(), 10):
        raise NeuroplanError(
            f"{place}: spikes come about {np.median(np.abs(times)):g} s from {event!r}, in trials of at most "
            f"{np.diff(limits).max():g} s; give spike_time_unit, or leave out relative_to"
        )
    if each_on_its_own_clock(limits):
        # Far enough apart that no spike strays into another trial.
        shifts = np.arange(len(trials)) * np.ceil(2 * np.ptp(limits) + 2 * np.abs(times).max())
        trials = trials.assign(**{name: trials[name] + shifts for name in recording.event_columns})
    origins = _origins(place, table, replace(recording, trials=trials), event)
    return trials, trains_by_unit(table.assign(time=times + origins), place)


def _origins(place: str, spikes: pd.DataFrame, recording: Recording, event: str) -> Times:
    """For each spike, the time of the event that it is timed from."""
    trials = recording.trials
    if "trial" not in trials or trials["trial"].duplicated().any():
        raise NeuroplanError("trials: relative_to needs a column 'trial' that names each trial once")
    rows = pd.Index(trials["trial"]).get_indexer(pd.Index(spikes["trial"]))
    origins: Times = np.append(recording.event_times(event), np.nan)[rows]
    if np.isnan(origins).any():
        row = np.isnan(origins).argmax()
        cause = "is not in the table of trials" if rows[row] < 0 else f"has no {event!r}"
        raise NeuroplanError(f"{at(place, spikes.index, row)}: trial {spikes['trial'].iloc[row]} {cause}")
    return origins
