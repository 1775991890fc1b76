"""Tables in CSV and other delimited text."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ...errors import NeuroplanError
from ..trials import NOTES
from .cells import (
    LINES_SEARCHED,
    TEXT,
    Layout,
    expected_names,
    first_row,
    is_number,
    named_columns,
    require_no_summary,
    tidy_name,
)
from .numbers import Spelling, decimal_mark, is_name, typed, typed_column

Rename = Callable[[pd.DataFrame], pd.DataFrame]

_SEPARATORS = ("\t", ";", "|", ",", " ")
# A larger file is read by Arrow, as its first rows show how, if all the rest are like them.
_SMALL_BYTES = 1 << 20
_SAMPLE_ROWS = 2_000
_BLOCK_ROWS = 50_000


def read_delimited(
    path: Path, layout: Layout, spelling: Spelling, rename: Rename, encoding: str
) -> pd.DataFrame:
    """The file's table, with its columns renamed and then typed."""
    try:
        file = _TextFile(path, layout, encoding)
        table = (
            _read_like_the_first_rows(file, spelling, rename) if path.stat().st_size > _SMALL_BYTES else None
        )
        if table is None:
            table = typed(rename(named_columns(file.cells(), layout)), spelling, file.separator)
    except UnicodeError as error:
        raise NeuroplanError(
            f"is not {encoding.removesuffix('-sig').upper()} text; save it as CSV UTF-8, "
            "or name its encoding, such as encoding='cp1252' or encoding='utf-16'"
        ) from error
    return table


class _TextFile:
    """A file whose separator and first row have been found."""

    def __init__(self, path: Path, layout: Layout, encoding: str) -> None:
        self.path, self.layout, self.encoding = path, layout, encoding
        with path.open(encoding=encoding) as file:
            lines = list(islice(file, LINES_SEARCHED))
        splits: dict[str, list[list[str]]] = {
            each: [next(_split([line], each), []) for line in lines] for each in _SEPARATORS
        }
        self.separator = max(splits, key=lambda each: _fitness(splits[each], each, layout))
        self.skipped = first_row(splits[self.separator], layout)
        self.header = list(layout.names or splits[self.separator][self.skipped])

    def cells(self, most: int | None = None) -> pd.DataFrame:
        """The rows from the first on, as text, indexed by the line on which each ends."""
        blocks = []
        with self.path.open(encoding=self.encoding) as file:
            rows = islice(self._rows(islice(file, self.skipped, None)), most)
            while block := dict(islice(rows, _BLOCK_ROWS)):
                columns = enumerate(zip_longest(*block.values(), fillvalue=""))
                blocks.append(pd.DataFrame(dict(columns), index=list(block), dtype=TEXT))
        return pd.concat(blocks).astype(TEXT)

    def _rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        # Notes at the end of a row are often left off with their separator.
        needed = [
            n + 1
            for n, name in enumerate(self.header)
            if name.strip() and not NOTES.fullmatch(tidy_name(name))
        ]
        least = 0 if self.layout.ragged and self.separator != " " else max(needed, default=0)
        reader, line = _split(lines, self.separator), self.skipped
        for row in reader:
            first, line = line + 1, self.skipped + reader.line_num
            if line > first or row[-1:] == ["\n"]:
                self._require_no_swallowed_row(row, first)
            if len(row) < least and any(map(str.strip, row)):
                raise NeuroplanError(
                    f"line {line}: has {len(row)} values for {len(self.header)} columns, so which one is "
                    "missing cannot be told; write NA in its place"
                )
            yield line, row

    def _require_no_swallowed_row(self, row: list[str], line: int) -> None:
        """A note may run over several lines, but so does everything between two ditto marks."""
        for cell in (cell for cell in row if "\n" in cell):
            parts = cell.replace("\n", self.separator).split(self.separator)
            stands_alone = cell.lstrip(" ").startswith(("\n", self.separator))
            if stands_alone or (len(parts) > len(self.header) and any(map(is_number, parts))):
                raise NeuroplanError(
                    f'line {line}: a quotation mark (") opens text that takes in the next row; '
                    "if it is a ditto mark, type the value in its place"
                )


def _split(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _fitness(rows: list[list[str]], separator: str, layout: Layout) -> tuple[int, bool, bool]:
    """A separator is the right one if it finds the expected names, or else if it splits most lines."""
    widths = np.array([len(row) for row in rows if any(map(str.strip, row))] or [0])
    named = max((expected_names(row, layout) for row in rows), default=0)
    return named, bool((widths > 1).mean() > 0.5), separator != " " and bool((widths > 1).any())


def _read_like_the_first_rows(file: _TextFile, spelling: Spelling, rename: Rename) -> pd.DataFrame | None:
    """The table, or None if it needs to be read cell by cell, either to be understood or to be refused."""
    first_rows = file.cells(_SAMPLE_ROWS)
    sample = rename(named_columns(first_rows, file.layout))
    header = [*file.header, *[""] * (first_rows.shape[1] - len(file.header))]
    named = [str(position) for position, name in enumerate(header) if name.strip()]
    try:
        decimal = decimal_mark(sample, spelling, file.separator)
        types = _arrow_types(sample, spelling, decimal, file.separator)
        # Row numbers may stand in a first column that has no name. Any other such column must be empty.
        empty = {
            str(position): pa.null() for position, name in enumerate(header) if position and not name.strip()
        }
        skipped = file.skipped + (not file.layout.names)
        stored = pyarrow.csv.read_csv(
            pa.OSFile(str(file.path)),
            pyarrow.csv.ReadOptions(
                skip_rows=skipped,
                column_names=list(map(str, range(len(header)))),
                encoding=file.encoding.removesuffix("-sig"),
            ),
            pyarrow.csv.ParseOptions(delimiter=file.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(named, types, strict=True)) | empty,
                include_columns=[*named, *empty],
                null_values=[*pyarrow.csv.ConvertOptions().null_values, *spelling.missing],
                decimal_point=decimal,
            ),
        )
    except pa.ArrowInvalid, NeuroplanError:
        return None
    table = stored.select(named).rename_columns(list(sample.columns)).to_pandas(split_blocks=True)
    del stored
    pa.default_memory_pool().release_unused()
    table.index = pd.RangeIndex(skipped + 1, skipped + 1 + len(table), name="line")
    return _with_typed_labels(table, spelling, decimal)


def _arrow_types(sample: pd.DataFrame, spelling: Spelling, decimal: str, separator: str) -> list[Any]:
    # Until a decimal has been seen, 1.250 further down may be a thousand and more.
    types = []
    for name, cells in sample.items():
        if is_name(name, spelling) or typed_column(cells, spelling, decimal).dtype.kind not in "if":
            types.append(pa.dictionary(pa.int32(), pa.string()))
        else:
            is_decimal = cells.str.contains(f"[{decimal}eE]").any() or (
                separator == "," and spelling.numeric.fullmatch(str(name))
            )
            types.append(pa.float64() if is_decimal else pa.int64())
    return types


def _with_typed_labels(table: pd.DataFrame, spelling: Spelling, decimal: str) -> pd.DataFrame | None:
    """Each distinct label is typed once. Empty rows are dropped."""
    for name in table.select_dtypes("category"):
        cells = pd.Series(table[name].cat.categories, dtype=TEXT, name=name)
        if cells.str.contains("\n").any():
            return None
        codes, values = pd.factorize(typed_column(cells.str.strip(), spelling, decimal))
        rows = table[name].cat.codes.to_numpy()
        if (codes != np.arange(len(codes))).any():
            rows = codes.astype(rows.dtype)[rows]
        table[name] = pd.Categorical.from_codes(rows, values, validate=False)
    if all(table[name].hasnans for name in table):
        table = table.dropna(how="all")
    for name in table.select_dtypes("category").columns.drop("unit", errors="ignore"):
        table[name] = table[name].astype(object).infer_objects()
    require_no_summary(table)
    return table
