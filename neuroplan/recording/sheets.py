"""Tables from CSV files and spreadsheets as labs save them. Each is indexed by its lines in the file."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Final

import numpy as np
import pandas as pd

from ..errors import NeuroplanError

_TEXT: Final = "string[pyarrow]"
_SEPARATORS = ("\t", ";", ",", "|", " ")
_LINES_SEARCHED = 100
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>")
_MISSING_NUMBER = (*_MISSING, "none", "-", "–", "—", ".")
_SUMMARIES = ("total", "totals", "grand_total", "sum", "mean", "average")
# "NA" may be the nucleus accumbens, and unit "1.10" is not unit "1.1".
_NAMES = ("unit", "region")
_NUMBER = {
    decimal: rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"
    for decimal, group in ((".", ","), (",", "."))
}


def tidy_name(name: object) -> str:
    """A column's name in lower case, with underscores between its words."""
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def read_cells(path: Path, kind: str, wanted: Collection[str], encoding: str) -> tuple[pd.DataFrame, str]:
    """A file's table as stripped text, with its separator. Its header is the first row with the wanted names.

    With none wanted, it is the first row with several names. In a workbook the sheet named `kind` comes first.
    """
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _below_header(_sheet(path, kind, wanted)), ""
    try:
        with path.open(encoding=encoding) as file:
            lines = list(islice(file, _LINES_SEARCHED))
        splits = [(number, each) for number in range(len(lines)) for each in _SEPARATORS]
        rows = [
            next(csv.reader([lines[n].strip(" \n")], delimiter=each, skipinitialspace=True))
            for n, each in splits
        ]
        if not wanted:
            rows = [row if each != " " else [] for row, (_, each) in zip(rows, splits, strict=True)]
        found = _find_header(rows, wanted)
        skipped, separator = splits[found]
        with path.open(encoding=encoding) as file:
            # One spare column takes a separator at the end of each line.
            cells = pd.read_csv(
                file,
                sep=r"\s+" if separator == " " else separator,
                skiprows=skipped,
                names=range(len(rows[found]) + 1),
                dtype=_TEXT,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except UnicodeError as error:
        raise NeuroplanError(
            f"is not {encoding.removesuffix('-sig').upper()} text; save it as CSV UTF-8, "
            "or name its encoding, such as encoding='cp1252' or encoding='utf-16'"
        ) from error
    return _below_header(cells.set_axis(cells.index + skipped)), separator


def typed(cells: pd.DataFrame, numeric: Collection[str], decimal: str | None, separator: str) -> pd.DataFrame:
    """Columns of text as numbers, flags or labels. The `numeric` ones must be numbers."""
    texts = {name: _number_text(cells[name]) for name in cells if name not in _NAMES or name in numeric}
    fits = {
        mark: pd.DataFrame(
            {name: text.str.fullmatch(pattern).fillna(True) for name, text in texts.items()}, dtype=bool
        )
        for mark, pattern in _NUMBER.items()
    }
    either = fits["."] | fits[","]
    numbers = [name for name in texts if name in numeric or either[name].all()]
    if decimal is None:
        # Other columns may be lists, such as "1,2", so they have a say only if the times have none.
        voters = ([name for name in numbers if name in numeric], numbers)
        marks = (_decimal_mark(fits, names) for names in voters)
        decimal = next(filter(None, marks), None) or _assumed_mark(texts, numbers, separator)
    columns = {}
    for name in cells:
        if name in numbers and fits[decimal][name].all():
            columns[name] = _numbers(texts[name], decimal)
        elif name in numeric:
            line = cells.index[~fits[decimal][name]][0]
            mark = f" with the decimal mark {decimal!r}" if either[name][line] else ""
            raise NeuroplanError(f"line {line}: {name!r} is {cells[name][line]!r}, not a number{mark}")
        else:
            columns[name] = _labels(cells[name])
    return pd.DataFrame(columns, index=cells.index)


def _sheet(path: Path, kind: str, wanted: Collection[str]) -> pd.DataFrame:
    # openpyxl warns that it drops formatting.
    with warnings.catch_warnings(action="ignore", category=UserWarning), pd.ExcelFile(path) as book:
        names = [name for name in book.sheet_names if tidy_name(name) == kind] or book.sheet_names
        tops = [
            pd.read_excel(book, name, header=None, nrows=_LINES_SEARCHED, na_filter=False) for name in names
        ]
        places = [(name, row) for name, top in zip(names, tops, strict=True) for row in range(len(top))]
        name, row = places[_find_header([cells for top in tops for cells in top.to_numpy().tolist()], wanted)]
        sheet: pd.DataFrame = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
    return sheet.iloc[row:].astype(_TEXT)


def _find_header(rows: Sequence[Iterable[object]], wanted: Collection[str]) -> int:
    names = [[name for name in map(tidy_name, row) if name] for row in rows]
    if not any(names):
        raise NeuroplanError("holds no table")
    scores = [(len(set(wanted) & set(row)), min(len(row), 2)) for row in names]
    best = scores.index(max(scores))
    for name in wanted:
        if name not in names[best]:
            likely = (
                names[best]
                if scores[best][0]
                else max(names, key=lambda row: sum(map(str.isidentifier, row)))
            )
            raise NeuroplanError(no_column(name, likely))
    return best


def no_column(name: str, present: Sequence[object]) -> str:
    """The message for a column that a table must have."""
    hint = "say which column is which with `columns`"
    if name in ("unit", "time"):
        hint += ", or pass wide=True if the spikes have a column per unit"
    return f"no column {name!r} among {list(present[:12])}; {hint}"


def _below_header(cells: pd.DataFrame) -> pd.DataFrame:
    cells = (
        cells.set_axis(pd.Index(cells.index + 1, name="line"))
        .fillna("")
        .apply(lambda column: column.str.strip())
    )
    header, body = cells.iloc[0], cells.iloc[1:]
    # R and pandas write row numbers in a first column that has no name.
    for column in header.index[1:][(header == "").to_numpy(dtype=bool)[1:]]:
        stray = body[column][body[column] != ""]
        if len(stray):
            raise NeuroplanError(f"line {stray.index[0]}: {stray.iloc[0]!r} is in a column that has no name")
    body = body.loc[:, header != ""].set_axis(header[header != ""].tolist(), axis=1)
    rows: pd.DataFrame = body[(body != "").any(axis=1)]
    for line, label in rows.iloc[-1:, 0].items():
        if tidy_name(label).rstrip(":") in _SUMMARIES:
            raise NeuroplanError(f"line {line}: {label!r} starts a summary, not data; delete that row")
    return rows


def _number_text(cells: "pd.Series[str]") -> "pd.Series[str]":
    text = cells.str.replace("−", "-").str.replace("[\xa0\u202f’]", " ", regex=True)
    return text.mask(text.str.lower().isin(_MISSING_NUMBER))


def _decimal_mark(fits: dict[str, pd.DataFrame], names: list[Any]) -> str | None:
    """The mark that most of the unambiguous numbers have."""
    point, comma = (int(fits[mark][names].to_numpy().sum()) for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _assumed_mark(texts: dict[Any, "pd.Series[str]"], names: list[Any], separator: str) -> str:
    """The mark when every number reads both ways, as 1,250 does. Semicolons stand where commas are decimal."""
    for name in names:
        doubtful = texts[name][texts[name].str.fullmatch(r".*\d,\d+").fillna(False)]
        if len(doubtful) and separator == ";":
            return ","
        if len(doubtful):
            raise NeuroplanError(
                f"line {doubtful.index[0]}: the comma in {doubtful.iloc[0]!r} may mark decimals or thousands; "
                "pass decimal=',' or decimal='.'"
            )
    return "."


def _numbers(text: "pd.Series[str]", decimal: str) -> "pd.Series[Any]":
    plain = text.str.replace(f"[ '{'.,'.replace(decimal, '')}]", "", regex=True).str.replace(",", ".")
    values = plain.astype("float64[pyarrow]").to_numpy(dtype=np.float64, na_value=np.nan)
    whole = plain.str.fullmatch(r"[+-]?\d{1,15}").fillna(False).all()
    return pd.Series(values.astype(np.int64) if whole else values, index=text.index)


def _labels(cells: "pd.Series[str]") -> "pd.Series[Any]":
    folded = cells.str.lower()
    missing = cells == "" if cells.name in _NAMES else folded.isin(_MISSING)
    if not missing.all() and folded[~missing].isin(["true", "false"]).all():
        flags = folded == "true"
        return flags.astype("boolean").mask(missing) if missing.any() else flags.astype(bool)
    if cells.name == "unit" and cells[~missing].str.fullmatch(r"\d+[.,]0+").all():
        cells = cells.str.replace(r"[.,]0+$", "", regex=True)
    return cells.astype(str).mask(missing.to_numpy(dtype=bool))
