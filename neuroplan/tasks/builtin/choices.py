"""Built-in tasks with a single choice."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from neuroplan.errors import require_count, require_number
from neuroplan.tasks.restating import remembered
from neuroplan.tasks.settings import Offer
from neuroplan.tasks.task import Task
from neuroplan.tasks.timing import Timing

JUICE_OFFERS = ((1, 0), (3, 1), (2, 1), (1, 1), (1, 2), (1, 3), (1, 4), (1, 6), (0, 2))
"""Amounts of juice A and juice B."""


def two_lever(left: float = 2.0, right: float = 1.0) -> Task:
    """Two levers that deliver two foods (Solway and Botvinick 2012, simulation 1.1).

    `left=0` devalues the preferred food (simulation 1.3).
    """
    return Task.from_names(
        {"no food": {"left": "food1", "right": "food2"}},
        {"food1": left, "food2": right},
        start="no food",
        horizon=1,
        name="two-lever",
    )


@remembered
def graded_choice(widest: float = 2.0, points: int = 7, scale: float = 4.0) -> Task:
    """Two levers whose rewards vary by trial (Solway and Botvinick 2012, simulations 1.2 and 3.4).

    The left reward over the right one, the column `ratio`, takes `points` values from 1 / `widest` to
    `widest`, and their product is 1. `scale` is that of Eq. 8: at ρ = 1 random utility would do nothing.
    """
    widest = require_number("widest", widest, above=1)
    ratio = np.geomspace(1 / widest, widest, require_count("points", points, least=2, most=1000))
    scale = require_number("scale", scale, least=widest**0.5)
    rows = pd.DataFrame({"ratio": ratio, "reward_food1": ratio**0.5, "reward_food2": ratio**-0.5})
    return two_lever(1.0, 1.0).replace(
        name="graded-choice",
        paradigm="shown values",
        reward_scale=scale,
        schedule=partial(shuffled_blocks, rows),
    )


@remembered
def saccade_choice(lowest: float = 0.5, highest: float = 0.6, points: int = 11) -> Task:
    """Two targets, whose ρ run through every pair of `points` values (their simulation 3.2)."""
    for name, rho in (("lowest", lowest), ("highest", highest)):
        require_number(name, rho, least=0, most=1)
    values = np.linspace(lowest, highest, require_count("points", points, least=2, most=100))
    pairs = pd.MultiIndex.from_product([values, values], names=["reward_left target", "reward_right target"])
    return Task.from_names(
        {"fixation": {"left": "left target", "right": "right target"}},
        {"fixation": 0.5, "left target": highest, "right target": lowest},
        start="fixation",
        horizon=1,
        name="saccade-choice",
        paradigm="shown values",
        utility="probability",
        schedule=partial(shuffled_blocks, pairs.to_frame(index=False)),
    )


def contingency(degraded: bool = False, chance: float = 0.05) -> Task:
    """A lever for the better food2 and a chain for food1, each with this chance (their simulation 1.4).

    Once the contingency is `degraded`, food2 comes with the same chance whatever the action.
    """
    chance = require_number("chance", chance, above=0, most=1)
    free = chance if degraded else 0.0

    def foods(first: float, second: float) -> list[float]:
        return list(np.outer([1 - second, second], [1 - first, first]).ravel())

    transitions = np.zeros((5, 3, 5))
    transitions[0, :, 1:] = foods(0, chance), foods(chance, free), foods(0, free)
    return Task.from_arrays(
        transitions,
        [0, 0, 1, 2, 3],
        start="start",
        horizon=1,
        states=["start", "no food", "food1", "food2", "both foods"],
        actions=["lever", "chain", "neither"],
        name="contingency",
    )


@remembered
def juice_choice(relative_value: float = 2.2, offers: Sequence[tuple[float, float]] = JUICE_OFFERS) -> Task:
    """A choice between amounts of two juices, where one unit of A is worth `relative_value` units of B.

    The conditions are `offer_a`, `offer_b` and `side_a`. By default each offer comes once on each side in
    every block of trials, in random order.
    """
    return Task.from_names(
        {"offer": {"left": "A", "right": "B"}},
        {"A": relative_value, "B": 1.0},
        start="offer",
        horizon=1,
        name="juice-choice",
        paradigm="juice choice",
        offers={"offer_a": Offer("A", relative_value), "offer_b": Offer("B")},
        variants={"side_a": {"left": {}, "right": {"offer": {"left": "B", "right": "A"}}}},
        schedule=partial(
            shuffled_blocks,
            pd.DataFrame(
                [(a, b, side) for a, b in offers for side in ("left", "right")],
                columns=["offer_a", "offer_b", "side_a"],
            ),
        ),
        # Long enough to hold every window in which recorded cells are classified.
        timing=Timing(baseline=0.5, movement=0.75, aftermath=0.65),
    )


def shuffled_blocks(rows: pd.DataFrame, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    """A schedule in which every row comes once, in random order, before any comes again."""
    blocks = -(-trials // len(rows))
    order = rng.random((blocks, len(rows))).argsort(axis=1).ravel()[:trials]
    return rows.iloc[order].reset_index(drop=True)
