"""Simulation 1.2, Figures 5B and 7: with random utility, planning is a drift-diffusion process."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy.special import expit, logit

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import PAPER_TRIALS, Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.course import Course
from analyses.framework.estimates import bootstrap, mean, slopes
from analyses.framework.levels import EXACT
from analyses.framework.preferences import by_difficulty, sigmoid_choice

_VARIANCE = 0.3
_LOG_RATIO_BOUND = 2.0
_POINTS = 7
_DRIFT_ITERATIONS = (4, 16, 28, 40)
"""The edges of three equal periods, after the onset."""


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=4)


def _at_level(bench: Bench, drift: Axes, choices: Axes, times: Axes, spread: Axes) -> Iterator[Claim]:
    task = npl.tasks.graded_choice(points=_POINTS)
    yield _straight_drift(bench, drift, task.replace(rewards={"food1": 1.2}, schedule=None))

    count = _POINTS * bench.with_noise().trials(160, 120, paper=PAPER_TRIALS)
    trials = bench.decide(task, count, threshold=float(expit(_LOG_RATIO_BOUND)), utility_noise=_VARIANCE)
    yield from sigmoid_choice(bench, choices, trials)
    time_label = f"Response time ({bench.time_unit})"
    panels.means(times, trials.rt, np.log2(trials.ratio))
    panels.label(times, "log₂ (left / right reward)", time_label)
    slowing = slopes(trials.rt / trials.rt.mean(), -np.log2(trials.ratio).abs())[0]
    yield bench.claim("Slowing from a ratio of 2 to 1, over the mean time", slowing, above=0, paper="slower")

    hard, easy = (each.rt.to_numpy() for each in by_difficulty(trials))
    for index, (name, rt) in enumerate({"hard": hard, "easy": easy}.items()):
        edges = list(bench.time(1) * np.arange(0.5, 130, 6))
        spread.hist(rt, edges, histtype="step", color=panels.COLOURS[index], label=name)
        yield bench.claim(
            f"Skewness of {name} trials' times", bootstrap(_skewness, rt), above=0, paper="skewed right"
        )
    panels.label(spread, time_label, "Trials")
    broadening = bootstrap(_log_spread, hard) - bootstrap(_log_spread, easy)
    yield bench.claim(
        "ln of the times' mean deviation, hard minus easy", broadening, above=0, paper="broader"
    )


def _straight_drift(bench: Bench, ax: Axes, task: npl.Task) -> Claim:
    course = bench.watch(task, _DRIFT_ITERATIONS[-1] + 1, bench.trials(220, 160), ["policy"])
    steady = _log_ratio(course)
    if bench.level == EXACT:
        seed = bench.settings.seed_for("one trial")
        noisy = Course.of_plan(npl.plan(task, _DRIFT_ITERATIONS[-1], utility_noise=_VARIANCE, seed=seed))
    else:
        noisy = bench.watch(task, _DRIFT_ITERATIONS[-1], 1, ["policy"], utility_noise=_VARIANCE)
    signals = {"fixed utility": steady, "random, one trial": _log_ratio(noisy)}
    panels.traces(ax, signals, bench.time_unit, "ln p(left) / p(right)", limits=None)
    first, middle, last = (
        steady.sel(time=slice(*map(bench.time, edges))).mean("time") for edges in pairwise(_DRIFT_ITERATIONS)
    )
    bend = mean((last - middle) - (middle - first)) / float((last - first).mean() / 2)
    text = "Fixed utility: relative change of drift, first half to second"
    return bench.claim(text, bend, above=-1 / 3, below=1 / 3, paper="a straight line")


def _log_ratio(course: Course) -> xr.DataArray:
    share = course.policy(0, "no food", "left")
    return share.copy(data=logit(share.to_numpy().clip(1e-3, 1 - 1e-3)))


def _skewness(times: NDArray[np.float64]) -> float:
    return float(np.mean((times - times.mean()) ** 3) / times.std() ** 3)


def _log_spread(times: NDArray[np.float64]) -> float:
    return float(np.log(np.abs(times - np.median(times)).mean()))
