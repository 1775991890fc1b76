"""Figure 8C: the network's own noise, without random utility, gives a sigmoid choice curve."""

from collections.abc import Iterator
from dataclasses import replace

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework.bench import PAPER_TRIALS, Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.levels import CIRCUIT_LEVELS, MESSAGES
from analyses.framework.preferences import sigmoid_choice

_POINTS = 7


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=CIRCUIT_LEVELS)


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    bench = replace(bench, noisy=True, neurons=75 if bench.level == MESSAGES else None)
    # A pool of integrate-and-fire neurons is far less noisy than 75 coin tosses, so its curve is narrower.
    task = npl.tasks.graded_choice(widest=2.0 if bench.level == MESSAGES else 1.07, points=_POINTS)
    trials = bench.decide(task, _POINTS * bench.trials(250, 200, paper=PAPER_TRIALS), threshold=0.75)
    yield from sigmoid_choice(bench, ax, trials)
