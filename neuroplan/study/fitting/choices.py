"""What an animal was offered, did and got, as arrays for a likelihood."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError, require_columns
from neuroplan.recording import Recording
from neuroplan.study.experiment import Experiment
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.sessions import session_columns, session_numbers
from neuroplan.tasks.sides import on_the_last_side
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds import shown_sides, world_for
from neuroplan.tasks.worlds.base import Mask, Session, numbered

Behaviour = Recording | pd.DataFrame | Iterable[Recording | pd.DataFrame]

_LONGEST_RESPONSE = 200.0
_MOST_SKIPPED = 0.15
"""The share of a learner's trials that may be absent from its table, as aborted ones often are."""


class Step(NamedTuple):
    """The trials that came to one step's choice."""

    trials: Indices
    states: Indices
    actions: Indices
    """−1 for a miss."""
    options: Mask
    """(action, 1, trial)."""
    counted: Mask
    """There were several options, and the trial is among those that are scored."""


@dataclass(frozen=True)
class Choices:
    """One or more sessions, end to end. Arrays are (trial, step), and indices are −1 where nothing happened."""

    table: pd.DataFrame
    states: Indices
    """What the agent saw as it chose."""
    options: Mask
    """(trial, step, action)."""
    actions: Indices
    arrivals: Indices
    rewards: Floats
    sides: Indices
    """(trial,): the side, 0 or 1, on which the first action was shown."""
    fresh: Mask
    """(trial,): the first of each session or run."""
    times: Floats
    """(trial,): of the first choice, in seconds. NaN where there was none, or a deadline cut it short."""
    windows: Floats
    """(trial,): how long a response could take. Unless the task says, as long as the session's slowest."""
    scored: Mask
    """(trial,): learning runs through all trials, but only these enter the likelihood."""

    @classmethod
    def read(cls, experiment: Experiment, trials: pd.DataFrame, *, deadline: bool = False) -> Choices:
        """`forced` marks choices that a `deadline` ended, if there is one, and otherwise those with one option."""
        task, table = experiment.task, trials.reset_index(drop=True)
        if table.empty:
            raise NeuroplanError("there are no trials")
        require_columns(table, ["choice"], "the trials need the first action taken")
        world = world_for(
            task, Session(len(table), table=table, recorded=True, timing=experiment.get("run.timing"))
        )
        scene = world.start(np.arange(len(table)))
        steps: list[tuple[Any, ...]] = []
        while len(scene.trials) and (not steps or numbered("choice", scene.step) in table):
            states, actions, arrivals = np.full((3, len(table)), -1)
            options, rewards = np.zeros((len(table), len(task.actions)), np.bool_), np.zeros(len(table))
            taken = world.taken(scene, np.full(len(scene.trials), -1))
            states[scene.trials], options[scene.trials], actions[scene.trials] = (
                scene.observed,
                scene.options,
                taken,
            )
            if not deadline:
                forced = flags(table, numbered("forced", scene.step)) & (states >= 0)
                options[forced] = np.arange(len(task.actions)) == np.maximum(actions[forced, None], 0)
            scene = world.move(scene.where(taken >= 0), taken[taken >= 0])
            arrivals[scene.trials], rewards[scene.trials] = scene.observed, np.nan_to_num(scene.rewards)
            steps.append((states, options, actions, arrivals, rewards))
            scene = scene.where(~scene.over)
        states, options, actions, arrivals, rewards = (
            np.stack(each, axis=1) for each in zip(*steps, strict=True)
        )

        fresh = _session_starts(table, ordered=bool(task.learning))
        times = np.where((actions[:, 0] < 0) | (deadline & flags(table, "forced")), np.nan, _times(table))
        window = world.timing.response_window
        slowest = window if isinstance(window, float | int) else np.nan_to_num(times).max()
        return cls(
            world.table,
            states,
            options,
            actions,
            arrivals,
            rewards,
            shown_sides(task, table),
            fresh,
            times,
            np.full(len(table), float(slowest)),
            np.ones(len(table), np.bool_),
        )

    @classmethod
    def joined(cls, sessions: Sequence[Choices]) -> Choices:
        steps = max(each.actions.shape[1] for each in sessions)

        def padded(array: Any) -> Any:
            if array.ndim == 1:
                return array
            widths = [(0, 0), (0, steps - array.shape[1]), (0, 0)][: array.ndim]
            return np.pad(array, widths, constant_values=-1 if array.dtype.kind == "i" else 0)

        arrays = (
            np.concatenate([padded(getattr(each, field.name)) for each in sessions])
            for field in fields(cls)[1:]
        )
        return cls(pd.concat([each.table for each in sessions], ignore_index=True), *arrays)

    def first_step(self) -> Choices:
        """With only each trial's first choice, which all of its rewards follow."""
        return replace(self, actions=self.actions[:, :1])

    def scoring(self, trials: Mask) -> Choices:
        return replace(self, scored=trials)

    @cached_property
    def steps(self) -> list[Step]:
        steps = []
        for step in range(self.actions.shape[1]):
            trials = np.flatnonzero(self.states[:, step] >= 0)
            options = np.ascontiguousarray(self.options[trials, step].T[:, None])
            counted = (options.sum(axis=0)[0] > 1) & self.scored[trials]
            steps.append(
                Step(trials, self.states[trials, step], self.actions[trials, step], options, counted)
            )
        return steps

    @cached_property
    def free(self) -> Mask:
        """(trial,): those that are scored, and on which the animal made a choice between several options."""
        return np.asarray(((self.options.sum(axis=2) > 1) & (self.actions >= 0)).any(axis=1) & self.scored)

    @property
    def count(self) -> int:
        """Of the `free` trials."""
        return int(self.free.sum())

    @property
    def sizes(self) -> Floats:
        """Of the rewards, in order."""
        return np.unique(self.rewards[self.arrivals >= 0])

    def went_as_usual(self, task: Task) -> Mask:
        """(trial,): whether the first choice led to its most likely state."""
        rows = self.states[:, 0] * len(task.actions) + np.maximum(self.actions[:, 0], 0)
        chances = task.transitions[rows].toarray()
        return np.asarray(chances[np.arange(len(rows)), self.arrivals[:, 0]] == chances.max(axis=1))

    @property
    def has_sides(self) -> bool:
        """Whether the actions changed places."""
        return bool((self.sides > 0).any())

    def beside(self, actions: Indices | None = None) -> Floats:
        """(action, 1, trial): 1 for the action that lay where the last first response was made."""
        last = on_the_last_side(self.sides, (self.actions if actions is None else actions)[:, 0], self.fresh)
        return np.asarray(np.arange(self.options.shape[2])[:, None, None] == last, np.float64)

    @property
    def has_times(self) -> bool:
        return bool(np.isfinite(self.times).any())


def _session_starts(table: pd.DataFrame, ordered: bool) -> Mask:
    """A learner's trials must be `ordered`: whole, and as they came."""
    session = session_numbers(table)
    fresh = np.asarray(session.ne(session.shift()))
    if ordered and fresh.sum() > session.nunique():
        raise NeuroplanError(
            f"a learner's sessions must not be interleaved; sort the rows by {', '.join(session_columns(table))}"
        )
    for column in table.columns.intersection(["trial", "start_time"] * ordered):
        steps = pd.to_numeric(table[column], errors="coerce").groupby(session).diff()
        if (steps < 0).any():
            raise NeuroplanError(
                f"{column} goes back in row {(steps < 0).argmax()}, but a learner's trials must be in order; sort "
                "them, or name each one's session in a column `session`"
            )
        if column == "trial" and steps.sum() * (1 - _MOST_SKIPPED) > steps.count() + 1:
            raise NeuroplanError(
                f"the column `trial` skips {steps.sum() - steps.count():.0f} trials, from which the animal learned "
                "too. Keep them, with `forced` true if they are not to be scored; if nothing happened on them, renumber"
            )
    return fresh


def flags(table: pd.DataFrame, column: str) -> Mask:
    if column not in table:
        return np.zeros(len(table), np.bool_)
    unclear = table[column].notna() & ~table[column].isin([0, 1])
    if unclear.any():
        row = unclear.argmax()
        raise NeuroplanError(
            f"{column} on trial {row} is {table[column].tolist()[row]!r}; it must be true or false"
        )
    return table[column].isin([1]).to_numpy()


def _times(table: pd.DataFrame) -> Floats:
    given = table.get("rt", pd.Series(np.nan, table.index))
    times = pd.to_numeric(given, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    wrong = (given.notna() & table["choice"].notna()).to_numpy() & ~(
        (times >= 0) & (times <= _LONGEST_RESPONSE)
    )
    if wrong.any():
        row = wrong.argmax()
        raise NeuroplanError(
            f"rt on trial {row} is {given.tolist()[row]!r}; it must be seconds, from 0 to {_LONGEST_RESPONSE:g}"
        )
    return times
