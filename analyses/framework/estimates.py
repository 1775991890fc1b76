"""Numbers from a run, with 99% intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, ndtri, stdtrit

CONFIDENCE = 0.99
_UPPER = (1 + CONFIDENCE) / 2
_NEWTON_STEPS = 200
_RESAMPLES = 400


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __sub__(self, other: Estimate) -> Estimate:
        """The difference of two independent estimates (Newcombe's interval)."""
        value = self.value - other.value
        below = np.hypot(self.value - self.low, other.high - other.value)
        above = np.hypot(self.high - self.value, other.value - other.low)
        return Estimate(value, float(value - below), float(value + above))

    def __truediv__(self, divisor: float) -> Estimate:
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
    y, x = np.asarray(response, dtype=np.float64), _design(predictors)
    known = ~np.isnan(y + x.sum(axis=1))
    x, y = x[known], y[known]
    freedom = len(y) - x.shape[1]
    if freedom < 1:
        return [exactly(np.nan)] * len(predictors)
    influence = np.linalg.pinv(x)
    fitted = influence @ y
    errors = np.sqrt(influence**2 @ (y - x @ fitted) ** 2 * len(y) / freedom)
    return [with_error(slope, error, freedom) for slope, error in zip(fitted[1:], errors[1:], strict=True)]


def logistic_fit(hits: ArrayLike, *predictors: ArrayLike) -> list[Estimate]:
    """The intercept and a slope for each predictor. Firth's penalty keeps them finite for a perfect step."""
    y, x = np.asarray(hits, dtype=np.float64), _design(predictors)
    fitted = np.zeros(x.shape[1])
    for _ in range(_NEWTON_STEPS):
        chance = expit(x @ fitted)
        weights = chance * (1 - chance)
        covariance = np.linalg.pinv(x.T * weights @ x)
        leverage = weights * (x @ covariance * x).sum(axis=1)
        step = covariance @ (x.T @ (y - chance + leverage * (0.5 - chance)))
        errors = np.sqrt(np.diag(covariance))
        if (np.abs(step) < 1e-5 * errors).all():
            return [with_error(*each) for each in zip(fitted, errors, strict=True)]
        # Whole steps overshoot when a few trials carry all the information.
        fitted += step / 2
    return [exactly(np.nan)] * len(fitted)


def _design(predictors: Sequence[ArrayLike]) -> NDArray[np.float64]:
    columns = [np.asarray(each, dtype=np.float64) for each in predictors]
    return np.column_stack([np.ones(len(columns[0])), *columns])


def bootstrap(statistic: Callable[[NDArray[np.float64]], float], samples: ArrayLike) -> Estimate:
    """A statistic of independent samples (rows), with the percentiles of its resampled values."""
    given, rng = np.asarray(samples, dtype=np.float64), np.random.default_rng(0)
    if len(given) < 2:
        return exactly(np.nan)
    resampled = [statistic(rng.choice(given, len(given))) for _ in range(_RESAMPLES)]
    return Estimate(statistic(given), *np.quantile(resampled, [1 - _UPPER, _UPPER]).tolist())
