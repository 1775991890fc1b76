"""Periods of time, each a row of (start, stop) in seconds."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

Times = NDArray[np.float64]

# Spikes and events often share a sampling grid, so rounding must not decide which side of an edge one is on.
TOLERANCE = 1e-9
ALWAYS = np.array([[-np.inf, np.inf]])


def merge(periods: ArrayLike) -> Times:
    """The same time, as sorted periods that neither touch nor overlap."""
    rows = np.asarray(periods, dtype=np.float64).reshape(-1, 2)
    rows = rows[rows[:, 0] < rows[:, 1]]
    if not len(rows):
        return rows
    rows = rows[np.argsort(rows[:, 0])]
    reach = np.maximum.accumulate(rows[:, 1])
    gap = rows[1:, 0] > reach[:-1] + TOLERANCE
    return np.column_stack([rows[np.r_[True, gap], 0], reach[np.r_[gap, True]]])


def union(by_unit: Mapping[str, Times]) -> Times:
    """The time in any unit's periods."""
    distinct = {id(each): each for each in by_unit.values()}
    return merge(np.vstack([np.empty((0, 2)), *distinct.values()]))


def without(periods: ArrayLike, excluded: ArrayLike) -> Times:
    """The time in `periods` that is not in `excluded`."""
    return _gaps(np.vstack([_gaps(periods), merge(excluded)]))


def containing(merged: Times, starts: Times, stops: Times) -> NDArray[np.intp]:
    """For each span, the row of the merged period that holds all of it, or -1."""
    rows = np.searchsorted(merged[:, 0], starts + slack(starts), side="right") - 1
    ends = np.append(merged[:, 1], -np.inf)
    return np.where(stops - slack(stops) <= ends[rows], rows, -1)


def overlapping(merged: Times, spans: Times) -> NDArray[np.bool_]:
    """For each (start, stop), whether any of it lies in the merged periods."""
    return np.searchsorted(merged[:, 1], spans[:, 0]) < np.searchsorted(
        merged[:, 0], spans[:, 1], side="right"
    )


def slack(times: Times) -> Times:
    """`TOLERANCE`, or more on a clock that is so far along, as Unix time is, that its rounding is coarser."""
    return np.asarray(np.fmax(TOLERANCE, 2 * np.spacing(np.abs(times))))


def once_each[Result](function: Callable[[Times], Result], by_unit: Mapping[str, Times]) -> dict[str, Result]:
    """The function of each unit's periods. Many units share one array, and so share the result too."""
    distinct = {id(each): each for each in by_unit.values()}
    results = {key: function(each) for key, each in distinct.items()}
    return {unit: results[id(each)] for unit, each in by_unit.items()}


def _gaps(periods: ArrayLike) -> Times:
    return merge(np.r_[-np.inf, merge(periods).ravel(), np.inf])
