"""Dopamine in the planning circuit: its precision rises with the value of the plan."""

from neuroplan.circuit.wiring import Branch, Pool
from neuroplan.models.planning.blueprint import (
    CHOSEN_VALUE,
    Blueprint,
)


def add_dopamine(blueprint: Blueprint) -> None:
    if not blueprint.dopamine:
        return
    wiring = blueprint.wiring
    cost, weight = Pool("expected cost"), blueprint.dopamine.cost_weight
    wiring.define(cost, "striatum", 1 - CHOSEN_VALUE)
    wiring.next_stage()
    # γ = α / (β + κ·cost), over its value for the status quo, with both scaled to at most 1.
    costs = ((cost, -1), (1 - blueprint.slots.neutral, 1))
    target = [Branch((1 + weight * each) / (1 + weight), power) for each, power in costs]
    for region in ("VTA", "SN"):
        blueprint.dopamine.wire(wiring, region, blueprint.neuron, target, sweeps=False)
