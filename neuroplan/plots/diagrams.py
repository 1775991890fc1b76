"""Drawings of a task's graph and of a compiled circuit's regions."""

from itertools import batched
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from neuroplan.circuit.form import Circuit
from neuroplan.errors import require_count
from neuroplan.plots.style import INK, SMALL_SIZE, condition_colour, legend, plain, region_colour, style_axes
from neuroplan.tasks.task import Task

MOST_NODES = 150
_LONGEST_LIST = 6
"""A region with more kinds of pool lists two on a line."""
_REGION_PLACES = {
    "DLPFC": (0.6, 0.92),
    "premotor": (0.9, 0.82),
    "MTL": (0.92, 0.4),
    "OFC": (0.56, 0.12),
    "striatum": (0.43, 0.58),
    "VTA": (0.01, 0.55),
    "SN": (0.2, 0.38),
    "RMTg": (0.07, 0.1),
    "terminals": (0.11, 0.92),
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
                bend = 0.1 * (index - (len(task.actions) - 1) / 2)
                style = {"color": condition_colour(index), "linewidth": 0.3 + 1.5 * chance}
                _arrow(ax, nodes[step, state], nodes[step + 1, following], bend, **style)
    for index, action in enumerate(task.actions):
        ax.plot([], [], color=condition_colour(index), label=plain(action))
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
        kinds = [f"{label} × {count}" for label, count in counts.items()]
        lines = batched(kinds, 1 if len(kinds) <= _LONGEST_LIST else 2, strict=False)
        text = "\n".join([region, *map(",  ".join, lines)])
        nodes[region] = places[region], _node(ax, places[region], text, region_colour(region), 0.15)
    links = circuit.projections().groupby(["source_region", "target_region", "modulatory"]).connections.sum()
    for source, target, modulatory, count in links.reset_index().itertuples(index=False):
        if source != target:
            style = {"linewidth": 0.7 + 0.5 * np.log10(count), "linestyle": "--" if modulatory else "-"}
            _arrow(ax, nodes[source], nodes[target], 0.07, color=region_colour(source), **style)
    ax.set(xlim=(-0.07, 1.03), ylim=(-0.04, 1.02))
    ax.set_axis_off()
    return style_axes(ax, title="Pools by region, without their complements. Dashed arrows modulate")
