"""The planning circuit learns how often an arm pays from its dopamine spikes, and transitions from its own pools."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import mean
from analyses.framework.levels import RATE, SPIKING

_CHANCES = (0.1, 0.5, 0.9)
_SETTLING = 20
"""Trials, after which a weight has forgotten where it began."""


def run(settings: Settings) -> Result:
    """A quick run keeps to rates, as it takes thousands of spiking trials to tell an error of 0.02 from noise."""
    levels = (RATE,) if settings.quick else (RATE, SPIKING)
    return across_levels(replace(settings, quick=False), _at_level, rows=2, levels=levels)


def _forced(bench: Bench, task: npl.Task, trials: int, runs: int, **conditions: Any) -> pd.DataFrame:
    record = npl.Record(neurons=0, bin=None, weights=True)
    return bench.simulate(
        task,
        trials,
        runs=runs,
        conditions=conditions,
        record=record,
        threshold=npl.FallingBound(),
        timing={"baseline": 0.1},
    ).trials


def _at_level(bench: Bench, values: Axes, transitions: Axes) -> Iterator[Claim]:
    task = npl.tasks.bandit().replace(learning={"reward_rate": 0.25, "forgetting": 0})
    runs = bench.trials(120, 120)
    for chance, colour in zip(_CHANCES, panels.COLOURS, strict=False):
        # Every ten trials hold the exact share of rewards, so that luck adds nothing to the error.
        paid = np.diff(np.floor(chance * np.arange(11) + 1e-9))
        conditions = {"options": ["left"] * 10, "chance_left arm": paid}
        trials = _forced(bench, task, _SETTLING + (100 if bench.level.spikes else 10), runs, **conditions)
        weights = trials["weight_left arm"].to_numpy().reshape(runs, -1)
        values.plot(weights.mean(axis=0), color=colour, linewidth=1, label=f"{chance:g}")
        panels.reference(values, chance)
        learned = mean(weights[:, _SETTLING:].mean(axis=1))
        yield bench.claim(
            f"Learned value of a chance of {chance:g}",
            learned,
            above=chance - 0.02,
            below=chance + 0.02,
        )
    panels.label(values, "Trial", "Weight", panels.PROBABILITY, "Chance")

    task = npl.tasks.two_step().replace(learning=npl.Learning(rewards=False, forgetting=0, prior_count=0.01))
    runs = bench.trials(8, 8)
    trials = _forced(bench, task, 41, runs, options=["a"])
    believed = trials["weight_start, a, A"].to_numpy().reshape(runs, -1)
    seen = (trials.state_2 == "A").to_numpy().reshape(runs, -1)[:, :-1].cumsum(axis=1) / np.arange(1, 41)
    transitions.plot(seen[0], color=panels.COLOURS[-1], label="seen so far")
    transitions.plot(believed[0, 1:], color=panels.COLOURS[0], linestyle="--", label="learned")
    panels.label(transitions, "Trial", "p(common transition)", panels.PROBABILITY)
    error = mean(np.abs(believed[:, -1] - seen[:, -1]))
    yield bench.claim(
        "A learned transition's distance from its frequency, after 40 trials", error, below=0.02
    )
