"""A task in other forms: by names, as a model file holds it, and as a run's conditions leave it."""

import dataclasses
from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

import numpy as np

from neuroplan.errors import NeuroplanError
from neuroplan.tasks import conditions
from neuroplan.tasks.settings import amended
from neuroplan.tasks.task import Task

_MOST_TRIALS_COMPARED = 1000
IN_ARRAYS = ("states", "actions", "action_rewards", "transition_rewards", "observation_names")
"""The fields of a task that follow from its tables by name."""


def remembered[**Arguments](maker: Callable[Arguments, Task]) -> Callable[Arguments, Task]:
    """For a built-in with a schedule, which then keeps in `made_by` the table that makes it in a model file."""

    @wraps(maker)
    def make(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Task:
        task, given = maker(*arguments, **keywords), signature(maker).bind(*arguments, **keywords).arguments
        vars(task.schedule)["made_by"] = {"builtin": maker.__name__.replace("_", "-"), **given}
        return task

    return make


def by_names(task: object) -> dict[str, Any]:
    """The arguments with which `Task.from_names` makes this task again."""
    if not isinstance(task, Task) or task.schedule:
        raise NeuroplanError(
            f"a model file cannot hold {task!r}, which draws its own trials; give a built-in by its name"
        )
    transitions: dict[str, Any] = {state: {} for state in task.states}
    paid: dict[str, Any] = {}
    rewards = dict(zip(task.states, task.rewards.tolist(), strict=True))
    for state, action, following, probability, reward in task.moves().to_numpy():
        transitions[state].setdefault(action, {})[following] = probability
        if reward != rewards[following]:
            paid.setdefault(state, {}).setdefault(action, {})[following] = reward - rewards[following]
    fields = {each.name: getattr(task, each.name) for each in dataclasses.fields(task)}
    fields |= {"transitions": transitions, "rewards": rewards, "move_rewards": paid}
    fields["start"] = {task.states[state]: task.start[state] for state in np.flatnonzero(task.start)}
    if task.observations is not None:
        fields["observations"] = {
            action: {
                state: dict(zip(task.observation_names, chances, strict=True))
                for state, chances in zip(task.states, by_state, strict=True)
            }
            for action, by_state in zip(task.actions, task.observations, strict=True)
        }
    return {name: each for name, each in fields.items() if name not in IN_ARRAYS and each not in (None, {})}


def in_force(task: Any, given: conditions.Conditions | None = None, timing: Any = None) -> dict[str, Any]:
    """The task as plain data, in which whatever a run's conditions and timing replace has been replaced."""
    described: dict[str, Any] = task.describe()
    if not isinstance(task, Task):
        return described
    table = None if given is None else conditions.as_table(given)[:_MOST_TRIALS_COMPARED]
    table = conditions.complete(task, table, _MOST_TRIALS_COMPARED, np.random.default_rng(0))
    amounts = conditions.amounts(task, table)
    transitions = conditions.on_possible(task, task.transitions)[None]
    levels = table.filter(list(task.variants)).drop_duplicates()
    for column, changes in conditions.variant_changes(task).items():
        if column in levels:
            transitions = (
                transitions + changes[conditions.positions_in(levels, column, list(task.variants[column]))]
            )
    return described | {
        "conditions": table.to_csv(),
        "rewards": [np.ravel(amounts.get(state, each)).tolist() for state, each in enumerate(task.rewards)],
        "move_rewards": task.move_rewards.tolist(),
        "transitions": [task.possible_transitions.indices.tolist(), np.round(transitions, 12).tolist()],
        "offers": {column: offer.state for column, offer in task.offers.items()},
        "start": None if "start" in table else described["start"],
        "timing": vars(task.timing if timing is None else amended(task.timing, timing, "timing")),
    }
