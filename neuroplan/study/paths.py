"""Dotted paths, such as "task.rewards.cheese", into nested tables, lists and dataclasses."""

import csv
import dataclasses
from collections.abc import Mapping
from typing import Any

import pandas as pd

from neuroplan.errors import NeuroplanError, require_name
from neuroplan.study.checking import settings_object


def with_value(tree: Any, path: str, value: Any) -> Any:
    """A copy of the tree, with the value at this path set."""

    def descend(node: Any, keys: list[str]) -> Any:
        if not keys:
            return value
        key, rest = keys[0], keys[1:]
        if isinstance(node, pd.DataFrame):
            node = node.to_dict("list")
        if node is None or isinstance(node, Mapping):
            return {**(node or {}), key: descend((node or {}).get(key), rest)}
        if isinstance(node, list | tuple):
            index = require_name("entry", key, map(str, range(len(node))), path)
            return [*node[:index], descend(node[index], rest), *node[index + 1 :]]
        if dataclasses.is_dataclass(node):
            place = ".".join(_keys(path)[: -len(keys)])
            return settings_object(type(node), {key: descend(getattr(node, key, None), rest)}, place, node)
        raise NeuroplanError(f"{path}: {node!r:.60} has no part named {key!r}")

    return descend(tree, _keys(path))


def covers(outer: str, inner: str) -> bool:
    """Whether setting the path `outer` replaces what was set at `inner`."""
    return f"{inner}.".startswith(f"{outer}.")


def value_at(tree: Any, path: str) -> Any:
    for key in _keys(path):
        if isinstance(tree, list | tuple):
            tree = {str(index): each for index, each in enumerate(tree)}
        elif dataclasses.is_dataclass(tree):
            tree = {each.name: getattr(tree, each.name) for each in dataclasses.fields(tree)}
        tree = {str(name): each for name, each in tree.items()} if hasattr(tree, "items") else {}
        require_name("key", key, tree, path)
        tree = tree[key]
    return tree


def _keys(path: str) -> list[str]:
    """A key that has a dot in it is written in quotes, as in TOML."""
    return next(csv.reader([path], delimiter="."))
