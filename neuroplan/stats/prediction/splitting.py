"""Divide a session's trials into parts that share no noise, and estimate contrasts from each."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neuroplan.stats.arrays import Codes, Floats, standardised

_HALVINGS = 10
_STRETCH = 20
_LEAST_SHARE = 0.12
"""A contrast is estimated only from trials that hold this share of all that define it."""


@dataclass(frozen=True)
class Splitting:
    """How trials are held out.

    Attributes:
        folds: The trials are divided into this many parts, and each is predicted from the rest.
        splits: How many times they are divided anew.
        stretches: Whether the parts are made of stretches of trials, or drawn at random within each type.
    """

    folds: int
    splits: int
    stretches: bool


class Contrasts:
    """Orthonormal combinations of the regressors, on the trials `rows` of a session.

    Slow drift is removed by a running mean over `span` trials. Each part of the trials has its own running
    mean, as a common one would carry noise from the trials that are fitted to those that are scored.

    Attributes:
        values: (trial, contrast).
        projection: (contrast, trial): gives the contrasts of anything that has a value on each trial.
        halves: (halving, half, contrast, trial): the same from each half of the trials alone.
        parts: (fit, trial): which trials each fit leaves out.
        fitted: (fit, contrast, trial): the projection from the other trials.
        held_out: (fit, contrast, trial): the left-out trials' products with the contrasts.
        shares: (fit, contrast, contrast): the contrasts' products with each other on those trials.
    """

    def __init__(self, regressors: Floats, rows: Codes, span: int) -> None:
        self._first, self._end = rows.searchsorted([rows - span // 2, rows + span // 2 + 1])
        scaled = standardised(regressors)
        detrended = self.detrended(scaled)
        power, directions = np.linalg.eigh(detrended.T @ detrended)
        kept = power > 1e-6 * len(rows)
        self.values: Floats = scaled @ directions[:, kept] / np.sqrt(power[kept])

    def detrended(self, series: Floats) -> Floats:
        """(trial, …) less its running mean."""
        return np.asarray(series - (self._nearby(series).T / (self._end - self._first)).T)

    def _nearby(self, series: NDArray[np.floating]) -> Floats:
        """(trial, …): the sum over the trials within half a span."""
        sums = np.zeros((len(series) + 1, *series.shape[1:]), series.dtype)
        np.cumsum(series, axis=0, out=sums[1:])
        return np.asarray(sums[self._end] - sums[self._first])

    def divide(self, types: Codes, splitting: Splitting, rng: np.random.Generator) -> None:
        """Work out the estimators."""
        self.projection = self._products(np.ones((1, len(types)), bool))[0][0]
        halves = _parts(types, 2, _HALVINGS, splitting.stretches, rng)
        estimators, known = (each.reshape(_HALVINGS, 2, *each.shape[1:]) for each in self._estimators(halves))
        # Only what both halves can estimate counts towards the ceiling.
        agreement, directions = np.linalg.eigh(known.sum(axis=1))
        both = (directions * (agreement > 2 - 1e-4)[:, None]) @ directions.swapaxes(1, 2)
        self.halves: Floats = both[:, None].astype(np.float32) @ estimators
        self.parts = _parts(types, splitting.folds, splitting.splits, splitting.stretches, rng)
        self.fitted = self._estimators(~self.parts)[0]
        products, shares = self._products(self.parts)
        # So that the sum over the fits stands for one pass through all the trials.
        passes = np.trace(shares.sum(axis=0)) / len(self.projection)
        self.held_out, self.shares = np.ascontiguousarray(products) / passes, shares / passes

    def _products(self, parts: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """On each part alone: the operators for the products with a detrended series, and the contrasts' own."""
        own = np.ascontiguousarray(parts.T[:, :, None], np.float32)
        counts = np.maximum(self._nearby(own), 1)
        values = own * self.values[:, None].astype(np.float32)
        basis = values - own * self._nearby(values) / counts
        operators = basis - own * self._nearby(basis / counts)
        return operators.transpose(1, 2, 0), basis.transpose(1, 2, 0) @ basis.swapaxes(0, 1)

    def _estimators(self, parts: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Least squares on each part alone, and the projections onto the contrasts that it can estimate."""
        operators, gram = self._products(parts)
        shares, directions = np.linalg.eigh(gram.astype(float))
        known = directions * (shares >= _LEAST_SHARE)[:, None]
        inverse = (known / np.maximum(shares, _LEAST_SHARE)[:, None]) @ known.swapaxes(1, 2)
        return inverse.astype(np.float32) @ operators, known @ known.swapaxes(1, 2)


def shuffled_stretches(trials: int, rng: np.random.Generator) -> Codes:
    """An order that keeps most neighbours together. One shift of all trials could bring blocks back into step."""
    cuts = rng.choice(np.arange(1, trials), min(max(2 * trials // _STRETCH, 20), trials - 1), replace=False)
    stretches = np.split(np.arange(trials), np.sort(cuts))
    return np.concatenate([stretches[each] for each in rng.permutation(len(stretches))])


def _parts(
    types: Codes, count: int, repeats: int, stretches: bool, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """(repeat × part, trial): the trials dealt out in stretches, or one at a time within each type."""
    order = np.arange(len(types))
    if stretches:
        length = max(min(_STRETCH, len(types) // (2 * count)), 1)
        dealt = (order + (np.arange(repeats)[:, None] + rng.random()) * length / repeats) // length
    else:
        ranks = np.array([np.lexsort((rng.random(len(types)), types)).argsort() for _ in range(repeats)])
        dealt = ranks + rng.integers(count, size=(repeats, 1))
    return np.asarray(dealt[:, None] % count == np.arange(count)[:, None]).reshape(-1, len(types))
