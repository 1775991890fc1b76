"""The two-step task: a planner repeats a first choice after a common reward, or a rare lack of one."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import proportion
from analyses.framework.games import DYNAMIC_LEVELS


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=DYNAMIC_LEVELS)


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    runs = bench.settings.trials(12, 6)
    trials = bench.simulate(npl.tasks.two_step(), 50, runs=runs, threshold=npl.FallingBound()).trials
    following = trials.groupby("run").choice.shift(-1)
    stays = (following == trials.choice)[following.notna()]
    stay = {key: proportion(each) for key, each in stays.groupby([trials.transition, trials.reward])}
    for transition in ("common", "rare"):
        panels.points(ax, {"rewarded": stay[transition, 1], "not": stay[transition, 0]}, transition)
    ax.set(xticks=[0, 1], xlim=(-0.4, 1.4))
    panels.label(ax, "Previous trial", "p(stay)", panels.PROBABILITY, "Transition")
    rewarded, unrewarded = stay["common", 1] - stay["rare", 1], stay["common", 0] - stay["rare", 0]
    yield bench.claim("p(stay) after reward: common less rare", rewarded, above=0)
    yield bench.claim("p(stay) after none: common less rare", unrewarded, below=0)
    yield bench.claim("Interaction of reward and transition", rewarded - unrewarded, above=0.3)
