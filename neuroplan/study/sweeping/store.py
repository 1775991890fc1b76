"""The folder of a sweep: a file for each finished point, named by a hash of all that could change it."""

from collections.abc import Iterator
from functools import cached_property
from hashlib import sha256
from itertools import product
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

    @cached_property
    def keys(self) -> list[str]:
        """The name of each point's file."""
        axes = [[f"{path}={_token(each)}" for each in values] for path, values in self._grid.axes.items()]
        points = ("\n".join([self._shared, *sorted(point)]) for point in product(*axes))
        return [sha256(point.encode()).hexdigest()[:24] for point in points]

    def finished(self) -> Iterator[tuple[int, pd.DataFrame]]:
        stored = {path.stem: path for path in self._points.glob("*.parquet")}
        for number, key in enumerate(self.keys if stored else ()):
            if key in stored:
                with reading(stored[key], "a finished point"):
                    table = unpacked(stored[key].read_bytes())
                yield number, table

    def keep(self, number: int, content: bytes) -> None:
        with atomic_path(self._points / f"{self.keys[number]}.parquet", overwrite=True) as path:
            path.write_bytes(content)

    def finish(self, table: pd.DataFrame) -> None:
        self._require_own_table()
        with atomic_path(self._contents, overwrite=True) as path:
            path.write_text("\n".join(self.keys))
            write_table(table, self._table, overwrite=True)

    def _require_own_table(self) -> None:
        is_ours = self._contents.exists() and set(self._contents.read_text().split()) <= set(self.keys)
        if self._table.exists() and not is_ours and not self._overwrite:
            raise NeuroplanError(
                f"{self._table.parent} holds the table of another sweep; choose another folder, or ask to overwrite it"
            )


def _token(value: object) -> str:
    return repr(value) if isinstance(value, str | int | float) else fingerprint(value)
