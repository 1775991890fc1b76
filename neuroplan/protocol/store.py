"""Hold a run's spikes and rates: in memory while they are small, and on disk beyond that."""

import shutil
import tempfile
from collections.abc import Callable
from os import PathLike
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from neuroplan.errors import NeuroplanError

MEMORY_BUDGET = 400_000_000
Kept = Callable[[], NDArray[Any]]


class Store:
    """Its files have no names, so the system reclaims them however the program ends."""

    def __init__(self, folder: str | PathLike[str] | None, expected_bytes: float) -> None:
        self._folder, self._held, self._lock = folder or tempfile.gettempdir(), 0, Lock()
        self._file: Any = None
        self._budget = MEMORY_BUDGET
        if expected_bytes > MEMORY_BUDGET:
            # It will go to disk anyway, so there is little to gain from holding a part.
            self._budget //= 8
            # The trials' pieces and the arrays made from them exist side by side for a while.
            free = shutil.disk_usage(self._folder).free
            if 2 * expected_bytes > free:
                raise NeuroplanError(
                    f"the recording needs about {2 * expected_bytes / 1e9:,.0f} GB of disk, and {self._folder} has "
                    f"{free / 1e9:,.0f} GB free; run fewer trials, record less, or name another `scratch` folder"
                )

    def keep(self, array: NDArray[Any]) -> Kept:
        """Take an array, and return a function that gives it back."""
        with self._lock:
            self._held += array.nbytes
            if self._held <= self._budget:
                return lambda: array
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            position = self._file.seek(0, 2)
            np.save(self._file, array)
        return lambda: self._read(position)

    def _read(self, position: int) -> NDArray[Any]:
        with self._lock:
            self._file.seek(position)
            return np.asarray(np.load(self._file))

    def allocate(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        if size <= self._budget:
            return np.empty(shape, dtype)
        if size > shutil.disk_usage(self._folder).free:
            raise NeuroplanError(f"{self._folder} has no room for {size / 1e9:.1f} GB of recording")
        with tempfile.TemporaryFile(dir=self._folder) as file:
            return np.memmap(file, dtype, "w+", shape=shape)

    def close(self) -> None:
        if self._file:
            self._file.close()
