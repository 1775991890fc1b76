"""Simulation 1.4, Figures 6C and D: the lever's food comes to be given whatever the action."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.preferences import Experiment, single_steps


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=2)


def _at_level(bench: Bench, before: Axes, after: Axes) -> Iterator[Claim]:
    for ax, name, degraded, best in ((before, "Before", False, "lever"), (after, "Degraded", True, "chain")):
        task = npl.tasks.contingency(degraded=degraded)
        yield from Experiment(name, task, single_steps(task), best, iterations=400).show(bench, ax)
