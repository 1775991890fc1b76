"""Stimulating one action's striatal pool shifts the choice curve, as adding that much value would."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.cells import saccades
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, logistic_fit
from analyses.framework.levels import CIRCUIT_LEVELS

_BOOST = 0.03
_TOLERANCE = 0.01
_POINTS = 21


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=CIRCUIT_LEVELS)


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    bench = bench.with_noise()
    left = np.linspace(0.5, 0.6, _POINTS) - _BOOST / 2
    stimulus = npl.Stimulate("striatum", pools={"label": "action value", "action": "left"}, strength=_BOOST)
    for name, added, interventions, shift in (
        ("Control", 0.0, [], 0.0),
        ("Stimulated", 0.0, [stimulus], _BOOST),
        ("Value added", _BOOST, [], _BOOST),
    ):
        trials = bench.decide(
            npl.tasks.saccade_choice(),
            _POINTS * bench.trials(30, 5, paper=100),
            conditions={"reward_left target": left + added, "reward_right target": 0.55},
            interventions=interventions,
        )
        trials = saccades.described(trials[trials.choice.notna()])
        difference = (trials.left - added - trials.right).round(6)
        panels.means(ax, trials.chose_left, difference, name)
        ours = _shift(trials.chose_left, difference)
        yield bench.claim(
            f"{name}: shift of the curve, in ρ", ours, above=shift - _TOLERANCE, below=shift + _TOLERANCE
        )
    panels.reference(ax, 0.5)
    panels.label(ax, "ρ(left) − ρ(right)", "Share of left choices", panels.PROBABILITY)


def _shift(chose_left: pd.Series[bool], difference: pd.Series[float]) -> Estimate:
    """Measured from the point of indifference, the intercept is 0, and its error over the slope is the point's."""
    intercept, slope = logistic_fit(chose_left, difference)
    shift = intercept.value / slope.value
    error = logistic_fit(chose_left, difference + shift)[0] / slope.value
    return Estimate(shift, shift + error.low, shift + error.high)
