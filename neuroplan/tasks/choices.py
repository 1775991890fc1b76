"""Built-in tasks with a single choice."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from neuroplan.tasks.settings import Offer, Timing
from neuroplan.tasks.task import Task

JUICE_OFFERS = ((1, 0), (3, 1), (2, 1), (1, 1), (1, 2), (1, 3), (1, 4), (1, 6), (0, 2))
"""Amounts of juice A and juice B."""


def two_lever(left: float = 2.0, right: float = 1.0) -> Task:
    """Two levers that deliver two foods (Solway and Botvinick 2012, simulation 1.1)."""
    return Task.from_names(
        {"no food": {"left": "food1", "right": "food2"}},
        {"food1": left, "food2": right},
        start="no food",
        horizon=1,
        name="two-lever",
    )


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
