"""The pools that carry each state's reward into the circuit."""

from neuroplan.models.planning.blueprint import ADAPTATION_TIME, Blueprint, true_at
from neuroplan.models.planning.perception import add_offer_memories


def add_offers(blueprint: Blueprint) -> None:
    adaptation, perceived = blueprint.adaptation, add_offer_memories(blueprint)
    states = true_at(blueprint.task.reachable[1:].any(axis=0))
    for state in states:
        offer, rho = blueprint.pool("offer value", None, state), blueprint.slots.rho[state]
        if adaptation:
            fatigue = blueprint.pool("offer adaptation", None, state)
            blueprint.wiring.define(fatigue, "OFC", rho, tau=ADAPTATION_TIME)
            rho = rho - adaptation * blueprint.wiring.continuous * (fatigue - blueprint.slots.neutral)
        blueprint.wiring.define(offer, "OFC", *perceived.get(state, [rho]))
    blueprint.wiring.next_stage()
    for state in states:
        blueprint.add_complement(blueprint.pool("offer value", None, state), "OFC")
