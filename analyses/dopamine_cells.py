"""Fit the dopamine circuit and a temporal-difference (TD) model to recorded cells, and score both on other sessions.

Each has ten free settings, of which five belong to the task and five to the cells. Both are fitted by least squares
to single cells, and to the cells' mean rate in hertz. The TD model starts from the best of three
starts that were tried. It is run only in rates, as its high gain would magnify the noise of spiking value pools.
"""

import argparse
import sys
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import neuroplan as npl
from analyses.dopamine.recorded import MODEL_FILE, SIZES, Cells, Floats, simulated
from analyses.framework import data_command

Free = Mapping[str, tuple[float, float, float]]
"""For each setting's path: its least value, the start, and its greatest."""

_TASK: Free = {
    "task.confidence": (0.1, 0.8, 1),
    "task.timing_error": (0.02, 0.15, 0.4),
    "task.recognition_time": (0.02, 0.1, 0.5),
    "task.half_saturation": (0.5, 5, 50),
    "task.least_worth": (0.01, 0.1, 0.9),
}
MODELS: Mapping[str, Free] = {
    "circuit": {
        **_TASK,
        "circuit.dopamine.autoinhibition": (2, 15, 40),
        "circuit.dopamine.clearance": (0.1, 0.4, 2),
        "circuit.dopamine.cost_time": (0.02, 0.1, 0.5),
        "circuit.dopamine.feedback_time": (0.005, 0.05, 0.2),
        "circuit.dopamine.spread": (1, 1.5, 2),
    },
    "temporal difference": {
        **_TASK,
        "circuit.rival.gain": (1, 30, 200),
        "circuit.rival.lag": (0.01, 0.04, 0.5),
        "circuit.rival.adaptation": (0.02, 1, 2),
        "circuit.rival.adaptation_time": (0.01, 0.06, 2),
        "circuit.rival.spread": (1, 1.5, 2),
    },
}
_SCORED = (("circuit", "rate"), ("circuit", "spiking"), ("temporal difference", "rate"))
_FOLDS = 5
_SPIKING_REPEATS = 28
"""Of each type of trial, as in a recorded session."""
_WEIGHT_OF_THE_MEAN = 0.25
_LATE = slice(-8, -4)
"""From 0.2 to 0.6 s after the reward."""


def model(name: str, settings: Mapping[str, float]) -> npl.Experiment:
    experiment = npl.Experiment.load(MODEL_FILE)
    if name != "circuit":
        channels = experiment.get("circuit.dopamine.channels")
        experiment = npl.Experiment(experiment.task, circuit={"rival": {"channels": channels}})
    return experiment.changed(settings)


def fitted(name: str, cells: Cells) -> dict[str, float]:
    least, start, most = np.log(list(MODELS[name].values())).T
    means, population, base = cells.halves.mean(axis=(0, 1)), cells.changes.mean(axis=-1), model(name, {})

    def settings(logs: Floats) -> dict[str, float]:
        return dict(
            zip(
                MODELS[name], np.exp(logs - 1 + start).clip(np.exp(least), np.exp(most)).tolist(), strict=True
            )
        )

    def residuals(logs: Floats) -> Floats:
        pools = simulated(base.changed(settings(logs)), engine="rate", dt=0.001, workers=1)
        single = np.sqrt(cells.weights / cells.ceilings.sum()) * (cells.predicted(pools, means) - means)
        mean = (pools.mean(axis=-1) - population) * np.sqrt(_WEIGHT_OF_THE_MEAN / (population**2).sum())
        return np.concatenate([single.ravel(), mean.ravel()])

    # The search runs from 1, so that a relative step is the same for every setting.
    bounds = least - start + 1, most - start + 1
    return settings(
        least_squares(
            residuals, np.ones(len(start)), bounds=bounds, diff_step=[0.03] * len(start), ftol=1e-3
        ).x
    )


def run(args: argparse.Namespace) -> str:
    rng = np.random.default_rng(args.seed)
    cells = Cells.of(npl.datasets.load("dopamine-variable-reward", args.data), rng)
    explained = {each: np.zeros(len(cells.sessions)) for each in _SCORED}
    for fold in range(_FOLDS):
        print(f"fold {fold + 1} of {_FOLDS}", file=sys.stderr)
        left_out = cells.sessions % _FOLDS == fold
        experiments = {name: model(name, fitted(name, cells.where(~left_out))) for name in MODELS}
        for name, engine in _SCORED:
            options = {"engine": engine, "seed": args.seed + fold, "workers": args.workers}
            pools = simulated(experiments[name], _SPIKING_REPEATS if engine == "spiking" else 1, **options)
            explained[name, engine][left_out] = cells.where(left_out).explained(pools)
    settings = {name: fitted(name, cells) for name in MODELS}
    pd.DataFrame(settings).to_csv(args.out / "settings.csv")
    listed = [
        f"- {name}: " + ", ".join(f"{path} = {value:.3g}" for path, value in each.items())
        for name, each in settings.items()
    ]
    return "\n".join(
        [
            _scores(explained, cells, rng),
            _subtraction(cells, settings),
            "Fitted to all sessions:",
            *listed,
            "",
        ]
    )


def _scores(explained: Mapping[tuple[str, str], Floats], cells: Cells, rng: np.random.Generator) -> str:
    """With 95% intervals, from resampling the sessions."""
    count = cells.sessions.max() + 1
    draws = np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), 2000)])[
        :, cells.sessions
    ]

    def interval(values: Floats) -> str:
        scores = draws @ values / (draws @ cells.ceilings)
        return "{:.3f} ({:.3f}, {:.3f})".format(scores[0], *np.quantile(scores[1:], [0.025, 0.975]))

    rival = explained[_SCORED[-1]]
    rows = [
        [*key, interval(each), "" if each is rival else interval(each - rival)]
        for key, each in explained.items()
    ]
    return data_command.markdown([["model", "engine", "score on sessions left out", "lead over TD"], *rows])


def _subtraction(cells: Cells, settings: Mapping[str, Mapping[str, float]]) -> str:
    changes = {"recorded": cells.changes} | {
        name: simulated(model(name, each), engine="rate") for name, each in settings.items()
    }
    rows = []
    for name, each in changes.items():
        uncued, cued = each[:-1, _LATE].mean(axis=(1, 2)).reshape(2, -1)
        rows += [
            [f"{name}: {what}", *(f"{rate:.1f}" for rate in rates)]
            for what, rates in (("uncued", uncued), ("taken off by the cue", uncued - cued))
        ]
    return data_command.markdown([["Hz, 0.2–0.6 s after", *(f"{size:g} µl" for size in SIZES)], *rows])


if __name__ == "__main__":
    sys.exit(data_command.main(run, "dopamine_cells", __doc__))
