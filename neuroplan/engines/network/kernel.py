"""The compiled loop of the `network` engine.

Vectors run across the neurons of a pool. Each neuron has a current for each projection that reaches it. A spike
waits out its neuron's delay in its pool's queue. Each projection then adds up a row of weights for each spike that
has arrived. Weights are 16-bit integers, two to a lane, which halves that work.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from neuroplan.circuit.arithmetic import MOST_DRIVE
from neuroplan.circuit.neuron import RATIO_DEGREE
from neuroplan.compiling import entry_point, helper
from neuroplan.engines import cells
from neuroplan.engines.cells import Singles, Somas, Trials, Unsigned
from neuroplan.engines.epoch import Readout
from neuroplan.engines.lane_math import Vector, clip, exp
from neuroplan.engines.lanes import WIDTH, as_bits, load, repeated, store, to_float, where
from neuroplan.engines.network.arrays import (
    DIVISOR,
    FACTOR,
    LOGARITHMIC,
    MODULATOR,
    Layout,
    Scratch,
    Settings,
    Synapses,
)


class _Arrivals(NamedTuple):
    """One trial's `Synapses`, with this tick's queue."""

    currents: Singles
    queue: Unsigned
    queued: Unsigned


class _Projection(NamedTuple):
    """One projection's numbers, and where its rows begin."""

    currents_at: int
    strengths_at: int
    sum_so_far_at: int
    sum_at: int
    decay: float
    jump: float
    weight: float
    tonic: float
    constant: float


@helper
def _filter(
    layout: Layout, own: _Projection, currents: Singles, z: Singles, at: int, arrived: Vector
) -> None:
    """Decay a vector of currents, add the weights that have arrived, and pass them on to the branch."""
    if at < layout.row:
        # The tiny constant keeps a current out of the slow denormal range.
        filtered = load(currents, own.currents_at + at) * own.decay + (to_float(arrived) * own.jump + 1e-20)
        store(currents, own.currents_at + at, filtered)
        signal = load(layout.strengths, own.strengths_at + at) * (filtered * own.weight - own.tonic)
        store(z, own.sum_at + at, load(z, own.sum_so_far_at + at) + own.constant + signal)


@helper
def _filter_pair(
    layout: Layout, own: _Projection, currents: Singles, z: Singles, at: int, pairs: Vector
) -> None:
    _filter(layout, own, currents, z, at, pairs & 0xFFFF)
    _filter(layout, own, currents, z, at + WIDTH, pairs >> 16)


@helper
def _deliver(layout: Layout, projection: int, own: _Projection, arrivals: _Arrivals, z: Singles) -> None:
    """Add up the arriving spikes' rows of weights, eight vectors of targets at a time."""
    patterns, source = layout.patterns, layout.sources[projection]
    first = np.uintp(source * layout.size)
    for block in range(0, layout.row, 8 * WIDTH):
        pattern = np.intp(projection) * patterns.shape[1] + block
        a = b = c = d = repeated(0)
        for entry in range(first, first + arrivals.queued[source]):
            at = pattern + layout.shifts[projection, arrivals.queue[entry]]
            a, b = a + load(patterns, at), b + load(patterns, at + 2 * WIDTH)
            c, d = c + load(patterns, at + 4 * WIDTH), d + load(patterns, at + 6 * WIDTH)
        _filter_pair(layout, own, arrivals.currents, z, block, a)
        _filter_pair(layout, own, arrivals.currents, z, block + 2 * WIDTH, b)
        _filter_pair(layout, own, arrivals.currents, z, block + 4 * WIDTH, c)
        _filter_pair(layout, own, arrivals.currents, z, block + 6 * WIDTH, d)


@helper
def _sum_inputs(
    layout: Layout, branch: int, constant: float, weights: Singles, arrivals: _Arrivals, z: Singles
) -> None:
    row, to = layout.row, np.intp(layout.z_at[branch])
    first, end = layout.first_projection[branch], layout.first_projection[branch + 1]
    for at in range(0, row if first == end else 0, WIDTH):
        store(z, to + at, repeated(constant))
    for projection in range(first, end):
        own = _Projection(
            currents_at=int(np.intp(projection) * row),
            strengths_at=layout.strength_rows[projection] * row,
            sum_so_far_at=row if projection == first else int(to),
            sum_at=int(to),
            decay=layout.decays[projection],
            jump=layout.jumps[projection],
            weight=weights[projection],
            tonic=weights[projection] * layout.tonic[projection],
            constant=constant * (projection == first),
        )
        _deliver(layout, projection, own, arrivals, z)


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
    layout: Layout, somas: Somas, arrivals: _Arrivals, settings: Settings, trial: int, work: Scratch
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
    voltages, free_at, tick = trials.voltages[trial], trials.free_at[trial], trials.clock[trial]
    generator = cells.generator_of(trials, trial)
    for word in range(len(work.fired)):
        bits = np.uint64(0)
        for bit in range(0, 64, WIDTH):
            at = 64 * word + bit
            generator, fired = cells.fire(
                somas, load(work.pushes, at), voltages, free_at, at, tick, generator
            )
            bits |= as_bits(fired) << np.uint64(bit)
        work.fired[word] = bits
    trials.generators[trial, 0] = generator[0]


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


@entry_point(*cells.SOURCES, "engines/network/arrays.py")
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
            arrivals = _Arrivals(synapses.currents[trial], queue[now], queued[now])
            _find_pushes(layout, somas, arrivals, settings, trial, work)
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
