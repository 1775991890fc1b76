"""The network of Solway and Botvinick (2012): one sweep through the pools per iteration.

With noise, each pool sends Binomial(N, p) / N in place of p, where N is the circuit's pool size.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from neuroplan.circuit.arithmetic import fit_subunits
from neuroplan.circuit.form import Circuit, Indices, summing
from neuroplan.engines.base import Engine, Epoch, Probes, Readout, Seeds, State, Ticks
from neuroplan.tasks.parsing import Floats

ITERATION = 0.1
"""The seconds that one sweep counts as."""
# Only so that logarithms exist: it is far below anything that a result shows.
_TINY = 1e-100
_LARGEST_EXPONENT = 50.0


class _Stage(NamedTuple):
    """Pools are defined stage by stage, so a stage's pools, branches and synapses each lie together."""

    pools: slice
    branches: slice
    synapses: slice
    synapse_sums: sparse.csr_array
    branch_sums: sparse.csr_array
    modulated: Indices
    modulators: Indices


class Messages(Engine):
    continuous = False
    fixed_batch = 1000

    def __init__(self, circuit: Circuit, dt: float, noise: bool, probes: Probes) -> None:
        super().__init__(circuit, dt, noise, probes)
        self._subunits = fit_subunits(circuit.subunits) if circuit.arithmetic == "log-dendrite" else None
        self._floors = np.maximum(circuit.branches.floor, _TINY)[:, None]
        pools = np.append(np.unique(circuit.pools.stage, return_index=True)[1], len(circuit.pools))
        branches = np.searchsorted(circuit.branches.pool, pools)
        synapses = np.searchsorted(circuit.synapses.branch, branches)
        self._stages = [
            self._stage(*(slice(edges[index], edges[index + 1]) for edges in (pools, branches, synapses)))
            for index in range(len(pools) - 1)
        ]

    def _stage(self, pools: slice, branches: slice, synapses: slice) -> _Stage:
        modulators = self.circuit.branches.modulator[branches]
        modulated = np.flatnonzero(modulators >= 0)
        return _Stage(
            pools,
            branches,
            synapses,
            summing(self.circuit.synapses.branch[synapses] - branches.start, branches.stop - branches.start),
            summing(self.circuit.branches.pool[branches] - pools.start, pools.stop - pools.start),
            modulated,
            modulators[modulated] - branches.start,
        )

    @classmethod
    def tick_for(cls, dt: float) -> float:
        return ITERATION

    def start(self, seeds: Seeds, traces: Floats, first_tick: int, last_tick: int) -> State:
        state = self.new_state(traces.copy(), first_tick, last_tick)
        state.hidden["rng"] = np.random.default_rng(seeds[0])
        return state

    def advance(self, state: State, epoch: Epoch) -> NDArray[np.bool_]:
        crossed = np.zeros(len(state.clock), dtype=np.bool_)
        while len(trials := np.flatnonzero((state.clock < epoch.until) & ~crossed)):
            # Trials go last here, so that each stage works on whole rows.
            arrays = (state.traces, *epoch.plain)
            traces, weights, inputs, scale, offset = (array[trials].T.copy() for array in arrays)
            for stage in self._stages:
                drive = (
                    scale[stage.pools] * self._products(stage, traces, weights, inputs) + offset[stage.pools]
                )
                traces[stage.pools] = self._sent(np.maximum(drive, 0), state.hidden["rng"])
            state.traces[trials] = traces.T
            if self.probes.ticks_per_bin:
                seen = trials[state.clock[trials] >= 0]
                state.binned[seen, state.clock[seen] // self.probes.ticks_per_bin] += state.traces[seen]
            state.clock[trials] += 1
            crossed[trials] = _crossed(epoch.readout, state.traces, state.clock)[trials]
        return crossed

    def _products(self, stage: _Stage, traces: Floats, weights: Floats, inputs: Floats) -> Floats:
        branches, sources = self.circuit.branches, self.circuit.synapses.source[stage.synapses]
        z = stage.synapse_sums @ (weights[stage.synapses] * traces[sources]) + inputs[stage.branches]
        floored = np.maximum(z, self._floors[stage.branches])
        logs = np.log(floored) if self._subunits is None else self._subunits.log(floored)
        terms = branches.gain[stage.branches, None] * np.where(branches.linear[stage.branches, None], z, logs)
        terms[stage.modulated] *= z[stage.modulators]
        return np.asarray(np.exp(np.minimum(stage.branch_sums @ terms, _LARGEST_EXPONENT)))

    def _sent(self, drive: Floats, rng: np.random.Generator) -> Floats:
        if not self.noise:
            return drive
        # A sum of noisy messages can exceed 1. Only the fraction is sampled, which keeps the mean right.
        whole = np.floor(drive)
        return np.asarray(whole + rng.binomial(self.circuit.neurons, drive - whole) / self.circuit.neurons)


def _crossed(readout: Readout, traces: NDArray[np.floating], clock: Ticks) -> NDArray[np.bool_]:
    evidence = np.take_along_axis(traces, readout.pools, axis=1) * (readout.pools >= 0)
    bound = np.maximum(readout.bound - readout.fall * clock, readout.lowest)
    return np.asarray(evidence.max(axis=1) >= bound * np.maximum(evidence.sum(axis=1), readout.least_total))
