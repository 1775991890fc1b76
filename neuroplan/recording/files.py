"""Write files whole or not at all, and report unreadable ones by name."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from ..errors import NeuroplanError

if TYPE_CHECKING:
    import pandas as pd

AnyPath = str | os.PathLike[str]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@contextmanager
def atomic_path(path: AnyPath, *, overwrite: bool = False, suffix: str | None = None) -> Iterator[Path]:
    """A hidden file to write to, which takes the place of `path` once the block has ended without error.

    Its suffix is that of `path` unless another is given. Missing folders are made. An existing file is
    refused unless `overwrite` is set, and is untouched until the new one is safely on disk.
    """
    target = Path(path)
    partial = target.parent / f".partial-{uuid4().hex[:12]}{suffix or target.suffix}"
    try:
        _require_free(target, overwrite)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            _require_free(target, overwrite)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise NeuroplanError(f"{target}: cannot be written: {cause}") from error


def write_table(table: pd.DataFrame, path: AnyPath, *, overwrite: bool = False) -> None:
    """Write a CSV file whole or not at all, with the index if it is named.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if any(name is not None for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    table = table.rename(columns=_as_text)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            table.isetitem(position, table.iloc[:, position].astype(object).map(_as_text))  # type: ignore[arg-type]
    with atomic_path(path, overwrite=overwrite, suffix=".tmp") as partial:
        table.to_csv(partial, index=False, encoding="utf-8", lineterminator="\r\n")


@contextmanager
def reading(path: AnyPath, kind: str) -> Iterator[None]:
    """Turn any failure to make sense of a file into one error that names it."""
    if not Path(path).is_file():
        raise NeuroplanError(
            f"{path}: {'is a folder, not a file' if Path(path).is_dir() else 'no such file'}"
        )
    if not Path(path).stat().st_size:
        raise NeuroplanError(f"{path}: the file is empty")
    try:
        yield
    except NeuroplanError as error:
        if str(error).startswith(str(path)):
            raise
        raise NeuroplanError(f"{path}: {error}") from error
    except MemoryError:
        raise
    # Parsers of binary formats raise every kind of exception on damaged input.
    except Exception as error:
        # pynwb's first argument is a dump of the whole group that it could not build.
        cause = str(error.args[-1] if len(error.args) == 2 else error)
        cause = " ".join(cause.split())[:300] or type(error).__name__
        raise NeuroplanError(f"{path}: cannot be read as {kind}: {cause}") from error


def _require_free(target: Path, overwrite: bool) -> None:
    if target.is_dir():
        raise NeuroplanError(f"{target}: is a folder, not a file")
    if target.exists() and not overwrite:
        raise NeuroplanError(f"{target}: already exists; choose another name, or ask to overwrite it")


def _as_text(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
