"""Dopamine in the planning circuit: its precision rises with the value of the plan."""

from neuroplan.circuit.wiring import Sum
from neuroplan.models.planning.blueprint import CHOSEN_VALUE, Blueprint
from neuroplan.models.planning.learning import add_reward_weights, add_transition_counts


def add_dopamine(blueprint: Blueprint, plasticity: bool) -> None:
    """γ = α / (β + κ(1 − J)), over its value for the status quo. With `plasticity`, a learner's weights too."""
    midbrain, learning = blueprint.midbrain, blueprint.task.learning if plasticity else None
    if learning and learning.transitions:
        add_transition_counts(blueprint)
    if midbrain:
        weight = midbrain.settings.cost_weight
        teaches = bool(
            learning and learning.rewards and learning.reversal is None and not learning.protection and weight
        )
        value = CHOSEN_VALUE + (add_reward_weights(blueprint) if teaches else Sum())
        cost, resting_cost = (
            (1 + weight * (1 - each)) / (1 + weight) for each in (value, blueprint.slots.neutral)
        )
        midbrain.wire(blueprint.wiring, cost, resting_cost, sweeps=False, teaches=teaches)
