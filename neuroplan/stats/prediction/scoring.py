"""Score the circuit and its rivals on one region's cells, all on the same splits of the same trials.

A model that is fitted to a cell on some trials predicts p on the others, where the cell did Y. The score is the
fall in squared error, Σ(2⟨p,Y⟩ − ⟨p,p⟩), over the cells' reliable variance. So 1 is the noise ceiling.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from neuroplan.stats.arrays import Codes, Floats, ratio
from neuroplan.stats.design import Design, TypedSession

from .estimator import CellFit, Estimator
from .filters import filter_bank
from .predictors import Predictors
from .resampling import bootstrap_weights, estimate
from .responses import Mask, Responses

CIRCUIT = "circuit"
OWN_REGION = "circuit, own region only"
SHUFFLED = "shuffled circuit"
VARIABLES = "task variables"
ALL_REGIONS = "all"

_FEWEST_SESSIONS = 3


@dataclass(frozen=True)
class Entry:
    """Some cells of a session, and each model's predictors, reduced to the cells' contrasts."""

    session: TypedSession
    cells: Responses
    models: Mapping[str, Predictors]


class Contest:
    """The models, fitted to the cells of one recorded region. `own` is that region's namesake in the circuit."""

    def __init__(
        self, entries: Sequence[Entry], design: Design, own: str | None, rng: np.random.Generator
    ) -> None:
        self.entries, self.design, self._own = entries, design, own
        self.units = pd.DataFrame(
            [(unit, each.session.name) for each in entries for unit in each.cells.units],
            columns=["unit", "session"],
        )
        sessions, names = pd.factorize(self.units["session"])
        self._by_session = len(names) >= _FEWEST_SESSIONS
        self.groups: Codes = sessions if self._by_session else np.arange(len(sessions))
        self.resamples = bootstrap_weights(int(self.groups.max()) + 1, rng)
        self.ceiling = np.concatenate([each.cells.ceiling for each in entries])
        cells, bank = [each.cells for each in entries], filter_bank(design)
        self.estimators = {
            name: Estimator(
                cells, [each.models[name] for each in entries], bank, design.cells.mixing, self.groups
            )
            for name in entries[0].models
        }

    @cached_property
    def fits(self) -> dict[str, list[CellFit]]:
        return {name: estimator.fit() for name, estimator in self.estimators.items()}

    @cached_property
    def explained(self) -> dict[str, Floats]:
        """Each model's (cell, time) share of the score's numerator, with the circuit's two controls."""
        explained = {name: each.explained(self.fits[name]) for name, each in self.estimators.items()}
        circuit = self.estimators[CIRCUIT]
        shuffled = replace(circuit, cells=[each.out_of_step() for each in circuit.cells])
        controls = {OWN_REGION: self._explained_by([self._own])} if self._own else {}
        return {
            CIRCUIT: explained[CIRCUIT],
            **controls,
            **explained,
            SHUFFLED: shuffled.explained(shuffled.fit()),
        }

    def cell(self, number: int) -> tuple[Entry, int]:
        """The entry that holds this row of `units`, and the cell's place in it."""
        group, place = self.estimators[CIRCUIT].places[number]
        return self.entries[group], place

    def scores(self, explained: Mapping[str, Floats], bins: Mask | bool = True) -> pd.DataFrame:
        """A row per model, with the circuit's lead over it. `bins` is a mask of those that count."""
        shares = {name: self._share(each, bins) for name, each in explained.items()}
        return pd.DataFrame(
            {"model": name, **estimate(share, "score")}
            | ({} if name == CIRCUIT else estimate(shares[CIRCUIT] - share, "lead", "lead_"))
            for name, share in shares.items()
        )

    def phase_scores(self) -> pd.DataFrame:
        """The same fits, scored in each phase and around each later event."""
        design = self.design
        bins = {phase: design.bins_in(window) for phase, window in design.phases.items()}
        bins |= {f"around {event}": design.events == event for event in design.later_windows}
        tables = {phase: self.scores(self.explained, mask) for phase, mask in bins.items()}
        return pd.concat(tables, names=["phase"]).reset_index("phase")

    def mapping(self) -> pd.DataFrame:
        """What each of the circuit's regions scores `alone`, and what it `adds` to all the others."""
        regions = list(dict.fromkeys(self.estimators[CIRCUIT].regions.values()))
        whole, rows = self._share(self.explained[CIRCUIT]), []
        for region in regions:
            without = self._share(self._explained_by([each for each in regions if each != region]))
            alone = estimate(self._share(self._explained_by([region])), "alone", "alone_")
            rows.append({"circuit_region": region, **alone, **estimate(whole - without, "adds", "adds_")})
        return pd.DataFrame([*rows, {"circuit_region": ALL_REGIONS, **estimate(whole, "alone", "alone_")}])

    def transfer(self, other: Contest) -> pd.DataFrame:
        """The scores of these fits on the same cells' trials in `other`."""
        rows, explained = pd.Index(self.units["unit"]).get_indexer(pd.Index(other.units["unit"])), {}
        for name in (name for name in self.fits if name in other.estimators):
            moved = [
                _moved(self.fits[name][row], name, self.cell(row), other.cell(number))
                for number, row in enumerate(rows)
            ]
            explained[name] = other.estimators[name].explained(moved)
        return other.scores(explained)

    def summary(self) -> pd.DataFrame:
        """One row: the numbers of cells and sessions, and how much of the cells' variance is reliable."""
        groups = [each.cells for each in self.entries]
        reliable = self._total(self.ceiling.sum(axis=1))
        common = self._total(np.concatenate([each.common for each in groups]))
        variance = np.concatenate(
            [np.full(len(each.units), each.used.sum() * self.ceiling.shape[1]) for each in groups]
        )
        typed = {each.session.name: each.session.codes >= 0 for each in self.entries}
        row = {
            "cells": len(self.units),
            "sessions": len(typed),
            "resampled": "sessions" if self._by_session else "cells",
            "trials_used": float(np.concatenate(list(typed.values())).mean()),
            **estimate(reliable / self._total(variance), "ceiling", "ceiling_"),
            **estimate(ratio(common, common + reliable, np.nan), "common", "common_"),
        }
        return pd.DataFrame([row])

    def by_cell(self) -> pd.DataFrame:
        """Each cell's ceiling, what each model explains of it, and the `pool` with the largest weights."""
        pools = []
        for number, fit in enumerate(self.fits[CIRCUIT]):
            power = ((fit.mixture @ fit.weights) ** 2).sum(axis=(0, 2))
            members = self.cell(number)[0].models[CIRCUIT].members
            pools.append(members[int(power.argmax())].name if fit.mixture.size else None)
        explained = {name: each.sum(axis=1) for name, each in self.explained.items()}
        return self.units.assign(pool=np.array(pools, object), ceiling=self.ceiling.sum(axis=1), **explained)

    def _explained_by(self, regions: Sequence[str | None]) -> Floats:
        circuit = self.estimators[CIRCUIT]
        return circuit.explained(circuit.fit(regions))

    def _total(self, by_cell: Floats) -> Floats:
        return self.resamples @ np.bincount(self.groups, by_cell)

    def _share(self, explained: Floats, bins: Mask | bool = True) -> Floats:
        """For each resample. A ceiling that noise could have made is raised, or the ratio would be anything."""
        reliable = self._total((self.ceiling * bins).sum(axis=1))
        chance = sum((each.cells.chance_variance * bins).sum() for each in self.entries) ** 0.5
        return ratio(self._total((explained * bins).sum(axis=1)), np.maximum(reliable, 3 * chance), np.nan)


def _moved(fit: CellFit, model: str, source: tuple[Entry, int], target: tuple[Entry, int]) -> CellFit:
    """A fit's mean over the splits, in the units of the same cell's other trials."""
    here, there = (entry.models[model].members for entry, _ in (source, target))
    carried = [[(new.name == old.name) * new.size / old.size for old in here] for new in there]
    scale, other_scale = (entry.cells.scale[place] for entry, place in (source, target))
    mixture = np.reshape(carried, (len(there), len(here))) @ fit.mixture * ratio(scale, other_scale)
    return CellFit(mixture.astype(np.float32), fit.weights.mean(axis=0, keepdims=True))
