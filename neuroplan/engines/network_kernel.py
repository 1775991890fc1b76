"""The compiled loop of the `network` engine.

Vectors run across the neurons of a pool. Each neuron has a current for each projection that reaches it. A spike
waits out its neuron's delay in a queue, and then adds a row of weights to the currents of each projection.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from neuroplan.circuit.arithmetic import MOST_DRIVE
from neuroplan.compiling import WIDTH, entry_point, helper
from neuroplan.engines import cells
from neuroplan.engines.cells import STREAMS, Singles, Somas, Trials, Unsigned
from neuroplan.engines.epoch import Readout, Ticks
from neuroplan.engines.lane_math import clip, exp, load_generator, store_generator
from neuroplan.engines.lanes import as_bits, load, repeated, store, where

MODULATOR, FACTOR, DIVISOR, LOGARITHMIC, LINEAR = range(5)
"""What a branch does with its input. A factor or divisor has a gain of exactly ±1, and needs no logarithm."""
_FADED = 1e-6


class Layout(NamedTuple):
    size: int
    """Neurons in a pool. Arrays over all neurons have no gaps."""
    row: int
    """The same, rounded up to whole vectors: the length of a projection's currents."""
    patterns: Singles
    """(projection, place), with the places going round twice."""
    shifts: Unsigned
    outgoing: Unsigned
    """The projections, sorted by their source."""
    first_outgoing: Unsigned
    """For each pool, and one more."""
    decays: Singles
    jumps: Singles
    """Each projection's, on a tick and at a spike."""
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
    """Where in `Scratch.z` each branch leaves its input, and finds its modulator's. It starts with a row of ones."""
    first_branch: Unsigned
    """For each pool, and one more."""
    subunits: Singles
    pool_of: Unsigned
    delays: Unsigned
    """Each neuron's, in ticks."""
    watched: Unsigned
    """Where each recorded voltage lies among the neurons, and then each recorded input in `Scratch.z`."""
    watched_voltages: int


class Synapses(NamedTuple):
    """The state that only a network has, with a row per trial."""

    currents: Singles
    fading: Singles
    """A projection's true currents are those stored times this, so that their decay costs one multiplication."""
    queue: Unsigned
    """(trial, tick % length, entry): the neurons whose spikes arrive on each of the coming ticks."""
    queued: Unsigned
    samples: Singles
    """(trial, tick, watched)."""


class Settings(NamedTuple):
    """A `Plain` epoch."""

    until: Ticks
    weights: Singles
    inputs: Singles
    scale: Singles
    offset: Singles


class Scratch(NamedTuple):
    z: Singles
    products: Singles
    exponents: Singles
    drives: Singles
    fired: NDArray[np.uint64]
    """A bit for each neuron."""
    rates: Singles


@helper
def _deliver(layout: Layout, currents: Singles, fading: Singles, arriving: Unsigned, count: int) -> None:
    row, patterns = layout.row, layout.patterns
    for projection in range(len(fading)):
        fading[projection] *= layout.decays[projection]
        if fading[projection] < _FADED:
            for at in range(projection * row, projection * row + row, WIDTH):
                store(currents, at, load(currents, at) * fading[projection] + 1e-20)
            fading[projection] = 1
    for entry in range(count):
        pool = layout.pool_of[arriving[entry]]
        neuron = np.uintp(arriving[entry] - pool * layout.size)
        for rank in range(layout.first_outgoing[pool], layout.first_outgoing[pool + 1]):
            projection = layout.outgoing[rank]
            jump, onto = layout.jumps[projection] / fading[projection], projection * row
            weights = projection * patterns.shape[1] + layout.shifts[projection, neuron]
            for at in range(0, row, WIDTH):
                store(currents, onto + at, load(currents, onto + at) + jump * load(patterns, weights + at))


@helper
def _sum_inputs(
    layout: Layout,
    branch: int,
    constant: float,
    weights: Singles,
    currents: Singles,
    fading: Singles,
    z: Singles,
) -> None:
    row, to = layout.row, layout.z_at[branch]
    for at in range(0, row, WIDTH):
        store(z, to + at, repeated(constant))
    for projection in range(layout.first_projection[branch], layout.first_projection[branch + 1]):
        weight, own = weights[projection], layout.strength_rows[projection] * row
        if weight != 0:
            factor, cancelled = weight * fading[projection], weight * layout.tonic[projection]
            for at in range(0, row, WIDTH):
                signal = factor * load(currents, projection * row + at) - cancelled
                store(z, to + at, load(z, to + at) + load(layout.strengths, own + at) * signal)


@helper
def _apply_branch(layout: Layout, branch: int, work: Scratch) -> bool:
    """Add the branch's part to the products or to the exponents. Returns True for the exponents."""
    operation, gain, floor = layout.operations[branch], layout.gains[branch], layout.floors[branch]
    here, modulator, z = layout.z_at[branch], layout.modulator_at[branch], work.z
    if operation == FACTOR:
        for at in range(0, layout.row, WIDTH):
            raw = load(z, here + at)
            store(work.products, at, load(work.products, at) * where(raw > floor, raw, floor))
    elif operation == DIVISOR:
        for at in range(0, layout.row, WIDTH):
            raw = load(z, here + at)
            store(work.products, at, load(work.products, at) / where(raw > floor, raw, floor))
    elif operation != MODULATOR:
        for at in range(0, layout.row, WIDTH):
            raw = load(z, here + at)
            if operation == LOGARITHMIC:
                raw = cells.logarithm(layout.subunits, where(raw > floor, raw, floor))
            store(work.exponents, at, load(work.exponents, at) + gain * load(z, modulator + at) * raw)
    return bool(operation >= LOGARITHMIC)


@helper
def _find_drives(layout: Layout, synapses: Synapses, settings: Settings, trial: int, work: Scratch) -> None:
    weights, currents, fading = settings.weights[trial], synapses.currents[trial], synapses.fading[trial]
    for pool in range(len(layout.first_branch) - 1):
        has_exponents = False
        for at in range(0, layout.row, WIDTH):
            store(work.products, at, repeated(settings.scale[trial, pool]))
        for branch in range(layout.first_branch[pool], layout.first_branch[pool + 1]):
            _sum_inputs(layout, branch, settings.inputs[trial, branch], weights, currents, fading, work.z)
            has_exponents |= _apply_branch(layout, branch, work)
        offset = settings.offset[trial, pool]
        # The lanes past a pool's last neuron spill into the next pool, which overwrites them.
        for at in range(0, layout.row, WIDTH):
            drive = load(work.products, at)
            if has_exponents:
                drive = drive * exp(clip(load(work.exponents, at), -30.0, 30.0))
                store(work.exponents, at, repeated(0.0))
            store(work.drives, pool * layout.size + at, clip(drive + offset, 0.0, MOST_DRIVE))


@helper
def _fire(somas: Somas, trials: Trials, trial: int, work: Scratch) -> None:
    voltages, free_at, words = trials.voltages[trial], trials.free_at[trial], trials.generators[trial]
    drives, tick = work.drives, trials.clock[trial]
    for at in range(0, len(voltages), WIDTH):
        current = cells.polynomial(somas.coefficients, load(drives, at), somas.silent_current)
        store(drives, at, current * load(somas.gains, at) + load(somas.biases, at))
    for word in range(len(work.fired)):
        bits = np.uint64(0)
        for lane in range(0, STREAMS, WIDTH):
            generator = load_generator(words, 4 * lane)
            for bit in range(lane, 64, STREAMS):
                at = 64 * word + bit
                generator, fired = cells.fire(somas, load(drives, at), voltages, free_at, at, tick, generator)
                bits |= as_bits(fired) << np.uint64(bit)
            store_generator(words, 4 * lane, generator)
        work.fired[word] = bits


@helper
def _send(layout: Layout, somas: Somas, queue: Unsigned, queued: Unsigned, tick: int, work: Scratch) -> None:
    """Queue this tick's spikes, and find each pool's rate."""
    rates, last = work.rates, len(queued) - 1
    for at in range(0, len(rates), WIDTH):
        store(rates, at, repeated(0.0))
    for word in range(len(work.fired)):
        bits = work.fired[word]
        while bits:
            neuron = np.uintp(64 * word) + np.uintp(trailing_zeros(bits))
            bits &= bits - np.uint64(1)
            due = np.uintp((tick + layout.delays[neuron]) & last)
            queue[due, queued[due]] = neuron
            queued[due] += 1
            rates[layout.pool_of[neuron]] += np.float32(somas.rate_per_spike)


@helper
def _sample(layout: Layout, somas: Somas, voltages: Singles, z: Singles, samples: Singles) -> None:
    for channel in range(len(layout.watched)):
        at = layout.watched[channel]
        samples[channel] = voltages[at] / somas.threshold if channel < layout.watched_voltages else z[at]


@entry_point(*cells.SOURCES)
def advance(
    somas: Somas,
    trials: Trials,
    readout: Readout,
    layout: Layout,
    synapses: Synapses,
    settings: Settings,
    work: Scratch,
) -> None:
    """Run every trial to the end of its epoch, or until `trials.spikes` is full."""
    until, spike_count = settings.until, 0
    for trial in range(len(trials.clock)):
        queue, queued, unread = synapses.queue[trial], synapses.queued[trial], max(trials.clock[trial], 0)
        while cells.may_go_on(somas, trials, trial, until, spike_count):
            tick = trials.clock[trial]
            now = tick & (len(queued) - 1)
            _deliver(layout, synapses.currents[trial], synapses.fading[trial], queue[now], queued[now])
            queued[now] = 0
            _find_drives(layout, synapses, settings, trial, work)
            _fire(somas, trials, trial, work)
            _send(layout, somas, queue, queued, tick, work)
            if tick >= 0 and len(layout.watched):
                _sample(layout, somas, trials.voltages[trial], work.z, synapses.samples[trial, tick])
            unread, spike_count = cells.end_tick(
                somas, trials, trial, until, readout, work.rates, unread, spike_count
            )
        trials.spike_ends[trial] = spike_count
