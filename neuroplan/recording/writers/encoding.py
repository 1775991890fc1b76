"""Tables and labelled arrays as the plain arrays that NWB holds, with a JSON note on how to restore them."""

import json
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ...errors import NeuroplanError

FORMAT_VERSION = 2
# The name of our processing module in an NWB file, and of the JSON manifest in its scratch space.
OURS = "neuroplan"
ARRAYS = ("rates", "policy", "binned")

Note = dict[str, Any]


def to_json(value: object, place: str) -> str:
    """JSON text, with NumPy's values as Python's."""
    try:
        return json.dumps(value, default=_plain)
    except (TypeError, ValueError) as error:
        raise NeuroplanError(f"{place} cannot be saved: {error}") from error


def encode_column(column: pd.Series[Any], place: str) -> tuple[NDArray[Any], Note]:
    """Numbers stay numbers and text stays text, so that other programs can read them. The rest is JSON."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        # Whole numbers cannot be missing unless they are objects.
        values, note = encode_column(
            column.astype(object if column.hasnans else dtype.categories.dtype), place
        )
        categories = _listed(dtype.categories.to_series(), place)
        return values, note | {"categories": categories, "ordered": bool(dtype.ordered)}
    note = {"dtype": str(dtype)}
    if dtype.kind in "biuf" and (isinstance(dtype, np.dtype) or not column.hasnans):
        return column.to_numpy(), note | {"encoding": "number"}
    missing = column.isna().to_numpy()
    cells = (column.astype(str) if dtype.kind in "mM" else column).to_numpy(dtype=object)
    if all(isinstance(cell, str) and cell.isprintable() for cell in cells[~missing]):
        note |= {"encoding": "text", "missing": np.flatnonzero(missing).tolist()}
        note["missing_is_none"] = all(cell is None for cell in cells[missing])
        return np.where(missing, "", cells), note
    return np.array([to_json(cell, place) for cell in cells], dtype=object), note | {"encoding": "json"}


def decode_column(values: Any, note: Note) -> pd.Series[Any]:
    """The inverse of `encode_column`."""
    if note["encoding"] == "json":
        values = [json.loads(cell) for cell in values]
    elif note["encoding"] == "text":
        values = np.array(values, dtype=object)
        values[note["missing"]] = None if note["missing_is_none"] else np.nan
    column: pd.Series[Any] = pd.Series(values, dtype=note["dtype"])
    if "categories" in note:
        return column.astype(pd.CategoricalDtype(pd.Index(_unlisted(note["categories"])), note["ordered"]))
    return column


def describe_array(array: xr.DataArray) -> Note:
    """Everything about a labelled array but its values."""
    coords = [
        {
            "name": name,
            "dims": coord.dims,
            "attrs": coord.attrs,
            "values": coord.to_numpy(),
            "dtype": str(coord.dtype),
        }
        for name, coord in array.coords.items()
    ]
    described = {"name": array.name, "dims": array.dims, "attrs": array.attrs, "coords": coords}
    return described | {"shape": array.shape, "dtype": str(array.dtype)}


def restore_array(values: NDArray[Any], note: Note) -> xr.DataArray:
    """The labelled array that `describe_array` described."""
    coords = {
        coord["name"]: (coord["dims"], np.array(coord["values"], dtype=coord["dtype"]), coord["attrs"])
        for coord in note["coords"]
    }
    return xr.DataArray(values, coords, dims=note["dims"], name=note["name"], attrs=note["attrs"])


def _listed(column: pd.Series[Any], place: str) -> Note:
    values, note = encode_column(column, place)
    return note | {"values": values}


def _unlisted(note: Note) -> pd.Series[Any]:
    return decode_column(note["values"], note)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, PathLike):
        return str(value)
    if value is pd.NA or value is pd.NaT:
        return None
    raise TypeError(f"{value!r} is not a number, text, list or dictionary")
