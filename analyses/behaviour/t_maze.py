"""Simulation 2.1, Figures 6E and 8B: the best reward lies to the left, the better average to the right."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import mean
from analyses.framework.levels import LEVELS, NETWORK
from analyses.framework.preferences import T_MAZE_ROUTES, Experiment

_EARLY_ITERATIONS = (2, 5)


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=3, levels=(*LEVELS, NETWORK))


def _at_level(bench: Bench, hungry: Axes, reversal: Axes, thirsty: Axes) -> Iterator[Claim]:
    task = npl.tasks.t_maze()
    yield from Experiment("Hungry", task, T_MAZE_ROUTES, "left-left", iterations=70).show(bench, hungry)

    left = bench.watch(task, bench.settings.trials(12, 6), bench.trials(350, 300), ["policy"]).policy(
        0, "S1", "left"
    )
    panels.traces(reversal, {"first turn": left}, bench.time_unit, "p(left)", "Hungry, early", (0.45, 0.6))
    panels.reference(reversal, 0.5)
    early = left.sel(time=slice(*map(bench.time, _EARLY_ITERATIONS))).mean("time")
    yield bench.claim("Hungry: p(left) over iterations 2 to 5", mean(early), below=0.5, paper="dips first")

    experiment = Experiment("Thirsty", npl.tasks.t_maze(thirsty=True), T_MAZE_ROUTES, "right-left", 70)
    yield from experiment.show(bench, thirsty)
