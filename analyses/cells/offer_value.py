"""Simulation 3.1, Figures 9D and E: an offer-value unit follows one juice, whatever is chosen."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from analyses.cells import juice
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import slopes
from analyses.framework.levels import CIRCUIT_LEVELS, NETWORK

_POST_OFFER_ITERATIONS = (1, 5)


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=2, levels=(*CIRCUIT_LEVELS, NETWORK))


def _at_level(bench: Bench, *axes: Axes) -> Iterator[Claim]:
    course = juice.record(bench, "offer value")
    window = slice(*map(bench.time, _POST_OFFER_ITERATIONS))
    for ax, name, (own, other) in zip(
        axes, "AB", (("value_a", "value_b"), ("value_b", "value_a")), strict=True
    ):
        activity = course.read("offer value", state=name).sel(time=window).mean("time")
        trials = juice.described(course.trials.assign(activity=activity.to_numpy()))
        juice.tuning_panel(ax, trials, "activity", f"Unit {name} (1 = peak rate)")
        on_own, on_other, on_choice = slopes(
            trials.activity, trials[own], trials[other], trials.outcome == name
        )
        yield bench.claim(
            f"Unit {name}: slope on its own juice's ρ", on_own, above=0.75, below=1.25, paper="follows it"
        )
        yield bench.claim(
            f"Unit {name}: slope on the other's ρ", on_other, above=-0.25, below=0.25, paper="no effect"
        )
        yield bench.claim(
            f"Unit {name}: effect of choosing it", on_choice, above=-0.05, below=0.05, paper="no effect"
        )
