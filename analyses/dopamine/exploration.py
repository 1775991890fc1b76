"""With flat preferences only the entropy term is left, and the agent goes where most outcomes stay open."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, exactly, proportion
from analyses.framework.games import GAME_LEVELS, play
from analyses.framework.levels import EXACT

_ROOMS = 4


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=GAME_LEVELS)


def _rooms() -> npl.Game:
    """Stay at home, or wander into any of some rooms. No state is preferred."""
    home, flat = np.arange(1 + _ROOMS) == 0, np.full(1 + _ROOMS, 1 / (1 + _ROOMS))
    moves = [np.outer(destinations, np.ones(1 + _ROOMS)) for destinations in (home, ~home / _ROOMS)]
    return npl.Game.from_arrays(np.eye(1 + _ROOMS), moves, flat, home, steps=1, actions=["stay", "wander"])


def _wandering(bench: Bench, entropy: bool) -> Estimate:
    if bench.level == EXACT:
        return exactly(npl.infer(_rooms(), entropy=entropy).action_probabilities.sel(action="wander").item())
    games = play(bench, _rooms(), bench.settings.trials(800, 350), entropy=entropy, duration=0.3)
    return proportion(games.trials.choice == "wander")


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    shares = {"utility alone": _wandering(bench, False), "with entropy": _wandering(bench, True)}
    panels.points(ax, shares, linestyle="none")
    panels.reference(ax, 0.5)
    ax.set(xticks=[0, 1], xlim=(-0.5, 1.5))
    panels.label(ax, "Value of a policy", "p(wander)", panels.PROBABILITY)
    yield bench.claim("p(wander) under flat preferences", shares["with entropy"], above=0.9, paper="explores")
    yield bench.claim("The same without the entropy term", shares["utility alone"], above=0.35, below=0.65)
