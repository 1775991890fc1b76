"""The held-out score: how much of a cell's reliable, type-dependent response a model predicts.

Each trial type is split into halves, Y₁ and Y₂. On the first, a model gets one of its predictors and one
gain, which makes p. The score is Σ(2⟨p,Y₂⟩ − ⟨p,p⟩) / Σ⟨Y₁,Y₂⟩ over cells, so that 1 is the noise ceiling.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from neuroplan.stats.arrays import Codes, Floats, anova, group_sums, ratio

_FEWEST_IN_A_HALF = 2
_SCREEN_LEVEL = 0.01


@dataclass(frozen=True)
class Halves:
    """Cells' mean responses in both halves of each split, as (time, type, half, split, cell).

    `means` are in single-trial SDs, less each bin's mean over types. `weights` are trial counts, or 0 where
    a half has too few. `common` is each cell's reliable variance that does not depend on the type, and
    `admitted` says in which (half, split, cell) a model may be fitted at all.
    """

    means: Floats
    weights: Floats
    common: Floats
    admitted: NDArray[np.bool_]

    @property
    def ceiling(self) -> Floats:
        """⟨Y₁,Y₂⟩ as (time, cell)."""
        return np.asarray((self.weights[:, :, 0] * self.means.prod(axis=2)).sum(axis=1).mean(axis=1))

    def admitting(self, admitted: NDArray[np.bool_]) -> "Halves":
        return replace(self, admitted=admitted)


@dataclass(frozen=True)
class Projection:
    """⟨p,Y⟩ and ⟨p,p⟩ for each predictor before any gain, as (time, predictor, half, split, cell)."""

    products: Floats
    lengths: Floats
    admitted: NDArray[np.bool_]

    def times(self, course: Floats) -> "Projection":
        """The same predictors multiplied by a time course, (time, cell) or (time, 1)."""
        factor = course[:, None, None, None]
        return Projection(self.products * factor, self.lengths * factor**2, self.admitted)


def split_trials(types: Codes, splits: int, stretches: bool, rng: np.random.Generator) -> NDArray[np.bool_]:
    """(split, trial): which trials go to the second half.

    With `stretches` the halves are separate stretches of the session, which share no drift.
    """
    count = len(types)
    if stretches:
        cuts = (np.arange(splits)[:, None] + rng.random()) * count / (2 * splits)
        return np.asarray((np.arange(count) + cuts) % count >= count / 2)
    second = np.empty((splits, count), bool)
    for row in second:
        row[np.lexsort((rng.random(count), types))] = (np.arange(count) + rng.integers(2)) % 2
    return second


def halve(rates: Floats, types: Codes, kinds: int, second: NDArray[np.bool_]) -> Halves:
    """From (trial, time, cell) rates, NaN where unobserved, and each trial's type (−1 for none)."""
    scaled = ratio(rates, _single_trial_sd(rates[types >= 0]), np.nan)
    both = [group_sums(np.where(types >= 0, 2 * types + half, -1), scaled, 2 * kinds) for half in second]
    counts, sums = (
        np.array(each).reshape(len(second), kinds, 2, *rates.shape[1:]).transpose(3, 1, 2, 0, 4)
        for each in zip(*both, strict=True)
    )
    weights = counts.sum(axis=2, keepdims=True) * (counts >= _FEWEST_IN_A_HALF).all(axis=2, keepdims=True)
    means = ratio(sums, counts)
    totals = weights.sum(axis=1, keepdims=True)
    over_types = ratio((weights * means).sum(axis=1, keepdims=True), totals)
    changes = over_types - ratio((totals * over_types).sum(axis=0), totals.sum(axis=0))
    common = (totals[:, :, 0] * changes.prod(axis=2)).sum(axis=(0, 1)).mean(axis=0)
    admitted = np.ones(means.shape[2:], bool)
    return Halves(np.ascontiguousarray(means - over_types), np.ascontiguousarray(weights), common, admitted)


def depends_on_type(rates: Floats, types: Codes, kinds: int, second: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(half, split, cell): whether an ANOVA of (trial, cell) rates in that half alone finds an effect."""
    halves = [[np.where(half == which, types, -1) for half in second] for which in (False, True)]
    return np.array([[anova(codes, rates, kinds, 1) < _SCREEN_LEVEL for codes in each] for each in halves])


def project(halves: Halves, predictors: Floats) -> Projection:
    """Onto (time, predictor, type) predictors, which are centred over types as the cells are.

    Where a predictor is NaN it predicts no difference from the other types.
    """
    bins, kinds = halves.means.shape[:2]
    known = ~np.isnan(predictors)
    # Centred once beforehand, so that rounding errors cannot pass for a pattern.
    values = np.where(known, predictors - ratio(np.nansum(predictors, 2), known.sum(2))[..., None], 0)
    values *= np.abs(values) > 1e-6 * np.abs(np.nan_to_num(predictors)).max(axis=2, keepdims=True)

    def over_types(left: Floats, right: Floats) -> Floats:
        return (left @ right.reshape(bins, kinds, -1)).reshape(bins, left.shape[1], *right.shape[2:])

    weights = halves.weights
    squares = over_types(values**2, weights)
    lengths = squares - ratio(over_types(values, weights) ** 2, weights.sum(axis=1, keepdims=True))
    products = over_types(values, weights * halves.means)
    return Projection(products, lengths * (lengths > 1e-9 * squares), halves.admitted)


def explain(projection: Projection) -> tuple[Floats, Codes]:
    """2⟨p,Y₂⟩ − ⟨p,p⟩ as (time, cell), and the predictor chosen for each (half, split, cell)."""
    products, lengths = projection.products, projection.lengths
    gains = ratio(products.sum(axis=0), lengths.sum(axis=0))
    chosen = (gains * products.sum(axis=0)).argmax(axis=0)
    gain = _pick(gains[None], chosen) * projection.admitted
    explained = 2 * gain * _pick(products[:, :, ::-1], chosen) - gain**2 * _pick(lengths, chosen)
    return explained.mean(axis=(1, 2)), chosen


def course_evidence(projection: Projection) -> Floats:
    """(cell, time, time): the product of the halves' tuning time courses, for the cell's best predictor."""
    slopes = ratio(projection.products, np.sqrt(projection.lengths))
    chosen = (slopes**2).sum(axis=0).argmax(axis=0)
    products = np.einsum("ahsc,bhsc->cab", _pick(slopes, chosen), _pick(slopes[:, :, ::-1], chosen))
    return np.asarray(products + products.swapaxes(1, 2))


def learned_courses(evidence: Floats, groups: Codes, fallback: Floats) -> Floats:
    """(time, cell): the one time course that best fits the cells of the other groups."""
    others = from_other_groups(evidence, groups) + 1e-9 * np.outer(fallback, fallback)
    return np.asarray(np.linalg.eigh(others)[1][groups, :, -1].T)


def from_other_groups(values: Floats, groups: Codes) -> Floats:
    """For each group, the sum of `values` (cell, …) over the cells that are not in it."""
    own = group_totals(values, groups)
    return np.asarray(own.sum(axis=0) - own)


def group_totals(values: Floats, groups: Codes) -> Floats:
    """The sum of `values` (cell, …) over the cells of each group."""
    totals = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.add.at(totals, groups, values)
    return totals


def _pick(values: Floats, chosen: Codes) -> Floats:
    return np.take_along_axis(values, chosen[None, None], axis=1)[:, 0]


def _single_trial_sd(rates: Floats) -> Floats:
    seen = (~np.isnan(rates)).sum(axis=(0, 1))
    mean = ratio(np.nansum(rates, axis=(0, 1)), seen)
    return np.sqrt(ratio(np.nansum((rates - mean) ** 2, axis=(0, 1)), seen))
