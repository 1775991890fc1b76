"""Recorded dopamine cells by type of trial, and the simplest score of a model: one pool and one gain for each cell.

The trials of each type are split at random into halves Y₁ and Y₂. On one half a cell gets the pool and gain that
fit it best, which makes p. The score is Σ(2⟨p, Y₂⟩ − ⟨p, p⟩) / Σ⟨Y₁, Y₂⟩ over cells, so that 1 is the noise
ceiling. Only differences between the types count, in 0.1 s bins from 0.2 s before the outcome to 1 s after.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import neuroplan as npl

Floats = NDArray[np.float64]

MODEL_FILE = Path(__file__).parents[2] / "circuits" / "recorded" / "dopamine-variable-reward.toml"
SIZES = (0.1, 0.3, 1.2, 2.5, 5.0, 10.0, 20.0)
TYPES = pd.DataFrame(
    [*((cue, size) for cue in (None, "reward") for size in SIZES), ("nothing", 0.0)],
    columns=["cue", "reward"],
)
BIN = 0.1
WINDOW = (-1.5, 1.0)
"""From the cue to a second after the outcome."""
_SCORED = slice(-12, None)
_SPLITS = 20


def types_of(trials: pd.DataFrame) -> NDArray[np.intp]:
    """Each trial's row in `TYPES`."""
    cued_reward = np.searchsorted(SIZES, trials.reward) + len(SIZES) * trials.cued.to_numpy(np.intp)
    return np.where(trials.reward > 0, cued_reward, len(TYPES) - 1)


def mean_by_type(rates: Floats, types: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """The means and the numbers of (trial, time, cell) rates that were observed, as (type, time, cell)."""
    member = (types == np.arange(len(TYPES))[:, None]).astype(np.float64)
    counts = np.tensordot(member, np.isfinite(rates), 1)
    return np.tensordot(member, np.nan_to_num(rates), 1) / np.maximum(counts, 1), counts


@dataclass(frozen=True)
class Cells:
    """The last axis of each array is the cell."""

    halves: Floats
    """(split, half, type, time, cell): the scored means, in single-trial SDs and less their mean over types."""
    weights: Floats
    """(type, time, cell): numbers of trials."""
    changes: Floats
    """(type, time, cell): hertz above the baseline, over all of `WINDOW`."""
    sessions: NDArray[np.intp]

    @classmethod
    def of(cls, sessions: Sequence[npl.Recording], rng: np.random.Generator) -> Self:
        parts = [
            (*_measured(each, rng), np.full(len(each.units), number)) for number, each in enumerate(sessions)
        ]
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    def where(self, kept: NDArray[Any]) -> Self:
        return type(self)(*(each[..., kept] for each in vars(self).values()))

    @property
    def ceilings(self) -> Floats:
        return np.asarray((self.weights * self.halves.prod(axis=1).mean(axis=0)).sum(axis=(0, 1)))

    def predicted(self, pools: Floats, means: Floats) -> Floats:
        """Each cell's `means` (type, time, cell), as the best of the `pools` (type, time, pool) fits them."""
        candidates = _centred(np.moveaxis(pools[:, _SCORED], -1, 0)[..., None], self.weights)
        products, squares = (
            (self.weights * candidates * each).sum(axis=(1, 2)) for each in (means, candidates)
        )
        gains = products / np.maximum(squares, 1e-12)
        best = (gains * products).argmax(axis=0)
        return np.asarray(np.take_along_axis(candidates * gains[:, None, None], best[None, None, None], 0)[0])

    def explained(self, pools: Floats) -> Floats:
        """For each cell, 2⟨p, Y₂⟩ − ⟨p, p⟩."""
        pairs = [pair for first, second in self.halves for pair in ((first, second), (second, first))]
        fits = [(self.predicted(pools, fitted), held_out) for fitted, held_out in pairs]
        return np.asarray(
            np.mean([(self.weights * p * (2 * y - p)).sum(axis=(0, 1)) for p, y in fits], axis=0)
        )


def _centred(values: Floats, weights: Floats) -> Floats:
    return np.asarray(values - (weights * values).sum(axis=-3, keepdims=True) / weights.sum(axis=0))


def _measured(session: npl.Recording, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    rates, types = session.psth("outcome", WINDOW, BIN).to_numpy(), types_of(session.trials)
    baseline = np.nanmean(session.mean_activity("onset", (-1, 0)), axis=0)
    scored = rates[:, _SCORED] / np.nanstd(rates[:, _SCORED], axis=(0, 1))
    weights, halves = mean_by_type(scored, types)[1], []
    for _ in range(_SPLITS):
        half = np.lexsort((rng.random(len(types)), types)).argsort() % 2
        halves.append([mean_by_type(scored[half == each], types[half == each])[0] for each in (0, 1)])
    return _centred(np.array(halves), weights), weights, mean_by_type(rates - baseline, types)[0]


def simulated(experiment: npl.Experiment, repeats: int = 1, **options: Any) -> Floats:
    """(type, time, pool): the model's VTA pools, in hertz above their resting rate."""
    record = npl.Record(neurons=0, bin=BIN, regions=["VTA"])
    run = experiment.run(
        trials=repeats * len(TYPES), conditions=TYPES, timing={"baseline": 0.3}, record=record, **options
    )
    rates = run.pool_rates("outcome", WINDOW, BIN) - npl.Dopamine.rest_rate
    return mean_by_type(rates.to_numpy(), types_of(run.trials))[0]
