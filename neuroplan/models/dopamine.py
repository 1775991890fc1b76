"""Dopamine neurons whose release is the precision γ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.wiring import Branch, Pool, Sum, Wiring
from neuroplan.errors import require_number


@dataclass(frozen=True)
class Dopamine:
    rest_rate: float = 5.5
    autoinhibition: float = 3.0
    """k: the neurons fire at target · (target / released)^k, so that a change in target is a burst or dip."""
    clearance: float = 0.4
    """The time constant of released dopamine."""
    cost_weight: float = 2.0
    """κ / β in the planning circuit's γ = α / (β + κ(1 − J))."""

    def __post_init__(self) -> None:
        require_number("dopamine: rest_rate", self.rest_rate, least=0.5, most=20)
        require_number("dopamine: autoinhibition", self.autoinhibition, least=0, most=8)
        require_number("dopamine: clearance", self.clearance, least=0.05, most=5)
        require_number("dopamine: cost_weight", self.cost_weight, least=0, most=10)

    def released(self, region: str, neuron: Neuron) -> Sum:
        """The region's dopamine, as 1 at rest."""
        return Pool("precision", state=region) * (neuron.peak_rate / self.rest_rate)

    def wire(
        self, wiring: Wiring, region: str, neuron: Neuron, target: Sequence[Branch], sweeps: bool
    ) -> None:
        """Add the region's dopamine pool. The product of the `target` branches is γ, as 1 at rest.

        A sweep of `messages` has no time for release and autoinhibition. There the pool goes straight to its
        target if `sweeps` is set, and otherwise stays at rest.
        """
        pool, rest = Pool("precision", state=region), self.rest_rate / neuron.peak_rate
        phasic = self.autoinhibition * wiring.continuous
        exponent = phasic + (1.0 if sweeps else wiring.continuous)
        wiring.define(
            pool,
            region,
            *(replace(branch, modulator=exponent) for branch in target),
            Branch(pool, -1, modulator=phasic),
            Branch(rest, modulator=phasic),
            scale=rest,
            tau=self.clearance,
        )
