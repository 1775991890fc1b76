"""The limited offer in closed loop: on which step the circuit accepts, against exact agents."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import exactly, proportion
from analyses.framework.games import DYNAMIC_LEVELS, play

_EXACT_AGENTS = 10_000
_CRITICAL = 1.95
"""Of Kolmogorov's statistic, at p = 0.001."""
_OVER = {"none": 0.0, "took low": 1.0, "took high": 3.0}


def run(settings: Settings) -> Result:
    # Nothing is decided once the offer has gone, so the trial can end there.
    staging = npl.Staging(seconds=dict.fromkeys(_OVER, 0.1), rewards=_OVER)
    game = npl.tasks.limited_offer().with_staging(staging)
    agents = npl.infer(game, agents=_EXACT_AGENTS, seed=settings.seed_for("agents"), iterations=1)
    exact = _accepted(agents.observations, agents.actions)

    def at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
        games = play(bench, game, settings.trials(1000, 200))
        ours = _accepted(npl.by_step(games, "observation"), npl.by_step(games, "choice"))
        steps = np.arange(1, game.steps + 1)
        expected = (exact[:, None] <= steps).mean(axis=0)
        found = {step: proportion(ours <= step) for step in steps}
        ax.plot(steps, expected, color=panels.COLOURS[-1], label="infer")
        panels.points(ax, found, "circuit", linestyle="none")
        panels.label(ax, "Step", "Share accepted so far", (0, 0.8))
        gap = np.abs([each.value for each in found.values()] - expected).max()
        text = "Acceptance times against infer's: Kolmogorov's √n·D"
        yield bench.claim(text, exactly(np.sqrt(len(ours)) * gap), below=_CRITICAL)

    return across_levels(settings, at_level, rows=1, levels=DYNAMIC_LEVELS)


def _accepted(observations: ArrayLike, actions: ArrayLike) -> NDArray[np.float64]:
    """The step, from 1, on which each game's offer was accepted, or infinity."""
    seen = np.asarray(observations)
    accepts = ((seen == "low") | (seen == "high")) & (np.asarray(actions) == "shift")
    return np.where(accepts.any(axis=1), accepts.argmax(axis=1) + 1, np.inf)
