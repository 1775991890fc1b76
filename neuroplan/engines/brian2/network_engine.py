"""The `brian2-network` engine: the very synapses of the `network` engine, listed one by one for Brian2."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.form import Circuit
from neuroplan.circuit.network import Connectivity, Network
from neuroplan.engines.base import Epoch, Probes, Seeds, State
from neuroplan.engines.brian2.engine import EPOCH_VARIABLES, Brian2, physiology_of
from neuroplan.engines.brian2.per_neuron import spike_jumps, values_per_neuron
from neuroplan.engines.network.rewiring import Rewiring
from neuroplan.errors import NeuroplanError, require_count
from neuroplan.tasks.parsing import Floats

_MOST_SYNAPSES = 50_000_000


class Brian2Network(Brian2):
    connectivity: ClassVar[Connectivity] = Connectivity()

    def __init__(self, circuit: Circuit, dt: float, noise: bool, probes: Probes) -> None:
        if probes.watched:
            raise NeuroplanError('record: only engine="network" records voltages')
        self.network = Network(circuit, self.connectivity)
        require_count(
            "the number of synapses for Brian2", self.network.n_synapses, least=0, most=_MOST_SYNAPSES
        )
        self._rewiring = Rewiring(self.network, dt)
        super().__init__(circuit, dt, noise, probes)
        self._wanted.append("currents.activity")

    def wiring(self) -> dict[str, Any]:
        dale = self.network.dale
        own = {"tonic": dale.tonic, "projection": np.arange(len(dale.tau)), "projection_tau": dale.tau}
        return super().wiring() | own | {"contacts": self.network.contacts}

    def start(self, seeds: Seeds, traces: Floats, first_tick: int, last_tick: int) -> State:
        rest = self._rewiring.rest(traces)
        state = super().start(seeds, rest.rates, first_tick, last_tick)
        state.hidden["rest"] = rest
        state.hidden["currents"] = list(
            self._rewiring.first_currents(rest).repeat(self.circuit.neurons, axis=1)
        )
        return state

    def values(self, state: State, epoch: Epoch, trial: int) -> dict[str, Any]:
        rewired = self._rewiring.rewired(epoch, state.hidden["rest"])
        values = {
            name: each[trial] for name, each in zip((*EPOCH_VARIABLES, "branches.bend"), rewired, strict=True)
        }
        return values_per_neuron(self.wiring(), values) | {
            "currents.activity": state.hidden["currents"][trial]
        }

    def _take(self, state: State, trial: int, variables: dict[str, NDArray[Any]]) -> None:
        """The program's queues end with it, so spikes still on their way are delivered now, a little early."""
        super()._take(state, trial, variables)
        contacts, wiring, size = self.network.contacts, self.wiring(), self.circuit.neurons
        ticks_ago = np.ceil(-state.hidden["last_spikes"][trial] / self.tick - 0.25).reshape(size, -1).T
        on_the_way = ticks_ago < np.rint(contacts.delays / self.tick)
        currents = (
            variables["currents.activity"].reshape(-1, size) if len(wiring["source"]) else np.zeros((0, size))
        )
        for projection, jump in enumerate(spike_jumps(physiology_of(self.circuit, self.dt), wiring)):
            source = wiring["source"][projection]
            fired, (_, targets, weights) = on_the_way[source], contacts.synapses(projection, source)
            np.add.at(currents[projection], targets[fired], jump * weights[fired])
        state.hidden["currents"][trial] = currents.ravel()
