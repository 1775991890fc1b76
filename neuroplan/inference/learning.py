"""Learning a task's model from experience: transition counts and reward estimates, with forgetting."""

import numpy as np
from numpy.typing import NDArray

from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.settings import Learning
from neuroplan.tasks.task import Task


class Learners:
    """The beliefs of a few independent agents. Transitions go by their place among the possible ones."""

    def __init__(self, task: Task, rule: Learning, agents: int) -> None:
        self.rule = rule
        self._possible = task.possible_transitions
        self._rows = entry_rows(self._possible)
        self._counts = np.zeros((agents, self._possible.nnz))
        self.rewards = np.full((agents, len(task.states)), float(rule.initial_reward))

    @property
    def transitions(self) -> Floats:
        """(agent, possible transition): the posterior mean under a uniform Dirichlet prior."""
        _, first, row, outcomes = np.unique(self._rows, True, True, True)
        counts = self._counts + self.rule.prior_count / outcomes[row]
        return np.asarray(counts / np.add.reduceat(counts, first, axis=1)[:, row])

    def observe(self, agents: NDArray[np.intp], transitions: NDArray[np.intp], rewards: Floats) -> None:
        """These agents each made one transition, and got a reward on arriving."""
        self._counts[agents, transitions] += 1
        states = self._possible.indices[transitions]
        self.rewards[agents, states] += self.rule.reward_rate * (rewards - self.rewards[agents, states])

    def forget(self) -> None:
        """Let one trial pass."""
        self._counts *= 1 - self.rule.forgetting
        self.rewards += self.rule.forgetting * (self.rule.initial_reward - self.rewards)
