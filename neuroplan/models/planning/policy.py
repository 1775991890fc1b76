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
from neuroplan.models.planning.perception import add_efference_copies

RESPONSE_SYNAPSE = 0.03
NEUTRAL_ADVANTAGE = 0.4
QUICK_POLICY_SYNAPSE = 0.03


def add_policies(blueprint: Blueprint) -> None:
    """π' = π · (L / L̄)^gain. Half the evidence acts in cortex, and half comes through the striatum."""
    wiring, choices = blueprint.wiring, list(blueprint.choices(blueprint.steps))
    copies = add_efference_copies(blueprint)
    for choice in choices:
        half = _half_update(blueprint, choice, "SN")
        wiring.define(blueprint.pool("advantage", *choice), "striatum", *half, scale=NEUTRAL_ADVANTAGE)
    wiring.next_stage()
    for choice in choices:
        evidence = blueprint.pool("advantage", *choice), *_half_update(blueprint, choice, "VTA")
        # Until the later steps are planned they mislead the first, so they are planned faster.
        tau = QUICK_POLICY_SYNAPSE if choice[0] and blueprint.rule == "scaled" else depth.POLICY_SYNAPSE
        define_policy(
            blueprint, choice, *evidence, tau=tau, scale=1 / NEUTRAL_ADVANTAGE, copy=copies.get(choice, 0.0)
        )


def define_policy(
    blueprint: Blueprint,
    choice: Choice,
    *evidence: Branch | Sum,
    tau: float,
    scale: float = 1.0,
    revival: float = 0.002,
    copy: Sum | float = 0.0,
) -> None:
    """The pool's own share, times the evidence. The small input `revival` lets one that has fallen silent come back."""
    policy, planning = blueprint.pool("policy", *choice), blueprint.slots.planning(*choice)
    # The sweeps of `messages` bring all rewards to a step at once, unless the circuit is recurrent.
    own = (
        planning * (policy + revival * (1.0 if blueprint.recurrent else blueprint.wiring.continuous))
        + blueprint.slots.held(*choice)
        + copy
    )
    rivals = planning * blueprint.over_actions("policy", *choice[:2]) + 1 - planning
    factors = own, Branch(rivals, -1, floor=DIVISOR_FLOOR), *evidence
    blueprint.wiring.define(policy, "DLPFC", *factors, scale=scale, tau=tau)


def _half_update(blueprint: Blueprint, choice: Choice, region: str) -> tuple[Branch, Branch]:
    """(L / L̄)^(gain/2), under the dopamine of one region."""
    modulator = blueprint.slots.planning(*choice)
    if blueprint.midbrain:
        modulator = modulator * blueprint.midbrain.released(region)
    own, mean = _evidence(blueprint, *choice)
    power = blueprint.gain * blueprint.step_gains[choice[0]] / 2
    return Branch(own, power, modulator=modulator), Branch(mean, -power, modulator=modulator)


def _evidence(blueprint: Blueprint, step: int, state: int, action: int) -> tuple[Sum, Sum]:
    """L and its mean over actions, L̄."""
    value, mean = blueprint.pool("action value", step, state, action), blueprint.value(step, state)
    if blueprint.rule != "posterior":
        return value, mean
    if step == 0:
        return CHOSEN_VALUE + blueprint.occupancy(step, state) * (value - mean), CHOSEN_VALUE
    weighted = blueprint.pool("weighted action value", step, state, action)
    advantage = weighted - blueprint.pool("weighted state value", step, state)
    share = (1 - step / len(blueprint.steps)) * blueprint.task.discount**step
    return CHOSEN_VALUE + share * advantage, CHOSEN_VALUE


def add_responses(blueprint: Blueprint) -> None:
    wiring, slots = blueprint.wiring, blueprint.slots
    wiring.next_stage()
    gated = defaultdict(list)
    for step, state, action in blueprint.choices(blueprint.steps):
        gated[action].append(
            slots.responding * slots.here(step, state) * blueprint.pool("action", step, state, action)
        )
    for action, parts in sorted(gated.items()):
        wiring.define(
            blueprint.pool("response", None, None, action), "premotor", total(parts), tau=RESPONSE_SYNAPSE
        )
