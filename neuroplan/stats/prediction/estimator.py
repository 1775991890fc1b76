"""The one estimator by which every model is fitted to a cell.

A cell's response is a weighted sum of the model's predictors, each seen through the filter bank. The weights
are their posterior mean, under a prior that is learned from the cells of other sessions:

- each kind of predictor has a variance, by matching moments (Haseman and Elston's regression);
- one predictor is the cell's main one, and the others are scaled down by `mixing`;
- all weights share a scale, as some cells are strongly tuned and most are not. Its distribution is fitted by EM.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, get_lapack_funcs, inv
from scipy.optimize import nnls
from scipy.special import softmax

from neuroplan.stats.arrays import Codes, Floats

from .predictors import Predictors
from .responses import Responses

_SCALES = np.geomspace(0.01, 100, 9)
_FILTERS_FOR_VARIANCES = 3
_MOST_FOLDS = 10
_FEW_CELLS, _FEW_PREDICTORS = 20, 60
_FLAT_SIGNAL = 100
_NEGLIGIBLE = 0.001
_UNSEEN = 0.002
"""A direction in which the prior's signal has less than this share of the noise's variance is left out."""
_EM_STEPS = 50
_RIDGE = 0.01
"""Makes kinds of predictor that are nearly alike share their variance."""


@dataclass(frozen=True)
class CellFit:
    """One cell's `weights` (fit, sum, filter) on the sums that a `mixture` (predictor, sum) makes of predictors."""

    mixture: NDArray[np.float32]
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

    def fit(self, regions: Collection[str | None] | None = None) -> list[CellFit]:
        """Each cell's weights on each split of its trials, from the predictors of these regions or of all."""
        variances, fits, evidence = self._variances(regions), [], []
        for cells, predictors, kinds, fold, members in self._blocks():
            mixture = predictors.merging(variances[fold, kinds])
            features = self._filtered(predictors.values @ mixture)
            for cell in members:
                products = _whitened(cells, cell, features, cells.estimates.fitted[cell])
                weights, logs = _posterior(*products, self.bank.shape[1], self.mixing)
                fits.append((mixture, weights))
                evidence.append(logs)
        shares = _scale_posteriors(np.array(evidence, float), self._folds).astype(np.float32)
        return [
            CellFit(mixture, np.einsum("sf,spkf->fpk", share, weights))
            for (mixture, weights), share in zip(fits, shares, strict=True)
        ]

    def predicted(self, fits: Mapping[int, CellFit]) -> Iterator[Floats]:
        """(fit, contrast, time) for each of these cells, by its number."""
        mixture = None
        for number, fit in fits.items():
            group, cell = self.places[number]
            if fit.mixture is not mixture:
                mixture, features = fit.mixture, self._filtered(self.predictors[group].values @ fit.mixture)
            yield np.tensordot(fit.weights, features, 2) * self.cells[group].envelope[cell]

    def explained(self, fits: Sequence[CellFit]) -> Floats:
        """(cell, time): how far the fits lower the squared error on the trials that they left out."""
        rows = []
        for (group, cell), predicted in zip(self.places, self.predicted(dict(enumerate(fits))), strict=True):
            held_out, shares = self.cells[group].estimates.held_out[cell], self.cells[group].shares
            rows.append(np.einsum("fct,fct->t", predicted, 2 * held_out - shares @ predicted))
        return np.array(rows, float)

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """Each cell's group, and its place there."""
        return [(group, cell) for group, each in enumerate(self.cells) for cell in range(len(each.units))]

    def _blocks(self) -> Iterator[tuple[Responses, Predictors, Codes, int, list[int]]]:
        """Each run of cells that share their predictors and their prior: with the kinds, the fold and their places."""
        cells = zip(self.places, self._folds.tolist(), strict=True)
        for (group, fold), run in groupby(cells, lambda each: (each[0][0], each[1])):
            members = [cell for (_, cell), _ in run]
            yield self.cells[group], self.predictors[group], self._kinds_by_group[group], fold, members

    def _filtered(self, values: NDArray[np.float32], filters: int | None = None) -> Floats:
        """(predictor, filter, contrast, time), from (contrast, input time, predictor)."""
        bank = self.bank[:, :filters].astype(np.float32)
        return np.ascontiguousarray(np.tensordot(values, bank, (1, 2)).transpose(1, 3, 0, 2))

    @cached_property
    def regions(self) -> dict[str, str | None]:
        """The region of each kind of predictor."""
        return {each.kind: each.region for group in self.predictors for each in group.members}

    @cached_property
    def _kinds_by_group(self) -> list[Codes]:
        numbers = {kind: number for number, kind in enumerate(self.regions)}
        return [
            np.array([numbers[each.kind] for each in group.members], np.intp) for group in self.predictors
        ]

    @cached_property
    def _folds(self) -> Codes:
        return self.groups % _MOST_FOLDS

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """For each fold, the normal equations of the variances, summed over the cells of the other folds."""
        shape = (self._folds.max() + 1, len(self.regions))
        overlaps, products = np.zeros((*shape, shape[1])), np.zeros(shape)
        for cells, predictors, kinds, fold, members in self._blocks():
            distinct, alike = np.unique(predictors.alike[0], return_inverse=True)
            features = self._filtered(predictors.values[..., distinct], _FILTERS_FOR_VARIANCES)
            counts = np.zeros((shape[1], len(distinct)))
            np.add.at(counts, (kinds, alike), 1)
            counts = counts.repeat(_FILTERS_FOR_VARIANCES, axis=1)
            for cell in members:
                gram, along = _whitened(cells, cell, features, cells.estimates.halves[cell])
                # Weighted as under a flat prior. Or what many predictors share would drown what one has alone.
                flat = _FLAT_SIGNAL / max(np.trace(gram), 1e-12)
                weighting = inv(np.eye(len(gram), dtype=np.float32) + flat * gram, check_finite=False)
                gram, along = weighting @ gram, weighting @ along
                # Or a few strongly tuned cells would set the prior of all.
                weight = 1 / (1 + (along**2).mean(axis=1).sum() / max(np.trace(gram), 1e-12))
                overlaps[fold] += weight * counts @ gram**2 @ counts.T
                products[fold] += weight * counts @ (along[:, 0::2] * along[:, 1::2]).mean(axis=1)
        return _from_other_folds(overlaps), _from_other_folds(products)

    def _variances(self, regions: Collection[str | None] | None) -> Floats:
        """(fold, kind): the prior variance of a weight. It is 0 for the kinds that add nothing."""
        allowed = np.array([regions is None or each in regions for each in self.regions.values()], bool)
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
    whitening, (contrasts, bins) = cells.whitening[cell], features.shape[2:]
    white = (features.reshape(-1, bins) @ (whitening * cells.envelope[cell]).T).reshape(-1, contrasts * bins)
    measured = (estimates.reshape(-1, bins) @ whitening.T).reshape(-1, contrasts * bins)
    return white @ white.T, white @ measured.T


def _posterior(gram: Floats, along: Floats, filters: int, mixing: float) -> tuple[Floats, Floats]:
    """Mean weights (scale, predictor, filter, fit), and the log evidence (scale, fit) against no tuning.

    The prior without a main predictor is diagonal in the eigenvectors of `gram`. Each choice of a main
    predictor then adds a term of low rank.
    """
    count, fits = len(gram) // filters, along.shape[1]
    if np.diag(gram).max(initial=0) <= _UNSEEN:
        return np.zeros((len(_SCALES), count, filters, fits)), np.zeros((len(_SCALES), fits))
    power, vectors = _leading_directions(gram)
    main = (_SCALES / (mixing**2 + (1 - mixing**2) / count)).astype(gram.dtype)
    shared, extra = (mixing**2 * main)[:, None], ((1 - mixing**2) * main)[:, None, None, None]
    shrink, rotated = 1 / (1 + shared * power), vectors.T @ along
    evidence = ((shared * shrink) @ rotated**2 + np.log(shrink).sum(axis=1, keepdims=True)) / 2
    left = shrink[:, :, None] * rotated
    blocks, by_main = vectors.reshape(count, filters, -1), (vectors @ left).reshape(-1, count, filters, fits)
    inner = (blocks * (power * shrink)[:, None, None]) @ blocks.swapaxes(1, 2)
    inverse, log_determinant = _inverses(np.eye(filters, dtype=gram.dtype) + extra * inner)
    own = extra * inverse @ by_main
    logs = (np.einsum("spkf,spkf->spf", own, by_main) - log_determinant[..., None]) / 2
    largest = logs.max(axis=1)
    odds = np.exp(logs - largest[:, None])
    own = (own * (odds / odds.sum(axis=1, keepdims=True))[:, :, None]).reshape(len(_SCALES), -1, fits)
    weights = own + shared[:, None] * (vectors @ (left - (power * shrink)[:, :, None] * (vectors.T @ own)))
    return weights.reshape(by_main.shape), evidence + largest + np.log(odds.mean(axis=1))


def _leading_directions(gram: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues and eigenvectors, without the half or so that the data cannot see. A pivoted Cholesky finds those."""
    pivoted = get_lapack_funcs("pstrf", [gram])
    factor, order, rank, _ = pivoted(gram, tol=max(_UNSEEN, 1e-5 * np.diag(gram).max()))
    root = np.triu(factor[:rank])[:, order.argsort()]
    power, rotation = eigh(root @ root.T, driver="evd", check_finite=False)
    vectors = root.T @ rotation
    return power.clip(0), vectors / np.linalg.norm(vectors, axis=0)


def _inverses(matrices: Floats) -> tuple[Floats, Floats]:
    """Of many small positive definite matrices, with their log determinants. One at a time is several times slower."""
    swept, logs = np.moveaxis(matrices, (-2, -1), (0, 1)).copy(), np.zeros_like(matrices[..., 0, 0])
    for k in range(len(swept)):
        pivot, column = swept[k, k].copy(), swept[:, k] / swept[k, k]
        swept -= column[:, None] * swept[k]
        swept[k], swept[:, k], swept[k, k] = column, column, -1 / pivot
        logs += np.log(pivot)
    return np.ascontiguousarray(np.moveaxis(-swept, (0, 1), (-2, -1))), logs


def _scale_posteriors(evidence: Floats, folds: Codes) -> Floats:
    """(cell, scale, fit), from the log evidence, under the scales' distribution among the other folds' cells."""
    likelihood = softmax(evidence, axis=1) + 1e-30
    rows = likelihood.swapaxes(1, 2).reshape(-1, len(_SCALES))
    is_other = folds.repeat(evidence.shape[2]) != np.arange(folds.max() + 1)[:, None]
    priors = np.full((len(is_other), len(_SCALES)), 1 / len(_SCALES))
    for _ in range(_EM_STEPS):
        # One more cell, spread over the scales, keeps any from being ruled out.
        priors = priors * (is_other / (priors @ rows.T) @ rows) / evidence.shape[2] + 1 / len(_SCALES)
        priors /= priors.sum(axis=1, keepdims=True)
    joint = likelihood * priors[folds, :, None]
    return np.asarray(joint / joint.sum(axis=1, keepdims=True))
