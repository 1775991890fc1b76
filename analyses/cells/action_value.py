"""Simulation 3.2, Figure 10: a striatal unit follows its own action's value, and not the other's."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.cells import saccades
from analyses.framework import panels
from analyses.framework.bench import PAPER_TRIALS, Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings, near
from analyses.framework.estimates import logistic_fit, slopes
from analyses.framework.levels import CIRCUIT_LEVELS, NETWORK

_PAIRS = 11 * 11
_MOST_ITERATIONS = 150
_PAPER_SLOPE = 0.82
_STEP = 0.01
"""Eq. B2's slope makes sense only per step of ρ."""
_STATUS_QUO = 0.5
_STEEPER = (
    "Eq. B2's slope varies inversely with the noise that an iteration adds, which depends on how many messages "
    "in the loop are sampled. Our messages sample each pool once, and pools of 100 neurons are less noisy still, "
    "so the choice curve is steeper than the paper's. That the paper's slope is per 0.01 of ρ is our reading."
)
_SUPPLIED = (
    "the action values. Each action leads for certain to one target, whose reward the task gives, so a striatal "
    "pool relays that input. The rows show that the choice does not leak into it, not that a value is worked out."
)


def run(settings: Settings) -> Result:
    return replace(
        across_levels(settings, _at_level, rows=3, levels=(*CIRCUIT_LEVELS, NETWORK)), supplied=_SUPPLIED
    )


def _at_level(bench: Bench, choices: Axes, preferred: Axes, other: Axes) -> Iterator[Claim]:
    bench = bench.with_noise()
    runs = bench.settings.trials(PAPER_TRIALS, 100) if bench.iterates else bench.trials(12, 4)
    task, duration = npl.tasks.saccade_choice(), bench.seconds(_MOST_ITERATIONS)
    trials = saccades.with_left_unit(
        bench, bench.record(task, _PAIRS * runs, ["action value"], duration=duration)
    )
    trials = trials[trials.choice.notna()]
    panels.means(choices, trials.chose_left, (trials.left - trials.right).round(6))
    panels.label(choices, "ρ(left) − ρ(right)", "Share of left choices", panels.PROBABILITY)

    _, on_left, on_right = logistic_fit(trials.chose_left, trials.left / _STEP, trials.right / _STEP)
    yield bench.claim("Choices follow the action's own ρ", on_left, above=0, paper="rises")
    yield bench.claim("Choices go against the other's ρ", on_right, below=0, paper="falls")
    for whose, slope, sign in (("the action's own", on_left, 1), ("the other's", on_right, -1)):
        text = f"Eq. B2: slope on {whose} ρ, per 0.01"
        yield bench.claim(text, slope, **near(sign * _PAPER_SLOPE), known_failure=_STEEPER)

    # Eq. B3 puts values on the scale of log odds; the claims go back to ρ, on which a perfect unit has slope 1.
    per_rho = on_left.value / _STEP
    values = {side: per_rho * (trials[side] - _STATUS_QUO) for side in ("left", "right")}
    for ax, name, side, rival, ideal in (
        (preferred, "preferred", "left", "right", 1),
        (other, "non-preferred", "right", "left", 0),
    ):
        residual = _residual(trials.activity, trials.chose_left, values[rival], values[side])
        panels.means(ax, residual, values[side].round(6))
        panels.label(ax, f"{name.capitalize()} value (log odds)", "Residual activity", (-0.07, 0.07))
        slope = slopes(residual, values[side])[0] / (1 / per_rho)
        text = f"Eq. B4: slope of the residual on the {name} action's ρ"
        yield bench.claim(
            text, slope, above=ideal - 0.25, below=ideal + 0.25, paper="rises" if ideal else "flat"
        )


def _residual(
    activity: pd.Series[float],
    choice: pd.Series[bool],
    rival: pd.Series[float],
    own: pd.Series[float],
) -> pd.Series[float]:
    """Eq. B4: the activity less the parts of the choice and the other value, from one regression on all three."""
    on_choice, on_rival, _ = slopes(activity, choice, rival, own)
    residual = activity - on_choice.value * choice.astype(float) - on_rival.value * rival
    return residual - residual.mean()
