"""Write files whole or not at all, and report unreadable ones by name."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from ..errors import NeuroplanError, located

if TYPE_CHECKING:
    import pandas as pd

AnyPath = str | os.PathLike[str]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@contextmanager
def atomic_path(path: AnyPath, *, overwrite: bool = False) -> Iterator[Path]:
    """A file to write to, which takes the place of `path` once the block has ended without error.

    Missing folders are made. An existing file is refused unless `overwrite` is set, and is untouched until
    the new one is safely on disk. The file to write to has no suffix, so writers must be told their format.
    """
    target = Path(path)
    hidden = target.parent / f".partial-{uuid4().hex[:12]}"
    try:
        _require_free(target, overwrite)
        target.parent.mkdir(parents=True, exist_ok=True)
        with _draft(hidden) as draft:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
                _require_free(target, overwrite)
                if draft != hidden:
                    # With a descriptor, `link` follows the link in /proc to the file itself.
                    os.link(draft, hidden if os.path.lexists(target) else target, src_dir_fd=written.fileno())
            if hidden.exists():
                hidden.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise NeuroplanError(f"{target}: cannot be written: {cause}") from error


@contextmanager
def _draft(hidden: Path) -> Iterator[Path]:
    """A file beside `hidden` that is gone when the block or the process ends.

    On Linux's local disks it has no name, so that not even a kill leaves it behind. Elsewhere it is `hidden`,
    and a shell stands by to remove that when this process's end closes the pipe between them.
    """
    with ExitStack() as undo:
        undo.callback(hidden.unlink, missing_ok=True)
        try:
            descriptor = os.open(hidden.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
            undo.callback(os.close, descriptor)
            draft = Path(f"/proc/self/fd/{descriptor}")
        except AttributeError, OSError:
            if os.name == "posix":
                janitor = ["sh", "-c", 'trap "" TERM; read _; rm -f -- "$1"', "sh", str(hidden)]
                shell = undo.enter_context(
                    subprocess.Popen(janitor, stdin=subprocess.PIPE, start_new_session=True)
                )
                undo.callback(shell.kill)
            draft = hidden
        yield draft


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
    with atomic_path(path, overwrite=overwrite) as partial:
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
        with located(str(path)):
            yield
    except NeuroplanError, MemoryError:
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
    is_formula = isinstance(value, str) and value.lstrip("' ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
