"""The backward messages: the values of states and actions, and of the plan as a whole."""

from neuroplan.circuit.wiring import total
from neuroplan.models.planning.blueprint import CHOSEN_VALUE, Blueprint
from neuroplan.models.planning.perception import add_received


def add_values_to_go(blueprint: Blueprint, step: int) -> None:
    wiring = blueprint.wiring
    arrivals = [] if step + 1 == blueprint.task.horizon else blueprint.arrivals(step)
    for state in arrivals:
        offer = blueprint.pool("offer value", None, state)
        drive = blueprint.slots.to_go(step, state, offer, blueprint.value(step + 1, state))
        wiring.define(blueprint.to_go(step, state), "OFC", drive, tau=blueprint.value_synapse)
    wiring.next_stage()
    for state in arrivals:
        blueprint.add_complement(blueprint.to_go(step, state), "OFC")


def add_values(blueprint: Blueprint, step: int) -> None:
    wiring, tau = blueprint.wiring, blueprint.value_synapse
    add_values_to_go(blueprint, step)
    for choice in blueprint.choices([step]):
        wiring.define(
            blueprint.pool("action value", *choice), "striatum", *blueprint.action_value(choice), tau=tau
        )
    wiring.next_stage()
    for choice in blueprint.choices([step]):
        value = blueprint.pool("action value", *choice)
        blueprint.add_complement(value, "striatum")
        gated = blueprint.pool("gated action value", *choice)
        wiring.define(gated, "striatum", value, *blueprint.policy(*choice), tau=tau)
        if step and blueprint.rule == "posterior":
            weighted = blueprint.pool("weighted action value", *choice)
            wiring.define(weighted, "striatum", value, blueprint.occupancy(*choice[:2]))
    wiring.next_stage()
    for state in blueprint.choice_points(step) if step else []:
        weighted = blueprint.pool("weighted state value", step, state)
        wiring.define(weighted, "OFC", blueprint.value(step, state), blueprint.occupancy(step, state))


def add_chosen_value(blueprint: Blueprint) -> None:
    """J includes what has been received. Without that, each expected reward would surprise."""
    ahead = total(
        blueprint.slots.ahead(step, state) * blueprint.value(step, state)
        for step in blueprint.steps
        for state in blueprint.choice_points(step)
    )
    blueprint.wiring.define(CHOSEN_VALUE, "OFC", ahead + add_received(blueprint))
    blueprint.wiring.next_stage()
    blueprint.add_complement(CHOSEN_VALUE, "OFC")
