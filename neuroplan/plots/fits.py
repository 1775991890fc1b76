"""An animal beside its fitted circuit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neuroplan.study.fitting import summaries
from neuroplan.study.fitting.result import Fit

from .style import CONDITION_COLOURS, GREY, INK, legend, new_figure, plain, style_axes

CIRCUIT_COLOUR = CONDITION_COLOURS[3]
_SMOOTHING = 9
_MOST_TRIALS_SHOWN = 600
_PANEL = 2.5
"""Inches."""


def session_choices(ax: Axes, fit: Fit, trials: pd.DataFrame, session: str | None = None) -> Axes:
    """One session's first choices, with long ticks where they paid, and the circuit's chance of each."""
    chances = fit.probabilities(trials, session=session).iloc[:_MOST_TRIALS_SHOWN].reset_index(drop=True)
    shown, action = trials.iloc[:_MOST_TRIALS_SHOWN].reset_index(drop=True), chances.columns[0]
    made = shown["choice"].dropna().eq(action).astype(float)
    paid = shown.get("reward", pd.Series(0, shown.index)).fillna(0).gt(0)[made.index]
    edge, outwards = 1.1 * made - 0.05, 2 * made - 1
    ax.vlines(
        made.index,
        edge,
        edge + outwards * np.where(paid, 0.1, 0.04),
        np.where(paid, INK, GREY).tolist(),
        lw=0.5,
    )
    for label, shares, colour in (
        ("animal", made, INK),
        ("circuit", chances[action][made.index], CIRCUIT_COLOUR),
    ):
        ax.plot(shares.rolling(_SMOOTHING, 1, center=True).mean(), color=colour, linewidth=1, label=label)
    ax.set(yticks=[0, 0.5, 1], xlim=(0, len(shown)))
    legend(ax, loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2)
    return style_axes(ax, "Trial", f"Share of {action}", "One session")


def fit_summary(ax: Axes, table: pd.DataFrame, kind: str) -> Axes:
    """One kind of row of `Fit.summaries`: the animal with 95% intervals, and the circuit."""
    rows: Any = table.loc[kind]
    is_curve = kind not in (summaries.STAY, summaries.TIME)
    x = rows.index.astype(int) if is_curve else np.arange(len(rows))
    if is_curve:
        ax.plot(x, rows["circuit"], color=CIRCUIT_COLOUR, label="circuit")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    else:
        ax.bar(x, rows["circuit"], 0.6, color=(CIRCUIT_COLOUR, 0.45), label="circuit")
        ax.set_xticks(
            x, [each.replace(", ", "\n").replace(" reward", "").replace(" ", "\n") for each in rows.index]
        )
    up = 1.96 * rows["error"]
    down = up if "weight" in kind else np.minimum(up, rows["animal"])
    ax.errorbar(x, rows["animal"], [down, up], fmt="o", color=INK, ms=3, elinewidth=0.8, label="animal")
    if kind in (summaries.REWARD_WEIGHT, summaries.CHOICE_WEIGHT):
        ax.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    labels = {
        summaries.STAY: ("Last trial's reward", "Share of repeats", "Staying"),
        summaries.REVERSAL: ("Trials from a reversal", "Share of the new best", "Reversals"),
        summaries.REWARD_WEIGHT: ("Trials back", "Log odds of repeating", "Past rewards"),
        summaries.CHOICE_WEIGHT: ("Trials back", "Log odds of repeating", "Past choices"),
        summaries.TIME: (None, "Response time (s)", "Times"),
    }
    return style_axes(ax, *labels[kind])


def predicted_choices(ax: Axes, fit: Fit, session: str | None = None) -> Axes:
    """The share of choices of the first action, in tenths of the trials by the circuit's chance of it."""
    pairs = []
    for trials in fit.trials(session).values():
        chances = fit.probabilities(trials, session=session).iloc[:, 0]
        free = trials["choice"].notna() & chances.between(0, 1, "neither")
        pairs.append(
            pd.DataFrame({"chance": chances, "chosen": trials["choice"].eq(str(chances.name))})[free]
        )
    every = pd.concat(pairs, ignore_index=True).astype(float)
    tenths = every.groupby(np.ceil(10 * every["chance"].rank(pct=True)))
    ax.axline((0, 0), slope=1, color=CIRCUIT_COLOUR, linewidth=1)
    means = tenths.mean()
    ax.errorbar(
        means["chance"],
        means["chosen"],
        1.96 * tenths["chosen"].sem(),
        fmt="o",
        color=INK,
        ms=3,
        elinewidth=0.8,
    )
    return style_axes(ax, "Circuit's chance", f"Share of {chances.name}", "Choices")


def rivals(ax: Axes, table: pd.DataFrame) -> Axes:
    """The table of `Fit.rivals`: the circuit's lead over each, with its 95% interval."""
    others = table.drop(index="circuit")
    names = [plain(each) for each in others.index]
    ax.axvline(0, color=CIRCUIT_COLOUR, linewidth=1)
    ax.errorbar(
        others["circuit_lead"],
        names,
        xerr=1.96 * others["standard_error"],
        fmt="o",
        color=INK,
        ms=3,
        elinewidth=0.8,
    )
    ax.set_ylim(len(names) - 0.5, -0.5)
    return style_axes(ax, "Circuit's lead (nats a trial)", None, "Held-out choices")


def fit_overview(fit: Fit, session: str | None = None, table: pd.DataFrame | None = None) -> Figure:
    """A session's choices, and every summary that the task has. `table` is `fit.summaries(session)`, if you have it."""
    table = fit.summaries(session) if table is None else table
    panels: list[Callable[[Axes], Any]] = [partial(predicted_choices, fit=fit, session=session)]
    panels += [partial(fit_summary, table=table, kind=kind) for kind in table.index.unique("summary")]
    columns, learns = min(len(panels), 3), summaries.STAY in table.index.unique("summary")
    rows = -(-len(panels) // columns) + learns
    figure = new_figure(max(_PANEL * columns, 3), 0.85 * _PANEL * rows + 0.3)
    grid = figure.add_gridspec(rows, columns)
    if learns:
        session_choices(
            figure.add_subplot(grid[0, :]), fit, next(iter(fit.trials(session).values())), session
        )
    for number, draw in enumerate(panels):
        draw(ax := figure.add_subplot(grid[learns + number // columns, number % columns]))
    if not learns:
        ax.margins(y=0.3)
        legend(ax, loc="upper left")
    return figure
