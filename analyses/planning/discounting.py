"""A reward of 1 now against a larger one later: how large the later one must be, and what the circuit's lag adds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from analyses.framework import panels
from analyses.framework.data_command import markdown
from analyses.framework.estimates import exactly, logistic_fit
from analyses.planning.problems import waiting_task
from analyses.planning.running import ARITHMETICS, act
from neuroplan.plots.style import GREY, legend

_WAITS = (1, 4, 8)
_PREMIUMS = np.linspace(-0.06, 0.15, 22)
"""The log of the later reward over the one that the discount alone would make equal."""


def indifference(ax: Axes, **options: Any) -> str:
    rows = [
        [
            "discount",
            "arithmetic",
            "waits",
            "later reward at indifference",
            "by the discount alone",
            "added by the circuit",
        ]
    ]
    for discount in (1.0, 0.85):
        ax.plot(range(9), discount ** -np.arange(9.0), color=GREY, linewidth=0.6)
        for arithmetic in ARITHMETICS:
            found = {}
            for waits in _WAITS:
                fair = discount**-waits
                conditions = {"reward_large": fair * np.exp(_PREMIUMS)}
                trials = act(
                    waiting_task(waits, fair, discount),
                    len(_PREMIUMS),
                    arithmetic,
                    conditions=conditions,
                    **options,
                )
                intercept, slope = logistic_fit(trials.choice == "later", _PREMIUMS)
                premium = np.exp(-intercept.value / slope.value)
                found[waits] = exactly(fair * premium)
                rows.append(
                    [
                        f"{discount:g}",
                        arithmetic,
                        str(waits),
                        f"{fair * premium:.2f}",
                        f"{fair:.2f}",
                        f"{premium - 1:.1%}",
                    ]
                )
            if arithmetic == ARITHMETICS[0]:
                panels.points(ax, found, f"discount {discount:g}", linestyle="none")
    panels.label(ax, "Waits before the later reward", "Later reward worth 1 now")
    legend(ax)
    return markdown(rows)
