"""Mazes: your own, drawn as text, and those of the classic experiments."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from neuroplan.errors import NeuroplanError, require_count, require_name, require_number
from neuroplan.tasks.builtin.drawing import Cell, Drawing, read_drawing
from neuroplan.tasks.parsing import as_mapping, by_row
from neuroplan.tasks.paths import fewest_moves
from neuroplan.tasks.settings import Learning
from neuroplan.tasks.task import Task

_DIRECTIONS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_START = "S"
_MOST_JUNCTIONS = 100
_THREE_STEPS = """
    +-+-+-+-+-+
    |. G . . .|
    + + +-+ + +
    |. . . . .|
    + + + + + +
    |. .|S . .|
    + + + + + +
    |. . . . .|
    + + + + + +
    |. . . . .|
    +-+-+-+-+-+
"""
_DETOUR_PATHS = {
    "path 1": ("1a", "shared"),
    "path 2": ("2a", "2b", "shared"),
    "path 3": ("3a", "3b", "3c", "3d"),
}
_BLOCKED = {"none": None, "A": "1a", "B": "shared"}


def maze(
    text: str,
    *,
    rewards: Mapping[str, float] | None = None,
    step_cost: float = 0.1,
    horizon: int | None = None,
    bump: bool = False,
    name: str = "maze",
    **options: Any,
) -> Task:
    """A grid maze with the actions up, down, left and right, drawn with blocks or with thin walls.

        #####        +--+--+--+
        #S#G#        |S |G    |
        #...#        +  +--+  +
        #####        |        |
                     +--+--+--+

    `S` is the start (with several, one is drawn on each trial), `#` a block, and `.` or a space the floor.
    Any other letter is a goal: a terminal state of that name. The other states are named by row and column,
    like `r2c3`. Nothing leads past the edge of the drawing.

    Args:
        rewards: what each goal pays. `G` pays 1 unless it is listed.
        step_cost: of each move that reaches no goal. Without it, paths of different lengths tie.
        horizon: the most moves. By default there is no limit. If detours cost nothing, or `reward_scale` asks for
            the paper's circuit, it is the moves needed to reach the farthest goal.
        bump: offer moves into walls too; they stay put.
        options: other fields of `Task`.
    """
    drawing = read_drawing(text)
    paid = _goal_rewards(drawing, {} if rewards is None else as_mapping("maze: rewards", rewards))
    names = {cell: mark if mark in paid else f"r{cell[0]}c{cell[1]}" for cell, mark in drawing.cells.items()}
    moves = {
        names[cell]: {
            action: names[to]
            for action in _DIRECTIONS
            if (to := _move(drawing, cell, action)) != cell or bump
        }
        for cell, mark in drawing.cells.items()
        if mark not in paid
    }
    starts = [names[cell] for cell, mark in drawing.cells.items() if mark == _START]
    distances, to_goal = _distances(moves, starts, list(paid))
    for goal in paid:
        if goal not in distances:
            raise NeuroplanError(f"{drawing.places[goal]}: no path leads from the start to {goal!r}")
    for start in starts:
        if start not in to_goal:
            raise NeuroplanError(f"maze: no path leads from the start at {start} to a goal")
    detours_cost = require_number("maze: step_cost", step_cost) > 0 or options.get("discount", 1) != 1
    if horizon is None and (not detours_cost or options.get("reward_scale") is not None):
        horizon = max(*(distances[goal] for goal in paid), *(to_goal[start] for start in starts))
    moves = {state: each for state, each in moves.items() if state in distances}
    return Task.from_names(
        moves,
        dict.fromkeys(moves, 0.0 - step_cost) | paid,
        start=dict.fromkeys(starts, 1 / len(starts)),
        horizon=horizon,
        name=name,
        **options,
    )


def _goal_rewards(drawing: Drawing, given: Mapping[str, float]) -> dict[str, float]:
    if _START not in drawing.places:
        raise NeuroplanError(f"maze: there is no start; mark it with {_START!r}")
    goals = [letter for letter in drawing.places if letter != _START]
    if not goals:
        raise NeuroplanError("maze: there is no goal; mark it with 'G'")
    for letter in given:
        require_name("goal", letter, goals, "maze: rewards")
    paid = {"G": 1.0, **given}
    for letter in goals:
        if letter not in paid:
            raise NeuroplanError(f"{drawing.places[letter]}: the goal {letter!r} is not listed in rewards")
    return {letter: paid[letter] for letter in goals}


def _move(drawing: Drawing, cell: Cell, action: str) -> Cell:
    to = (cell[0] + _DIRECTIONS[action][0], cell[1] + _DIRECTIONS[action][1])
    return to if to in drawing.cells and (min(cell, to), max(cell, to)) not in drawing.walls else cell


def _distances(
    moves: Mapping[str, Mapping[str, str]], starts: list[str], goals: list[str]
) -> list[dict[str, int]]:
    """The fewest moves from a start to each state, and from each state to a goal, where a path leads."""
    states = {state: number for number, state in enumerate([*moves, *goals])}
    links = {(states[state], states[to]): 1.0 for state in moves for to in moves[state].values()}
    graph = by_row(links, len(states), 1)
    both = (
        fewest_moves(graph, np.isin(list(states), starts)),
        fewest_moves(graph.T, np.isin(list(states), goals)),
    )
    return [
        {state: int(far) for state, far in zip(states, each, strict=True) if far < np.inf} for each in both
    ]


def grid_maze() -> Task:
    """The 5 × 5 maze of Mushiake et al. (Solway and Botvinick 2012, simulation 3.3): up, left, up.

    ρ is 0.7 at the goal and 0.05 elsewhere. The layout is reconstructed from the paper's description.
    """
    return maze(
        _THREE_STEPS, rewards={"G": 0.7}, step_cost=-0.05, bump=True, name="grid-maze", utility="probability"
    )


def detour(block: str = "none") -> Task:
    """Tolman and Honzik's three paths, of 3, 4 and 5 moves. Food pays on every step that is left to eat it.

    Block "A" cuts path 1, and block "B" the stretch that paths 1 and 2 share.
    """
    require_name("block", block, _BLOCKED, "detour")
    moves = {"start": {path: stretches[0] for path, stretches in _DETOUR_PATHS.items()}}
    for stretches in _DETOUR_PATHS.values():
        for here, ahead in pairwise((*stretches, "goal")):
            moves[here] = {"forward": here if here == _BLOCKED[block] else ahead}
    moves["goal"] = {"eat": "goal"}
    return Task.from_names(moves, {"goal": 1.0}, start="start", horizon=5, name="detour")


def six_junction_maze(
    turns: str = "LRRLLR", *, food: float = 1.0, spare_steps: int = 0, learning: bool = False
) -> Task:
    """Blodgett's maze: a T junction, J1 to J6, for each of the correct `turns`, and then the goal.

    A wrong turn enters a blind alley and comes back, which costs a step. Food pays on every step that is left
    to eat it, so with no `spare_steps` only a faultless run is rewarded. The column `reward_goal` of the
    conditions sets the food by trial. With `learning` the agent is told of the food, but has to find out
    where each turn leads.
    """
    if not isinstance(turns, str) or not turns or turns.strip("LR"):
        raise NeuroplanError(f"turns must be a string of L and R, such as 'LRRLLR', not {turns!r:.60}")
    require_count("the number of turns", len(turns), most=_MOST_JUNCTIONS)
    places = [*(f"J{number + 1}" for number in range(len(turns))), "goal"]
    moves = {
        here: {"left": ahead if turn == "L" else here, "right": ahead if turn == "R" else here}
        for (here, ahead), turn in zip(pairwise(places), turns, strict=True)
    }
    spare_steps = require_count("spare_steps", spare_steps, least=0)
    return Task.from_names(
        moves | ({"goal": {"eat": "goal"}} if spare_steps else {}),
        {"goal": food},
        start="J1",
        horizon=len(turns) + spare_steps,
        name="six-junction-maze",
        learning=Learning(rewards=False) if learning else None,
    )
