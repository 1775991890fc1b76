"""Choice curves, and the probit fit that gives a relative value and a slope."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri

from neuroplan.errors import NeuroplanError, require_columns

from .arrays import Floats

_Z95 = float(ndtri(0.975))


def wilson_interval(successes: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a proportion; (0, 1) where there are no trials."""
    k, n = np.asarray(successes, float), np.asarray(trials, float)
    centre = k + _Z95**2 / 2
    half = _Z95 * np.sqrt(k * (n - k) / np.maximum(n, 1) + _Z95**2 / 4)
    return np.clip((centre - half) / (n + _Z95**2), 0, 1), np.clip((centre + half) / (n + _Z95**2), 0, 1)


def choice_curve(
    trials: pd.DataFrame, by: str | Sequence[str], option: object, *, column: str = "choice"
) -> pd.DataFrame:
    """How often `column` was `option`, for each value of the `by` columns.

    `trials` counts the decided trials, on which `proportion` and its 95% interval (`low`, `high`)
    rest. The others are counted in `undecided`. `rt` is the mean response time, if there is one.
    """
    keys = [by] if isinstance(by, str) else list(by)
    require_columns(trials, [*keys, column], "choice curve")
    decided = trials[column].notna()
    counts = pd.DataFrame({"trials": decided, "undecided": ~decided, "chosen": trials[column].isin([option])})
    groups = [trials[key] for key in keys]
    curve = counts.groupby(groups).sum()
    low, high = wilson_interval(curve["chosen"], curve["trials"])
    curve = curve.assign(proportion=curve["chosen"] / curve["trials"], low=low, high=high)
    if "rt" in trials:
        curve["rt"] = trials["rt"].where(decided).groupby(groups).mean()
    return curve.reset_index()


@dataclass(frozen=True)
class ChoiceFit:
    """P(choice) = Φ(slope · (x − midpoint)), with standard errors.

    `separated` says that the choices were a perfect step. The midpoint then lies in the gap between
    the two kinds of choice, and the true slope may be any amount steeper.
    """

    midpoint: float
    slope: float
    midpoint_error: float
    slope_error: float
    trials: int
    separated: bool

    @property
    def relative_value(self) -> float:
        """Where x is the log of a ratio of amounts, the ratio at which the two goods are chosen equally often."""
        return float(np.exp(self.midpoint))

    def predict(self, x: ArrayLike) -> Floats:
        """The fitted probability of the choice at `x`."""
        return np.asarray(ndtr(self.slope * (np.asarray(x, float) - self.midpoint)))


def fit_probit(x: ArrayLike, chosen: ArrayLike, *, place: str = "probit fit") -> ChoiceFit:
    """Fit `chosen` (0 or 1) on `x`, leaving out the trials on which either is not finite.

    The likelihood is penalised by Jeffreys's prior, which keeps the estimate finite under perfect
    separation and fades as 1/trials otherwise.
    """
    values, outcomes = np.asarray(x, float), np.asarray(chosen, float)
    usable = np.isfinite(values) & np.isfinite(outcomes)
    values, outcomes = values[usable], outcomes[usable]
    levels, level = np.unique(values, return_inverse=True)
    if len(levels) < 2:
        raise NeuroplanError(f"{place}: needs decided trials at two or more offers, not {len(levels)}")
    if outcomes.min() == outcomes.max():
        raise NeuroplanError(f"{place}: every choice is the same, so there is no point of indifference")
    centre, spread = values.mean(), values.std()
    design = np.column_stack([np.ones(len(levels)), (levels - centre) / spread])
    (offset, slope), covariance = _penalised_probit(design, np.bincount(level, outcomes), np.bincount(level))
    with np.errstate(divide="ignore", invalid="ignore"):
        gradient = np.array([-1 / slope, offset / slope**2]) * spread
        midpoint, midpoint_error = centre - spread * offset / slope, np.sqrt(gradient @ covariance @ gradient)
    yes, no = values[outcomes == 1], values[outcomes == 0]
    return ChoiceFit(
        midpoint=float(midpoint),
        slope=float(slope / spread),
        midpoint_error=float(midpoint_error),
        slope_error=float(np.sqrt(covariance[1, 1]) / spread),
        trials=len(values),
        separated=bool(no.max() <= yes.min() or yes.max() <= no.min()),
    )


def _penalised_probit(design: Floats, successes: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """Coefficients and their covariance, by Fisher scoring with step halving."""
    k, n = np.asarray(successes, float), np.asarray(trials, float)

    def evaluate(coefficients: Floats) -> tuple[float, Floats, Floats]:
        z = design @ coefficients
        log_yes, log_no = log_ndtr(z), log_ndtr(-z)
        log_density = -(z**2 + np.log(2 * np.pi)) / 2
        up, down = np.exp(log_density - log_yes), np.exp(log_density - log_no)
        information = design.T @ (design * (n * up * down)[:, None])
        covariance = np.linalg.pinv(information)
        leverage = n * up * down * np.einsum("ij,jk,ik->i", design, covariance, design)
        score = design.T @ (k * up - (n - k) * down + leverage * (down - up - 2 * z) / 2)
        return k @ log_yes + (n - k) @ log_no + np.linalg.slogdet(information)[1] / 2, score, covariance

    coefficients = np.zeros(2)
    best, score, covariance = evaluate(coefficients)
    for _ in range(200):
        step = covariance @ score
        while not (tried := evaluate(coefficients + step))[0] >= best and np.abs(step).max() > 1e-12:
            step = step / 2
        coefficients = coefficients + step
        best, score, covariance = tried
        if np.abs(step).max() < 1e-7:
            break
    return coefficients, covariance
