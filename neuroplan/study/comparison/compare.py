"""Hold a model against recorded cells, region by region."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Circuit
from neuroplan.errors import NeuroplanError, require_count, require_name
from neuroplan.paradigms.paradigm import Paradigm
from neuroplan.recording import Recording
from neuroplan.recording.assemble import UNKNOWN_REGION
from neuroplan.stats.prediction.examples import predicted_examples
from neuroplan.stats.prediction.geometry import geometry
from neuroplan.stats.prediction.predictors import Rival
from neuroplan.stats.prediction.scoring import CIRCUIT, OWN_REGION, SHUFFLED, VARIABLES, Contest, Entry
from neuroplan.stats.sessions import Recordings, Window, named_sessions, sessions_with_units
from neuroplan.study.experiment import Experiment

from . import descriptions
from .choosing import choose_paradigm
from .entries import Entrants
from .models import Model, Simulation
from .regions import namesake, paired_regions, wanted_units, with_distinct_units
from .results import Comparison

_RESERVED = (CIRCUIT, OWN_REGION, SHUFFLED, VARIABLES, "ceiling", "pool", "unit", "session", "region")
_OF_THE_DESIGN = ("event", "window", "windows", "bin", "phases", "shade_by", "split_by", "cells")


def compare(
    model: Model | Recordings | Sequence[Model | Recording],
    recorded: Recordings,
    *,
    paradigm: str | Paradigm | None = None,
    region: str | Mapping[str, str] | None = None,
    event: str | None = None,
    window: Window | None = None,
    bin: float | None = None,
    phases: Mapping[str, Window] | None = None,
    types: str | Sequence[str] | None = None,
    variables: str | Sequence[str] | None = None,
    scheme: str | None = None,
    rivals: Mapping[str, Rival | Circuit | Experiment] | None = None,
    units: Iterable[str] | None = None,
    split: str = "auto",
    folds: int = 5,
    splits: int = 4,
    mapping: bool = False,
    transfer: Recordings | None = None,
    seed: int = 0,
    progress: Callable[[int], None] | None = None,
) -> Comparison:
    """Describe simulated and recorded cells alike, and score the circuit and its rivals on held-out trials.

    The recording's paradigm says what to look at. The arguments from `event` to `scheme` replace parts of it.

    Args:
        model: A circuit, an experiment or a model file, which is replayed on the recorded trials. Or replays,
            or one free run, which is matched by trial type. With a free run in a list beside a model or its
            replays, those are scored, and the run's units and choices are described.
        recorded: A recording, or one for each session.
        paradigm: A `Paradigm` or its name, in place of the one that the recording declares or its columns suggest.
        region: The recorded region to compare, or the circuit's name for each of several. By default all are.
        event: What the trials are aligned to.
        window: The time around it that is scored, in bins of `bin` seconds.
        phases: Named windows of the response. Rates and classes use their whole span.
        types: The trial columns whose combinations are the trial types. Quantities are cut into thirds.
        variables: The trial columns of the "task variables" rival, and of the classes.
        scheme: One of `classify`'s, to take the variables and classes from.
        rivals: More models by name. Each is trial columns, another circuit or its runs, or a function from a table
            of trials to (trial,), (trial, predictor) or (trial, time, predictor) numbers.
        units: The recorded cells to score. By default all are.
        split: "random" divides each trial type at random. "stretches" takes 20 trials at a time, so that
            drift cannot pass for tuning; "auto" does that when the variables change slowly.
        folds: The trials are divided into this many parts, and each is predicted from the rest.
        splits: How many times they are divided anew.
        mapping: Also score each of the circuit's regions alone, and all but each. It takes a few times longer.
        transfer: Other trials of the same sessions and cells. The fits to `recorded` are also scored on these.
        seed: For the replays, the splits and the bootstrap.
        progress: Called with the number of trials just replayed.
    """
    require_name("split", split, ("auto", "random", "stretches"))
    rng = np.random.default_rng(require_count("seed", seed, least=0))
    everything = named_sessions(recorded, "recorded")
    sessions = with_distinct_units(sessions_with_units(everything.values(), "recorded"))
    first, pairs = next(iter(sessions.values())), paired_regions(sessions, region)
    changes: dict[str, Any] = {"event": event, "window": window, "bin": bin, "phases": phases}
    changes |= {"types": types, "variables": variables, "scheme": scheme}
    design, design_from = choose_paradigm(first, paradigm, changes)
    circuit = Simulation(model, everything, "simulated", seed, progress)
    others = {name: _rival(name, rival, everything, seed) for name, rival in (rivals or {}).items()}
    entrants = Entrants(
        circuit,
        others,
        split,
        require_count("folds", folds, least=2, most=20),
        require_count("splits", splits, most=200),
        rng,
    )
    entries = entrants.entries(sessions, design, wanted_units(sessions, units, pairs))
    runs = {f"{name} (run)" if name in entrants.replays else name: run for name, run in circuit.runs.items()}
    runs |= entrants.replays
    if transfer is not None:
        elsewhere = with_distinct_units(sessions_with_units(transfer, "transfer"))
        there = choose_paradigm(next(iter(elsewhere.values())), paradigm, changes)[0]
        moved = entrants.entries(elsewhere, there, _shared_units(entries, elsewhere))

    tables, regions = [("parameters", circuit.parameters())], []
    for own in dict.fromkeys(each.cells.region for each in entries):
        modelled = namesake(pairs[own], runs.values(), required=pairs[own] != own)
        contest = Contest(_in_region(entries, own), design, modelled, rng)
        found = list(_scored(contest, mapping, rng).items())
        if transfer is not None and (same := _in_region(moved, own)):
            found.append(("transfer", contest.transfer(Contest(same, there, modelled, rng))))
        label = pairs[own] if own == UNKNOWN_REGION else own
        tables += [(name, descriptions.labelled(rows, region=label)) for name, rows in found]
        regions.append(descriptions.Region(label, own, modelled))
    settings = {
        "design": design.name,
        "design_from": design_from,
        "recorded": first.metadata.get("source", "the user's own"),
        "activity": "Signal" if first.is_signal.all() else "Rate (Hz)",
        **{name: getattr(design, name) for name in _OF_THE_DESIGN},
        "scheme": design.scheme.name,
        "folds": folds,
        "splits": splits,
        "stretches": entrants.in_stretches(sessions, design),
        "seed": seed,
    }
    return Comparison(tables, partial(descriptions.tables, runs, sessions, regions, design, seed), settings)


def _rival(name: str, rival: Any, recorded: Mapping[str, Recording], seed: int) -> Any:
    place, members = f"rival {name!r}", list(rival) if isinstance(rival, list | tuple) else [rival]
    if name in _RESERVED:
        raise NeuroplanError(f"{place}: that name is taken; give it another")
    if any(isinstance(each, Recording | Circuit | Experiment) for each in members):
        return Simulation(members, recorded, place, seed)
    if not callable(rival) and not all(isinstance(each, str) for each in members):
        raise NeuroplanError(f"{place}: must be trial columns, a simulation or a function of the trials")
    return rival


def _in_region(entries: Sequence[Entry], region: str) -> list[Entry]:
    return [each for each in entries if each.cells.region == region]


def _shared_units(entries: Sequence[Entry], sessions: Mapping[str, Recording]) -> pd.Index:
    fitted = {unit for each in entries for unit in each.cells.units}
    shared = [unit for each in sessions.values() for unit in each.units.index if unit in fitted]
    if not shared:
        raise NeuroplanError("transfer: these recordings hold none of the cells that were fitted")
    units: pd.Index = pd.Index(shared)
    return units


def _scored(contest: Contest, mapping: bool, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    return {
        "scores": contest.scores(contest.explained),
        "phase_scores": contest.phase_scores(),
        "summary": contest.summary(),
        "fits": contest.by_cell(),
        "predictions": predicted_examples(contest),
        "geometry": geometry(contest, rng),
        **({"mapping": contest.mapping()} if mapping else {}),
    }
