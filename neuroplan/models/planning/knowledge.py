"""What the planning agent believes as each trial begins: what it is told, and what it has learned."""

from copy import copy
from typing import Self

import numpy as np

from neuroplan.circuit.form import Indices
from neuroplan.inference.learning import Beliefs, Learners, beliefs_along
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.sides import across, first_sides, on_the_last_side, sticky_sides
from neuroplan.tasks.worlds.task import TaskWorld


class Knowledge:
    """That of an agent with nothing to learn, which is told each trial's rewards and transitions."""

    changes = False
    """Whether it depends on what the agent did on earlier trials."""

    def __init__(self, world: TaskWorld) -> None:
        self.world, self.task = world, world.task
        self.sides = first_sides(self.task, world.table) if sticky_sides(self.task) else None

    def fresh(self, rows: int) -> Self:
        """The knowledge of so many naive agents."""
        return self

    def before(self, trials: Indices) -> Beliefs:
        world, task = self.world, self.task
        priors = np.broadcast_to(task.prior, (len(trials), task.horizon or 1, *task.prior.shape))
        told = Beliefs(world.expected_rewards(trials), world.transitions(trials), priors)
        if task.learning is None:
            return told
        learned = self.learned(trials)
        return Beliefs(
            learned.rewards if task.learning.rewards else told.rewards,
            learned.transitions if task.learning.transitions else told.transitions,
            learned.priors if self.sides is None else self._drawn_to(self.beside(trials), learned.priors),
        )

    def _drawn_to(self, actions: Indices, priors: Floats) -> Floats:
        assert self.task.learning
        drawn = priors.copy()
        drawn[:, 0] *= np.exp(self.task.learning.side_stickiness * (actions[:, None, None] == np.arange(2)))
        drawn[:, 0] /= np.maximum(drawn[:, 0].sum(axis=-1, keepdims=True), 1e-300)
        return drawn

    def beside(self, trials: Indices) -> Indices:
        """The action that lies where the last response was made, or −1."""
        raise NotImplementedError

    def learned(self, trials: Indices) -> Beliefs:
        raise NotImplementedError

    def observe(self, rows: Indices, transitions: Indices, rewards: Floats) -> None:
        """These rows each made a transition, and were paid."""

    def forget(self) -> None:
        """A trial has passed."""


class Experience(Knowledge):
    """Learned by the mean rule, from the agent's own choices."""

    changes = True

    def fresh(self, rows: int) -> Self:
        naive = copy(self)
        naive.learners = Learners(self.task, self.task.learning, rows)  # type: ignore[arg-type]
        naive._last_side, naive._first_action = np.full((2, rows), -1)
        return naive

    learners: Learners
    _last_side: Indices
    _first_action: Indices

    def beside(self, trials: Indices) -> Indices:
        self._shown = self.sides[trials]  # type: ignore[index]
        return across(self._shown, self._last_side)

    def learned(self, trials: Indices) -> Beliefs:
        return Beliefs(self.learners.rewards.copy(), self.learners.transitions, self.learners.priors)

    def observe(self, rows: Indices, transitions: Indices, rewards: Floats) -> None:
        self.learners.observe(rows, transitions, rewards)
        if self.sides is not None:
            first = self._first_action[rows] < 0
            self._first_action[rows[first]] = (
                entry_rows(self.task.possible_transitions)[transitions[first]] % 2
            )

    def forget(self) -> None:
        self.learners.forget()
        if self.sides is not None:
            responded = self._first_action >= 0
            self._last_side[responded] = across(self._shown, self._first_action)[responded]
            self._first_action[:] = -1


class RecordedExperience(Knowledge):
    """Learned by the mean rule from an animal's history. That is known beforehand, so trials can run side by side."""

    def __init__(self, world: TaskWorld) -> None:
        super().__init__(world)
        self._beliefs = beliefs_along(self.task, *world.history())
        if self.sides is not None and world.path is not None:
            self._beside = on_the_last_side(self.sides, world.path.actions[:, 0], world.history()[2])

    def beside(self, trials: Indices) -> Indices:
        return self._beside[trials]

    def learned(self, trials: Indices) -> Beliefs:
        return Beliefs._make(each[trials] for each in self._beliefs)


def knowledge_for(world: TaskWorld) -> Knowledge:
    if world.task.learning is None:
        return Knowledge(world)
    return RecordedExperience(world) if world.recorded else Experience(world)
