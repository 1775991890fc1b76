"""Friston et al. 2014: precision in a conditioning game rises with a cue's chance of reward."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate
from analyses.framework.games import GAME_LEVELS, Seen, least_rise, response_label, units
from analyses.framework.levels import EXACT

_PERCENTS = (1, 25, 50, 75, 99)
_CUE, _OUTCOME = 1, 3
_HISTORIES: Mapping[object, list[str]] = {
    **{each: ["waiting", f"cue {each}%", f"delay {each}%", "reward"] for each in _PERCENTS},
    "omitted": ["waiting", "cue 99%", "delay 99%", "no reward"],
    "uncued": ["waiting", "reward"],
}
Responses = Mapping[tuple[object, int], Estimate]


def run(settings: Settings) -> Result:
    result = across_levels(settings, _at_level, rows=3, levels=GAME_LEVELS)
    return replace(
        result, supplied="each state's expected cost, which Python computes and writes into the weights"
    )


def _at_level(bench: Bench, uncued: Axes, cued: Axes, curves: Axes) -> Iterator[Claim]:
    game = npl.tasks.conditioning()
    seen = {name: Seen.of(bench, game, bench.trials(60, 30), each) for name, each in _HISTORIES.items()}
    unit, y = units(bench)
    panels.traces(uncued, {"uncued": seen["uncued"].around(1)}, f"{unit} from reward", y, "Reward", None)
    length = 3 if bench.level == EXACT else 2.5
    traces = {
        "given": seen[99].around(_CUE, after=length),
        "omitted": seen["omitted"].around(_CUE, after=length),
    }
    panels.traces(cued, traces, f"{unit} from cue", y, "Sure reward", None)
    responses = {
        (name, step): each.response(step)
        for name, each in seen.items()
        for step in range(1, len(_HISTORIES[name]))
    }
    yield from _responses(bench, responses, curves, response_label(bench))


def _responses(bench: Bench, responses: Responses, ax: Axes, y: str) -> Iterator[Claim]:
    cues, rewards = ({each: responses[each, step] for each in _PERCENTS} for step in (_CUE, _OUTCOME))
    panels.points(ax, cues, "cue")
    panels.points(ax, rewards, "reward")
    panels.reference(ax, 0)
    panels.label(ax, "Chance of reward (%)", y, title="Response to")
    yield bench.claim("Cue responses: least rise over five chances", least_rise(cues.values()), above=0)
    fall = least_rise(reversed(rewards.values()))
    yield bench.claim("Reward responses: least fall over five chances", fall, above=0)
    share = rewards[99] / responses["uncued", 1].value
    yield bench.claim("Predicted over unpredicted reward", share, above=-0.2, below=0.2, paper="uninfluenced")
    yield bench.claim("Response to an omission", responses["omitted", _OUTCOME], below=0, paper="a dip")
