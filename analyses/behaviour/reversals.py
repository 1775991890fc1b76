"""A bandit whose arms swap their chances of paying: the learning circuit follows."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import exactly, mean
from analyses.framework.games import DYNAMIC_LEVELS
from analyses.framework.levels import SPIKING

_BLOCK, _BLOCKS = 20, 4


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=DYNAMIC_LEVELS)


def _share_on_better_arm(bench: Bench, plasticity: bool) -> float:
    """Over 100 runs with one reversal each. The seed is shared, so that both rules meet the same luck."""
    circuit, seed = bench.circuit(npl.tasks.bandit(), plasticity=plasticity), bench.settings.seed
    trials = bench.simulate(circuit, 80, runs=100, threshold=npl.FallingBound(), seed=seed).trials
    return float(((trials.choice == "left") == (trials["chance_left arm"] > 0.5)).mean())


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    task, runs = npl.tasks.bandit(block=_BLOCK), bench.settings.trials(24, 16)
    trials = bench.simulate(task, _BLOCK * _BLOCKS, runs=runs, threshold=npl.FallingBound()).trials
    left = (trials.choice == "left").to_numpy().reshape(runs, _BLOCKS, _BLOCK)
    better = (trials["chance_left arm"] > trials["chance_right arm"]).to_numpy().reshape(left.shape)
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
    if bench.level == SPIKING:
        loss = exactly(_share_on_better_arm(bench, False) - _share_on_better_arm(bench, True))
        yield bench.claim(
            "p(better arm) under the mean rule, less ours (standard error 0.007)",
            loss,
            above=-0.03,
            below=0.03,
        )
