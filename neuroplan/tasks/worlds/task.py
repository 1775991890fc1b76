"""The world of a `Task`: the agent sees each state, and answers in its own time."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neuroplan.errors import NeuroplanError
from neuroplan.tasks import conditions
from neuroplan.tasks.game import Indices
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.sessions import session_numbers
from neuroplan.tasks.sides import sticky_sides
from neuroplan.tasks.task import Task
from neuroplan.tasks.timing import Timing
from neuroplan.tasks.worlds import task_history
from neuroplan.tasks.worlds.base import Mask, Scene, Session, World, draw, named, numbered

_DETOURS = 5
"""Roughly how much longer than the direct path a trial is, where moves are left to chance."""


class TaskWorld(World):
    """Transitions go by their place among `task.possible_transitions`."""

    def __init__(self, task: Task, session: Session) -> None:
        self.task, self.steps = task, task.most_steps
        self.states, self.actions, self.observations = task.states, task.actions, task.states
        if task.observations is not None:
            if session.recorded:
                raise NeuroplanError("a task with observations cannot be replayed")
            self.observations = (*task.observation_names, *task.states)
        self.usual_timing = Timing().for_a_task(bool(task.horizon))
        super().__init__(session, task.timing)
        self._steps_taken, self._discounted = np.zeros((2, self.size))
        told = self.table.filter(task_history.shown_inputs(task)) if self.recorded else self.table
        self.amounts = conditions.amounts(task, told)
        """What each state pays on each trial, where the conditions say so."""
        self._pay_chances = conditions.pay_chances(task, told)
        self._base = conditions.on_possible(task, task.transitions)
        self._changes = [
            (changes, conditions.positions_in(self.table, column, list(task.variants[column])))
            for column, changes in conditions.variant_changes(task).items()
            if column in self.table
        ]
        if "start" in self.table:
            self.starts = conditions.positions_in(self.table, "start", list(task.states))
        else:
            running = task.start.cumsum()
            self.starts = np.searchsorted(running, self.uniform("start") * running[-1], side="right")
        self.has_second_offer = self.first_offers is not None
        self.path = self._read_path() if self.recorded else None

    @property
    def usual_steps(self) -> int:
        task = self.task
        if task.horizon is not None or not (task.ends & task.reachable[1]).any():
            return self.steps
        return min(self.steps, task.depth * (_DETOURS if task.is_left_to_chance else 1))

    @property
    def inputs(self) -> list[str]:
        return [*conditions.input_columns(self.task), *sticky_sides(self.task), *super().inputs]

    @property
    def scheduled(self) -> Sequence[str]:
        return self.task.scheduled_columns

    def complete(self, given: pd.DataFrame | None, rng: np.random.Generator) -> pd.DataFrame:
        return conditions.complete(self.task, given, self.session.trials, rng)

    def recorded_conditions(self, trials: pd.DataFrame) -> pd.DataFrame:
        return task_history.checked_inputs(self.task, trials)

    def unused_delays(self) -> dict[str, str]:
        return {} if len(self.task.offers) > 1 else {"second_offer": "the task has no second offer"}

    def expected_rewards(self, trials: Indices) -> Floats:
        """(trial, state): what an agent that has nothing to learn is told."""
        rewards = np.tile(self.task.rewards, (len(trials), 1))
        for state, amounts in self.amounts.items():
            rewards[:, state] = amounts[trials]
        for state, chances in self._pay_chances.items():
            rewards[:, state] *= chances[trials]
        return rewards

    def transitions(self, trials: Indices) -> Floats:
        """(trial, transition): the probabilities."""
        chances = np.tile(self._base, (len(trials), 1))
        for changes, levels in self._changes:
            chances += changes[levels[trials]]
        return chances

    def action_rewards(self, trials: Indices, states: Indices) -> Floats:
        """(trial, action): the reward to be expected from the next step alone."""
        rewards, by_action = self.expected_rewards(trials), []
        for action in range(len(self.actions)):
            arrivals, chances = self._outcomes(trials, states, np.full(len(trials), action))
            by_action.append((chances * np.take_along_axis(rewards, arrivals, axis=1)).sum(axis=1))
        return np.column_stack(by_action)

    def transition_of(self, states: Indices, actions: Indices, arrivals: Indices) -> Indices:
        return self._keys.searchsorted((states * len(self.actions) + actions) * len(self.states) + arrivals)

    @cached_property
    def _keys(self) -> Indices:
        possible = self.task.possible_transitions
        return np.asarray(entry_rows(possible).astype(np.intp) * len(self.states) + possible.indices)

    def _outcomes(self, trials: Indices, states: Indices, actions: Indices) -> tuple[Indices, Floats]:
        """(trial, outcome): the states to which each trial's action can lead, and their probabilities."""
        possible, rows = self.task.possible_transitions, states * len(self.actions) + actions
        first, end = possible.indptr[rows, None], possible.indptr[rows + 1, None]
        entries = first + np.arange((end - first).max(initial=1))
        exists = entries < end
        entries = np.where(exists, entries, 0)
        chances = self._base[entries]
        for changes, levels in self._changes:
            chances += changes[levels[trials, None], entries]
        return possible.indices[entries].astype(np.intp), chances * exists

    def start(self, trials: Indices) -> Scene:
        states, nothing = self.starts[trials], np.zeros(len(trials))
        columns = {"start": named(states, self.states)} if self._start_varies else {}
        return self.restricted(
            Scene(
                0,
                trials,
                states,
                states * (self.task.observations is None),
                self.task.offered[states],
                nothing,
                nothing > 0,
                columns,
            )
        )

    @cached_property
    def _start_varies(self) -> bool:
        return self.acting and bool(np.count_nonzero(self.task.start) > 1)

    def taken(self, scene: Scene, chosen: Indices) -> Indices:
        if self.path is None:
            return chosen
        return (
            self.path.actions[scene.trials, scene.step]
            if scene.step < self.path.actions.shape[1]
            else 0 * chosen - 1
        )

    def move(self, scene: Scene, actions: Indices) -> Scene:
        trials, step = scene.trials, scene.step
        arrivals, chances = self._outcomes(trials, scene.states, actions)
        if self.path is None:
            states = arrivals[np.arange(len(trials)), draw(chances, self.uniform("move", step)[trials])]
            rewards = self._paid(step, trials, states) + self.paid_for_move(scene.states, actions, states)
            self._steps_taken[trials] += 1
            self._discounted[trials] += self.task.discount**step * rewards
        else:
            states, rewards = self.path.states[trials, step], self.path.rewards[trials, step]
        known = states >= 0
        over = ~known | self.task.ends[states] | (step + 1 == self.steps)
        state = numbered("state", step + 1)
        columns, events = {}, {"arrival" if self.timing.reveal is not None else "outcome": over & known}
        if not over.all():
            columns[state], events[state] = named(np.where(over, -1, states), self.states), ~over
        if step == 0 and self._has_rare_transitions:
            rare = (chances * (arrivals == states[:, None])).sum(axis=1) < chances.max(axis=1)
            columns["transition"] = named(np.where(known, rare, -1), ("common", "rare"))
        options, observed = self.task.offered[states], states
        if self.task.observations is not None:
            observed = self._observed(step, trials, actions, states)
            shown = np.where(self.task.terminal[states], -1, observed)
            if (shown >= 0).any():
                columns[numbered("observation", step + 1)] = named(shown, self.observations)
        return self.restricted(
            Scene(step + 1, trials, states, observed, options, rewards, over, columns, events)
        )

    def _observed(self, step: int, trials: Indices, actions: Indices, states: Indices) -> Indices:
        """A terminal state is seen for what it is."""
        task = self.task
        drawn = draw(task.observations[actions, states], self.uniform("observation", step)[trials])
        return np.where(task.terminal[states], len(task.observation_names) + states, drawn)

    def paid_for_move(self, states: Indices, actions: Indices, arrivals: Indices) -> Floats:
        return self.task.move_rewards[self.transition_of(states, actions, arrivals)]

    def _paid(self, step: int, trials: Indices, states: Indices) -> Floats:
        paid = self.task.rewards[states]
        for state, amounts in self.amounts.items():
            paid = np.where(states == state, amounts[trials], paid)
        for state, chances in self._pay_chances.items():
            paid = np.where(
                (states == state) & (self.uniform("pay", step)[trials] >= chances[trials]), 0, paid
            )
        return paid

    def history(self) -> tuple[Indices, Floats, Mask]:
        """Of recorded trials: the (trial, step) transitions made, or −1; their rewards; and where sessions begin."""
        assert self.path is not None
        actions, states, rewards = self.path
        before = np.column_stack([self.starts, states[:, :-1]])
        session = session_numbers(self.table)
        made = np.where(states >= 0, self.transition_of(before, actions, states), -1)
        return made, rewards, session.ne(session.shift()).to_numpy()

    def _steps_in(self, table: pd.DataFrame) -> int:
        return sum(numbered("choice", step) in table for step in range(self.steps))

    def _read_path(self) -> task_history.Path:
        task, every = self.task, np.arange(self.size)
        steps = self.steps if task.horizon else max(1, self._steps_in(self.table))
        actions, states = np.full((2, self.size, steps), -1)
        rewards, here = np.zeros(states.shape), self.starts
        for step in range(steps):
            ahead = (here >= 0) & ~task.ends[here]
            if not ahead.any():
                break
            offered = task.offered[here] & self._restrictions.get(step, True)
            actions[:, step] = task_history.actions_taken(task, self.table, step, ahead, offered)
            rows = every[actions[:, step] >= 0]
            outcomes = self._outcomes(rows, here[rows], actions[rows, step])
            states[rows, step] = task_history.states_reached(task, self.table, step, rows, *outcomes)
            before, here = here, states[:, step]
            rewards[:, step] = np.where(here >= 0, self._paid(step, every, here), 0)
            rows = every[here >= 0]
            rewards[rows, step] += self.paid_for_move(before[rows], actions[rows, step], here[rows])
        path = task_history.Path(actions, states, rewards)
        if task_history.learns_rewards(task) or self._pay_chances:
            task_history.pay_as_recorded(task, self.table, path)
        return path

    @cached_property
    def first_offers(self) -> Indices | None:
        """The state whose offer is shown first on each trial, if offers come one after the other."""
        if "first" not in self.table or not self.task.offers:
            return None
        if len(self.task.offers) < 2:
            raise NeuroplanError("conditions: `first` needs a task with at least two offers")
        return conditions.positions_in(self.table, "first", list(self.states))

    @cached_property
    def _has_rare_transitions(self) -> bool:
        return self.steps > 1 and self.task.is_left_to_chance

    def columns(self, steps: int) -> list[str]:
        first = ["onset_time", *["start"] * self._start_varies, "choice", "rt", "choice_time"]
        if not self.acting:
            return first
        later = [
            column.format(step + 1)
            for step in range(1, self.steps if self.task.horizon else steps + 1)
            for column in ("state_{}", "state_{}_time", "choice_{}", "rt_{}", "choice_{}_time")
        ]
        last = [*["arrival_time"] * (self.timing.reveal is not None), "outcome", "outcome_time", "reward"]
        return [*first, *later, *last, "decided", "forced", *["transition"] * self._has_rare_transitions]

    def values_of(self, column: str) -> Sequence[str] | None:
        return ("common", "rare") if column == "transition" else super().values_of(column)

    def summarise(self, played: pd.DataFrame) -> pd.DataFrame:
        if self.steps == 1 or not self.acting:
            return played
        choices = played.filter([numbered("choice", step) for step in range(self.steps)]).to_numpy().tolist()
        paths = ["-".join(each for each in row if isinstance(each, str)) for row in choices]
        added: dict[str, ArrayLike] = {"choices": pd.Series(paths).where(played.decided)}
        if not self.recorded and (self.task.horizon is None or self.task.discount < 1):
            added["steps"] = pd.Series(self._steps_taken.astype(int))
            added["discounted_reward"] = pd.Series(self._discounted).where(played.decided)
        return pd.concat([played, pd.DataFrame(added)], axis=1)
