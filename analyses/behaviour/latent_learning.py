"""Blodgett's latent learning: rats that explored the maze without food err little once food appears.

Each rat learns where the turns lead from its own moves, and is told of the food. It plans by the local rule.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import mean
from analyses.framework.levels import CIRCUIT_LEVELS, MESSAGES

_SPARE_STEPS = 4
_CORRECT = {f"J{number}": {"L": "left", "R": "right"}[turn] for number, turn in enumerate("LRRLLR", 1)}
_THINKING_ITERATIONS = 45
"""Before the first turn. Later turns are prompt, or an indifferent rat would wait at each."""
_SUPPLIED = (
    "where the food is, and the map. The rat is told of the food before its first fed run, whereas Blodgett's had "
    "to find it. A counting rule, run in Python, stores each move in weights. The neurons plan the route."
)


def run(settings: Settings) -> Result:
    levels = [MESSAGES] if settings.quick else CIRCUIT_LEVELS
    return replace(across_levels(settings, _at_level, rows=1, levels=levels), supplied=_SUPPLIED)


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    bench = replace(bench, rule="local", noisy=True)
    rats = bench.trials(16, 12, paper=24)
    foodless_days, fed_days = (3, 1) if bench.settings.quick else (4, 2)
    latent = _errors(bench, [0] * foodless_days + [1] * fed_days, rats)
    naive = _errors(bench, [1], 2 * rats)
    for name, errors in {f"food from day {foodless_days + 1}": latent, "food from day 1": naive}.items():
        panels.points(ax, {day + 1: mean(errors[:, day]) for day in range(errors.shape[1])}, name)
    panels.reference(ax, 0.5)
    ax.set_xticks(range(1, latent.shape[1] + 1))
    panels.label(ax, "Day", "Share of wrong turns", (-0.1, 0.9))

    foodless, fed = latent[:, :foodless_days].mean(axis=1), latent[:, foodless_days]
    yield bench.claim("Wrong turns without food", mean(foodless), above=0.25, paper="stay high")
    yield bench.claim(
        "Their fall once the rat is told of food", mean(foodless - fed), above=0, paper="abrupt"
    )
    saved = mean(naive[:, 0]) - mean(fed)
    yield bench.claim(
        "Wrong turns on that day, naive minus explored", saved, above=0, paper="exploring helps"
    )


def _errors(bench: Bench, food: list[int], rats: int) -> NDArray[np.float64]:
    """(rat, day): the share of turns that were wrong."""
    trials = bench.decide(
        npl.tasks.six_junction_maze(spare_steps=_SPARE_STEPS, learning=True),
        len(food),
        runs=rats,
        conditions={"reward_goal": food},
        timing=npl.Timing(baseline=0.1, go=bench.seconds(_THINKING_ITERATIONS), movement=0.1, aftermath=0),
        deadline=0.1,
        strict=False,
    )
    later = [f"_{step}" for step in range(2, len(_CORRECT) + _SPARE_STEPS + 1)]
    states = np.column_stack([np.full(len(trials), "J1"), trials[[f"state{each}" for each in later]]])
    turns = trials[[f"choice{each}" for each in ("", *later)]].to_numpy()
    correct = pd.Series(states.ravel()).map(_CORRECT).to_numpy().reshape(states.shape)
    at_junction = pd.notna(correct)
    shares: NDArray[np.float64] = (at_junction & (turns != correct)).sum(axis=1) / at_junction.sum(axis=1)
    return shares.reshape(rats, len(food))
