"""Pavlovian conditioning: bursts, dips, and responses against the chance of reward, beside TD errors."""

from collections.abc import Iterator, Mapping

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.dopamine.temporal_difference import settled_errors
from analyses.framework import panels
from analyses.framework.bench import Bench
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, exactly, mean
from analyses.framework.games import GAME_LEVELS, RESPONSE, Seen, least_rise, response_label, units
from analyses.framework.levels import EXACT, SPIKING

_PERCENTS = (1, 25, 50, 75, 99)
_CUE, _OUTCOME = 1, 3
_HISTORIES: Mapping[object, list[str]] = {
    **{each: ["waiting", f"cue {each}%", f"delay {each}%", "reward"] for each in _PERCENTS},
    "omitted": ["waiting", "cue 99%", "delay 99%", "no reward"],
    "uncued": ["waiting", "reward"],
}
Responses = Mapping[tuple[object, int], Estimate]


def run(settings: Settings) -> Result:
    game = npl.tasks.conditioning()
    levels = [level for level in GAME_LEVELS if not (settings.quick and level == SPIKING)]
    figure, columns = panels.grid(3, 1 + len(levels))
    claims = list(_temporal_difference(Bench(EXACT, settings), game, *columns[0]))
    for level, axes in zip(levels, columns[1:], strict=True):
        claims += _at_level(Bench(level, settings), game, *axes)
    panels.finish(columns, ["temporal difference", *(level.name for level in levels)])
    return Result(claims, figure)


def _at_level(bench: Bench, game: npl.Game, uncued: Axes, cued: Axes, curves: Axes) -> Iterator[Claim]:
    seen = {name: Seen.of(bench, game, bench.trials(40, 12), each) for name, each in _HISTORIES.items()}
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
    if bench.level == EXACT:
        return
    rest = mean(seen["uncued"].rate(1, -0.5, 0))
    yield bench.claim("Resting rate (Hz)", rest, above=3, below=8)
    for name, what in (("uncued", "an unpredicted reward"), (99, "a sure cue")):
        psth = seen[name].around(1, 0, RESPONSE)
        peak = mean(psth.sel(time=psth.mean("trial").idxmax("time")))
        yield bench.claim(f"Peak within 300 ms of {what}, over rest", peak / rest.value, above=2)
    dip = mean(seen["omitted"].rate(_OUTCOME, 0.1, 0.4)) / rest.value
    yield bench.claim(
        "Rate 100–400 ms after an omission, over rest", dip, below=0.5, paper="firing decreases"
    )


def _temporal_difference(
    bench: Bench, game: npl.Game, uncued: Axes, cued: Axes, curves: Axes
) -> Iterator[Claim]:
    errors = {name: settled_errors(game, each) for name, each in _HISTORIES.items()}
    for ax, names, event in ((uncued, ["uncued"], "reward"), (cued, [99, "omitted"], "cue")):
        for name, colour, dashes in zip(names, panels.COLOURS, ("-", "--"), strict=False):
            ax.plot(range(-1, len(errors[name]) - 1), errors[name], f"o{dashes}", color=colour, markersize=3)
        panels.label(ax, f"Time (steps from {event})", "TD error")
    responses = {
        (name, step): exactly(error) for name, each in errors.items() for step, error in enumerate(each)
    }
    yield from _responses(bench, responses, curves, "TD error", prefix="TD: ")


def _responses(bench: Bench, responses: Responses, ax: Axes, y: str, prefix: str = "") -> Iterator[Claim]:
    cues, rewards = ({each: responses[each, step] for each in _PERCENTS} for step in (_CUE, _OUTCOME))
    panels.points(ax, cues, "cue")
    panels.points(ax, rewards, "reward")
    panels.reference(ax, 0)
    panels.label(ax, "Chance of reward (%)", y, title="Response to")
    yield bench.claim(
        f"{prefix}Cue responses: least rise over five chances", least_rise(cues.values()), above=0
    )
    fall = least_rise(reversed(rewards.values()))
    yield bench.claim(f"{prefix}Reward responses: least fall over five chances", fall, above=0)
    share = rewards[99] / responses["uncued", 1].value
    yield bench.claim(
        f"{prefix}Predicted over unpredicted reward", share, above=-0.2, below=0.2, paper="uninfluenced"
    )
    yield bench.claim(
        f"{prefix}Response to an omission", responses["omitted", _OUTCOME], below=0, paper="a dip"
    )
