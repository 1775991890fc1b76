"""The world's side of a game: drawing what happens, and checking a history that is said to have happened.

Each draw takes uniform numbers in [0, 1), one per agent, so that the caller owns the random streams.
"""

from numpy.typing import ArrayLike

from neuroplan.tasks.game import Game, Indices
from neuroplan.tasks.game_history import checked_history as checked_history
from neuroplan.tasks.game_history import explaining_policies as explaining_policies
from neuroplan.tasks.worlds.base import draw as draw


def draw_start(game: Game, uniform: ArrayLike) -> Indices:
    return draw(game.start, uniform)


def draw_next_state(game: Game, step: int, state: Indices, action: Indices, uniform: ArrayLike) -> Indices:
    return draw(game.transitions[step][action, :, state], uniform)


def draw_observation(game: Game, state: Indices, uniform: ArrayLike) -> Indices:
    return draw(game.likelihood.T[state], uniform)
