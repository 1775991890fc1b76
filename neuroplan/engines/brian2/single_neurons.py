"""A network of single neurons and synapses in Brian2. Exported scripts hold a copy of this file."""

from collections.abc import Mapping, Sequence
from typing import Any

import brian2 as b2
import numpy as np

from neuroplan.circuit.contacts import draw_contacts
from neuroplan.engines.brian2.per_neuron import each_neurons, spike_jumps, values_per_neuron
from neuroplan.engines.brian2.pools import MEMBRANE, build_cells, build_dendrites
from neuroplan.engines.brian2.trial import Pool, WholePools

CURRENT = """
activity : 1  # the spikes that one neuron gets from one pool, weighted and filtered
decay : 1 (constant)  # in a tick
"""


def build_single_neurons(
    physiology: Mapping[str, Any], wiring: Mapping[str, Any], membrane: str = MEMBRANE
) -> Any:
    """Each neuron has its own currents, branches and trunk. Only the readout listens to the pools' activities."""
    size, pools = len(physiology["gains"]), len(wiring["tau"])
    network = build_cells(physiology, wiring["tau"], size * pools, membrane + "current : 1 (linked)\n")
    neurons, trunks = network["neurons"], network["trunks"]
    neurons.current = b2.linked_var(trunks, "current")

    taus = np.repeat(wiring["projection_tau"], size)
    currents = b2.NeuronGroup(max(len(taus), 1), CURRENT, namespace={}, clock=trunks.clock, name="currents")
    currents.decay = np.exp(-trunks.clock.dt_ / taus) if len(taus) else 0
    currents.run_regularly("activity *= decay", when="groups", name="decaying")
    own = {
        **{name: np.repeat(wiring[name], size) for name in ("gain", "linear", "floor")},
        "modulator": each_neurons(wiring["modulator"], size),
        "pool": (np.asarray(wiring["pool"])[:, None] + pools * np.arange(size)).ravel(),
        "source": np.arange(len(taus)),
        "target": each_neurons(wiring["target"], size),
    }
    network.add(currents, *build_dendrites(physiology, own, currents, trunks))
    if len(taus):
        network.add(*_axons(physiology, wiring, neurons, currents))
    return network


def _axons(
    physiology: Mapping[str, Any], wiring: Mapping[str, Any], neurons: Any, currents: Any
) -> list[Any]:
    """A group of synapses for each delay, which Brian2 runs faster than a delay for each synapse."""
    contacts, pools, tick = wiring["contacts"], len(wiring["tau"]), currents.clock.dt_
    pairs = zip(wiring["projection"], wiring["source"], strict=True)
    parts = zip(*(contacts.synapses(*pair) for pair in pairs), strict=True)
    sources, targets, weights = (np.array(part) for part in parts)
    sources = sources * pools + np.asarray(wiring["source"])[:, None, None]
    targets = targets + contacts.patterns.shape[1] * np.arange(len(targets))[:, None, None]
    jumps = weights * spike_jumps(physiology, wiring)[:, None, None]
    # In the order of their sources, each spike's synapses lie together in memory.
    order = np.argsort(sources, axis=None, kind="stable")
    sources, targets, jumps = (each.ravel()[order] for each in (sources, targets, jumps))
    delays, groups = np.maximum(np.rint(contacts.delays.T.ravel() / tick), 1).astype(int)[sources], []
    for ticks in np.unique(delays).tolist():
        group = b2.Synapses(
            neurons,
            currents,
            "jump : 1 (constant)",
            on_pre="activity_post += jump",
            # The branches first hear a current on the tick after it changes.
            delay=(ticks - 1) * tick * b2.second,
            namespace={},
            clock=neurons.clock,
            name=f"axons_{ticks}",
        )
        group.connect(i=sources[delays == ticks], j=targets[delays == ticks], namespace={})
        group.jump = jumps[delays == ticks]
        groups.append(group)
    return groups


class SingleNeurons(WholePools):
    """Each neuron has its own synapses and branches, drawn from these settings."""

    def __init__(self, **settings: Any) -> None:
        self.contacts = draw_contacts(**settings)

    def build(self, physiology: Mapping[str, Any], wiring: dict[str, Any], pools: Sequence[Pool]) -> Any:
        wiring["contacts"], wiring["tonic"] = self.contacts, [pool.tonic for pool in pools]
        network = build_single_neurons(physiology, wiring)
        if rest := [pools[source].rest for source in wiring["source"]]:
            network["currents"].activity = np.repeat(rest, len(physiology["gains"]))
        return network

    def spread_out(self, wiring: Mapping[str, Any], values: Mapping[str, Any]) -> Mapping[str, Any]:
        return values_per_neuron(wiring, values)
