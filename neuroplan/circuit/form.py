"""The one circuit form that every builder produces and every engine runs.

A pool's drive is `scale · Π_b z_b ^ g_b` over its branches, where `z_b = Σ weight · rate + input`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.plasticity import Plasticity
from neuroplan.tasks.game import Game
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.pavlovian import Pavlovian
from neuroplan.tasks.task import Task

Indices = NDArray[np.intp]
POOL_COLUMNS = ["region", "label", "step", "state", "action"]
"""The columns of `Circuit.pools` that say what a pool encodes."""
TERMINALS = "terminals"
"""The region of pools that stand for what axon terminals release. Their `state` is the region they lie in."""


def summing(owners: Indices, count: int) -> sparse.csr_array:
    """(owner, entry): adds up each owner's entries, which are in order."""
    firsts = owners.searchsorted(np.arange(count + 1))
    return sparse.csr_array((np.ones(len(owners)), np.arange(len(owners)), firsts), (count, len(owners)))


class Branches(NamedTuple):
    pool: Indices
    gain: Floats
    linear: NDArray[np.bool_]
    """A linear branch adds g·z to the exponent, where the others add g·ln z."""
    floor: Floats
    """The least z that the branch passes on."""
    modulator: Indices
    """The branch whose z multiplies this one's gain, or −1."""


class Terms(NamedTuple):
    """Synapses, or constant inputs. Each adds to one branch."""

    branch: Indices
    source: Indices
    """The presynaptic pool, or −1 for a constant input."""
    weight: Floats
    slots: Indices
    """(term, 2): the slot values that multiply the weight. Value 0 is always 1."""

    def weights_given(self, slot_values: Floats) -> Floats:
        return self.weight * slot_values.take(self.slots[:, 0], 1) * slot_values.take(self.slots[:, 1], 1)


class PlasticSlot(NamedTuple):
    """A slot whose values learn. Each product of factors adds to one of them, and each factor is a sum of terms."""

    rule: Plasticity
    names: tuple[str, ...]
    """Of the slot's values."""
    terms: Terms
    """Their `branch` is the factor."""
    factor_starts: Indices
    """Each factor's first term."""
    product_starts: Indices
    """Each product's first factor."""
    targets: Indices
    """Each product's place in the slot."""


@dataclass(frozen=True, eq=False, repr=False)
class Circuit:
    """Pools and their wiring, as plain data. Build one with a builder or with `Wiring`."""

    pools: pd.DataFrame
    """A row per pool: what it encodes, the time constant `tau` of its outgoing synapses, `scale`, and the
    `stage` at which a sweep of the `messages` engine updates it."""
    branches: Branches
    synapses: Terms
    inputs: Terms
    slots: Mapping[str, Indices]
    """Where each named array lies among the slot values."""
    slot_defaults: Floats
    neurons: int
    """Per pool."""
    neuron: Neuron
    arithmetic: str
    subunits: int
    """Per branch, in `log-dendrite` arithmetic."""
    floor: float
    """The least z of any logarithmic branch in continuous time."""
    task: Task | Game | Pavlovian | None
    parameters: Mapping[str, Any]
    """What the builder was given, and what it chose."""
    agent: type[Any] | None = None
    """The subclass of `Agent` that takes the circuit through trials."""
    plastic: Mapping[str, PlasticSlot] = field(default_factory=dict)
    """The slots that learn, by name."""

    @property
    def n_neurons(self) -> int:
        return self.neurons * len(self.pools)

    @cached_property
    def scale(self) -> Floats:
        return self.pools.scale.to_numpy(np.float64)

    def find(self, label: str) -> pd.DataFrame:
        """The pools with this label, with their positions in the column `index`."""
        return self._numbered_pools.iloc[np.flatnonzero(self.pools.label.to_numpy() == label)]

    @cached_property
    def _numbered_pools(self) -> pd.DataFrame:
        return self.pools.reset_index(drop=True).assign(index=np.arange(len(self.pools)))

    @cached_property
    def input_sums(self) -> sparse.csr_array:
        """(branch, input): adds up each branch's constant inputs."""
        return summing(self.inputs.branch, len(self.branches.pool))

    def projections(self) -> pd.DataFrame:
        """A row per pair of connected populations, with the number of pool-to-pool `connections`."""
        kinds = self.pools[["region", "label"]].reset_index(drop=True)
        source = kinds.iloc[self.synapses.source].add_prefix("source_")
        target = kinds.iloc[self.branches.pool[self.synapses.branch]].add_prefix("target_")
        pairs = pd.concat([source.reset_index(drop=True), target.reset_index(drop=True)], axis=1)
        pairs["modulatory"] = np.isin(self.synapses.branch, self.branches.modulator)
        return pairs.value_counts(sort=False).rename("connections").reset_index()

    def describe(self) -> dict[str, Any]:
        """The circuit's settings as plain data, to be stored with a recording."""
        return {
            "pools": len(self.pools),
            "neurons": self.neurons,
            "neuron": vars(self.neuron),
            "arithmetic": self.arithmetic,
            "subunits": self.subunits,
            **self.parameters,
        }

    def __repr__(self) -> str:
        rule = f", {self.parameters['rule']} rule" if "rule" in self.parameters else ""
        return f"Circuit({len(self.pools):,} pools of {self.neurons:,} neurons, {self.arithmetic}{rule})"

    def _repr_html_(self) -> str:
        table = self.pools.groupby(["region", "label"]).size().to_frame("pools")
        return f"<p><b>{escape(repr(self))}</b></p>{table.to_html()}"
