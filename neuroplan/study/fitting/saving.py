"""Put an experiment in a form that a model file can hold."""

from contextlib import suppress

import numpy as np

from neuroplan.errors import NeuroplanError
from neuroplan.models.planning.builder import planning_circuit
from neuroplan.study.experiment import Experiment
from neuroplan.tasks.conditions import input_columns

from .family import with_task

_OFTEN_REPLACED = ("learning", "timing", "reward_scale", "offer_noise")


def by_name(experiment: Experiment) -> Experiment:
    """A built-in that draws its own conditions, by its name and arguments, if those make the same task."""
    task = experiment.task
    call = getattr(getattr(task, "schedule", None), "made_by", None)
    if call and experiment.builder is planning_circuit and not experiment.per_session:
        with suppress(NeuroplanError):
            named = with_task(experiment, call, experiment.run_arguments)
            changed = [name for name in _OFTEN_REPLACED if getattr(task, name) != getattr(named.task, name)]
            named = named.changed({f"task.{name}": getattr(task, name) for name in changed})
            if named.task.describe() == task.describe():
                return named
    return experiment


def savable(experiment: Experiment, trials: int, seed: int) -> Experiment:
    """A file cannot hold a schedule of the user's own, and so gets this many trials' worth of its conditions."""
    task = experiment.task
    with suppress(NeuroplanError):
        experiment.settings()
        return experiment
    if not getattr(task, "schedule", None):
        return experiment
    drawn = task.schedule(trials, np.random.default_rng(seed)).filter([*input_columns(task), "block"])
    return with_task(
        experiment, task.replace(schedule=None), {"trials": trials, "conditions": drawn.to_dict("list")}
    )
