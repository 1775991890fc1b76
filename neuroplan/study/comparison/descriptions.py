"""The tables that describe simulated and recorded units, and their choices, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from neuroplan.paradigms.paradigm import Paradigm
from neuroplan.recording import Recording
from neuroplan.recording.assemble import UNKNOWN_REGION
from neuroplan.stats.design import TypedSession
from neuroplan.stats.profiles import describe, population_responses

from .models import free_runs
from .regions import of_region

Tables = Iterator[tuple[str, pd.DataFrame]]
"""Parts of a `Comparison`'s tables, each with that table's name."""

_MOST_UNITS = 1500


class Region(NamedTuple):
    """A compared region's name in the results, in the recording and, if it has one there, in the circuit."""

    label: str
    recorded: str
    modelled: str | None


def tables(
    runs: Mapping[str, Recording],
    sessions: Mapping[str, Recording],
    regions: Sequence[Region],
    paradigm: Paradigm,
    seed: int,
) -> Tables:
    """All of them. Cells of an unknown region stand beside the whole circuit."""
    yield from _choices(runs, sessions, paradigm)
    for label, recorded, modelled in regions:
        typed = [TypedSession.of(key, each, paradigm) for key, each in of_region(sessions, recorded).items()]
        own = of_region(runs, modelled) if modelled or recorded != UNKNOWN_REGION else runs
        for name, rows in _profiles(own, typed, paradigm, np.random.default_rng(seed)):
            yield name, labelled(rows, region=label)


def _profiles(
    runs: Mapping[str, Recording],
    recorded: Sequence[TypedSession],
    paradigm: Paradigm,
    rng: np.random.Generator,
) -> Tables:
    """Of one region's recorded cells, and of its units and pools in `runs`."""
    sample = [TypedSession.of(name, run, paradigm) for name, run in _sample_like(runs, recorded, rng).items()]
    with_units = [each for each in sample if len(each.recording.units)]
    sources = {
        "simulated": describe(with_units, paradigm) if with_units else {},
        "recorded": describe(recorded, paradigm),
    }
    if len(paradigm.phases) > 1:
        # A mean needs no matching of trial counts, so whole runs serve. Replays hold every recorded type.
        replayed = [each.name for each in recorded if each.name in runs.keys() - free_runs(runs).keys()]
        whole = [
            TypedSession.of(name, runs[name], paradigm) for name in replayed or [each.name for each in sample]
        ]
        sources["simulated"] |= population_responses(whole, paradigm) if whole else {}
        sources["recorded"] |= population_responses(recorded, paradigm)
    for source, described in sources.items():
        yield from ((name, labelled(rows, source=source)) for name, rows in described.items())


def _choices(runs: Mapping[str, Recording], sessions: Mapping[str, Recording], paradigm: Paradigm) -> Tables:
    """Each session's choice curve and its fit. A replay's choices were imposed, and are left out."""
    if not (paradigm.choice_curve and paradigm.choice_fit):
        return
    free = {name: each for name, each in free_runs(runs).items() if not each.metadata.get("replayed")}
    for source, recordings in {"simulated": free, "recorded": sessions}.items():
        if not recordings:
            continue
        trials = {name: each.trials for name, each in recordings.items()}
        fits = [paradigm.choice_fit(each, place=f"{source} {name}") for name, each in trials.items()]
        rows = pd.DataFrame({"relative_value": fit.relative_value, **asdict(fit)} for fit in fits)
        curves = pd.concat(
            {name: paradigm.choice_curve(each) for name, each in trials.items()}, names=["session"]
        )
        yield "choices", labelled(curves.reset_index("session"), source=source)
        yield "choice_fits", labelled(rows, source=source, session=list(trials))


def labelled(table: pd.DataFrame, **labels: str | list[str]) -> pd.DataFrame:
    """With these columns first."""
    return table.assign(**labels)[[*labels, *(column for column in table if column not in labels)]]


def _sample_like(
    runs: Mapping[str, Recording], sessions: Sequence[TypedSession], rng: np.random.Generator
) -> dict[str, Recording]:
    """A sample of the units of the free run, cut to a typical session's length, or else of the replays.

    With more trials than the recorded cells had, more units would count as tuned.
    """
    length = int(np.median([len(each.codes) for each in sessions]))
    kept = {name: each.select(trials=slice(length)) for name, each in free_runs(runs).items()}
    kept = kept or {each.name: runs[each.name] for each in sessions if each.name in runs} or dict(runs)
    most = max(_MOST_UNITS // max(len(kept), 1), 1)
    return {
        name: each.select(units=rng.permutation(len(each.units)) < most) if len(each.units) > most else each
        for name, each in kept.items()
    }
