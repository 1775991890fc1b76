"""As a circuit learns that a cue predicts reward, its burst moves from the reward to the cue."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

import neuroplan as npl
from analyses.dopamine.temporal_difference import learning_errors
from analyses.framework import panels
from analyses.framework.bench import Bench
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import mean
from analyses.framework.games import CELLS, DYNAMIC_LEVELS, play, response
from analyses.framework.levels import EXACT, SPIKING

_PAIRINGS = 25
# Without empty waits the cue would come to be expected, and then it would cause no burst either.
_BLOCK = [["waiting", "cue 99%", "delay 99%", "reward"]] + [["waiting", "no reward"]] * 4
_TD_RATE = 0.2
Responses = NDArray[np.float64]
"""(run, pairing)."""


def run(settings: Settings) -> Result:
    naive = npl.tasks.conditioning([0.01], cued=0.2)
    learning = npl.Learning(prior_count=3, forgetting=0.005)
    game = npl.tasks.conditioning([0.99], cued=0.2).with_learning(learning, naive.transitions)
    levels = [level for level in DYNAMIC_LEVELS if not (settings.quick and level == SPIKING)]
    figure, columns = panels.grid(1, 1 + len(levels))

    errors = np.array([list(learning_errors(game, _BLOCK * _PAIRINGS, _TD_RATE))[:: len(_BLOCK)]])
    claims = list(_claims(Bench(EXACT, settings), errors[..., 1], errors[..., 3], *columns[0]))
    for level, (ax,) in zip(levels, columns[1:], strict=True):
        bench = Bench(level, settings)
        runs = bench.trials(10, 5)
        recording = play(
            bench, game, _PAIRINGS * len(_BLOCK), runs=runs, conditions={"observations": _BLOCK}, record=CELLS
        )
        paired = recording.select(trials=recording.trials.cued)
        cue, reward = (response(paired, event).to_numpy().reshape(runs, -1) for event in ("cue", "outcome"))
        claims += _claims(bench, cue, reward, ax)
    panels.finish(columns, ["temporal difference", *(level.name for level in levels)])
    return Result(claims, figure)


def _claims(bench: Bench, cue: Responses, reward: Responses, ax: Axes) -> Iterator[Claim]:
    prefix, y = ("TD: ", "TD error") if bench.level == EXACT else ("", "Response (Hz)")
    for name, responses in (("cue", cue), ("reward", reward)):
        panels.points(
            ax, {number: mean(each) for number, each in enumerate(responses.T, 1)}, name, markersize=2
        )
    panels.reference(ax, 0)
    panels.label(ax, "Pairing", y, title="Response to")
    first = reward[:, 0].mean()
    late_cue, late_reward = cue[:, -5:].mean(axis=1), reward[:, -5:].mean(axis=1)
    paper = "transfer"
    yield bench.claim(
        f"{prefix}First pairing: reward less cue", mean(reward[:, 0] - cue[:, 0]), above=0, paper=paper
    )
    yield bench.claim(
        f"{prefix}Last five: cue less reward", mean(late_cue - late_reward), above=0, paper=paper
    )
    yield bench.claim(
        f"{prefix}Last five rewards' response, over the first's", mean(late_reward / first), below=0.5
    )
