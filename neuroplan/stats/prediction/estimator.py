"""The one estimator by which every model is fitted to a cell.

A cell's response is a weighted sum of the model's predictors, each seen through the filter bank. The weights
are their posterior mean, under a prior that is learned from the cells of other sessions:

- each kind of predictor has a variance, by matching moments (Haseman and Elston's regression);
- one predictor is the cell's main one, and the others are scaled down by `mixing`;
- all weights share a scale, as some cells are strongly tuned and most are not. Its distribution is fitted by EM.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import logsumexp, softmax

from neuroplan.stats.arrays import Codes, Floats

from .predictors import Predictors
from .responses import Responses

_SCALES = np.geomspace(0.01, 100, 9)
_FILTERS_FOR_VARIANCES = 3
_MOST_FOLDS = 10
_FEW_CELLS, _FEW_PREDICTORS = 20, 60
_FLAT_SIGNAL = 100
_NEGLIGIBLE = 0.004
_EM_STEPS = 50
_RIDGE = 0.01
"""Makes kinds of predictor that are nearly alike share their variance."""


@dataclass(frozen=True)
class CellFit:
    """One cell's `weights` (fit, predictor, filter) on those of a model's predictors that are `used`."""

    used: Codes
    weights: Floats


@dataclass(frozen=True)
class Estimator:
    """A model's predictors, opposite the cells of one region.

    Attributes:
        cells, predictors: For each group of cells, its responses and the model's reduced predictors.
        bank: From `filter_bank`.
        mixing: As in `CellVariety`.
        groups: For each cell, its session or other group. Its prior is learned from other groups only.
    """

    cells: Sequence[Responses]
    predictors: Sequence[Predictors]
    bank: Floats
    mixing: float
    groups: Codes

    def fit(self, regions: Collection[str] | None = None) -> list[CellFit]:
        """Each cell's weights on each split of its trials, from the predictors of these regions or of all."""
        variances, by_scale, evidence = self._variances(regions), [], []
        for cells, cell, kinds, features, fold in self._features():
            used = np.flatnonzero(variances[fold, kinds])
            prior = np.sqrt(variances[fold, kinds[used]], dtype=np.float32)[:, None]
            products = _whitened(cells, cell, features[:, :, used] * prior, cells.estimates.fitted[cell])
            weights, logs = _posterior(*products, features.shape[3], self.mixing)
            by_scale.append((used, weights.astype(np.float32) * prior))
            evidence.append(logs)
        shares = _scale_posteriors(np.array(evidence), self._folds).astype(np.float32)
        return [
            CellFit(used, np.einsum("sf,sfpk->fpk", share, weights))
            for (used, weights), share in zip(by_scale, shares, strict=True)
        ]

    def predictions(self, fits: Sequence[CellFit]) -> Iterator[tuple[Responses, int, Floats]]:
        """For each cell, its group, its place in it, and the (fit, contrast, time) that `fits` predict."""
        for (cells, cell, _, features, _), fit in zip(self._features(), fits, strict=True):
            predicted = np.tensordot(fit.weights, features[:, :, fit.used], ((1, 2), (2, 3)))
            yield cells, cell, predicted * cells.envelope[cell]

    def explained(self, fits: Sequence[CellFit]) -> Floats:
        """(cell, time): how far the fits lower the squared error on the trials that they left out."""
        return np.array(
            [
                (predicted * (2 * cells.estimates.held_out[cell] - cells.shares @ predicted)).sum(axis=(0, 1))
                for cells, cell, predicted in self.predictions(fits)
            ],
            float,
        )

    def _features(self, filters: int | None = None) -> Iterator[tuple[Responses, int, Codes, Floats, int]]:
        """For each cell: its group and place, the predictors' kinds, their filtered values, and its fold.

        The values are (contrast, time, predictor, filter).
        """
        bank, folds = self.bank[:, :filters].astype(np.float32), iter(self._folds.tolist())
        for cells, predictors, kinds in zip(self.cells, self.predictors, self._kinds_by_group, strict=True):
            filtered: Floats = np.asarray(bank.reshape(-1, bank.shape[2]) @ predictors.values)
            features = filtered.reshape(len(filtered), *bank.shape[:2], len(kinds)).swapaxes(2, 3).copy()
            yield from ((cells, cell, kinds, features, int(next(folds))) for cell in range(len(cells.units)))

    @cached_property
    def _kinds(self) -> pd.Series:
        """The region of each kind of predictor."""
        return pd.concat(each.table for each in self.predictors).groupby("kind", sort=False)["region"].first()

    @cached_property
    def _kinds_by_group(self) -> list[Codes]:
        return [self._kinds.index.get_indexer(pd.Index(each.table["kind"])) for each in self.predictors]

    @cached_property
    def _folds(self) -> Codes:
        return self.groups % _MOST_FOLDS

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """For each fold, the normal equations of the variances, summed over the cells of the other folds."""
        shape = (self._folds.max() + 1, len(self._kinds))
        overlaps, products = np.zeros((*shape, shape[1])), np.zeros(shape)
        for cells, cell, kinds, features, fold in self._features(_FILTERS_FOR_VARIANCES):
            members = np.repeat(kinds, _FILTERS_FOR_VARIANCES) == np.arange(shape[1])[:, None]
            gram, along = _whitened(cells, cell, features, cells.estimates.halves[cell])
            # Weighted as under a flat prior. Or what many predictors share would drown what one has alone.
            weighting = np.linalg.inv(np.eye(len(gram)) + _FLAT_SIGNAL * gram / max(np.trace(gram), 1e-12))
            gram, along = weighting @ gram, along @ weighting
            # Or a few strongly tuned cells would set the prior of all.
            weight = 1 / (1 + (along**2).mean(axis=0).sum() / max(np.trace(gram), 1e-12))
            overlaps[fold] += weight * members @ gram**2 @ members.T
            products[fold] += weight * members @ (along[0::2] * along[1::2]).mean(axis=0)
        return _from_other_folds(overlaps), _from_other_folds(products)

    def _variances(self, regions: Collection[str] | None) -> Floats:
        """(fold, kind): the prior variance of a weight. It is 0 for the kinds that add nothing."""
        allowed = np.ones(len(self._kinds), bool) if regions is None else self._kinds.isin(regions).to_numpy()
        # A fit to every predictor of a large model takes a second for each cell.
        is_small = max(map(len, self._kinds_by_group)) <= _FEW_PREDICTORS
        variances = np.zeros((self._folds.max() + 1, len(allowed)))
        for fold, (overlap, product) in enumerate(zip(*self._moments, strict=True)):
            if (kept := allowed & (np.diag(overlap) > 0)).any():
                size = np.sqrt(np.diag(overlap)[kept])
                root = np.linalg.cholesky(
                    overlap[np.ix_(kept, kept)] / np.outer(size, size) + _RIDGE * np.eye(len(size))
                )
                shares = nnls(root.T, np.linalg.solve(root, product[kept] / size))[0]
                variances[fold, kept] = shares * (shares > _NEGLIGIBLE * shares.sum()) / size
            if (self._folds != fold).sum() < (_FEW_CELLS if is_small else 2):
                # So few may lack a kind of cell altogether, so every kind keeps a variance near that of the noise.
                variances[fold, allowed] += 1 / np.median([each.used.sum() for each in self.cells])
        return variances


def _from_other_folds(totals: Floats) -> Floats:
    return np.asarray(totals.sum(axis=0) - totals)


def _whitened(cells: Responses, cell: int, features: Floats, estimates: Floats) -> tuple[Floats, Floats]:
    """The whitened features' products with each other, and with each of the cell's (…, contrast, time) estimates."""
    whitening, (contrasts, bins, predictors, filters) = cells.whitening[cell], features.shape
    white = (whitening * cells.envelope[cell]) @ features.reshape(contrasts, bins, predictors * filters)
    white = white.reshape(contrasts * bins, predictors * filters)
    along = (estimates.reshape(-1, bins) @ whitening.T).reshape(-1, len(white)) @ white
    return (white.T @ white).astype(float), along.astype(float)


def _posterior(gram: Floats, along: Floats, filters: int, mixing: float) -> tuple[Floats, Floats]:
    """Mean weights (scale, fit, predictor, filter), and the log evidence (scale, fit) against no tuning.

    The prior without a main predictor is diagonal in the eigenvectors of `gram`. Each choice of a main
    predictor then adds a term of low rank.
    """
    count = len(gram) // filters
    if not count:
        return np.zeros((len(_SCALES), len(along), 0, filters)), np.zeros((len(_SCALES), len(along)))
    power, vectors = np.linalg.eigh(gram)
    power = power.clip(0)
    main = _SCALES / (mixing**2 + (1 - mixing**2) / count)
    shared, extra = (mixing**2 * main)[:, None], ((1 - mixing**2) * main)[:, None, None, None]
    shrink, rotated = 1 / (1 + shared * power), vectors.T @ along.T
    evidence = ((shared * shrink) @ rotated**2 + np.log(shrink).sum(axis=1, keepdims=True)) / 2
    left = vectors @ (shrink[:, :, None] * rotated)
    blocks = vectors.reshape(count, filters, -1)
    inner = np.eye(filters) + extra * ((blocks * (power * shrink)[:, None, None]) @ blocks.swapaxes(1, 2))
    by_main = left.reshape(len(_SCALES), count, filters, -1)
    own = extra * np.linalg.inv(inner) @ by_main
    logs = ((own * by_main).sum(axis=2) - np.linalg.slogdet(inner)[1][..., None]) / 2
    own = (own * softmax(logs, axis=1)[:, :, None]).reshape(left.shape)
    weights = own + shared[:, None] * (left - vectors @ ((power * shrink)[:, :, None] * (vectors.T @ own)))
    return weights.swapaxes(1, 2).reshape(len(_SCALES), -1, count, filters), evidence + logsumexp(
        logs, axis=1
    ) - np.log(count)


def _scale_posteriors(evidence: Floats, folds: Codes) -> Floats:
    """(cell, scale, fit), from the log evidence, under the scales' distribution among the other folds' cells."""
    likelihood = softmax(evidence, axis=1) + 1e-30
    posteriors = np.empty_like(likelihood)
    for fold in np.unique(folds):
        others = likelihood[folds != fold].swapaxes(1, 2).reshape(-1, len(_SCALES))
        prior = np.full(len(_SCALES), 1 / len(_SCALES))
        for _ in range(_EM_STEPS):
            # One more cell, spread over the scales, keeps any from being ruled out.
            prior = prior * (others.T @ (1 / (others @ prior))) / evidence.shape[2] + 1 / len(_SCALES)
            prior /= prior.sum()
        joint = likelihood[folds == fold] * prior[:, None]
        posteriors[folds == fold] = joint / joint.sum(axis=1, keepdims=True)
    return posteriors
