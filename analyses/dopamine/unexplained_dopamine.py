"""Features of recorded dopamine cells that the circuit was not built to show. Some come out, and some do not.

The recorded responses are those of `datasets.dopamine_variable_reward` (Eshel et al. 2016): the mean over 40 cells
of the change from baseline, 200–600 ms after reward. The circuit is the one that was fitted to 30 of those cells.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.dopamine.recorded import MODEL_FILE, SIZES, Floats, simulated
from analyses.framework import panels
from analyses.framework.bench import Bench
from analyses.framework.claims import Claim, Result, Settings, near
from analyses.framework.estimates import exactly, mean
from analyses.framework.games import condition, firing
from analyses.framework.levels import RATE

RECORDED = np.array(
    [(-2.83, -1.98, -1.28, 0.02, 2.27, 5.78, 9.17), (-3.13, -3.20, -2.87, -2.21, -0.74, 4.10, 8.73)]
)
"""In Hz: uncued, and then cued."""
_NO_RAMP = "Only changes in expected value move the cells, so uncertainty does not."
_EARLY_CROSSING = "The burst to a reward's arrival has not quite ended by 0.2 s, and lifts the late response."
_WEAK_SUBTRACTION = "Once a reward is noticed, the circuit is in the same state whether or not it was cued."


def run(settings: Settings) -> Result:
    changes = simulated(npl.Experiment.load(MODEL_FILE), engine="rate", workers=settings.workers).mean(
        axis=-1
    )
    late = changes[:-1, -8:-4].mean(axis=1).reshape(2, -1)
    figure, columns = panels.grid(1, 2)
    for (ax,), curves in zip(columns, (RECORDED, late), strict=True):
        _draw(ax, curves)
    panels.finish(columns, ["recorded", "rate"])
    return Result(list(_claims(Bench(RATE, settings), changes[: len(SIZES), -10].mean(), *late)), figure)


def _claims(bench: Bench, first_phase: float, uncued: Floats, cued: Floats) -> Iterator[Claim]:
    yield bench.claim("Uncued reward: first 100 ms (Hz)", exactly(first_phase), **near(23.5))
    yield bench.claim("Uncued 0.1 µl, over 20 µl", exactly(uncued[0] / uncued[-1]), **near(-0.31))
    crossing = exactly(np.exp(np.interp(0, np.sort(uncued), np.log(SIZES))))
    yield bench.claim(
        "Size at which the late response is zero (µl)", crossing, **near(2.5), known_failure=_EARLY_CROSSING
    )
    taken = exactly((uncued - cued)[SIZES.index(5)])
    yield bench.claim(
        "What a cue takes off the response to 5 µl (Hz)", taken, **near(3.0), known_failure=_WEAK_SUBTRACTION
    )
    unsure = condition(bench, npl.Pavlovian({"tone": npl.Cue(1, 0.5, delay=2)}), 1)
    ramp = mean(firing(unsure, "outcome", (-0.5, 0), 0.5)) / npl.Dopamine.rest_rate
    text = "Rate before a 50% reward, over rest"
    yield bench.claim(
        text, ramp, above=1.1, paper="tonic firing may encode uncertainty", known_failure=_NO_RAMP
    )


def _draw(ax: Axes, curves: Floats) -> None:
    for name, curve in zip(("uncued", "cued"), curves, strict=True):
        panels.points(ax, dict(zip(SIZES, map(exactly, curve), strict=True)), name)
    ax.set_xscale("log")
    ax.set_xticks([0.1, 1, 10], ["0.1", "1", "10"])
    panels.reference(ax, 0)
    panels.label(ax, "Reward (µl)", "Late response (Hz)", (-4, 10))
