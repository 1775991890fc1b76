"""When a diffusion first meets one of two bounds that fall in straight lines, in closed form.

The log odds of two policy pools drift with the evidence and diffuse with the pools' noise, so this is the form of
the circuit's decisions. A change of clock turns falling bounds into fixed ones (Anderson 1960).
"""

from typing import NamedTuple

import numpy as np

from neuroplan.tasks.parsing import Floats

_SHORTEST = 1e-9
_SERIES_MEET = 1.2
"""Of the time over the squared bound. Below it three images are exact to 1e-7, and above it three sines to 1e-9."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_LONGEST_TAIL = 8.0
_PROBIT = 1.4
"""Normal noise of variance v flattens a logistic of slope 2 by √(1 + 1.4 v)."""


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

    def mirrored(self) -> "Diffusion":
        return self._replace(drift=-self.drift, start=-self.start)

    def density(self, seconds: Floats) -> Floats:
        """Of reaching the upper bound first, at this time."""
        drift, variance, start, bound, fall = self
        time = np.maximum(seconds, _SHORTEST)
        left = np.maximum(1 - time * fall, _SHORTEST)
        clock, gap = time / (left * bound**2), 1 - start
        rise, spread = bound * (left - start), 1 + variance * time
        exponent = (
            bound**2 * fall * (left - start**2)
            + (rise * (variance * rise + 2 * drift) - drift**2 * time) / spread
        )
        early = clock < _SERIES_MEET
        exponent = exponent - np.where(early, gap**2 / clock, np.pi**2 / 4 * clock)

        beyond, behind = (np.exp(np.maximum((sign * 4 * gap - 8) / clock, -100)) for sign in (-1, 1))
        images = (gap + (gap + 4) * beyond + (gap - 4) * behind) / np.sqrt(2 * np.pi * clock**3)
        decay, cosine = np.exp(np.maximum(-(np.pi**2) / 8 * clock, -10)), np.cos(np.pi / 2 * gap)
        cubed = decay * decay * decay
        overtones = 4 * cosine * cubed + 3 * (4 * cosine**2 - 1) * cubed * cubed * decay * decay
        sines = np.pi / 4 * np.sqrt(1 - cosine**2) * (1 + overtones)
        scale = np.exp(np.maximum(exponent / 2, -100)) / (bound**2 * left * np.sqrt(left * spread))
        return np.asarray(np.where(early, images, sines) * scale)

    def later(self, seconds: Floats) -> Floats:
        """The chance of reaching the upper bound first, and after this time."""
        begin = np.maximum(seconds, 1e-3)
        span = np.clip(1 / np.maximum(self.fall, _SHORTEST) - begin, 0, _LONGEST_TAIL * begin)
        # Squaring puts most nodes near the beginning, where most of a tail lies.
        shares = ((_NODES + 1) / 2).reshape(-1, *[1] * np.broadcast(begin, *self).ndim)
        return np.asarray(span * np.tensordot(_WEIGHTS, shares * self.density(begin + span * shares**2), 1))


def choice_slopes(bound: Floats, fall: Floats, drift_variance: Floats) -> tuple[Floats, Floats]:
    """The log odds of the upper bound, roughly, for a unit of `drift` and for a unit of `start`."""
    closing = bound**2 * fall
    flattening = np.sqrt(1 + _PROBIT * (closing + bound**2 * drift_variance))
    return 2 * bound / flattening, 2 * (closing + 1) / flattening
