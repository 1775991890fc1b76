"""One figure for a whole recording: a typical trial's spikes and rates, and every trial's choice and time."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neuroplan.circuit.form import TERMINALS
from neuroplan.errors import require_count, require_type
from neuroplan.paradigms.outcomes import (
    choice_table,
    has_choices,
    interventions_of,
    precisions,
    typical_trial,
)
from neuroplan.paradigms.registry import paradigm_of
from neuroplan.plots.activity import raster, time_label
from neuroplan.plots.behaviour import choice_curve, response_times
from neuroplan.plots.style import (
    CONDITION_COLOURS,
    GREY,
    LABEL_SIZE,
    REGION_COLOURS,
    SMALL_SIZE,
    new_figure,
    plain,
    region_colour,
    shortened,
    style_axes,
)
from neuroplan.recording.recording import Recording

_FEATURED = ("policy", "offer value", "action value", "response", "projected state", "state", "precision")
_MOST_UNITS, _MOST_POOLS, _MOST_CHOICES, _MOST_NAMED_EVENTS = 40, 4, 6, 7
_MOST_GAMES = 50
_BIN = 0.05


def overview(recording: Recording, trial: int | None = None) -> Figure:
    """Rasters by region and pool rates on one trial, beside all choices and times.

    By default the trial is a typical one, among those with an intervention if there are any. Its window is shaded.
    """
    require_type("overview", recording, Recording)
    trials, interventions = recording.trials, interventions_of(recording)
    acted = trials[[each["column"] for each in interventions]].any(axis=1)
    trial = (
        typical_trial(trials[acted] if acted.any() else trials)
        if trial is None
        else require_count("trial", trial, least=0, most=len(trials) - 1)
    )
    one = recording.select(trials=[trial], units=~recording.is_signal)
    event = "onset" if "onset" in one.events else "start"
    zero = one.event_times(event)[0]
    events = {name: one.event_times(name)[0] - zero for name in one.events}
    window = events.pop("start"), events.pop("stop")
    acting = [each for each in interventions if trials.at[trial, each["column"]]]
    spans = [_span(each, events, window) for each in acting if each["window"] or each["event"]]
    which = f"trial {trial}" + "".join(f", with {plain(each['column'])}" for each in acting[:2])
    events = {
        name: time for name, time in sorted(events.items(), key=lambda each: each[1]) if np.isfinite(time)
    }

    has_rates = one.rates is not None and one.pools is not None
    regions = _in_order(one.pools.region) if one.pools is not None and has_rates else []
    has_behaviour = "choice" in trials or not (len(one.units) or regions)
    figure = new_figure(10.5 if len(one.units) and regions else 7.0, 6.2)
    # Fixed margins: constrained layout would draw this many axes twice, which takes longer than the simulation.
    figure.set_layout_engine("none")
    widths = [1.0] * bool(len(one.units)) + [1.25] * bool(regions) + [0.7] * has_behaviour
    grid = figure.add_gridspec(
        1,
        len(widths),
        width_ratios=widths,
        left=0.075,
        right=0.985 if has_behaviour else 0.94,
        top=0.87,
        bottom=0.08,
        wspace=0.3,
    )
    timed: list[Axes] = []
    if len(one.units):
        timed.append(_spikes_by_region(figure.add_subplot(grid[0]), one, event, window))
        _name_events(timed[0], window, events, f"Spikes on {which}")
    if regions:
        rows = grid[-1 - has_behaviour].subgridspec(
            len(regions), 2, width_ratios=[1, 0.4], hspace=0.22, wspace=0
        )
        axes = [figure.add_subplot(rows[row, 0]) for row in range(len(regions))]
        _pool_rates(axes, regions, one, window)
        _name_events(axes[0], window, events, f"Pool rates on {which}")
        timed += axes
    for ax in timed:
        ax.set_xlim(*window)
        for span in spans:
            ax.axvspan(*span, color=GREY, alpha=0.2, linewidth=0, zorder=0)
        ax.vlines(
            list(events.values()), 0, 1, GREY, linewidth=0.5, transform=ax.get_xaxis_transform(), zorder=0
        )
    if has_behaviour:
        column = grid[-1].subgridspec(2, 1, hspace=0.45)
        _behaviour(figure.add_subplot(column[0]), figure.add_subplot(column[1]), recording)
    return figure


def _span(intervention: dict[str, Any], events: dict[str, float], trial: tuple[float, float]) -> list[float]:
    """An intervention's window in the trial. An edge that is not given is the trial's own."""
    event = (intervention["event"] or "onset").removesuffix("_time")
    edges = zip(intervention["window"] or (0, None), trial, strict=True)
    return [limit if edge is None else events.get(event, trial[0]) + edge for edge, limit in edges]


def _in_order(regions: pd.Series[Any]) -> list[str]:
    present = set(regions)
    return [region for region in dict.fromkeys([*REGION_COLOURS, *regions]) if region in present]


def _name_events(ax: Axes, window: tuple[float, float], events: dict[str, float], title: str) -> None:
    ax.annotate(
        title, (0, 1), (0, 42), "axes fraction", "offset points", fontsize=LABEL_SIZE, annotation_clip=False
    )
    if len(events) > _MOST_NAMED_EVENTS:
        events = {name: time for name, time in events.items() if not name[-1].isdigit()}
    # A name takes the lowest line on which it has room.
    gap, latest = (window[1] - window[0]) / 5, np.full(4, -np.inf)
    for name, time in events.items():
        level = int(np.maximum(latest, time - gap).argmin())
        latest[level] = time
        place = ax.get_xaxis_transform()
        ax.annotate(
            plain(name.replace("_", " ")),
            (time, 1),
            (0, 2 + 9 * level),
            place,
            "offset points",
            ha="center",
            fontsize=7,
        )


def _spikes_by_region(ax: Axes, one: Recording, event: str, window: tuple[float, float]) -> Axes:
    trains: list[Any] = []
    colours, middles = [], {}
    for region in _in_order(one.units.region):
        names = one.units.index[one.units.region == region]
        names = names[np.unique(np.linspace(0, len(names) - 1, _MOST_UNITS).astype(int))]
        middles[plain(region)] = len(trains) + len(names) / 2
        trains += [one.aligned_spikes(name, event, window).get(0, []) for name in names] + [[]] * 2
        colours += [region_colour(region)] * (len(names) + 2)
    raster(ax, trains, colour=colours, event=event, rows="")
    ax.set_yticks(list(middles.values()), list(middles))
    ax.tick_params(axis="y", length=0)
    return ax


def _pool_rates(axes: list[Axes], regions: list[str], one: Recording, window: tuple[float, float]) -> None:
    if one.rates is None or one.pools is None:
        return
    native = float(np.diff(one.rates.time[:2]).max(initial=0))
    rates = one.pool_rates("onset", window, min(max(_BIN, native), window[1] - window[0]))[0]
    for ax, region in zip(axes, regions, strict=True):
        beside = partial(ax.annotate, xy=(1, 1), xycoords=ax, textcoords="offset points", size=7, va="top")
        pools = one.pools[one.pools.region == region]
        label = next((each for each in _FEATURED if (pools.label == each).any()), pools.label.iloc[0])
        mean = rates.sel(pool=pools.index[pools.label == label]).mean("time").to_series()
        # The most active, in the order of the plan, so that an action keeps its colour from panel to panel.
        shown = (
            pools[pools.index.isin(mean.nlargest(_MOST_POOLS).index)].sort_values("step", kind="stable").index
        )
        for index, pool in enumerate(shown):
            name = plain(shortened(pool.removeprefix(label).strip(" ()") or label, 22))
            colour = region_colour(region) if len(shown) == 1 else CONDITION_COLOURS[index]
            ax.plot(rates.time, rates.sel(pool=pool), color=colour, linewidth=1.1)
            if len(shown) > 1:
                beside(name, xytext=(4, -7.5 * (index + 1)), color=colour)
        title = label if region == TERMINALS else f"{region} {label}"
        beside(plain(title), xytext=(4, 0), color=region_colour(region), weight="bold")
        ax.set_ylim(bottom=0)
        ax.yaxis.set_major_locator(MaxNLocator(2, min_n_ticks=2))
        ax.xaxis.set_visible(ax is axes[-1])
        style_axes(ax)
    style_axes(axes[len(axes) // 2], y="Rate (Hz)")
    style_axes(axes[-1], time_label("onset"))


def _behaviour(upper: Axes, lower: Axes, recording: Recording) -> None:
    trials, paradigm = recording.trials, paradigm_of(recording)
    if not has_choices(trials):
        upper.text(0.5, 0.5, f"None of {len(trials):,} trials\nwas decided", ha="center", fontsize=LABEL_SIZE)
        upper.set_axis_off()
    elif paradigm and paradigm.choice_curve:
        style_axes(
            choice_curve(upper, paradigm.choice_curve(trials)), title=f"Choices on {len(trials):,} trials"
        )
    else:
        table = choice_table(trials).head(_MOST_CHOICES)
        upper.barh(table.index, table.share, 0.35, color=CONDITION_COLOURS[0])
        for row, (name, share) in enumerate(zip(table.iloc[:, 0], table.share, strict=True)):
            upper.text(
                0.01, row - 0.22, f"{plain(shortened(str(name), 28))} ({share:.0%})", fontsize=SMALL_SIZE
            )
        upper.set(xlim=(0, 1), ylim=(max(len(table), 3) - 0.6, -0.7), yticks=[])
        what = "Outcomes of" if "outcome" in table else "Choices on"
        style_axes(upper, "Share of trials", title=f"{what} {len(trials):,} trials")
    if precisions(trials).shape[1]:
        precision = precisions(trials).head(_MOST_GAMES).to_numpy().T
        lower.plot(
            np.arange(len(precision)) + 1, precision, color=region_colour("VTA"), alpha=0.4, linewidth=0.7
        )
        lower.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        style_axes(lower, "Step", "Precision", f"The first {precision.shape[1]} trials")
    elif "rt" in trials and trials.rt.notna().any():
        style_axes(
            response_times(lower, trials, by="choice" if "choice" in trials else None),
            title="Time to the first choice",
        )
    else:
        lower.set_axis_off()
