"""What the engines with a compiled kernel share: their somas, their state, and how a kernel is called."""

from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from math import prod
from threading import local
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from neuroplan.circuit.arithmetic import fit_subunits
from neuroplan.circuit.form import Circuit, Indices
from neuroplan.circuit.neuron import calibrate
from neuroplan.engines.base import Engine, Epoch, Probes, Seeds, State
from neuroplan.engines.cells import Membrane, Singles, Somas, Trials
from neuroplan.engines.lanes import WIDTH
from neuroplan.engines.noise import generators
from neuroplan.tasks.parsing import Floats

NEVER_FIRES = -1e30
"""The bias of a neuron that only pads a vector."""
_CACHE_LINE = 64
_SPIKE_BUFFER = 1 << 20


def zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """On cache lines of their own, so that no vector straddles two, and no thread disturbs another."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 3 * _CACHE_LINE, dtype=np.uint8)
    return memory[_CACHE_LINE + -memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def rounded_up(count: int, multiple: int = WIDTH) -> int:
    return -(-count // multiple) * multiple


def padded(values: ArrayLike, length: int | None = None, filling: float = 0.0) -> Singles:
    """In single precision, with the last axis filled up to this length: by default, a whole number of vectors."""
    array = np.asarray(values)
    result = zeros((*array.shape[:-1], length or rounded_up(array.shape[-1])))
    result[..., : array.shape[-1]], result[..., array.shape[-1] :] = array, filling
    return result


def subunits_of(circuit: Circuit) -> Singles:
    """As `cells.logarithm` takes them."""
    has_subunits = circuit.arithmetic == "log-dendrite"
    return (fit_subunits(circuit.subunits).as_ratio() if has_subunits else np.empty((0, 2))).astype(
        np.float32
    )


def synapse_speeds(circuit: Circuit, tick: float) -> Floats:
    """How much of the way to its rate each pool's trace goes in a tick."""
    return np.asarray(-np.expm1(-tick / circuit.pools.tau.to_numpy()))


def spiking_somas(
    circuit: Circuit, dt: float, probes: Probes, place: Callable[[Indices, Indices], Indices]
) -> Somas:
    """`place(pools, neurons)` tells where neurons lie in the per-neuron arrays."""
    neuron = circuit.neuron
    calibration, membrane = calibrate(neuron, circuit.neurons, dt), Membrane.of(neuron, dt)
    per_step = membrane.leak * membrane.threshold
    pools = np.repeat(np.arange(len(probes.neurons)), probes.neurons)
    return Somas(
        membrane=membrane,
        gains=(per_step * calibration.gains).astype(np.float32),
        biases=(per_step * calibration.biases).astype(np.float32),
        coefficients=calibration.coefficients.astype(np.float32),
        silent_current=calibration.silent_current,
        rate_per_spike=1 / (circuit.neurons * neuron.peak_rate * 2 * dt),
        synapse_speeds=padded(synapse_speeds(circuit, 2 * dt)),
        probed=place(pools, np.arange(len(pools)) - np.searchsorted(pools, pools)).astype(np.uint32),
        ticks_per_bin=probes.ticks_per_bin,
    )


class Compiled(Engine):
    somas: Somas

    def __init__(self, circuit: Circuit, dt: float, noise: bool, probes: Probes) -> None:
        super().__init__(circuit, dt, noise, probes)
        self._of_thread = local()
        # Nearly all trials start from the same rates.
        self._voltages_at = lru_cache(4)(lambda rates: self.initial_voltages(np.frombuffer(rates)))

    @abstractmethod
    def initial_voltages(self, rates: Floats) -> Singles:
        """One trial's, as the kernel lays them out."""

    @abstractmethod
    def new_scratch(self) -> Any:
        """Room for the kernel to work in. Each thread has its own."""

    def start(self, seeds: Seeds, traces: Floats, first_tick: int, last_tick: int) -> State:
        state = self.new_state(padded(traces), first_tick, last_tick)
        rows = [self._voltages_at(row.tobytes()) for row in traces]
        voltages = np.stack(rows, out=zeros((len(rows), len(rows[0]))))
        state.hidden = {"cells": (voltages, generators(seeds))}
        return state

    def run(
        self, kernel: Callable[..., None], state: State, epoch: Epoch, *arguments: Any
    ) -> NDArray[np.bool_]:
        """Call `kernel(somas, trials, readout, *arguments, scratch)` until every trial has ended its epoch."""
        own, count, probed = self._of_thread, len(state.clock), len(self.somas.probed)
        if not hasattr(own, "scratch"):
            own.scratch, own.spikes = (
                self.new_scratch(),
                np.empty((_SPIKE_BUFFER + probed, 2), dtype=np.int32),
            )
        crossed, ends = np.zeros(count, dtype=np.bool_), np.zeros(count, dtype=np.int64)
        voltages, noise = state.hidden["cells"]
        trials = Trials(state.clock, state.traces, state.binned, voltages, noise, crossed, own.spikes, ends)
        while True:
            kernel(self.somas, trials, epoch.readout, *arguments, own.scratch)
            edges = [0, *ends.tolist()]
            for pieces, start, end in zip(state.spikes if probed else (), edges, edges[1:], strict=False):
                pieces.append(own.spikes[start:end].copy())
            if edges[-1] < _SPIKE_BUFFER:
                return crossed
