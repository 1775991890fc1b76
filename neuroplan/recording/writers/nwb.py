"""Save a Recording as an NWB file. docs/format.md describes the layout."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from io import FileIO
from math import prod
from typing import Any
from uuid import uuid4

import h5py
import numpy as np
import pandas as pd
from hdmf.common import DynamicTable, VectorData, VectorIndex
from numpy.typing import NDArray
from pynwb import NWBHDF5IO, H5DataIO, NWBFile, TimeSeries
from pynwb.epoch import TimeIntervals
from pynwb.file import Subject
from pynwb.misc import Units

from ..._version import __version__
from ...errors import NeuroplanError
from ..contents import Contents
from ..events import LIMITS
from ..files import AnyPath, atomic_path
from ..mapped import page_out
from ..signals import sampled_together
from .encoding import ARRAYS, FORMAT_VERSION, OURS, Note, describe_array, encode_column, to_json

_BLOCK_BYTES = 16 << 20
# NCBI's taxon "unidentified", and an age of nought days or more. DANDI asks for both even if they are unknown.
_UNKNOWN_SPECIES = "http://purl.obolibrary.org/obo/NCBITaxon_32644"
_UNKNOWN_AGE = "P0D/"
_MOST_STEP_COLUMNS = 250
# Names that NWB or pynapple would reject, or read as something else.
_TAKEN = re.compile(r"id|index|rate|start|end|unit_name|column_\d+|.*_(index|times)")

# Empty datasets, each with the array that will fill it.
Pending = list[tuple[Any, NDArray[Any]]]


def save(recording: Contents, path: AnyPath, *, overwrite: bool = False) -> None:
    """Write the file whole or not at all."""
    pending: Pending = []
    nwb = _nwb_file(recording, pending)
    with (
        atomic_path(path, overwrite=overwrite) as partial,
        _PatientFile(partial, "w+") as stream,
        h5py.File(stream, "w") as file,
        NWBHDF5IO(file=file, mode="w") as io,
    ):
        io.write(nwb)
        for placeholder, array in pending:
            rows = max(1, _BLOCK_BYTES // max(1, array.itemsize * prod(array.shape[1:])))
            for start in range(0, len(array), rows):
                placeholder.dataset[start : start + rows] = array[start : start + rows]
                page_out(array)


class _PatientFile(FileIO):
    """Holds back a failure to write until the file is closed: HDF5 crashes the process if it meets one."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while len(rest) and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = OSError(*error.args)
        return size

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.failure else super().truncate(size)

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.failure:
            raise self.failure


def _nwb_file(recording: Contents, pending: Pending) -> Any:
    nwb = NWBFile(
        session_description=_printable(recording.summary()),
        identifier=str(uuid4()),
        session_start_time=datetime.now(UTC),
        session_id=_identifier(recording.metadata.get("session")),
        subject=_subject(recording.metadata),
        was_generated_by=[[OURS, __version__]],
    )
    manifest: Note = {"format_version": FORMAT_VERSION, "declared_events": recording.declared_events}
    manifest["trials"] = _add_trials(nwb, recording.trials)
    units, manifest["units"], manifest["observed"] = _add_units(nwb, recording, pending)
    ours, manifest["signals"] = _signals(recording)
    series, manifest["event_series"] = _event_series(recording)
    ours += series + units
    if recording.pools is not None:
        columns, manifest["pools"] = _columns("pools", recording.pools, DynamicTable, "pool_name")
        if len(recording.pools):
            ours.append(
                _table(DynamicTable, "pools", "Simulated pools of neurons", columns, len(recording.pools))
            )
    for name in ARRAYS:
        if (array := getattr(recording, name)) is not None:
            manifest[name] = describe_array(array)
            if array.size:
                layout = f"({', '.join(map(str, array.dims))})"
                values = VectorData(name="data", description=layout, data=_later(array.data, pending))
                ours.append(_table(DynamicTable, name, "A row per trial", [values], len(array)))
    if ours:
        nwb.create_processing_module(
            OURS, "Signals, events, pools and arrays, labelled in scratch/neuroplan", ours
        )
    to_json(recording.metadata, "metadata")
    text = to_json(manifest | {"metadata": recording.metadata}, "the recording's labels")
    nwb.add_scratch(
        text, name=OURS, description="JSON: format version, metadata, column types and array labels"
    )
    return nwb


def _subject(metadata: Mapping[str, Any]) -> Any:
    """What is not in the form that DANDI asks for is given as unknown. The manifest keeps it as it is."""
    simulated = metadata.get("simulated")
    species, age, sex = (str(metadata.get(key)) for key in ("species", "age", "sex"))
    return Subject(
        subject_id=_identifier(metadata.get("subject")) or ("simulated" if simulated else "unknown"),
        description="A simulation, not an animal" if simulated else None,
        species=species
        if re.fullmatch(r"[A-Z][a-z]+ [a-z]+|http\S+NCBITaxon_\d+", species)
        else _UNKNOWN_SPECIES,
        sex={"male": "M", "m": "M", "female": "F", "f": "F", "o": "O"}.get(sex.lower(), "U"),
        age=age if re.fullmatch(r"P\d[\d.YMWDTHS/P]*", age) else _UNKNOWN_AGE,
    )


def _identifier(name: object) -> str | None:
    """DANDI builds paths from these, so they may hold no slash. The manifest keeps the name as it is."""
    return None if name is None else re.sub(r"[/\\]", "-", _printable(name))


def _printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))


def _signals(recording: Contents) -> tuple[list[Any], list[Note]]:
    """A time series (sample, channel) for each group of channels that were sampled together."""
    series, notes = [], []
    # NWB's tools take an array that is wider than it is long for one that was transposed by mistake.
    groups = [
        (times, names[first : first + len(times)])
        for times, names in sampled_together(recording.signals)
        for first in range(0, len(names), len(times))
    ]
    for number, (times, names) in enumerate(groups):
        values = np.column_stack([recording.signals[name].values for name in names])
        series.append(_series(f"signals_{number}", f"Channels: {', '.join(names)}", values, "a.u.", times))
        notes.append({"stored_as": series[-1].name, "channels": names})
    return series, notes


def _event_series(recording: Contents) -> tuple[list[Any], list[Note]]:
    series, notes = [], []
    for number, (name, times) in enumerate(recording.event_series.items()):
        notes.append({"stored_as": f"events_{number}" if len(times) else None, "name": name})
        if len(times):
            series.append(_series(f"events_{number}", name, np.ones(len(times), np.uint8), "n/a", times))
    return series, notes


def _series(name: str, description: str, values: NDArray[Any], unit: str, times: NDArray[Any]) -> Any:
    return TimeSeries(
        name=name, description=_printable(description), data=values, unit=unit, timestamps=times
    )


def _add_trials(nwb: Any, trials: pd.DataFrame) -> Note:
    columns, note = _columns("trials", trials, TimeIntervals, None, LIMITS)
    if len(trials):
        if not all(name in trials and trials[name].dtype.kind in "iuf" for name in LIMITS):
            raise NeuroplanError("trials: NWB needs the columns start_time and stop_time, in seconds")
        nwb.trials = _table(TimeIntervals, "trials", "A row per trial", columns, len(trials))
    return note


def _add_units(nwb: Any, recording: Contents, pending: Pending) -> tuple[list[Any], Note, Note | None]:
    """NWB's table of units must hold spikes. Without any, the table is returned, to go in our own module."""
    units, observed = recording.units, recording.observed
    columns, note = _columns("units", units, Units, "unit_name")
    listed = None if observed is None else {"unlisted": np.flatnonzero(~units.index.isin(list(observed)))}
    if not len(units):
        return [], note, listed
    if len(recording.spike_times):
        times = _later(recording.spike_times, pending)
        columns += _ragged("spike_times", "Spike times in seconds", times, recording.spike_offsets[1:])
    if observed:
        spans = list(recording.periods_observed.values())
        # A copy for each unit would grow as units × trials.
        if len(spans[0]) and all(each is spans[0] for each in spans):
            limits = np.asarray(spans[0], dtype=np.float64).T
            both = [
                VectorData(name=name, description=name, data=times)
                for name, times in zip(LIMITS, limits, strict=True)
            ]
            nwb.add_time_intervals(
                _table(TimeIntervals, "observed", "When all units were observed", both, len(spans[0]))
            )
        else:
            rows = _later(
                np.concatenate([np.reshape(each, (-1, 2)) for each in spans], dtype=np.float64), pending
            )
            columns += _ragged(
                "obs_intervals", "When it was observed", rows, np.cumsum([len(each) for each in spans])
            )
    if not len(recording.spike_times):
        return [_table(DynamicTable, "units", "A row per unit", columns, len(units))], note, listed
    nwb.units = _table(Units, "units", "A row per unit", columns, len(units))
    return [], note, listed


def _columns(
    place: str, table: pd.DataFrame, kind: Any, index_as: str | None, standard: Collection[str] = ()
) -> tuple[list[Any], Note]:
    """The table's columns, and its index if it is given a name to be stored under."""
    special = {column["name"] for column in kind.__columns__} | set(dir(kind))
    named = [] if index_as is None else [(index_as, table.index.to_series(name=table.index.name))]
    for position, (name, column) in enumerate(table.items()):
        plain = isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name) and not _TAKEN.fullmatch(name)
        usable = (name in standard or (plain and name not in special)) and name not in dict(named)
        named.append((str(name) if usable else f"column_{position}", column))
    columns, notes = [], []
    for position, (stored, column) in enumerate(named):
        values, note = encode_column(column, f"{place}: column {column.name!r}")
        # A trial of hundreds of steps has more columns than HDF5 can list.
        if position >= _MOST_STEP_COLUMNS and re.fullmatch(r"[a-z]+_\d+(_time)?", stored):
            notes.append(note | {"name": column.name, "stored_as": None, "values": values})
            continue
        notes.append(note | {"name": column.name, "stored_as": stored})
        data = values.astype(np.float64) if stored in standard and values.dtype.kind in "iu" else values
        columns.append(VectorData(name=stored, description=ascii(column.name).strip("'"), data=data))
    return columns, {"rows": len(table), "columns": notes, "index": index_as}


def _table(kind: Any, name: str, description: str, columns: list[Any], rows: int) -> Any:
    return kind(name=name, description=description, columns=columns, id=np.arange(rows))


def _ragged(name: str, description: str, values: Any, ends: NDArray[np.int64]) -> list[Any]:
    target = VectorData(name=name, description=description, data=values)
    return [target, VectorIndex(name=f"{name}_index", data=ends.astype(np.uint64), target=target)]


def _later(array: NDArray[Any], pending: Pending) -> Any:
    """A stand-in for an array that may not fit in memory, since pynwb would copy it whole."""
    if not array.size:
        return np.asarray(array)
    placeholder = H5DataIO(shape=array.shape, dtype=array.dtype)
    pending.append((placeholder, array))
    return placeholder
