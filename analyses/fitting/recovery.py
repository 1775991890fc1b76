"""Fit spiking circuits of known parameters from their choices and response times alone."""

import argparse
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import neuroplan as npl
from analyses.framework import data_command

AGENTS, TRIALS = 8, 400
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
    make, ranges, options = STUDIES[task]
    low, high = np.array([*ranges.values()]).T
    drawn = np.random.default_rng(args.seed).uniform(low, high, (AGENTS, len(low)))
    truth = pd.DataFrame(drawn, [*map(str, range(AGENTS))], list(ranges))
    sessions = [
        npl.Recording(
            trials=make(own, TRIALS, args.seed + number, args.workers),
            metadata={"session": name},
        )
        for number, (name, own) in enumerate(truth.iterrows())
    ]
    found = npl.fit(
        task, sessions, free=[*ranges], seed=args.seed, workers=args.workers, **options
    ).parameters
    return found.assign(
        task=task, truth=[truth.loc[each] for each in zip(found["session"], found["parameter"], strict=True)]
    )


def summary(table: pd.DataFrame) -> str:
    lines = [["task", "parameter", "true values", "correlation", "intervals that cover"]]
    for (task, parameter), rows in table.groupby(["task", "parameter"], sort=False):
        lines.append(
            [
                f"`{task}`",
                f"`{parameter}`",
                "{:g} to {:g}".format(*STUDIES[str(task)][1][parameter]),
                f"{rows['truth'].corr(rows['estimate']):.2f}",
                f"{rows['truth'].between(rows['low'], rows['high']).sum()} of {len(rows)}",
            ]
        )
    return data_command.markdown(lines)


def run(args: argparse.Namespace) -> str:
    table = pd.concat(study(task, args) for task in STUDIES)
    table.to_csv(args.out / "parameters.csv", index=False)
    return summary(table)


if __name__ == "__main__":
    sys.exit(data_command.main(run, "fitting.recovery", __doc__, needs_data=False))
