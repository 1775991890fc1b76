"""Pavlovian conditioning: dopamine cells burst to good news, dip when a reward is due and fails, and return to rest.

The figure shows single simulated cells in the task of Eshel et al. (2016), beside recorded ones if the data are there.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.dopamine.recorded import MODEL_FILE
from analyses.framework import panels
from analyses.framework.bench import Bench
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, mean
from analyses.framework.games import DYNAMIC_LEVELS, condition, firing, least_rise
from analyses.framework.levels import NETWORK, SPIKING

_PERCENTS, _SIZES, _DELAYS = (25, 50, 75, 100), (1, 2, 4), (1.5, 3.0)
_BY_CHANCE = npl.Pavlovian({f"{each}%": npl.Cue(1, each / 100) for each in _PERCENTS}, uncued=npl.Cue(1))
_BY_SIZE = npl.Pavlovian({str(each): npl.Cue(each) for each in _SIZES})
_BY_DELAY = npl.Pavlovian({str(each): npl.Cue(delay=each) for each in _DELAYS})
_SHOWN = {"uncued 10 µl": (None, 10), "cued 10 µl": ("reward", 10), "cued 0.3 µl": ("reward", 0.3)}
_WINDOW, _RASTER_TRIALS = (-2.0, 1.0), 20


def run(settings: Settings) -> Result:
    levels = [
        level for level in (*DYNAMIC_LEVELS, NETWORK) if not (settings.quick and level in (SPIKING, NETWORK))
    ]
    claims = [claim for level in levels for claim in _at_level(Bench(level, settings))]
    cells = _example_cells(settings)
    figure, columns = panels.grid(2, len(cells))
    for (recording, unit), axes in zip(cells.values(), columns, strict=True):
        _draw(recording, unit, *axes)
    panels.finish(columns, list(cells))
    return Result(claims, figure, supplied="the time since the cue, which a clock gives as an input")


def _trials(
    bench: Bench, task: npl.Pavlovian, cue: str | None, reward: float, times: int = 1
) -> npl.Recording:
    return condition(
        bench, task, bench.trials(120 * times, 16 * times), conditions={"cue": [cue], "reward": [reward]}
    )


def _change(recording: npl.Recording, event: str, start: float, stop: float) -> Estimate:
    """Hertz above the cells' resting rate."""
    return mean(firing(recording, event, (start, stop), stop - start) - npl.Dopamine.rest_rate)


def _at_level(bench: Bench) -> Iterator[Claim]:
    paid = {each: _trials(bench, _BY_CHANCE, f"{each}%", 1, 4 if each == 100 else 1) for each in _PERCENTS}
    uncued, rest = _trials(bench, _BY_CHANCE, None, 1), npl.Dopamine.rest_rate
    yield bench.claim("Resting rate (Hz)", mean(firing(uncued, "onset", (-0.5, 0), 0.5)), above=3, below=8)
    for what, recording, start in (("an unpredicted reward", uncued, 0.05), ("a sure cue", paid[100], 0.2)):
        burst = mean(firing(recording, "onset", (start, start + 0.2), 0.2)) / rest
        yield bench.claim(f"Burst to {what}, over rest", burst, above=1.6, paper="a burst")
    settled = mean(firing(paid[100], "cue", (0.9, 1.1), 0.2)) / rest
    yield bench.claim(
        "Rate a second after a sure cue, over rest", settled, above=0.8, below=1.2, paper="returns to tonic"
    )

    cues = [_change(each, "cue", 0, 0.8) for each in paid.values()]
    yield bench.claim("Cue responses: least rise over four chances (Hz)", least_rise(cues), above=0)
    sizes = [_change(_trials(bench, _BY_SIZE, str(each), each), "cue", 0, 0.8) for each in _SIZES]
    yield bench.claim("Cue responses: least rise over three sizes (Hz)", least_rise(sizes), above=0)
    rewards = [_change(paid[each], "outcome", 0, 0.5) for each in (100, 75, 25)]
    yield bench.claim(
        "Reward responses: least rise from 100% to 75% to 25% (Hz)", least_rise(rewards), above=0
    )
    share = rewards[0] / _change(uncued, "outcome", 0, 0.5).value
    yield bench.claim("Predicted over unpredicted reward", share, above=-0.2, below=0.2, paper="uninfluenced")

    early, late = (_trials(bench, _BY_DELAY, str(each), 0) for each in _DELAYS)
    for delay, recording in zip(_DELAYS, (early, late), strict=True):
        # A sure reward is not given up until the last moment at which it could still come.
        given_up = 1.17 * delay + 0.1
        dip = mean(firing(recording, "cue", (given_up, given_up + 0.3), 0.3)) / rest
        yield bench.claim(
            f"Rate just after a reward is overdue at {delay:g} s, over rest", dip, below=0.5, paper="a dip"
        )
    waiting = mean(firing(late, "cue", (1.5, 2.3), 0.8)) / rest
    yield bench.claim(
        "Rate from 1.5 to 2.3 s when it is due at 3 s, over rest", waiting, above=0.8, below=1.2
    )


def _example_cells(settings: Settings) -> Mapping[str, tuple[npl.Recording, str]]:
    """The model's quickest and slowest cell, and the recorded cells at the quartiles of the response to 10 µl."""
    conditions = pd.DataFrame(list(_SHOWN.values()), columns=["cue", "reward"])
    simulated = npl.Experiment.load(MODEL_FILE).run(
        trials=2 * _RASTER_TRIALS * len(_SHOWN),
        conditions=conditions,
        timing={"baseline": 2.0},
        record=npl.Record(neurons=1, bin=None, regions=["VTA"]),
        seed=settings.seed,
        workers=settings.workers,
    )
    cells = {
        f"simulated, {kind}": (simulated, simulated.units.index[at])
        for kind, at in (("quick", 0), ("slow", -1))
    }
    try:
        sessions = npl.datasets.load("dopamine-variable-reward")
    except npl.NeuroplanError:
        return cells
    recorded = [(each, unit) for each in sessions for unit in each.units.index]
    responses = [
        float(
            each.mean_activity("outcome", (0, 0.6)).sel(unit=unit)[each.trials.reward.to_numpy() == 10].mean()
        )
        for each, unit in recorded
    ]
    ranked = np.argsort(responses)
    return cells | {
        f"recorded, {kind} quartile": recorded[ranked[len(ranked) * at // 4]]
        for kind, at in (("lower", 1), ("upper", 3))
    }


def _draw(recording: npl.Recording, unit: str, raster: Axes, rates: Axes) -> None:
    trains, colours, trials = [], [], recording.trials
    for (name, (cue, reward)), colour in zip(_SHOWN.items(), panels.COLOURS, strict=False):
        kind = recording.select(trials=(trials.cued == bool(cue)) & (trials.reward == reward), units=[unit])
        shown = list(kind.aligned_spikes(unit, "outcome", _WINDOW).values())[:_RASTER_TRIALS]
        trains += shown
        colours += [colour] * len(shown)
        psth = kind.psth("outcome", _WINDOW, 0.1).mean(["trial", "unit"])
        npl.plots.psth(rates, psth.time, psth, colour=colour, label=name, event="reward")
    npl.plots.raster(raster, trains, colour=colours, event="reward")
    raster.set_xlim(_WINDOW)
    rates.set(xlim=_WINDOW, ylim=(0, 65))
