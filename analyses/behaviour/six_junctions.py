"""Planning the six turns of Blodgett's maze, once it is known. It uses the local rule."""

from collections.abc import Iterator
from dataclasses import replace

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.preferences import Experiment

_TURNS = ("left", "right", "right", "left", "left", "right")
_ROUTE = [(f"J{step + 1}", turn) for step, turn in enumerate(_TURNS)]


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=2)


def _at_level(bench: Bench, whole: Axes, turns: Axes) -> Iterator[Claim]:
    bench, task = replace(bench, rule="local"), npl.tasks.six_junction_maze()
    experiment = Experiment("Local rule", task, {"LRRLLR": _ROUTE}, "LRRLLR", iterations=100)
    course = experiment.watch(bench, whole)
    signals = {
        f"{state}: {turn}": course.policy(step, state, turn) for step, (state, turn) in enumerate(_ROUTE)
    }
    panels.traces(turns, signals, bench.time_unit, title="Correct turns")
    yield from experiment.claims(bench, course)
