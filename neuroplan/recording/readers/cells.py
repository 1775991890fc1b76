"""Rows of text as a table: where its header is, and what lies below it. Tables are indexed by their lines."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Final

import pandas as pd

from ...errors import NeuroplanError

TEXT: Final = "string[pyarrow]"
LINES_SEARCHED = 100
_SUMMARIES = ("total", "totals", "grand_total", "sum", "mean", "average")
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Layout:
    """What is known of a table before it is read.

    Attributes:
        expected: Tidy names by which its header can be told from a title.
        names: Its columns' names, if it has no header.
        ragged: Whether its rows may end early, as they do where each column is a unit's spikes.
    """

    expected: Collection[str] = ()
    names: Sequence[str] | None = None
    ragged: bool = False


def tidy_name(name: object) -> str:
    """A column's name in lower case, with underscores between its words."""
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def is_number(cell: str) -> bool:
    """Whether the text is a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def expected_names(row: Sequence[str], layout: Layout) -> int:
    """How many of the expected names the row has."""
    return 0 if layout.names else len(set(layout.expected) & set(map(tidy_name, row)))


def first_row(rows: Sequence[Sequence[str]], layout: Layout) -> int:
    """The header's row, below any title; or the first row of data, if the names are given."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise NeuroplanError("holds no table")
    if layout.names:
        numeric = (n for n, row in enumerate(rows) if any(map(is_number, row)))
        return next(numeric, filled.index(max(filled)))
    scores = [(expected_names(row, layout), min(count, 2)) for row, count in zip(rows, filled, strict=True)]
    if max(scores)[0]:
        return scores.index(max(scores))
    # R and pandas leave the column of row numbers without a name.
    widths = [count + (count > 0 and not row[0].strip()) for row, count in zip(rows, filled, strict=True)]
    return next(n for n, width in enumerate(widths) if width >= max(filled))


def named_columns(cells: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The stripped cells below the header, without empty rows. `cells` starts at `first_row`."""
    cells = cells.rename_axis("line").fillna("").apply(lambda column: column.str.strip())
    if layout.names:
        extra = cells.shape[1] - len(layout.names)
        if extra < 0:
            raise NeuroplanError(f"has {cells.shape[1]} columns, but `names` has {len(layout.names)}")
        header, body = [*layout.names, *[""] * extra], cells
    else:
        header, body = unescaped(cells.iloc[0]).tolist(), cells.iloc[1:]
    for position in (n for n, name in enumerate(header) if n and not name):
        stray = body.iloc[:, position][lambda column: column != ""]
        if len(stray):
            raise NeuroplanError(f"line {stray.index[0]}: {stray.iloc[0]!r} is in a column that has no name")
    body = body.loc[:, [bool(name) for name in header]].set_axis(list(filter(None, header)), axis=1)
    rows: pd.DataFrame = body[(body != "").any(axis=1)]
    require_no_summary(rows)
    return rows


def require_no_summary(rows: pd.DataFrame) -> None:
    """Refuse a last row of totals."""
    if rows.size and tidy_name(label := rows.iloc[-1, 0]).rstrip(":") in _SUMMARIES:
        raise NeuroplanError(f"line {rows.index[-1]}: {label!r} starts a summary, not data; delete that row")


def unescaped(cells: pd.Series[str]) -> pd.Series[str]:
    """Without the apostrophe that keeps a spreadsheet from running text such as "+1" as a formula."""
    return cells.str.replace(r"^'([' ]*[=+\-@\t\r\n])", r"\1", regex=True)
