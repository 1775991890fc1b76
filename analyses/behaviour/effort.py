"""Simulation 2.2, Figure 6F: a barrier that costs 2 stands before the best reward of the T-maze."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import BOUND, Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.course import Course, latency
from analyses.framework.estimates import Estimate, mean
from analyses.framework.preferences import T_MAZE_ROUTES, Experiment


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=3)


def _at_level(bench: Bench, routes: Axes, barrier: Axes, free: Axes) -> Iterator[Claim]:
    experiment = Experiment("Barrier", npl.tasks.t_maze(effort=2), T_MAZE_ROUTES, "right-right", 70)
    course = experiment.watch(bench, routes)
    yield from experiment.claims(bench, course)
    lead = _lead(bench, barrier, course, "Barrier", "right-right")
    yield bench.claim(
        "Barrier: iterations by which step 1 is decided first", lead, above=0, paper="step 1 first"
    )
    course = bench.watch(npl.tasks.t_maze(), 50, bench.trials(16, 10), ["policy"])
    lead = _lead(bench, free, course, "No barrier", "left-left")
    yield bench.claim("No barrier: the same", lead, below=0, paper="step 2 first")


def _lead(bench: Bench, ax: Axes, course: Course, title: str, route: str) -> Estimate:
    steps = {
        f"step {step + 1}: {action}": course.policy(step, state, action)
        for step, (state, action) in enumerate(T_MAZE_ROUTES[route])
    }
    panels.traces(ax, steps, bench.time_unit, title=title)
    panels.reference(ax, BOUND)
    first, second = (latency(signal, BOUND) for signal in steps.values())
    return mean(second - first) / bench.time(1)
