"""Simulation 2.3, Figure 6G: two sequences of presses earn two foods, and then one food loses its point."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import BOUND, Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings, near
from analyses.framework.course import settled
from analyses.framework.estimates import mean
from analyses.framework.preferences import T_MAZE_ROUTES, Experiment


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=3)


def _at_level(bench: Bench, before: Axes, devalued: Axes, degraded: Axes) -> Iterator[Claim]:
    course = bench.watch(npl.tasks.lever_sequences(), 30, bench.trials(200, 150), ["policy"])
    signals = {name: course.route(route) for name, route in T_MAZE_ROUTES.items()}
    panels.traces(before, signals, bench.time_unit, title="Before")
    one, other = settled(signals["left-right"]), settled(signals["right-left"])
    yield bench.claim(
        "Before: the two rewarded sequences together", mean(one + other), above=BOUND, paper="→ 1"
    )
    share = mean(one / (one + other))
    yield bench.claim("Before: left-right's share of that", share, **near(0.5))
    for ax, name, task in (
        (devalued, "Devalued", npl.tasks.lever_sequences(devalued=True)),
        (degraded, "Degraded", npl.tasks.lever_sequences(degraded=True)),
    ):
        yield from Experiment(name, task, T_MAZE_ROUTES, "left-right", iterations=60).show(bench, ax)
