"""Plots of behaviour: choice curves and response times."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from neuroplan.stats.psychometrics import ChoiceFit

from .style import GREY, INK, condition_colour, legend, plain, style_axes


def choice_curve(
    ax: Axes,
    curve: pd.DataFrame,
    fit: ChoiceFit | None = None,
    *,
    x: str | None = None,
    option: str | None = None,
    colour: str = INK,
    label: str | None = None,
    **marks: Any,
) -> Axes:
    """A table of choices, such as `stats.choice_curve` gives, with its intervals and fit.

    `x` is the table's first column unless named. A `log_ratio` of two amounts goes on a logarithmic axis,
    where forced choices have no place. The table's `attrs` may name the `evidence` and the `option`.
    """
    is_ratio = x is None and "log_ratio" in curve
    column = "log_ratio" if is_ratio else x or str(curve.columns[0])
    shown = curve[curve["proportion"].notna() & ~curve[column].isin([-np.inf, np.inf])]
    position = np.exp if is_ratio else np.asarray
    share = shown["proportion"]
    ax.axhline(0.5, color=GREY, linewidth=0.5, zorder=0)
    ax.errorbar(
        position(shown[column]),
        share,
        np.abs([share - shown["low"], shown["high"] - share]),
        color=colour,
        label=label and plain(label),
        **{"marker": "o", "markersize": 4, "elinewidth": 0.8, "linestyle": "" if fit else "-", **marks},
    )
    if fit:
        grid = np.linspace(shown[column].min(), shown[column].max(), 200)
        ax.plot(position(grid), fit.predict(grid), color=colour, linewidth=1.2)
    ax.set_ylim(-0.04, 1.04)
    if is_ratio:
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter(lambda ratio, _: f"{ratio:g}:1" if ratio >= 1 else f"1:{1 / ratio:g}")
        ax.xaxis.set_minor_locator(NullLocator())
    name = curve.attrs.get("evidence") if x is None else None
    name, option = name or column.replace("_", " ").capitalize(), option or curve.attrs.get("option")
    return style_axes(ax, name, f"Share of choices of {option}" if option else "Share of choices")


def response_times(
    ax: Axes, trials: pd.DataFrame, *, by: str | None = "choice", bins: int | ArrayLike = 30
) -> Axes:
    """Histograms of `rt`, one for each value of `by`. The legend counts the undecided trials."""
    timed = trials[trials["rt"].notna()]
    edges = np.histogram_bin_edges(timed["rt"].to_numpy(float), bins)
    groups = timed.groupby(by, observed=True) if by else [("", timed)]
    for index, (name, group) in enumerate(groups):
        colour = condition_colour(index)
        label = f"{plain(name)} ({len(group)})" if by else None
        ax.hist(group["rt"], list(edges), histtype="stepfilled", fc=(colour, 0.3), ec=colour, label=label)
    if len(timed) < len(trials):
        ax.plot([], [], " ", label=f"undecided ({len(trials) - len(timed)})")
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    # Room above the bars for the legend.
    ax.margins(y=0.14 * len(ax.get_legend_handles_labels()[0]))
    legend(ax, loc="upper right")
    return style_axes(ax, "Response time (s)", "Trials")
