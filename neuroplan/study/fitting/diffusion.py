"""When a diffusion first meets one of two bounds that fall in straight lines, in closed form.

The log odds of two policy pools drift with the evidence and diffuse with the pools' noise, so this is the form of
the circuit's decisions. A change of clock turns falling bounds into fixed ones (Anderson 1960).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.compiling import entry_point, helper
from neuroplan.tasks.parsing import Floats

_SHORTEST = 1e-9
_NEGLIGIBLE = 25.0
_SERIES_MEET = 1.2
"""Of the time over the squared bound. Three images suffice below it, and three sines above."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_LONGEST_TAIL = 8.0
PROBIT = 1.4
"""Normal noise of variance v flattens a logistic of slope 2 by √(1 + 1.4 v)."""


@helper
def _density(time: float, drift: float, variance: float, start: float, bound: float, fall: float) -> float:
    left = 1 - time * fall
    if time <= 0 or left <= 0:
        return 0.0
    clock, gap, rise, spread = (
        time / (left * bound**2),
        1 - start,
        bound * (left - start),
        1 + variance * time,
    )
    exponent = (
        bound**2 * fall * (left - start**2)
        + (rise * (variance * rise + 2 * drift) - drift**2 * time) / spread
    )
    if clock < _SERIES_MEET:
        series, exponent = gap, exponent - gap**2 / clock
        for image in (gap - 4.0, gap + 4.0):
            beyond = (image**2 - gap**2) / (2 * clock)
            if beyond < _NEGLIGIBLE:
                series += image * np.exp(-beyond)
        series /= np.sqrt(2 * np.pi * clock**3)
    else:
        cubed, cosine = np.exp(-3 * np.pi**2 / 8 * clock), np.cos(np.pi / 2 * gap)
        overtones = 4 * cosine * cubed + 3 * (4 * cosine**2 - 1) * np.exp(-(np.pi**2) * clock)
        series, exponent = (
            np.pi / 4 * np.sqrt(1 - cosine**2) * (1 + overtones),
            exponent - np.pi**2 / 4 * clock,
        )
    return series * np.exp(exponent / 2) / (bound**2 * left * np.sqrt(left * spread))  # type: ignore[no-any-return]


@entry_point()
def _densities(
    time: Floats, drift: Floats, variance: Floats, start: Floats, bound: Floats, fall: Floats, out: Floats
) -> None:
    for at in range(len(out)):
        out[at] = _density(time[at], drift[at], variance[at], start[at], bound[at], fall[at])


class Diffusion(NamedTuple):
    """Arrays that broadcast together. Distances are in units of the noise of one second."""

    drift: Floats
    drift_variance: Floats
    """Between trials."""
    start: Floats
    """As a share of the bound, between −1 and 1."""
    bound: Floats
    fall: Floats
    """One over the seconds in which the bounds meet."""

    def mirrored(self) -> Diffusion:
        return self._replace(drift=-self.drift, start=-self.start)

    def longest(self) -> Floats:
        """A time by which all but a very few have ended."""
        usual = self.bound**2 / (1 + np.abs(self.drift) * self.bound)
        return np.asarray(np.minimum(1 / np.maximum(self.fall, _SHORTEST), _LONGEST_TAIL * usual))

    def among(self, trials: NDArray[np.bool_]) -> Diffusion:
        """Only these of the last axis."""
        return Diffusion(*(each if each.shape[-1] == 1 else each[..., trials] for each in self))

    def undecided(self, seconds: Floats) -> Floats:
        """The chance that neither bound has been reached by this time."""
        return self.later(seconds) + self.mirrored().later(seconds)

    def density(self, seconds: Floats) -> Floats:
        """Of reaching the upper bound first, at this time."""
        arrays = np.broadcast_arrays(seconds, *self)
        out = np.empty(arrays[0].shape)
        flat = [np.array(each, np.float64, order="C").ravel() for each in arrays]
        _densities(*flat, out.reshape(-1))  # type: ignore[call-arg]
        return out

    def later(self, seconds: Floats) -> Floats:
        """The chance of reaching the upper bound first, and after this time."""
        begin = np.maximum(seconds, 1e-3)
        span = np.clip(1 / np.maximum(self.fall, _SHORTEST) - begin, 0, self.longest())
        if not span.any():
            return np.zeros(np.broadcast(span, *self).shape)
        # Squaring puts most nodes near the beginning, where most of a tail lies.
        shares = ((_NODES + 1) / 2).reshape(-1, *[1] * np.broadcast(begin, *self).ndim)
        return np.asarray(span * np.tensordot(_WEIGHTS, shares * self.density(begin + span * shares**2), 1))


def choice_slopes(bound: Floats, fall: Floats, drift_variance: Floats) -> tuple[Floats, Floats]:
    """The log odds of the upper bound, roughly, for a unit of `drift` and for a unit of `start`."""
    closing = bound**2 * fall
    flattening = np.sqrt(1 + PROBIT * (closing + bound**2 * drift_variance))
    return 2 * bound / flattening, 2 * (closing + 1) / flattening


def steepening(bound: Floats, fall: Floats, log_odds: Floats) -> Floats:
    """The factor on those rough log odds. Bounds that close fast make a choice a normal ogive, not a logistic."""
    closing = bound**2 * fall
    return np.asarray(np.sqrt(1 + closing / (closing + 0.7) * (0.03 * log_odds**2 - 0.11)))
