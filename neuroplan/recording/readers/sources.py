"""One table from a file of any format, or from memory, with our names for its columns and labels."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ...errors import NeuroplanError
from ...tasks.vocabulary import OFFERS, SPELLINGS
from ..columns import as_frame, at, require_table, unit_names
from ..events import USUAL_EVENTS
from ..files import reading
from ..trials import RESPONSE_TIMES
from . import workbooks
from .cells import Layout, expected_names, is_number, tidy_name
from .delimited import read_delimited
from .matlab import read_matlab
from .numbers import Spelling, typed

PARQUET_SUFFIXES = (".parquet", ".pqt", ".pq")
# Other columns that end in `_time` may hold labels.
NUMERIC = re.compile(rf"time|{USUAL_EVENTS.pattern}|{RESPONSE_TIMES.pattern}|{OFFERS}")
_USUAL_COLUMNS = ("onset_time", "choice", "rt", "reward", "outcome")
_TOLD_APART = re.compile(r"unit|(subject|animal|mouse|rat|monkey|participant|session)(_?id)?")
_SPELLINGS = SPELLINGS | {"region": ("OFC", "DLPFC", "striatum", "premotor", "MTL", "VTA", "SN")}


@dataclass
class TableReader:
    """Reads a user's tables alike. The fields are the arguments of `read_tables`, by the kind of table.

    Attributes:
        ours: Our name for each of the user's columns, by its tidy name.
        seen: The tidy names of all the columns read so far.
    """

    ours: Mapping[str, str]
    names: Mapping[str, Sequence[str]]
    parts: Mapping[str, str]
    spelling: Spelling
    encoding: str
    seen: set[str] = field(default_factory=set)

    def table(
        self, kind: str, source: Any, required: Sequence[str], usual: Sequence[str] = ()
    ) -> pd.DataFrame:
        """A table with our names and spellings, which has a value in every row of the `required` columns."""
        expected = {*required, *usual, *(_USUAL_COLUMNS if kind == "trials" else ())}
        expected |= {theirs for theirs, ours in self.ours.items() if ours in expected}
        if kind == "trials":
            expected |= {
                theirs for theirs, ours in self.ours.items() if ours not in ("unit", "time", "region")
            }
        table = self._read(kind, source, Layout(expected, self.names.get(kind)), self.spelling)
        place = place_of(kind, source)
        if not len(table):
            raise NeuroplanError(f"{place}: the table has no rows")
        for name in required:
            if name not in table:
                raise NeuroplanError(f"{place}: {no_column(name, list(table))}")
            if table[name].hasnans:
                raise NeuroplanError(
                    f"{at(place, table.index, table[name].isna().argmax())}: {name!r} is missing"
                )
        return table if kind == "signals" else _respelt(place, table)

    def wide(self, source: Any) -> dict[Any, Any]:
        """Each unit's column of spike times."""
        layout = Layout(names=self.names.get("spikes"), ragged=True)
        table = self._read("spikes", source, layout, replace(self.spelling, numeric=re.compile(".*")))
        if not len(table):
            raise NeuroplanError(f"{place_of('spikes', source)}: the table has no rows")
        if "time" in table:
            raise NeuroplanError(
                f"{place_of('spikes', source)}: has a column 'time', as samples do; pass them as `signals`"
            )
        if is_file(source) and not layout.names and _header_holds_times(table):
            raise NeuroplanError(
                f"{source}: the first row must name the units, but it may hold times; if it does, give the "
                "units' names with `names`, and if not, put a letter before each"
            )
        return dict(table.items())

    def our_names(self, theirs: Iterable[object]) -> list[str]:
        return [self.ours.get(name, name) for name in map(tidy_name, theirs)]

    def _read(self, kind: str, source: Any, layout: Layout, spelling: Spelling) -> pd.DataFrame:
        def rename(table: pd.DataFrame) -> pd.DataFrame:
            header = list(map(str, table.columns))
            is_data = 2 * sum(map(is_number, header)) >= len(header) and not expected_names(header, layout)
            if is_data and is_file(source) and not layout.ragged and not layout.names:
                raise NeuroplanError("has numbers where its header should be; name its columns with `names`")
            return self._renamed(kind, table, keep_names=layout.ragged or kind == "signals")

        suffix, part = Path(source).suffix.lower() if is_file(source) else None, self.parts.get(kind)
        if part is not None and suffix not in (".mat", *workbooks.SUFFIXES):
            raise NeuroplanError(f"{place_of(kind, source)}: `part` is for workbooks and MATLAB files")
        if layout.names and suffix in (None, *PARQUET_SUFFIXES):
            raise NeuroplanError(
                f"{place_of(kind, source)}: has names of its own; rename them with `columns`"
            )
        if suffix is None:
            return self._as_told(rename(_frame(kind, source)))
        with reading(source, "a table"):
            if suffix in PARQUET_SUFFIXES:
                return self._as_told(rename(_frame(kind, pd.read_parquet(source))))
            if suffix == ".mat":
                return self._as_told(rename(read_matlab(Path(source), kind, layout, part)))
            if suffix in workbooks.SUFFIXES:
                return typed(rename(workbooks.sheet_cells(Path(source), kind, layout, part)), spelling, "")
            if suffix in (".nwb", ".npy", ".npz", ".h5", ".hdf5"):
                raise NeuroplanError(
                    "is not a table; open NWB files and Phy folders with load, and pass other arrays as a dictionary"
                )
            return read_delimited(Path(source), layout, spelling, rename, self.encoding)

    def _renamed(self, kind: str, table: pd.DataFrame, *, keep_names: bool) -> pd.DataFrame:
        names = self.our_names(table.columns)
        self.seen |= set(map(tidy_name, table.columns))
        if keep_names:
            kept = zip(names, table.columns, strict=True)
            names = [
                ours if ours in ("time", "unit", *self.ours.values()) else theirs for ours, theirs in kept
            ]
        table = table.set_axis(names, axis=1)
        require_table(table, (), kind)
        return table

    def _as_told(self, table: pd.DataFrame) -> pd.DataFrame:
        """`text` and `missing` for a table that came with types."""
        for name, column in table.items():
            if self.spelling.missing and column.dtype.kind in "OU":
                table[name] = column = column.mask(column.isin(self.spelling.missing)).infer_objects()
            if name in self.spelling.text:
                table[name] = column.astype(str)
        return table


def is_file(source: object) -> bool:
    """Whether the source names a file, rather than being a table."""
    return isinstance(source, str | PathLike)


def place_of(kind: str, source: object) -> str:
    """The table's name in messages."""
    return str(source) if is_file(source) else kind


def no_column(name: str, present: Sequence[object]) -> str:
    """The message for a column that a table must have."""
    hint = "say which column is which with `columns`"
    if name == "unit":
        hint += ", or pass wide=True if the spikes have a column per unit"
    return f"no column {name!r} among {list(present[:12])}; {hint}"


def _header_holds_times(table: pd.DataFrame) -> bool:
    """Whether numbers in the header could be each column's first spike, rather than clusters' numbers."""
    names = list(map(str, table.columns))
    if not all(map(is_number, names)):
        return False
    if not all(map(str.isdecimal, names)):
        return any(re.search(r"[.,]\d{3}", name) for name in names) or _come_first(names, table)
    in_turn = (np.diff(list(map(int, names))) == 1).all() and int(names[0]) <= 1
    mostly_whole = (table.to_numpy(dtype=np.float64) % 1 > 0).mean() < 0.2
    return bool(not in_turn and mostly_whole and _come_first(names, table))


def _come_first(names: list[str], table: pd.DataFrame) -> bool:
    numbers = pd.to_numeric(pd.Series(names).str.replace(",", "."), errors="coerce").to_numpy()
    return not (numbers > table.min().to_numpy()).any()


def _frame(kind: str, source: Any) -> pd.DataFrame:
    source = as_frame(source)
    if isinstance(source, pd.DataFrame):
        is_column = (
            tidy_name(source.index.name) in ("unit", "trial", "time") and source.index.name not in source
        )
        return source.reset_index() if is_column else source
    if not isinstance(source, Mapping):
        raise NeuroplanError(
            f"{kind} must be a file, a DataFrame or a dictionary of arrays, not {type(source).__name__}"
        )
    # MATLAB's and Kilosort's vectors have a second axis of length one.
    arrays = {
        name: np.ravel(values) if isinstance(values, np.ndarray) else values
        for name, values in source.items()
    }
    lengths = {name: len(values) for name, values in arrays.items() if pd.api.types.is_list_like(values)}
    if len(set(lengths.values())) != 1:
        raise NeuroplanError(f"{kind}: the columns must be equally long, but their lengths are {lengths}")
    return pd.DataFrame(arrays)


def _respelt(place: str, table: pd.DataFrame) -> pd.DataFrame:
    """One spelling for each label that the analyses read: theirs, or else the commonest."""
    table = table.copy(deep=False)
    for pattern, words in _SPELLINGS.items():
        for name in table.columns[table.columns.str.fullmatch(pattern)]:
            found = [label for label in table[name].value_counts().index if isinstance(label, str)]
            spelling = {_folded(label): label for label in [*reversed(found), *words]}
            changes = {label: spelling[_folded(label)] for label in found if label not in spelling.values()}
            if changes:
                table[name] = table[name].astype(object).replace(changes).astype(str)
    for name in filter(_TOLD_APART.fullmatch, table.columns):
        column = table[name]
        names = pd.Series(
            unit_names(column.cat.categories if column.dtype == "category" else column.dropna().unique())
        )
        names = names.drop_duplicates()
        clashing = names[names.map(_folded).duplicated(keep=False)].tolist()
        if clashing:
            raise NeuroplanError(
                f"{place}: {clashing[:4]} in {name!r} differ only in letter case or spelling; "
                "write them alike, or make them differ clearly"
            )
    return table


def _folded(label: str) -> str:
    return normalize("NFKC", label).casefold().strip(" .")
