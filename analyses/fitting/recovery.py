"""Fit spiking circuits of known parameters from their choices and response times alone."""

import argparse
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import neuroplan as npl
from analyses.framework import data_command

AGENTS, TRIALS = 16, 400
QUIET = npl.Record(neurons=0, bin=None)


def juice_trials(own: Mapping[str, float], trials: int, seed: int, workers: int | None) -> pd.DataFrame:
    task = npl.tasks.juice_choice(own["relative_value"]).replace(offer_noise=own["offer_noise"])
    timing = npl.Timing(baseline=0.1, movement=0.1, aftermath=0)
    made = npl.simulate(
        npl.planning_circuit(task, gain=own["gain"]),
        trials,
        seed=seed,
        timing=timing,
        record=QUIET,
        workers=workers,
    )
    return made.trials.assign(rt=made.trials["rt"] + own["non_decision"])


def bandit_trials(own: Mapping[str, float], trials: int, seed: int, workers: int | None) -> pd.DataFrame:
    """Learned from dopamine spikes, in sessions of 25 trials, which can be simulated side by side."""
    learning = {name: own[name] for name in ("reward_rate", "loss_rate", "stickiness")}
    circuit = npl.planning_circuit(npl.tasks.bandit(block=12).replace(learning=learning), gain=own["gain"])
    return npl.simulate(
        circuit, 25, runs=trials // 25, seed=seed, threshold=BANDIT_BOUND, record=QUIET, workers=workers
    ).trials


BANDIT_BOUND = npl.FallingBound(seconds=0.4)
STUDIES: Mapping[str, tuple[Any, ...]] = {
    "bandit": (
        bandit_trials,
        {"gain": (0.08, 0.4), "reward_rate": (0.3, 0.8), "loss_rate": (0.1, 0.6), "stickiness": (0.0, 0.12)},
        {"threshold": BANDIT_BOUND},
    ),
    "juice-choice": (
        juice_trials,
        {
            "gain": (1.5, 6.0),
            "relative_value": (1.2, 4.0),
            "offer_noise": (0.1, 0.4),
            "non_decision": (0.2, 0.6),
        },
        {},
    ),
}


def study(task: str, args: argparse.Namespace) -> pd.DataFrame:
    """Each agent's estimates beside the truth."""
    make, ranges, _ = STUDIES[task]
    low, high = np.array([*ranges.values()]).T
    drawn = np.random.default_rng(args.seed).uniform(low, high, (AGENTS, len(low)))
    truth = pd.DataFrame(drawn, [*map(str, range(AGENTS))], list(ranges))
    made = {
        str(name): make(own, TRIALS, args.seed + number, args.workers)
        for number, (name, own) in enumerate(truth.iterrows())
    }
    found = fitted(task, made, args)
    return found.assign(truth=[truth.loc[each] for each in zip(found.session, found.parameter, strict=True)])


def narrowing(task: str, args: argparse.Namespace) -> pd.Series:
    """For one agent in the middle of the ranges: the width of an interval from ten times the trials, as a share."""
    make, ranges, _ = STUDIES[task]
    trials = make(
        {name: np.mean(each) for name, each in ranges.items()}, 10 * TRIALS, args.seed, args.workers
    )
    tenths = {str(number): trials[number * TRIALS : (number + 1) * TRIALS] for number in range(5)}
    found = fitted(task, {"all": trials, **tenths}, args).set_index(["parameter", "session"])
    widths = (found.high - found.low).unstack()
    return widths["all"] / widths[list(tenths)].mean(axis=1)


def fitted(task: str, tables: Mapping[str, pd.DataFrame], args: argparse.Namespace) -> pd.DataFrame:
    _, ranges, options = STUDIES[task]
    sessions = [npl.Recording(trials=each, metadata={"session": name}) for name, each in tables.items()]
    fit = npl.fit(task, sessions, free=[*ranges], seed=args.seed, workers=args.workers, **options)
    return fit.parameters.assign(task=task)


def run(args: argparse.Namespace) -> str:
    table = pd.concat(study(task, args) for task in STUDIES)
    table.to_csv(args.out / "parameters.csv", index=False)
    table["covers"] = table.truth.between(table.low, table.high)
    narrowed = {task: narrowing(task, args) for task in STUDIES}
    lines = [
        [
            "task",
            "parameter",
            "true values",
            "correlation",
            "mean error",
            "intervals that cover",
            "width, 10 × the trials",
        ]
    ]
    for (task, parameter), rows in table.groupby(["task", "parameter"], sort=False):
        task, parameter = str(task), str(parameter)
        errors = rows.estimate - rows.truth
        lines.append(
            [
                f"`{task}`",
                f"`{parameter}`",
                "{:g} to {:g}".format(*STUDIES[task][1][parameter]),
                f"{rows.truth.corr(rows.estimate):.2f}",
                f"{errors.mean():.3f} ± {errors.std() / len(errors) ** 0.5:.3f}",
                f"{rows.covers.sum()} of {len(rows)}",
                f"{narrowed[task][parameter]:.2f}",
            ]
        )
    return (
        f"{data_command.markdown(lines)}\n\n{table.covers.sum()} of {len(table)} intervals cover the truth.\n"
    )


if __name__ == "__main__":
    sys.exit(data_command.main(run, "fitting.recovery", __doc__, needs_data=False))
