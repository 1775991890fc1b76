"""Learning a game's transitions by counting, with forgetting."""

import numpy as np

from neuroplan.tasks.game import Game, Indices, compact
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import Learning


class GameLearners:
    """The counts of a few independent agents. Transitions that never change share their counts over steps."""

    def __init__(self, game: Game, rule: Learning, first_beliefs: Floats, agents: int) -> None:
        self._game, self._rule = game, rule
        self._steady = compact(game.transitions).ndim == compact(first_beliefs).ndim == 3
        steps = slice(1 if self._steady else None)
        self._prior = rule.prior_count * first_beliefs[steps]
        self._possible = game.transitions[steps] + self._prior > 0
        self._counts = np.zeros((agents, *self._prior.shape))

    def believed(self) -> list[Game]:
        """The game as each agent takes it to be: the mean of its Dirichlet posterior."""
        counts = self._counts + self._prior
        means = counts / counts.sum(axis=-2, keepdims=True)
        return [self._game.with_transitions(each[0] if self._steady else each) for each in means]

    def observe(self, agents: Indices, step: int, actions: Indices, before: Floats, after: Floats) -> None:
        """These agents acted on `step`, and their beliefs (agent, state) went from `before` to `after`."""
        at = 0 if self._steady else step
        self._counts[agents, at, actions] += after[:, :, None] * before[:, None] * self._possible[at, actions]

    def forget(self) -> None:
        """Let one trial pass."""
        self._counts *= 1 - self._rule.forgetting
