"""Read from a table of trials what an animal was offered, did and got, in the terms of a task."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_columns, unknown_name
from neuroplan.tasks import conditions
from neuroplan.tasks.game import Indices, Names
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds.base import Mask, numbered


class Path(NamedTuple):
    """What happened on each (trial, step). Indices are −1 from where a trial ended or was given up."""

    actions: Indices
    states: Indices
    """Those that the actions led to."""
    rewards: Floats


def learns_rewards(task: Task) -> bool:
    return bool(task.learning and task.learning.rewards)


def shown_inputs(task: Task) -> list[str]:
    """The conditions that the agent is told. A learner finds its rewards out."""
    hidden = (conditions.REWARD_PREFIX, conditions.CHANCE_PREFIX) if learns_rewards(task) else ()
    return [name for name in conditions.input_columns(task) if not name.startswith(hidden)]


def checked_inputs(task: Task, trials: pd.DataFrame) -> pd.DataFrame:
    """The trials must hold whatever the task's schedule would draw and show."""
    inputs = shown_inputs(task)
    needed = [*task.offers, *(name for name in task.scheduled_columns if name in inputs)]
    require_columns(trials, needed, f"the trials need each input of {task.name!r}")
    if np.count_nonzero(task.start) > 1:
        require_columns(trials, ["start"], f"the trials need the state in which {task.name!r} began")
    return conditions.checked(task, trials)


def names_in(trials: pd.DataFrame, column: str, names: Names) -> Indices:
    """The position of each trial's name, or −1 where it or the column is missing."""
    values = trials[column].to_numpy(object) if column in trials else np.full(len(trials), None)
    positions = pd.Index(names, dtype=object).get_indexer(pd.Index(values, dtype=object))
    unknown = np.flatnonzero((positions < 0) & pd.notna(values))
    if len(unknown):
        raise unknown_name("value", values.tolist()[unknown[0]], names, f"{column} on trial {unknown[0]}")
    return positions


def actions_taken(task: Task, trials: pd.DataFrame, step: int, ahead: Mask, offered: Mask) -> Indices:
    """`ahead` marks the trials that have this choice to make, and `offered` their (trial, action) options."""
    column = numbered("choice", step)
    require_columns(trials, [column], f"the trials need the action taken on step {step + 1} of {task.name!r}")
    actions = np.where(ahead, names_in(trials, column, task.actions), -1)
    wrong = np.flatnonzero((actions >= 0) & ~offered[np.arange(len(actions)), actions])
    if len(wrong):
        taken = task.actions[actions[wrong[0]]]
        raise NeuroplanError(f"{column} on trial {wrong[0]} is {taken!r}, which was not on offer there")
    return actions


def states_reached(
    task: Task, trials: pd.DataFrame, step: int, rows: Indices, arrivals: Indices, chances: Floats
) -> Indices:
    """Which of their possible `arrivals` these trials made. The table need not name a state that was certain."""
    column = "outcome" if step + 1 == task.most_steps else numbered("state", step + 1)
    stated, outcomes = (names_in(trials, name, task.states)[rows, None] for name in (column, "outcome"))
    can_end = (arrivals == outcomes) & task.ends[arrivals] & (chances > 0)
    stated = np.where((stated < 0) & can_end.any(axis=1, keepdims=True), outcomes, stated)
    fitting = (chances > 0) & ((stated < 0) | (arrivals == stated))
    if not fitting.any(axis=1).all():
        at = fitting.any(axis=1).argmin()
        inputs = ", ".join(
            f"{name} {trials[name].iloc[rows[at]]!r}" for name in task.variants if name in trials
        )
        raise NeuroplanError(
            f"{column} on trial {rows[at]} is {task.states[stated[at, 0]]!r}, but in {task.name!r} the action "
            f"taken cannot lead there{f' with {inputs}' if inputs else ''}"
        )
    unknown = fitting.sum(axis=1) > 1
    if unknown.any():
        require_columns(
            trials, [column], f"the trials need the state to which step {step + 1} of {task.name!r} led"
        )
    return np.where(unknown, -1, arrivals[np.arange(len(rows)), fitting.argmax(axis=1)])


def pay_as_recorded(task: Task, trials: pd.DataFrame, path: Path) -> None:
    """`reward` is the whole trial's. What the task does not pay on the way comes at the end."""
    require_columns(trials, ["reward"], f"the trials need the rewards that {task.name!r} paid")
    last = np.arange(len(trials)), (path.states >= 0).sum(axis=1) - 1
    finished = (last[1] + 1 == task.most_steps) | ((last[1] >= 0) & task.ends[path.states[last]])
    paid = conditions.numbers_in(trials[["reward"]].where(pd.Series(finished), 0, axis=0), "reward")
    path.rewards[last] += (paid - path.rewards.sum(axis=1)) * finished
