"""The juice task of simulation 3.1, which the offer-value and chosen-value analyses share."""

import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench
from analyses.framework.course import Course

RELATIVE_VALUE = 2.2
SCALE = 8.5
"""Of Eq. 8, for every trial. It leaves room above the largest offer, 6.6, for misjudging it."""
OFFERS = ("0:1", "1:3", "1:2", "1:1", "2:1", "3:1", "4:1", "6:1", "2:0")


def task() -> npl.Task:
    return npl.tasks.juice_choice(RELATIVE_VALUE).replace(reward_scale=SCALE)


def record(bench: Bench, label: str) -> Course:
    """Each offer on each side, equally often."""
    bench = bench.with_noise()
    return bench.record(task(), 2 * len(OFFERS) * bench.trials(25, 18, paper=160), [label])


def described(trials: pd.DataFrame) -> pd.DataFrame:
    """The decided trials, with the `offer` (#B:#A) and the values as ρ."""
    rho_a, rho_b = (0.5 + each / (2 * SCALE) for each in (RELATIVE_VALUE * trials.offer_a, trials.offer_b))
    offers = [f"{b:g}:{a:g}" for a, b in zip(trials.offer_a, trials.offer_b, strict=True)]
    chose_a = trials.outcome == "A"
    return trials.assign(
        offer=pd.Categorical(offers, OFFERS),
        value_a=rho_a,
        value_b=rho_b,
        chosen=rho_a.where(chose_a, rho_b),
        unchosen=rho_b.where(chose_a, rho_a),
    )[trials.outcome.notna()]


def tuning_panel(ax: Axes, trials: pd.DataFrame, column: str, y: str) -> None:
    """Figure 9: activity by offer, apart for the two choices."""
    for juice, marker in (("A", "D"), ("B", "o")):
        chosen = trials[trials.outcome == juice]
        chosen = chosen[chosen.groupby("offer", observed=True).offer.transform("size") >= len(trials) / 50]
        panels.means(
            ax, chosen[column], chosen.offer.cat.codes, f"chose {juice}", marker=marker, linestyle=""
        )
    ax.set_xticks(range(len(OFFERS)), OFFERS, rotation=90)
    panels.label(ax, "Offer (#B:#A)", y, (0.45, 0.95))
