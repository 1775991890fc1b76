"""Intervals by resampling whole sessions, since cells that were recorded together are not independent."""

import numpy as np

from neuroplan.stats.arrays import Floats

_RESAMPLES = 2000


def bootstrap_weights(groups: int, rng: np.random.Generator) -> Floats:
    """(resample, group): how often each group is drawn. Row 0 is the data as they are."""
    drawn = rng.multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES if groups > 1 else 0)
    return np.vstack([np.ones(groups), drawn])


def estimate(values: Floats, name: str, prefix: str = "") -> dict[str, float]:
    """From a statistic of each row of `bootstrap_weights`: its value and 95% interval.

    A resample in which it is undefined, as when the ceiling is not positive, widens both ends.
    """
    resamples = values[1:] if len(values) > 1 else np.array([np.nan])
    low, high = (
        float(np.quantile(np.where(np.isnan(resamples), worst, resamples), share, method="nearest"))
        for share, worst in ((0.025, -np.inf), (0.975, np.inf))
    )
    return {name: float(values[0]), f"{prefix}low": low, f"{prefix}high": high}
