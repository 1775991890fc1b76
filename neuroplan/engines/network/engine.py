"""The `network` engine: lay single neurons and their synapses out for the network kernel."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.contacts import TOTAL
from neuroplan.circuit.form import Circuit, Indices
from neuroplan.circuit.network import Connectivity, Network
from neuroplan.circuit.neuron import calibrate, current_as_ratio
from neuroplan.engines.base import Epoch, Probes, Seeds, State
from neuroplan.engines.cells import Singles, Unsigned
from neuroplan.engines.compiled import (
    NEVER_FIRES,
    Compiled,
    padded,
    rounded_up,
    spiking_somas,
    subunits_of,
    zeros,
)
from neuroplan.engines.lanes import WIDTH
from neuroplan.engines.network import arrays, kernel
from neuroplan.engines.network.rewiring import Rewiring
from neuroplan.tasks.parsing import Floats

_BITS = 64


def _firsts(owners: Indices, count: int) -> Unsigned:
    """Where each owner's entries begin in this sorted list, and where the last one's end."""
    return np.searchsorted(owners, np.arange(count + 1)).astype(np.uint32)


def _operations(circuit: Circuit) -> Unsigned:
    branches = circuit.branches
    is_plain = (branches.modulator < 0) & (circuit.arithmetic != "log-dendrite")
    rules = {
        arrays.MODULATOR: branches.gain == 0,
        arrays.LINEAR: branches.linear,
        arrays.FACTOR: is_plain & (branches.gain == 1),
        arrays.DIVISOR: is_plain & (branches.gain == -1),
    }
    return np.select(list(rules.values()), list(rules), arrays.LOGARITHMIC).astype(np.uint32)


def _going_round(patterns: Singles) -> NDArray[np.uint16]:
    size = patterns.shape[1]
    places = np.arange(size + rounded_up(size, 8 * WIDTH)) % size
    return np.asarray(np.rint(patterns * TOTAL).astype(np.uint16).take(places, axis=1))


def _z_rows(circuit: Circuit, watched: Indices) -> Indices:
    """Rows 0 and 1 hold ones and zeros. Branches that are not read later share a row, which stays in the cache."""
    branches = circuit.branches
    rank = np.arange(len(branches.pool)) - np.searchsorted(branches.pool, branches.pool)
    rows, is_watched = np.where(branches.gain == 0, 3 + rank, 2), np.isin(branches.pool, watched)
    return np.where(is_watched, rows.max() + np.cumsum(is_watched), rows)


class SingleNeurons(Compiled):
    """Each neuron hears only spikes, through synapses of its own, and works out its own drive."""

    spikes = True
    connectivity: ClassVar[Connectivity] = Connectivity()

    def __init__(self, circuit: Circuit, dt: float, noise: bool, probes: Probes) -> None:
        super().__init__(circuit, dt, noise, probes)
        self.network = network = Network(circuit, self.connectivity)
        self._rewiring = Rewiring(network, dt)
        rewired, size = network.dale.circuit, circuit.neurons
        self._length = rounded_up(network.n_neurons + 1, _BITS)
        somas = spiking_somas(rewired, dt, probes, lambda pools, neurons: pools * size + neurons)
        self.somas = somas._replace(
            gains=padded(somas.gains), biases=padded(somas.biases, filling=NEVER_FIRES)
        )
        self._layout = self._lay_out()

    def _lay_out(self) -> arrays.Layout:
        network, dale, size = self.network, self.network.dale, self.circuit.neurons
        branches, projections, pools = dale.circuit.branches, dale.circuit.synapses, len(dale.circuit.pools)
        row, contacts = rounded_up(size), network.contacts
        watched, neurons = np.array(self.probes.watched, dtype=np.intp).reshape(-1, 2).T
        z_rows, (whose, watched_branches) = (
            _z_rows(dale.circuit, watched),
            np.nonzero(watched[:, None] == branches.pool),
        )
        decays = np.exp(-self.tick / dale.tau)
        delays = np.maximum(np.rint(contacts.delays / self.tick), 1)
        return arrays.Layout(
            size=size,
            row=row,
            patterns=_going_round(contacts.patterns),
            sources=projections.source.astype(np.uint32),
            decays=decays.astype(np.float32),
            jumps=((1 - decays) / (self.circuit.neuron.peak_rate * self.tick * TOTAL)).astype(np.float32),
            tonic=dale.tonic[projections.source].astype(np.float32),
            strengths=padded(contacts.strengths),
            strength_rows=contacts.roles.astype(np.uint32),
            first_projection=_firsts(projections.branch, len(branches.pool)),
            operations=_operations(dale.circuit),
            gains=branches.gain.astype(np.float32),
            floors=np.maximum(branches.floor, self.circuit.floor).astype(np.float32),
            z_at=(row * z_rows).astype(np.uint32),
            modulator_at=(row * np.append(z_rows, 0)[branches.modulator]).astype(np.uint32),
            first_branch=_firsts(branches.pool, pools),
            subunits=subunits_of(self.circuit),
            current=tuple(
                map(tuple, current_as_ratio(self.circuit.neuron, size, self.dt).astype(np.float32))
            ),
            shifts=np.resize(contacts.shifts, self._length + _BITS).astype(np.uint32),
            delays=np.unique(delays).astype(np.uint32),
            has_delay=np.packbits(
                padded(np.unique(delays)[:, None] == delays.ravel(), self._length) > 0,
                axis=1,
                bitorder="little",
            ).view(np.uint64),
            watched=np.append(
                watched * size + neurons, row * z_rows[watched_branches] + neurons[whose]
            ).astype(np.uint32),
            watched_voltages=len(watched),
        )

    def initial_voltages(self, rates: Floats) -> Singles:
        voltages = calibrate(self.circuit.neuron, self.circuit.neurons, self.dt).initial_voltages(rates)
        return padded(self.somas.membrane.threshold * voltages.ravel(), self._length)

    def new_scratch(self) -> arrays.Scratch:
        row = self._layout.row
        z = zeros((int(self._layout.z_at.max()) + row,))
        z[:row] = 1
        return arrays.Scratch(
            z=z,
            products=zeros((row,)),
            exponents=zeros((row,)),
            pushes=padded([], self._length + row, NEVER_FIRES),
            arriving=zeros((self._length // _BITS,), np.uint64),
            arrivals=zeros((self._length + _BITS,), np.uint32),
            first_arrival=zeros(self._layout.first_branch.shape, np.uint32),
            first_fired=zeros(self._layout.first_branch.shape, np.uint32),
            rates=zeros(self.somas.synapse_speeds.shape),
        )

    def start(self, seeds: Seeds, traces: Floats, first_tick: int, last_tick: int) -> State:
        dale, layout, trials = self.network.dale, self._layout, len(seeds)
        rest = self._rewiring.rest(traces)
        state = super().start(seeds, rest.rates, first_tick, last_tick)
        currents = zeros((trials, len(dale.tau), layout.row))
        # The kernel lets a current decay before a branch first hears it.
        currents[:] = (self._rewiring.first_currents(rest) / layout.decays)[..., None]
        ticks_kept = 1 << int(layout.delays.max()).bit_length()
        state.hidden["synapses"] = arrays.Synapses(
            currents=currents,
            fired=zeros((trials, ticks_kept, self._length // _BITS), np.uint64),
            samples=np.zeros((trials, last_tick, len(layout.watched)), dtype=np.float32),
        )
        state.hidden["rest"] = rest
        state.samples = state.hidden["synapses"].samples if self.probes.watched else None
        return state

    def advance(self, state: State, epoch: Epoch) -> NDArray[np.bool_]:
        rewired = self._rewiring.rewired(epoch, state.hidden["rest"])
        plain = (np.ascontiguousarray(each, dtype=np.float32) for each in rewired)
        settings = arrays.Settings(epoch.until, *plain)
        return self.run(kernel.advance, state, epoch, self._layout, state.hidden["synapses"], settings)
