"""As dopamine teaches the circuit that a cue predicts reward, its own burst moves from the reward to the cue."""

from collections.abc import Iterator

from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import mean
from analyses.framework.games import DYNAMIC_LEVELS, condition, firing

_PAIRINGS = 15
_TASK = npl.Pavlovian(learning=npl.Learning(reward_rate=0.25, forgetting=0))


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=1, levels=DYNAMIC_LEVELS)


def _at_level(bench: Bench, ax: Axes) -> Iterator[Claim]:
    runs = bench.trials(8, 8)
    recording = condition(bench, _TASK, _PAIRINGS, runs=runs)
    cue, reward, delay = (
        firing(recording, event, (start, start + 0.4), 0.4).to_numpy().reshape(runs, -1)
        - npl.Dopamine.rest_rate
        for event, start in (("cue", 0.1), ("outcome", 0.05), ("cue", 1.0))
    )
    for name, responses in (("cue", cue), ("reward", reward)):
        panels.points(
            ax, {number: mean(each) for number, each in enumerate(responses.T, 1)}, name, markersize=2
        )
    panels.reference(ax, 0)
    panels.label(ax, "Pairing", "Response (Hz)", title="Response to")

    late_cue, late_reward, late_delay = (each[:, -5:].mean(axis=1) for each in (cue, reward, delay))
    paper = "transfer"
    yield bench.claim("First pairing: response to the reward (Hz)", mean(reward[:, 0]), above=3, paper=paper)
    yield bench.claim(
        "First pairing: response to the cue (Hz)", mean(cue[:, 0]), above=-1.5, below=1.5, paper=paper
    )
    yield bench.claim("Last five: response to the cue (Hz)", mean(late_cue), above=3, paper=paper)
    yield bench.claim(
        "Last five: response to the reward (Hz)", mean(late_reward), above=-1.5, below=1.5, paper=paper
    )
    yield bench.claim("Last five: a second after the cue (Hz)", mean(late_delay), above=-1.1, below=1.1)
