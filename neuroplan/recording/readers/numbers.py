"""Columns of text as numbers, flags or labels, under either decimal mark."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...errors import NeuroplanError
from ..trials import IDENTIFIERS
from .cells import unescaped

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>")
MISSING_NUMBER = (*_MISSING, "none", "-", "–", "—", ".")
# "NA" may be the nucleus accumbens, and unit "1.10" is not unit "1.1".
_NAMES = ("unit", "region")
_NUMBER = {
    decimal: rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"
    for decimal, group in ((".", ","), (",", "."))
}
_WHOLE = r"[+-]?\d{1,15}"


@dataclass(frozen=True)
class Spelling:
    """What is known of how a table's values are written.

    Attributes:
        numeric: The names of the columns that must be numbers.
        text: The columns that stay text, whatever they look like.
        missing: More words that stand for a missing value.
        decimal: The decimal mark, if the user has given it.
        in_ticks: Whether times are in a unit so small, such as ms, that they run into thousands.
    """

    numeric: re.Pattern[str]
    text: Collection[str] = ()
    missing: Collection[str] = ()
    decimal: str | None = None
    in_ticks: bool = False


def typed(cells: pd.DataFrame, spelling: Spelling, separator: str) -> pd.DataFrame:
    """The table with each column as what it holds."""
    decimal = decimal_mark(cells, spelling, separator)
    columns = {name: typed_column(cells[name], spelling, decimal) for name in cells}
    return pd.DataFrame(columns, index=cells.index).dropna(how="all")


def typed_column(cells: pd.Series[str], spelling: Spelling, decimal: str) -> pd.Series[Any]:
    """Numbers if all its cells are, and otherwise flags or labels."""
    cells = cells.mask(cells.isin(spelling.missing), "")
    if is_name(cells.name, spelling):
        return _names(cells, spelling)
    text = _number_text(cells)
    fits = _fits(text, decimal)
    if fits.all():
        return _numbers(text, decimal)
    if spelling.numeric.fullmatch(str(cells.name)):
        line = cells.index[~fits][0]
        mark = f" with the decimal mark {decimal!r}" if _fits(text, ".,".replace(decimal, ""))[line] else ""
        raise NeuroplanError(f"line {line}: {cells.name!r} is {cells[line]!r}, not a number{mark}")
    # Beside decimal commas, a column with points is still numbers. The reverse may be lists, such as "1,2".
    return _numbers(text, ".") if _fits(text, ".").all() else _labels(cells)


def is_name(column: object, spelling: Spelling) -> bool:
    """Whether the column names things, such as units or subjects, so that 1.1 and 1.10 differ in it."""
    name = str(column)
    named = name in _NAMES or IDENTIFIERS.fullmatch(name)
    return name in spelling.text or bool(named and not spelling.numeric.fullmatch(name))


def decimal_mark(cells: pd.DataFrame, spelling: Spelling, separator: str) -> str:
    """The mark that most of the unambiguous numbers have."""
    if spelling.decimal is not None:
        return spelling.decimal
    texts = {name: _number_text(cells[name]) for name in cells if not is_name(name, spelling)}
    point, comma = ({name: _fits(text, mark) for name, text in texts.items()} for mark in ".,")
    required = [name for name in texts if spelling.numeric.fullmatch(str(name))]
    numbers = [name for name in texts if name in required or (point[name] | comma[name]).all()]
    # Other columns may be lists, such as "1,2", so they have a say only if the times have none.
    for voters in (required, numbers):
        lead = sum(int(point[name].sum()) - int(comma[name].sum()) for name in voters)
        if lead:
            return "." if lead > 0 else ","
    return _assumed_mark([texts[name].dropna() for name in numbers], spelling, separator)


def _assumed_mark(columns: list[pd.Series[str]], spelling: Spelling, separator: str) -> str:
    """The mark when every number reads both ways, as 1,250 and 1.250 do: the separator's usual one, if that is safe."""
    found = "."
    for text in columns:
        for mark, word in ((",", "comma"), (".", "point")):
            marked = text[text.str.contains(mark, regex=False)]
            if marked.empty:
                continue
            # Decimals are written either all to the same length, or without zeros at the end.
            plain = text.drop(marked.index)
            hundreds = plain.str.fullmatch(r"\d{3}").any() and (separator != "," or spelling.in_ticks)
            uneven = hundreds or (len(plain) and marked.str.endswith("0").any())
            ticks = spelling.in_ticks and spelling.numeric.fullmatch(str(text.name)) and separator != ","
            # A workbook has no separator, and its points are those of stored numbers.
            if (separator and (uneven or ticks)) or (mark == "," and separator != ";"):
                raise NeuroplanError(
                    f"line {marked.index[0]}: the {word} in {marked.iloc[0]!r} may mark decimals or thousands; "
                    "pass decimal=',' or decimal='.'"
                )
            found = mark
    return found


def _fits(text: pd.Series[str], decimal: str) -> pd.Series[bool]:
    return text.str.fullmatch(_NUMBER[decimal]).fillna(True).astype(bool)


def _number_text(cells: pd.Series[str]) -> pd.Series[str]:
    text = cells.str.replace("−", "-").str.replace("[\xa0\u202f’]", " ", regex=True)
    return text.mask(text.str.lower().isin(MISSING_NUMBER))


def _numbers(text: pd.Series[str], decimal: str) -> pd.Series[Any]:
    plain = text.str.replace(f"[ '{'.,'.replace(decimal, '')}]", "", regex=True).str.replace(",", ".")
    values = plain.astype("float64[pyarrow]").to_numpy(dtype=np.float64, na_value=np.nan)
    whole = plain.str.fullmatch(_WHOLE).fillna(False).all()
    return pd.Series(values.astype(np.int64) if whole else values, index=text.index)


def _names(cells: pd.Series[str], spelling: Spelling) -> pd.Series[Any]:
    """Names are numbers only if nothing is lost by that, as it would be in 007 or 1.10."""
    if cells.name in spelling.text:
        return unescaped(cells).astype(str).mask((cells == "").to_numpy(dtype=bool))
    given = cells[cells != ""]
    if cells.name != "region" and given.str.fullmatch(r"\d+[.,]0+").all():
        cells = cells.str.replace(r"[.,]0+$", "", regex=True)
    text = _number_text(cells)
    if cells.name not in _NAMES and text.str.fullmatch(r"0|-?[1-9]\d{0,14}").fillna(True).all():
        return _numbers(text, ".")
    return _labels(cells)


def _labels(cells: pd.Series[str]) -> pd.Series[Any]:
    folded = cells.str.lower()
    missing = cells == "" if cells.name in _NAMES else folded.isin(_MISSING)
    if not missing.all() and folded[~missing].isin(["true", "false"]).all():
        flags = folded == "true"
        return flags.astype("boolean").mask(missing) if missing.any() else flags.astype(bool)
    return unescaped(cells).astype(str).mask(missing.to_numpy(dtype=bool))
