"""Fit each animal with the defaults; hold the fit against rivals, against spikes, and against the animal."""

import argparse
import sys

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import neuroplan as npl
from analyses.fitting.animals import SETS, Sessions
from analyses.framework import data_command

SIZES = {"mouse-bandit": (3, 5), "mouse-foraging": (3, 1), "human-two-step": (40, 1), "two-step": (2, 5)}
"""The last so many subjects of each set, and the last so many sessions of each."""
REPLAYED_TRIALS = 12_000
RUN_FREELY = 3


def last_sessions(sessions: Sessions, subjects: int, each: int) -> dict[str, Sessions]:
    by_subject: dict[str, Sessions] = {}
    for session in sessions:
        by_subject.setdefault(session.metadata["subject"], []).append(session)
    return {name: own[-each:] for name, own in list(by_subject.items())[-subjects:]}


def calibration_slopes(fit: npl.Fit, subjects: dict[str, Sessions], seed: int, workers: int | None) -> str:
    """The spiking circuit's own choices on the animals' histories, regressed on the likelihood's log odds."""
    tables = []
    for number, (name, sessions) in enumerate(subjects.items()):
        wanted = REPLAYED_TRIALS // len(subjects) // len(sessions[0].trials) + 1
        replayed, lapse = (sessions * wanted)[:wanted], fit.values(name)["lapse"]
        options = {
            "threshold": fit.bound(name),
            "record": npl.Record(0, None),
            # Animals that shared their noise would make the slope seem surer than it is.
            "seed": seed + number * REPLAYED_TRIALS,
            "workers": workers,
        }
        for session, run in zip(replayed, npl.replay(fit.circuit(name), replayed, **options), strict=True):
            for step, column in enumerate(run.trials.filter(regex="^model_choice")):
                chances = fit.probabilities(session, step, name).iloc[:, 0]
                odds = logit(((chances - lapse / 2) / (1 - lapse)).clip(1e-6, 1 - 1e-6))
                own = pd.DataFrame(
                    {"step": step, "odds": odds, "chosen": run.trials[column].eq(str(chances.name))}
                )
                tables.append(own[run.trials[column].notna() & chances.between(0, 1, "neither")])
    return ", ".join(
        _slope(each.odds.to_numpy(), each.chosen.to_numpy()) for _, each in pd.concat(tables).groupby("step")
    )


def _slope(odds: np.typing.NDArray[np.float64], chosen: np.typing.NDArray[np.bool_]) -> str:
    slope, information = 1.0, 1.0
    for _ in range(20):
        chances = expit(slope * odds)
        information = float(odds**2 @ (chances * (1 - chances)))
        slope += float(odds @ (chosen - chances)) / information
    return f"{slope:.2f} ± {information**-0.5:.2f}"


def run(args: argparse.Namespace) -> str:
    if args.data is None:
        raise npl.NeuroplanError(
            "--data must name the folder that holds a clone of each set; see docs/fitting.md"
        )
    return "\n".join(
        study(name, task(), last_sessions(load(args.data), *SIZES[name]), args)
        for name, (task, load) in SETS.items()
    )


def study(name: str, task: npl.Task, subjects: dict[str, Sessions], args: argparse.Namespace) -> str:
    sessions = [each for own in subjects.values() for each in own]
    fit = npl.fit(task, sessions, pooled="subject", seed=args.seed, workers=args.workers)
    fit.parameters.to_csv(args.out / f"{name}-parameters.csv", index=False)
    scores = fit.rivals(folds=4 if len(sessions) == len(subjects) else 2)
    tables = {subject: fit.summaries(subject) for subject in list(subjects)[:RUN_FREELY]}
    pd.concat(tables).to_csv(args.out / f"{name}-summaries.csv")
    subject = next(iter(tables))
    npl.plots.save_figure(
        npl.plots.fit_overview(fit, subject, tables[subject]), args.out / f"{name}.png", overwrite=True
    )
    every = pd.concat(tables.values()).drop(
        ["lower quartile", "upper quartile"], level="case", errors="ignore"
    )
    within = ((every.animal - every.circuit).abs() <= 1.96 * every.error).groupby("summary")
    return (
        f"## {name}: {fit.sessions.trials.sum():,} trials\n\n```\n{scores.round(4).to_string()}\n```\n\n"
        f"Calibration slope in spikes, by step: {calibration_slopes(fit, subjects, args.seed, args.workers)}.\n"
        f"Within the animal's 95% interval: {', '.join(f'{kind} {own.sum()} of {len(own)}' for kind, own in within)}.\n"
        f"Intervals that converged: {fit.parameters.converged.mean():.0%}.\n"
    )


if __name__ == "__main__":
    sys.exit(data_command.main(run, "fitting.against_rivals", __doc__))
