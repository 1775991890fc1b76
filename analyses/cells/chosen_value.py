"""Simulation 3.1, Figure 9F: p(reward) follows the value of the chosen juice, so its tuning is U-shaped."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.cells import juice
from analyses.framework.bench import BOUND, Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.course import at_choice
from analyses.framework.estimates import mean, slopes
from analyses.framework.levels import EXACT, LEVELS, NETWORK

_TROUGH, _ARMS = "2:1", ("1:3", "6:1")


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=(*LEVELS, NETWORK))


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    if bench.level == EXACT:
        trials = _planned()
    else:
        course = juice.record(bench, "chosen value")
        activity = at_choice(course.read("chosen value"), bench.bins_in_a_tenth)
        trials = course.trials.assign(activity=activity.to_numpy())
    trials = juice.described(trials)
    juice.tuning_panel(ax, trials, "activity", "Activity (1 = peak rate)")
    by_offer = {offer: mean(group) for offer, group in trials.activity.groupby(trials.offer, observed=True)}
    for arm in _ARMS:
        rise = by_offer[arm] - by_offer[_TROUGH]
        yield bench.claim(f"Activity at {arm} minus that at {_TROUGH}", rise, above=0, paper="U-shaped")
    # At a bound of 0.8 the chosen option should weigh 0.8, and the other 0.2.
    on_chosen, on_unchosen = slopes(trials.activity, trials.chosen, trials.unchosen)
    yield bench.claim("Slope on the chosen juice's ρ", on_chosen, above=0.5, paper="follows it")
    yield bench.claim("Slope on the other's ρ", on_unchosen, above=-0.5, below=0.5, paper="")


def _planned() -> pd.DataFrame:
    rows = []
    for offer in juice.OFFERS:
        b, a = map(int, offer.split(":"))
        plan = npl.plan(npl.tasks.under(juice.task(), offer_a=a, offer_b=b), 200)
        choice, iteration = plan.decisions(BOUND).iloc[0]
        rows.append((a, b, "A" if choice == "left" else "B", float(plan.value.sel(iteration=iteration))))
    return pd.DataFrame(rows, columns=["offer_a", "offer_b", "outcome", "activity"])
