"""Offer-value, chosen-value and action-value cells: a simulated one beside a recorded one, on the same trials.

On each side the cell shown is the one whose rate rises most clearly with the variable. The simulated one must
also fire at between half and twice the recorded one's rate.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

import neuroplan as npl
from analyses.framework import data_command
from analyses.recorded_cells import MODELS
from neuroplan.paradigms.juice import juice_variables
from neuroplan.plots.style import INK, legend, style_axes
from neuroplan.stats.design import thirds

_SHOWN, _RESPONSE, _BIN, _SMOOTHING = (-0.3, 1.0), (0.1, 0.6), 0.02, 0.04
_LEVELS = dict(
    zip(("low", "middle", "high"), map(to_hex, colormaps["viridis"]([0.8, 0.45, 0.0])), strict=True)
)
_TRIALS_IN_A_RASTER = 15
_UNITS_PER_POOL = 80


@dataclass(frozen=True)
class Kind:
    """A class of cell: its data set and region, the circuit's pool, and its variable followed by the rivals."""

    data: str
    region: str
    pool: str
    variables: Callable[[pd.DataFrame], pd.DataFrame]


def _juice(*order: str) -> Callable[[pd.DataFrame], pd.DataFrame]:
    return lambda trials: juice_variables(trials, "juice choices")[list(order)]


def _action_values(trials: pd.DataFrame) -> pd.DataFrame:
    """The values that the set's authors fitted."""
    return pd.DataFrame({"value of a": trials.value_a, "value of b": trials.value_b, "choice": trials.choice})


KINDS = {
    "offer value": Kind(
        "ofc-juice-choice", "OFC", "offer value (B)", _juice("offer B", "offer A", "chosen value")
    ),
    "chosen value": Kind(
        "ofc-juice-choice", "OFC", "chosen value", _juice("chosen value", "offer A", "offer B")
    ),
    "action value": Kind("two-step", "striatum", "action value (0, start, a)", _action_values),
}


@dataclass(frozen=True)
class Cell:
    source: str
    recording: npl.Recording
    variable: pd.Series[float]


def pair(kind: Kind, sessions: Sequence[npl.Recording], seed: int, workers: int | None) -> list[Cell]:
    """The recorded cell, and a unit of the set's model file as it replays that cell's session in spikes."""
    recorded = _clearest(
        "Recorded",
        kind,
        [each.select(region=kind.region) for each in sessions if kind.region in set(each.units.region)],
    )
    model = npl.Experiment.load(MODELS / f"{kind.data}.toml", {"circuit.cells": npl.CellVariety()})
    record = npl.Record(_UNITS_PER_POOL, labels=[kind.pool.partition(" (")[0]])
    run = model.replay(
        recorded.recording,
        until=_SHOWN[1] + 0.1,
        record=record,
        own_choices=False,
        seed=seed,
        workers=workers,
    )
    ours, theirs = (
        each.mean_activity("onset", _RESPONSE).mean("trial").to_numpy() for each in (run, recorded.recording)
    )
    alike = (run.units.pool == kind.pool) & (ours > theirs / 2) & (ours < theirs * 2)
    return [_clearest("Simulated", kind, [run.select(units=alike)]), recorded]


def _clearest(source: str, kind: Kind, sessions: Sequence[npl.Recording]) -> Cell:
    """By the partial correlation with the variable, among the cells that follow it more than its rivals."""
    tables = {each.metadata["session"]: kind.variables(each.trials) for each in sessions}
    names = list(map(str, next(iter(tables.values()))))
    given = {
        name: replace(each, trials=each.trials.assign(**table))
        for (name, table), each in zip(tables.items(), sessions, strict=True)
    }
    tuning = npl.tuning(list(given.values()), names, window=_RESPONSE, null="drift-model")
    r = tuning.pivot(index=["session", "unit"], columns="variable", values="r")
    session, unit = r.index[int((r[names[0]] - r[names[1:]].abs().max(axis=1)).argmax())]
    return Cell(source, given[session].select(units=[unit]), tables[session][names[0]])


def draw(cell: Cell, title: str, raster: Axes, course: Axes, tuning: Axes | None = None) -> None:
    recording, levels = cell.recording, thirds(cell.variable)
    spikes = recording.aligned_spikes(recording.units.index[0], "onset", _SHOWN)
    rates = recording.psth("onset", _SHOWN, _BIN)[:, :, 0]
    trains: list[ArrayLike] = []
    colours: list[str] = []
    for level, colour in reversed(_LEVELS.items()):
        trials = [trial for trial in spikes if levels[trial] == level]
        # Evenly through the session, and not picked by how they look.
        shown = trials[:: max(len(trials) // _TRIALS_IN_A_RASTER, 1)][:_TRIALS_IN_A_RASTER]
        trains, colours = trains + [spikes[trial] for trial in shown], colours + [colour] * len(shown)
        smooth = gaussian_filter1d(rates[trials].to_numpy(), _SMOOTHING / _BIN, axis=1)
        error = smooth.std(axis=0) / len(trials) ** 0.5
        npl.plots.psth(course, rates.time, smooth.mean(axis=0), error, colour=colour, label=level)
    npl.plots.raster(raster, trains, colour=colours, rows="Trials")
    raster.set(xlim=_SHOWN, xticks=[], yticks=[])
    raster.spines[["left", "bottom"]].set_visible(False)
    style_axes(
        raster, x="", title=f"{title.capitalize()}\n{cell.source.lower()} {recording.units.region.iloc[0]}"
    )
    course.set(xlim=_SHOWN, ylim=(0, None), xticks=[0, 0.5, 1])
    if tuning:
        by_value = (
            recording.mean_activity("onset", _RESPONSE)[:, 0]
            .to_series()
            .groupby(pd.qcut(cell.variable, 8, duplicates="drop"), observed=True)
        )
        values = [cell.variable[group.index].mean() for _, group in by_value]
        name = str(cell.variable.name)
        npl.plots.tuning_curve(
            tuning, values, by_value.mean(), by_value.sem(), variable=name[0].upper() + name[1:], colour=INK
        )
        tuning.set_ylim(bottom=0)


def figure_of(pairs: dict[str, list[Cell]], rows: int) -> Figure:
    """A column for each cell: its raster, its rates, and with three rows its tuning curve."""
    cells = [(name, cell) for name, both in pairs.items() for cell in both]
    figure = npl.plots.new_figure(max(1.8 * len(cells), 5.5), 1.7 * rows)
    axes = figure.subplots(rows, len(cells))
    for (name, cell), column in zip(cells, axes.T, strict=True):
        draw(cell, name, *column)
    for ax in axes[:, 1:].flat:
        ax.set_ylabel("")
    legend(axes[1, -1], title="Value", loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1)
    return figure


def run(args: argparse.Namespace) -> str:
    sets = {name: npl.datasets.load(name, args.data) for name in {kind.data for kind in KINDS.values()}}
    pairs = {name: pair(kind, sets[kind.data], args.seed, args.workers) for name, kind in KINDS.items()}
    for name, both in pairs.items():
        figure = npl.plots.letter_panels(figure_of({name: both}, 3))
        npl.plots.save_figure(figure, args.out / f"{name.replace(' ', '_')}.png", overwrite=True)
    npl.plots.save_figure(figure_of(pairs, 2), args.out / "cells.png", overwrite=True)
    rows = [[name, *(cell.recording.units.index[0] for cell in both)] for name, both in pairs.items()]
    return data_command.markdown([["", "simulated", "recorded"], *rows])


if __name__ == "__main__":
    sys.exit(data_command.main(run, "cells.single_cells", __doc__))
