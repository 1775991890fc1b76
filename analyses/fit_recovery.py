"""Fit spiking circuits of known parameters from their choices and response times alone."""

import argparse
import sys

import numpy as np
import pandas as pd

import neuroplan as npl
from analyses.framework import data_command

AGENTS, TRIALS = 40, 400
TRUE_RANGES = {
    "gain": (1.5, 6.0),
    "relative_value": (1.2, 4.0),
    "offer_noise": (0.1, 0.4),
    "non_decision": (0.2, 0.6),
}


def run(args: argparse.Namespace) -> str:
    low, high = np.array([*TRUE_RANGES.values()]).T
    drawn = np.random.default_rng(args.seed).uniform(low, high, (AGENTS, len(low)))
    truth = pd.DataFrame(drawn, [f"agent {number}" for number in range(AGENTS)], list(TRUE_RANGES))
    sessions = []
    for number, (name, own) in enumerate(truth.iterrows()):
        task = npl.tasks.juice_choice(own["relative_value"]).replace(offer_noise=own["offer_noise"])
        trials = npl.simulate(
            npl.planning_circuit(task, gain=own["gain"]),
            TRIALS,
            seed=args.seed + number,
            timing=npl.Timing(movement=0.1, aftermath=0),
            record=npl.Record(neurons=0, bin=None),
            workers=args.workers,
        ).trials
        delayed = trials.assign(rt=trials["rt"] + own["non_decision"])
        sessions.append(npl.Recording(trials=delayed, metadata={"session": name}))
    tables = {}
    for engine in ("rate", "spiking"):
        options = {"engine": engine, "seed": args.seed, "workers": args.workers}
        found = npl.fit(npl.tasks.juice_choice(), sessions, free=[*TRUE_RANGES], **options).parameters
        known = zip(found["session"], found["parameter"], strict=True)
        tables[engine] = found.assign(truth=[truth.loc[each] for each in known])
    table = pd.concat(tables, names=["engine"]).reset_index("engine")
    table.to_csv(args.out / "parameters.csv", index=False)
    return _summary(table)


def _summary(table: pd.DataFrame) -> str:
    lines = [["engine", "parameter", "true values", "correlation", "mean error", "intervals that cover"]]
    for (engine, parameter), rows in table.groupby(["engine", "parameter"], sort=False):
        lines.append(
            [
                f"`{engine}`",
                f"`{parameter}`",
                "{:g} to {:g}".format(*TRUE_RANGES[str(parameter)]),
                f"{rows['truth'].corr(rows['estimate']):.3f}",
                f"{(rows['estimate'] / rows['truth'] - 1).mean():+.1%}",
                f"{rows['truth'].between(rows['low'], rows['high']).sum()} of {len(rows)}",
            ]
        )
    return data_command.markdown(lines)


if __name__ == "__main__":
    sys.exit(data_command.main(run, "fit_recovery", __doc__, needs_data=False))
