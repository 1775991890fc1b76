"""Features of recorded dopamine cells that precision misses, and whether TD errors miss them too.

The recorded responses are those of `datasets.dopamine_variable_reward` (Eshel et al. 2016): the mean over 40 cells
of the change from baseline, 200–600 ms after reward. The TD model has the same states as the circuit.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.dopamine.temporal_difference import settled_errors
from analyses.framework import panels
from analyses.framework.bench import Bench
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, exactly, mean
from analyses.framework.games import CELLS, Seen, firing, play
from analyses.framework.levels import EXACT, LOG_DENDRITE, RATE

SIZES = (0.1, 0.3, 1.2, 2.5, 5.0, 10.0, 20.0)
RECORDED = {
    False: (-2.83, -1.98, -1.28, 0.02, 2.27, 5.78, 9.17),
    True: (-3.13, -3.20, -2.87, -2.21, -0.74, 4.10, 8.73),
}
"""In Hz, by whether the reward was cued."""
_TRIALS = pd.DataFrame([{"cued": cued, "reward": size} for cued in RECORDED for size in SIZES])
_UNSURE = ["waiting", "cue 50%", "delay 50%", "reward"]
_UTILITIES = (4, 8)

_NO_RAMP = "Nothing changes during the delay in either model, so neither ramps."
_NO_RETURN = "Precision is a level, not a change: it stays high for as long as the prospect is good."
_NO_GROWTH = "Preferences are normalised, so a larger reward makes its absence worse and not itself better."
_NO_SHIFT = "Once a reward is detected, both models are in the same state whether or not it was cued."
_EARLY_CROSSING = (
    "The circuit's tonic rate follows the reward's worth, and lifts the late response above baseline."
)
_WEAK_DETECTION = (
    "Detection is worth only the mean reward; the recorded first phase is as large as any response."
)

Curves = dict[bool, dict[float, Estimate]]


def run(settings: Settings) -> Result:
    levels = (RATE, LOG_DENDRITE)
    figure, columns = panels.grid(1, 2 + len(levels))
    recorded = {cued: dict(zip(SIZES, map(exactly, each), strict=True)) for cued, each in RECORDED.items()}
    _draw(columns[0][0], recorded, "Late response (Hz)")
    claims = list(_temporal_difference(Bench(EXACT, settings), *columns[1]))
    for level, (ax,) in zip(levels, columns[2:], strict=True):
        claims += [*_sizes(Bench(level, settings), ax), *_delay(Bench(level, settings))]
    panels.finish(columns, ["recorded", "temporal difference", *(level.name for level in levels)])
    return Result(claims, figure)


def _sizes(bench: Bench, ax: Axes) -> Iterator[Claim]:
    conditions = npl.tasks.variable_reward_conditions(_TRIALS)
    repeats = bench.trials(25, 8)
    recording = play(
        bench, npl.tasks.variable_reward(), repeats * len(_TRIALS), conditions=conditions, record=CELLS
    )
    baseline = float(firing(recording, "onset", (-0.5, 0)).mean())
    early, late = (
        firing(recording, "outcome", each).mean("time") - baseline for each in ((0, 0.1), (0.2, 0.6))
    )
    table = recording.trials.assign(early=early.to_numpy(), late=late.to_numpy())
    curves = {
        cued: {size: mean(table.late[(table.cued == cued) & (table.reward == size)]) for size in SIZES}
        for cued in RECORDED
    }
    _draw(ax, curves, "Late response (Hz)")
    first_phase = mean(table.early[~table.cued])
    yield bench.claim("Uncued reward: first 100 ms (Hz)", first_phase, above=0, paper="recorded: 22 to 25")
    yield bench.claim(
        "The same, at half the recorded size", first_phase, above=11, known_failure=_WEAK_DETECTION
    )
    yield from _size_claims(bench, curves, "", _EARLY_CROSSING)


def _delay(bench: Bench) -> Iterator[Claim]:
    small, large = (
        Seen.of(bench, npl.tasks.conditioning(utility=each), bench.trials(30, 6), _UNSURE)
        for each in _UTILITIES
    )
    burst, before = small.response(1).value, small.rate(1, -0.5, 0)
    yield from _delay_claims(
        bench,
        "",
        ramp=mean(small.rate(1, 1.2, 1.5) - small.rate(1, 0.6, 0.9)) / burst,
        tonic=mean(small.rate(1, 0.6, 1.5) - before) / burst,
        growth=large.response(1) / burst,
    )


def _temporal_difference(bench: Bench, ax: Axes) -> Iterator[Claim]:
    game, curves = npl.tasks.variable_reward(), Curves({False: {}, True: {}})
    histories = npl.tasks.variable_reward_conditions(_TRIALS).observations
    for cued, size, history in zip(_TRIALS.cued, _TRIALS.reward, histories, strict=True):
        curves[cued][size] = exactly(settled_errors(game, history)[-1])
    _draw(ax, curves, "TD error at the size")
    yield from _size_claims(bench, curves, "TD: ", "")
    small, large = (
        each * settled_errors(npl.tasks.conditioning(utility=each), _UNSURE) for each in _UTILITIES
    )
    in_delay = exactly(small[2] / small[1])
    yield from _delay_claims(
        bench, "TD: ", ramp=in_delay, tonic=in_delay, growth=exactly(large[1] / small[1])
    )


def _size_claims(bench: Bench, curves: Curves, prefix: str, no_crossing: str) -> Iterator[Claim]:
    uncued, largest = curves[False], curves[False][20].value
    yield bench.claim(
        f"{prefix}Uncued 0.1 µl, over 20 µl", uncued[0.1] / largest, below=0, paper="recorded: −0.31"
    )
    crossing = np.exp(np.interp(0, np.sort([each.value for each in uncued.values()]), np.log(SIZES)))
    yield bench.claim(
        f"{prefix}Size at which the late response is zero (µl)",
        exactly(crossing),
        above=1.7,
        below=3.7,
        paper="recorded: 2.5",
        known_failure=no_crossing,
    )
    yield bench.claim(
        f"{prefix}What a cue takes off the response to 5 µl, over 20 µl's",
        (uncued[5] - curves[True][5]) / largest,
        above=0.16,
        paper="recorded: 0.33",
        known_failure=_NO_SHIFT,
    )


def _delay_claims(
    bench: Bench, prefix: str, ramp: Estimate, tonic: Estimate, growth: Estimate
) -> Iterator[Claim]:
    ours = bench.level != EXACT
    text = f"{prefix}Ramp before a 50% reward, over the cue response"
    yield bench.claim(
        text, ramp, above=0.1, paper="tonic firing may encode uncertainty", known_failure=_NO_RAMP
    )
    text = f"{prefix}Delay activity above baseline, over the cue response"
    yield bench.claim(text, tonic, below=0.2, paper="returns to tonic", known_failure=_NO_RETURN * ours)
    text = f"{prefix}Cue response at twice the utility, over the first"
    yield bench.claim(text, growth, above=1.5, known_failure=_NO_GROWTH * ours)


def _draw(ax: Axes, curves: Curves, y: str) -> None:
    for cued, curve in curves.items():
        panels.points(ax, curve, "cued" if cued else "uncued")
    ax.set_xscale("log")
    ax.set_xticks([0.1, 1, 10], ["0.1", "1", "10"])
    panels.reference(ax, 0)
    panels.label(ax, "Reward (µl)", y)
