"""The backward messages: the values of states and actions, and of the plan as a whole."""

from neuroplan.circuit.wiring import Sum, total
from neuroplan.models.planning.blueprint import (
    CHOSEN_VALUE,
    Blueprint,
)


def add_values(blueprint: Blueprint, step: int) -> None:
    wiring, left = blueprint.wiring, blueprint.task.horizon - step
    arrivals = blueprint.arrivals(step) if left > 1 else []
    for state in arrivals:
        ahead = blueprint.pool("offer value", None, state) + (left - 1) * blueprint.value(step + 1, state)
        wiring.define(blueprint.to_go(step, state), "OFC", ahead / left)
    wiring.next_stage()
    for state in arrivals:
        blueprint.add_complement(blueprint.to_go(step, state), "OFC")
    for choice in blueprint.choices([step]):
        parts = [(chance, blueprint.to_go(step, to)) for to, chance in blueprint.slots.outcomes(*choice[1:])]
        wiring.define(
            blueprint.pool("action value", *choice), "striatum", *blueprint.transition_sum(parts, 1.0, Sum())
        )
    wiring.next_stage()
    for choice in blueprint.choices([step]):
        value = blueprint.pool("action value", *choice)
        blueprint.add_complement(value, "striatum")
        wiring.define(
            blueprint.pool("gated action value", *choice), "striatum", value, *blueprint.policy(*choice)
        )
        if step and blueprint.rule == "posterior":
            weighted = blueprint.pool("weighted action value", *choice)
            wiring.define(weighted, "striatum", value, blueprint.occupancy(*choice[:2]))
    wiring.next_stage()
    for state in blueprint.choice_points(step) if step else []:
        weighted = blueprint.pool("weighted state value", step, state)
        wiring.define(weighted, "OFC", blueprint.value(step, state), blueprint.occupancy(step, state))


def add_chosen_value(blueprint: Blueprint) -> None:
    """J is the mean over the whole trial. Without what is received, each expected reward would surprise."""
    wiring, horizon = blueprint.wiring, blueprint.task.horizon
    ahead = total(
        (horizon - step) / horizon * blueprint.slots.here(step, state) * blueprint.value(step, state)
        for step in range(horizon)
        for state in blueprint.choice_points(step)
    )
    wiring.define(CHOSEN_VALUE, "OFC", ahead + blueprint.slots.received)
    wiring.next_stage()
    blueprint.add_complement(CHOSEN_VALUE, "OFC")
