"""Simulation 1.3, Figure 6B: the preferred food's reward falls from 2 to 0."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.levels import LEVELS, NETWORK
from analyses.framework.preferences import Experiment, single_steps


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=2, levels=(*LEVELS, NETWORK))


def _at_level(bench: Bench, before: Axes, after: Axes) -> Iterator[Claim]:
    for ax, name, reward, best in ((before, "Before", 2, "left"), (after, "Devalued", 0, "right")):
        task = npl.tasks.two_lever(left=reward)
        yield from Experiment(name, task, single_steps(task), best, iterations=20).show(bench, ax)
