"""Check settings against the signatures of the functions and dataclasses that will take them."""

import dataclasses
import inspect
import json
from annotationlib import Format
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import NoneType, SimpleNamespace
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from neuroplan.errors import NeuroplanError, located, require_name
from neuroplan.study.model_file import as_data
from neuroplan.tasks.parsing import as_mapping

_STRICT = ConfigDict(strict=True, extra="forbid", arbitrary_types_allowed=True)
Types = dict[str, Any]


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The arguments that can be given by name."""
    named = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    return {name: each for name, each in signature(function).parameters.items() if each.kind in named}


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """A user's annotations may name what is imported only for a type checker."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def parameter_types(function: Callable[..., Any], *without: str) -> Types:
    """Each argument's type. One whose annotation is missing, or names what was never imported, takes anything."""
    module = inspect.getmodule(function.func if isinstance(function, partial) else function)
    types = {name: each.annotation for name, each in parameters(function).items() if name not in without}
    return {name: _evaluated(each, getattr(module, "__dict__", {})) for name, each in types.items()}


def _evaluated(annotation: Any, names: dict[str, Any]) -> Any:
    if annotation is inspect.Parameter.empty:
        return Any
    try:
        holder = SimpleNamespace(__annotations__={"type": annotation})
        return get_type_hints(holder, names, include_extras=True)["type"]
    except NameError, AttributeError:
        return Any


def defaults(function: Callable[..., Any]) -> dict[str, Any]:
    return {
        name: each.default for name, each in parameters(function).items() if each.default is not each.empty
    }


def require_arguments(function: Callable[..., Any], given: Mapping[str, Any], place: str) -> None:
    missing = [
        name
        for name, each in parameters(function).items()
        if each.default is each.empty and name not in given
    ]
    if missing:
        raise NeuroplanError(f"{place}: {missing[0]!r} is missing")


def checked(values: object, types: Types, place: str, bases: Mapping[str, Any] = {}) -> dict[str, Any]:
    """A table's values as those types. An inner table changes the settings object in `bases`, or makes one."""
    table = as_mapping(place, values)
    for key in table:
        require_name("key", key, types, place)
    return {key: converted(each, types[key], f"{place}.{key}", bases.get(key)) for key, each in table.items()}


def converted(value: Any, annotation: Any, place: str, base: Any = None) -> Any:
    """The value as that type. What a file could not hold, such as a function, is left to whatever takes it."""
    options = get_args(annotation) if get_origin(annotation) is Union else (annotation,)
    if NoneType in options and isinstance(value, str) and value == "none":
        return None
    kind = next((each for each in options if isinstance(each, type) and dataclasses.is_dataclass(each)), None)
    if kind and isinstance(value, Mapping):
        if any(get_origin(each) == Mapping for each in options):
            return checked(value, parameter_types(kind), place)
        return settings_object(kind, value, place, base)
    value = value.item() if isinstance(value, np.generic) else value
    if annotation is Any or not _is_plain(value):
        return value
    if value and isinstance(base, Mapping):
        value = _merged(as_data(base, place), value)
    try:
        # As JSON, because only there does strict validation take a table for a dataclass and a list for a tuple.
        return _adapter(annotation).validate_json(json.dumps([value]))[0]
    except ValidationError as error:
        raise _explained(error, value, place) from None


def settings_object(kind: type, values: Mapping[str, Any], place: str, base: Any = None, **types: Any) -> Any:
    """The dataclass `kind` from a table of its fields. Those not listed are as in `base`, if there is one."""
    kept = {name: getattr(base, name) for name in parameters(kind)} if isinstance(base, kind) else {}
    arguments = kept | checked(values, parameter_types(kind) | types, place, kept)
    require_arguments(kind, arguments, place)
    with located(place.split(".")[0]):
        return kind(**arguments)


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(changes, dict):
        return changes
    return base | {key: _merged(base.get(key), each) for key, each in changes.items()}


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(each) for key, each in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[annotation], config=_STRICT)


def _explained(error: ValidationError, value: Any, place: str) -> NeuroplanError:
    # Each member of a union objects; the one that got furthest was the one meant.
    problem = max(
        error.errors(),
        key=lambda each: (each["type"] == "value_error", len(each["loc"]), "python" not in each["type"]),
    )
    for key in problem["loc"][1:]:
        if key in (
            value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        ):
            place, value = f"{place}.{key}", value[key]
    causes = {
        "value_error": problem.get("ctx", {}).get("error"),
        "unexpected_keyword_argument": "unknown key",
        "missing": f"{problem['loc'][-1]!r} is missing"
        if isinstance(value, dict)
        else "the list is too short",
    }
    other = f"{problem['msg'][0].lower()}{problem['msg'][1:]}, not {value!r:.60}"
    return NeuroplanError(f"{place}: {causes.get(problem['type'], other)}")
