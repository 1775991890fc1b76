"""What manipulating VTA does to a learner depends on when it is done."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, mean
from analyses.framework.games import DOPAMINE, DYNAMIC_LEVELS

_TRIALS = 20
_LEARNING = {"reward_rate": 0.3, "forgetting": 0}
_AT_REST = npl.Clamp("VTA", event="outcome", window=(0, 0.6))
_LASER = npl.Stimulate("VTA", strength=1 / 3, event="outcome", window=(0, 0.3), when={"choice": "right"})
"""20 Hz more, for 0.3 s."""
_SILENCED = npl.Lesion(DOPAMINE, event="choice", window=(-np.inf, 0))


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=DYNAMIC_LEVELS)


def _learner(
    bench: Bench, chances: tuple[float, float], interventions: object = (), runs: int = 12
) -> pd.DataFrame:
    """The first two trials offer one arm each."""
    return bench.simulate(
        npl.tasks.bandit(chances).replace(learning=_LEARNING),
        _TRIALS,
        runs=bench.settings.trials(2 * runs, runs),
        conditions={"options": ["left", "right"] * 2 + [None] * (_TRIALS - 4)},
        interventions=interventions,
        threshold=npl.FallingBound(),
        timing={"baseline": 0.1},
        record=npl.Record(neurons=0, bin=None, weights=True),
    ).trials


def _late(trials: pd.DataFrame, values: pd.Series[float] | pd.Series[bool]) -> Estimate:
    """Over runs, of each run's mean in its second half."""
    return mean(values[trials.index % _TRIALS >= _TRIALS // 2].groupby(trials.run).mean())


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    groups = {
        "intact": _learner(bench, (1, 0)),
        "at rest at outcomes": _learner(bench, (1, 0), _AT_REST, runs=40),
        "silent until the choice": _learner(bench, (1, 0), _SILENCED),
        "no rewards, laser on right": _learner(bench, (0, 0), _LASER),
    }
    gaps = {name: each["weight_left arm"] - each["weight_right arm"] for name, each in groups.items()}
    for (name, gap), colour in zip(gaps.items(), panels.COLOURS, strict=False):
        ax.plot(gap.to_numpy().reshape(-1, _TRIALS).mean(axis=0), color=colour, label=name)
    panels.reference(ax, 0)
    panels.label(ax, "Trial", "Weight of left, less right", (-1.2, 1.2), "Dopamine cells")

    (intact, _, silenced, stimulated), (learned, clamped, spared, _) = (
        groups.values(),
        map(_late, groups.values(), gaps.values(), strict=True),
    )
    yield bench.claim("Intact: the paying arm's lead in weight", learned, above=0.6)
    yield bench.claim("VTA clamped at rest during outcomes: that lead", clamped, above=-0.15, below=0.15)
    preferred = _late(stimulated, stimulated.choice == "right")
    yield bench.claim("p(an arm that pays only stimulation)", preferred, above=0.9, paper="self-stimulation")
    slowing = _late(silenced, silenced.rt) / _late(intact, intact.rt).value
    yield bench.claim("Silenced until the choice: time, over intact", slowing, above=1.5)
    paying = [_late(each, each["weight_left arm"]) for each in (silenced, intact)]
    yield bench.claim(
        "The same: change in the paying arm's weight", paying[0] - paying[1], above=-0.1, below=0.1
    )
    yield bench.claim("The same: its lead in weight", spared, above=0.6)
