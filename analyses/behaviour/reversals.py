"""A bandit whose arms swap their chances of paying: the learning circuit follows."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import mean
from analyses.framework.games import DYNAMIC_LEVELS

_BLOCK, _BLOCKS = 20, 4


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=DYNAMIC_LEVELS)


def _choices(bench: Bench, plasticity: bool) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """(run, block, trial): whether left was chosen, and whether it was the better arm."""
    circuit, runs = (
        bench.circuit(npl.tasks.bandit(block=_BLOCK), plasticity=plasticity),
        bench.settings.trials(150, 16),
    )
    trials = bench.simulate(circuit, _BLOCK * _BLOCKS, runs=runs, threshold=npl.FallingBound()).trials
    left, better = trials.choice == "left", trials["chance_left arm"] > trials["chance_right arm"]
    return left.to_numpy().reshape(runs, _BLOCKS, -1), better.to_numpy().reshape(runs, _BLOCKS, -1)


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    (left, better), (left_by_rule, _) = (_choices(bench, plasticity) for plasticity in (True, False))
    ax.plot(
        better[0].ravel(),
        color=panels.COLOURS[-1],
        drawstyle="steps-mid",
        linewidth=0.8,
        label="left is better",
    )
    ax.plot(left.mean(axis=0).ravel(), color=panels.COLOURS[0], label="left is chosen")
    panels.label(ax, "Trial", "Share of runs", panels.PROBABILITY)
    right = (left == better)[:, 1:]
    yield bench.claim(
        "p(better arm) on the first trial after a swap", mean(right[..., 0].mean(axis=1)), below=0.5
    )
    yield bench.claim(
        "p(better arm) on trials 11–20 after it", mean(right[..., 10:].mean(axis=(1, 2))), above=0.7
    )
    if not bench.settings.quick:
        ours, by_rule = (mean((each == better).mean(axis=(1, 2))) for each in (left, left_by_rule))
        yield bench.claim(
            "p(better arm), less that under the mean rule", ours - by_rule, above=-0.03, below=0.03
        )
