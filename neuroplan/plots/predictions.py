"""Panels for a paper, from a `Comparison`: scores, a cell with the circuit's prediction, and the mapping."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from neuroplan.errors import NeuroplanError, require_name
from neuroplan.stats.prediction.scoring import ALL_REGIONS
from neuroplan.study.comparison.results import Comparison

from . import panels
from .activity import time_label
from .style import GREY, INK, leave_room, legend, plain, region_colour, shortened, style_axes

_GAP = 2
"""Bins between one event's window and the next."""


def scores(ax: Axes, result: Comparison, region: str | None = None, *, transfer: bool = False) -> Axes:
    """Each model's held-out score in a region, by default the first; or its score in `transfer`."""
    region, table = _of_region(result, "transfer" if transfer else "scores", region)
    title = f"{region}: {'transfer' if transfer else 'held-out score'}"
    panels.model_values(ax, table, "score", panels.simulated_colour(region), "Score", title)
    return ax


def prediction(ax: Axes, result: Comparison, region: str | None = None, rank: int = 0) -> Axes:
    """A cell's mean rates ± one standard error (bands), and the circuit's held-out prediction of them (lines).

    `rank` is 0, 1 or 2, among the region's cells in the order of how much of them the circuit explains.
    """
    region, table = _of_region(result, "predictions", region)
    units = table["unit"].unique()
    unit = units[require_name("rank", rank, range(len(units)), "prediction")]
    rows = table[table["unit"] == unit]
    levels, width = rows["level"].unique(), result.settings["bin"]
    shades = dict(zip(levels, colormaps["viridis"](np.linspace(0.8, 0, len(levels))), strict=True))
    zeros, ticks, end = {}, [], None
    for event, window in rows.groupby("event", sort=False):
        zeros[event] = 0.0 if end is None else end + _GAP * width - window["time"].min()
        end = zeros[event] + window["time"].max()
        halves = np.arange(np.ceil(2 * window["time"].min()), 2 * window["time"].max())
        ticks += [zeros[event] + each / 2 for each in halves]
        for level, trace in window.groupby("level", sort=False):
            x, label = zeros[event] + trace["time"], plain(level) if len(zeros) == 1 else None
            low, high = trace["rate"] - trace["error"], trace["rate"] + trace["error"]
            if len(trace) > 1:
                ax.fill_between(x, low, high, color=shades[level], alpha=0.3, linewidth=0)
            else:
                ax.vlines(x, low, high, color=shades[level], alpha=0.3, linewidth=12)
            ax.plot(x, trace["predicted"], "-" if len(trace) > 1 else "o", color=shades[level], label=label)
        ax.axvline(zeros[event], ymax=0.75, color=GREY, linewidth=0.5, zorder=0)
    if len(zeros) > 1:
        ax.set_xticks(list(zeros.values()), [plain(event).replace("_", " ") for event in zeros])
        ax.set_xticks(ticks, minor=True)
    leave_room(ax, 0.35)
    name = plain(panels.sentence(rows["variable"].iloc[0]))
    legend(ax, title=name, loc="upper center", ncols=4, handlelength=1, columnspacing=0.8, borderaxespad=0)
    time = time_label(str(next(iter(zeros)))) if len(zeros) == 1 else "Time (a tick every 0.5 s)"
    key = "Bands: recorded ± SEM. Lines: circuit"
    return style_axes(
        ax, f"{time}\n{key}", result.settings["activity"], f"{region} cell {shortened(unit, 24)}"
    )


def mapping(ax: Axes, result: Comparison, region: str | None = None) -> Axes:
    """How well each of the circuit's regions predicts a recorded one alone, and what it adds to the others."""
    region, table = _of_region(result, "mapping", region)
    names = pd.Index(table["circuit_region"])
    colours = [INK if name == ALL_REGIONS else region_colour(name) for name in names]
    ax.barh(range(len(names)), table["alone"], 0.7, color=colours, alpha=0.35)
    ax.barh(range(len(names)), table["adds"], 0.7, color=colours)
    ax.hlines(range(len(names)), table["alone_low"], table["alone_high"], color=GREY, linewidth=0.7)
    ax.axvline(0, color=GREY, linewidth=0.5)
    panels.name_rows(ax, names)
    return style_axes(
        ax, "Score alone (pale) and added (dark)", "Circuit's pools", f"Recorded {region}: mapping"
    )


def named_region(result: Comparison, region: str | None) -> str:
    """One that was compared, by default the first."""
    return result.regions[
        0 if region is None else require_name("region", region, result.regions, "comparison")
    ]


def _of_region(result: Comparison, name: str, region: str | None) -> tuple[str, pd.DataFrame]:
    region = named_region(result, region)
    table = result.of_region(name, region)
    if table.empty:
        advice = (
            "the circuit explains none of its cells"
            if name == "predictions"
            else f"give `compare` its `{name}`"
        )
        raise NeuroplanError(f"this comparison has no {name} for {region}; {advice}")
    return region, table
