"""Arithmetic on arrays of trials in which some values are missing."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


def group_sums(codes: Codes, values: Floats, groups: int) -> tuple[Floats, Floats]:
    """Counts and sums of the values that are not NaN, over the rows of each group. Code −1 is no group."""
    members = (codes == np.arange(groups)[:, None]).astype(float)
    flat = values.reshape(len(values), np.prod(values.shape[1:], dtype=int))
    seen = ~np.isnan(flat)
    shape = (groups, *values.shape[1:])
    return (members @ seen).reshape(shape), (members @ np.where(seen, flat, 0)).reshape(shape)


def anova(codes: Codes, rates: Floats, groups: int, fewest: int) -> Floats:
    """One-way p for each column of `rates`, over the groups with at least the `fewest` trials."""
    counts, sums = group_sums(codes, rates, groups)
    kept = counts >= fewest
    squares = (group_sums(codes, rates**2, groups)[1] * kept).sum(axis=0)
    explained = ratio(sums**2, counts * kept).sum(axis=0)
    kinds, trials, total = kept.sum(axis=0), (counts * kept).sum(axis=0), (sums * kept).sum(axis=0)
    between = ratio(np.maximum(explained - ratio(total**2, trials), 0), kinds - 1)
    within = ratio(squares - explained, trials - kinds)
    return np.asarray(fdtrc(kinds - 1, trials - kinds, between / np.maximum(within, 1e-9)))


def ratio(top: Floats, bottom: Floats, otherwise: float = 0.0) -> Floats:
    """`top / bottom` where `bottom` is positive."""
    result = np.full(np.broadcast(top, bottom).shape, otherwise)
    return np.asarray(np.divide(top, bottom, out=result, where=bottom > 0))


def same_trials(usable: NDArray[np.bool_]) -> Iterator[tuple[NDArray[np.bool_], Codes]]:
    """From a (trial, unit) mask: each set of usable trials, with the units that share it."""
    sharing: dict[bytes, list[int]] = {}
    for unit, kept in enumerate(usable.T):
        sharing.setdefault(kept.tobytes(), []).append(unit)
    return ((usable[:, units[0]], np.array(units)) for units in sharing.values())


def group_totals(values: Floats, groups: Codes) -> Floats:
    """The sum of `values` (cell, …) over the cells of each group."""
    totals = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.add.at(totals, groups, values)
    return totals
