"""The arrays that the network kernel works on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.engines.cells import Singles, Unsigned
from neuroplan.engines.epoch import Ticks

Bits = NDArray[np.uint64]
"""A bit for each neuron, 64 to a word."""

MODULATOR, FACTOR, DIVISOR, LOGARITHMIC, LINEAR = range(5)
"""What a branch does with its input. A factor or divisor has a gain of exactly ±1, and needs no logarithm."""


class Layout(NamedTuple):
    size: int
    """Neurons in a pool. Arrays over all neurons have no gaps."""
    row: int
    """The same, rounded up to whole vectors: the length of a projection's currents."""
    patterns: NDArray[np.uint16]
    """(projection, place), with the places going round so that a row can start at any."""
    sources: Unsigned
    decays: Singles
    jumps: Singles
    """Each projection's, on a tick, and for a unit of weight."""
    tonic: Singles
    strengths: Singles
    strength_rows: Unsigned
    first_projection: Unsigned
    """For each branch, and one more."""
    operations: Unsigned
    gains: Singles
    floors: Singles
    z_at: Unsigned
    modulator_at: Unsigned
    """Where in `Scratch.z` each branch leaves its input, and finds its modulator's. It starts with rows of 1 and 0."""
    first_branch: Unsigned
    """For each pool, and one more."""
    subunits: Singles
    current: tuple[tuple[np.float32, ...], ...]
    """For a drive, as a ratio of polynomials. A tuple's length is compiled in, which unrolls the loop over it."""
    shifts: Unsigned
    delays: Unsigned
    """The few that there are, in ticks."""
    has_delay: Bits
    """(delay, word)."""
    watched: Unsigned
    """Where each recorded voltage lies among the neurons, and then each recorded input in `Scratch.z`."""
    watched_voltages: int


class Synapses(NamedTuple):
    """The state that only a network has, with a row per trial."""

    currents: Singles
    fired: Bits
    """(trial, tick % length, word): who fired on each of the last ticks."""
    samples: Singles
    """(trial, tick, watched)."""


class Settings(NamedTuple):
    """A `Rewired` epoch."""

    until: Ticks
    weights: Singles
    inputs: Singles
    scale: Singles
    offset: Singles
    bends: Singles


class Scratch(NamedTuple):
    z: Singles
    products: Singles
    exponents: Singles
    pushes: Singles
    """What each neuron's current adds to its voltage on a step."""
    arriving: Bits
    arrivals: Unsigned
    """The shift of each neuron whose spike arrives on this tick."""
    first_arrival: Unsigned
    first_fired: Unsigned
    """For each pool and one more, how many of the earlier pools' spikes arrive, and are fired, on this tick."""
    rates: Singles
