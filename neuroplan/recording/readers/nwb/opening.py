"""Open an NWB file: our own come back whole, and other labs' give their trials, units and time series."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import pandas as pd

from ....errors import NeuroplanError, require_name
from ... import periods
from ...assemble import Observed, assemble, check_clocks
from ...events import LIMITS
from ...recording import Recording
from ...spikes import trains_by_unit
from ...trials import checked_trials
from ..time_units import TimeUnits
from .ours import MANIFEST, OUR_MODULE, our_recording
from .series import read_event_series, read_signals, time_series, usual_signals
from .tables import interval_rows, labels, text_at
from .units import read_units, unit_tables

_SUBJECT = {"subject": "subject_id", "species": "species", "sex": "sex", "age": "age"}


def read_nwb(
    path: Path,
    trials: str | pd.DataFrame | None,
    columns: Mapping[str, str],
    signals: Sequence[str] | None,
    observed: Observed,
    time_units: TimeUnits,
    missing: Sequence[Any] | None,
) -> Recording:
    """The arguments are those of `load`, but a table of `trials` has been checked."""
    with h5py.File(path, "r") as file:
        if "nwb_version" not in file.attrs:
            is_old = "nwb_version" in file
            raise NeuroplanError(
                "cannot be read as an NWB file: "
                + ("it is of version 1; convert it to 2" if is_old else "it is HDF5 of another kind")
            )
        series = time_series(file, skipping=OUR_MODULE)
        if MANIFEST in file:
            if signals or missing or observed is not None or time_units != TimeUnits():
                raise NeuroplanError(
                    "neuroplan saved this file, so it takes no signals, missing, observed or time unit"
                )
            recording = _ours(file, trials, columns)
        else:
            if not isinstance(trials, pd.DataFrame):
                trials = _trials(file, trials, columns, time_units, missing)
            recording = _foreign(file, trials, series, signals, observed, time_units)
            recording = replace(recording, metadata=_metadata(file, path))
        events = read_event_series(series, time_units.events)
        recording = replace(recording, event_series={**recording.event_series, **events})
        if "intervals/invalid_times" in file:
            invalid = interval_rows(file["intervals/invalid_times"]) / time_units.events
            valid = periods.once_each(lambda each: periods.without(each, invalid), recording.periods_observed)
            return replace(recording, observed=valid)
        return recording


def with_our_names(trials: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """The table with a copy of each named column, under our name."""
    for theirs in columns.values():
        require_name("column", theirs, trials.columns, "trials")
    return trials.assign(**{ours: trials[theirs] for ours, theirs in columns.items()})


def _ours(file: Any, trials: str | pd.DataFrame | None, columns: Mapping[str, str]) -> Recording:
    recording = our_recording(file)
    if trials is None:
        events = recording.declared_events
        named = [name.removesuffix("_time") for name in columns if name.endswith("_time")]
        renamed = with_our_names(recording.trials, columns)
        return replace(
            recording, trials=renamed, declared_events=None if events is None else (*events, *named)
        )
    table = _trials(file, trials, columns, TimeUnits()) if isinstance(trials, str) else trials
    limits = table[list(LIMITS)].to_numpy()
    check_clocks(
        limits, recording.spike_times, recording.spike_offsets, recording.signals, recording.observed
    )
    if isinstance(trials, str):
        recording = replace(recording, rates=None, policy=None)
    return replace(recording, trials=table, declared_events=None)


def _trials(
    file: Any,
    name: str | None,
    columns: Mapping[str, str],
    time_units: TimeUnits,
    missing: Sequence[Any] | None = None,
) -> pd.DataFrame:
    """The named table of intervals; by default the trials table, or an empty one."""
    if name is not None:
        require_name("table of intervals", name, file.get("intervals", ()))
    stored = file.get(f"intervals/{name or 'trials'}")
    if stored is None:
        return with_our_names(pd.DataFrame(), columns)
    trials = with_our_names(labels(stored).rename_axis("source_trial").reset_index(), columns)
    return checked_trials(
        trials, name or "trials", per_second=time_units.stated, missing=missing, editable=False
    )


def _foreign(
    file: Any,
    trials: pd.DataFrame,
    series: Mapping[str, Any],
    signals: Sequence[str] | None,
    observed: Observed,
    time_units: TimeUnits,
) -> Recording:
    units, stored, stated = read_units(unit_tables(file))
    if signals is None:
        signals = usual_signals(series, has_neurons=bool(stored))
    channels, samples = read_signals(series, signals, time_units.signals)
    if trials.columns.empty and not stored and not samples:
        known = f"; its time series are {list(series)[:12]}" if series else ""
        raise NeuroplanError(f"has no trials table, no units table and no neural signal{known}")
    if samples:
        units = pd.concat([units, channels]) if stored else channels
    trains = trains_by_unit(stored, per_second=time_units.spikes)
    if time_units.spikes != 1:
        stated = {unit: spans / time_units.spikes for unit, spans in stated.items()}
    return Recording(
        **assemble(trials, trains, samples, units if len(units) else None, observed, stated=stated)
    )


def _metadata(file: Any, path: Path) -> dict[str, Any]:
    subject = {ours: text_at(file, f"general/subject/{theirs}") for ours, theirs in _SUBJECT.items()}
    metadata = {"source": path.name, "session": text_at(file, "general/session_id") or path.stem}
    return metadata | {key: value for key, value in subject.items() if value}
