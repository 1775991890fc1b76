"""A cue that is added to one which predicts the reward already is not learned, unless dopamine is stimulated.

The design is that of Steinberg et al. (2013): a tone is trained, and then a light joins it.
"""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, mean
from analyses.framework.games import DYNAMIC_LEVELS, condition

_TRAINING, _COMPOUND = 10, 5
_TASK = npl.Pavlovian(
    {name: npl.Cue(delay=1.0) for name in ("tone", "light", "click")},
    learning=npl.Learning(reward_rate=0.3, forgetting=0),
)
_LASER = npl.Stimulate(
    "VTA", strength=0.25, event="outcome", window=(0, 0.3), trials=range(_TRAINING, _TRAINING + _COMPOUND)
)


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=DYNAMIC_LEVELS)


def _light(bench: Bench, trained: str, *interventions: npl.Stimulate) -> Estimate:
    """What the light alone is worth in the end, as a share of the reward."""
    cues = [trained] * _TRAINING + ["tone, light"] * _COMPOUND + ["light"]
    trials = condition(
        bench,
        _TASK,
        len(cues),
        runs=bench.trials(8, 5),
        conditions={"cue": cues},
        interventions=interventions,
        timing={"baseline": 0.1},
        record=npl.Record(neurons=0, bin=None, weights=True),
    ).trials
    return mean(trials.weight_light[trials.cue == "light"])


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    worth = {
        "control": _light(bench, "click"),
        "blocked": _light(bench, "tone"),
        "stimulated": _light(bench, "tone", _LASER),
    }
    panels.points(ax, worth, linestyle="none")
    ax.set(xticks=range(3), xlim=(-0.5, 2.5))
    panels.label(ax, "Group", "The added cue's weight", (-0.05, 0.7))
    yield bench.claim("The added cue's weight, if the other was not trained", worth["control"], above=0.35)
    yield bench.claim("The same, if it was", worth["blocked"], below=0.15, paper="blocking")
    unblocked = worth["stimulated"] - worth["blocked"]
    yield bench.claim(
        "What stimulation at the reward adds to that", unblocked, above=0.05, paper="unblocking"
    )
