"""Where a command's results go, and how it shows its progress."""

import argparse
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, product
from pathlib import Path

from neuroplan.errors import NeuroplanError

FIGURE_FORMATS = ("png", "svg", "pdf")


def add_output_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help=f"the folder for the results (default: {default})"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace results that are already there")


def results_folder(args: argparse.Namespace, name: str, files: Sequence[str]) -> Path:
    """The folder asked for, if these files may be written there; by default, a new one under results/."""
    folder: Path = args.out or Path("results", name)
    if folder.exists() and not folder.is_dir():
        raise NeuroplanError(f"{folder}: is a file, not a folder")
    if args.overwrite:
        return folder
    if args.out is None:
        candidates = (folder.with_name(f"{name}-{number}") if number > 1 else folder for number in count(1))
        return next(each for each in candidates if not each.exists())
    for file in files:
        if (folder / file).exists():
            raise NeuroplanError(f"{folder / file} already exists; choose another --out, or add --overwrite")
    return folder


def remove_figures(folder: Path, names: Iterable[str], keep: Collection[Path]) -> None:
    """Once the new figures are saved, so that none of the earlier results is left to pass for one of them."""
    for name, suffix in product(names, FIGURE_FORMATS):
        if (path := folder / f"{name}.{suffix}") not in keep:
            path.unlink(missing_ok=True)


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
