"""Arithmetic on arrays of trials in which some values are missing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


class Moments(NamedTuple):
    """Of the known values in each group: their `counts`, `means` (NaN if none) and `squares` about the means."""

    counts: Floats
    means: Floats
    squares: Floats


def group_moments(codes: Codes, values: Floats, groups: int) -> Moments:
    """(group, …) from (trial, …). Code −1 is no group."""
    members, seen = (codes == np.arange(groups)[:, None]).astype(float), ~np.isnan(values)
    known = np.where(seen, values, 0)
    counts, sums, squares = (np.tensordot(members, each, 1) for each in (seen, known, known**2))
    return Moments(counts, ratio(sums, counts, np.nan), (squares - ratio(sums**2, counts)).clip(0))


def anova(moments: Moments, fewest: int) -> Floats:
    """One-way p for each column, over the groups with at least the `fewest` trials."""
    kept = moments.counts >= fewest
    counts, means = moments.counts * kept, np.where(kept, moments.means, 0)
    kinds, trials = kept.sum(axis=0), counts.sum(axis=0)
    overall = ratio((counts * means).sum(axis=0), trials)
    between = ratio((counts * (means - overall) ** 2).sum(axis=0), kinds - 1)
    within = ratio((moments.squares * kept).sum(axis=0), trials - kinds)
    return np.asarray(fdtrc(kinds - 1, trials - kinds, between / np.maximum(within, 1e-9)))


def ratio(top: NDArray[Any], bottom: NDArray[Any], otherwise: float = 0.0) -> Floats:
    """`top / bottom` where `bottom` is positive."""
    result = np.full(np.broadcast(top, bottom).shape, otherwise)
    return np.asarray(np.divide(top, bottom, out=result, where=bottom > 0))


def known_mean(values: Floats, axis: int | tuple[int, ...] = 0, otherwise: float = 0.0) -> Floats:
    """The mean of the finite values, where there are any."""
    known = np.isfinite(values)
    return ratio(np.where(known, values, 0).sum(axis), known.sum(axis), otherwise)


def centred(values: Floats) -> Floats:
    """(trial, …) less the mean over the trials, which a missing value counts as."""
    return np.where(np.isfinite(values), values - known_mean(values), 0)


def standardised(values: Floats) -> Floats:
    """(trial, column) as z-scores. A constant column becomes 0, whatever rounding makes of its SD."""
    return ratio(values - values.mean(axis=0), values.std(axis=0) * (np.ptp(values, axis=0) > 0))


def same_trials(usable: NDArray[np.bool_]) -> Iterator[tuple[NDArray[np.bool_], Codes]]:
    """From a (trial, unit) mask: each set of usable trials, with the units that share it."""
    sharing: dict[bytes, list[int]] = {}
    for unit, kept in enumerate(usable.T):
        sharing.setdefault(kept.tobytes(), []).append(unit)
    return ((usable[:, units[0]], np.array(units)) for units in sharing.values())
