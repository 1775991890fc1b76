"""The optimism prediction: given reward, the better food seems likelier than it is."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.course import settled
from analyses.framework.estimates import mean


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1)


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    labels = ["posterior state", "projected state"]
    course = bench.watch(npl.tasks.contingency(), 500, bench.trials(80, 60), labels)
    posterior, projected = (course.read(label, state="food2") for label in labels)
    signals = {"given reward": posterior, "projected": projected}
    panels.traces(ax, signals, bench.time_unit, "Probability of food2", limits=(0, 0.1))
    panels.reference(ax, 0.05)
    yield bench.claim("p(food2) given reward", mean(settled(posterior)), above=0.07, below=0.09, paper="0.08")
    yield bench.claim("p(food2) as projected", mean(settled(projected)), above=0.04, below=0.06, paper="0.05")
