"""Gymnasium's tasks, against value iteration."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.data_command import markdown
from analyses.planning.problems import STANDARD, losses, random_lake, standard_task
from analyses.planning.running import ARITHMETICS, act, returns_of_plans
from neuroplan.plots.style import legend

_EPISODES = 2
_LAKES = 25
_FIRST_LAKE = 50_000
"""The circuit's settings were chosen on the lakes from 1,000 to 1,119."""
_TIMES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.5, 2.0, 3.0, 4.0]
_SHOWN = (0.3, 0.5, 1.0, 2.0, 4.0)


def acting(**options: Any) -> str:
    rows = [
        ["task", "arithmetic", "optimal return", "mean loss", "worst episode", "first response", "later ones"]
    ]
    for name in STANDARD:
        task = standard_task(name)
        best = npl.solve(task).expected_return
        for arithmetic in ARITHMETICS:
            trials = act(task, _EPISODES, arithmetic, **options)
            lost, later = losses(task, trials) / abs(best), np.nanmean(trials.filter(regex=r"^rt_\d+$"))
            times = f"{trials.rt.mean():.1f} s", f"{later:.3f} s"
            rows.append(
                [name, arithmetic, f"{best:.3f}", f"{lost.mean():z.2%}", f"{lost.max():z.2%}", *times]
            )
    return markdown(rows)


def improvement(ax: Axes, **options: Any) -> str:
    """The share of the optimal policy's gain over a random one, which is Friedrich and Lengyel's measure."""
    rows = [["task", *(f"{time:g} s" for time in _SHOWN), "reaches 95% by"]]
    for name, colour in zip(STANDARD, panels.COLOURS, strict=False):
        task = standard_task(name)
        chance, best = npl.expected_return(task, task.prior), npl.solve(task).expected_return
        returns = np.concatenate([returns_of_plans(task, _TIMES, 1, each, **options) for each in ARITHMETICS])
        gains = (returns.mean(axis=0) - chance) / (best - chance)
        reached = f"{_TIMES[np.argmax(gains >= 0.95)]:g} s" if gains.max() >= 0.95 else "never"
        rows.append([name, *(f"{gains[_TIMES.index(time)]:.0%}" for time in _SHOWN), reached])
        ax.plot(_TIMES, gains, label=name.replace("FrozenLake", "lake").replace("Walking", ""), color=colour)
    panels.label(ax, "Planning time (s)", "Share of the optimal gain", panels.PROBABILITY)
    legend(ax, loc="lower right")
    return markdown(rows)


def random_lakes(seed: int, **options: Any) -> str:
    rows = [["arithmetic", "lakes", "return after 4 s, mean", "worst", "lakes under 95%"]]
    lakes = [random_lake(_FIRST_LAKE + _LAKES * seed + number) for number in range(_LAKES)]
    best = np.array([npl.solve(lake).expected_return for lake in lakes])
    for arithmetic in ARITHMETICS:
        shares = (
            np.array(
                [returns_of_plans(lake, [4], 1, arithmetic, seed=seed, **options).item() for lake in lakes]
            )
            / best
        )
        rows.append(
            [
                arithmetic,
                str(_LAKES),
                f"{shares.mean():.1%}",
                f"{shares.min():.1%}",
                str((shares < 0.95).sum()),
            ]
        )
    return markdown(rows)
