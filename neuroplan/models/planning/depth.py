"""Fit the circuit and its bound to the shape of a task: how deep it is, how large, and whether it is left to chance.

No bound or pool size depends on a reward, or on the solution.
"""

from math import ceil

import numpy as np
from scipy.special import expit, logit

from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import DEFAULT_DT, Neuron, calibrate
from neuroplan.circuit.wiring import DEFAULT_NEURONS
from neuroplan.errors import NeuroplanError
from neuroplan.inference.optimum import expected_return, solve
from neuroplan.protocol.agent import USUAL_DECISION_TIME
from neuroplan.protocol.settings import FallingBound
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task

POLICY_SYNAPSE = 0.1
"""At gain 1, one iteration takes this long."""
SHALLOW = 2
CHANCY_NEURONS = 600
_LONG_PATH, _LONG_SLIPPERY_PATH = 50, 6
_PATIENT_DISCOUNT = 0.95
_SECONDS_PER_STEP = 0.27
_LONGEST_WAVE = 3.0
_LONG_HORIZON = 20
_LOG_ODDS_PER_STEP = 0.5
_HIGHEST_BOUND = 0.99
_HABIT_MARGIN = 0.08


def planned_task(task: Task, rule: str, recurrent: bool) -> Task:
    """The task whose states and steps have pools. Steps that no trial reaches count only in the paper's means."""
    if recurrent and task.horizon is not None:
        task = task.replace(horizon=None)
    task = task.as_planned
    return task.replace(horizon=task.depth) if rule == "scaled" and (task.horizon or 0) > task.depth else task


def time_left_matters(task: Task) -> bool:
    """False without a horizon, or with one so long that ignoring it costs under 1% of the best return."""
    if task.horizon is None:
        return False
    told = not (task.learning or task.variants or task.offers or task.schedule) and task.observations is None
    if task.depth <= _LONG_HORIZON or not told or task.has_fixed_scale:
        return True
    try:
        timeless = solve(task.replace(horizon=None)).policy[0]
    except NeuroplanError:
        return True
    best = solve(task).expected_return
    return best - expected_return(task, timeless) > 0.01 * abs(best)


def planning_time(task: Task, rule: str) -> float:
    """About how many seconds a reward on the last step takes to settle the first, at the default gain."""
    seconds = _SECONDS_PER_STEP * task.depth * (task.depth > 1)
    return min(seconds, _LONGEST_WAVE) if rule == "scaled" else seconds


def neurons_needed(task: Task, rule: str, gain: float, neuron: Neuron) -> int:
    """The pool size at which noise adds a variance of 1 to the log odds of the first choice while the plan forms.

    Each pool on the way adds Fano / (spikes per second) to the relative variance of the evidence, and the
    policy multiplies that by (gain / τ)². About 4 + 1.2 × depth pools count, at half the peak rate.
    """
    fano = calibrate(neuron, DEFAULT_NEURONS, DEFAULT_DT).fano
    drift_per_second = (gain / POLICY_SYNAPSE) ** 2 * (4 + 1.2 * task.depth) * fano / (neuron.peak_rate / 2)
    return ceil(drift_per_second * planning_time(task, rule) * 3 / max(gain, 1))


def has_fine_differences(task: Task) -> bool:
    """Whether a wasted step may cost only a percent of the range of values, in a task with no horizon."""
    slow_going = task.is_left_to_chance and task.discount > _PATIENT_DISCOUNT
    return task.depth > (_LONG_SLIPPERY_PATH if slow_going else _LONG_PATH)


def recurrent_neurons(task: Task) -> int:
    """Chance makes the differences between actions small, and so needs large pools. Large tasks get smaller ones."""
    wanted, budget = DEFAULT_NEURONS, 200_000
    if task.is_left_to_chance:
        wanted, budget = CHANCY_NEURONS * (3 if has_fine_differences(task) else 1), 700_000
    pools = 2 * task.offered[task.reachable[0]].sum() + 3 * task.reachable[0].sum()
    return int(np.clip(budget // pools // 10 * 10, 50, wanted))


def steps_to_wait_for(task: Task, rule: str) -> int:
    """How many later steps the first choice depends on. The recurrent circuit holds its own response back."""
    return 0 if task.horizon is None or (rule != "scaled" and task.depth <= SHALLOW) else task.depth - 1


def default_bound(steps_ahead: int, priors: Floats) -> tuple[Floats, Floats]:
    """For each row of (row, option) priors, the share at which the bound starts, and the seconds over which it falls.

    Near rewards reach a choice before far ones, and a habit is there before either. The bound starts beyond what they
    can do alone, and leaves time to overturn them.
    """
    options, strongest = (priors > 0).sum(axis=1), priors.max(axis=1) / priors.sum(axis=1)
    odds = np.maximum(priors.max(axis=1) / np.where(priors > 0, priors, np.inf).min(axis=1), 1)
    for_depth = min(expit(logit(FallingBound.start) + _LOG_ODDS_PER_STEP * steps_ahead), _HIGHEST_BOUND)
    left = np.minimum((1 - strongest) / (1 - 1 / np.maximum(options, 2)), 1)
    for_habit = np.maximum(1 - (1 - for_depth) * left, strongest + _HABIT_MARGIN)
    seconds = USUAL_DECISION_TIME * (1 + steps_ahead / 2 + np.log(odds))
    return np.where(options > 1, for_habit, FallingBound.start), seconds


def usual_decision_time(task: Task, rule: str) -> float:
    """Seconds within which the first choice should be made."""
    if task.horizon is None:
        return min(2 * USUAL_DECISION_TIME + 0.05 * task.depth, 20)
    habits = task.prior[task.reachable.any(axis=0) & ~task.terminal]
    return float(default_bound(steps_to_wait_for(task, rule), habits)[1].max())


def refuse_small_pools(circuit: Circuit, task: Task) -> None:
    """On a shallow task, small pools only make choices noisier."""
    rule = circuit.parameters["rule"]
    needed = neurons_needed(task, rule, circuit.parameters["gain"], circuit.neuron)
    if planning_time(task, rule) > USUAL_DECISION_TIME and circuit.neurons < needed / 2:
        raise NeuroplanError(
            f"{task.name!r} is {task.depth} steps deep, and over so many the noise of {circuit.neurons} neurons a "
            f"pool would spoil the plan; use neurons={needed} (strict=False runs it anyway)"
        )
