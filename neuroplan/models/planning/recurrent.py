"""The parts that differ where time left does not matter: each state has its pools once, and values flow round a loop.

The loop has two pools for each action of each state, and as few synapses in series as can be, as noise and delay add up
along a path. Action values, advantages and premotor pools are for the state that the agent is in.
"""

from collections import defaultdict

import numpy as np

from neuroplan.circuit.wiring import Branch, Pool, Sum, total
from neuroplan.models.planning.blueprint import Blueprint, Choice
from neuroplan.models.planning.depth import CHANCY_NEURONS
from neuroplan.models.planning.policy import (
    NEUTRAL_ADVANTAGE,
    QUICK_POLICY_SYNAPSE,
    RESPONSE_SYNAPSE,
    define_policy,
)
from neuroplan.models.planning.values import add_values_to_go

_BACKGROUND = 0.02
"""Added to both values in a ratio, so that a stray spike among silent pools is no evidence."""
_REVIVAL, _STEADY_REVIVAL = 0.00003, 0.0015
"""Over the gain, what each rejected action costs on every step. A low gain and a long path can bear little."""
_STEADY_GAIN = 5
_STEADY_SYNAPSE = 0.15
_PRESENT_VALUE = Pool("weighted state value", 0)
_RECENT_VALUE, _VALUE_CHANGE = Pool("recent value"), Pool("value change")


def _action_value(blueprint: Blueprint, choice: Choice) -> Sum:
    """Q, as a dendrite sums it. A product of powers needs a pool of its own."""
    if blueprint.arithmetic == "sum-of-logs":
        return blueprint.pool("action value", *choice)
    return blueprint.summed_action_value(choice)


def add_value_loop(blueprint: Blueprint) -> None:
    wiring, tau = blueprint.wiring, blueprint.value_synapse
    add_values_to_go(blueprint, 0)
    for choice in blueprint.choices([0]) if blueprint.arithmetic == "sum-of-logs" else ():
        wiring.define(
            blueprint.pool("action value", *choice), "striatum", *blueprint.action_value(choice), tau=tau
        )
    wiring.next_stage()
    for choice in blueprint.choices([0]):
        gated = blueprint.pool("gated action value", *choice)
        wiring.define(
            gated, "striatum", _action_value(blueprint, choice), *blueprint.policy(*choice), tau=tau
        )
    wiring.next_stage()


def _steady_value(blueprint: Blueprint, state: int) -> Sum:
    return Sum() if blueprint.task.terminal[state] else blueprint.pool("state value", 0, state)


def _steady_action_value(blueprint: Blueprint, choice: Choice) -> Sum:
    """Q, from the slow synapses of the state value pools."""
    slots = blueprint.slots
    onward = (
        weight * slots.to_go(0, to, blueprint.pool("offer value", None, to), _steady_value(blueprint, to))
        for to, weight in slots.onward(*choice)
    )
    return total(onward) + slots.action_input(*choice)


def add_recurrent_policies(blueprint: Blueprint) -> None:
    """π' = π · (Q / V)^gain, under the mean dopamine of VTA and SN.

    Where chance makes actions differ by a percent or less, the gain must be high. But a high power of a noisy value
    favours the noisier action, so there the policy reads the values through slow synapses.
    """
    wiring, midbrain = blueprint.wiring, blueprint.midbrain
    dopamine = (midbrain.released("VTA") + midbrain.released("SN")) / 2 if midbrain else 1.0
    steady = blueprint.task.is_left_to_chance and blueprint.arithmetic != "sum-of-logs"
    gain, tau, revival = blueprint.gain, QUICK_POLICY_SYNAPSE, _REVIVAL
    if steady:
        gain *= _STEADY_GAIN * min(blueprint.neurons / CHANCY_NEURONS, 1) ** 0.5
        tau, revival = tau / 2, _STEADY_REVIVAL
        for state in blueprint.choice_points(0):
            pool = blueprint.pool("state value", 0, state)
            wiring.define(pool, "OFC", blueprint.value(0, state), tau=_STEADY_SYNAPSE)
    wiring.next_stage()
    for choice in blueprint.choices([0]):
        modulator = blueprint.slots.planning(*choice) * dopamine
        own = (_steady_action_value if steady else _action_value)(blueprint, choice)
        mean = _steady_value(blueprint, choice[1]) if steady else blueprint.value(0, choice[1])
        evidence = (
            Branch(own + _BACKGROUND, gain, floor=_BACKGROUND / 2, modulator=modulator),
            Branch(mean + _BACKGROUND, -gain, modulator=modulator),
        )
        define_policy(blueprint, choice, *evidence, tau=tau, revival=revival)


def add_present_choice(blueprint: Blueprint) -> None:
    """The values and the plan of the present state's actions, and the states to which they lead."""
    wiring, slots, midbrain = blueprint.wiring, blueprint.slots, blueprint.midbrain
    by_action, into = defaultdict[int, list[Choice]](list), defaultdict[int, list[Sum]](list)
    for choice in blueprint.choices([0]):
        by_action[choice[2]].append(choice)
        for to, chance in slots.outcomes(*choice[1:]):
            into[to].append(slots.here(*choice[:2]) * chance * blueprint.pool("action", 0, None, choice[2]))

    def pool(label: str, action: int) -> Pool:
        return blueprint.pool(label, 0, None, action)

    wiring.next_stage()
    values = (slots.here(0, state) * blueprint.value(0, state) for state in blueprint.choice_points(0))
    wiring.define(_PRESENT_VALUE, "OFC", total(values))
    for action, choices in sorted(by_action.items()):
        value = total(slots.here(*each[:2]) * _action_value(blueprint, each) for each in choices)
        wiring.define(pool("action value", action), "striatum", value)
        policy = total(slots.here(*each[:2]) * blueprint.pool("policy", *each) for each in choices)
        wiring.define(pool("action", action), "premotor", policy + slots.taken[action])
    wiring.next_stage()
    for action in sorted(by_action):
        blueprint.add_complement(pool("action value", action), "striatum")
        ratio = (
            Branch(
                value + _BACKGROUND,
                sign * blueprint.gain / 2,
                modulator=midbrain.released("SN") if midbrain else None,
            )
            for value, sign in ((pool("action value", action), 1), (_PRESENT_VALUE, -1))
        )
        wiring.define(pool("advantage", action), "striatum", *ratio, scale=NEUTRAL_ADVANTAGE)
    for state, parts in sorted(into.items()):
        wiring.define(blueprint.pool("projected state", 0, state), "MTL", total(parts) + slots.seen(0, state))
    wiring.next_stage()
    for action in sorted(by_action):
        factors = pool("action", action), pool("advantage", action)
        wiring.define(pool("planned action", action), "premotor", *factors, scale=1 / NEUTRAL_ADVANTAGE)
    _add_value_change(blueprint)
    hold = Branch(slots.settling * _VALUE_CHANGE, -6.0, linear=True)
    for action in sorted(by_action):
        response, drive = (
            blueprint.pool("response", None, None, action),
            slots.responding * pool("planned action", action),
        )
        wiring.define(response, "premotor", drive, hold, tau=RESPONSE_SYNAPSE)


def _add_value_change(blueprint: Blueprint) -> None:
    """Ten times the share by which the mean value exceeds its recent past. It holds the first response back."""
    wiring, arrivals = blueprint.wiring, blueprint.arrivals(0)
    mean = total(blueprint.to_go(0, state) for state in arrivals) / len(arrivals)
    # Among few silent pools a stray spike would look like a rise, and hold the response for ever.
    recent = Branch(_RECENT_VALUE + 0.01 + 0.2 / len(arrivals), -1)
    wiring.define(_VALUE_CHANGE, "DLPFC", 10 * (mean - _RECENT_VALUE), recent, tau=0.1)
    wiring.next_stage()
    # A sweep of `messages` has no slow synapses, so there the pool keeps most of its own rate.
    kept = 0.9 * (1 - wiring.continuous) * (_RECENT_VALUE - mean)
    # It lies with the responses. Were it weakened with the values, they would seem to go on rising.
    tau = float(np.clip(0.005 * blueprint.task.depth, 0.3, 1))
    wiring.define(_RECENT_VALUE, "premotor", mean + kept, tau=tau)
    wiring.next_stage()
