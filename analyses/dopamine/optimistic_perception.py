"""Precision biases perception through the VTA's projection, and sharpens action through the SN's.

An agent hears bad news, which by Bayes' rule leaves it a chance of 0.1 of being rich. It can keep what it
has, or squander it.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.bench import Bench, across_levels
from analyses.framework.claims import Claim, Result, Settings
from analyses.framework.estimates import Estimate, mean
from analyses.framework.games import DOPAMINE, DYNAMIC_LEVELS, least_rise, play

_CLAMPS = (0.1, 0.5, 1, 2)
_DEPLETIONS = {"none": (), "VTA": npl.Lesion("VTA", to="DLPFC"), "SN": npl.Lesion("SN", to="striatum")}


def run(settings: Settings) -> Result:
    return across_levels(settings, _at_level, rows=2, levels=DYNAMIC_LEVELS)


def _beliefs(bench: Bench, interventions: object) -> tuple[Estimate, Estimate]:
    """The belief in being rich, and the chance of keeping it."""
    game = npl.Game.from_arrays(
        A=[[0.9, 0.1, 1], [0.1, 0.9, 0]],
        B=[np.eye(3), np.outer([0, 0, 1], np.ones(3))],
        C=[0.3, 0.6, 0.1],
        D=[0.5, 0.5, 0],
        steps=1,
        states=["poor", "rich", "ruined"],
        actions=["keep", "squander"],
        observations=["bad news", "good news"],
    )
    record = npl.Record(neurons=0, bin=0.1, labels=["state", "action"])
    conditions = {"observations": "bad news"}
    recording = play(
        bench, game, bench.trials(60, 20), conditions=conditions, interventions=interventions, record=record
    )
    rates = recording.pool_rates("onset", (0.5, 1), 0.5).isel(time=0).to_series().unstack()
    rich, keep = (
        mean(rates[f"{label} ({name})"] / rates.filter(like=label).sum(axis=1))
        for label, name in (("state", "rich"), ("action", "keep"))
    )
    return rich, keep


def _at_level(bench: Bench, clamps: Axes, depletions: Axes) -> Iterator[Claim]:
    clamped = {level: _beliefs(bench, npl.Clamp(DOPAMINE, level=level)) for level in _CLAMPS}
    depleted = {name: _beliefs(bench, lesion) for name, lesion in _DEPLETIONS.items()}
    for ax, results, line in ((clamps, clamped, "-"), (depletions, depleted, "none")):
        for which, name in enumerate(("belief in being rich", "p(keep)")):
            panels.points(ax, {key: each[which] for key, each in results.items()}, name, linestyle=line)
        panels.reference(ax, 0.1)
    panels.label(clamps, "Dopamine, over rest", "Probability", panels.PROBABILITY)
    depletions.set(xticks=range(3), xlim=(-0.5, 2.5))
    panels.label(depletions, "Projection depleted", "Probability", panels.PROBABILITY)

    optimism = least_rise(rich for rich, _ in clamped.values())
    yield bench.claim(
        "Belief in being rich: least rise with dopamine", optimism, above=0, paper="optimism bias"
    )
    yield bench.claim("High dopamine: belief in being rich, despite the news", clamped[2][0], above=0.5)
    yield bench.claim(
        "Low dopamine: p(keep)", clamped[0.1][1], above=0.45, below=0.65, paper="less confident"
    )
    yield bench.claim(
        "VTA depleted: belief in being rich is Bayes' 0.1", depleted["VTA"][0], above=0.08, below=0.12
    )
    yield bench.claim("VTA depleted: p(keep)", depleted["VTA"][1], above=0.9)
    yield bench.claim("SN depleted: p(keep)", depleted["SN"][1], above=0.45, below=0.55)
    yield bench.claim("SN depleted: belief in being rich", depleted["SN"][0], above=0.15)
