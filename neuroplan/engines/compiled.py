"""The `rate` and `spiking` engines: lay a circuit out for the compiled kernel, and run it."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from neuroplan.circuit.arithmetic import fit_subunits
from neuroplan.circuit.form import Circuit, Indices
from neuroplan.circuit.neuron import calibrate
from neuroplan.circuit.wiring import DEFAULT_NEURONS
from neuroplan.engines import kernel
from neuroplan.engines.base import Engine, Epoch, Probes, Seeds, State
from neuroplan.engines.lane_math import NOISE_SD
from neuroplan.engines.lanes import WIDTH
from neuroplan.tasks.parsing import Floats

_CACHE_LINE = 64
_SPIKE_BUFFER = 1 << 20
_REGULARITY_INTERVALS = 0.4
"""A spike holds the next one back for about (1 − Fano factor) / 2 of a mean interval."""
_NEVER = -(1 << 30)


def _zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """On cache lines of their own, so that no vector straddles two, and no thread disturbs another."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 3 * _CACHE_LINE, dtype=np.uint8)
    return memory[_CACHE_LINE + -memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def _padded(values: ArrayLike, spare: int = 0) -> kernel.Singles:
    """In single precision, with zeros up to a whole number of lanes on the last axis."""
    array = np.asarray(values)
    padded = _zeros((*array.shape[:-1], -(-(array.shape[-1] + spare) // WIDTH) * WIDTH))
    padded[..., : array.shape[-1]] = array
    return padded


def _generators(seeds: Seeds, pools: int) -> kernel.Integers:
    words = np.array([np.random.SFC64(seed).random_raw(2 * pools) for seed in seeds]).view(np.int32)
    generators = _zeros(words.shape, np.int32)
    generators[:] = words.reshape(len(seeds), -1, WIDTH, 4).swapaxes(2, 3).reshape(words.shape)
    return generators


def _interleaved(owners: Indices) -> Indices:
    """An order in which neighbours add to different sums, so that none waits for the one before."""
    rank = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.asarray(np.lexsort((owners, rank, owners // 256)))


class Rate(Engine):
    """τ dr/dt = −r + drive, the limit of large pools. With noise, rates vary as a pool's spike count does."""

    def __init__(self, circuit: Circuit, dt: float, noise: bool, probes: Probes) -> None:
        super().__init__(circuit, dt, noise, probes)
        self._synapse_order = _interleaved(circuit.synapses.branch)
        self._dendrites, self._somas = self._lay_out_dendrites(), self._lay_out_somas()

    def _lay_out_dendrites(self) -> kernel.Dendrites:
        circuit, branches = self.circuit, self.circuit.branches
        floors = _padded(np.maximum(branches.floor, circuit.floor), spare=1)
        acting = np.flatnonzero(branches.gain)
        acting = acting[_interleaved(branches.pool[acting])]
        fit = fit_subunits(circuit.subunits) if circuit.arithmetic == "log-dendrite" else None
        subunits = np.column_stack([fit.weights, fit.half_saturations]) if fit else np.empty((0, 2))
        return kernel.Dendrites(
            circuit.synapses.source[self._synapse_order].astype(np.uint32),
            circuit.synapses.branch[self._synapse_order].astype(np.uint32),
            floors,
            _padded(branches.linear, spare=1),
            _padded(branches.gain, spare=1),
            np.column_stack([acting, branches.pool[acting], branches.modulator[acting] % len(floors)]).astype(
                np.uint32
            ),
            subunits.astype(np.float32),
            fit.offset if fit else 0.0,
        )

    def _lay_out_somas(self) -> kernel.Somas:
        circuit, nothing = self.circuit, np.empty(0, dtype=np.float32)
        rate_per_spike = 1 / (circuit.neurons * circuit.neuron.peak_rate * self.tick)
        # It is the same for any pool size, so a sweep or fit over sizes calibrates once.
        noise = (
            calibrate(circuit.neuron, DEFAULT_NEURONS, self.dt).noise_coefficients if self.noise else nothing
        )
        return kernel.Somas(
            gains=nothing,
            biases=nothing,
            coefficients=noise.astype(np.float32),
            silent_current=0.0,
            leak=self.tick * circuit.neuron.peak_rate / _REGULARITY_INTERVALS,
            threshold=0.0,
            refractory_steps=0,
            rate_per_spike=rate_per_spike,
            synapse_speeds=_padded(-np.expm1(-self.tick / circuit.pools.tau.to_numpy())),
            probed=np.empty(0, dtype=np.uint32),
            ticks_per_bin=self.probes.ticks_per_bin,
        )

    def _initial_voltages(self, traces: Floats) -> kernel.Singles:
        return np.zeros(len(traces), dtype=np.float32)

    def start(self, seeds: Seeds, traces: Floats, first_tick: int, last_tick: int) -> State:
        state = self.new_state(_padded(traces), first_tick, last_tick)
        first = self._initial_voltages(state.traces[0].astype(np.float64)).ravel()
        voltages, free_at = (_zeros((len(seeds), len(first)), kind) for kind in (np.float32, np.int32))
        voltages[:], free_at[:] = first, _NEVER
        state.hidden = {
            "voltages": voltages,
            "free_at": free_at,
            "generators": _generators(seeds, state.traces.shape[1]),
        }
        return state

    def advance(self, state: State, epoch: Epoch) -> NDArray[np.bool_]:
        count, inputs = len(state.clock), _padded(epoch.plain.inputs, spare=1)
        inputs[:, -1] = 1
        trials = kernel.Trials(
            state.clock,
            state.traces,
            state.binned,
            **state.hidden,
            weights=np.ascontiguousarray(epoch.plain.weights[:, self._synapse_order], dtype=np.float32),
            inputs=inputs,
            scale=_padded(epoch.plain.scale),
            offset=_padded(epoch.plain.offset),
            until=epoch.until,
            crossed=_zeros((count,), np.bool_),
        )
        work = kernel.Scratch(
            z=_zeros(inputs.shape[1:]),
            terms=_zeros(inputs.shape[1:]),
            exponents=_zeros(state.traces.shape[1:]),
            drives=_zeros(state.traces.shape[1:]),
            spikes=np.empty((_SPIKE_BUFFER + len(self._somas.probed), 2), dtype=np.int32),
            spike_ends=np.zeros(count, dtype=np.int64),
        )
        finished = False
        while not finished:
            finished = kernel.advance(self._dendrites, self._somas, trials, epoch.readout, work)
            ends = work.spike_ends.tolist()
            for pieces, start, end in zip(state.spikes, [0, *ends], ends, strict=False):
                pieces.append(work.spikes[start:end].copy())
        return trials.crossed


class Spiking(Rate):
    """Noisy leaky integrate-and-fire neurons. Pools see only each other's filtered spikes."""

    spikes = True

    def _lay_out_somas(self) -> kernel.Somas:
        neuron, size = self.circuit.neuron, self.circuit.neurons
        calibration, leak = calibrate(neuron, size, self.dt), self.dt / neuron.tau
        threshold = NOISE_SD / (neuron.noise * leak**0.5)
        pools = np.repeat(np.arange(len(self.probes.neurons)), self.probes.neurons)
        within = np.arange(len(pools)) - np.searchsorted(pools, pools)
        return (
            super()
            ._lay_out_somas()
            ._replace(
                gains=(leak * threshold * calibration.gains).astype(np.float32),
                biases=(leak * threshold * calibration.biases).astype(np.float32),
                coefficients=calibration.coefficients.astype(np.float32),
                silent_current=calibration.silent_current,
                leak=leak,
                threshold=threshold,
                refractory_steps=round(neuron.refractory / self.dt),
                probed=((pools // WIDTH * size + within) * WIDTH + pools % WIDTH).astype(np.uint32),
            )
        )

    def _initial_voltages(self, traces: Floats) -> kernel.Singles:
        voltages = calibrate(self.circuit.neuron, self.circuit.neurons, self.dt).initial_voltages(traces)
        voltages *= self._somas.threshold
        return voltages.reshape(-1, WIDTH, self.circuit.neurons).transpose(0, 2, 1).astype(np.float32)
