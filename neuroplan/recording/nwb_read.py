"""Open NWB files: our own come back whole, and other labs' give their trials and units."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import NeuroplanError, require_name
from .assemble import checked_trials
from .encoding import ARRAYS, FORMAT_VERSION, OURS, Note, decode_column, restore_array
from .files import AnyPath, reading
from .nwb_foreign import foreign_recording, interval_rows, observed_by_unit
from .periods import Times
from .recording import Recording

_MAPPED_BYTES = 256 << 20


def load(
    path: AnyPath, *, trials: str | pd.DataFrame | None = None, columns: Mapping[str, str] | None = None
) -> Recording:
    """A recording from an NWB file, ours or another lab's.

    Args:
        path: The file.
        trials: In place of the file's trials table: a table, or the name of another of the file's tables
            of intervals, such as "epochs".
        columns: The file's name for each of our trial columns, as in `{"onset_time": "stimulus_on"}`.
    """
    from pynwb import NWBHDF5IO

    # pynwb warns about details of the schema that do not bear on trials or spikes.
    with (
        reading(path, "an NWB file"),
        warnings.catch_warnings(action="ignore"),
        NWBHDF5IO(str(path), "r") as io,
    ):
        nwb = io.read()
        if OURS in nwb.scratch and not isinstance(trials, str):
            recording = _our_recording(nwb, json.loads(nwb.scratch[OURS].data))
        else:
            recording = foreign_recording(nwb, trials if isinstance(trials, str) else None, Path(path))
        if isinstance(trials, pd.DataFrame):
            return replace(recording, trials=checked_trials(_renamed(trials, columns or {})))
        return replace(recording, trials=_renamed(recording.trials, columns)) if columns else recording


def _renamed(trials: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    for theirs in columns.values():
        require_name("column", theirs, trials.columns, "trials")
    return trials.assign(**{ours: trials[theirs] for ours, theirs in columns.items()})


def _our_recording(nwb: Any, manifest: Note) -> Recording:
    if manifest["format_version"] > FORMAT_VERSION:
        raise NeuroplanError(
            f"has format version {manifest['format_version']}, and this neuroplan reads up to "
            f"{FORMAT_VERSION}; upgrade neuroplan"
        )
    ours = nwb.processing[OURS].data_interfaces if OURS in nwb.processing else {}
    units = _table(nwb.units, manifest["units"])
    spikes = getattr(nwb.units, "spike_times_index", None)
    ends = np.zeros(len(units)) if spikes is None else spikes.data[:]
    arrays: dict[str, Any] = {}
    for name in filter(manifest.__contains__, ARRAYS):
        note = manifest[name]
        values = (
            np.empty(note["shape"], note["dtype"]) if 0 in note["shape"] else _array(ours[name]["data"].data)
        )
        arrays[name] = restore_array(values, note)
    return Recording(
        trials=_table(nwb.trials, manifest["trials"]),
        units=units,
        spike_times=np.empty(0) if spikes is None else _array(spikes.target.data),
        spike_offsets=np.r_[0, ends].astype(np.int64),
        observed=_observed(nwb, units.index, manifest["observed"]),
        pools=_table(ours.get("pools"), manifest["pools"]) if "pools" in manifest else None,
        metadata=manifest["metadata"],
        **arrays,
    )


def _table(stored: Any, note: Note) -> pd.DataFrame:
    columns = [
        decode_column(stored[each["stored_as"]].data[:] if note["rows"] else [], each).rename(each["name"])
        for each in note["columns"]
    ]
    index = pd.Index(columns.pop(0)) if note["index"] else pd.RangeIndex(note["rows"])
    table = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(note["rows"]))
    return table.set_axis(index).set_axis([column.name for column in columns], axis=1)


def _observed(nwb: Any, units: "pd.Index[str]", note: Note | None) -> dict[str, Times] | None:
    if note is None:
        return None
    listed = units.delete(note["unlisted"])
    if "observed" in nwb.intervals:
        return dict.fromkeys(listed, interval_rows(nwb.intervals["observed"]))
    observed = observed_by_unit(nwb.units, units)
    return {unit: observed[unit] for unit in listed}


def _array(dataset: Any) -> NDArray[Any]:
    """The values, left on disk if they are many."""
    offset = dataset.id.get_offset()
    if dataset.nbytes < _MAPPED_BYTES or offset is None:
        return np.asarray(dataset[:])
    return np.memmap(dataset.file.filename, dataset.dtype, "r", offset, dataset.shape)
