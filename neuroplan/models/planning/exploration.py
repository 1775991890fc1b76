"""What a learner keeps beside its estimates: which outcomes are still new to it, and what its moves have paid."""

from copy import copy

import numpy as np

from neuroplan.circuit.form import Indices
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import Learning
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds.task import TaskWorld


class Exploration:
    """That of some agents that learn rewards, a row for each."""

    def __init__(self, task: Task, rule: Learning, rows: int) -> None:
        self._rule = rule
        # Without a horizon, a bonus on the way could be collected for ever.
        self._new = np.tile(task.terminal | (task.horizon is not None), (rows, 1))
        self._best = np.full(rows, -np.inf)
        self.move_rewards = np.zeros((rows, task.possible_transitions.nnz))

    @classmethod
    def along(cls, world: TaskWorld, rule: Learning) -> Exploration:
        """That of the animal before each recorded trial, a row for each."""
        task, row = world.task, np.zeros(1, np.intp)
        every, arrivals = cls(task, rule, world.size), task.possible_transitions.indices
        for trial, (made, rewards, fresh) in enumerate(zip(*world.history(), strict=True)):
            if fresh:
                animal = cls(task, rule, 1)
            every._new[trial], every._best[trial] = animal._new[0], animal._best[0]
            every.move_rewards[trial] = animal.move_rewards[0]
            for transition, reward in zip(made[made >= 0, None], rewards[made >= 0], strict=True):
                for_move = task.move_rewards[transition]
                animal.observe(row, arrivals[transition], reward - for_move, transition, for_move)
            animal.forget()
        return every

    def of(self, rows: Indices) -> Exploration:
        part = copy(self)
        part._new, part._best, part.move_rewards = self._new[rows], self._best[rows], self.move_rewards[rows]
        return part

    def hoped(self, rewards: Floats) -> Floats:
        """(row, state): the estimates, but a state never visited is hoped to beat the best reward so far."""
        tempting = self._new & np.isfinite(self._best)[:, None] & (self._rule.curiosity > 0)
        best = np.nan_to_num(self._best, neginf=0)[:, None]
        return np.where(tempting, np.maximum(rewards, best + self._rule.curiosity * np.abs(best)), rewards)

    def observe(
        self, rows: Indices, states: Indices, rewards: Floats, transitions: Indices, for_move: Floats
    ) -> None:
        """These rows arrived in these states by these transitions, and were paid for each."""
        self._new[rows, states], self._best[rows] = False, np.maximum(self._best[rows], rewards)
        self.move_rewards[rows, transitions] += self._rule.reward_rate * (
            for_move - self.move_rewards[rows, transitions]
        )

    def forget(self) -> None:
        self.move_rewards *= 1 - self._rule.forgetting
