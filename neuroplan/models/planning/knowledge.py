"""What the planning agent believes as each trial begins: what it is told, and what it has learned."""

from copy import copy
from typing import Self

import numpy as np

from neuroplan.circuit.form import Indices
from neuroplan.inference.learning import Beliefs, Learners, beliefs_along
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.task import TaskWorld


class Knowledge:
    """That of an agent with nothing to learn, which is told each trial's rewards and transitions."""

    changes = False
    """Whether it depends on what the agent did on earlier trials."""

    def __init__(self, world: TaskWorld) -> None:
        self.world, self.task = world, world.task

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
            learned.priors,
        )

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
        return naive

    learners: Learners

    def learned(self, trials: Indices) -> Beliefs:
        return Beliefs(self.learners.rewards.copy(), self.learners.transitions, self.learners.priors)

    def observe(self, rows: Indices, transitions: Indices, rewards: Floats) -> None:
        self.learners.observe(rows, transitions, rewards)

    def forget(self) -> None:
        self.learners.forget()


class RecordedExperience(Knowledge):
    """Learned by the mean rule from an animal's history. That is known beforehand, so trials can run side by side."""

    def __init__(self, world: TaskWorld) -> None:
        super().__init__(world)
        self._beliefs = beliefs_along(self.task, *world.history())

    def learned(self, trials: Indices) -> Beliefs:
        return Beliefs._make(each[trials] for each in self._beliefs)


def knowledge_for(world: TaskWorld) -> Knowledge:
    if world.task.learning is None:
        return Knowledge(world)
    return RecordedExperience(world) if world.recorded else Experience(world)
