"""The arguments that name recorded data, shared by `compare` and `fit`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroplan.errors import NeuroplanError, unknown_name

if TYPE_CHECKING:
    from neuroplan.recording import Recording


def public_set(names: Sequence[str], folder: Path | None) -> list[Recording] | None:
    """The sessions of the set that is named, or None if the names are those of files."""
    from neuroplan.paradigms.datasets import registry

    first, *others = names
    if first in registry.SETS:
        if others:
            raise NeuroplanError(f"{others[0]}: a public set cannot be given together with other data")
        return registry.load(first, folder)
    if not Path(first).suffix and not Path(first).exists():
        raise unknown_name("data set", first, registry.SETS)
    return None


def add_reading_arguments(add: Callable[..., object]) -> None:
    add("--time-unit", choices=("s", "ms", "us"), help="of the tables' times (default: s)")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ',', if the numbers do not show it")
    add("--encoding", default="utf-8-sig", help="of text files (default: UTF-8)")


def reading_options(args: Namespace) -> dict[str, Any]:
    return {"time_unit": args.time_unit, "decimal": args.decimal, "encoding": args.encoding}


def name_pairs(option: str, given: Sequence[str]) -> dict[str, str]:
    pairs = [each.partition("=")[::2] for each in given]
    for each, pair in zip(given, pairs, strict=True):
        if not all(pair):
            raise NeuroplanError(f"{option} {each}: expected two names joined by '='")
    return dict(pairs)
