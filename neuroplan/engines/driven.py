"""Neurons that are driven by given currents, and connect to nothing."""

import numpy as np

from neuroplan.circuit.form import Indices
from neuroplan.circuit.neuron import Neuron
from neuroplan.compiling import entry_point
from neuroplan.engines import cells
from neuroplan.engines.base import SEED_WORDS
from neuroplan.engines.cells import Integers, Membrane, Singles, Unsigned
from neuroplan.engines.compiled import padded
from neuroplan.engines.lanes import WIDTH, load
from neuroplan.engines.noise import Generator, generators
from neuroplan.tasks.parsing import Floats

_SETTLING = 0.2
"""Seconds for which membranes run before the first bin, so that it opens with no volley."""


def driven_spikes(
    neuron: Neuron, dt: float, currents: Floats, width: float, rng: np.random.Generator
) -> Integers:
    """Rows of (neuron, step) in order of time, for (bin, neuron) currents that each last `width` seconds."""
    membrane, (bins, count) = Membrane.of(neuron, dt), currents.shape
    ticks = np.arange(-round(_SETTLING / (2 * dt)), round(bins * width / dt) // 2)
    bin_of = ((2 * ticks + 1) * dt / width).clip(0, bins - 1).astype(np.intp)
    pushes = padded(membrane.leak * membrane.threshold * currents)
    generator = tuple(generators(rng.integers(1 << 32, size=SEED_WORDS, dtype=np.uint32)))
    spikes = np.empty((len(ticks) * count, 2), np.int32)
    probed = np.arange(count, dtype=np.uint32)
    return spikes[: _run(membrane, pushes, ticks[0], bin_of, 0 * pushes[0], generator, probed, spikes)].copy()


@entry_point(*cells.SOURCES)
def _run(
    membrane: Membrane,
    pushes: Singles,
    first_tick: int,
    bin_of: Indices,
    voltages: Singles,
    generator: Generator,
    probed: Unsigned,
    spikes: Integers,
) -> int:
    count = 0
    for number in range(len(bin_of)):
        for at in range(0, len(voltages), WIDTH):
            generator, _ = cells.fire(membrane, load(pushes[bin_of[number]], at), voltages, at, generator)
        step = 2 * (first_tick + number)
        count = cells.note_spikes(membrane, probed, voltages, max(step, 0), step + 2, spikes, count)
    return count
