"""The errors that neuroplan raises for bad input. Each names the place and the cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

_MOST_LISTED = 12


class NeuroplanError(ValueError):
    """Bad input, or a run that cannot be done. The command line prints it and exits with 2."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place before any error that does not begin with it."""
    try:
        yield
    except NeuroplanError as error:
        if str(error).startswith(place):
            raise
        raise NeuroplanError(f"{place}: {error}") from None


def unknown_name(kind: str, name: object, known: Iterable[object], place: str = "") -> NeuroplanError:
    """The error for a name that is not among the known ones, with a suggestion if one is close."""
    names = list(dict.fromkeys(map(str, known)))
    by_lower_case = {each.lower(): each for each in names}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    listed = ", ".join(map(repr, names[:_MOST_LISTED])) + (", …" if len(names) > _MOST_LISTED else "")
    where = f"{place}: " if place else ""
    hint = f"did you mean {by_lower_case[close[0]]!r}? " if close else ""
    return NeuroplanError(f"{where}unknown {kind} {name!r}; {hint}known: {listed or 'none'}")


def optional_library(module: str, purpose: str) -> Any:
    """A library that is not installed with neuroplan."""
    try:
        return import_module(module)
    except ImportError as error:
        raise NeuroplanError(f"{purpose} needs {module}: pip install {module}") from error


def require_name(kind: str, name: object, known: Iterable[object], place: str = "") -> int:
    """The position of `name` among the known names."""
    names = list(known)
    if name not in names:
        raise unknown_name(kind, name, names, place)
    return names.index(name)


def require_columns(table: Iterable[object], columns: Iterable[object], place: str) -> None:
    """Refuse a table that lacks one of `columns`. `place` names the table, or says what needs them."""
    for column in columns:
        require_name("column", column, table, place)


def require_type(function: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise NeuroplanError(f"{function} takes a {kind.__name__}, not {type(value).__name__}")


def require_defaults(settings: object, names: Iterable[str], reason: str) -> None:
    """Refuse a change to fields of a dataclass that have no effect, for this reason."""
    for name in names:
        if getattr(settings, name) not in (getattr(type(settings), name, None), {}):
            raise NeuroplanError(f"{name} would change nothing, as {reason}")


def require_count(name: str, value: object, *, least: int = 1, most: float = inf) -> int:
    """`value` as a whole number within its limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise NeuroplanError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) > most:
        raise NeuroplanError(f"{name} is {int(value):,}, over the limit of {most:,}")
    return int(value)


def require_number(
    name: str, value: object, *, least: float = -inf, above: float = -inf, most: float = inf
) -> float:
    """`value` as a finite number within its limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise NeuroplanError(f"{name} must be a finite number, not {value!r}")
    number = float(value)
    for broken, limit in (
        (number < least, f"at least {least:g}"),
        (number <= above, f"above {above:g}"),
        (number > most, f"at most {most:g}"),
    ):
        if broken:
            raise NeuroplanError(f"{name} must be {limit}, not {number:g}")
    return number
