"""Score the circuit and its rivals on one region's cells, all on the same splits of the same trials."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError
from neuroplan.stats.arrays import Codes, Floats, ratio
from neuroplan.stats.design import Design, TypedSession
from neuroplan.stats.sessions import window_rates

from . import geometry, held_out
from .held_out import Halves, Projection, explain, group_totals, project
from .predictors import Activity, latencies
from .resampling import bootstrap_weights, estimate

CIRCUIT = "circuit"
SHUFFLED = "shuffled circuit"
VARIABLES = "task variables"
BOXCAR = "task variables, boxcar"

_FEWEST_SESSIONS = 3
_SHUFFLES = 5
# Cells are scored a block at a time, so that this many numbers are held at once.
_BLOCK = 4_000_000


@dataclass(frozen=True)
class Contest:
    """One session's cells, and what every model offers for them.

    Attributes:
        simulations: Activity with a time course of its own, which may be delayed.
        formulas: (predictor, type), which get a learned time course, or (time, predictor, type).
    """

    session: TypedSession
    simulations: Mapping[str, Activity]
    formulas: Mapping[str, Floats]


@dataclass(frozen=True)
class Splitting:
    """How trials are halved, and whether a cell must show an effect in the half that it is fitted on."""

    splits: int
    stretches: bool
    screen: bool


def score(
    contests: Sequence[Contest], design: Design, splitting: Splitting, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    """The tables `scores`, `phase_scores`, `summary`, `geometry` and `fits`."""
    found = _Findings(contests, design)
    for contest in contests:
        found.add(contest, splitting, rng)
    sizes = [len(each.session.recording.units) for each in contests]
    by_session = len(contests) >= _FEWEST_SESSIONS
    groups = np.repeat(np.arange(len(sizes)), sizes) if by_session else np.arange(sum(sizes))
    resamples = bootstrap_weights(groups.max() + 1, rng)

    def total(values: Floats) -> Floats:
        return resamples @ group_totals(values, groups)

    ceiling, common, trials = (found.joined("cells", name) for name in ("ceiling", "common", "trials"))
    if not trials.any():
        raise NeuroplanError(
            f"compare: no cell was observed around {design.event!r} on two trials of each of two types in "
            "both halves of its session"
            + "; `split='random'` ignores the trials' order"
            * splitting.stretches
        )
    explained, delays = found.explained(groups)

    def lead(circuit: Floats, rival: Floats) -> dict[str, float]:
        return {} if rival is circuit else estimate(circuit - rival, "lead", "lead_")

    def scores(window: tuple[float, float]) -> pd.DataFrame:
        bins = design.bins_in(window)
        reliable = total(ceiling[bins].sum(axis=0))
        shares = {
            name: ratio(total(each[bins].sum(axis=0)), reliable, np.nan) for name, each in explained.items()
        }
        return pd.DataFrame(
            {"model": name, **estimate(share, "score"), **lead(shares[CIRCUIT], share)}
            for name, share in shares.items()
        )

    reliable = total(ceiling.sum(axis=0))
    summary: dict[str, Any] = {
        "cells": sum(sizes),
        "sessions": len(contests),
        "resampled": "sessions" if by_session else "cells",
        "trials_used": float(np.concatenate([each.session.codes >= 0 for each in contests]).mean()),
        "latency": float(np.median(latencies(design)[delays])),
        **estimate(ratio(reliable, total(trials), np.nan), "ceiling", "ceiling_"),
        **estimate(ratio(total(common), total(common) + reliable, np.nan), "common", "common_"),
    }
    models = {name: found.joined("distances", name).T for name in found.names("distances")}
    fits = {name: each.sum(axis=0) for name, each in explained.items()}
    chosen = found.joined("chosen", CIRCUIT)[delays, np.arange(len(groups))]
    by_phase = {phase: scores(window) for phase, window in design.phases.items()}
    return {
        "scores": scores(design.window),
        "phase_scores": pd.concat(by_phase, names=["phase"]).reset_index("phase"),
        "summary": pd.DataFrame([summary]),
        "geometry": geometry.geometry_table(
            found.joined("cells", "distances").T, models, groups, resamples, rng
        ),
        "fits": pd.DataFrame({"pool": chosen, "ceiling": ceiling.sum(axis=0), **fits}),
    }


class _Findings:
    """What is kept of each block of cells, in arrays whose last axis is the cell."""

    def __init__(self, contests: Sequence[Contest], design: Design) -> None:
        self._design = design
        self._boxcar = design.bins_in(design.span)
        self._parts: dict[tuple[str, str], list[Any]] = defaultdict(list)
        counts: Counter[str] = Counter()
        for session in (each.session for each in contests):
            counts.update(session.names[session.codes[session.codes >= 0]])
        self._commonest = pd.Index([name for name, _ in counts.most_common(geometry.MOST_TYPES)])
        self._order = [*contests[0].simulations, SHUFFLED, VARIABLES, BOXCAR, *contests[0].formulas]

    def names(self, kind: str) -> list[str]:
        return [name for name in dict.fromkeys(self._order) if (kind, name) in self._parts]

    def joined(self, kind: str, name: str) -> Any:
        return np.concatenate(self._parts[kind, name], axis=-1)

    def add(self, contest: Contest, splitting: Splitting, rng: np.random.Generator) -> None:
        session, design = contest.session, self._design
        kinds, recording = len(session.names), session.recording
        second = held_out.split_trials(session.codes, splitting.splits, splitting.stretches, rng)
        shuffles = [rng.permutation(kinds) for _ in range(_SHUFFLES)]
        widest = max(kinds, *(len(each.predictors) for each in contest.simulations.values()))
        size = max(_BLOCK // (2 * splitting.splits * len(design.times) * widest), 1)
        for first in range(0, len(recording.units), size):
            block = recording.select(units=recording.units.index[first : first + size])
            rates = block.psth(design.event, design.window, design.bin).to_numpy()
            halves = held_out.halve(rates, session.codes, kinds, second)
            if splitting.screen:
                response = window_rates(block, design.event, design.span)
                halves = halves.admitting(held_out.depends_on_type(response, session.codes, kinds, second))
            self._add_scores(contest, halves, shuffles)
            self._add_distances(contest, halves, shuffles[0])

    def explained(self, groups: Codes) -> tuple[dict[str, Floats], Codes]:
        """Each model's (time, cell) explained variance, its shared parameters fitted on other groups."""
        explained, delays = {}, {}
        for name in self.names("delayed"):
            options = self.joined("delayed", name)
            delays[name] = held_out.from_other_groups(options.sum(axis=1).T, groups).argmax(axis=1)[groups]
            explained[name] = np.take_along_axis(options, delays[name][None, None], axis=0)[0]
        for name in self.names("fixed"):
            explained[name] = self.joined("fixed", name)
        for name in self.names("learned"):
            blocks: list[Projection] = self._parts["learned", name]
            evidence = np.concatenate([held_out.course_evidence(each) for each in blocks])
            courses = held_out.learned_courses(evidence, groups, self._boxcar.astype(float))
            ends = np.cumsum([each.products.shape[-1] for each in blocks])[:-1]
            timed = map(Projection.times, blocks, np.split(courses, ends, axis=1))
            explained[name] = np.concatenate([explain(each)[0] for each in timed], axis=-1)
        return {name: explained[name] for name in self._order}, delays[CIRCUIT]

    def _add_scores(self, contest: Contest, halves: Halves, shuffles: Sequence[Codes]) -> None:
        parts = self._parts
        parts["cells", "ceiling"].append(halves.ceiling)
        parts["cells", "common"].append(halves.common)
        comparable = (halves.weights > 0).sum(axis=1, keepdims=True) > 1
        parts["cells", "trials"].append((halves.weights * comparable).sum(axis=(0, 1, 2)).mean(axis=0))
        for name, activity in contest.simulations.items():
            results = [explain(project(halves, each)) for each in activity.on(contest.session)]
            parts["delayed", name].append(np.array([explained for explained, _ in results]))
            commonest = [[np.bincount(cell.ravel()).argmax() for cell in chosen.T] for _, chosen in results]
            parts["chosen", name].append(activity.predictors.to_numpy(object)[np.array(commonest)])
        shuffled = [
            np.mean([explain(project(halves, each[..., order]))[0] for order in shuffles], axis=0)
            for each in contest.simulations[CIRCUIT].on(contest.session)
        ]
        parts["delayed", SHUFFLED].append(np.array(shuffled))
        for name, values in contest.formulas.items():
            projection = project(halves, np.broadcast_to(values, (len(self._boxcar), *values.shape[-2:])))
            if values.ndim == 2:
                parts["learned", name].append(projection)
            else:
                parts["fixed", name].append(explain(projection)[0])
            if name == VARIABLES:
                parts["fixed", BOXCAR].append(
                    explain(projection.times(self._boxcar[:, None].astype(float)))[0]
                )

    def _add_distances(self, contest: Contest, halves: Halves, shuffle: Codes) -> None:
        places = self._commonest.get_indexer(contest.session.names)
        self._parts["cells", "distances"].append(geometry.cell_distances(halves, self._boxcar, places).T)
        patterns = {
            name: self._response(each.on(contest.session)[0]) for name, each in contest.simulations.items()
        }
        patterns[SHUFFLED] = patterns[CIRCUIT][:, shuffle]
        for name, values in contest.formulas.items():
            pattern = values if values.ndim == 2 else self._response(values)
            # Variables come in any units, unlike rates.
            patterns[name] = ratio(pattern, pd.DataFrame(pattern).std(axis=1).to_numpy()[:, None], np.nan)
        for name, pattern in patterns.items():
            distances = geometry.model_distances(pattern, places).T
            self._parts["distances", name].append(np.repeat(distances, halves.means.shape[-1], axis=1))

    def _response(self, rates: Floats) -> Floats:
        return ratio(
            np.nansum(rates[self._boxcar], axis=0), np.isfinite(rates[self._boxcar]).sum(axis=0), np.nan
        )
