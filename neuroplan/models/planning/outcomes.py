"""The outcomes that the plan leads to. Nothing reads these pools; recorded cells do resemble them."""

import numpy as np

from neuroplan.circuit.wiring import FAST_SYNAPSE, Branch, Pool, total
from neuroplan.models.planning.blueprint import ADAPTATION_TIME, Blueprint, true_at


def add_outcome_expectations(blueprint: Blueprint) -> None:
    wiring, task, steps = blueprint.wiring, blueprint.task, blueprint.steps
    for step in steps:
        for state in blueprint.arrivals(step):
            offer = blueprint.pool("offer value", None, state)
            wiring.define(
                blueprint.pool("outcome value", step, state),
                "OFC",
                offer,
                blueprint.occupancy(step + 1, state),
            )
    wiring.next_stage()
    for step in steps:
        later = len(steps) - step - 1
        now = total(blueprint.pool("outcome value", step, state) for state in blueprint.arrivals(step))
        wiring.define(Pool("expected reward", step), "OFC", now)
        if later:
            ahead = total(
                blueprint.slots.neutral * blueprint.occupancy(step + 1, state)
                if task.terminal[state]
                else blueprint.pool("weighted state value", step + 1, state)
                for state in blueprint.arrivals(step)
            )
            summed = now + task.discount * (ahead - blueprint.slots.neutral)
            mean = (now + later * ahead) / (later + 1)
            wiring.define(
                Pool("expected value to go", step), "OFC", summed if blueprint.rule == "scaled" else mean
            )
        elif blueprint.recurrent:
            wiring.define(Pool("expected value to go", step), "OFC", Pool("weighted state value", step))
    wiring.next_stage()
    for step in steps:
        evidence = Pool("expected reward" if step + 1 == task.horizon else "expected value to go", step)
        for state in blueprint.arrivals(step):
            factors = (
                blueprint.occupancy(step + 1, state),
                blueprint.to_go(step, state),
                Branch(evidence, -1, floor=0.01),
            )
            wiring.define(blueprint.pool("posterior state", step, state), "MTL", *factors)


def add_chosen_outcomes(blueprint: Blueprint) -> None:
    """Nothing reads these pools, so they adapt through slow synapses onto themselves."""
    adaptation = blueprint.adaptation
    task, inhibition = blueprint.task, adaptation / (1 - adaptation) * blueprint.wiring.continuous
    occupancy, resting_visits = task.start, np.zeros(len(task.states))
    for _ in range(len(blueprint.steps) if adaptation else 0):
        occupancy = task.transitions.T @ (occupancy[:, None] * task.prior).ravel()
        resting_visits += occupancy
    tau = ADAPTATION_TIME / (1 - adaptation) if adaptation else FAST_SYNAPSE
    offered, status_quo = (
        {offer.state for offer in task.offers.values()},
        task.fitted_utility().status_quo,
    )
    for state, name in enumerate(task.states):
        steps = true_at(task.reachable[1:, state])
        if steps and (task.rewards[state] > status_quo or name in offered):
            visits = total(blueprint.occupancy(step + 1, state) for step in steps)
            most = 1 if task.terminal[state] else len(steps)
            pool = blueprint.pool("chosen outcome", None, state)
            fatigue = inhibition * (pool - resting_visits[state] / most) if adaptation else 0.0
            blueprint.wiring.define(pool, "OFC", visits / most - fatigue, tau=tau)
