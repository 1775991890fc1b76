"""The policy pools, which weigh the evidence for each action, and the responses that they drive."""

from collections import defaultdict

from neuroplan.circuit.wiring import Branch, Sum, total
from neuroplan.models.planning import depth
from neuroplan.models.planning.blueprint import (
    CHOSEN_VALUE,
    DIVISOR_FLOOR,
    Blueprint,
    Choice,
)

_RESPONSE_SYNAPSE = 0.03
_NEUTRAL_ADVANTAGE = 0.4


def add_policies(blueprint: Blueprint) -> None:
    """π' = π · (L / L̄)^gain. Half the evidence acts in cortex, and half comes through the striatum."""
    wiring, choices = blueprint.wiring, list(blueprint.choices(range(blueprint.task.horizon)))
    for choice in choices:
        half = _half_update(blueprint, choice, "SN")
        wiring.define(blueprint.pool("advantage", *choice), "striatum", *half, scale=_NEUTRAL_ADVANTAGE)
    wiring.next_stage()
    for choice in choices:
        policy, planning = blueprint.pool("policy", *choice), blueprint.slots.planning(*choice)
        # The small constant lets a pool that has fallen silent come back.
        own = planning * (policy + 0.002 * wiring.continuous) + blueprint.slots.held(*choice)
        rivals = planning * blueprint.over_actions("policy", *choice[:2]) + 1 - planning
        wiring.define(
            policy,
            "DLPFC",
            own,
            Branch(rivals, -1, floor=DIVISOR_FLOOR),
            blueprint.pool("advantage", *choice),
            *_half_update(blueprint, choice, "VTA"),
            scale=1 / _NEUTRAL_ADVANTAGE,
            tau=depth.POLICY_SYNAPSE,
        )


def _half_update(blueprint: Blueprint, choice: Choice, region: str) -> tuple[Branch, Branch]:
    """(L / L̄)^(gain/2), under the dopamine of one region."""
    modulator = blueprint.slots.planning(*choice)
    if blueprint.midbrain:
        modulator = modulator * blueprint.midbrain.released(region)
    own, mean = _evidence(blueprint, *choice)
    return Branch(own, blueprint.gain / 2, modulator=modulator), Branch(
        mean, -blueprint.gain / 2, modulator=modulator
    )


def _evidence(blueprint: Blueprint, step: int, state: int, action: int) -> tuple[Sum, Sum]:
    """L and its mean over actions, L̄."""
    value, mean = blueprint.pool("action value", step, state, action), blueprint.value(step, state)
    if blueprint.rule == "local":
        return value, mean
    if step == 0:
        return CHOSEN_VALUE + blueprint.occupancy(step, state) * (value - mean), CHOSEN_VALUE
    weighted = blueprint.pool("weighted action value", step, state, action)
    advantage = weighted - blueprint.pool("weighted state value", step, state)
    return CHOSEN_VALUE + (1 - step / blueprint.task.horizon) * advantage, CHOSEN_VALUE


def add_responses(blueprint: Blueprint) -> None:
    wiring, task, slots = blueprint.wiring, blueprint.task, blueprint.slots
    wiring.next_stage()
    gated = defaultdict(list)
    for step, state, action in blueprint.choices(range(task.horizon)):
        gated[action].append(
            slots.responding * slots.here(step, state) * blueprint.pool("action", step, state, action)
        )
    for action, parts in sorted(gated.items()):
        wiring.define(
            blueprint.pool("response", None, None, action), "premotor", total(parts), tau=_RESPONSE_SYNAPSE
        )
