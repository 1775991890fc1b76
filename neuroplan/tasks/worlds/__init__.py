"""The world's side of a run: what a task or a game shows, offers and pays on each trial, and when."""

import numpy as np
import pandas as pd

from neuroplan.tasks import conditions, sides
from neuroplan.tasks.game import Game, Indices
from neuroplan.tasks.pavlovian import Pavlovian
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds import task_history
from neuroplan.tasks.worlds.base import Session, World
from neuroplan.tasks.worlds.game import GameWorld
from neuroplan.tasks.worlds.pavlovian import PavlovianWorld
from neuroplan.tasks.worlds.task import TaskWorld


def world_for(task: Task | Game | Pavlovian | None, session: Session) -> World:
    if isinstance(task, Task):
        return TaskWorld(task, session)
    if isinstance(task, Pavlovian):
        return PavlovianWorld(task, session)
    return World(session) if task is None else GameWorld(task, session)


def input_names(task: Task | Game | Pavlovian) -> list[str]:
    """The conditions that are named after the task's own states, offers and variants."""
    return conditions.input_columns(task) if isinstance(task, Task) else []


def shown_inputs(task: Task | Game | Pavlovian) -> list[str]:
    """The conditions that a recorded table must give, if they vary."""
    return task_history.shown_inputs(task) if isinstance(task, Task) else []


def shown_sides(task: Task | Game | Pavlovian, trials: pd.DataFrame) -> Indices:
    """The side on which a learner saw its first action on each trial, or −1 where that is not known."""
    if (
        isinstance(task, Task)
        and task.learning
        and (sides.side_column(task) in trials or sides.sticky_sides(task))
    ):
        return sides.first_sides(task, trials)
    return np.full(len(trials), -1)


def sets_the_pace(task: Task | Game | Pavlovian | None) -> bool:
    """Whether the world ends each step, and not the agent's response."""
    return isinstance(task, Game | Pavlovian)
