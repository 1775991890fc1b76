"""A hash of any value, which changes with the content of the user's own functions and classes."""

import dataclasses
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from neuroplan.errors import NeuroplanError

_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), str(Path(__file__).parents[2]))
# What Python itself keeps in a class. The first holds the class's line number.
_BOOKKEEPING = ("__annotate_func__", "_abc_impl")


def fingerprint(value: object) -> str:
    try:
        return str(_Hasher().hash(value))
    except (PicklingError, TypeError) as error:
        raise NeuroplanError(
            f"a sweep's functions may use only what can be pickled: {error.args[0]}"
        ) from None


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
    if hasattr(type(value), "cache_info") or hasattr(type(value), "inspect_llvm"):
        # A function that is cached, or that Numba compiles.
        return [value.__wrapped__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, type) and _is_users(value):
        return [value.__bases__, dict(_members(value))]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # Its fields, without what it has cached.
        return [type(value), *(getattr(value, each.name) for each in dataclasses.fields(value))]
    if isinstance(value, frozenset | MappingProxyType):
        return [dict(value) if isinstance(value, Mapping) else set(value)]
    return None


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    """The methods and constants that the user wrote."""
    for name, member in vars(kind).items():
        member = getattr(member, "fget", getattr(member, "__func__", member))
        is_own = _is_users(member) if isinstance(member, FunctionType) else not name.startswith("__")
        if is_own and name not in _BOOKKEEPING:
            yield name, member


def _is_users(value: FunctionType | type) -> bool:
    file = Path(getattr(sys.modules.get(value.__module__), "__file__", None) or "")
    is_installed = value.__module__ in sys.builtin_module_names or any(map(file.is_relative_to, _LIBRARIES))
    return "<" in value.__qualname__ or value.__module__ == "__main__" or not is_installed


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(each) for each in code.co_consts if isinstance(each, CodeType)))
