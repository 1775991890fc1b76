"""A model of slow drift: a unit's rate over trials is a random walk plus independent noise.

The cosine transform makes both parts independent from one frequency to the next, so fitting the model
and removing the correlations it implies ("whitening") each cost one transform.
"""

import numpy as np
from scipy.fft import dct, idct

from neuroplan.stats.arrays import Floats

# The variance of a step of the walk, over that of the noise.
DRIFT_LEVELS = np.array([0, 1e-4, 1e-3, 4e-3, 0.016, 0.06, 0.25, 1, 8])


def _spectrum(trials: int, level: float) -> Floats:
    """The variance at each frequency above zero, relative to the noise."""
    return np.asarray(1 + level / (2 - 2 * np.cos(np.pi * np.arange(1, trials) / trials)))


def drift_levels(rates: Floats) -> Floats:
    """The most likely of `DRIFT_LEVELS` for each column of (trial, unit) rates."""
    power = dct(rates, axis=0, norm="ortho")[1:] ** 2
    spectra = np.array([_spectrum(len(rates), level) for level in DRIFT_LEVELS])
    cost = len(power) * np.log((1 / spectra) @ power + 1e-300) + np.log(spectra).sum(axis=1, keepdims=True)
    return np.asarray(DRIFT_LEVELS[cost.argmin(axis=0)])


def whiten(series: Floats, level: float) -> Floats:
    """(trial, column) series without their mean, and with slow changes scaled down to the noise."""
    if level == 0:
        return np.asarray(series - series.mean(axis=0))
    gains = np.append(0, _spectrum(len(series), level) ** -0.5)
    return np.asarray(idct(dct(series, axis=0, norm="ortho") * gains[:, None], axis=0, norm="ortho"))
