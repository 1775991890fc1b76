"""The leaky integrate-and-fire neuron of both spiking engines, and the map from drive to current.

τ dv = (gain·I + bias − v) dt + σ √τ dW,    a spike when v > 1, then v = 0 for the refractory period
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import chebpts1
from scipy.special import ndtr, ndtri
from threadpoolctl import threadpool_limits

from neuroplan.circuit.arithmetic import MOST_DRIVE, Subunits, fit_saturating
from neuroplan.errors import require_number
from neuroplan.tasks.parsing import Floats

DEFAULT_DT = 0.0005
LEAST_DRIVE = 1e-5
ROOT_CENTRE = 0.6
"""The current is a polynomial in drive^¼ − ROOT_CENTRE. Centring keeps it accurate in single precision."""
REGULARITY_INTERVALS = 0.4
"""A spike holds the next one back for about (1 − Fano factor) / 2 of a mean interval."""
_DEGREE = 11


@dataclass(frozen=True)
class Neuron:
    tau: float = 0.02
    refractory: float = 0.002
    noise: float = 0.35
    """σ, in units of the distance from reset to threshold."""
    bias_sd: float = 0.08
    gain_sd: float = 0.0
    """The SD of the log of the neurons' gains."""
    peak_rate: float = 60.0
    """The pool's mean rate for probability 1."""

    def __post_init__(self) -> None:
        require_number("neuron: tau", self.tau, least=0.01, most=0.05)
        require_number("neuron: refractory", self.refractory, least=0.002, most=0.01)
        require_number("neuron: noise", self.noise, least=0.2, most=5)
        require_number("neuron: bias_sd", self.bias_sd, least=0, most=2 * self.noise)
        require_number("neuron: gain_sd", self.gain_sd, least=0, most=0.8)
        require_number("neuron: peak_rate", self.peak_rate, least=2, most=0.2 / self.refractory)


class Calibration(NamedTuple):
    """A pool's neurons, and the current that makes their mean rate `drive × peak_rate`."""

    gains: Floats
    biases: Floats
    coefficients: Floats
    """Highest power first."""
    silent_current: float
    fano: float
    """Of a neuron's spike count over long windows, at half the peak rate."""
    noise_coefficients: Floats
    """The same kind of polynomial for √(drive × Fano factor). Neurons fire more regularly as they speed up."""

    def current(self, drive: Floats) -> Floats:
        root = np.clip(drive, LEAST_DRIVE, MOST_DRIVE) ** 0.25 - ROOT_CENTRE
        return np.where(drive > 0, np.polyval(self.coefficients, root), self.silent_current)

    def slope(self, drive: Floats) -> Floats:
        """Of the current, against the drive."""
        return (self.current(drive) - self.current(0.99 * drive)) / (0.01 * drive)

    def count_variance(self, drive: Floats) -> Floats:
        """The drive times the Fano factor of a neuron's spike count over long windows."""
        return np.asarray(np.polyval(self.noise_coefficients, drive**0.25 - ROOT_CENTRE) ** 2)

    def rate_variance(self, drive: Floats) -> Floats:
        """About how much the neurons' mean rates differ at this drive, through their gains and biases."""
        current, spread = self.current(drive), np.cov(self.gains, self.biases, ddof=0)
        of_currents = spread[0, 0] * current**2 + 2 * spread[0, 1] * current + spread[1, 1]
        return np.asarray(of_currents / self.slope(drive) ** 2)

    def initial_voltages(self, drive: Floats) -> Floats:
        """(pool, neuron): spread between reset and where each would settle, so that no volley starts a trial."""
        settled = np.minimum(self.current(drive)[:, None] * self.gains + self.biases, 1)
        return np.asarray(np.minimum(settled, settled * ndtr(_spread_evenly(len(self.gains), np.sqrt(3)))))


@lru_cache(maxsize=32)
def calibrate(neuron: Neuron, neurons: int, dt: float) -> Calibration:
    """Invert the pool's f–I curve. Without this the policy loop's gain is not 1, and it leaks.

    The curve is that of the discrete-time neuron, so the step `dt` adds no error to the rates.
    """
    spread = neuron.noise / np.sqrt(2)
    highest = 1 / -np.expm1((neuron.refractory - 0.6 / MOST_DRIVE / neuron.peak_rate) / neuron.tau)
    # The curve bends most near threshold, so sample it evenly in asinh(distance from threshold).
    span = np.arcsinh([-6.0, (highest - 1) / spread + 4])
    knots = np.interp(chebpts1(40), (-1, 1), span)
    # On a busy machine, threads that wait for each other make these small solves fifty times slower.
    with threadpool_limits(1, "blas"):
        means, squares = np.array([_interval_moments(neuron, 1 + spread * np.sinh(k), dt) for k in knots]).T
    fine = np.linspace(span[0], span[1], 4000)
    currents = 1 + spread * np.sinh(fine)
    fine_log_rates, fanos = (
        Chebyshev.fit(knots, each, 28)(fine).astype(np.float64)
        for each in (-np.log(means), squares / means**2 - 1)
    )

    pivot = float(np.interp(np.log(neuron.peak_rate / 2), fine_log_rates, currents))
    gains = np.exp(neuron.gain_sd * _spread_evenly(neurons, np.sqrt(2)))
    biases = neuron.bias_sd * _spread_evenly(neurons, (np.sqrt(5) - 1) / 2) + (1 - gains) * pivot
    # Neurons of low gain keep firing far below the pivot, so the pool's curve reaches further down.
    shared = pivot + (currents[::10] - pivot) / np.where(currents[::10] < pivot, gains.min(), 1)
    shared[0] -= biases.max() - biases.mean()
    drives, variances = np.empty((2, len(shared)))
    for index, current in enumerate(shared):
        own = gains * current + biases
        rates = np.exp(np.interp(own, currents, fine_log_rates)) / neuron.peak_rate
        drives[index], variances[index] = rates.mean(), (rates * np.interp(own, currents, fanos)).mean()

    used = (drives > LEAST_DRIVE / 2) & (drives < MOST_DRIVE * 1.05)
    # Weigh an error in current by the error in rate that it causes, relative to √rate.
    weights = (np.gradient(drives, shared) / np.sqrt(drives))[used]
    curve, noise = (
        Polynomial.fit(drives[used] ** 0.25 - ROOT_CENTRE, each[used], _DEGREE, w=w).convert().coef[::-1]
        for each, w in ((shared, weights), (np.sqrt(np.maximum(variances, 0)), None))
    )
    fano = float(np.interp(pivot, currents, fanos))
    return Calibration(
        gains, biases, curve.astype(np.float64), float(shared[0] - spread), fano, noise.astype(np.float64)
    )


@lru_cache(maxsize=32)
def current_as_ratio(neuron: Neuron, neurons: int, dt: float) -> Floats:
    """`Calibration.current` as one ratio of polynomials, for where each neuron must work it out on every tick."""
    from scipy.optimize import least_squares  # Slow to import, and only the network needs it.

    calibration, drives = calibrate(neuron, neurons, dt), np.linspace(0.015, MOST_DRIVE**0.5, 200) ** 2
    importance = 1 / (calibration.slope(drives) * np.sqrt(drives + 0.01))
    # Pallidal relays rest at the highest drive. Their targets hear many, so an error there would add up.
    importance[-1] *= 30
    currents = calibration.current(drives)

    def fitted(logs: Floats) -> Subunits:
        """Three terms saturate, and the fourth soars somewhere past the highest drive."""
        halves = np.append(np.exp(logs[:-1]), -MOST_DRIVE - np.exp(logs[-1]))
        return fit_saturating(drives, currents, importance, halves)

    def errors(logs: Floats) -> Floats:
        return np.asarray((fitted(logs).log(drives) - currents) * importance)

    return fitted(least_squares(errors, np.array([-7.0, -4, -1, 1]), bounds=(-10, 5)).x).as_ratio()


def _spread_evenly(count: int, irrational: float) -> Floats:
    """Normal quantiles, ordered so that the first few are a fair sample. All pools get the same ones."""
    ranks = ((0.5 + irrational * np.arange(count)) % 1).argsort().argsort()
    return np.asarray(ndtri((ranks + 0.5) / count))


def _interval_moments(neuron: Neuron, current: float, dt: float) -> tuple[float, float]:
    """The mean and mean square of the interspike interval, from the first-passage integral equation."""
    leak, kick = dt / neuron.tau, neuron.noise * np.sqrt(dt / neuron.tau)
    lowest = min(0.0, current) - 3 * neuron.noise
    nodes, widths = _quadrature(16 * int((1 - lowest) / kick / 8 + 2))
    voltages = lowest + (nodes + 1) * (1 - lowest) / 2
    # The last row starts from the reset.
    expected = np.append(voltages, 0.0) * (1 - leak) + leak * current
    moves = widths * np.exp(-0.5 * np.square((voltages - expected[:, None]) / kick)) + 1e-300
    moves *= (ndtr((1 - expected) / kick) / moves.sum(axis=1))[:, None]
    stay = np.eye(len(voltages)) - moves[:-1]
    steps = np.linalg.solve(stay, np.ones(len(voltages)))
    squares = np.linalg.solve(stay, 2 * steps - 1)
    mean = 1 + moves[-1] @ steps
    square, wait = 2 * mean - 1 + moves[-1] @ squares, round(neuron.refractory / dt) - 1
    return float((wait + mean) * dt), float((wait**2 + 2 * wait * mean + square) * dt**2)


_quadrature = lru_cache(maxsize=64)(np.polynomial.legendre.leggauss)
