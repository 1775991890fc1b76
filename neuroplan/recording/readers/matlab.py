"""Tables in MATLAB files, old and v7.3."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import NeuroplanError, require_name
from .cells import Layout, expected_names

_ADVICE = "Name a matrix's columns with `names`; save a MATLAB table as table2struct(t, 'ToScalar', true)"


def read_matlab(path: Path, kind: str, layout: Layout, variable: str | None) -> pd.DataFrame:
    """The table in the given variable; or else in the one named `kind`, or the one with the right fields.

    A table is a struct of vectors, a struct array, the file's own vectors, or a matrix whose columns are named.
    """
    from pymatreader import read_mat

    # pymatreader warns of each object that it cannot build, whether or not it is needed.
    with warnings.catch_warnings(action="ignore"):
        content = read_mat(path, variable_names=None if variable is None else [variable.partition(".")[0]])
        if variable is not None and variable.partition(".")[0] not in content:
            content = read_mat(path)
    parts = dict(_parts({name: value for name, value in content.items() if not name.startswith("__")}, ""))
    if variable is not None:
        require_name("variable", variable, filter(None, parts))
    name = _only_table(parts, kind, layout) if variable is None else variable
    value = parts[name]
    if isinstance(value, Mapping):
        return _struct_table(value, name.rpartition(".")[2], layout)
    if layout.names and isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        matrix = value.reshape(-1, 1) if len(layout.names) == 1 else np.atleast_2d(value)
        if matrix.shape[1:] != (len(layout.names),):
            raise NeuroplanError(
                f"{name!r} has the shape {matrix.shape}, but `names` has {len(layout.names)} columns"
            )
        return pd.DataFrame(matrix, columns=list(layout.names))
    if kind == "spikes" and isinstance(value, list):
        trains = [np.ravel(train) for train in value]
        units = np.arange(1, len(trains) + 1).repeat([len(train) for train in trains])
        return pd.DataFrame(
            {"unit": units, "time": np.concatenate([train for train in trains if len(train)])}
        )
    raise NeuroplanError(f"{name!r} is not a struct. {_ADVICE}")


def _parts(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The file itself, with the name "", and every variable and field by its dotted name."""
    yield name, value
    if isinstance(value, Mapping):
        for field, each in value.items():
            yield from _parts(each, f"{name}.{field}".lstrip("."))


def _only_table(parts: Mapping[str, Any], kind: str, layout: Layout) -> str:
    variables = [name for name in parts if name and "." not in name]
    if named := [name for name in parts if name.rpartition(".")[2].lower() == kind]:
        fitting = named
    elif layout.names:
        matrices = {
            name: part for name, part in parts.items() if isinstance(part, np.ndarray) and part.ndim == 2
        }
        fitting = [name for name, matrix in matrices.items() if matrix.shape[1] == len(layout.names)]
    else:
        scores = {
            name: expected_names(list(part), layout)
            for name, part in parts.items()
            if isinstance(part, Mapping)
        }
        best = max(scores.values())
        fitting = [name for name, score in scores.items() if 2 * score > best]
        if not best:
            fitting = list(filter(None, scores)) or [""] * (len(variables) > 1)
    if len(fitting) != 1:
        raise NeuroplanError(
            f"which variable holds the {kind} cannot be told; choose one of {(fitting or variables)[:12]} "
            f"with `part`. {_ADVICE}"
        )
    return fitting[0]


def _struct_table(struct: Mapping[str, Any], name: str, layout: Layout) -> pd.DataFrame:
    """A struct array whose elements hold vectors gives their tables end to end, numbered in the column `name`."""
    fields = {field: value for field, value in struct.items() if not isinstance(value, Mapping)}
    if not fields:
        raise NeuroplanError(f"{name!r} holds no vectors. {_ADVICE}")
    # pymatreader gives a struct array as a list for each field.
    is_array = (
        all(isinstance(value, list) for value in fields.values()) and len(set(map(len, fields.values()))) == 1
    )
    if is_array and _has_vectors(fields, layout):
        elements = [dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)]
        tables = [_table(element, layout).assign(**{name: n + 1}) for n, element in enumerate(elements)]
        return pd.concat([table for table in tables if len(table)], ignore_index=True)
    return _table(fields, layout)


def _has_vectors(fields: Mapping[str, list[Any]], layout: Layout) -> bool:
    """Whether each element is a table, rather than one row that may hold a list, such as a trial's licks."""
    vectors = [field for field, values in fields.items() if any(np.size(_cell(each)) > 1 for each in values)]
    return bool(
        expected_names(vectors, layout)
        or (2 * len(vectors) > len(fields) and not expected_names(list(fields), layout))
    )


def _table(fields: Mapping[str, Any], layout: Layout) -> pd.DataFrame:
    """The fields of the usual length. Single values hold for every row, and a matrix gives numbered columns."""
    lengths = {field: len(value) for field, value in fields.items() if pd.api.types.is_list_like(value)}
    known = {field: length for field, length in lengths.items() if expected_names([field], layout)}
    if len(set(known.values())) > 1:
        raise NeuroplanError(f"the columns must be equally long, but their lengths are {known}")
    rows = Counter((known or lengths).values()).most_common(1)[0][0] if lengths else 1
    columns: dict[str, Any] = {}
    for field, value in fields.items():
        if lengths.get(field, rows) != rows or isinstance(value, Mapping):
            continue
        if isinstance(value, np.ndarray) and value.ndim > 1:
            columns |= {f"{field}_{n + 1}": each for n, each in enumerate(value.reshape(rows, -1).T)}
        else:
            is_cell = isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object)
            columns[field] = pd.Series([_cell(each) for each in value]) if is_cell else value
    return pd.DataFrame(columns, index=pd.RangeIndex(rows))


def _cell(value: Any) -> Any:
    """MATLAB marks what is missing with []."""
    if isinstance(value, np.ndarray):
        return None if not value.size else value.item() if value.size == 1 else value.tolist()
    return None if isinstance(value, str | list) and not len(value) else value
