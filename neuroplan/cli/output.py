"""Where a command's results go, and how it shows its progress."""

import argparse
import os
import platform
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from neuroplan.errors import NeuroplanError

FIGURE_FORMATS = ("png", "svg", "pdf")


def add_output_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help=f"the folder for the results (default: {default})"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace results that are already there")


@dataclass
class Results:
    """A command's results while they are being written."""

    folder: Path
    """Where they will be."""
    draft: Path
    """The hidden folder to write them in."""


@contextmanager
def results(args: argparse.Namespace, name: str, own: Sequence[str]) -> Iterator[Results]:
    """Results that reach their folder together when the block ends, or not at all.

    Args:
        name: that of the new folder under results/, if there is no `--out`.
        own: the names of all the files and folders that the command's results can have. Those of earlier results
            are refused at once, or with `--overwrite` removed in the end.
    """
    folder: Path = args.out or (Path("results", name) if args.overwrite else _new_folder(name))
    with claimed(folder) as hidden:
        require_free([folder / each for each in own], args.overwrite)
        (hidden / "new").mkdir()
        yield Results(folder, hidden / "new")
        written = sorted((hidden / "new").iterdir())
        names = sorted({*own, *(each.name for each in written)})
        earlier = require_free([folder / each for each in names], args.overwrite)
        # All the old go before any of the new come, so that even a kill leaves no mixture.
        _move_together(
            [(old, hidden / old.name) for old in earlier] + [(new, folder / new.name) for new in written]
        )


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Keep other commands out of the folder, by a hidden one inside it that is named after this process."""
    import psutil

    if folder.exists() and not folder.is_dir():
        raise NeuroplanError(f"{folder}: is a file, not a folder")
    prefix = f".unfinished-{platform.node()}-"
    is_new, hidden = not folder.exists(), folder / f"{prefix}{os.getpid()}"
    shutil.rmtree(hidden, ignore_errors=True)
    hidden.mkdir(parents=True)
    try:
        for other in set(folder.glob(f"{prefix}[0-9]*")) - {hidden}:
            if psutil.pid_exists(int(other.name.rpartition("-")[2])):
                raise NeuroplanError(f"another command is writing to {folder}; wait, or choose another --out")
            shutil.rmtree(other)
        yield hidden
    finally:
        shutil.rmtree(hidden)
        if (is_new or folder.parent == Path("results")) and not any(folder.iterdir()):
            folder.rmdir()


def _new_folder(name: str) -> Path:
    """It is made here, which only one of two commands that start together can do."""
    Path("results").mkdir(exist_ok=True)
    folder, number = Path("results", name), 1
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
        number += 1
        folder = Path("results", f"{name}-{number}")


def require_free(paths: Sequence[Path], overwrite: bool) -> list[Path]:
    """Those of the paths that exist, which are refused without `overwrite`."""
    earlier = [each for each in paths if each.exists()]
    if earlier and not overwrite:
        raise NeuroplanError(f"{earlier[0]} already exists; choose another --out, or add --overwrite")
    return earlier


def _move_together(moves: Sequence[tuple[Path, Path]]) -> None:
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.rename(source)
        raise


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A function that advances a bar on the terminal. Nothing is drawn into a pipe or a log."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(label, total=total)
        yield lambda done: progress.advance(bar, done)
