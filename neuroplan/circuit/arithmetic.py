"""How neurons could multiply: the two approximations of Rao (2004, 2005)."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from neuroplan.tasks.parsing import Floats

ARITHMETICS = ("multiplicative", "log-dendrite", "sum-of-logs")
FLOOR = 0.001
MOST_DRIVE = 2.0
"""Pools saturate here, at twice the rate that stands for probability 1."""
DEFAULT_SUBUNITS = 6
MOST_SUBUNITS = 10


class Subunits(NamedTuple):
    """ln z ≈ offset + Σ weight · z / (z + half_saturation)."""

    offset: float
    weights: Floats
    half_saturations: Floats

    def log(self, z: Floats) -> Floats:
        return np.asarray(
            self.offset + (z[..., None] / (z[..., None] + self.half_saturations)) @ self.weights
        )

    def as_ratio(self) -> Floats:
        """The same function as one ratio of polynomials: rows of (numerator, denominator), highest power first."""
        poles = -self.half_saturations
        numerator = self.offset * np.poly(poles)
        for index, weight in enumerate(self.weights):
            numerator += weight * np.poly(np.append(np.delete(poles, index), 0))
        return np.column_stack([numerator, np.poly(poles)])


@cache
def fit_subunits(count: int) -> Subunits:
    """The least-squares logarithm from FLOOR to MOST_DRIVE, with log-spaced saturating subunits."""
    z = np.geomspace(FLOOR, MOST_DRIVE, 200)
    fits = [
        fit_saturating(z, np.log(z), np.ones_like(z), np.geomspace(FLOOR / below, MOST_DRIVE * above, count))
        for below, above in product(np.exp(np.linspace(-4, 2, 13)), repeat=2)
    ]
    return min(fits, key=lambda fit: float(np.square(fit.log(z) - np.log(z)).sum()))


def fit_saturating(z: Floats, curve: Floats, importance: Floats, half_saturations: Floats) -> Subunits:
    """The sum of these saturating terms that comes closest to a curve."""
    basis = np.column_stack([np.ones_like(z), z[:, None] / (z[:, None] + half_saturations)])
    solution = np.linalg.lstsq(basis * importance[:, None], curve * importance)[0]
    return Subunits(float(solution[0]), solution[1:].astype(np.float64), half_saturations)


@cache
def fit_sum_of_logs(weights: tuple[float, ...]) -> tuple[float, Floats]:
    """A factor c and exponents M such that c · Π r^M ≈ Σ weights · r, over rates spread from 0.05 to 1."""
    log_rates = np.log(np.random.default_rng(0).uniform(0.05, 1, (200 + 20 * len(weights), len(weights))))
    basis = np.column_stack([np.ones(len(log_rates)), log_rates])
    solution = np.linalg.lstsq(basis, np.log(np.exp(log_rates) @ weights))[0]
    return float(np.exp(solution[0])), solution[1:]
