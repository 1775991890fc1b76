"""Gaussian noise for the price of a load: a vector is read from a random place in a table of normal quantiles.

Places are drawn afresh for each vector and step, so a neuron's draws are independent of each other. The lanes of a
vector hold neighbours in the table, which is ordered so that neighbours are uncorrelated.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from neuroplan.compiling import helper
from neuroplan.engines.lanes import WIDTH

_PLACE_BITS = 11
_MULTIPLIER = np.uint64(6364136223846793005)
"""Of Knuth's linear congruential generator, whose top bits are the ones to use."""

Generator = tuple[np.uint64, np.uint64]
"""A state, and the odd increment that sets one trial's stream apart from another's."""


def _white_quantiles() -> NDArray[np.float32]:
    """Flatten the spectrum and restore the quantiles in turn, until both nearly hold."""
    count = 1 << _PLACE_BITS
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    quantiles /= quantiles.std()
    table = np.random.RandomState(0).permutation(quantiles)
    for _ in range(20):
        table[np.fft.irfft(np.sign(np.fft.rfft(table))).argsort()] = quantiles
    return np.append(table, table[:WIDTH]).astype(np.float32)


NORMAL = _white_quantiles()
"""It goes round, so that a vector can start at any place."""


def generators(seeds: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """A row for each row of seeds."""
    return np.ascontiguousarray(seeds).view(np.uint64) | np.array([0, 1], dtype=np.uint64)


@helper
def draw(generator: Generator) -> tuple[Generator, np.uint64, np.uint64]:
    """The generator moved on, and two places in `NORMAL`."""
    state, increment = generator
    state = state * _MULTIPLIER + increment
    first = state >> np.uint64(64 - _PLACE_BITS)
    second = (state << np.uint64(_PLACE_BITS)) >> np.uint64(64 - _PLACE_BITS)
    return (state, increment), first, second
