"""The claims that several results share: which route is planned and taken, and a sigmoid choice curve."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import BOUND, Bench
from analyses.framework.claims import Claim
from analyses.framework.course import Course, Route, settled
from analyses.framework.estimates import mean, proportion
from analyses.framework.levels import EXACT

T_MAZE_ROUTES = {
    f"{first}-{second}": [("S1", first), (arm, second)]
    for first, arm in (("left", "S2"), ("right", "S3"))
    for second in ("left", "right")
}


def single_steps(task: npl.Task) -> dict[str, Route]:
    """Each action in the start state, as a route."""
    start = int(task.start.argmax())
    return {
        action: [(task.states[start], action)]
        for action in np.array(task.actions)[task.offered[start]].tolist()
    }


@dataclass(frozen=True)
class Experiment:
    name: str
    task: npl.Task
    routes: Mapping[str, Route]
    best: str
    """The route that the paper's model settles on."""
    iterations: int

    def watch(self, bench: Bench, ax: Axes) -> Course:
        """Plan, and draw the panel of Figure 6."""
        course = bench.watch(self.task, self.iterations, bench.trials(16, 8), ["policy", "chosen value"])
        signals = {name: course.route(route) for name, route in self.routes.items()}
        panels.traces(
            ax, signals | {"p(reward)": course.read("chosen value")}, bench.time_unit, title=self.name
        )
        panels.reference(ax, npl.best_value(self.task))
        return course

    def claims(self, bench: Bench, course: Course) -> Iterator[Claim]:
        route = self.routes[self.best]
        planned = mean(settled(course.route(route)))
        yield bench.claim(f"{self.name}: final probability of {self.best}", planned, above=BOUND, paper="→ 1")
        if bench.level != EXACT:
            trials = bench.decide(self.task, bench.trials(30, 14))
            taken = [
                trials["choice" if step == 0 else f"choice_{step + 1}"] == action
                for step, (_, action) in enumerate(route)
            ]
            share = proportion(np.all(taken, axis=0))
            yield bench.claim(
                f"{self.name}: share of trials taking {self.best}", share, above=0.5, paper="preferred"
            )

    def show(self, bench: Bench, ax: Axes) -> Iterator[Claim]:
        return self.claims(bench, self.watch(bench, ax))


def by_difficulty(trials: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The decided trials of `graded_choice` with the nearest unequal rewards, and those with the widest."""
    gap = np.log(trials.ratio).abs().round(6)
    trials = trials.assign(correct=(trials.choice == "left") == (trials.ratio > 1))
    decided = trials.choice.notna()
    return trials[decided & (gap == gap[gap > 0].min())], trials[decided & (gap == gap.max())]


def sigmoid_choice(bench: Bench, ax: Axes, trials: pd.DataFrame) -> Iterator[Claim]:
    decided = trials[trials.choice.notna()]
    left = decided.choice == "left"
    panels.means(ax, left, np.log2(decided.ratio))
    panels.reference(ax, 0.5)
    panels.label(ax, "log₂ (left / right reward)", "Share of left choices", panels.PROBABILITY)
    hard, easy = (proportion(each.correct) for each in by_difficulty(trials))
    yield bench.claim("Accuracy at the widest ratio", easy, above=0.75, paper="near 1")
    yield bench.claim("Accuracy, widest minus nearest ratio", easy - hard, above=0, paper="graded")
    yield bench.claim("Share of left over all ratios", proportion(left), above=0.4, below=0.6, paper="0.5")
