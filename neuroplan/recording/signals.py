"""Continuous signals, such as photometry and calcium traces, and their means in bins."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import periods
from .periods import Times

# A pause of more than this many usual sampling intervals is a gap, in which nothing was observed.
_LONGEST_PAUSE = 5


class Signal(NamedTuple):
    """One channel's samples. Channels that were sampled together share one array of times.

    Attributes:
        times: When each sample was taken, rising, in seconds on the session's clock.
        values: The samples, in the channel's own unit; NaN where one is missing.
    """

    times: Times
    values: NDArray[np.floating]


def sampled_together(signals: Mapping[str, Signal]) -> list[tuple[Times, list[str]]]:
    """Each distinct array of sample times, with the channels that share it."""
    groups: dict[int, tuple[Times, list[str]]] = {}
    for name, signal in signals.items():
        groups.setdefault(id(signal.times), (signal.times, []))[1].append(name)
    return list(groups.values())


def signal_means(signals: Mapping[str, Signal], edges: Times) -> dict[str, NDArray[np.float64]]:
    """Each channel's mean of the samples in half-open bins (trial, bin). A bin that reaches into a gap is NaN.

    A bin so narrow that it falls between two samples gets the line between them, read at its centre.
    """
    means = {}
    for times, names in sampled_together(signals):
        shared = _Bins(times, edges)
        for name in names:
            values = signals[name].values
            known = np.isfinite(values)
            means[name] = (
                shared.means(values) if known.all() else _Bins(times[known], edges).means(values[known])
            )
    return means


def sampled_periods(times: Times) -> Times:
    """The periods in which no sample is lacking: up to the moments when the next would have been due."""
    if len(times) < 2:
        return np.empty((0, 2))
    pauses = np.diff(times)
    interval = np.median(pauses)
    gap = pauses > _LONGEST_PAUSE * interval
    firsts, lasts = times[np.r_[True, gap]], times[np.r_[gap, True]]
    return np.column_stack([firsts - 0.99 * interval, lasts + 1.01 * interval])


class _Bins:
    """Which samples fall in each bin."""

    def __init__(self, times: Times, edges: Times) -> None:
        self._times = times
        self._before = np.searchsorted(times, edges - periods.slack(edges))
        self._sizes = np.diff(self._before)
        self._covered = periods.containing(sampled_periods(times), edges[:, :-1], edges[:, 1:]) >= 0
        self._between = self._covered & (self._sizes == 0)
        self._centres = (edges[:, :-1] + edges[:, 1:])[self._between] / 2

    def means(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        totals = np.zeros(len(values) + 1)
        np.cumsum(values, dtype=np.float64, out=totals[1:])
        means = np.diff(totals[self._before]) / np.maximum(self._sizes, 1)
        if self._between.any():
            means[self._between] = np.interp(self._centres, self._times, values)
        return np.where(self._covered, means, np.nan)
