"""Simulation 1.1, Figures 6A and 8A: two levers, with rewards of 2 and 1."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.course import settled
from analyses.framework.estimates import mean
from analyses.framework.levels import LEVELS, NETWORK
from analyses.framework.preferences import Experiment, single_steps

_POSTERIORS = {1: 0.57, 2: 0.64, 3: 0.70}


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=(*LEVELS, NETWORK))


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    task = npl.tasks.two_lever()
    experiment = Experiment("Two levers", task, single_steps(task), "left", iterations=25)
    course = experiment.watch(bench, ax)
    for iteration, printed in _POSTERIORS.items() if bench.iterates else ():
        ours = mean(course.policy(0, "no food", "left").sel(time=iteration))
        text = f"p(left) after iteration {iteration}"
        yield bench.claim(text, ours, above=printed - 0.005, below=printed + 0.005, paper=f"{printed:.2f}")
    yield from experiment.claims(bench, course)
    value = mean(settled(course.read("chosen value")))
    yield bench.claim(
        "Final p(reward), from 0.875 at first", value, above=0.95, below=1.05, paper="1, the optimum"
    )
