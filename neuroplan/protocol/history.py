"""Read from a table of trials what an animal saw and did, and when, in the terms of a task."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError, unknown_name
from neuroplan.inference.learning import Learners
from neuroplan.protocol.planning_table import step_suffix
from neuroplan.protocol.world import World
from neuroplan.recording.recording import Recording
from neuroplan.tasks import conditions
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import Timing
from neuroplan.tasks.task import Task

USUAL_DELIBERATION = 1.0
"""Seconds from the options to a choice whose time was not recorded."""
LONGEST_TRIAL = 200.0


def require_column(trials: pd.DataFrame, column: str, purpose: str) -> None:
    if column not in trials:
        raise unknown_name("column", column, trials.columns, f"the trials need {purpose}")


def conditions_of(task: Task, trials: pd.DataFrame) -> pd.DataFrame:
    """The columns that are inputs to the task. What its schedule would draw must be among them."""
    inputs = conditions.input_columns(task)
    for column in [*task.offers, *(name for name in inputs if name in task.scheduled_columns)]:
        if not (learns_rewards(task) and column.startswith(conditions.REWARD_PREFIX)):
            require_column(trials, column, f"each input of {task.name!r}")
    if np.count_nonzero(task.start) > 1:
        require_column(trials, "start", f"the state in which {task.name!r} began")
    return trials[[column for column in inputs if column in trials]]


def learns_rewards(task: Task) -> bool:
    return bool(task.learning and task.learning.rewards)


def names_in(trials: pd.DataFrame, column: str, names: tuple[str, ...]) -> Indices:
    """The position of each trial's name, or −1 where it or the column is missing."""
    values = trials.get(column, pd.Series(None, trials.index, object))
    positions = pd.Index(names).get_indexer(pd.Index(values.astype(object)))
    for row in np.flatnonzero((positions < 0) & values.notna())[:1]:
        raise unknown_name("value", values.tolist()[row], names, f"{column} on trial {row}")
    return positions


@dataclass(frozen=True)
class Path:
    """What happened on each (trial, step). Indices are −1 from where a trial ended or was given up."""

    actions: Indices
    transitions: Indices
    """Places among the task's possible transitions."""
    states: Indices
    rewards: Floats

    @classmethod
    def read(cls, trials: pd.DataFrame, world: World) -> "Path":
        task, every = world.task, np.arange(len(trials))
        actions, transitions, states = np.full((3, len(trials), task.horizon), -1)
        here, chances = world.starts(), world.transitions(every)
        for step in range(task.horizon):
            column, ahead = f"choice{step_suffix(step)}", (here >= 0) & ~task.terminal[here]
            if ahead.any():
                require_column(trials, column, f"the action taken on step {step + 1} of {task.name!r}")
            actions[:, step] = np.where(ahead, names_in(trials, column, task.actions), -1)
            rows = np.flatnonzero(actions[:, step] >= 0)
            for row in rows[~task.offered[here[rows], actions[rows, step]]][:1]:
                raise NeuroplanError(
                    f"{column} on trial {row} is {trials[column].iloc[row]!r}, "
                    f"which {task.states[here[row]]!r} does not offer"
                )
            options = world.options(chances[rows], here[rows], actions[rows, step])
            transitions[rows, step] = _transitions_made(task, trials, step, rows, *options)
            here = np.where(
                transitions[:, step] < 0, -1, task.possible_transitions.indices[transitions[:, step]]
            )
            states[:, step] = here
        rewards = np.take_along_axis(world.rewards(every), states, axis=1) * (states >= 0)
        if learns_rewards(task):
            require_column(trials, "reward", f"the rewards from which {task.name!r} is learned")
            last = (states >= 0).sum(axis=1) - 1
            finished = (last == task.horizon - 1) | ((last >= 0) & task.terminal[states[every, last]])
            # `reward` is the whole trial's. What the task does not pay on the way comes at the end.
            paid = conditions.numbers_in(trials[["reward"]].where(pd.Series(finished), 0, axis=0), "reward")
            rewards[every, last] += (paid - rewards.sum(axis=1)) * finished
        return cls(actions, transitions, states, rewards)

    def beliefs(self, world: World, fresh: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """The rewards and transitions that the agent expects before each trial. It is naive where `fresh`."""
        task, every = world.task, np.arange(len(fresh))
        rewards, chances = world.rewards(every), world.transitions(every)
        if (rule := task.learning) is None:
            return rewards, chances
        agent, learner = np.zeros(1, np.intp), Learners(task, rule, 1)
        for trial in every.tolist():
            if fresh[trial]:
                learner = Learners(task, rule, 1)
            if rule.rewards:
                rewards[trial] = learner.rewards[0]
            if rule.transitions:
                chances[trial] = learner.transitions[0]
            for step in np.flatnonzero(self.transitions[trial] >= 0):
                learner.observe(agent, self.transitions[trial, [step]], self.rewards[trial, [step]])
            learner.forget()
        return rewards, chances


def _transitions_made(
    task: Task, trials: pd.DataFrame, step: int, rows: Indices, options: Indices, chances: Floats
) -> Indices:
    """Which of their options these trials took. The table need not name a state that was certain."""
    column = "outcome" if step == task.horizon - 1 else f"state{step_suffix(step + 1)}"
    named, outcomes = (names_in(trials, name, task.states)[rows, None] for name in (column, "outcome"))
    arrivals = task.possible_transitions.indices[options]
    ends_here = (named < 0) & ((arrivals == outcomes) & task.terminal[arrivals]).any(axis=1, keepdims=True)
    named = np.where(ends_here, outcomes, named)
    fitting = (chances > 0) & ((named < 0) | (arrivals == named))
    for at in np.flatnonzero(~fitting.any(axis=1))[:1]:
        inputs = ", ".join(
            f"{name} {trials[name].iloc[rows[at]]!r}" for name in task.variants if name in trials
        )
        raise NeuroplanError(
            f"{column} on trial {rows[at]} is {task.states[named[at, 0]]!r}, but in {task.name!r} the action "
            f"taken cannot lead there{f' with {inputs}' if inputs else ''}"
        )
    if (unknown := fitting.sum(axis=1) > 1).any():
        require_column(trials, column, f"the state to which step {step + 1} of {task.name!r} led")
    return np.where(unknown, -1, options[np.arange(len(rows)), fitting.argmax(axis=1)])


@dataclass(frozen=True)
class Events:
    """When things happened, in seconds from the onset. The last three are (trial, step)."""

    second_offer: Floats
    ready: Floats
    """When the animal could respond."""
    choice: Floats
    arrival: Floats
    """When it saw where the choice led."""

    @classmethod
    def read(cls, recording: Recording, path: Path, timing: Timing) -> "Events":
        """Recorded times where there are any, and `timing` for the rest. None comes before its cause."""
        trials = recording.trials

        def after(cause: Floats, usual: Floats | float, *events: str, checked: Any = ...) -> Floats:
            times = np.full(len(trials), np.nan)
            for event in events:
                times = np.where(np.isnan(times), since_onset(recording, event), times)
            if 2 * (times < cause - 1e-6)[checked].sum() > np.isfinite(times[checked]).sum():
                raise NeuroplanError(
                    f"on most trials {events[-1]}_time comes before the event that leads to it"
                )
            return np.where(times >= cause - 1e-6, times, np.maximum(usual, cause))

        zero = np.zeros(len(trials))
        second_offer = after(zero, timing.second_offer, "offer_2") if "first" in trials else zero
        ready, choice, arrival = np.empty((3, *path.actions.shape))
        ready[:, 0] = after(second_offer, timing.go or 0.0, "go")
        for step in range(path.actions.shape[1]):
            suffix, following = step_suffix(step), f"state{step_suffix(step + 1)}"
            if step:
                ready[:, step] = after(arrival[:, step - 1], 0.0, f"state{suffix}")
            rt = pd.to_numeric(trials.get(f"rt{suffix}", pd.Series(zero * np.nan)), errors="coerce")
            usual = ready[:, step] + rt.fillna(USUAL_DELIBERATION).to_numpy(np.float64)
            choice[:, step] = after(ready[:, step - 1] if step else second_offer, usual, f"choice{suffix}")
            usual = choice[:, step] + timing.movement
            goes_on = (path.actions[:, step + 1 :] >= 0).any(axis=1)
            signals = ["transition", following] if step == 0 else [following]
            on_the_way = after(choice[:, step], usual, *signals)
            # On a trial that ended sooner, the outcome rightly comes before this step.
            last = after(choice[:, step], usual, "outcome", checked=path.actions[:, step] >= 0)
            arrival[:, step] = np.where(goes_on, on_the_way, last)
        for row in np.flatnonzero(~(arrival.max(axis=1) <= LONGEST_TRIAL))[:1]:
            raise NeuroplanError(
                f"trial {row} lasts {arrival[row].max():,.0f} s, over the limit of {LONGEST_TRIAL:g}; "
                "event times and rt must be in seconds"
            )
        return cls(second_offer, ready, choice, arrival)


def since_onset(recording: Recording, event: str) -> Floats:
    """Seconds from each trial's onset to the event; NaN where either was not recorded."""
    if f"{event}_time" not in recording.trials:
        return np.full(len(recording.trials), np.nan)
    require_column(recording.trials, "onset_time", f"the time from which {event}_time counts")
    return recording.event_times(event) - recording.event_times("onset")
