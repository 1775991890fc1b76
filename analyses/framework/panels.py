"""The analyses' figures: a column of panels for each level."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

import neuroplan as npl
from analyses.framework.estimates import Estimate, mean, proportion
from neuroplan.plots.style import CONDITION_COLOURS, GREY, LABEL_SIZE, legend, style_axes

COLOURS = CONDITION_COLOURS
PROBABILITY = (-0.03, 1.06)
_MOST_POINTS = 100


def grid(rows: int, columns: int) -> tuple[Figure, list[list[Axes]]]:
    figure = npl.plots.new_figure(2.15 * columns + 1.6, 1.85 * rows + 0.4)
    axes = figure.subplots(rows, columns, squeeze=False)
    for ax in axes.flat:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    return figure, axes.T.tolist()


def finish(columns: Sequence[Sequence[Axes]], headings: Sequence[str]) -> None:
    """Head each column, and give each row one legend, with the title of its panels."""
    for row in zip(*columns, strict=True):
        title = row[-1].get_title("left")
        legend(row[-1], title=title or None, loc="center left", bbox_to_anchor=(1, 0.5), alignment="left")
        labels = [ax.get_ylabel() for ax in row]
        for index, ax in enumerate(row):
            ax.set_title("", loc="left")
            if index and labels[index] == labels[index - 1]:
                ax.set_ylabel("")
    for column, heading in zip(columns, headings, strict=True):
        column[0].set_title(heading, fontsize=LABEL_SIZE, fontweight="bold")


def traces(
    ax: Axes,
    signals: Mapping[str, xr.DataArray],
    unit: str,
    y: str = "Probability",
    title: str = "",
    limits: tuple[float, float] | None = PROBABILITY,
) -> None:
    """Each signal's mean over trials, for as long as half of them last."""
    for index, (name, signal) in enumerate(signals.items()):
        shown = signal.mean("trial").where(signal.notnull().mean("trial") >= 0.5)
        if unit == "s":
            shown = shown.coarsen(time=1 + len(shown) // _MOST_POINTS, boundary="trim").reduce(np.mean)
        # Dashes keep a trace visible when it lies on another.
        dashes = "-" if index % 2 == 0 else (0, (4, 1.5))
        ax.plot(shown.time, shown, label=name, color=COLOURS[index], linestyle=dashes, linewidth=1.3)
    label(ax, f"Time ({unit})", y, limits, title)


def points(ax: Axes, estimates: Mapping[Any, Estimate], name: str | None = None, **marks: Any) -> None:
    """Estimates with their intervals, in the next colour."""
    errors = [[max(each.value - each.low, 0), max(each.high - each.value, 0)] for each in estimates.values()]
    look = {"color": COLOURS[len(ax.containers)], "marker": "o", "markersize": 3, "linewidth": 1, **marks}
    values = [each.value for each in estimates.values()]
    ax.errorbar(list(estimates), values, list(zip(*errors, strict=True)), label=name, **look)


def means(
    ax: Axes, values: pd.Series[Any], by: pd.Series[Any], name: str | None = None, **marks: Any
) -> None:
    """The mean of the values, or the share that is true, at each level of `by`."""
    estimate = proportion if values.dtype == bool else mean
    points(ax, {key: estimate(group) for key, group in values.groupby(by, observed=True)}, name, **marks)


def reference(ax: Axes, y: float) -> None:
    ax.axhline(y, color=GREY, linewidth=0.6, zorder=0)


def label(ax: Axes, x: str, y: str, limits: tuple[float, float] | None = None, title: str = "") -> None:
    if limits:
        ax.set_ylim(limits)
    style_axes(ax, x, y, title)
