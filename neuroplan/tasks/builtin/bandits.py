"""Built-in tasks whose rewards have to be learned over a run of trials."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from neuroplan.errors import require_count, require_number
from neuroplan.tasks.conditions import CHANCE_PREFIX, REWARD_PREFIX
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.restating import remembered
from neuroplan.tasks.settings import Learning
from neuroplan.tasks.task import Task

_REWARD_LEARNING = Learning(transitions=False, initial_reward=0.5, curiosity=0)
_ARMS = ("left arm", "right arm")
_SECOND_STAGE = ("Aa", "Ab", "Ba", "Bb")


@remembered
def bandit(chances: tuple[float, float] = (0.8, 0.2), block: int = 40) -> Task:
    """Two arms that pay 1 or 0, and swap their chances of paying after every `block` trials."""
    for chance in chances:
        require_number("a chance of reward", chance, least=0, most=1)
    return Task.from_names(
        {"start": dict(zip(("left", "right"), _ARMS, strict=True))},
        dict(zip(_ARMS, chances, strict=True)),
        start="start",
        horizon=1,
        name="bandit",
        paradigm="learning",
        reward_scale=1.0,
        schedule=partial(_reversals, chances, require_count("block", block)),
        learning=_REWARD_LEARNING,
    )


@remembered
def two_step(common: float = 0.7, drift: float = 0.025) -> Task:
    """The two-step task of Daw et al. (2011).

    Action `a` commonly leads to state A and `b` to B. There a second choice pays 1 or 0, with a chance that
    takes a random walk of SD `drift` between 0.25 and 0.75.
    """
    rare = 1 - require_number("common", common, least=0.5, most=1)
    return Task.from_names(
        {
            "start": {"a": {"A": common, "B": rare}, "b": {"A": rare, "B": common}},
            "A": {"a": "Aa", "b": "Ab"},
            "B": {"a": "Ba", "b": "Bb"},
        },
        dict.fromkeys(_SECOND_STAGE, 0.5),
        start="start",
        horizon=2,
        name="two-step",
        paradigm="two-step",
        reward_scale=1.0,
        schedule=partial(_random_walks, require_number("drift", drift, least=0)),
        learning=_REWARD_LEARNING,
    )


def _reversals(
    chances: tuple[float, float], length: int, trials: int, rng: np.random.Generator
) -> pd.DataFrame:
    block = np.arange(trials) // length
    return _payouts(_ARMS, np.where(block[:, None] % 2, chances[::-1], chances)).assign(block=block)


def _random_walks(drift: float, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    free = rng.random(len(_SECOND_STAGE)) + rng.normal(0, drift, (trials, len(_SECOND_STAGE))).cumsum(axis=0)
    reflected = 0.25 + np.abs(free % 1 - 0.5)
    return _payouts(_SECOND_STAGE, reflected)


def _payouts(states: Sequence[str], chances: Floats) -> pd.DataFrame:
    table = pd.DataFrame(chances, columns=[CHANCE_PREFIX + state for state in states])
    return table.assign(**{REWARD_PREFIX + state: 1.0 for state in states})
