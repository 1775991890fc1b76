"""Spike counts and mean rates in bins, on plain arrays. Bin edges are (trial, edge), in seconds."""

from collections.abc import Mapping, Sequence
from math import floor

import numpy as np
from numpy.typing import NDArray

from ..errors import NeuroplanError, require_number
from . import periods
from .periods import TOLERANCE, Times

Window = tuple[float, float]

MOST_BINS = 100_000


def window_edges(window: Window, width: float | None = None) -> Times:
    """The edges of the whole bins that fit in the window; without a width, the window is one bin."""
    if np.shape(window) != (2,):
        raise NeuroplanError(f"window must be (start, stop) in seconds, not {window!r}")
    start = require_number("the window's start", window[0])
    stop = require_number("the window's stop", window[1], above=start)
    if width is None:
        return np.array([start, stop])
    length = stop - start
    width = require_number("bin", width, least=length / MOST_BINS, most=length + TOLERANCE)
    return start + width * np.arange(floor((length + TOLERANCE) / width) + 1, dtype=np.float64)


def count_spikes(
    trains: Sequence[Times], observed: Mapping[str, Times], edges: Times, within: Times | None = None
) -> NDArray[np.float64]:
    """Counts (trial, bin, unit) in half-open bins, NaN in any bin that was not wholly observed.

    With `within`, a time per trial, only the observed period around that time serves the trial.
    """
    counts = np.empty((len(trains), len(edges), edges.shape[1] - 1))
    earlier = edges - periods.slack(edges)
    unobserved = periods.once_each(lambda each: _unobserved(each, edges, within), observed)
    for own, train, missing in zip(counts, trains, unobserved.values(), strict=True):
        before = np.searchsorted(train, earlier)
        np.subtract(before[:, 1:], before[:, :-1], out=own)
        own[missing] = np.nan
    return counts.transpose(1, 2, 0)


def mean_rates(rates: NDArray[np.float32], centres: Times, edges: Times) -> NDArray[np.float64]:
    """Means (trial, bin, pool) of rates sampled in even bins, NaN in any bin that they do not fill."""
    means = np.full((len(edges), edges.shape[1] - 1, rates.shape[2]), np.nan)
    if not len(centres):
        return means
    width = centres[1] - centres[0] if len(centres) > 1 else 2 * abs(centres[0])
    # In samples, rounded so that an edge that falls on a sample's edge leaves its neighbour out.
    places = np.round((edges - centres[0]) / width + 0.5, 5)
    inside = (places >= 0) & (places <= len(centres))
    # A trial at a time, so that rates on disk are never loaded whole.
    for trial in np.flatnonzero(inside.sum(axis=1) > 1):
        kept = np.flatnonzero(inside[trial])
        first = int(places[trial, kept[0]])
        place = places[trial, kept] - first
        below, above = place.astype(np.intp), np.ceil(place).astype(np.intp)
        samples = rates[trial, first : first + above[-1]]
        ended = np.isnan(samples)
        area = _running_sum(np.where(ended, 0, samples))
        area = area[below] + (place - below)[:, None] * (area[above] - area[below])
        holes = _running_sum(ended)
        filled = holes[above[1:]] == holes[below[:-1]]
        means[trial, kept[:-1]] = np.where(filled, np.diff(area, axis=0) / np.diff(place)[:, None], np.nan)
    return means


def _running_sum(samples: NDArray[np.generic]) -> NDArray[np.float64]:
    total = np.zeros((len(samples) + 1, samples.shape[1]))
    np.cumsum(samples, axis=0, dtype=np.float64, out=total[1:])
    return total


def _unobserved(observed: Times, edges: Times, within: Times | None) -> NDArray[np.bool_]:
    merged = periods.merge(observed)
    rows = periods.containing(merged, edges[:, :-1], edges[:, 1:])
    if within is not None:
        rows[rows != periods.containing(merged, within, within)[:, None]] = -1
    return rows < 0
