"""Compile a task into pools that plan by belief propagation (Solway and Botvinick 2012).

Pools exist for the states that can be reached on each step or, in the recurrent circuit, for each state once.
"""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache

import numpy as np

from neuroplan.circuit.arithmetic import ARITHMETICS, DEFAULT_SUBUNITS
from neuroplan.circuit.cells import CellVariety
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.wiring import DEFAULT_NEURONS
from neuroplan.errors import NeuroplanError, require_count, require_name, require_number, require_type
from neuroplan.models.dopamine import Dopamine
from neuroplan.models.planning import depth
from neuroplan.models.planning.agent import PlanningAgent
from neuroplan.models.planning.belief import add_beliefs
from neuroplan.models.planning.blueprint import Blueprint
from neuroplan.models.planning.learning import LearningAgent
from neuroplan.models.planning.movements import MovingAgent, add_movements
from neuroplan.models.planning.offers import add_offers
from neuroplan.models.planning.outcomes import add_chosen_outcomes, add_outcome_expectations
from neuroplan.models.planning.perception import PerceivingAgent
from neuroplan.models.planning.policy import add_policies, add_responses
from neuroplan.models.planning.precision import add_dopamine
from neuroplan.models.planning.projection import add_projection
from neuroplan.models.planning.recurrent import add_present_choice, add_recurrent_policies, add_value_loop
from neuroplan.models.planning.values import add_chosen_value, add_values
from neuroplan.tasks.settings import amended
from neuroplan.tasks.task import Task

RULES = ("scaled", "posterior", "local")
MOST_CHOICES = 25_000
MOST_TRANSITIONS = 500_000


def planning_circuit(
    task: Task,
    *,
    arithmetic: str = "multiplicative",
    rule: str | None = None,
    recurrent: bool | None = None,
    neurons: int | None = None,
    gain: float = 3.0,
    step_gains: Sequence[float] | None = None,
    dopamine: bool | Dopamine = True,
    subunits: int = DEFAULT_SUBUNITS,
    neuron: Neuron | None = None,
    latency: float = 0.0,
    adaptation: float = 0.0,
    plasticity: bool = True,
    perception: bool = False,
    cells: CellVariety | None = None,
) -> Circuit:
    """DLPFC policy, striatal action value, OFC state value, premotor, MTL and dopamine pools for a task.

    Args:
        arithmetic: "multiplicative", "log-dendrite" (with `subunits` per branch) or "sum-of-logs".
        rule: "scaled" plans on a scale that follows the values at stake, and is the default unless the task fixes its
            own. "posterior" (the paper's) and "local" are the rules of `plan`, on the paper's scale.
            The recurrent circuit's rule is both local and scaled, and answers to either name.
        recurrent: whether each state has its pools once, in place of once for each step. By default it has if time
            left does not matter, as in a task with no horizon.
        neurons: per pool. By default 100, or as many as the task's depth, size and randomness call for.
        gain: the power of the evidence in each update of the policy, at resting dopamine.
        step_gains: a factor on `gain` for each step.
        dopamine: False leaves out VTA and SN.
        latency: seconds that each sight takes to reach the circuit.
        adaptation: the share of an offer's or a chosen outcome's signal that slow inhibition takes back.
        plasticity: a learner's weights follow its own spikes and dopamine. With False they follow the mean rule,
            as they do on `messages`; its trials are then shorter, and a replay's run side by side.
        perception: add pools for the offers shown and remembered, the state seen, the reward received and its traces.
        cells: record units that differ as these do, in place of the pools' own neurons. They feed nothing back.
    """
    require_type("planning_circuit", task, Task)
    require_name("arithmetic", arithmetic, ARITHMETICS)
    if arithmetic == "sum-of-logs" and task.learning and task.learning.transitions:
        raise NeuroplanError("sum-of-logs weights are fitted to fixed transitions, so they cannot be learned")
    gain = require_number("gain", gain, above=0, most=30)
    latency = require_number("latency", latency, least=0, most=1)
    adaptation = require_number("adaptation", adaptation, least=0, most=0.9)
    if recurrent is None:
        recurrent = (rule in (None, "scaled") or task.horizon is None) and not depth.time_left_matters(task)
    rule = _checked_rule(task, rule, arithmetic, recurrent)
    planned, neuron = depth.planned_task(task, rule, recurrent), amended(Neuron(), neuron or {}, "neuron")
    _refuse_if_too_large(planned)
    if neurons is None:
        needed = depth.neurons_needed(planned, rule, gain, neuron)
        neurons = depth.recurrent_neurons(planned) if recurrent else max(DEFAULT_NEURONS, needed)
    neurons, gains = require_count("neurons", neurons), _checked_step_gains(step_gains, planned)
    modulation = (
        None if dopamine is False else amended(Dopamine(), {} if dopamine is True else dopamine, "dopamine")
    )

    if recurrent and (perception or task.sides):
        raise NeuroplanError(
            "perception and sides need a circuit with pools for each step; give the task a horizon"
        )
    if perception and adaptation:
        raise NeuroplanError(
            "perception takes no adaptation: the offers are held in memory, and `cells` adapt"
        )
    blueprint = Blueprint(
        planned, rule, gain, gains, neurons, modulation, neuron, arithmetic, adaptation, perception
    )
    _add_pools(blueprint, plasticity)
    if task.observations is not None:
        add_beliefs(blueprint, task)
    return blueprint.wiring.compile(
        neurons=neurons,
        neuron=neuron,
        arithmetic=arithmetic,
        subunits=subunits,
        task=task,
        agent=_agent(bool(task.learning), perception, bool(task.sides)),
        parameters={
            "rule": rule,
            "recurrent": recurrent,
            "gain": gain,
            "step_gains": gains,
            "dopamine": asdict(modulation) if modulation else False,
            "latency": latency,
            "adaptation": adaptation,
            "perception": perception,
            "cells": None if cells is None else asdict(amended(CellVariety(), cells, "cells")),
        },
    )


@cache
def _agent(learns: bool, perceives: bool, moves: bool) -> type[PlanningAgent]:
    """Each of the circuit's optional parts adds to what the agent does."""
    wanted: dict[type[PlanningAgent], bool] = {
        MovingAgent: moves,
        PerceivingAgent: perceives,
        LearningAgent: learns,
    }
    parts = [agent for agent, is_wanted in wanted.items() if is_wanted] or [PlanningAgent]
    return parts[0] if len(parts) == 1 else type("PlanningAgent", tuple(parts), {})


def _checked_rule(task: Task, rule: str | None, arithmetic: str, recurrent: bool) -> str:
    if rule is not None:
        require_name("rule", rule, RULES)
    if recurrent:
        if task.horizon is not None and task.observations is not None:
            raise NeuroplanError("with hidden states, a recurrent circuit needs a task with no horizon")
        if rule == "posterior" or task.reward_scale is not None:
            given = 'rule="posterior"' if rule == "posterior" else "reward_scale"
            raise NeuroplanError(
                f"{given} belongs to a circuit with pools for each step; give the task a horizon"
            )
        return "scaled"
    if task.horizon is None:
        raise NeuroplanError("a task with no horizon needs a recurrent circuit")
    fixed = task.has_fixed_scale or arithmetic == "sum-of-logs"
    if rule == "scaled" and fixed:
        raise NeuroplanError(
            'rule="scaled" sets its own scale, so it takes no reward_scale, utility or sum-of-logs'
        )
    return rule or ("scaled" if not fixed else "posterior" if task.depth <= depth.SHALLOW else "local")


def _checked_step_gains(given: Sequence[float] | None, task: Task) -> list[float]:
    if given is None:
        return [1.0] * (task.horizon or 1)
    if np.shape(given) != (task.horizon,):
        raise NeuroplanError(
            f"step_gains must have a number for each of the circuit's {task.horizon or 'no'} steps"
        )
    return [require_number("step_gains", each, above=0, most=100) for each in given]


def _refuse_if_too_large(task: Task) -> None:
    visits = task.reachable[:-1].sum(axis=0)
    per_state = np.diff(task.possible_transitions.indptr).reshape(task.offered.shape).sum(axis=1)
    for what, count, most in (
        ("choices", visits @ task.offered.sum(axis=1), MOST_CHOICES),
        ("transitions", visits @ per_state, MOST_TRANSITIONS),
    ):
        name = f"shorten the horizon or use plan: the number of reachable {what} over all steps"
        require_count(name, count, most=most)


def _add_pools(blueprint: Blueprint, plasticity: bool) -> None:
    """In the order of one sweep: values backwards, then the policy, then states forwards."""
    add_offers(blueprint)
    if blueprint.recurrent:
        add_value_loop(blueprint)
    else:
        for step in reversed(blueprint.steps):
            add_values(blueprint, step)
    add_chosen_value(blueprint)
    add_dopamine(blueprint, plasticity)
    if not blueprint.lean:
        add_outcome_expectations(blueprint)
    if blueprint.recurrent:
        add_recurrent_policies(blueprint)
        add_present_choice(blueprint)
    else:
        add_policies(blueprint)
        for step in blueprint.steps:
            add_projection(blueprint, step)
        (add_movements if blueprint.task.sides else add_responses)(blueprint)
    add_chosen_outcomes(blueprint)
