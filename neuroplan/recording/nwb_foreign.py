"""Trials and units from NWB files that other programs wrote, read column by column."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import NeuroplanError, require_name
from . import periods
from .assemble import assemble
from .periods import Times
from .recording import Recording

_NOT_LABELS = ("spike_times", "obs_intervals", "timeseries", "waveforms", "waveform_mean", "waveform_sd")
_REGION_COLUMNS = ("region", "brain_region", "brain_area", "location")


def foreign_recording(nwb: Any, intervals: str | None, path: Path) -> Recording:
    """The units, with the named table of intervals as trials; by default the trials table, if any."""
    if intervals is not None:
        require_name("table of intervals", intervals, nwb.intervals)
    stored = nwb.trials if intervals is None else nwb.intervals[intervals]
    if stored is None and nwb.units is None:
        raise NeuroplanError("has neither a trials table nor a units table")
    trials = pd.DataFrame() if stored is None else _labels(stored).rename_axis("source_trial").reset_index()
    metadata = {"source": path.name, "session": nwb.session_id or path.stem}
    if nwb.subject is not None and nwb.subject.subject_id:
        metadata["subject"] = nwb.subject.subject_id
    if nwb.units is None:
        return Recording(trials=trials, metadata=metadata)
    if "spike_times" not in nwb.units.colnames:
        raise NeuroplanError("units: no column 'spike_times'")
    units = _units(nwb.units)
    trains = dict(zip(units.index, _cells(nwb.units["spike_times"]), strict=True))
    # A unit with spikes and no periods has had them left out.
    observed = {
        unit: spans
        for unit, spans in observed_by_unit(nwb.units, units.index).items()
        if len(spans) or not len(trains[unit])
    }
    recording = assemble(trials, trains, units, observed or None, metadata)
    return recording if nwb.invalid_times is None else _excluding(recording, interval_rows(nwb.invalid_times))


def interval_rows(table: Any) -> Times:
    """A table of intervals as rows of (start, stop)."""
    return np.column_stack([table["start_time"].data[:], table["stop_time"].data[:]]).astype(np.float64)


def observed_by_unit(table: Any, names: Iterable[str]) -> dict[str, Times]:
    """Each unit's `obs_intervals`. Units with the same periods share one array."""
    if table is None or "obs_intervals" not in table.colnames:
        return {}
    distinct: dict[bytes, Times] = {}
    cells = (np.array(cell, dtype=np.float64).reshape(-1, 2) for cell in _cells(table["obs_intervals"]))
    return {
        name: distinct.setdefault(spans.tobytes(), spans) for name, spans in zip(names, cells, strict=True)
    }


def _excluding(recording: Recording, invalid: Times) -> Recording:
    spans = {unit: (recording.observed or {}).get(unit, periods.ALWAYS) for unit in recording.units.index}
    distinct = {id(each): each for each in spans.values()}
    valid = {key: periods.without(each, invalid) for key, each in distinct.items()}
    return replace(recording, observed={unit: valid[id(each)] for unit, each in spans.items()})


def _units(table: Any) -> pd.DataFrame:
    units = _labels(table).rename(columns={"unit": "source_unit"})
    names = [units.get("unit_name"), units.index, pd.RangeIndex(len(units))]
    units.index = next(pd.Index(each).astype(str) for each in names if each is not None and each.is_unique)
    regions = pd.Series(_regions(table, units), index=units.index, dtype=object)
    return units.assign(region=regions.where(regions != ""))


def _regions(table: Any, units: pd.DataFrame) -> Sequence[Any]:
    """Where each unit is, by its own label, or else its first electrode's or its electrode group's."""
    for column in _REGION_COLUMNS:
        if column in units:
            return units[column].tolist()
    if "electrodes" in units:
        electrodes = getattr(table["electrodes"], "target", table["electrodes"]).table
        places = _plain(_cells(electrodes["location"]))
        return [places[np.ravel(rows)[0]] if np.size(rows) else None for rows in units["electrodes"]]
    if "electrode_group" in units:
        return [group.location for group in table["electrode_group"].data[:]]
    return [None] * len(units)


def _labels(table: Any) -> pd.DataFrame:
    """The table, with a list in each cell of a ragged column and a name in place of each reference."""
    columns = {}
    for name in table.colnames:
        if name not in _NOT_LABELS:
            cells = _cells(table[name])
            is_numeric = isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biuf"
            columns[name] = pd.Series(cells if is_numeric else _plain(cells))
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table))).set_axis(table.id.data[:])


def _cells(column: Any) -> Any:
    """A column's values, read in one go. A ragged column is an index into another."""
    if not hasattr(column, "target"):
        return column.data[:]
    values, ends = _cells(column.target), column.data[:].tolist()
    return [values[start:stop] for start, stop in zip([0, *ends], ends, strict=False)]


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.ndarray | np.generic):
        return _plain(cell.tolist())
    if isinstance(cell, list | tuple):
        return [_plain(each) for each in cell]
    return cell.decode(errors="replace") if isinstance(cell, bytes) else getattr(cell, "name", cell)
