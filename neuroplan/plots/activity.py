"""Plots of neural activity: rasters, PSTHs and tuning curves."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .style import GREY, INK, plain, style_axes


def time_label(event: str) -> str:
    """The label of a time axis that starts at `event`."""
    return f"Time from {event.removesuffix('_time').replace('_', ' ')} (s)"


def raster(
    ax: Axes,
    spikes: Iterable[ArrayLike],
    *,
    colour: str | Sequence[str] = INK,
    event: str = "onset",
    rows: str = "Trial",
) -> Axes:
    """A row of ticks for each array of spike times, the first on top, in one colour or one a row."""
    trains = [np.asarray(train, float) for train in spikes]
    row = np.repeat(np.arange(len(trains)), [len(train) for train in trains])
    colours = np.broadcast_to(colour, len(trains))
    times = np.concatenate([np.empty(0), *trains])
    # Tens of thousands of ticks would make a vector file slow to open.
    look: dict[str, Any] = {"linewidth": 0.6, "solid_capstyle": "butt", "rasterized": len(row) > 20_000}
    for each in dict.fromkeys(colours.tolist()):
        # One broken line for each colour draws far faster than a line for each spike.
        own = (colours == each)[row]
        ax.plot(times[own].repeat(3), (row[own, None] + [-0.45, 0.45, np.nan]).ravel(), color=each, **look)
    ax.set_ylim(max(len(trains), 1) - 0.5, -0.5)
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return style_axes(ax, time_label(event), rows)


def psth(
    ax: Axes,
    time: ArrayLike,
    rate: ArrayLike,
    error: ArrayLike | None = None,
    *,
    colour: Any = INK,
    label: str | None = None,
    event: str = "onset",
    **line: Any,
) -> Axes:
    """A rate against time, within a band of ± `error`. Call it again to add a trace."""
    mean = np.asarray(rate, float)
    if not ax.lines:
        ax.axvline(0, color=GREY, linewidth=0.5, zorder=0)
    ax.plot(time, mean, color=colour, label=label and plain(label), **{"linewidth": 1.4, **line})
    if error is not None:
        half = np.asarray(error, float)
        ax.fill_between(np.asarray(time), mean - half, mean + half, color=colour, alpha=0.2, linewidth=0)
    return style_axes(ax, time_label(event), "Rate (Hz)")


def tuning_curve(
    ax: Axes,
    values: ArrayLike,
    rate: ArrayLike,
    error: ArrayLike | None = None,
    *,
    variable: str,
    colour: str = INK,
    label: str | None = None,
    **marks: Any,
) -> Axes:
    """Mean rates ± `error` against the values (numbers or names) of a variable."""
    ax.errorbar(
        values,
        rate,
        error,
        color=colour,
        label=label and plain(label),
        **{"marker": "o", "markersize": 4, "linewidth": 1.2, "elinewidth": 0.8, **marks},
    )
    return style_axes(ax, variable, "Rate (Hz)")
