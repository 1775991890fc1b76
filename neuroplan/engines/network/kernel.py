"""The compiled loop of the `network` engine.

Vectors run across the neurons of a pool. Each neuron has a current for each projection that reaches it. A spike
waits out its neuron's delay as a bit. Each projection then adds up a row of weights for each spike that
has arrived. Weights are 16-bit integers, two to a lane, which halves that work.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from neuroplan.circuit.arithmetic import MOST_DRIVE
from neuroplan.compiling import entry_point, helper
from neuroplan.engines import cells
from neuroplan.engines.cells import Singles, Somas, Trials, Unsigned
from neuroplan.engines.epoch import Readout
from neuroplan.engines.lane_math import Vector, clip, exp
from neuroplan.engines.lanes import (
    WIDTH,
    as_bits,
    count_bits,
    load,
    repeated,
    store,
    to_float,
    unpacked,
    where,
)
from neuroplan.engines.network.arrays import (
    DIVISOR,
    FACTOR,
    LOGARITHMIC,
    MODULATOR,
    Bits,
    Layout,
    Scratch,
    Settings,
    Synapses,
)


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
    first, second = unpacked(pairs)
    _filter(layout, own, currents, z, at, first)
    _filter(layout, own, currents, z, at + WIDTH, second)


@helper
def _deliver(layout: Layout, projection: int, own: _Projection, currents: Singles, work: Scratch) -> None:
    """Add up the arriving spikes' rows of weights, eight vectors of targets at a time."""
    patterns, source = layout.patterns, layout.sources[projection]
    for block in range(0, layout.row, 8 * WIDTH):
        pattern = np.intp(projection) * patterns.shape[1] + block
        a = b = c = d = repeated(0)
        for entry in range(work.first_arrival[source], work.first_arrival[source + 1]):
            at = pattern + work.arrivals[entry]
            a, b = a + load(patterns, at), b + load(patterns, at + 2 * WIDTH)
            c, d = c + load(patterns, at + 4 * WIDTH), d + load(patterns, at + 6 * WIDTH)
        _filter_pair(layout, own, currents, work.z, block, a)
        _filter_pair(layout, own, currents, work.z, block + 2 * WIDTH, b)
        _filter_pair(layout, own, currents, work.z, block + 4 * WIDTH, c)
        _filter_pair(layout, own, currents, work.z, block + 6 * WIDTH, d)


@helper
def _sum_inputs(
    layout: Layout, branch: int, constant: float, weights: Singles, currents: Singles, work: Scratch
) -> None:
    row, to = layout.row, np.intp(layout.z_at[branch])
    first, end = layout.first_projection[branch], layout.first_projection[branch + 1]
    for at in range(0, row if first == end else 0, WIDTH):
        store(work.z, to + at, repeated(constant))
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
        _deliver(layout, projection, own, currents, work)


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
    layout: Layout, somas: Somas, currents: Singles, settings: Settings, trial: int, work: Scratch
) -> None:
    weights, row = settings.weights[trial], layout.row
    for pool in range(len(layout.first_branch) - 1):
        products, exponents, has_exponents = work.z[:row], work.z[row:], False
        for branch in range(layout.first_branch[pool], layout.first_branch[pool + 1]):
            _sum_inputs(layout, branch, settings.inputs[trial, branch], weights, currents, work)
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
            current = cells.ratio(layout.current, where(drive > MOST_DRIVE, MOST_DRIVE, drive))
            push = where(drive > 0.0, current, silent) * load(somas.gains, at) + load(somas.biases, at)
            store(work.pushes, pool * layout.size + at, push)


@helper
def _fire(somas: Somas, trials: Trials, trial: int, pushes: Singles, words: Bits) -> None:
    voltages, generator = trials.voltages[trial], cells.generator_of(trials, trial)
    for word in range(len(words)):
        bits = np.uint64(0)
        for bit in range(0, 64, WIDTH):
            at = 64 * word + bit
            generator, fired = cells.fire(somas.membrane, load(pushes, at), voltages, at, generator)
            bits |= as_bits(repeated(0) > fired) << np.uint64(bit)
        words[word] = bits
    trials.generators[trial, 0] = generator[0]


@helper
def _count_by_pool(words: Bits, size: int, firsts: Unsigned) -> None:
    """How many bits are set before each pool's first."""
    word = count = np.uintp(0)
    for pool in range(len(firsts)):
        start = np.uintp(pool * size)
        while word < start >> np.uintp(6):
            word, count = word + np.uintp(1), count + count_bits(words[word])
        below = (np.uintp(1) << (start & np.uintp(63))) - np.uintp(1)
        firsts[pool] = count + count_bits(words[word] & below)


@helper
def _list_arrivals(layout: Layout, fired: Bits, tick: int, work: Scratch) -> None:
    arriving, count = work.arriving, np.uintp(0)
    for word in range(len(arriving)):
        arriving[word] = 0
    for kind, delay in enumerate(layout.delays):
        then, has_delay = fired[(tick - delay) & (len(fired) - 1)], layout.has_delay[kind]
        for word in range(len(arriving)):
            arriving[word] |= then[word] & has_delay[word]
    for word in range(len(arriving)):
        bits = arriving[word]
        entry, count = count, count + count_bits(bits)
        # Four at a time, whether or not there are so many: a branch for each would often be mispredicted.
        while True:
            for _ in range(4):
                work.arrivals[entry] = layout.shifts[np.uintp(64 * word) + np.uintp(trailing_zeros(bits))]
                entry, bits = entry + np.uintp(1), bits & (bits - np.uint64(1))
            if not bits:
                break
    _count_by_pool(arriving, layout.size, work.first_arrival)


@helper
def _find_rates(layout: Layout, somas: Somas, fired: Bits, work: Scratch) -> None:
    _count_by_pool(fired, layout.size, work.first_fired)
    for pool in range(len(work.first_fired) - 1):
        work.rates[pool] = (work.first_fired[pool + 1] - work.first_fired[pool]) * somas.rate_per_spike


@helper
def _sample(layout: Layout, somas: Somas, voltages: Singles, z: Singles, samples: Singles) -> None:
    for channel in range(len(layout.watched)):
        at = layout.watched[channel]
        if channel >= layout.watched_voltages:
            samples[channel] = z[at]
        else:
            samples[channel] = 0 if np.isnan(voltages[at]) else voltages[at] / somas.membrane.threshold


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
        fired, unread = synapses.fired[trial], max(trials.clock[trial], 0)
        while cells.may_go_on(somas, trials, trial, until, spike_count):
            tick = trials.clock[trial]
            now = fired[tick & (len(fired) - 1)]
            _list_arrivals(layout, fired, tick, work)
            _find_pushes(layout, somas, synapses.currents[trial], settings, trial, work)
            _fire(somas, trials, trial, work.pushes, now)
            _find_rates(layout, somas, now, work)
            if tick >= 0 and len(layout.watched):
                _sample(layout, somas, trials.voltages[trial], work.z, synapses.samples[trial, tick])
            unread, spike_count = cells.end_tick(
                somas, trials, trial, until, readout, work.rates, unread, spike_count
            )
        trials.spike_ends[trial] = spike_count
