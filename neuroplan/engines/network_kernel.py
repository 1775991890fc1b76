"""The compiled loop of the `network` engine.

Vectors run across the neurons of a pool. Each neuron has a current for each projection that reaches it. A spike
waits out its neuron's delay in its pool's queue. Each projection then adds up a row of weights for each spike that
has arrived. Weights are 16-bit integers, two to a lane, which halves that work.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from neuroplan.circuit.arithmetic import MOST_DRIVE
from neuroplan.circuit.neuron import RATIO_DEGREE
from neuroplan.compiling import WIDTH, entry_point, helper
from neuroplan.engines import cells
from neuroplan.engines.cells import STREAMS, Integers, Singles, Somas, Trials, Unsigned
from neuroplan.engines.epoch import Readout, Ticks
from neuroplan.engines.lane_math import Vector, clip, exp, load_generator, store_generator
from neuroplan.engines.lanes import as_bits, load, repeated, store, to_float, where

MODULATOR, FACTOR, DIVISOR, LOGARITHMIC, LINEAR = range(5)
"""What a branch does with its input. A factor or divisor has a gain of exactly ±1, and needs no logarithm."""


class Layout(NamedTuple):
    size: int
    """Neurons in a pool. Arrays over all neurons have no gaps."""
    row: int
    """The same, rounded up to whole vectors: the length of a projection's currents."""
    patterns: Integers
    """(projection, place), with the places going round twice. An entry's upper half is the weight WIDTH places on."""
    shifts: Unsigned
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
    current: Singles
    """For a drive, as a ratio of polynomials."""
    pool_of: Unsigned
    delays: Unsigned
    """Each neuron's, in ticks."""
    watched: Unsigned
    """Where each recorded voltage lies among the neurons, and then each recorded input in `Scratch.z`."""
    watched_voltages: int


class Synapses(NamedTuple):
    """The state that only a network has, with a row per trial."""

    currents: Singles
    queue: Unsigned
    """(trial, tick % length, entry): each pool's neurons whose spikes arrive on each of the coming ticks."""
    queued: Unsigned
    """(trial, tick % length, pool): how many they are."""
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
    fired: NDArray[np.uint64]
    """A bit for each neuron."""
    rates: Singles


@helper
def _filter(current: tuple[Any, ...], at: int, arrived: Vector) -> None:
    """Decay a vector of currents, add the weights that have arrived, and pass them on to the branch."""
    currents, strengths, z, (own, role, before, after, row), (decay, jump, weight, tonic, constant) = current
    if at < row:
        # The tiny constant keeps a current out of the slow denormal range.
        filtered = load(currents, own + at) * decay + (to_float(arrived) * jump + 1e-20)
        store(currents, own + at, filtered)
        signal = load(strengths, role + at) * (filtered * weight - tonic)
        store(z, after + at, load(z, before + at) + constant + signal)


@helper
def _sum_inputs(
    layout: Layout, branch: int, constant: float, weights: Singles, arrivals: tuple[Any, ...], z: Singles
) -> None:
    currents, queue, queued = arrivals
    row, patterns, shifts, before, after = (
        layout.row,
        layout.patterns,
        layout.shifts,
        layout.row,
        np.intp(layout.z_at[branch]),
    )
    first, end = layout.first_projection[branch], layout.first_projection[branch + 1]
    for at in range(0, row if first == end else 0, WIDTH):
        store(z, after + at, repeated(constant))
    for projection in range(first, end):
        source, weight = layout.sources[projection], weights[projection]
        places = (
            np.intp(projection) * row,
            np.intp(layout.strength_rows[projection]) * row,
            before,
            after,
            row,
        )
        numbers = (
            layout.decays[projection],
            layout.jumps[projection],
            weight,
            weight * layout.tonic[projection],
            constant,
        )
        current, entries = (currents, layout.strengths, z, places, numbers), np.uintp(source * layout.size)
        for block in range(0, row, 8 * WIDTH):
            pattern = np.intp(projection) * patterns.shape[1] + block
            a = b = c = d = repeated(0)
            for entry in range(entries, entries + queued[source]):
                at = pattern + shifts[projection, queue[entry]]
                a, b = a + load(patterns, at), b + load(patterns, at + 2 * WIDTH)
                c, d = c + load(patterns, at + 4 * WIDTH), d + load(patterns, at + 6 * WIDTH)
            _filter_pair(current, block, a)
            _filter_pair(current, block + 2 * WIDTH, b)
            _filter_pair(current, block + 4 * WIDTH, c)
            _filter_pair(current, block + 6 * WIDTH, d)
        before, constant = after, np.float32(0)


@helper
def _filter_pair(current: tuple[Any, ...], at: int, packed: Vector) -> None:
    _filter(current, at, packed & 0xFFFF)
    _filter(current, at + WIDTH, packed >> 16)


@helper
def _bent(z: Vector, bend: float, floor: float) -> Vector:
    z = z + bend * z / (z * z + (4 * abs(bend) + 1e-20))
    return where(z > floor, z, floor)


@helper
def _apply_branch(
    layout: Layout, branch: int, bend: float, products: Singles, exponents: Singles, work: Scratch
) -> None:
    """Work the branch into the products or the exponents so far, and leave the result in `work`."""
    operation, gain, floor = layout.operations[branch], layout.gains[branch], layout.floors[branch]
    here, modulator, z = layout.z_at[branch], layout.modulator_at[branch], work.z
    if operation == FACTOR:
        for at in range(0, layout.row, WIDTH):
            raw = load(z, here + at)
            store(work.products, at, load(products, at) * where(raw > floor, raw, floor))
    elif operation == DIVISOR:
        for at in range(0, layout.row, WIDTH):
            store(work.products, at, load(products, at) / _bent(load(z, here + at), bend, floor))
    elif operation != MODULATOR:
        for at in range(0, layout.row, WIDTH):
            raw = load(z, here + at)
            if operation == LOGARITHMIC:
                raw = cells.logarithm(layout.subunits, _bent(raw, bend, floor))
            store(work.exponents, at, load(exponents, at) + gain * load(z, modulator + at) * raw)


@helper
def _find_pushes(
    layout: Layout, somas: Somas, arrivals: tuple[Any, ...], settings: Settings, trial: int, work: Scratch
) -> None:
    weights, row = settings.weights[trial], layout.row
    for pool in range(len(layout.first_branch) - 1):
        products, exponents, has_exponents = work.z[:row], work.z[row:], False
        for branch in range(layout.first_branch[pool], layout.first_branch[pool + 1]):
            _sum_inputs(layout, branch, settings.inputs[trial, branch], weights, arrivals, work.z)
            _apply_branch(layout, branch, settings.bends[trial, branch], products, exponents, work)
            if layout.operations[branch] >= LOGARITHMIC:
                exponents, has_exponents = work.exponents, True
            elif layout.operations[branch] != MODULATOR:
                products = work.products
        if has_exponents:
            for at in range(0, row, WIDTH):
                store(work.products, at, load(products, at) * exp(clip(load(exponents, at), -30.0, 30.0)))
            products = work.products
        scale, offset, silent = (
            settings.scale[trial, pool],
            settings.offset[trial, pool],
            somas.silent_current,
        )
        # The lanes past a pool's last neuron spill into the next pool, which overwrites them.
        for at in range(0, row, WIDTH):
            drive = load(products, at) * scale + offset
            current = cells.ratio(layout.current, RATIO_DEGREE, where(drive > MOST_DRIVE, MOST_DRIVE, drive))
            push = where(drive > 0.0, current, silent) * load(somas.gains, at) + load(somas.biases, at)
            store(work.pushes, pool * layout.size + at, push)


@helper
def _fire(somas: Somas, trials: Trials, trial: int, work: Scratch) -> None:
    voltages, free_at, words = trials.voltages[trial], trials.free_at[trial], trials.generators[trial]
    pushes, tick = work.pushes, trials.clock[trial]
    for word in range(len(work.fired)):
        bits = np.uint64(0)
        for lane in range(0, STREAMS, WIDTH):
            generator = load_generator(words, 4 * lane)
            for bit in range(lane, 64, STREAMS):
                at = 64 * word + bit
                generator, fired = cells.fire(somas, load(pushes, at), voltages, free_at, at, tick, generator)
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
            pool, due = layout.pool_of[neuron], np.uintp((tick + layout.delays[neuron]) & last)
            first = np.uintp(pool * layout.size)
            queue[due, first + queued[due, pool]] = neuron - first
            queued[due, pool] += 1
            rates[pool] += np.float32(somas.rate_per_spike)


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
            _find_pushes(
                layout, somas, (synapses.currents[trial], queue[now], queued[now]), settings, trial, work
            )
            for pool in range(queued.shape[1]):
                queued[now, pool] = 0
            _fire(somas, trials, trial, work)
            _send(layout, somas, queue, queued, tick, work)
            if tick >= 0 and len(layout.watched):
                _sample(layout, somas, trials.voltages[trial], work.z, synapses.samples[trial, tick])
            unread, spike_count = cells.end_tick(
                somas, trials, trial, until, readout, work.rates, unread, spike_count
            )
        trials.spike_ends[trial] = spike_count
