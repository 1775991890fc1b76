"""Hold a simulation against recorded cells, region by region."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_count, require_name, unknown_name
from neuroplan.paradigms.paradigm import Paradigm
from neuroplan.recording import Recording
from neuroplan.recording.assemble import UNKNOWN_REGION
from neuroplan.stats.cells.profiles import describe, population_responses
from neuroplan.stats.design import Design, TypedSession
from neuroplan.stats.prediction.predictors import Rival, activities, rival_values
from neuroplan.stats.prediction.scoring import BOXCAR, CIRCUIT, SHUFFLED, VARIABLES, Contest, Splitting, score
from neuroplan.stats.sessions import (
    Recordings,
    Window,
    free_runs,
    named_like,
    named_sessions,
    sessions_with_units,
    unit_table,
)
from neuroplan.study.replaying import Model, is_model, replays

from .choosing import choose_paradigm
from .regions import matching_regions, of_region, sample_like
from .results import Comparison

_RESERVED = (CIRCUIT, SHUFFLED, VARIABLES, BOXCAR, "ceiling", "pool", "unit", "session", "region")
_SLOW = 0.3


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
    rivals: Mapping[str, Rival] | None = None,
    units: Iterable[str] | None = None,
    split: str = "auto",
    splits: int = 20,
    seed: int = 0,
    progress: Callable[[int], None] | None = None,
) -> Comparison:
    """Describe simulated and recorded cells alike, and score the circuit and its rivals on held-out trials.

    The recording's paradigm says what to look at. The arguments from `event` to `scheme` replace parts of it.

    Args:
        model: A circuit or a model file, which is replayed on the recorded trials. Or replays, or one free
            run, which is matched by trial type. Given both,
            the replays are scored, and the free run's units and choices are described.
        recorded: A recording, or one for each session.
        region: One region, or the circuit's region for each recorded one. By default all that both have.
        event: What the trials are aligned to.
        window: The time around it that is scored, in bins of `bin` seconds.
        phases: Named windows of the response. Rates, classes and the boxcar use their whole span.
        types: The trial columns whose combinations are the trial types. Quantities are cut into thirds.
        variables: The trial columns that the "task variables" rival may choose from, and the classes.
        scheme: One of `classify`'s, to take the variables and classes from.
        rivals: More models by name. Each is trial columns, another simulation, or a function from a table
            of trials to (trial,), (trial, predictor) or (trial, time, predictor) numbers.
        units: The recorded cells to score. By default all are, but a model is fitted to a cell only where
            the half of the trials that it is fitted on shows an effect of trial type.
        split: "random" halves each trial type at random. "stretches" halves the session in time, so that
            drift cannot pass for tuning; "auto" does that when the variables change slowly.
        splits: How many times the trials are halved.
        seed: For the splits, the shuffles and the bootstrap.
    """
    everything = named_sessions(recorded, "recorded")
    sessions = sessions_with_units(everything.values(), "recorded")
    first = next(iter(sessions.values()))
    design, design_from = choose_paradigm(
        first,
        paradigm,
        event=event,
        window=window,
        bin=bin,
        phases=phases,
        types=types,
        variables=variables,
        scheme=scheme,
    )
    design = replace(design, rivals={**design.rivals, **_checked_rivals(rivals or {}, everything)})
    require_name("split", split, ("auto", "random", "stretches"))
    stretches = _changes_slowly(sessions, design) if split == "auto" else split == "stretches"
    splitting = Splitting(require_count("splits", splits, most=200), stretches, screen=units is None)
    rng = np.random.default_rng(require_count("seed", seed, least=0))
    given: list[Any] = list(model) if isinstance(model, list | tuple) else [model]
    simulated = [
        run
        for each in given
        for run in (replays(each, sessions, design, seed, progress) if is_model(each) else [each])
    ]
    runs = named_like(simulated, everything, "simulated")
    sessions = _with_distinct_units(sessions)
    wanted = _wanted_units(sessions, units)

    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for own, modelled in matching_regions(runs, sessions, region).items():
        typed = [TypedSession.of(key, each, design) for key, each in of_region(sessions, own).items()]
        pools = of_region(runs, modelled)
        contests = _contests(pools, modelled, typed, wanted, design)
        if not contests:
            continue
        name = modelled if own == UNKNOWN_REGION and modelled else own
        tables = score(contests, design, splitting, rng)
        scored = unit_table({each.session.name: each.session.recording for each in contests})
        tables["fits"] = pd.concat([scored[["session"]].reset_index(), tables["fits"]], axis=1)
        for table, rows in tables.items():
            parts[table].append(_labelled(rows, region=name))
        for source, described in _profiles(pools, typed, design, rng).items():
            for table, rows in described.items():
                parts[table].append(_labelled(rows, region=name, source=source))
    if not parts:
        raise NeuroplanError("compare: none of the `units` lies in a region that is compared")
    parts |= _choices(runs, sessions, design)
    settings = _settings(design, splitting, seed, first, next(iter(runs.values())))
    settings["design_from"] = design_from
    joined = {
        each.name: pd.concat(
            [rows for rows in parts[each.name] if len(rows)] or parts[each.name] or [pd.DataFrame()],
            ignore_index=True,
        )
        for each in fields(Comparison)
        if each.name != "settings"
    }
    return Comparison(**joined, settings=settings)


def _checked_rivals(rivals: Mapping[str, Any], recorded: Mapping[str, Recording]) -> dict[str, Any]:
    """The rivals, with each one that is a simulation as its runs by name."""
    checked = dict(rivals)
    for name, rival in rivals.items():
        place = f"rival {name!r}"
        if name in _RESERVED:
            raise NeuroplanError(f"{place}: that name is taken; give it another")
        members = list(rival) if isinstance(rival, list | tuple) else [rival]
        if any(isinstance(each, Recording) for each in members):
            checked[name] = named_like(members, recorded, place)
        elif not callable(rival) and not all(isinstance(each, str) for each in members):
            raise NeuroplanError(f"{place}: must be trial columns, a simulation or a function of the trials")
    return checked


def _contests(
    model: Mapping[str, Recording],
    region: str | None,
    typed: Sequence[TypedSession],
    wanted: pd.Index,
    design: Design,
) -> list[Contest]:
    scored = [
        replace(each, recording=each.recording.select(units=mask))
        for each in typed
        if (mask := each.recording.units.index.isin(wanted)).any()
    ]
    simulations = {CIRCUIT: activities(model, scored, design, "simulated")}
    formulas: dict[str, Rival] = {}
    for name, rival in design.rivals.items():
        if isinstance(rival, Mapping):
            runs = of_region(rival, region)
            simulations[name] = activities(runs, scored, design, f"rival {name!r}")
        else:
            formulas[name] = rival
    contests = []
    for session in scored:
        own = {name: each[session.name] for name, each in simulations.items()}
        for activity in own.values():
            session = session.only(activity.types)
        if len(session.names) > 1:
            variables = design.variables(session.recording.trials, session.name).to_numpy(float)
            values = {name: rival_values(name, rival, session, design) for name, rival in formulas.items()}
            contests.append(Contest(session, own, {VARIABLES: session.means(variables).T, **values}))
    if scored and not contests:
        theirs, ours = scored[0].names, simulations[CIRCUIT][scored[0].name].types
        raise NeuroplanError(
            f"compare: no recorded session shares two trial types with the simulation. Recorded: "
            f"{list(theirs[:3])}; simulated: {list(ours[:3])}. `replay` runs a circuit on the recorded trials"
        )
    if contests and all(np.isnan(each.simulations[CIRCUIT].rates).all() for each in contests):
        raise NeuroplanError(f"simulated: no activity was recorded around {design.event!r}")
    return contests


def _profiles(
    model: Mapping[str, Recording],
    recorded: Sequence[TypedSession],
    design: Design,
    rng: np.random.Generator,
) -> dict[str, dict[str, pd.DataFrame]]:
    """The tables that describe each source's population."""
    sample = [TypedSession.of(name, run, design) for name, run in sample_like(model, recorded, rng).items()]
    with_units = [each for each in sample if len(each.recording.units)]
    tables = {
        "simulated": describe(with_units, design) if with_units else {},
        "recorded": describe(recorded, design),
    }
    if len(design.phases) > 1:
        # A mean needs no matching of trial counts, so whole runs serve. Replays hold every recorded type.
        replayed = [each.name for each in recorded if each.name in model.keys() - free_runs(model).keys()]
        names = replayed or [each.name for each in sample]
        whole = [TypedSession.of(name, model[name], design) for name in names]
        tables["simulated"] |= population_responses(whole, design)
        tables["recorded"] |= population_responses(recorded, design)
    return tables


def _choices(
    runs: Mapping[str, Recording], sessions: Mapping[str, Recording], paradigm: Paradigm
) -> dict[str, list[pd.DataFrame]]:
    if not (paradigm.choice_curve and paradigm.choice_fit):
        return {}
    free = {name: each for name, each in free_runs(runs).items() if not each.metadata.get("replayed")}
    curves, fits = [], []
    for source, recordings in {"simulated": free, "recorded": sessions}.items():
        for name, each in recordings.items():
            curves.append(_labelled(paradigm.choice_curve(each.trials), source=source, session=name))
            fit = paradigm.choice_fit(each.trials, place=f"{source} {name}")
            fits.append(
                {"source": source, "session": name, "relative_value": fit.relative_value, **asdict(fit)}
            )
    return {"choices": curves, "choice_fits": [pd.DataFrame(fits)]}


def _changes_slowly(sessions: Mapping[str, Recording], design: Design) -> bool:
    """Whether some variable resembles its value on the trial before."""
    resemblance = []
    for name, each in sessions.items():
        centred = (values := design.variables(each.trials, name)) - values.mean()
        resemblance.append((centred * centred.shift()).sum() / (centred**2).sum())
    return bool(pd.concat(resemblance, axis=1).mean(axis=1).max() > _SLOW)


def _with_distinct_units(sessions: Mapping[str, Recording]) -> dict[str, Recording]:
    """The sessions, with their units named as `classify` names them."""
    names = iter(unit_table(sessions).index)
    renamed = {}
    for session, each in sessions.items():
        new = dict(zip(each.units.index, names, strict=False))
        observed = each.observed and {
            new[unit]: periods for unit, periods in each.observed.items() if unit in new
        }
        renamed[session] = replace(each, units=each.units.rename(index=new), observed=observed)
    return renamed


def _wanted_units(sessions: Mapping[str, Recording], units: Iterable[str] | None) -> pd.Index:
    known = unit_table(sessions).index
    wanted = known if units is None else pd.Index([units] if isinstance(units, str) else list(units))
    if len(unknown := wanted.difference(known)):
        raise unknown_name("unit", unknown[0], known, "compare")
    return wanted


def _labelled(table: pd.DataFrame, **labels: str) -> pd.DataFrame:
    return table.assign(**labels)[[*labels, *(column for column in table if column not in labels)]]


def _settings(
    design: Design, splitting: Splitting, seed: int, recorded: Recording, run: Recording
) -> dict[str, Any]:
    return {
        "design": design.name,
        "recorded": recorded.metadata.get("source", "the user's own"),
        "simulated_seed": run.metadata.get("seed"),
        **{
            name: getattr(design, name)
            for name in ("event", "window", "bin", "phases", "shade_by", "split_by")
        },
        "scheme": design.scheme.name,
        **asdict(splitting),
        "seed": seed,
    }
