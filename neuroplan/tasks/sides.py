"""Two actions that change places on the screen, and the pull towards the side of the last response."""

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_columns
from neuroplan.tasks.game import Indices
from neuroplan.tasks.task import Task


def side_column(task: Task) -> str | None:
    """The condition that says where the first action is shown, unless the task gives sides another meaning."""
    column = f"side_{task.actions[0]}"
    return None if len(task.actions) != 2 or column in task.variants or task.sides else column


def sticky_sides(task: Task) -> list[str]:
    """That condition, if the task's learner heeds it."""
    if not (task.learning and task.learning.side_stickiness):
        return []
    if (column := side_column(task)) is None:
        raise NeuroplanError("learning: side_stickiness needs two actions that are not themselves sides")
    return [column]


def first_sides(task: Task, trials: pd.DataFrame) -> Indices:
    """The side, 0 or 1, of each trial's first action, or −1 where it is not known. The other is opposite."""
    column = str(side_column(task))
    require_columns(trials, [column], "side_stickiness needs the side on which the first action was shown")
    sides, names = trials[column].factorize()
    if len(names) > 2:
        raise NeuroplanError(f"{column} must name two sides, but it has {names.tolist()!r:.60}")
    return sides


def across(sides: Indices, actions: Indices) -> Indices:
    """The side of each action, or the action on each side; −1 if either is unknown."""
    return np.where((sides < 0) | (actions < 0), -1, sides ^ actions)


def on_the_last_side(sides: Indices, actions: Indices, fresh: np.typing.NDArray[np.bool_]) -> Indices:
    """The action that lies where the session's last response was made, or −1."""
    responses, sessions = pd.Series(across(sides, actions)).where(actions >= 0), fresh.cumsum()
    last = responses.groupby(sessions).ffill().groupby(sessions).shift().fillna(-1)
    return across(sides, last.to_numpy(np.intp))
