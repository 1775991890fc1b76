"""The rival account of dopamine: temporal-difference errors, over the same states as a Pavlovian game."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

import neuroplan as npl

Errors = NDArray[np.float64]


def _worth(game: npl.Game) -> Errors:
    """Each state's log preference, scaled to lie from 0 to 1."""
    utilities = np.log(game.preferences)
    return np.asarray((utilities - utilities.min()) / np.ptp(utilities))


def _values(game: npl.Game, transitions: Errors) -> Errors:
    return np.asarray(_worth(game) @ np.linalg.matrix_power(transitions[0, 0], game.steps))


def settled_errors(game: npl.Game, history: Sequence[str]) -> Errors:
    """The error V(next) − V(state) on each step, once the values are right. There is none on step 0."""
    values = _values(game, game.transitions)[[game.states.index(state) for state in history]]
    return np.diff(values, prepend=values[0])


def learning_errors(game: npl.Game, histories: Iterable[Sequence[str]], rate: float) -> Iterator[Errors]:
    """The errors of TD(0) on each trial, starting from the values of the game's first beliefs."""
    values = _values(game, game.transitions if game.first_beliefs is None else game.first_beliefs)
    for history in histories:
        errors = [0.0]
        for state, following in pairwise(map(game.states.index, history)):
            errors.append(values[following] - values[state])
            values[state] += rate * errors[-1]
        yield np.array(errors)
