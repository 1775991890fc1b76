"""Numbers from a run, with 99% intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

CONFIDENCE = 0.99
_UPPER = (1 + CONFIDENCE) / 2


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference of two independent estimates (Newcombe's interval)."""
        value = self.value - other.value
        below = np.hypot(self.value - self.low, other.high - other.value)
        above = np.hypot(self.high - self.value, other.value - other.low)
        return Estimate(value, float(value - below), float(value + above))

    def __truediv__(self, divisor: float) -> "Estimate":
        return Estimate(self.value / divisor, *sorted((self.low / divisor, self.high / divisor)))


def exactly(value: float) -> Estimate:
    """A number without sampling error."""
    return Estimate(float(value), float(value), float(value))


def with_error(value: float, standard_error: float, freedom: float = np.inf) -> Estimate:
    margin = float(stdtrit(min(freedom, 1e6), _UPPER) * standard_error)
    return Estimate(float(value), float(value) - margin, float(value) + margin)


def mean(samples: ArrayLike) -> Estimate:
    """The mean of independent samples, without the missing ones. A lone sample is a noiseless run."""
    given = np.asarray(samples, dtype=np.float64).ravel()
    known = given[~np.isnan(given)]
    if len(known) < 2:
        return exactly(given[0] if len(given) == 1 else np.nan)
    return with_error(known.mean(), known.std(ddof=1) / np.sqrt(len(known)), len(known) - 1)


def proportion(hits: ArrayLike) -> Estimate:
    """The share of trials that are true, with Wilson's interval. A lone trial is a noiseless run."""
    given = np.asarray(hits, dtype=np.bool_).ravel()
    if len(given) < 2:
        return exactly(given[0] if len(given) else np.nan)
    share, weight = given.mean(), ndtri(_UPPER) ** 2 / len(given)
    centre, margin = share + weight / 2, np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return Estimate(float(share), *(float((centre + sign * margin) / (1 + weight)) for sign in (-1, 1)))


def slopes(response: ArrayLike, *predictors: ArrayLike) -> list[Estimate]:
    """Least squares with an intercept: a slope for each predictor, with errors that allow unequal variances."""
    y = np.asarray(response, dtype=np.float64)
    x = np.column_stack([np.ones(len(y)), *(np.asarray(each, dtype=np.float64) for each in predictors)])
    known = ~np.isnan(y + x.sum(axis=1))
    x, y = x[known], y[known]
    freedom = len(y) - x.shape[1]
    if freedom < 1:
        return [exactly(np.nan)] * len(predictors)
    influence = np.linalg.pinv(x)
    fitted = influence @ y
    errors = np.sqrt(influence**2 @ (y - x @ fitted) ** 2 * len(y) / freedom)
    return [with_error(slope, error, freedom) for slope, error in zip(fitted[1:], errors[1:], strict=True)]
