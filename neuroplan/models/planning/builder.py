"""Compile a task into pools that plan by belief propagation (Solway and Botvinick 2012).

Values are means per remaining step, so that every pool lies between 0 and 1. Pools exist only for the
states that can be reached on each step.
"""

from dataclasses import asdict

import numpy as np

from neuroplan.circuit.arithmetic import ARITHMETICS, DEFAULT_SUBUNITS
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.wiring import DEFAULT_NEURONS
from neuroplan.errors import NeuroplanError, require_count, require_name, require_number, require_type
from neuroplan.inference.planning import RULES
from neuroplan.models.dopamine import Dopamine
from neuroplan.models.planning import depth
from neuroplan.models.planning.agent import PlanningAgent
from neuroplan.models.planning.blueprint import Blueprint
from neuroplan.models.planning.learning import LearningAgent
from neuroplan.models.planning.offers import add_offers
from neuroplan.models.planning.outcomes import add_chosen_outcomes, add_outcome_expectations
from neuroplan.models.planning.policy import add_policies, add_responses
from neuroplan.models.planning.precision import add_dopamine
from neuroplan.models.planning.projection import add_projection
from neuroplan.models.planning.values import add_chosen_value, add_values
from neuroplan.tasks.settings import amended
from neuroplan.tasks.task import Task

MOST_CHOICES = 25_000
MOST_TRANSITIONS = 500_000


def planning_circuit(
    task: Task,
    *,
    arithmetic: str = "multiplicative",
    rule: str | None = None,
    neurons: int | None = None,
    gain: float = 3.0,
    dopamine: bool | Dopamine = True,
    subunits: int = DEFAULT_SUBUNITS,
    neuron: Neuron | None = None,
    latency: float = 0.0,
    adaptation: float = 0.0,
    plasticity: bool = True,
) -> Circuit:
    """DLPFC policy, striatal action value, OFC state value, premotor, MTL and dopamine pools for a task.

    Args:
        arithmetic: "multiplicative", "log-dendrite" (with `subunits` per branch) or "sum-of-logs".
        rule: "posterior" or "local". By default the paper's posterior rule, unless it is too slow for the task.
        neurons: per pool. By default 100, or more if the task is so deep that noise would spoil the plan.
        gain: the power of the evidence in each update of the policy, at resting dopamine.
        dopamine: False leaves out VTA and SN.
        latency: seconds that each sight takes to reach the circuit.
        adaptation: the share of an offer's or a chosen outcome's signal that slow inhibition takes back.
        plasticity: a learner's weights follow its own spikes and dopamine. With False they follow the mean rule,
            as they do on `messages`; its trials are then shorter, and a replay's run side by side.
    """
    require_type("planning_circuit", task, Task)
    require_name("arithmetic", arithmetic, ARITHMETICS)
    if arithmetic == "sum-of-logs" and task.learning and task.learning.transitions:
        raise NeuroplanError("sum-of-logs weights are fitted to fixed transitions, so they cannot be learned")
    gain = require_number("gain", gain, above=0, most=30)
    latency = require_number("latency", latency, least=0, most=1)
    adaptation = require_number("adaptation", adaptation, least=0, most=0.9)
    _refuse_if_too_large(task)
    rule = depth.choose_rule(task, gain) if rule is None else RULES[require_name("rule", rule, RULES)]
    neuron, seconds = amended(Neuron(), neuron or {}, "neuron"), depth.planning_time(task, rule, gain)
    needed = depth.neurons_needed(seconds, task.horizon, gain, neuron)
    modulation = (
        None if dopamine is False else amended(Dopamine(), {} if dopamine is True else dopamine, "dopamine")
    )

    blueprint = Blueprint(task, rule, gain, modulation, neuron, arithmetic, adaptation)
    _add_pools(blueprint, plasticity)
    return blueprint.wiring.compile(
        neurons=max(DEFAULT_NEURONS, needed) if neurons is None else neurons,
        neuron=neuron,
        arithmetic=arithmetic,
        subunits=subunits,
        task=task,
        agent=LearningAgent if task.learning else PlanningAgent,
        parameters={
            "rule": rule,
            "gain": gain,
            "dopamine": asdict(modulation) if modulation else False,
            "latency": latency,
            "adaptation": adaptation,
            "planning_time": seconds,
        },
    )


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
    for step in reversed(blueprint.steps):
        add_values(blueprint, step)
    add_chosen_value(blueprint)
    add_dopamine(blueprint, plasticity)
    add_outcome_expectations(blueprint)
    add_policies(blueprint)
    for step in blueprint.steps:
        add_projection(blueprint, step)
    add_responses(blueprint)
    add_chosen_outcomes(blueprint)
