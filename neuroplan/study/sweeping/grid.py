"""The points of a sweep. They are made one at a time, so that a large grid starts at once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import permutations, product
from math import prod
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_count
from neuroplan.study.paths import covers

MOST_POINTS = 100_000
_MOST_CORNERS = 16
_MOST_TRIED = 50
Point = dict[str, Any]


class Grid:
    """Every combination of some values by path. The last path changes fastest."""

    def __init__(self, values: Mapping[str, Collection[Any]]) -> None:
        if not isinstance(values, Mapping) or not values:
            raise NeuroplanError(
                'the grid is empty; it needs values for at least one path, such as "circuit.gain"'
            )
        for path, listed in values.items():
            if not isinstance(listed, list | tuple | range | np.ndarray | pd.Series) or len(listed) == 0:
                raise NeuroplanError(f"sweep: {path} must have a list of values, not {listed!r:.60}")
        for inner, outer in permutations(values, 2):
            if covers(outer, inner):
                raise NeuroplanError(f"sweep: {inner} is a part of {outer}; vary only one of them")
        size = prod(map(len, values.values()))
        self.size = require_count("the number of points in the grid", size, most=MOST_POINTS)
        self.axes = {
            path: listed.tolist() if isinstance(listed, np.ndarray) else list(listed)
            for path, listed in values.items()
        }

    def __getitem__(self, number: int) -> Point:
        places = np.unravel_index(number, [len(values) for values in self.axes.values()])
        return {path: values[place] for (path, values), place in zip(self.axes.items(), places, strict=True)}

    def telling_points(self) -> Iterator[Point]:
        """The few points at which a bad value would show: the corners, and each path's telling values."""
        telling = {path: _telling(values) for path, values in self.axes.items()}
        corners = Grid({path: values[:2] for path, values in telling.items()})
        first = {path: values[0] for path, values in telling.items()}
        yield from (corners[number] for number in range(min(corners.size, _MOST_CORNERS)))
        skipped = 2 if corners.size <= _MOST_CORNERS else 1
        yield from (first | {path: value} for path, values in telling.items() for value in values[skipped:])

    def labels(self) -> pd.DataFrame:
        """A row for each point, and a column for each path."""
        cells = [
            [each if each is None or np.isscalar(each) else _label(each) for each in axis]
            for axis in self.axes.values()
        ]
        return pd.DataFrame(product(*cells), columns=list(self.axes))


def _label(value: object) -> str:
    return str(getattr(value, "__name__", None) or repr(value))


def _telling(values: Sequence[Any]) -> list[Any]:
    """Limits are ranges, so the least and the greatest number of each type stand for all that lie between."""
    numeric = [kind for kind in dict.fromkeys(map(type, values)) if issubclass(kind, Real)]
    telling = []
    for kind in numeric:
        numbers: list[Any] = [each for each in values if type(each) is kind]
        # Unlike min and max, these pick out a NaN.
        telling += [numbers[at] for at in dict.fromkeys([np.argmin(numbers), np.argmax(numbers)])]
    others = {repr(each): each for each in values if type(each) not in numeric}
    return telling + list(others.values())[:: 1 + len(others) // _MOST_TRIED]
