"""The compiled parts that the kernels share: branches, somas, and pools' rates."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.neuron import LEAST_DRIVE, ROOT_CENTRE, Neuron
from neuroplan.compiling import helper
from neuroplan.engines.epoch import Readout, Ticks
from neuroplan.engines.lane_math import Vector, log
from neuroplan.engines.lanes import WIDTH, bits_of, from_bits, load, repeated, sqrt, store, where
from neuroplan.engines.noise import NORMAL, Generator, draw

Singles = NDArray[np.float32]
Integers = NDArray[np.int32]
Unsigned = NDArray[np.uint32]
"""Unsigned indices spare Numba a check for negative ones on every access."""

SOURCES = (
    *(f"engines/{name}.py" for name in ("cells", "lane_math", "lanes", "noise")),
    *(f"circuit/{name}.py" for name in ("arithmetic", "neuron")),
)
"""The files that get compiled into every kernel."""


class Membrane(NamedTuple):
    leak: float
    """On each step. In the rate engine, that of the slow noise on each tick at drive 1."""
    threshold: float
    """Voltages are in SDs of a step's noise, which spares each draw a multiplication."""
    refractory_steps: int

    @classmethod
    def of(cls, neuron: Neuron, dt: float) -> Membrane:
        leak = dt / neuron.tau
        return cls(leak, 1 / (neuron.noise * leak**0.5), round(neuron.refractory / dt))


class Somas(NamedTuple):
    membrane: Membrane
    gains: Singles
    biases: Singles
    """Each neuron's, already multiplied by `leak` and `threshold`. The rate engine has no neurons."""
    coefficients: Singles
    """Of the neurons' current, or else of the size of the rate's noise. Without noise there are none."""
    silent_current: float
    rate_per_spike: float
    synapse_speeds: Singles
    probed: Unsigned
    """Where the recorded units lie in the per-neuron arrays."""
    ticks_per_bin: int


class Trials(NamedTuple):
    """The state, with a row per trial, and room for the spikes that a call of the kernel finds."""

    clock: Ticks
    traces: Singles
    binned: Singles
    voltages: Singles
    """A refractory neuron's is a countdown; see `_step`. The rate engine keeps each pool's slow noise here."""
    generators: NDArray[np.uint64]
    crossed: NDArray[np.bool_]
    spikes: Integers
    spike_ends: Ticks
    """Where each trial's rows of `spikes` end."""


@helper
def ratio(polynomials: Any, x: Vector) -> Vector:
    """From rows of (numerator, denominator), with the highest power first."""
    above, below = repeated(polynomials[0][0]), repeated(polynomials[0][1])
    for row in range(1, len(polynomials)):
        above, below = above * x + polynomials[row][0], below * x + polynomials[row][1]
    return above / below


@helper
def logarithm(subunits: Singles, z: Vector) -> Vector:
    """ln z, or what a branch's saturating subunits make of it."""
    return ratio(subunits, z) if len(subunits) else log(z)


@helper
def polynomial(coefficients: Singles, drive: Vector, when_silent: float) -> Vector:
    root = sqrt(sqrt(where(drive > LEAST_DRIVE, drive, LEAST_DRIVE))) - ROOT_CENTRE
    value = repeated(coefficients[0])
    for power in range(1, len(coefficients)):
        value = value * root + coefficients[power]
    return where(drive > 0.0, value, when_silent)


@helper
def _step(membrane: Membrane, v: Vector) -> tuple[Vector, Vector]:
    """Finish a step that has brought the voltages to `v`. Returns them, and −1 for each neuron that fired.

    A spike sets the voltage's bits to minus the steps for which it is to be held. As a float that is a NaN, which
    arithmetic passes on unchanged and which exceeds no threshold. Each step adds 1 to the bits, so they run out at
    0.0, the reset. To any other voltage, that adds no more than rounding does.
    """
    fired = v > membrane.threshold
    bits = where(fired, 1 - membrane.refractory_steps, bits_of(v) + 1)
    return from_bits(bits), where(fired, repeated(-1), 0)


@helper
def fire(
    membrane: Membrane, push: Vector, voltages: Singles, at: int, generator: Generator
) -> tuple[Generator, Vector]:
    """Take a vector of neurons through a tick's two steps. Returns −1 for each that fired, and otherwise 0."""
    generator, first, second = draw(generator)
    v, early = _step(membrane, load(voltages, at) * (1 - membrane.leak) + load(NORMAL, first) + push)
    v, late = _step(membrane, v * (1 - membrane.leak) + (load(NORMAL, second) + push))
    store(voltages, at, v)
    return generator, early + late


@helper
def generator_of(trials: Trials, trial: int) -> Generator:
    return trials.generators[trial, 0], trials.generators[trial, 1]


@helper
def may_go_on(somas: Somas, trials: Trials, trial: int, until: Ticks, spike_count: int) -> bool:
    has_room = spike_count + len(somas.probed) < len(trials.spikes)
    return bool(trials.clock[trial] < until[trial] and not trials.crossed[trial] and has_room)


@helper
def note_spikes(
    membrane: Membrane,
    probed: Unsigned,
    voltages: Singles,
    first: int,
    end: int,
    spikes: Integers,
    count: int,
) -> int:
    """Add a row for each recorded unit that fired in this range of steps, and return the number of rows."""
    for unit in range(len(probed)):
        # For a neuron that is not refractory, this is at least `refractory_steps`; see `_step`.
        since = np.uint32(np.float32(voltages[probed[unit]]).view(np.int32) + membrane.refractory_steps - 1)
        # Always write, and keep the row only after a spike: a branch here would often be mispredicted.
        step = end - 1 - since
        spikes[np.uintp(count), 0], spikes[np.uintp(count), 1] = unit, step
        count += int(step >= first)
    return count


@helper
def _has_crossed(readout: Readout, trial: int, traces: Singles, tick: int) -> bool:
    lead = total = 0.0
    for option in range(readout.pools.shape[1]):
        if readout.pools[trial, option] >= 0:
            evidence = traces[readout.pools[trial, option]]
            lead, total = evidence if evidence > lead else lead, total + evidence
    falling, lowest = readout.bound[trial] - readout.fall[trial] * tick, readout.lowest[trial]
    bound = falling if falling > lowest else lowest
    return bool(lead >= bound * total and lead >= bound * readout.least_total)


@helper
def end_tick(
    somas: Somas,
    trials: Trials,
    trial: int,
    until: Ticks,
    readout: Readout,
    rates: Singles,
    unread: int,
    count: int,
) -> tuple[int, int]:
    """Filter and bin the pools' rates, move the clock on, look at the readout, and note the recorded spikes.

    Returns the first tick whose spikes are still unread, and the number of rows of spikes.
    """
    traces, binned, tick = trials.traces[trial], trials.binned[trial], trials.clock[trial]
    binning = tick >= 0 and somas.ticks_per_bin > 0
    bin_start = tick // somas.ticks_per_bin * len(traces) if binning else 0
    for at in range(0, len(traces), WIDTH):
        rate, trace = load(rates, at), load(traces, at)
        # The tiny constant keeps a silent pool's trace out of the slow denormal range.
        store(traces, at, trace + load(somas.synapse_speeds, at) * (rate - trace + 1e-20))
        if binning:
            store(binned, bin_start + at, load(binned, bin_start + at) + rate)
    trials.clock[trial] = tick = tick + 1
    trials.crossed[trial] = _has_crossed(readout, trial, traces, tick)
    # No neuron fires twice in a refractory period, so one look in each finds every spike.
    if tick - unread >= somas.membrane.refractory_steps // 2 or trials.crossed[trial] or tick == until[trial]:
        voltages, spikes = trials.voltages[trial], trials.spikes
        count = note_spikes(somas.membrane, somas.probed, voltages, 2 * unread, 2 * tick, spikes, count)
        unread = max(tick, 0)
    return unread, count
