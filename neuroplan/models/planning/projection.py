"""The forward messages: the actions and states to which the plan leads."""

from collections import defaultdict

from neuroplan.circuit.wiring import total
from neuroplan.models.planning.blueprint import Blueprint
from neuroplan.models.planning.perception import add_seen_state


def add_projection(blueprint: Blueprint, step: int) -> None:
    wiring = blueprint.wiring
    wiring.next_stage()
    into, by_action = defaultdict(list), defaultdict(list)
    for choice in blueprint.choices([step]):
        pool = blueprint.pool("action", *choice)
        wiring.define(pool, "premotor", blueprint.occupancy(*choice[:2]), *blueprint.policy(*choice))
        by_action[choice[2]].append(pool)
        for to, chance in blueprint.slots.outcomes(*choice[1:]):
            into[to].append((chance, pool))
    seen = {state: add_seen_state(blueprint, step, state) for state in sorted(into)}
    wiring.next_stage()
    for action, pools in sorted(by_action.items()):
        wiring.define(blueprint.pool("planned action", step, None, action), "premotor", total(pools))
    for state, parts in sorted(into.items()):
        branches = blueprint.transition_sum(parts, blueprint.slots.unseen[step], seen[state])
        wiring.define(blueprint.pool("projected state", step, state), "MTL", *branches)
