"""Paying for information: the tiger problem, as listening grows dearer."""

from typing import Any

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.data_command import markdown
from analyses.framework.estimates import mean
from analyses.planning.running import ARITHMETICS, act
from neuroplan.plots.style import legend

_COSTS = (0.1, 1, 10, 50)
_TRIALS = 30


def listening(ax: Axes, **options: Any) -> str:
    rows = [["cost", "arithmetic", "optimal return", "return (99% interval)", "optimal listens", "listens"]]
    for arithmetic in ARITHMETICS:
        listens = {}
        for cost in _COSTS:
            task = npl.tasks.tiger(cost)
            best, trials = npl.solve(task), act(task, _TRIALS, arithmetic, **options)
            # The return falls with the cost by the number of times that it is paid.
            optimal = (best.expected_return - npl.solve(npl.tasks.tiger(cost + 1e-4)).expected_return) / 1e-4
            earned, listens[f"{cost:g}"] = mean(trials.reward), mean(trials.steps - 1)
            ours = f"{earned.value:.1f} ({earned.low:.1f} to {earned.high:.1f})"
            rows.append(
                [
                    f"{cost:g}",
                    arithmetic,
                    f"{best.expected_return:.1f}",
                    ours,
                    f"{optimal:.1f}",
                    f"{trials.steps.mean() - 1:.1f}",
                ]
            )
        panels.points(ax, listens, arithmetic)
    panels.label(ax, "Cost of listening", "Times listened")
    legend(ax)
    return markdown(rows)
