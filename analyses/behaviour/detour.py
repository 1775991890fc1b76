"""Tolman and Honzik's detours, which the paper cites: each block sends the plan to the shortest open path."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.preferences import Experiment, single_steps

_BLOCKS = {"none": ("Open", "path 1"), "A": ("Block A", "path 2"), "B": ("Block B", "path 3")}


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=3)


def _at_level(bench: Bench, *axes: Axes) -> Iterator[Claim]:
    for ax, (block, (name, best)) in zip(axes, _BLOCKS.items(), strict=True):
        task = npl.tasks.detour(block=block)
        yield from Experiment(name, task, single_steps(task), best, iterations=35).show(bench, ax)
