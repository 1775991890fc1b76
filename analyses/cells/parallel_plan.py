"""Simulation 3.3, Figure 11D: the three moves through a maze are planned at the same time."""

from collections.abc import Iterator

import xarray as xr
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import BOUND, Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.course import latency, settled
from analyses.framework.estimates import mean, proportion
from analyses.framework.levels import EXACT

MOVES = ("up", "left", "up")


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1)


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    task = npl.tasks.grid_maze()
    course = bench.watch(task, 25, bench.trials(20, 12), ["planned action"])
    moves = {
        f"{step + 1}: {move}": course.read("planned action", step=step, action=move)
        for step, move in enumerate(MOVES)
    }
    signals = xr.concat(list(moves.values()), "step")
    everything = xr.concat([course.read("planned action", step=step) for step in range(len(MOVES))], "step")
    panels.traces(ax, moves | {"others": (everything - signals).mean("step") / 3}, bench.time_unit)

    final = mean(settled(signals).min("step"))
    yield bench.claim("Final probability of the weakest of up, left, up", final, above=BOUND, paper="→ 1")
    weakest = signals.min("step").sel(time=latency(signals.max("step"), BOUND))
    yield bench.claim(
        "The weakest when the strongest reaches 0.8", mean(weakest), above=0.5, paper="together"
    )
    if bench.level != EXACT:
        taken = bench.decide(task, bench.trials(20, 12)).choices == "-".join(MOVES)
        yield bench.claim(
            "Share of trials taking up, left, up", proportion(taken), above=0.5, paper="preferred"
        )
