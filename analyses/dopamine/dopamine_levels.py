"""Dopamine sets the planning circuit's gain. This link between the two papers is ours, not theirs."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import mean, proportion
from analyses.framework.games import CELLS, DOPAMINE, DYNAMIC_LEVELS, least_rise, response

_CLAMPS = (0, 0.05, 0.25, 0.5, 1, 2)
_PROJECTIONS = {"VTA": "DLPFC", "SN": "striatum"}


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=2, levels=DYNAMIC_LEVELS)


def _offers(bench: Bench) -> Iterator[Claim]:
    good, bad = (
        mean(
            response(
                bench.simulate(
                    npl.tasks.two_lever(*rewards), 20, record=CELLS, timing=None, threshold=None, duration=0.4
                ),
                "onset",
            )
        )
        for rewards in ((2, 1.8), (-2, -1.8))
    )
    yield bench.claim("The cells' response to good offers (Hz)", good, above=2)
    yield bench.claim("The cells' response to bad offers (Hz)", bad, below=-1)


def _at_level(bench: Bench, times: Axes, choices: Axes) -> Iterator[Claim]:
    bench = bench.with_noise()

    def decide(interventions: object = (), dopamine: bool = True) -> pd.DataFrame:
        circuit = bench.circuit(npl.tasks.two_lever(2, 1.8), dopamine=dopamine)
        trials = bench.trials(1200, 1000)
        return bench.simulate(
            circuit, trials, threshold=npl.FallingBound(), interventions=interventions
        ).trials

    clamped = {level: decide(npl.Clamp(DOPAMINE, level=level)) for level in _CLAMPS}
    without, intact = decide(dopamine=False), decide()
    rts = {level: mean(each.rt) for level, each in clamped.items()}
    better = {level: proportion(each.choice == "left") for level, each in clamped.items()}
    rt_without, better_without = mean(without.rt), proportion(without.choice == "left")
    for ax, curve, alone, y, limits in (
        (times, rts, rt_without, "Response time (s)", (0, 1.8)),
        (choices, better, better_without, "p(better lever)", (0.4, 1.03)),
    ):
        panels.points(ax, curve, "clamped")
        panels.points(
            ax, {1: alone}, "no VTA or SN", marker="D", markersize=6, fillstyle="none", linestyle="none"
        )
        panels.label(ax, "Dopamine, over rest", y, limits)

    yield from _offers(bench)
    slower = (mean(decide(npl.Clamp("terminals")).rt) - rt_without) / rt_without.value
    yield bench.claim(
        "Release held at rest against no VTA: relative change in time", slower, above=-0.06, below=0.06
    )
    yield bench.claim(
        "Cells clamped at rest against no VTA: change in p(better lever)",
        better[1] - better_without,
        above=-0.06,
        below=0.06,
    )
    # Near 0 the falling bound alone sets the time, so it can grow no further.
    slowing = least_rise(rts[level] for level in reversed(_CLAMPS) if level)
    yield bench.claim("Least slowing from one clamp to the next lower, 2 to 0.05 (s)", slowing, above=0)
    yield bench.claim("Low dopamine: time, over rest's", rts[0.05] / rts[1].value, above=1.5)
    yield bench.claim("Low dopamine: loss in p(better lever)", better[1] - better[0.05], above=0)
    yield bench.claim("No dopamine: p(better lever)", better[0], above=0.35, below=0.65)
    yield bench.claim("High dopamine: time, over rest's", rts[2] / rts[1].value, below=0.8)
    for region, target in _PROJECTIONS.items():
        depleted = mean(decide(npl.Lesion(region, to=target)).rt)
        yield bench.claim(f"{region} to {target} depleted: slowing (s)", depleted - mean(intact.rt), above=0)
        yield bench.claim(
            f"{region} to {target} depleted: time, over low dopamine's", depleted / rts[0.05].value, below=0.8
        )
