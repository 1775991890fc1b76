"""Do the cortex preset's OFC units differ as recorded ones do, in rate, variability, latency and tuning?

The preset's `cells` were set on the first, third, fifth… sessions of the OFC set. The others check them.
"""

import argparse
import sys
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

import neuroplan as npl
from analyses.framework import data_command
from neuroplan.paradigms.juice import JUICE_CHOICE, juice_variables
from neuroplan.stats.cells.classes import UNTUNED
from neuroplan.stats.design import TypedSession
from neuroplan.stats.profiles import describe

TIMING = npl.Timing(baseline=0.5, go=1.1, movement=0.6, aftermath=0.65)
"""Long enough for every window in which cells are classed."""
TRIALS, UNITS_PER_POOL, MAZES = 252, 60, 100
_BIN, _SMOOTHING = 0.02, 0.06


def preset_run(seed: int = 0, workers: int | None = None) -> npl.Recording:
    """The preset's OFC units, in a run as long as a usual session."""
    circuit = npl.planning_circuit(npl.tasks.juice_choice(), **npl.presets.CORTEX)
    record = npl.Record(UNITS_PER_POOL, regions=["OFC"])
    return npl.simulate(circuit, TRIALS, timing=TIMING, record=record, seed=seed, workers=workers)


def measures(sessions: Sequence[npl.Recording]) -> pd.Series[float]:
    """Quartiles of the rate (Hz), the Fano factor and the tuned cells' latency (s), and the share that is tuned."""
    typed = {
        str(number): TypedSession.of(str(number), each, JUICE_CHOICE) for number, each in enumerate(sessions)
    }
    cells = describe(list(typed.values()), JUICE_CHOICE)["cells"]
    tuned = cells[cells.label != UNTUNED]
    cells["latency"] = pd.Series(
        [
            _latency(typed[session].recording, unit, variable, sign)
            for session, unit, variable, sign in tuned[["session", "unit", "variable", "sign"]].to_numpy()
        ],
        tuned.index,
    )
    quartiles = cells[["rate", "fano", "latency"]].quantile([0.25, 0.5, 0.75])
    values = {
        f"{name}, {share:.0%}": value for name, column in quartiles.items() for share, value in column.items()
    }
    return pd.Series(values | {"share tuned": len(tuned) / len(cells)})


def _latency(recording: npl.Recording, unit: str, variable: str, sign: int) -> float:
    """When the smoothed slope on the cell's variable last rose through half of its peak in the first second."""
    rates = recording.select(units=[unit]).psth("onset", (0, 1), _BIN)
    signal = juice_variables(recording.trials, unit)[variable]
    slopes = sign * (signal - signal.mean()).fillna(0).to_numpy() @ np.nan_to_num(rates[:, :, 0])
    smooth = gaussian_filter1d(slopes, _SMOOTHING / _BIN)
    below = np.flatnonzero(smooth[: smooth.argmax()] < smooth.max() / 2)
    return float(rates.time[below[-1] + 1]) if len(below) else np.nan


def run(args: argparse.Namespace) -> str:
    sessions = npl.datasets.load("ofc-juice-choice", args.data)
    sources = {
        "preset": [preset_run(args.seed, args.workers)],
        "checking sessions": sessions[1::2],
        "setting sessions": sessions[::2],
    }
    table = pd.DataFrame({name: measures(each) for name, each in sources.items()})
    task = npl.tasks.t_maze()
    maze = npl.planning_circuit(task, **npl.presets.CORTEX)
    rewards = npl.simulate(
        maze, MAZES, record=npl.Record(0, None), seed=args.seed, workers=args.workers
    ).trials.reward
    table["preset / checking"] = table["preset"] / table["checking sessions"]
    rows = [[str(name), *(f"{value:.2f}" for value in row)] for name, row in table.iterrows()]
    return (
        data_command.markdown([["", *table.columns], *rows])
        + f"\nThe best path on {(rewards == task.rewards.max()).sum()} of {MAZES} T-maze trials.\n"
    )


if __name__ == "__main__":
    sys.exit(data_command.main(run, "cells.variety", __doc__))
