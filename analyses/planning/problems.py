"""The tasks of these studies, and how much of the optimum a run achieved."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

import neuroplan as npl
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.base import numbered

DISCOUNT = 0.99
STANDARD: dict[str, tuple[str, dict[str, Any]]] = {
    "CliffWalking": ("CliffWalking-v1", {}),
    "Taxi": ("Taxi-v4", {}),
    "slippery FrozenLake 4×4": ("FrozenLake-v1", {}),
    "slippery FrozenLake 8×8": ("FrozenLake-v1", {"map_name": "8x8"}),
    "slippery CliffWalking": ("CliffWalking-v1", {"is_slippery": True}),
}


def standard_task(name: str, discount: float = DISCOUNT) -> npl.Task:
    import gymnasium

    return npl.Task.from_gymnasium(gymnasium.make(STANDARD[name][0], **STANDARD[name][1]), discount=discount)


def random_lake(seed: int, discount: float = DISCOUNT) -> npl.Task:
    """A slippery lake of 5 × 5, from Gymnasium's own generator."""
    import gymnasium
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    lake = gymnasium.make("FrozenLake-v1", desc=generate_random_map(5, seed=seed))
    return npl.Task.from_gymnasium(lake, discount=discount)


def awkward_task(seed: int) -> npl.Task:
    """One to four steps deep, with rewards from 0.01 to 100 in size, and most of what can mislead a planner."""
    rng = np.random.default_rng(seed)
    states, actions, horizon = rng.integers(5, 12), rng.integers(2, 5), int(rng.integers(1, 5))
    disaster, prize = states, states + 1
    moves = np.zeros((states + 2, actions, states + 2))
    for state, action in np.ndindex(states, actions):
        reached = rng.choice(np.arange(1, states), rng.integers(1, 4), replace=False)
        moves[state, action, reached] = rng.dirichlet(np.ones(len(reached)))
        if rng.random() < 0.2:
            risk = rng.uniform(0.005, 0.05)
            moves[state, action] *= 1 - risk
            moves[state, action, disaster] = risk
    rewards = rng.choice([-1, 1], states + 2, p=[0.35, 0.65]) * 10 ** rng.uniform(-2, 2, states + 2)
    rewards[[disaster, prize]] = -100, 100
    habits = {"s0": {f"a{rng.integers(actions)}": rng.uniform(2, 20)}} if rng.random() < 0.3 else {}
    early = [state for state in range(1, states) if rng.random() < 0.25]
    return npl.Task.from_arrays(moves, rewards, start=0, horizon=horizon, terminal=early, habits=habits)


def waiting_task(waits: int, later: float, discount: float = 1.0) -> npl.Task:
    """A reward of 1 at once, or a `later` one after so many forced waits."""
    path = [*(f"wait {number + 1}" for number in range(waits)), "large"]
    moves = {"start": {"sooner": "small", "later": path[0]}} | {
        here: {"wait": to} for here, to in pairwise(path)
    }
    return npl.Task.from_names(
        moves, {"small": 1, "large": later}, start="start", horizon=waits + 1, discount=discount
    )


def clear_best_action(task: npl.Task) -> str | None:
    """The best first action, if it leads by at least a tenth of the size of its value."""
    values = npl.solve(task).action_values[0, task.start.argmax()].to_series().dropna().sort_values()
    lead = values.iloc[-1] - values.iloc[-2]
    return str(values.index[-1]) if lead > 0 and lead >= 0.1 * abs(values.iloc[-1]) else None


def losses(task: npl.Task, trials: pd.DataFrame) -> Floats:
    """For each trial of a task with no horizon, the discounted sum of what each action gave up against the best one.

    Its mean is the optimal return less the agent's, and the luck of the transitions adds little to its variance.
    """
    solution, first = npl.solve(task), task.states[task.start.argmax()]
    given_up = (solution.values - solution.action_values)[0].to_series()
    lost = np.zeros(len(trials))
    for row, (_, trial) in enumerate(trials.iterrows()):
        states = [
            trial.get("start", first),
            *(trial[numbered("state", step)] for step in range(1, trial.steps)),
        ]
        for step, state in enumerate(states):
            lost[row] += task.discount**step * given_up.get((state, trial[numbered("choice", step)]), np.inf)
    return np.where(trials.decided, lost, np.inf)


def open_maze(size: int) -> npl.Task:
    """From one corner to the opposite one."""
    return npl.tasks.maze("\n".join(["S".ljust(size, "."), *["." * size] * (size - 2), "G".rjust(size, ".")]))


def winding_maze(size: int, seed: int = 0) -> npl.Task:
    """The same with thin walls, dug by a depth-first walk, so that one long path joins the corners."""
    rng, side = np.random.default_rng(seed), 2 * size + 1
    marks = np.tile([["+", "-"], ["|", "#"]], (size + 1, size + 1))[:side, :side]
    path, marks[1, 1] = [np.array([1, 1])], "S"
    while path:
        near = path[-1] + [(0, 2), (2, 0), (0, -2), (-2, 0)]
        undug = [cell for cell in near if cell.min() > 0 and cell.max() < side and marks[*cell] == "#"]
        if not undug:
            path.pop()
            continue
        cell = undug[rng.integers(len(undug))]
        marks[*cell], marks[*(cell + path[-1]) // 2] = ".", " "
        path.append(cell)
    marks[-2, -2] = "G"
    return npl.tasks.maze("\n".join(map("".join, marks)))
