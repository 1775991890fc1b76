"""Fit the circuit and two diffusion models to half of each person's food choices, and predict the other half."""

import argparse
import logging
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import minimize

import neuroplan as npl
from analyses.framework import data_command
from analyses.framework.estimates import Estimate, mean
from neuroplan.plots.style import CONDITION_COLOURS, GREY, INK, legend, style_axes
from neuroplan.tasks.parsing import Floats

LAPSES = (0.01, 0.2)
"""For every model. With no lapses, one response faster than the non-decision time would decide the contest."""
FREE = {"sensitivity": None, "neurons": None, "urgency": None, "non_decision": None, "lapse": LAPSES}
DIFFUSIONS = {"diffusion, falling bound": True, "diffusion, fixed bound": False}
_DIFFUSION_RANGES = {
    "drift": (0, 3),
    "bound": (0.3, 5),
    "non_decision": (0, 1.5),
    "lapse": LAPSES,
    "fall": (0, 2),
}
_DIFFUSION_STEP = 0.01
_PREDICTIONS_PER_TRIAL = 10


def diffusion_log_likelihood(values: dict[str, float], trials: pd.DataFrame, lapses_until: float) -> float:
    """PyDDM's densities for a drift proportional to the difference in ratings, with the circuit's lapses."""
    import pyddm

    falls = values.get("fall", 0) > 0
    bound = (
        pyddm.BoundCollapsingLinear(B=values["bound"], t=values["fall"])
        if falls
        else pyddm.BoundConstant(B=values["bound"])
    )
    lead = (trials["offer_a"] - trials["offer_b"]).to_numpy()
    took_better = (trials["choice"] == "left").to_numpy() == (lead >= 0)
    deciding, density = trials["rt"].to_numpy() - values["non_decision"], np.zeros(len(trials))
    for difference in np.unique(np.abs(lead)):
        rows = np.abs(lead) == difference
        drift = pyddm.DriftConstant(drift=float(values["drift"] * difference))
        longest = max(np.ceil(deciding[rows].max() + _DIFFUSION_STEP), 1.0)
        model = pyddm.Model(drift=drift, bound=bound, dt=_DIFFUSION_STEP, T_dur=longest)
        solution = model.solve_analytical()
        better, worse = (
            np.interp(deciding[rows], model.t_domain(), solution.pdf(each)) for each in ("correct", "error")
        )
        density[rows] = np.where(took_better[rows], better, worse)
    return float(np.log((1 - values["lapse"]) * density + values["lapse"] / 2 / lapses_until).sum())


def fit_diffusions(trials: pd.DataFrame, lapses_until: float) -> dict[bool, dict[str, float]]:
    """The most likely parameters, by whether the bound falls. Each search starts where the last one ended."""
    rt = trials["rt"]
    delay = min(0.7 * rt.quantile(0.05), 1.4)
    values = {"drift": 0.3, "bound": min(np.sqrt(rt.mean() - delay), 4), "non_decision": delay, "lapse": 0.02}
    found = {}
    for falls in (False, True):
        start = values | {"fall": 0.1} if falls else values

        def surprise(point: Floats, names: Any = tuple(start)) -> float:
            return -diffusion_log_likelihood(
                dict(zip(names, point.tolist(), strict=True)), trials, lapses_until
            )

        limits = [_DIFFUSION_RANGES[name] for name in start]
        best = minimize(surprise, np.array([*start.values()]), method="L-BFGS-B", bounds=limits, tol=1e-5)
        values = found[falls] = dict(zip(start, best.x.tolist(), strict=True))
    return found


def run(args: argparse.Namespace) -> str:
    if find_spec("pyddm") is None:
        raise npl.NeuroplanError("this analysis needs PyDDM: pip install pyddm")
    # The search passes through extreme parameters, and PyDDM remarks on each.
    import_module("pyddm").set_log_level(logging.ERROR)
    people = npl.datasets.load("food-choice", args.data)
    fitted_on, held_out = ([each.select(trials=slice(first, None, 2)) for each in people] for first in (0, 1))
    task = npl.tasks.juice_choice(relative_value=1)
    fit = npl.fit(task, fitted_on, free=FREE, seed=args.seed, workers=args.workers)
    halves, lapses_until = {"fitted": fitted_on, "held out": held_out}, fit.lapses_until or np.inf

    scores = {("circuit", half): fit.log_likelihood(each)["log_likelihood"] for half, each in halves.items()}
    diffusions = [fit_diffusions(each.trials, lapses_until) for each in fitted_on]
    for name, falls in DIFFUSIONS.items():
        for half, sessions in halves.items():
            heights = [
                diffusion_log_likelihood(found[falls], session.trials, lapses_until)
                for found, session in zip(diffusions, sessions, strict=True)
            ]
            scores[name, half] = pd.Series(heights, fit.sessions.index)
    per_trial = pd.DataFrame(
        {key: total / [len(each.trials) for each in halves[key[1]]] for key, total in scores.items()}
    )
    predicted = pd.concat(
        fit.predict(
            pd.concat([each.trials] * _PREDICTIONS_PER_TRIAL),
            name,
            seed=args.seed + number,
            workers=args.workers,
        )
        for number, (name, each) in enumerate(zip(fit.sessions.index, held_out, strict=True))
    )
    figure = _figure(pd.concat(each.trials for each in held_out), predicted, per_trial)
    npl.plots.save_figure(figure, args.out / "food_choices.png", overwrite=True)
    fit.parameters.to_csv(args.out / "parameters.csv", index=False)
    per_trial.set_axis([", ".join(key) for key in scores], axis=1).to_csv(args.out / "log_likelihoods.csv")
    return _summary(per_trial, fit.parameters)


def _summary(per_trial: pd.DataFrame, parameters: pd.DataFrame) -> str:
    def interval(estimate: Estimate) -> str:
        return f"{estimate.value:.3f} ({estimate.low:.3f}, {estimate.high:.3f})"

    rows = [["model", "fitted half", "held-out half", "the circuit's lead", "people it leads in"]]
    for name in ("circuit", *DIFFUSIONS):
        lead = per_trial["circuit", "held out"] - per_trial[name, "held out"]
        against = [interval(mean(lead)), f"{(lead > 0).sum()} of {len(lead)}"]
        own = [f"{per_trial[name, 'fitted'].mean():.3f}", interval(mean(per_trial[name, "held out"]))]
        rows.append([name, *own, *(["", ""] if name == "circuit" else against)])
    by_name = parameters.groupby("parameter", sort=False)
    medians = ", ".join(f"{name} {value:.3g}" for name, value in by_name["estimate"].median().items())
    limits = ", ".join(f"{name} {count}" for name, count in by_name["at_limit"].sum().items())
    return f"{data_command.markdown(rows)}\nMedian estimates: {medians}.\nPeople at a limit: {limits}.\n"


def _figure(observed: pd.DataFrame, predicted: pd.DataFrame, per_trial: pd.DataFrame) -> Figure:
    figure = npl.plots.new_figure(11, 2.9)
    choices, times, spread, scores = figure.subplots(1, 4)
    edges = np.arange(0, 8.01, 0.25)
    for label, trials, colour, line in (
        ("people, held out", observed, INK, "o"),
        ("circuit", predicted, CONDITION_COLOURS[1], "-"),
    ):
        lead = (trials["offer_a"] - trials["offer_b"]).clip(-5, 5).to_numpy()
        left, rt = trials["choice"].eq("left").groupby(lead), trials["rt"].groupby(np.abs(lead))
        choices.plot(left.mean(), line, color=colour, markersize=4, label=label)
        times.plot(rt.median(), line, color=colour, markersize=4)
        density = np.histogram(trials["rt"], edges)[0] / len(trials) / edges[1]
        spread.plot(edges[1:] - edges[1] / 2, density, line, color=colour, markersize=3)
    style_axes(choices, "rating, left − right", "share of left choices", "Choices")
    style_axes(times, "difference in rating", "median response time (s)", "Times")
    style_axes(spread, "response time (s)", "density (1/s)", "All times")
    legend(choices, loc="upper left")
    rival = next(iter(DIFFUSIONS))
    scores.axline((-2, -2), slope=1, color=GREY, linewidth=0.8)
    scores.plot(per_trial[rival, "held out"], per_trial["circuit", "held out"], "o", color=INK, markersize=3)
    style_axes(scores, rival, "circuit", "Held-out nats a trial")
    return figure


if __name__ == "__main__":
    sys.exit(data_command.main(run, "food_choices", __doc__))
