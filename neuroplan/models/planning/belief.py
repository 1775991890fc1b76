"""Pools that carry the agent's belief about a hidden state."""

from neuroplan.circuit.wiring import Pool, total
from neuroplan.models.planning.blueprint import Blueprint, true_at
from neuroplan.tasks.task import Task


def add_beliefs(blueprint: Blueprint, hidden: Task) -> None:
    """A pool for each hidden state, which fires at its probability. The blueprint's own states are beliefs."""
    held, reachable = hidden.beliefs.probabilities, blueprint.task.reachable
    for state, name in enumerate(hidden.states):
        places = [
            (step, each)
            for step in range(len(reachable))
            for each in true_at(reachable[step] * held[:, state])
        ]
        if places:
            drive = total(held[belief, state] * blueprint.slots.here(step, belief) for step, belief in places)
            blueprint.wiring.define(Pool("belief", state=name), "MTL", drive)
