"""The step-coding prediction: separate units carry each step's expected state and reward, at once."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import BOUND, Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.course import settled
from analyses.framework.estimates import mean


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=4)


def _at_level(bench: Bench, *axes: Axes) -> Iterator[Claim]:
    yield from _steps(bench, axes[:2], "T-maze", npl.tasks.t_maze(), {"S2": 0.5, "cheese": 1.0}, 70)
    yield from _steps(
        bench, axes[2:], "Grid", npl.tasks.grid_maze(), {"r2c3": 0.05, "r2c2": 0.05, "G": 0.7}, 25
    )


def _steps(
    bench: Bench, axes: tuple[Axes, ...], name: str, task: npl.Task, path: dict[str, float], iterations: int
) -> Iterator[Claim]:
    """`path` has the state after each step of the best plan, and its ρ."""
    course = bench.watch(task, iterations, bench.trials(12, 6), ["projected state", "expected reward"])
    states = {
        f"{step + 1}: {state}": course.read("projected state", step=step, state=state)
        for step, state in enumerate(path)
    }
    rewards = {f"step {step + 1}": course.read("expected reward", step=step) for step in range(len(path))}
    panels.traces(axes[0], states, bench.time_unit, "Expected state", name)
    panels.traces(axes[1], rewards, bench.time_unit, "Expected reward", name)

    weakest = np.min([settled(each) for each in states.values()], axis=0)
    yield bench.claim(
        f"{name}: the weakest step's state unit, before any move",
        mean(weakest),
        above=BOUND,
        paper="all active",
    )
    errors = [abs(settled(unit) - rho) for unit, rho in zip(rewards.values(), path.values(), strict=True)]
    text = f"{name}: the largest gap between a step's reward unit and its ρ"
    yield bench.claim(text, mean(np.max(errors, axis=0)), below=0.1, paper="step-specific")
