"""What a correlation between a unit and a variable would be by chance, when both change slowly.

A surrogate is a stand-in for the variable that drifts as it does but cannot have driven the unit: the
same variable in another session, or shifted by some trials (Harris 2020).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import stdtr

from neuroplan.errors import require_number
from neuroplan.stats.arrays import Floats, ratio

NULLS = ("auto", "session", "shift", "drift-model", "t-test")

# The fewest surrogates among which a rank can be significant at 5%, and the most that are used.
FEWEST_SURROGATES = 20
MOST_SURROGATES = 200


def shifted(series: Floats) -> Floats:
    """(surrogate, trial): `series` moved forwards and back by up to half its length, padded with zeros."""
    reach = min(len(series), MOST_SURROGATES) // 2
    return np.delete(sliding_window_view(np.pad(series, reach), len(series)), reach, axis=0)


def can_shift(series: Floats) -> bool:
    """Whether there are enough shifts, and none that gives the series back, as in a fixed cycle."""
    lags = range(1, min(len(series) // 4, MOST_SURROGATES // 2) + 1)
    cycles = any(np.array_equal(series[lag:], series[:-lag]) for lag in lags)
    return len(series) >= 2 * FEWEST_SURROGATES and not cycles


def surrogate_p(series: Floats, surrogates: Floats, residuals: Floats) -> Floats:
    """Two-sided p for each column of `residuals`: the rank of `series` among its surrogates.

    A rank cannot go below 1/(surrogates + 1), too coarse to control false discoveries. So for a unit that
    beats them all, and only then, p follows the tail of a t distribution as wide as its surrogates.
    """
    candidates = np.vstack([series, surrogates])
    # Studentised, so that surrogates of any length and noise that grows with the rate are on one scale.
    scores = np.abs(ratio(candidates @ residuals, np.sqrt(candidates**2 @ residuals**2)))
    own, chance = scores[0], scores[1:]
    beaten_by = (chance >= own * (1 - 1e-9)).sum(axis=0)
    rank = (beaten_by + 1) / len(candidates)
    width = np.maximum(np.sqrt((chance**2).mean(axis=0)), 1)
    return np.asarray(np.where(beaten_by == 0, np.minimum(rank, _t_test_p(own / width, len(chance))), rank))


def correlation_p(r: Floats, freedom: Floats | int) -> Floats:
    """The two-sided p of a correlation, were the samples independent."""
    return _t_test_p(r * np.sqrt(freedom / np.maximum(1 - r**2, 1e-15)), freedom)


def _t_test_p(t: Floats, freedom: Floats | int) -> Floats:
    return np.asarray(2 * stdtr(freedom, -np.abs(t)))


def false_discovery_rates(p: Floats) -> Floats:
    """Benjamini and Hochberg's q for each p. A NaN is no test, and stays NaN."""
    # SciPy's statistics take half a second to import, which only this call should pay.
    from scipy.stats import false_discovery_control

    q = np.full(len(p), np.nan)
    q[np.isfinite(p)] = false_discovery_control(p[np.isfinite(p)])
    return q


def discoveries(p: Floats, fdr: float) -> NDArray[np.bool_]:
    """Which tests are significant at this false discovery rate."""
    return false_discovery_rates(p) <= require_number("fdr", fdr, above=0, most=1)
