"""How long a run's trials take to plan. Conditions can pose a deeper problem than the circuit was built for."""

import numpy as np

from neuroplan.circuit.form import Circuit
from neuroplan.errors import NeuroplanError
from neuroplan.models.planning import depth
from neuroplan.tasks import conditions
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task
from neuroplan.tasks.utility import Utility
from neuroplan.tasks.worlds.task import TaskWorld

_MOST_PROBLEMS = 32
"""Of more distinct conditions than this, an even sample is planned, and the rest count as the slowest."""
_LEEWAY = 2.0
"""Conditions may call for this many times the neurons, since pools cannot grow to suit them."""


def planning_times(circuit: Circuit, world: TaskWorld, utility: Utility) -> Floats:
    """Seconds for each trial."""
    task, parameters = world.task, circuit.parameters
    given = [] if world.session.table is None or task.horizon == 1 else list(world.session.table)
    columns = [
        name
        for name in conditions.input_columns(task)
        if name in given and name in world.table and name != "first"
    ]
    if not columns:
        return np.full(len(world.table), parameters["planning_time"])
    posed = world.table[columns]
    problems, distinct = posed.groupby(columns, sort=False, observed=True).ngroup(), posed.drop_duplicates()
    if task.utility in ("adaptive", "linear"):
        scale = max(-utility.lowest, utility.highest, np.abs(task.rewards).max())
        task = task.replace(reward_scale=scale or None)
    seconds = np.full(len(distinct), np.nan)
    for row in np.unique(np.linspace(0, len(distinct) - 1, _MOST_PROBLEMS).round().astype(int)):
        problem = conditions.under(task, **{name: distinct[name].iloc[row] for name in columns})
        seconds[row] = depth.planning_time(problem, parameters["rule"], parameters["gain"])
    return np.asarray(np.nan_to_num(seconds, nan=np.nanmax(seconds))[problems])


def refuse_small_pools(circuit: Circuit, task: Task, seconds: float) -> None:
    parameters = circuit.parameters
    needed = depth.neurons_needed(seconds, task.horizon, parameters["gain"], circuit.neuron)
    as_built = seconds == parameters["planning_time"]
    # On a shallow task, small pools only make choices noisier.
    if seconds > depth.USUAL_PLANNING_TIME and circuit.neurons * (1 if as_built else _LEEWAY) < needed:
        other = ', or rule="local"' if parameters["rule"] == "posterior" else ""
        raise NeuroplanError(
            f"{task.name!r} takes about {seconds:.0f} s to plan{'' if as_built else ' under these conditions'}, "
            f"and in that time the noise of {circuit.neurons} neurons a pool would spoil the plan; "
            f"use neurons={needed}{other} (strict=False runs it anyway)"
        )
