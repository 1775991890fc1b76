"""The folder of a sweep: a file for each finished point, named by a hash of all that could change it."""

import dataclasses
import inspect
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import pandas as pd
from joblib.hashing import NumpyHasher

from neuroplan._version import __version__
from neuroplan.errors import NeuroplanError
from neuroplan.recording.files import atomic_path, reading, write_table
from neuroplan.study.experiment import Experiment
from neuroplan.study.sweeping.grid import Grid
from neuroplan.study.sweeping.measures import Measure, unpacked

_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[2]))


class Store:
    """A folder may resume a sweep or extend one. The table of any other is replaced only with `overwrite`."""

    def __init__(self, folder: Path, experiment: Experiment, grid: Grid, measure: Measure, overwrite: bool):
        self._table, self._points, self._overwrite = folder / "sweep.csv", folder / "points", overwrite
        # The points that the table was made from.
        self._contents = self._points / "table.txt"
        self._grid = grid
        self._shared = fingerprint((__version__, vars(experiment) | {"grid": None}, measure))
        self._require_own_table()

    def key(self, number: int) -> str:
        settings = sorted((path, _token(value)) for path, value in self._grid[number].items())
        return sha256(repr((self._shared, settings)).encode()).hexdigest()[:24]

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        """The points with each key. A value may be listed twice."""
        numbers = defaultdict(list)
        for number in range(self._grid.size):
            numbers[self.key(number)].append(number)
        return dict(numbers)

    def finished(self) -> Iterator[tuple[int, pd.DataFrame]]:
        for path in self._points.glob("*.parquet"):
            for number in self._numbers.get(path.stem, ()):
                with reading(path, "a finished point"):
                    table = unpacked(path.read_bytes())
                yield number, table

    def keep(self, number: int, content: bytes) -> None:
        with atomic_path(self._points / f"{self.key(number)}.parquet", overwrite=True) as path:
            path.write_bytes(content)

    def finish(self, table: pd.DataFrame) -> None:
        self._require_own_table()
        with atomic_path(self._contents, overwrite=True) as path:
            path.write_text("\n".join(self._numbers))
            write_table(table, self._table, overwrite=True)

    def _require_own_table(self) -> None:
        is_ours = self._contents.exists() and set(self._contents.read_text().split()) <= set(self._numbers)
        if self._table.exists() and not is_ours and not self._overwrite:
            raise NeuroplanError(
                f"{self._table.parent} holds the table of another sweep; choose another folder, or ask to overwrite it"
            )


def fingerprint(value: object) -> str:
    try:
        return str(_Hasher().hash(value))
    except (PicklingError, TypeError) as error:
        raise NeuroplanError(
            f"a sweep's functions may use only what can be pickled: {error.args[0]}"
        ) from None


def _token(value: object) -> str:
    return repr(value) if isinstance(value, str | int | float) else fingerprint(value)


class _Hasher(NumpyHasher):  # type: ignore[misc]
    """joblib knows a function by its name alone. The user's own go by their content, which changes between runs."""

    def reducer_override(self, value: Any) -> Any:
        content = _content(value)
        return NotImplemented if content is None else (list, (), content)


def _content(value: Any) -> Any:
    if isinstance(value, FunctionType) and _is_users(value):
        read = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, read]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, type) and _is_users(value):
        parts = {
            name: each for name, each in vars(value).items() if inspect.isfunction(each) or name[0] != "_"
        }
        return [
            value.__bases__,
            {name: getattr(each, "fget", getattr(each, "__func__", each)) for name, each in parts.items()},
        ]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # Its fields, without what it has cached.
        return [type(value), *(getattr(value, each.name) for each in dataclasses.fields(value))]
    if isinstance(value, frozenset | MappingProxyType):
        return [dict(value) if isinstance(value, Mapping) else set(value)]
    return None


def _is_users(value: FunctionType | type) -> bool:
    file = getattr(sys.modules.get(value.__module__), "__file__", None) or ""
    is_installed = value.__module__ in sys.builtin_module_names or file.startswith(_LIBRARIES)
    return "<" in value.__qualname__ or value.__module__ == "__main__" or not is_installed


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(each) for each in code.co_consts if isinstance(each, CodeType)))
