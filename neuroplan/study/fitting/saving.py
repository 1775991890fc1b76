"""Put a fitted experiment in a form that a model file can hold."""

from contextlib import suppress

import numpy as np

from neuroplan.errors import NeuroplanError
from neuroplan.study.experiment import Experiment
from neuroplan.tasks.conditions import input_columns

from .family import with_task


def savable(experiment: Experiment, trials: int, seed: int) -> Experiment:
    """A task that draws its own conditions goes by a built-in's name, or else with so many trials' worth of them."""
    task = experiment.task
    with suppress(NeuroplanError):
        experiment.settings()
        return experiment
    if not getattr(task, "schedule", None):
        return experiment
    drawn = task.schedule(trials, np.random.default_rng(seed))
    with suppress(NeuroplanError):
        named = with_task(experiment, task.name)
        named = named.changed(
            {f"task.{name}": getattr(task, name) for name in ("learning", "reward_scale", "offer_noise")}
        )
        if named.task.describe() == task.describe() and drawn.equals(
            named.task.schedule(trials, np.random.default_rng(seed))
        ):
            return named
    run = {"trials": trials, "conditions": drawn.filter([*input_columns(task), "block"]).to_dict("list")}
    return with_task(experiment, task.replace(schedule=None), run=run)
