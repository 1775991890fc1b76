"""The compiled loop of the `spiking` and `rate` engines.

A group of pools runs side by side, one in each lane, so a pool's spikes add up in a register and pools can
have any size. Per-neuron arrays are laid out as (group, neuron, lane). The last few pools, which would leave
most of a group's lanes idle, run one after another with their own neurons side by side.
"""

from typing import NamedTuple

import numpy as np

from neuroplan.circuit.arithmetic import MOST_DRIVE
from neuroplan.compiling import entry_point, helper
from neuroplan.engines import cells
from neuroplan.engines.cells import Singles, Somas, Trials, Unsigned
from neuroplan.engines.epoch import Readout, Ticks
from neuroplan.engines.lane_math import clip, exp
from neuroplan.engines.lanes import WIDTH, load, repeated, sqrt, store, sum_of, to_float, where
from neuroplan.engines.noise import NORMAL, draw
from neuroplan.tasks.parsing import Floats


class Layout(NamedTuple):
    terms: Unsigned
    """(branch, source, slot, slot) for each synapse, and then for each constant input."""
    weights: Floats
    synapse_order: Unsigned
    floors: Singles
    is_linear: Singles
    gains: Singles
    factors: Unsigned
    """(branch, pool, modulator) for each branch with a gain. The last branch's z is always 1."""
    subunits: Singles
    scale: Floats
    in_groups: int
    """How many pools run in groups, with those that pad the last group."""
    spread_gains: Singles
    spread_biases: Singles
    """Those of `Somas`, laid out for a pool that has its own neurons side by side."""


class Settings(NamedTuple):
    """An `Epoch`. The scales and offsets have a row per trial, or none if no intervention acts there."""

    slots: Floats
    until: Ticks
    pool_scale: Floats
    pool_offset: Floats
    synapse_scale: Floats
    synapse_offset: Floats


class Scratch(NamedTuple):
    branches: Unsigned
    sources: Unsigned
    weights: Singles
    """These three list the live synapses, whose weight is not 0 in this epoch."""
    inputs: Singles
    z: Singles
    terms: Singles
    scale: Singles
    offset: Singles
    exponents: Singles
    rates: Singles
    """Each pool's drive, then the current for it if the pool has neurons, and then its rate on this tick."""


@helper
def _weight(layout: Layout, slots: Floats, term: int) -> float:
    return float(layout.weights[term] * slots[layout.terms[term, 2]] * slots[layout.terms[term, 3]])


@helper
def _set_up(layout: Layout, settings: Settings, trial: int, work: Scratch) -> int:
    """Multiply out one trial's weights, as `Epoch.plain` does. Returns the number of live synapses."""
    slots, terms, inputs, live = settings.slots[trial], layout.terms, work.inputs, 0
    for at in range(0, len(inputs), WIDTH):
        store(inputs, at, repeated(0.0))
    inputs[len(inputs) - 1] = 1
    for term in range(len(layout.synapse_order), len(terms)):
        inputs[terms[term, 0]] += _weight(layout, slots, term)
    for synapse in layout.synapse_order:
        weight = _weight(layout, slots, synapse)
        if len(settings.synapse_scale):
            inputs[terms[synapse, 0]] += weight * settings.synapse_offset[trial, synapse]
            weight *= settings.synapse_scale[trial, synapse]
        work.branches[live], work.sources[live] = terms[synapse, 0], terms[synapse, 1]
        work.weights[live] = weight
        live += weight != 0
    for pool in range(len(layout.scale)):
        work.scale[pool], work.offset[pool] = layout.scale[pool], 0
        if len(settings.pool_scale):
            work.scale[pool] *= settings.pool_scale[trial, pool]
            work.offset[pool] = settings.pool_offset[trial, pool]
    return live


@helper
def _sum_exponents(layout: Layout, traces: Singles, live: int, work: Scratch) -> None:
    """Each pool's Σ g·ln z, added to `work.exponents`."""
    z, terms, exponents, factors = work.z, work.terms, work.exponents, layout.factors
    for at in range(0, len(z), WIDTH):
        store(z, at, load(work.inputs, at))
    for synapse in range(live):
        z[work.branches[synapse]] += work.weights[synapse] * traces[work.sources[synapse]]
    for at in range(0, len(z), WIDTH):
        raw, floor = load(z, at), load(layout.floors, at)
        logs = cells.logarithm(layout.subunits, where(raw > floor, raw, floor))
        store(terms, at, load(layout.gains, at) * where(load(layout.is_linear, at) > 0.0, raw, logs))
    for factor in range(len(factors)):
        exponents[factors[factor, 1]] += terms[factors[factor, 0]] * z[factors[factor, 2]]


@helper
def _find_drives(somas: Somas, work: Scratch) -> None:
    # Short loops let the processor overlap their long chains of dependent steps.
    for at in range(0, len(work.rates), WIDTH):
        product = exp(clip(load(work.exponents, at), -30.0, 30.0))
        store(work.exponents, at, repeated(0.0))
        store(work.rates, at, clip(load(work.scale, at) * product + load(work.offset, at), 0.0, MOST_DRIVE))
    for at in range(0, len(work.rates) if len(somas.gains) else 0, WIDTH):
        store(
            work.rates, at, cells.polynomial(somas.coefficients, load(work.rates, at), somas.silent_current)
        )


@helper
def _fire(layout: Layout, somas: Somas, trials: Trials, trial: int, rates: Singles) -> None:
    voltages, generator, at = trials.voltages[trial], cells.generator_of(trials, trial), 0
    for group in range(0, layout.in_groups, WIDTH):
        current, count = load(rates, group), repeated(0)
        for neuron in range(len(somas.gains)):
            push = current * somas.gains[neuron] + somas.biases[neuron]
            generator, fired = cells.fire(somas.membrane, push, voltages, at, generator)
            count, at = count - fired, at + WIDTH
        store(rates, group, to_float(count) * somas.rate_per_spike)
    for pool in range(layout.in_groups, len(layout.scale)):
        count = repeated(0)
        for neuron in range(0, len(layout.spread_gains), WIDTH):
            push = rates[pool] * load(layout.spread_gains, neuron) + load(layout.spread_biases, neuron)
            generator, fired = cells.fire(somas.membrane, push, voltages, at, generator)
            count, at = count - fired, at + WIDTH
        rates[pool] = np.float32(sum_of(count)) * np.float32(somas.rate_per_spike)
    trials.generators[trial, 0] = generator[0]


@helper
def _jitter(somas: Somas, trials: Trials, trial: int, rates: Singles) -> None:
    """Add a spike count's noise: Poisson within an interspike interval, and the neurons' own over longer times."""
    slow, generator = trials.voltages[trial], cells.generator_of(trials, trial)
    for at in range(0, len(rates), WIDTH):
        generator, place, _ = draw(generator)
        white, lasting = load(NORMAL, place) * somas.rate_per_spike**0.5, load(slow, at)
        rate = load(rates, at)
        lasting = lasting + clip(somas.membrane.leak * rate, 0.0, 1.0) * (white - lasting)
        store(slow, at, lasting)
        jitter = sqrt(rate) * (white - lasting) + cells.polynomial(somas.coefficients, rate, 0.0) * lasting
        store(rates, at, rate + jitter)
    trials.generators[trial, 0] = generator[0]


@entry_point(*cells.SOURCES)
def advance(
    somas: Somas, trials: Trials, readout: Readout, layout: Layout, settings: Settings, work: Scratch
) -> None:
    """Run every trial to the end of its epoch, or until `trials.spikes` is full."""
    until, spike_count = settings.until, 0
    for trial in range(len(trials.clock)):
        live = _set_up(layout, settings, trial, work) if trials.clock[trial] < until[trial] else 0
        unread = max(trials.clock[trial], 0)
        while cells.may_go_on(somas, trials, trial, until, spike_count):
            _sum_exponents(layout, trials.traces[trial], live, work)
            _find_drives(somas, work)
            if len(somas.gains):
                _fire(layout, somas, trials, trial, work.rates)
            elif len(somas.coefficients):
                _jitter(somas, trials, trial, work.rates)
            unread, spike_count = cells.end_tick(
                somas, trials, trial, until, readout, work.rates, unread, spike_count
            )
        trials.spike_ends[trial] = spike_count
