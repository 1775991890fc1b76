"""The folder of a sweep: a file for each finished point, named by a hash of all that could change it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import pandas as pd

from neuroplan._version import __version__
from neuroplan.errors import NeuroplanError
from neuroplan.recording.files import atomic_path, reading, write_table
from neuroplan.study.experiment import Experiment
from neuroplan.study.sweeping.fingerprint import fingerprint
from neuroplan.study.sweeping.grid import Grid
from neuroplan.study.sweeping.measures import Measure, unpacked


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


def _token(value: object) -> str:
    return repr(value) if isinstance(value, str | int | float) else fingerprint(value)
