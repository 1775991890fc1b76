"""Match the rule, the pool size and the time allowed to the depth of a task.

Exact planning tells how many iterations a rule needs. The policy pools' own noise makes them drift
meanwhile, so a plan that takes longer needs larger pools.
"""

from math import ceil

import numpy as np

from neuroplan.circuit.neuron import DEFAULT_DT, Neuron, calibrate
from neuroplan.circuit.wiring import DEFAULT_NEURONS
from neuroplan.inference.evaluation import best_value
from neuroplan.inference.planning import plan
from neuroplan.tasks.task import Task

POLICY_SYNAPSE = 0.1
"""At gain 1, one iteration takes this long."""
USUAL_PLANNING_TIME = 2.0
_LAG_PER_STEP = 0.04
_MOST_ITERATIONS = 4_000
_TOLERATED_REGRET = 0.05
_TOLERATED_DRIFT = 1.0
"""The variance that noise may add to the log odds of a choice while the plan forms."""


def choose_rule(task: Task, gain: float) -> str:
    """The paper's rule, unless in the usual time it gains clearly less than the local one, or is not done."""
    if task.horizon == 1:
        return "posterior"
    iterations = ceil(USUAL_PLANNING_TIME * gain / POLICY_SYNAPSE)
    posterior, local = (
        np.ptp(plan(task, iterations, rule=rule, every=iterations).value.values)
        for rule in ("posterior", "local")
    )
    keeps_up = posterior >= 0.97 * local - 1e-12
    return (
        "posterior" if keeps_up and planning_time(task, "posterior", gain) <= USUAL_PLANNING_TIME else "local"
    )


def planning_time(task: Task, rule: str, gain: float) -> float:
    """Seconds until the plan loses under 5% of what is at stake. Near ties cost no time."""
    if task.horizon == 1:
        return 0.0
    tolerated = _TOLERATED_REGRET * _stake(task) / task.horizon + 1e-12
    enough, iterations = best_value(task) - tolerated, 0
    values = np.array([-np.inf])
    while values[-1] < enough and iterations < _MOST_ITERATIONS:
        iterations = max(40, 10 * iterations)
        values = plan(task, iterations, rule=rule, every=iterations // 40).value.values
    needed = iterations * (values[:-1] < enough).mean()
    return float(needed * POLICY_SYNAPSE / gain + task.horizon * _LAG_PER_STEP)


def _stake(task: Task) -> float:
    """The range of ρ. A penalty counts for no more than the best prize, or one easily avoided would excuse any plan."""
    utility = task.fitted_utility()
    rho = utility(task.rewards)[task.reachable.any(axis=0)]
    prize = rho.max() - utility.neutral
    return float(min(np.ptp(rho), 2 * prize) if prize > 0 else np.ptp(rho))


def neurons_needed(seconds: float, horizon: int, gain: float, neuron: Neuron) -> int:
    """The pool size at which a plan that takes this long survives the noise of the pools that it integrates.

    Each pool on the way adds Fano / (spikes per second) to the relative variance of the evidence, and the
    policy multiplies that by (gain / τ)². About 4 + 1.2 × horizon pools count, at half the peak rate.
    """
    fano = calibrate(neuron, DEFAULT_NEURONS, DEFAULT_DT).fano
    drift_per_second = (gain / POLICY_SYNAPSE) ** 2 * (4 + 1.2 * horizon) * fano / (neuron.peak_rate / 2)
    return ceil(drift_per_second * seconds / _TOLERATED_DRIFT)
