"""Population geometry (RSA): do the trial types lie as far apart in a model as in the recorded cells?"""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from neuroplan.stats.arrays import Codes, Floats, group_moments, ratio

from .filters import input_times
from .scoring import Contest

_MOST_TYPES = 40
_FEWEST_FOR_A_CEILING = 10
"""Sessions or cells. Halves of fewer disagree because their cells differ, and that is no limit on a model."""
_RESAMPLES = 300
"""Enough for a standard deviation, which is all that is taken from them."""


def geometry(contest: Contest, rng: np.random.Generator) -> pd.DataFrame:
    """Each model's correlation with the cells' distances in the span of the phases, and the noise ceiling."""
    design, frequencies = contest.design, Counter[str]()
    for session in {each.session.name: each.session for each in contest.entries}.values():
        frequencies.update(session.names.to_numpy()[session.codes[session.codes >= 0]])
    commonest = pd.Index([name for name, _ in frequencies.most_common(_MOST_TYPES)])
    times = input_times(design)[design.event]
    inputs = np.flatnonzero((times >= design.span[0]) & (times < design.span[1]))
    cells: list[Floats] = []
    models: dict[str, list[Floats]] = {name: [] for name in contest.estimators}
    for entry in contest.entries:
        session, own = entry.session, entry.cells
        types = group_moments(session.codes[own.used], own.contrasts, len(session.names)).means
        places = commonest.get_indexer(session.names)
        kept = (places >= 0) & np.isfinite(types[:, 0])
        # Two halves' product has no bias from noise.
        in_span = own.estimates.halves[..., design.bins_in(design.span)].mean(axis=-1)
        halves = types[kept] @ in_span.transpose(2, 0, 3, 1)
        cells.append(_distances(halves[0], halves[1], places[kept]))
        for name, predictors in entry.models.items():
            patterns = (types[kept] @ predictors.values[:, inputs].mean(axis=1))[None]
            distances = _distances(patterns, patterns, places[kept])
            scaled = ratio(distances, np.nansum(distances, axis=1) / max(np.isfinite(distances).sum(), 1))
            models[name].append(scaled.repeat(len(own.units), axis=0))
    joined = {name: np.concatenate(each) for name, each in models.items()}
    return _table(np.concatenate(cells), joined, contest.groups, contest.resamples[:_RESAMPLES], rng)


def _distances(first: Floats, second: Floats, places: Codes) -> Floats:
    """(row, pair): squared distances between the types, from two (row, type, dimension) patterns. NaN if unseen."""
    products = first @ second.swapaxes(1, 2)
    half = np.einsum("rtt->rt", products)[:, :, None] - products
    square = np.full((len(first), _MOST_TYPES, _MOST_TYPES), np.nan)
    square[:, places[:, None], places] = half + half.swapaxes(1, 2)
    return square[:, *np.triu_indices(_MOST_TYPES, 1)]


def _table(
    cells: Floats, models: dict[str, Floats], groups: Codes, resamples: Floats, rng: np.random.Generator
) -> pd.DataFrame:
    used = (~np.isnan(cells)).any(axis=0)
    seen = ~np.isnan(cells[:, used])
    members = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    counts = members @ seen

    def pooled(values: Floats, weights: Floats) -> Floats:
        return ratio(weights @ (members @ np.where(seen, values[:, used], 0)), weights @ counts)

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
    ceiling = np.sqrt(2 * agreement / (1 + agreement)) if len(counts) >= _FEWEST_FOR_A_CEILING else np.nan
    return pd.DataFrame([*rows, {"model": "ceiling", "r": ceiling}])


def _correlation(left: Floats, right: Floats, weights: Floats) -> Floats:
    total = weights.sum(axis=1, keepdims=True)
    a, b = (each - ratio((weights * each).sum(axis=1, keepdims=True), total) for each in (left, right))
    spread = np.sqrt((weights * a**2).sum(axis=1) * (weights * b**2).sum(axis=1))
    return ratio((weights * a * b).sum(axis=1), spread * (spread > 1e-12), np.nan)
