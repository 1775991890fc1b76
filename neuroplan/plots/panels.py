"""The panels of a comparison. Each draws one of its tables, simulated in colour and recorded in black."""

from dataclasses import fields
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from neuroplan.stats.psychometrics import ChoiceFit

from .activity import psth, tuning_curve
from .behaviour import choice_curve
from .style import (
    CONDITION_COLOURS,
    GREY,
    INK,
    REGION_COLOURS,
    leave_room,
    legend,
    plain,
    shortened,
    style_axes,
)


def simulated_colour(region: str) -> str:
    """Never grey, which would pass for the recorded cells' black."""
    return REGION_COLOURS.get(region, CONDITION_COLOURS[3])


def choices(ax: Axes, curves: pd.DataFrame, fits: pd.DataFrame, colour: str) -> None:
    """Every session's fit in grey, and the points of the session with the median relative value."""
    sessions = curves.groupby(["source", "session"])
    for source, rows in fits.groupby("source"):
        ranked = rows.sort_values("relative_value").to_dict("records")
        for rank, row in enumerate(ranked):
            fit = ChoiceFit(**{each.name: row[each.name] for each in fields(ChoiceFit)})
            curve = sessions.get_group((source, row["session"]))
            if rank == len(ranked) // 2:
                label = f"{source}, equal at {fit.relative_value:.1f}:1"
                choice_curve(ax, curve, fit, colour=_colour(source, colour), label=label)
            else:
                offered = np.extract(np.isfinite(ratios := curve["log_ratio"].to_numpy()), ratios)
                grid = np.linspace(offered.min(), offered.max())
                ax.plot(np.exp(grid), fit.predict(grid), color=GREY, alpha=0.25, linewidth=0.5, zorder=1)
    # Room for the legend, which no curve can then cross.
    ax.set(ylim=(-0.04, 1.35), yticks=[0, 0.5, 1])
    style_axes(ax, title="Choices" + " (grey: other sessions)" * bool(fits["source"].duplicated().any()))
    legend(ax, loc="upper left", borderaxespad=0)


def class_shares(ax: Axes, classes: pd.DataFrame, colour: str) -> None:
    """The share of units in each class; the pale part of a bar has a negative sign."""
    labels = pd.Index(dict.fromkeys(classes["label"]))
    sources = classes.groupby("source", sort=False)
    height = 0.8 / len(sources)
    for number, (source, rows) in enumerate(sources):
        y = labels.get_indexer(rows["label"]) + height * (number + 0.5) - 0.4
        share, total, ink = rows["share"], rows["units"].sum(), _colour(source, colour)
        errors = np.abs([share - rows["low"], rows["high"] - share])
        ax.barh(y, share, 0.9 * height, fc=(ink, 0.35), xerr=errors, error_kw={"lw": 0.7, "ecolor": GREY})
        ax.barh(y, share - rows["negative"] / total, 0.9 * height, color=ink, label=f"{source} ({total})")
    name_rows(ax, labels)
    ax.set_ylim(top=-0.5 - 0.17 * len(sources) * len(labels))
    style_axes(ax, "Share of units (pale: negative sign)", title="Classes")
    legend(ax, loc="upper right", borderaxespad=0)


def model_values(ax: Axes, table: pd.DataFrame, column: str, colour: str, label: str, title: str) -> None:
    """A value for each model with its interval, and a dashed line at the ceiling (1 unless listed)."""
    models = table[table["model"] != "ceiling"]
    for y, (_, row) in enumerate(models.iterrows()):
        ink = colour if row["model"].startswith("circuit") else INK
        bounded = np.isfinite([row["low"], row["high"]]).all()
        ax.plot([row["low"], row["high"]], [y, y], color=ink, linewidth=1)
        ax.plot(row[column], y, "o", color=ink, markersize=5, markerfacecolor=ink if bounded else "white")
    ax.axvline(0, color=GREY, linewidth=0.5)
    ceiling = [*table.loc[table["model"] == "ceiling", column], 1][0]
    if np.isfinite(ceiling):
        ax.axvline(ceiling, color=GREY, linestyle="--", linewidth=0.8)
        label += " (dashed: ceiling)"
    name_rows(ax, pd.Index(models["model"]))
    unbounded = "\n(open: too little signal for an interval)" * (not np.isfinite(models["high"]).all())
    style_axes(ax, label + unbounded, title=title)


def firing(ax: Axes, cells: pd.DataFrame, colour: str) -> None:
    """Each unit's Fano factor against its rate."""
    shown = cells[(cells["rate"] > 0) & (cells["fano"] > 0)]
    for source, rows in shown.groupby("source"):
        size = float(np.clip(60 / np.sqrt(len(rows)), 2, 4))
        ink = _colour(source, colour)
        ax.plot(rows["rate"], rows["fano"], "o", color=ink, markersize=size, alpha=0.5, markeredgewidth=0)
    ax.axhline(1, color=GREY, linewidth=0.5)
    ax.set_xscale("log", base=10 if shown["rate"].max() > 100 * shown["rate"].min() else 2)
    ax.set_yscale("log", base=2)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:.3g}")
    # Out to the powers of two around the data, so that there are ticks however alike the units are.
    for set_limits, values in ((ax.set_xlim, shown["rate"]), (ax.set_ylim, shown["fano"])):
        set_limits(2 ** np.floor(np.log2(values.min()) - 0.1), 2 ** np.ceil(np.log2(values.max()) + 0.1))
    style_axes(ax, "Rate (Hz)", "Fano factor", "Rates and variability")


def class_course(ax: Axes, rows: pd.DataFrame, colour: str, event: str) -> None:
    """One class's tuning over time, scaled to its peak so that the shapes can be compared."""
    ax.axhline(0, color=GREY, linewidth=0.5)
    ax.axvline(0, color=GREY, linewidth=0.5)
    for source, own in rows.groupby("source"):
        peak = own["peak"].iloc[0]
        label, ink = f"{own['units'].max()} {source}, peak {peak:.2f} SD", _colour(source, colour)
        psth(ax, own["time"], own["slope"] / peak, own["error"] / peak, colour=ink, label=label, event=event)
    leave_room(ax, 0.14 * rows["source"].nunique())
    style_axes(ax, y="Slope / peak slope")
    legend(ax, loc="upper right", handlelength=1, labelspacing=0.1, borderaxespad=0)


def class_curve(ax: Axes, rows: pd.DataFrame, colour: str) -> None:
    """One class's mean tuning curve."""
    for source, own in rows.groupby("source"):
        ink = _colour(source, colour)
        tuning_curve(
            ax, own["level"], own["rate"], own["error"], variable="Least to most preferred", colour=ink
        )
    style_axes(ax, y="Rate (z)")


def responses(ax: Axes, rows: pd.DataFrame, by: str, order: pd.Index, event: str) -> None:
    """The population's rate over time for each value of `by`, from the first in `order` (light) to the last."""
    shades = dict(zip(order, colormaps["viridis"](np.linspace(0.9, 0, len(order))), strict=True))
    for value, trace in rows.groupby(by):
        psth(
            ax,
            trace["time"],
            trace["rate"],
            colour=shades[value],
            label=shortened(value),
            event=event,
            linewidth=1,
        )
    if len(order) <= 10:
        legend(
            ax,
            title=plain(sentence(by)),
            handlelength=1,
            labelspacing=0.2,
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )


def phase_changes(ax: Axes, rows: pd.DataFrame, colour: str, by: str, split: str) -> None:
    """The change from baseline in one phase against the column `by`, dashed where `split` holds."""
    sizes = pd.Index(sorted(rows[by].unique()))
    ax.axhline(0, color=GREY, linewidth=0.5)
    for (source, holds), each in rows.groupby(["source", split]):
        style: dict[str, Any] = {"linestyle": "--", "markerfacecolor": "white"} if holds else {}
        x, variable = sizes.get_indexer(each[by]), f"{sentence(by)} (dashed: {split})"
        tuning_curve(
            ax, x, each["change"], each["error"], variable=variable, colour=_colour(source, colour), **style
        )
    ax.set_xticks(range(len(sizes)), [plain(shortened(size)) for size in sizes])
    style_axes(ax, y="Change from baseline (Hz)")


def condition(column: str, value: object) -> str:
    """A column's value in words, such as "side left", "lit" or "not lit"."""
    if isinstance(value, bool | np.bool_):
        return column if value else f"not {column}"
    return f"{column} {value}"


def sentence(name: object) -> str:
    """A name as a short label, with a capital letter."""
    text = shortened(name).replace("_", " ")
    return text[:1].upper() + text[1:]


def name_rows(ax: Axes, names: pd.Index) -> None:
    ax.set_yticks(range(len(names)), [plain(fill(shortened(name), 18)) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)


def _colour(source: object, colour: str) -> str:
    return colour if source == "simulated" else INK
