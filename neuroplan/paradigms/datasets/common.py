"""What the loaders share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroplan.errors import NeuroplanError
from neuroplan.recording import periods
from neuroplan.recording.files import AnyPath
from neuroplan.recording.periods import Times


def locate(name: str, folder: AnyPath, landmark: str) -> Path:
    """The set's own folder, given either it or the folder that holds all sets."""
    for root in (Path(folder) / name, Path(folder)):
        if any(root.glob(landmark)):
            return root
    raise NeuroplanError(f"{folder}: holds no {landmark}; `neuroplan data {name}` downloads the set")


def read_mat(path: Path, *variables: str, simplify: bool = True) -> dict[str, Any]:
    """The named variables of a MATLAB file. Reading the others too can take a hundred times as long."""
    from scipy.io import loadmat

    content: dict[str, Any] = loadmat(path, variable_names=variables, simplify_cells=simplify)
    for variable in variables:
        if variable not in content:
            raise NeuroplanError(f"has no variable {variable!r}")
    return content


def first_times(trials: ArrayLike, events: NDArray[Any], *codes: int) -> NDArray[np.float64]:
    """Each trial's first time with one of the codes, or NaN. `events` has rows of (trial, code, time)."""
    rows = events[np.isin(events[:, 1], codes)]
    numbers, first = np.unique(rows[:, 0], return_index=True)
    places = np.searchsorted(numbers, trials)
    found = np.append(numbers, np.nan)[places] == trials
    return np.where(found, np.append(rows[first, 2], np.nan)[places], np.nan)


def named(codes: ArrayLike, names: Mapping[Any, str]) -> list[str | None]:
    """The name of each code; missing where it has none."""
    return [names.get(code) for code in np.asarray(codes).tolist()]


def held(train: Times, start: float, stop: float, longest_silence: float) -> Times:
    """The periods between `start` and `stop` in which a cell was held: all but its implausible silences."""
    marks = np.sort(np.r_[start, train, stop])
    lost = np.flatnonzero(np.diff(marks) > longest_silence)
    return periods.without([(start, stop)], np.column_stack([marks[lost], marks[lost + 1]]))
