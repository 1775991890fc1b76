"""Score the dopamine circuit and a temporal-difference (TD) model on photometry, with only a sensor fitted.

Both keep the settings that were fitted to another lab's spikes. Each mouse gets a sensor, fitted to its odd trials.
The score is the share of the variance in its even trials' mean traces, over time and cues, that is explained.
The recordings are those of Jeong et al. (2022), from a clone of github.com/gloewing/photometry_FLMM that is named
`photometry-pavlovian`.
"""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import neuroplan as npl
from analyses.dopamine.recorded import MODEL_FILE
from analyses.framework import data_command, panels
from neuroplan.models.pavlovian.rival import FITTED_CELLS, FITTED_TASK, HALF_SATURATION

_MICROLITRES = 3.0
"""The files give no size of reward. This is a usual drop of sucrose."""
_CUES = {
    "3 s": npl.Cue(_MICROLITRES, delay=3),
    "9 s": npl.Cue(_MICROLITRES, delay=9),
    "none": npl.Cue(0, delay=3),
}
_MODELS = ("circuit", "temporal difference")
_MEAN_FITTED_REWARD = 5.23
_BIN = 0.1


@dataclass(frozen=True)
class Table:
    """One of the lab's files."""

    path: str
    column: str
    cues: tuple[str, str]
    """What its values 0 and 1 mean."""
    start: float
    sample_rate: float
    window: tuple[float, float]

    def mice(self, folder: Path) -> list[npl.Recording]:
        table = pd.read_csv(folder / "photometry-pavlovian" / self.path)
        samples, cues = table.filter(like="photometry."), np.take(self.cues, table[self.column])
        trials = pd.DataFrame({"cue": cues, "reward": [_CUES[cue].reward for cue in cues]})
        edges = self.start + (np.arange(samples.shape[1] + 1) - 0.5) / self.sample_rate
        everyone = npl.Recording.from_binned(trials, samples, event="onset", edges=edges, kind="signal")
        return [everyone.select(trials=table.id == mouse) for mouse in table.id.unique()]


TABLES = {
    "rewarded or not": Table(
        "Tutorials/Photometry FLMM Guide Part I/binary.csv", "cs", ("3 s", "none"), -2, 25, (-1, 2.8)
    ),
    "short or long delay": Table(
        "Figures/Simulations/Simulation_Data/science_delay_sim_data.csv",
        "cue",
        ("3 s", "9 s"),
        -1,
        15.625,
        (-0.9, 4.9),
    ),
}


def _model(name: str) -> npl.Experiment:
    model = npl.Experiment.load(MODEL_FILE)
    if name != "circuit":
        task = model.task.replace(half_saturation=HALF_SATURATION * _MEAN_FITTED_REWARD, **FITTED_TASK)
        model = npl.Experiment(task, circuit={"rival": FITTED_CELLS})
    return npl.Experiment(
        model.task.replace(cues=_CUES, uncued=None),
        circuit=model.circuit_arguments,
        run={"timing": {"aftermath": 2}},
    )


def _by_cue(recording: npl.Recording, window: tuple[float, float]) -> xr.DataArray:
    signal = recording.psth("onset", window, _BIN).mean("unit")
    return signal.groupby(xr.DataArray(recording.trials.cue.to_numpy(), dims="trial", name="cue")).mean()


def run(args: argparse.Namespace) -> str:
    folder = args.data or Path(os.environ.get("NEUROPLAN_DATA", "."))
    figure, columns = panels.grid(len(TABLES), 1 + len(_MODELS))
    rows = []
    for row, (experiment, table) in enumerate(TABLES.items()):
        mice = table.mice(folder)
        odd, even = ([each.select(trials=slice(first, None, 2)) for each in mice] for first in (1, 0))
        traces = {"recorded": xr.concat([_by_cue(each, table.window) for each in even], "mouse")}
        for name in _MODELS:
            model = _model(name)
            options = {
                "engine": "rate",
                "record": npl.Record(neurons=0, regions=["VTA"]),
                "workers": args.workers,
            }
            sensors = [npl.Sensor.fit(model.replay(each, **options), each, table.window) for each in odd]
            cues = model.run(trials=2, conditions={"cue": table.cues}, **options)
            traces[name] = xr.concat([_by_cue(each.read(cues), table.window) for each in sensors], "mouse")
            scores = 1 - ((traces[name] - traces["recorded"]) ** 2).mean(["cue", "time"]) / traces[
                "recorded"
            ].var(["cue", "time"])
            rows.append(
                [experiment, name, f"{scores.mean():.2f}", " ".join(f"{each:.2f}" for each in scores.values)]
            )
        for column, each in zip(columns, traces.values(), strict=True):
            by_cue = {cue: each.sel(cue=cue).rename(mouse="trial") for cue in table.cues}
            panels.traces(column[row], by_cue, "s", "ΔF/F (%)", "Reward after", (-2, 6.5))
    panels.finish(columns, ["recorded", *_MODELS])
    npl.plots.save_figure(figure, args.out / "photometry.png", overwrite=True)
    return data_command.markdown([["experiment", "model", "mean score", "by mouse"], *rows])


if __name__ == "__main__":
    sys.exit(data_command.main(run, "photometry", __doc__))
