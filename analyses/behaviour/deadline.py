"""The deadline prediction: forced early responses in the T-maze are worse than chance."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import PAPER_TRIALS, Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, proportion
from analyses.framework.levels import EXACT

_DEADLINES = (1, 3, 5, 8, 12, 24)
_EARLY, _LATE = 3, 24


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1)


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    deadlines = (_EARLY, _LATE) if bench.settings.quick else _DEADLINES
    accuracy = {iterations: _accuracy(bench.with_noise(), iterations) for iterations in deadlines}
    panels.points(ax, {bench.time(iterations): share for iterations, share in accuracy.items()})
    panels.reference(ax, 0.5)
    panels.label(ax, f"Deadline ({bench.time_unit})", "Share of left turns (correct)", panels.PROBABILITY)
    yield bench.claim("Accuracy at 3 iterations (0.1 s)", accuracy[_EARLY], below=0.5, paper="below chance")
    yield bench.claim("Accuracy at 24 iterations (0.8 s)", accuracy[_LATE], above=0.5, paper="above chance")


def _accuracy(bench: Bench, iterations: int) -> Estimate:
    task = npl.tasks.t_maze()
    if bench.level == EXACT:
        return proportion(bench.watch(task, iterations, 1, []).policy(0, "S1", "left").isel(time=-1) > 0.5)
    count = bench.trials(*((4000, 3000) if iterations == _EARLY else (300, 30)), paper=2 * PAPER_TRIALS)
    trials = bench.decide(task, count, threshold=1, deadline=bench.seconds(iterations))
    return proportion(trials.choice.dropna() == "left")
