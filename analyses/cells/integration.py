"""Simulation 3.4, Figure 12B: policy units integrate the evidence that OFC units hold steady."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import NDArray

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import mean, slopes
from analyses.framework.levels import CIRCUIT_LEVELS

_LEFT_REWARDS = (1.2, 1.4, 1.7, 2.2)
_SCALE = 4.0
_RISE_ITERATIONS = 2
"""The OFC's step at the onset is no ramp, so its trend is taken afterwards."""


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=2, levels=CIRCUIT_LEVELS)


def _at_level(bench: Bench, dlpfc: Axes, ofc: Axes) -> Iterator[Claim]:
    bench, task = bench.with_noise(), npl.tasks.two_lever(right=1).replace(reward_scale=_SCALE)
    conditions = {"reward_food1": _LEFT_REWARDS}
    course = bench.record(task, 50 * len(_LEFT_REWARDS), ["policy", "offer value"], conditions=conditions)
    advantage = ((course.trials.reward_food1 - 1) / (2 * _SCALE)).to_numpy()
    chosen, unchosen = (course.read("policy", action=action) for action in ("left", "right"))
    value = course.read("offer value", state="food1")

    correct = (course.trials.choice == "left").to_numpy()
    for ax, signal, y in ((dlpfc, unchosen, ""), (dlpfc, chosen, "Policy units"), (ofc, value, "OFC unit")):
        by_advantage = {f"{each:.3f}": signal[correct & (advantage == each)] for each in np.unique(advantage)}
        hidden = "" if y else "_"
        panels.traces(
            ax, {hidden + k: v for k, v in by_advantage.items()}, bench.time_unit, y, "ρ difference"
        )

    # The policy starts from 0.5, which steadies the slope of a short trial.
    share = chosen / (chosen + unchosen)
    ramp = ((share - 0.5).mean("time") / share.time.where(share.notnull()).mean("time")).to_numpy()
    value = value.sel(time=slice(bench.time(_RISE_ITERATIONS), None))
    creep = _trend(value)
    typical = float(np.nanmean(ramp))
    steepening = slopes(ramp / typical, advantage / advantage.mean())[0]
    yield bench.claim(
        "Policy ramp against the value difference, each over its mean", steepening, above=0, paper="steeper"
    )
    level = slopes(value.mean("time"), advantage)[0]
    yield bench.claim(
        "Slope of the OFC unit's level on its ρ", level, above=0.75, below=1.25, paper="follows it"
    )
    yield bench.claim(
        "OFC trend over the policy's", mean(creep) / typical, above=-0.25, below=0.25, paper="stays level"
    )


def _trend(signal: xr.DataArray) -> NDArray[np.float64]:
    """Each trial's least-squares slope over time."""
    time = signal.time.where(signal.notnull())
    centred = time - time.mean("time")
    return np.asarray((centred * signal).sum("time") / (centred**2).sum("time"))
