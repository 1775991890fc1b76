"""The compiled loop of the `spiking` and `rate` engines.

A group of pools runs side by side, one in each lane, so a pool's spikes add up in a register and pools can
have any size. Per-neuron arrays are laid out as (group, neuron, lane).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.arithmetic import MOST_DRIVE
from neuroplan.circuit.neuron import LEAST_DRIVE, ROOT_CENTRE
from neuroplan.compiling import entry_point, helper
from neuroplan.engines.base import Readout, Ticks
from neuroplan.engines.lane_math import (
    NOISE_SD,
    Generator,
    Vector,
    clip,
    draw,
    exp,
    load_generator,
    log,
    noise,
    store_generator,
)
from neuroplan.engines.lanes import WIDTH, load, sqrt, store, where

Singles = NDArray[np.float32]
Integers = NDArray[np.int32]
Unsigned = NDArray[np.uint32]
"""Unsigned indices spare Numba a check for negative ones on every access."""


class Dendrites(NamedTuple):
    synapse_sources: Unsigned
    synapse_branches: Unsigned
    floors: Singles
    is_linear: Singles
    gains: Singles
    factors: Unsigned
    """(branch, pool, modulator) for each branch with a gain. The last branch's z is always 1."""
    subunits: Singles
    """Rows of (weight, half-saturation) in `log-dendrite` arithmetic, and none otherwise."""
    subunit_offset: float


class Somas(NamedTuple):
    gains: Singles
    biases: Singles
    """Each neuron's, already multiplied by `leak` and `threshold`. The rate engine has no neurons."""
    coefficients: Singles
    """Of the neurons' current, or else of the size of the rate's noise. Without noise there are none."""
    silent_current: float
    leak: float
    """Of a membrane on each step, or of the rate's slow noise on each tick at drive 1."""
    threshold: float
    """Voltages are in the units of `noise`, which spares each draw a multiplication."""
    refractory_steps: int
    rate_per_spike: float
    synapse_speeds: Singles
    probed: Unsigned
    """Where the recorded units lie in the per-neuron arrays."""
    ticks_per_bin: int


class Trials(NamedTuple):
    """A row per trial: the state, and then the epoch."""

    clock: Ticks
    traces: Singles
    binned: Singles
    voltages: Singles
    """The rate engine keeps the slow part of each pool's noise here."""
    free_at: Integers
    """The step on which each neuron's refractory period ends. It also tells when the neuron last fired."""
    generators: Integers
    """(group, word, lane). Each pool has its own, so that the width of a group does not matter."""
    weights: Singles
    inputs: Singles
    scale: Singles
    offset: Singles
    until: Ticks
    crossed: NDArray[np.bool_]


class Scratch(NamedTuple):
    z: Singles
    terms: Singles
    exponents: Singles
    drives: Singles
    spikes: Integers
    spike_ends: Ticks
    """Where each trial's rows of `spikes` end."""


@helper
def _sum_exponents(
    dendrites: Dendrites, traces: Singles, weights: Singles, inputs: Singles, work: Scratch
) -> None:
    """Each pool's Σ g·ln z, added to `work.exponents`."""
    z, terms, exponents = work.z, work.terms, work.exponents
    sources, branches = dendrites.synapse_sources, dendrites.synapse_branches
    for at in range(0, len(z), WIDTH):
        store(z, at, load(inputs, at))
    for synapse in range(len(sources)):
        z[branches[synapse]] += weights[synapse] * traces[sources[synapse]]
    subunits, factors = dendrites.subunits, dendrites.factors
    for at in range(0, len(z), WIDTH):
        raw, floor = load(z, at), load(dendrites.floors, at)
        floored = where(raw > floor, raw, floor)
        if len(subunits):
            logs = floored * 0.0 + dendrites.subunit_offset
            for subunit in range(len(subunits)):
                logs = logs + subunits[subunit, 0] * (floored / (floored + subunits[subunit, 1]))
        else:
            logs = log(floored)
        store(terms, at, load(dendrites.gains, at) * where(load(dendrites.is_linear, at) > 0.0, raw, logs))
    for factor in range(len(factors)):
        exponents[factors[factor, 1]] += terms[factors[factor, 0]] * z[factors[factor, 2]]


@helper
def _polynomial(coefficients: Singles, drive: Vector, when_silent: float) -> Vector:
    root = sqrt(sqrt(where(drive > LEAST_DRIVE, drive, LEAST_DRIVE))) - ROOT_CENTRE
    value = root * 0.0
    for power in range(len(coefficients)):
        value = value * root + coefficients[power]
    return where(drive > 0.0, value, when_silent)


@helper
def _find_drives(somas: Somas, scale: Singles, offset: Singles, work: Scratch) -> None:
    """Each pool's drive, or the current for it if it has neurons."""
    for at in range(0, len(scale), WIDTH):
        exponent = clip(load(work.exponents, at), -30.0, 30.0)
        store(work.exponents, at, exponent * 0.0)
        drive = clip(load(scale, at) * exp(exponent) + load(offset, at), 0.0, MOST_DRIVE)
        if len(somas.gains):
            drive = _polynomial(somas.coefficients, drive, somas.silent_current)
        store(work.drives, at, drive)


@helper
def _step(somas: Somas, v: Vector, free: Vector, push: Vector, step: int) -> tuple[Vector, Vector]:
    # A refractory neuron is held at 0, which also resets it on the step after a spike.
    v = where(step + 1 > free, v * (1 - somas.leak) + push, 0.0)
    return v, where(v > somas.threshold, step + somas.refractory_steps, free)


@helper
def _fire(
    somas: Somas,
    current: Vector,
    voltages: Singles,
    free_at: Integers,
    at: int,
    step: int,
    generator: Generator,
) -> tuple[Generator, Vector]:
    """Take a group's neurons through two steps, and count each pool's spikes."""
    gains, biases, count = somas.gains, somas.biases, current * 0.0
    for neuron in range(len(gains)):
        here = at + neuron * WIDTH
        push, v, free = current * gains[neuron] + biases[neuron], load(voltages, here), load(free_at, here)
        generator, word = draw(generator)
        v, free = _step(somas, v, free, noise(word) + push, step)
        v, free = _step(somas, v, free, noise(word << 16) + push, step + 1)
        count = where(free > step + somas.refractory_steps - 1, count + 1.0, count)
        store(voltages, here, v)
        store(free_at, here, free)
    return generator, count * somas.rate_per_spike


@helper
def _jitter(
    somas: Somas, rate: Vector, slow: Singles, at: int, generator: Generator
) -> tuple[Generator, Vector]:
    """Add a spike count's noise: Poisson within an interspike interval, and the neurons' own over longer times."""
    generator, word = draw(generator)
    white, lasting = noise(word) * (somas.rate_per_spike**0.5 / NOISE_SD), load(slow, at)
    lasting = lasting + clip(somas.leak * rate, 0.0, 1.0) * (white - lasting)
    store(slow, at, lasting)
    jitter = sqrt(rate) * (white - lasting) + _polynomial(somas.coefficients, rate, 0.0) * lasting
    return generator, rate + jitter


@helper
def _note_spikes(somas: Somas, free_at: Integers, since: int, spikes: Integers, count: int) -> int:
    """Add a row for each recorded unit that fired on that step or later, and return the number of rows."""
    for unit in range(len(somas.probed)):
        # Always write, and keep the row only after a spike: a branch here would often be mispredicted.
        step = free_at[somas.probed[unit]] - somas.refractory_steps
        spikes[np.uintp(count), 0], spikes[np.uintp(count), 1] = unit, step
        count += step >= since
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


@entry_point("engines/lanes.py", "engines/lane_math.py", "circuit/neuron.py", "circuit/arithmetic.py")
def advance(dendrites: Dendrites, somas: Somas, trials: Trials, readout: Readout, work: Scratch) -> bool:
    """Run every trial to the end of its epoch. Returns False if it stopped early with `work.spikes` full."""
    neurons, probed, spikes, spike_count = len(somas.gains), somas.probed, work.spikes, 0
    for trial in range(len(trials.clock)):
        traces, voltages, free_at = trials.traces[trial], trials.voltages[trial], trials.free_at[trial]
        weights, inputs, words = trials.weights[trial], trials.inputs[trial], trials.generators[trial]
        scale, offset, binned = trials.scale[trial], trials.offset[trial], trials.binned[trial]
        tick, unread = trials.clock[trial], max(trials.clock[trial], 0)
        while (
            tick < trials.until[trial]
            and not trials.crossed[trial]
            and spike_count + len(probed) < len(spikes)
        ):
            _sum_exponents(dendrites, traces, weights, inputs, work)
            _find_drives(somas, scale, offset, work)
            binning = tick >= 0 and somas.ticks_per_bin > 0
            bin_start = tick // somas.ticks_per_bin * len(traces) if binning else 0
            for at in range(0, len(traces), WIDTH):
                rate, generator = load(work.drives, at), load_generator(words, 4 * at)
                if neurons:
                    generator, rate = _fire(somas, rate, voltages, free_at, at * neurons, 2 * tick, generator)
                elif len(somas.coefficients):
                    generator, rate = _jitter(somas, rate, voltages, at, generator)
                store_generator(words, 4 * at, generator)
                trace = load(traces, at)
                # The tiny constant keeps a silent pool's trace out of the slow denormal range.
                store(traces, at, trace + load(somas.synapse_speeds, at) * (rate - trace + 1e-20))
                if binning:
                    store(binned, bin_start + at, load(binned, bin_start + at) + rate)
            tick += 1
            trials.crossed[trial] = _has_crossed(readout, trial, traces, tick)
            # No neuron fires twice in a refractory period, so one look in each finds every spike.
            is_due = tick - unread >= somas.refractory_steps // 2
            if is_due or trials.crossed[trial] or tick == trials.until[trial]:
                spike_count = _note_spikes(somas, free_at, 2 * unread, spikes, spike_count)
                unread = max(tick, 0)
        trials.clock[trial], work.spike_ends[trial] = tick, spike_count
    return spike_count + len(probed) < len(spikes)
