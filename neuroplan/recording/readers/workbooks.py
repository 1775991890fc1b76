"""Tables in the sheets of a workbook."""

import warnings
from pathlib import Path

import pandas as pd

from ...errors import NeuroplanError, require_name
from .cells import LINES_SEARCHED, TEXT, Layout, expected_names, first_row, named_columns, tidy_name

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def sheet_cells(path: Path, kind: str, layout: Layout, sheet: str | None) -> pd.DataFrame:
    """The table, as text, on the given sheet; or else on the one named `kind`, or the one with the right columns."""
    # openpyxl warns that it drops formatting.
    with warnings.catch_warnings(action="ignore", category=UserWarning), pd.ExcelFile(path) as book:
        if sheet is not None:
            require_name("sheet", sheet, book.sheet_names)
        cells = _cells(book, sheet or _only_sheet(book, kind, layout))
    first = first_row(cells.head(LINES_SEARCHED).to_numpy().tolist(), layout)
    return named_columns(cells.iloc[first:], layout)


def _cells(book: pd.ExcelFile, name: str, rows: int | None = None) -> pd.DataFrame:
    sheet = pd.read_excel(book, name, header=None, dtype=object, na_filter=False, nrows=rows)
    # pandas gives NaN for a formula's error, and "" for an empty cell.
    return sheet.astype(TEXT).fillna("#ERROR!").set_axis(sheet.index + 1)


def _only_sheet(book: pd.ExcelFile, kind: str, layout: Layout) -> str:
    names = list(map(str, book.sheet_names))
    names = [name for name in names if tidy_name(name) == kind] or names
    tops = {name: _cells(book, name, LINES_SEARCHED).to_numpy().tolist() for name in names}
    scores = {name: max(expected_names(row, layout) for row in rows) for name, rows in tops.items() if rows}
    best = max(scores.values(), default=0)
    # A sheet that lacks a column or two of another's may still be another subject's.
    fitting = [name for name, score in scores.items() if score == best or 2 * score > best]
    if len(fitting) > 1:
        raise NeuroplanError(
            f"the sheets {fitting[:12]} could each hold the {kind}; choose one, as in part={fitting[0]!r}, "
            "or put their rows on one sheet"
        )
    return (fitting or names)[0]
