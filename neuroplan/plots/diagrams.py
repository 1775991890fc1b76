"""Drawings of a task's graph and of a compiled circuit's regions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from neuroplan.circuit.form import Circuit
from neuroplan.errors import require_count
from neuroplan.plots.style import CONDITION_COLOURS, GREY, INK, SMALL_SIZE, legend, plain, region_colour
from neuroplan.tasks.task import Task

MOST_NODES = 150
_REGION_PLACES = {
    "DLPFC": (0.5, 0.88),
    "premotor": (0.87, 0.8),
    "MTL": (0.87, 0.25),
    "OFC": (0.52, 0.17),
    "striatum": (0.42, 0.58),
    "VTA": (0.04, 0.58),
    "SN": (0.2, 0.36),
    "RMTg": (0.12, 0.1),
    "terminals": (0.13, 0.88),
}
Point = tuple[float, float]


def _node(ax: Axes, place: Point, text: str, colour: str, fill: float) -> Any:
    box = {"boxstyle": "round,pad=0.45", "edgecolor": colour, "facecolor": (colour, fill)}
    return ax.text(
        *place, plain(text), ha="center", va="center", fontsize=SMALL_SIZE, bbox=box
    ).get_bbox_patch()


def _arrow(ax: Axes, start: tuple[Point, Any], end: tuple[Point, Any], bend: float, **style: Any) -> None:
    ends = {"patchA": start[1], "patchB": end[1], "connectionstyle": f"arc3,rad={bend}"}
    # Above the text in the drawing order, so that the boxes have their size by the time arrows stop at them.
    ax.add_artist(
        FancyArrowPatch(start[0], end[0], arrowstyle="-|>", mutation_scale=9, zorder=4, **ends, **style)
    )


def task_graph(ax: Axes, task: Task) -> Axes:
    """The states that can be reached on each step, with their rewards. Likelier transitions are thicker."""
    require_count("the number of states to draw, over all steps", int(task.reachable.sum()), most=MOST_NODES)
    nodes = {}
    for step, reachable in enumerate(task.reachable):
        states = np.flatnonzero(reachable)
        for rank, state in enumerate(states):
            place, reward = (float(step), 1 - (rank + 0.5) / len(states)), task.rewards[state] * (step > 0)
            text = task.states[state] + (f"\nreward {reward:g}" if reward else "")
            nodes[step, task.states[state]] = place, _node(ax, place, text, INK, 0.1 * task.terminal[state])
    moves = task.moves()
    for step in range(len(task.reachable) - 1):
        for state, action, following, chance, _ in moves.itertuples(index=False):
            if (step, state) in nodes:
                index = task.actions.index(action)
                bend, colour = (
                    0.1 * (index - (len(task.actions) - 1) / 2),
                    CONDITION_COLOURS[index % len(CONDITION_COLOURS)],
                )
                _arrow(
                    ax,
                    nodes[step, state],
                    nodes[step + 1, following],
                    bend,
                    color=colour,
                    linewidth=0.3 + 1.5 * chance,
                )
    for index, action in enumerate(task.actions):
        ax.plot([], [], color=CONDITION_COLOURS[index % len(CONDITION_COLOURS)], label=plain(action))
    legend(ax, loc="upper left")
    ax.set(xlim=(-0.35, max(step for step, _ in nodes) + 0.35), ylim=(0, 1))
    ax.set_axis_off()
    return ax


def circuit_diagram(ax: Axes, circuit: Circuit) -> Axes:
    """Each region with the pools that it holds, and the projections between regions. Dashed ones modulate."""
    pools = circuit.pools[~circuit.pools.label.str.endswith(" complement")]
    regions = list(circuit.pools.region.unique())
    angles = np.linspace(0, 2 * np.pi, len(regions), endpoint=False)
    around = {
        region: (0.5 + 0.35 * np.sin(a), 0.5 + 0.35 * np.cos(a))
        for region, a in zip(regions, angles, strict=True)
    }
    places = _REGION_PLACES if set(regions) <= set(_REGION_PLACES) else around
    nodes = {}
    for region in regions:
        counts = pools.label[pools.region == region].value_counts(sort=False)
        text = "\n".join([region, *(f"{label} × {count}" for label, count in counts.items())])
        nodes[region] = places[region], _node(ax, places[region], text, region_colour(region), 0.15)
    links = circuit.projections().groupby(["source_region", "target_region", "modulatory"]).connections.sum()
    for source, target, modulatory, count in links.reset_index().itertuples(index=False):
        if source != target:
            style = {"linewidth": 0.7 + 0.5 * np.log10(count), "linestyle": "--" if modulatory else "-"}
            _arrow(ax, nodes[source], nodes[target], 0.1, color=region_colour(source), **style)
    ax.text(1, 0, plain(circuit), color=GREY, fontsize=7, ha="right", va="bottom")
    ax.set(xlim=(-0.06, 1), ylim=(-0.03, 1))
    ax.set_axis_off()
    return ax
