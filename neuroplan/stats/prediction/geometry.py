"""Population geometry (RSA): do the trial types lie as far apart in a model as in the recorded cells?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.stats.arrays import Codes, Floats, ratio

from .held_out import Halves, group_totals

MOST_TYPES = 40


def cell_distances(halves: Halves, bins: NDArray[np.bool_], places: Codes) -> Floats:
    """(cell, pair): squared distances between types, from the product of two halves, so without bias.

    `places` is each type's position among those of all sessions, or −1. Pairs that a cell lacks are NaN.
    """
    kept = places >= 0
    seen = (halves.weights[bins][:, kept, 0] > 0).all(axis=0).astype(float)
    first, second = halves.means[bins][:, kept].mean(axis=0).swapaxes(0, 1) * seen

    def pairs(left: Floats, right: Floats) -> Floats:
        return left.transpose(2, 0, 1) @ right.transpose(2, 1, 0)

    half = pairs(first * second, seen) - pairs(first, second)
    return _as_pairs(ratio(half + half.swapaxes(1, 2), pairs(seen, seen), np.nan), places[kept])


def model_distances(patterns: Floats, places: Codes) -> Floats:
    """(1, pair): squared distances between the types' (predictor, type) patterns, scaled to a mean of 1."""
    known = ~np.isnan(patterns)
    centred = np.nan_to_num(patterns - ratio(np.nansum(patterns, 1), known.sum(1))[:, None])[:, places >= 0]
    products = centred.T @ centred
    distances = np.add.outer(np.diag(products), np.diag(products)) - 2 * products
    return _as_pairs(ratio(distances, distances.sum() / max(distances.size, 1))[None], places[places >= 0])


def geometry_table(
    cells: Floats, models: Mapping[str, Floats], groups: Codes, resamples: Floats, rng: np.random.Generator
) -> pd.DataFrame:
    """Each model's correlation with the cells' distances, pooled over sessions, and the noise ceiling."""
    used = (~np.isnan(cells)).any(axis=0)
    seen = ~np.isnan(cells[:, used])
    counts = group_totals(seen.astype(float), groups)

    def pooled(values: Floats, weights: Floats) -> Floats:
        return ratio(weights @ group_totals(np.where(seen, values[:, used], 0), groups), weights @ counts)

    recorded = pooled(cells, resamples)
    rows = []
    for name, values in models.items():
        r = _correlation(recorded, pooled(values, resamples), resamples @ counts)
        # Resampling adds noise to the distances and so lowers r: only its spread is used.
        margin = 1.96 * pd.Series(r[1:]).std()
        rows.append({"model": name, "r": r[0], "low": max(r[0] - margin, -1), "high": min(r[0] + margin, 1)})
    one = rng.permuted(np.tile(np.arange(len(counts)) % 2, (100, 1)), axis=1).astype(float)
    weights = np.minimum(one @ counts, (1 - one) @ counts)
    agreement = max(
        np.nan_to_num(_correlation(pooled(cells, one), pooled(cells, 1 - one), weights)).mean(), 0
    )
    # Spearman and Brown's step from half the sessions to all of them.
    ceiling = np.sqrt(2 * agreement / (1 + agreement)) if len(counts) > 1 else np.nan
    return pd.DataFrame([*rows, {"model": "ceiling", "r": ceiling}])


def _as_pairs(distances: Floats, places: Codes) -> Floats:
    square = np.full((len(distances), MOST_TYPES, MOST_TYPES), np.nan)
    square[:, places[:, None], places] = distances
    return square[:, *np.triu_indices(MOST_TYPES, 1)]


def _correlation(left: Floats, right: Floats, weights: Floats) -> Floats:
    total = weights.sum(axis=1, keepdims=True)
    a, b = (each - ratio((weights * each).sum(axis=1, keepdims=True), total) for each in (left, right))
    spread = np.sqrt((weights * a**2).sum(axis=1) * (weights * b**2).sum(axis=1))
    return ratio((weights * a * b).sum(axis=1), spread * (spread > 1e-12), np.nan)
