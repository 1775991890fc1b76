"""Dopamine in the planning circuit: its precision rises with the value of the plan."""

from neuroplan.models.planning.blueprint import CHOSEN_VALUE, Blueprint


def add_dopamine(blueprint: Blueprint) -> None:
    """γ = α / (β + κ(1 − J)), over its value for the status quo."""
    if midbrain := blueprint.midbrain:
        weight = midbrain.settings.cost_weight
        cost, resting_cost = (
            (1 + weight * (1 - value)) / (1 + weight) for value in (CHOSEN_VALUE, blueprint.slots.neutral)
        )
        midbrain.wire(blueprint.wiring, cost, resting_cost, sweeps=False)
