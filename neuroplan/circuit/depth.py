"""Match the rule, the pool size and the time allowed to the depth of a task.

Exact planning tells how many iterations a rule needs. The policy pools' own noise makes them drift
meanwhile, so a plan that takes longer needs larger pools.
"""

from math import ceil

import numpy as np

from neuroplan.circuit.neuron import Neuron
from neuroplan.inference.evaluation import best_value
from neuroplan.inference.planning import plan
from neuroplan.tasks.task import Task

POLICY_SYNAPSE = 0.1
"""At gain 1, one iteration takes this long."""
USUAL_PLANNING_TIME = 2.0
_LAG_PER_STEP = 0.04
_MOST_ITERATIONS = 4_000
_TOLERATED_REGRET = 0.05
_SPIKES_PER_PLANNING_SECOND = 1800.0
"""The pool's peak output, in hertz, that keeps drift small for each second of planning; set on chains."""


def choose_rule(task: Task, gain: float) -> str:
    """The paper's rule, unless in the usual time it gains clearly less over the prior than the local one."""
    if task.horizon == 1:
        return "posterior"
    iterations = ceil(USUAL_PLANNING_TIME * gain / POLICY_SYNAPSE)
    posterior, local = (
        np.ptp(plan(task, iterations, rule=rule, every=iterations).value.values)
        for rule in ("posterior", "local")
    )
    return "posterior" if posterior >= 0.97 * local - 1e-12 else "local"


def planning_time(task: Task, rule: str, gain: float) -> float:
    """Seconds until the plan loses under 5% of the range of the rewards. Near ties cost no time."""
    if task.horizon == 1:
        return 0.0
    tolerated = _TOLERATED_REGRET * np.ptp(task.fitted_utility()(task.rewards)) / task.horizon + 1e-12
    enough, iterations = best_value(task) - tolerated, 0
    values = np.array([-np.inf])
    while values[-1] < enough and iterations < _MOST_ITERATIONS:
        iterations = max(40, 10 * iterations)
        values = plan(task, iterations, rule=rule, every=iterations // 40).value.values
    needed = iterations * (values[:-1] < enough).mean()
    return float(needed * POLICY_SYNAPSE / gain + task.horizon * _LAG_PER_STEP)


def neurons_needed(seconds: float, neuron: Neuron) -> int:
    """The least pool size for a plan that takes longer than usual. Shorter plans only get noisier."""
    if seconds <= USUAL_PLANNING_TIME:
        return 1
    return ceil(_SPIKES_PER_PLANNING_SECOND * seconds / neuron.peak_rate)
