"""A circuit as single neurons, each with its own dendritic branches and synapses."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from neuroplan.circuit.contacts import draw_contacts
from neuroplan.circuit.dale import effect_signs, obeying_dale
from neuroplan.circuit.form import POOL_COLUMNS, Circuit
from neuroplan.errors import require_count, require_number, require_type

MOST_CURRENTS = 200_000_000
MOST_LISTED_SYNAPSES = 300_000_000
_USUAL_SHARE = 0.5


@dataclass(frozen=True)
class Connectivity:
    """How the `network` engine turns each connection between two pools into synapses between neurons."""

    seed: int = 0
    """Of the wiring alone. The `seed` of a run draws its noise, so runs can share one network."""
    in_degree: int | None = None
    """The synapses that a neuron gets from each pool that it hears. By default, half the size of a pool."""
    weight_cv: float = 0.5
    """The SD of those synapses' log-normal weights, over their mean."""
    spread: float = 0.0
    """The SD, across a pool's neurons, of their total weight from another pool, over its mean. Above 0, neurons
    differ in their tuning, and the network computes less exactly."""

    def __post_init__(self) -> None:
        require_count("connectivity: seed", self.seed, least=0)
        if self.in_degree is not None:
            require_count("connectivity: in_degree", self.in_degree)
        require_number("connectivity: weight_cv", self.weight_cv, least=0, most=3)
        require_number("connectivity: spread", self.spread, least=0, most=1)


class Network:
    """What `engine="network"` runs. Make one with `network`."""

    def __init__(self, circuit: Circuit, connectivity: Connectivity) -> None:
        self.circuit, self.connectivity, self.dale = circuit, connectivity, obeying_dale(circuit)
        size, projections = circuit.neurons, len(self.dale.tau)
        self.in_degree = require_count(
            "connectivity: in_degree, which cannot exceed the neurons of a pool,",
            connectivity.in_degree or ceil(_USUAL_SHARE * size),
            most=size,
        )
        require_count(
            f"neurons × {projections:,} projections", size * projections, least=0, most=MOST_CURRENTS
        )
        self.recipe: dict[str, Any] = vars(connectivity) | {"in_degree": self.in_degree, "size": size}
        """The arguments of `draw_contacts`."""
        self.recipe |= {"pools": len(self.pools), "roles": self._roles()}
        self.contacts = draw_contacts(**self.recipe)

    def _roles(self) -> list[int]:
        """Pools of one label share their spread, or it would favour one of two equal options."""
        rewired = self.dale.circuit
        targets = pd.Series(rewired.branches.pool[rewired.synapses.branch])
        if not self.connectivity.spread:
            return [0] * len(targets)
        labels, ranks = rewired.pools.label.to_numpy()[targets], targets.groupby(targets).cumcount()
        return list(targets.groupby([labels, ranks]).ngroup())

    @property
    def pools(self) -> pd.DataFrame:
        """The circuit's pools, and then the interneurons and pallidal relays, each with its `kind`."""
        return self.dale.circuit.pools[[*POOL_COLUMNS, "kind"]]

    @property
    def n_neurons(self) -> int:
        return self.dale.circuit.n_neurons

    @property
    def n_synapses(self) -> int:
        return len(self.dale.tau) * self.circuit.neurons * self.in_degree

    @cached_property
    def neurons(self) -> pd.DataFrame:
        """A row per neuron: its `pool`, what that encodes, its `kind`, and its synapses' `delay` in seconds."""
        table = self.pools.iloc[np.arange(len(self.pools)).repeat(self.circuit.neurons)].reset_index()
        return table.assign(delay=self.contacts.delays.ravel()).rename_axis("neuron")

    @cached_property
    def weights(self) -> sparse.csr_array:
        """(target, source), with neurons in the order of `neurons`: positive where a spike excites.

        Each is what the source adds to a branch when it fires at the peak rate and every slot is 1. Two
        neurons' synapses on different branches are summed. Modulation counts as excitation.
        """
        require_count("the number of synapses to list", self.n_synapses, least=0, most=MOST_LISTED_SYNAPSES)
        rewired, size, contacts = self.dale.circuit, self.circuit.neurons, self.contacts
        projections = rewired.synapses
        signed = projections.weight * effect_signs(rewired)[projections.branch]
        counts = np.bincount(rewired.branches.pool[projections.branch], minlength=len(self.pools))
        ends = np.append(0, np.cumsum(counts.repeat(size) * self.in_degree)).astype(np.int32)
        values, sources = np.empty(self.n_synapses, np.float32), np.empty(self.n_synapses, np.int32)
        for pool, first in enumerate(np.cumsum(counts) - counts):
            block, shape = (
                slice(ends[pool * size], ends[(pool + 1) * size]),
                (size, counts[pool], self.in_degree),
            )
            for rank, projection in enumerate(range(first, first + counts[pool])):
                own, targets, weights = contacts.synapses(projection, projections.source[projection])
                at = targets, rank, np.arange(self.in_degree)
                sources[block].reshape(shape)[at] = projections.source[projection] * size + own
                values[block].reshape(shape)[at] = (
                    signed[projection] * contacts.strengths[contacts.roles[projection], targets] * weights
                )
        matrix = sparse.csr_array((values, sources, ends), shape=(self.n_neurons, self.n_neurons))
        matrix.sum_duplicates()
        return matrix

    def __repr__(self) -> str:
        return f"Network({self.n_neurons:,} neurons, {self.n_synapses:,} synapses, seed {self.connectivity.seed})"


def network(
    circuit: Circuit,
    seed: int = 0,
    *,
    in_degree: int | None = None,
    weight_cv: float = 0.5,
    spread: float = 0.0,
) -> Network:
    """Wire a circuit neuron by neuron. The arguments are those of `Connectivity`."""
    require_type("network", circuit, Circuit)
    return Network(circuit, Connectivity(seed, in_degree, weight_cv, spread))
