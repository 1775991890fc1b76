"""The `rate` and `spiking` engines: lay a circuit out for the pool kernel."""

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.form import Circuit, Indices
from neuroplan.circuit.neuron import REGULARITY_INTERVALS, calibrate
from neuroplan.circuit.wiring import DEFAULT_NEURONS
from neuroplan.engines import pool_kernel as kernel
from neuroplan.engines.base import Epoch, Probes, State
from neuroplan.engines.cells import Membrane, Singles, Somas
from neuroplan.engines.compiled import (
    NEVER_FIRES,
    Compiled,
    padded,
    rounded_up,
    spiking_somas,
    subunits_of,
    synapse_speeds,
    zeros,
)
from neuroplan.engines.lanes import WIDTH
from neuroplan.tasks.parsing import Floats


def _interleaved(owners: Indices) -> Indices:
    """An order in which neighbours add to different sums, so that none waits for the one before."""
    rank = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.asarray(np.lexsort((owners, rank, owners // 256)))


class Rate(Compiled):
    """τ dr/dt = −r + drive, the limit of large pools. With noise, rates vary as a pool's spike count does."""

    def __init__(self, circuit: Circuit, dt: float, noise: bool, probes: Probes) -> None:
        super().__init__(circuit, dt, noise, probes)
        self._in_groups = self._pools_in_groups()
        self.somas = self._lay_out_somas()
        self._layout = self._lay_out_dendrites()

    def _pools_in_groups(self) -> int:
        return rounded_up(len(self.circuit.pools))

    def _lay_out_dendrites(self) -> kernel.Layout:
        circuit, branches, both = (
            self.circuit,
            self.circuit.branches,
            (self.circuit.synapses, self.circuit.inputs),
        )
        length, spread = rounded_up(len(branches.pool) + 1), rounded_up(circuit.neurons)
        acting = np.flatnonzero(branches.gain)
        acting = acting[_interleaved(branches.pool[acting])]
        terms = [np.column_stack([each.branch, each.source, each.slots]) for each in both]
        factors = np.column_stack([acting, branches.pool[acting], branches.modulator[acting] % length])
        return kernel.Layout(
            terms=np.vstack(terms).astype(np.uint32),
            weights=np.concatenate([each.weight for each in both]),
            synapse_order=_interleaved(circuit.synapses.branch).astype(np.uint32),
            floors=padded(np.maximum(branches.floor, circuit.floor), length, 1.0),
            is_linear=padded(branches.linear, length),
            gains=padded(branches.gain, length),
            factors=factors.astype(np.uint32),
            subunits=subunits_of(circuit),
            scale=circuit.scale.copy(),
            in_groups=self._in_groups,
            spread_gains=padded(self.somas.gains, spread * self.spikes),
            spread_biases=padded(self.somas.biases, spread * self.spikes, NEVER_FIRES),
        )

    def _lay_out_somas(self) -> Somas:
        circuit, nothing = self.circuit, np.empty(0, dtype=np.float32)
        # It is the same for any pool size, so a sweep or fit over sizes calibrates once.
        noise = (
            calibrate(circuit.neuron, DEFAULT_NEURONS, self.dt).noise_coefficients if self.noise else nothing
        )
        return Somas(
            membrane=Membrane(self.tick * circuit.neuron.peak_rate / REGULARITY_INTERVALS, 0.0, 0),
            gains=nothing,
            biases=nothing,
            coefficients=noise.astype(np.float32),
            silent_current=0.0,
            rate_per_spike=1 / (circuit.neurons * circuit.neuron.peak_rate * self.tick),
            synapse_speeds=padded(synapse_speeds(circuit, self.tick)),
            probed=np.empty(0, dtype=np.uint32),
            ticks_per_bin=self.probes.ticks_per_bin,
        )

    def initial_voltages(self, rates: Floats) -> Singles:
        return padded(0 * rates)

    def new_scratch(self) -> kernel.Scratch:
        synapses, branches = self._layout.synapse_order.shape, self._layout.floors.shape
        return kernel.Scratch(
            *(zeros(synapses, kind) for kind in (np.uint32, np.uint32, np.float32)),
            *(zeros(branches) for _ in ("inputs", "z", "terms")),
            *(zeros(self.somas.synapse_speeds.shape) for _ in ("scale", "offset", "exponents", "rates")),
        )

    def advance(self, state: State, epoch: Epoch) -> NDArray[np.bool_]:
        pools = epoch.change("pools", len(self._layout.scale))
        synapses = epoch.change("synapses", len(self._layout.synapse_order))
        settings = kernel.Settings(epoch.slots, epoch.until, *pools, *synapses)
        return self.run(kernel.advance, state, epoch, self._layout, settings)


class Spiking(Rate):
    """Noisy leaky integrate-and-fire neurons. Pools see only each other's filtered spikes."""

    spikes = True

    def _pools_in_groups(self) -> int:
        pools, size = len(self.circuit.pools), self.circuit.neurons
        left_over = pools % WIDTH
        is_quicker_alone = left_over * (rounded_up(size) / WIDTH + 2) < size
        return pools - left_over if is_quicker_alone else rounded_up(pools)

    def _place(self, pools: Indices, neurons: Indices) -> Indices:
        size = self.circuit.neurons
        in_group = (pools // WIDTH * size + neurons) * WIDTH + pools % WIDTH
        alone = self._in_groups * size + (pools - self._in_groups) * rounded_up(size) + neurons
        return np.where(pools < self._in_groups, in_group, alone)

    def _lay_out_somas(self) -> Somas:
        return spiking_somas(self.circuit, self.dt, self.probes, self._place)

    def initial_voltages(self, rates: Floats) -> Singles:
        size, grouped = self.circuit.neurons, self._in_groups
        rates = np.pad(rates, (0, max(grouped - len(rates), 0)))
        voltages = calibrate(self.circuit.neuron, size, self.dt).initial_voltages(rates)
        voltages *= self.somas.membrane.threshold
        in_groups = voltages[:grouped].reshape(-1, WIDTH, size).transpose(0, 2, 1)
        alone = padded(voltages[grouped:], rounded_up(size))
        return np.concatenate([in_groups.ravel(), alone.ravel()], dtype=np.float32)
