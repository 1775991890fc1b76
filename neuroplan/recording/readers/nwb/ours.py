"""Open the NWB files that we wrote, whole. docs/format.md describes the layout."""

import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....errors import NeuroplanError
from ...periods import Times
from ...recording import Recording
from ...signals import Signal
from ...writers.encoding import ARRAYS, FORMAT_VERSION, OURS, Note, decode_column, restore_array
from .tables import interval_rows, labels, plain
from .units import observed_by_unit

MANIFEST = f"scratch/{OURS}"
OUR_MODULE = f"/processing/{OURS}/"
_MAPPED_BYTES = 256 << 20


def our_recording(file: Any) -> Recording:
    """The recording that was saved, with any columns that another program has added since."""
    manifest: Note = json.loads(file[MANIFEST][()])
    if manifest["format_version"] > FORMAT_VERSION:
        raise NeuroplanError(
            f"has format version {manifest['format_version']}, and this neuroplan reads up to "
            f"{FORMAT_VERSION}; upgrade neuroplan"
        )
    ours = file.get(OUR_MODULE, {})
    stored_units = ours.get("units", file.get("units"))
    units = _table(stored_units, manifest["units"])
    has_spikes = len(units) and "units" not in ours and "binned" not in manifest
    arrays: dict[str, Any] = {}
    for name in filter(manifest.__contains__, ARRAYS):
        note = manifest[name]
        values = np.empty(note["shape"], note["dtype"]) if 0 in note["shape"] else _array(ours[name]["data"])
        arrays[name] = restore_array(values, note)
    declared = manifest.get("declared_events")
    return Recording(
        trials=_table(file.get("intervals/trials"), manifest["trials"]),
        declared_events=None if declared is None else tuple(declared),
        event_series={
            note["name"]: ours[note["stored_as"]]["timestamps"][:] if note["stored_as"] else np.empty(0)
            for note in manifest.get("event_series", ())
        },
        units=units,
        spike_times=_array(file["units/spike_times"]) if has_spikes else np.empty(0),
        spike_offsets=np.r_[0, file["units/spike_times_index"][:] if has_spikes else [0] * len(units)].astype(
            np.int64
        ),
        signals=_signals(ours, manifest.get("signals", ())),
        observed=_observed(file, stored_units, units.index, manifest["observed"]),
        pools=_table(ours.get("pools"), manifest["pools"]) if "pools" in manifest else None,
        metadata=manifest["metadata"],
        **arrays,
    )


def _table(stored: Any, note: Note) -> pd.DataFrame:
    notes = note["columns"]
    columns = [decode_column(_stored_values(stored, each), each).rename(each["name"]) for each in notes]
    if stored is not None:
        added = labels(stored, skipped=[each["stored_as"] for each in notes]).reset_index(drop=True)
        columns += [column for _, column in added.items()]
    rows = pd.RangeIndex(note["rows"] if stored is None else len(stored["id"]))
    index = pd.Index(columns.pop(0)) if note["index"] else rows
    table = pd.DataFrame(dict(enumerate(columns)), index=rows)
    return table.set_axis(index).set_axis([column.name for column in columns], axis=1)


def _stored_values(table: Any, note: Note) -> Any:
    if table is None or note["stored_as"] is None:
        return note.get("values", [])
    values = table[note["stored_as"]][:]
    return values if note["encoding"] == "number" else plain(values)


def _signals(ours: Any, notes: list[Note]) -> dict[str, Signal]:
    signals: dict[str, Signal] = {}
    for note in notes:
        times, values = (_array(ours[note["stored_as"]][part]) for part in ("timestamps", "data"))
        signals |= {name: Signal(times, values[:, n]) for n, name in enumerate(note["channels"])}
    return signals


def _observed(file: Any, table: Any, units: pd.Index[str], note: Note | None) -> dict[str, Times] | None:
    if note is None:
        return None
    listed = units.delete(note["unlisted"])
    if "intervals/observed" in file:
        return dict.fromkeys(listed, interval_rows(file["intervals/observed"]))
    observed = observed_by_unit(table, units)
    return {unit: observed[unit] for unit in listed}


def _array(dataset: Any) -> NDArray[Any]:
    """The values, left on disk if they are many."""
    offset = dataset.id.get_offset()
    if dataset.nbytes < _MAPPED_BYTES or offset is None:
        return np.asarray(dataset[:])
    return np.memmap(dataset.file.filename, dataset.dtype, "r", offset, dataset.shape)
