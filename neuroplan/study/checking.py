"""Check a model file's values against the signatures of the functions that will take them."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from neuroplan.errors import NeuroplanError, require_name

_STRICT = ConfigDict(strict=True, extra="forbid", arbitrary_types_allowed=True)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place before any error that does not begin with it."""
    try:
        yield
    except NeuroplanError as error:
        if str(error).startswith(place):
            raise
        raise NeuroplanError(f"{place}: {error}") from None


def parameter_types(function: Callable[..., Any], *without: str) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(function).items() if name not in ("return", *without)}


def checked(values: object, types: Mapping[str, Any], place: str) -> dict[str, Any]:
    """A table's values as those types. Inner tables become the dataclasses that the types name."""
    if not isinstance(values, Mapping):
        raise NeuroplanError(f"{place} must be a table, not {values!r:.60}")
    for key in values:
        require_name("key", key, types, place)
    return {key: converted(value, types[key], f"{place}.{key}") for key, value in values.items()}


def converted(value: object, annotation: Any, place: str) -> Any:
    # As JSON, because only there does strict validation take a table for a dataclass and a list for a tuple.
    adapter: TypeAdapter[Any] = TypeAdapter(list[annotation], config=_STRICT)
    try:
        return adapter.validate_json(json.dumps([value], default=str))[0]
    except ValidationError as error:
        # Each member of a union objects; the one that got furthest was the one meant.
        problem = max(error.errors(), key=lambda each: (each["type"] == "value_error", len(each["loc"])))
    inner = value
    for key in problem["loc"][1:]:
        if (isinstance(inner, Mapping) and key in inner) or (
            isinstance(inner, list) and isinstance(key, int)
        ):
            place, inner = f"{place}.{key}", inner[key] if problem["type"] != "missing" else inner  # type: ignore[index]
    if problem["type"] == "value_error":
        raise NeuroplanError(f"{place}: {problem['ctx']['error']}")
    if problem["type"] == "unexpected_keyword_argument":
        raise NeuroplanError(f"{place}: unknown key")
    if problem["type"] == "missing":
        lacks = (
            f"{problem['loc'][-1]!r} is missing" if isinstance(inner, Mapping) else "the list is too short"
        )
        raise NeuroplanError(f"{place}: {lacks}")
    raise NeuroplanError(f"{place}: {problem['msg'][0].lower()}{problem['msg'][1:]}, not {inner!r:.60}")
