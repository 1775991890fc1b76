"""The tables of an NWB file, read with h5py, so that a part which we do not need cannot stop us."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ...periods import Times

_NOT_LABELS = ("spike_times", "obs_intervals", "timeseries", "waveforms", "waveform_mean", "waveform_sd")


def groups_under(parent: Any) -> Iterator[Any]:
    """Every group below this one, in order of name. Links, which may be broken or lead elsewhere, are passed over."""
    for name in parent:
        if isinstance(parent.get(name, getlink=True), h5py.HardLink) and isinstance(parent[name], h5py.Group):
            yield parent[name]
            yield from groups_under(parent[name])


def kind_of(group: Any) -> str:
    """The group's NWB type."""
    return str(plain(group.attrs.get("neurodata_type", "")))


def column_names(table: Any) -> list[str]:
    """The table's columns, in order."""
    return list(plain(np.ravel(table.attrs.get("colnames", ()))))


def labels(table: Any, skipped: Collection[str] = ()) -> pd.DataFrame:
    """The table by its ids, with a list in each cell of a ragged column and a name in place of each reference."""
    columns = {}
    for name in column_names(table):
        if name not in _NOT_LABELS and name not in skipped:
            values = cells(table, name)
            is_numeric = isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf"
            columns[name] = pd.Series(values if is_numeric else plain(values, table.file))
    ids = table["id"][:]
    return pd.DataFrame(columns, index=pd.RangeIndex(len(ids))).set_axis(ids)


def cells(table: Any, name: str) -> Any:
    """A column's values, read in one go. A ragged column has an index, which says where each cell ends."""
    values = table[name][:]
    while (name := f"{name}_index") in table:
        values = [values[start:stop] for start, stop in pairwise([0, *table[name][:].tolist()])]
    return values


def interval_rows(table: Any) -> Times:
    """A table of intervals as rows of (start, stop)."""
    return np.column_stack([table["start_time"][:], table["stop_time"][:]]).astype(np.float64)


def text_at(group: Any, path: str) -> str:
    """The text of a dataset, or "" if there is none."""
    return str(plain(group[path][()])).strip() if isinstance(group.get(path), h5py.Dataset) else ""


def plain(cell: Any, file: Any = None) -> Any:
    """A stored value as Python's: a number, text, or a list of them."""
    if isinstance(cell, np.ndarray | np.generic):
        return plain(cell.tolist(), file)
    if isinstance(cell, list | tuple):
        return [plain(each, file) for each in cell]
    if isinstance(cell, h5py.Reference):
        target = referred(file, cell)
        return None if target is None else target.name.rpartition("/")[2]
    return cell.decode(errors="replace") if isinstance(cell, bytes) else cell


def referred(file: Any, reference: Any) -> Any:
    """What a reference points to, or None if that is gone."""
    try:
        target = file[reference]
    except KeyError, ValueError, TypeError:
        return None
    return target if target.name else None
