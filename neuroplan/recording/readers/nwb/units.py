"""The sorted units of an NWB file, wherever it keeps them, and the region of each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....errors import NeuroplanError
from ...periods import Times
from .tables import cells, column_names, groups_under, kind_of, labels, plain, referred

_REGION_COLUMNS = (
    "region",
    "brain_region",
    "brain_area",
    "structure_acronym",
    "ecephys_structure_acronym",
    "location",
)
_PEAK_COLUMN = re.compile(r"(max|peak|main|best|extremum)_?(electrode|channel|ch)(_(id|index))?")
_COORDINATES = r"(?=.*\d.*[,; ].*\d|\W*$|.*\d\.\d)([\W\d]|\b(ap|ml|dv|[xyz]|mm|[uµ]m)\b|(?<=\d)(e|mm|[uµ]m))*"
_NO_REGION = re.compile(rf"unknown|none|n/a|nan|null|unspecified|undefined|void|{_COORDINATES}")


def unit_tables(file: Any) -> list[Any]:
    """The file's own table of units if that holds any, and otherwise those of its processing modules."""
    if "units" in file and len(file["units/id"]):
        return [file["units"]]
    others = (group for top in ("processing", "analysis") if top in file for group in groups_under(file[top]))
    return [group for group in others if kind_of(group) == "Units" or "spike_times_index" in group]


def read_units(tables: Sequence[Any]) -> tuple[pd.DataFrame, dict[str, Any], dict[str, Times]]:
    """The units, their spike times as stored, and their periods of observation where the file gives them."""
    frames = []
    trains: dict[str, Any] = {}
    observed: dict[str, Times] = {}
    for table in tables:
        if "spike_times" not in column_names(table):
            raise NeuroplanError(f"{table.name.strip('/')}: no column 'spike_times'")
        units = _units(table)
        if len(tables) > 1:
            units.index = table.name.split("/", 2)[2] + "/" + units.index
        frames.append(units)
        trains |= dict(zip(units.index, cells(table, "spike_times"), strict=True))
        observed |= observed_by_unit(table, units.index)
    # A unit with spikes and no periods has had them left out.
    observed = {unit: spans for unit, spans in observed.items() if len(spans) or not len(trains[unit])}
    return pd.concat(frames) if frames else pd.DataFrame(), trains, observed


def observed_by_unit(table: Any, names: Iterable[str]) -> dict[str, Times]:
    """Each unit's `obs_intervals`. Units with the same periods share one array."""
    if table is None or "obs_intervals" not in table:
        return {}
    distinct: dict[bytes, Times] = {}
    rows = (np.array(cell, dtype=np.float64).reshape(-1, 2) for cell in cells(table, "obs_intervals"))
    return {
        name: distinct.setdefault(spans.tobytes(), spans) for name, spans in zip(names, rows, strict=True)
    }


def first_region(*candidates: Sequence[Any]) -> list[str | None]:
    """For each row, the first candidate that names a region, rather than coordinates or "unknown"."""
    named = (
        (
            place
            for place in places
            if isinstance(place, str) and not _NO_REGION.fullmatch(place.strip().lower())
        )
        for places in zip(*candidates, strict=True)
    )
    return [next(places, None) for places in named]


def electrode_regions(electrodes: Any) -> list[str | None]:
    """Where each row of a table of electrodes is, by its own label or else by its group's."""
    own = [plain(cells(electrodes, name)) for name in _REGION_COLUMNS if name in electrodes]
    return first_region(*own, _group_locations(electrodes, "group"))


def _units(table: Any) -> pd.DataFrame:
    units = labels(table).rename(columns={"unit": "source_unit"})
    names = [units.get("unit_name"), units.index, pd.RangeIndex(len(units))]
    units.index = next(pd.Index(each).astype(str) for each in names if each is not None and each.is_unique)
    own = [units[name].tolist() for name in _REGION_COLUMNS if name in units]
    regions = first_region(*own, *_by_electrode(table, units), _group_locations(table, "electrode_group"))
    return units.assign(region=pd.Series(regions, index=units.index, dtype=object))


def _by_electrode(table: Any, units: pd.DataFrame) -> Iterator[list[str | None]]:
    """The region of each unit's peak electrode, by each of the ways in which files say which that is."""
    electrodes = table.file.get("general/extracellular_ephys/electrodes")
    if electrodes is None:
        return
    regions = electrode_regions(electrodes)
    by_row, by_id = dict(enumerate(regions)), dict(zip(electrodes["id"][:].tolist(), regions, strict=True))
    for name in filter(_PEAK_COLUMN.fullmatch, units.columns):
        peaks = [np.ravel(peak)[0] if np.size(peak) else -1 for peak in units[name]]
        is_row = kind_of(table[name]) == "DynamicTableRegion" or name.endswith("_index")
        known = [peak for peak in peaks if peak >= 0]
        is_id = (
            name.endswith("_id")
            or all(peak in by_id for peak in known)
            or not all(peak in by_row for peak in known)
        )
        places = by_id if is_id and not is_row else by_row
        yield [places.get(peak) for peak in peaks]
    if "electrodes" in units:
        rows = [np.ravel(each).tolist() for each in units["electrodes"]]
        for own in (_largest_waveforms(table, rows, len(regions)), rows):
            yield [next(filter(None, map(by_row.get, each)), None) for each in own]


def _largest_waveforms(table: Any, rows: Sequence[Any], electrodes: int) -> list[list[int]]:
    """For each unit, the row of the electrode on which its mean waveform is largest, if the file shows that."""
    if "waveform_mean" not in table or table["waveform_mean"].ndim != 3:
        return [[] for _ in rows]
    peaks = []
    for own, waveform in zip(rows, table["waveform_mean"], strict=True):
        sizes = np.nan_to_num(np.ptp(waveform, axis=0))
        # A waveform is given either on the unit's own electrodes or on all.
        columns = own if len(own) == len(sizes) else range(electrodes)
        peaks.append([columns[sizes.argmax()]] if len(columns) == len(sizes) else [])
    return peaks


def _group_locations(table: Any, column: str) -> list[Any]:
    if column not in table:
        return [None] * len(table["id"])
    groups = (referred(table.file, reference) for reference in table[column][:])
    return [None if group is None else plain(group.attrs.get("location")) for group in groups]
