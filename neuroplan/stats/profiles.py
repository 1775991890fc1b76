"""Describe a population: classes, rates, Fano factors, tuning curves and time courses.

Simulated and recorded units go through the same code. Tuning is measured on other trials than those that
gave a unit its class and sign, or noise alone would draw a slope.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from neuroplan.stats.arrays import Floats, group_sums, ratio
from neuroplan.stats.cells.classes import UNTUNED, class_counts, require_tested
from neuroplan.stats.design import Design, TypedSession
from neuroplan.stats.psychometrics import wilson_interval
from neuroplan.stats.sessions import Window, window_rates

_FOLDS = 4
_LEVELS = np.linspace(0, 1, 5)
_FEWEST_TRIALS = 3
_OWN_COLUMNS = {"region", "source", "type", "phase", "time", "rate", "change", "error"}
_OWN_COLUMNS |= {"label", "unit", "variable", "value", "trials"}


def describe(sessions: Sequence[TypedSession], design: Design) -> dict[str, pd.DataFrame]:
    """The tables `cells`, `classes`, `firing`, `tuning_curves`, `time_courses`, `latencies`, `examples`."""
    recordings = {each.name: each.recording for each in sessions}
    variables = {each.name: each.variables for each in sessions}
    rates = {name: window_rates(each, design.event, design.span) for name, each in recordings.items()}
    cells = require_tested(design.scheme.classes(recordings, variables))
    firing = pd.concat(_firing(each, rates[each.name], design.span) for each in sessions)
    cells = cells.join(firing.set_index(cells.index))
    counts = class_counts(cells, design.scheme.labels)
    counts["low"], counts["high"] = wilson_interval(counts["units"], len(cells))
    quartiles = cells[["rate", "fano"]].quantile([0.5, 0.25, 0.75]).set_axis(["median", "low", "high"]).T

    curves, courses, picks = [], [], []
    for fold in range(_FOLDS):
        others = {
            name: each[each.index % _FOLDS != fold].reindex(each.index) for name, each in variables.items()
        }
        classes = design.scheme.classes(recordings, others)
        for name, tuned in _tuned(classes).items():
            signals = _signals(tuned, variables[name])
            run = recordings[name].select(units=recordings[name].units.index[tuned["column"]])
            psth = run.psth(design.event, design.window, design.display_bin(run))
            held_out = np.where((np.arange(len(signals)) % _FOLDS == fold)[:, None], signals, np.nan)
            curves.append(_curves(signals, rates[name][:, tuned["column"]], held_out))
            courses.append(
                pd.DataFrame(_slopes(signals, psth.to_numpy(), held_out).T, columns=psth.get_index("time"))
            )
            picks.append(tuned["label"].reset_index())
    time_courses = _mean_over_units(courses, picks, "time", "slope")
    peaks = time_courses.groupby("label")["slope"].transform("max")
    time_courses["peak"] = peaks.where(peaks > 0)
    return {
        "cells": cells.drop(columns="region").reset_index(),
        "classes": counts,
        "firing": quartiles.rename_axis("measure").reset_index(),
        "tuning_curves": _mean_over_units(curves, picks, "level", "rate"),
        "time_courses": time_courses,
        "latencies": pd.DataFrame(
            [{"label": label, **_timing(course)} for label, course in time_courses.groupby("label")],
            columns=["label", "half_rise", "peak", "late_to_peak"],
        ),
        "examples": _examples(cells, {each.name: each for each in sessions}, variables, rates, design),
    }


def population_responses(sessions: Sequence[TypedSession], design: Design) -> dict[str, pd.DataFrame]:
    """The mean `responses` of the pools (without any, of the units) by trial type, and their `phases`.

    A phase's `change` is from the unit's rate before the event, over all types.
    """
    responses, phases = [], []
    for session in sessions:
        run = session.recording
        rates = (run.psth if run.rates is None else run.pool_rates)(
            design.event, design.window, design.display_bin(run)
        )
        kinds, times, units = _type_values(session, design), rates["time"].to_numpy(), rates.shape[2]
        means = pd.DataFrame(
            session.means(rates.to_numpy()).transpose(0, 2, 1).reshape(-1, len(times)),
            pd.MultiIndex.from_frame(kinds.loc[kinds.index.repeat(units)]),
            pd.Index(times, name="time"),
        )
        before = pd.DataFrame(rates.to_numpy()[:, times < 0].reshape(-1, units)).mean().to_numpy()
        responses.append(means.stack(future_stack=True))
        for phase, (start, stop) in design.phases.items():
            during = means.loc[:, (times >= start) & (times < stop)].mean(axis=1)
            phases.append(pd.concat({phase: during - np.tile(before, len(kinds))}, names=["phase"]))
    tables = {}
    for name, parts, value in (("responses", responses, "rate"), ("phases", phases, "change")):
        joined = pd.concat(parts)
        by_type = joined.groupby(joined.index.names).agg(["mean", "sem"])
        tables[name] = by_type.set_axis([value, "error"], axis=1).reset_index()
    return tables


def _type_values(session: TypedSession, design: Design) -> pd.DataFrame:
    """A row per type, with the columns that define it."""
    columns = design.types(session.recording.trials, session.name)[session.codes >= 0]
    # A column of the user's must not take the place of one of the table's own.
    columns = columns.rename(columns=lambda name: f"trial {name}" if name in _OWN_COLUMNS else name)
    return columns.groupby(session.codes[session.codes >= 0]).first().assign(type=session.names)


def _firing(session: TypedSession, rates: Floats, span: Window) -> pd.DataFrame:
    """Mean rates, and Fano factors within the trial types."""
    counts, sums = group_sums(session.codes, rates, len(session.names))
    squares = group_sums(session.codes, rates**2, len(session.names))[1] - ratio(sums**2, counts)
    expected = (np.maximum(counts - 1, 0) * ratio(sums, counts)).sum(axis=0)
    fano = (span[1] - span[0]) * ratio(squares.sum(axis=0), expected, np.nan)
    fano[session.recording.is_signal] = np.nan
    return pd.DataFrame({"rate": ratio(sums.sum(axis=0), counts.sum(axis=0), np.nan), "fano": fano})


def _tuned(classes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each session's tuned units, with their `column` among all of its units."""
    numbered = classes.assign(column=classes.groupby("session").cumcount())
    return {str(name): rows for name, rows in numbered[numbered["label"] != UNTUNED].groupby("session")}


def _signals(tuned: pd.DataFrame, variables: pd.DataFrame) -> Floats:
    """(trial, unit): each unit's variable, turned so that its rate rises with it."""
    return np.asarray(variables[list(tuned["variable"])].to_numpy(float) * tuned["sign"].to_numpy())


def _z_scores(values: Floats) -> Floats:
    return np.asarray(ratio(values - np.nanmean(values, axis=0), np.nanstd(values, axis=0), np.nan))


def _curves(signals: Floats, rates: Floats, held_out: Floats) -> pd.DataFrame:
    """(unit, level): z-scored rates in even steps from a unit's least to its most preferred value."""
    low, high = np.nanmin(signals, axis=0), np.nanmax(signals, axis=0)
    step = np.round(ratio(held_out - low, high - low) * (len(_LEVELS) - 1))
    at_level = (step == np.arange(len(_LEVELS))[:, None, None]) & np.isfinite(rates)
    means = ratio(np.nansum(at_level * _z_scores(rates), axis=1), at_level.sum(axis=1), np.nan)
    return pd.DataFrame(means.T, columns=_LEVELS)


def _slopes(signals: Floats, rates: Floats, held_out: Floats) -> Floats:
    """(time, unit): the slope of a unit's rate in each bin, in its single-trial SDs per SD of its signal."""
    seen = np.isfinite(rates) & np.isfinite(held_out)[:, None]
    values = np.where(seen, _z_scores(signals)[:, None], 0)
    centred = (values - ratio(values.sum(axis=0), seen.sum(axis=0))) * seen
    spread = (centred**2).sum(axis=0) * (seen.sum(axis=0) >= _FEWEST_TRIALS)
    scale = pd.DataFrame(rates.reshape(-1, rates.shape[2])).std().to_numpy()
    return ratio((centred * np.nan_to_num(rates)).sum(axis=0), scale * spread * (spread > 1e-12), np.nan)


def _mean_over_units(
    parts: Sequence[pd.DataFrame], picks: Sequence[pd.DataFrame], along: str, value: str
) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame(columns=["label", along, value, "error", "units"])
    rows = pd.concat(parts).set_index(pd.MultiIndex.from_frame(pd.concat(picks))).rename_axis(columns=along)
    by_unit = rows.groupby(["unit", "label"]).mean().stack(future_stack=True)
    means = by_unit.groupby(["label", along]).agg(["mean", "sem", "count"])
    return means.set_axis([value, "error", "units"], axis=1).dropna(subset=value).reset_index()


def _timing(course: pd.DataFrame) -> dict[str, float]:
    """When the mean slope reaches half its peak, when it peaks, and the last quarter's share of the peak."""
    times, slopes = course["time"].to_numpy(float), course["slope"].to_numpy(float)
    peak = int(slopes.argmax())
    if not slopes[peak] > 3 * course["error"].iloc[peak] or len(times) < 4:
        return {}
    timing = {"peak": times[peak], "late_to_peak": slopes[-len(slopes) // 4 :].mean() / slopes[peak]}
    # The first of two bins in a row at half the peak, so that one noisy bin is no onset.
    high = np.append(slopes, np.inf) >= slopes[peak] / 2
    first = min([peak, *np.flatnonzero(high[:-1] & high[1:])])
    if first > 0:
        rise = slice(first - 1, first + 1)
        timing["half_rise"] = np.interp(slopes[peak] / 2, slopes[rise], times[rise])
    return timing


def _examples(
    cells: pd.DataFrame,
    sessions: Mapping[str, TypedSession],
    variables: Mapping[str, pd.DataFrame],
    rates: Mapping[str, Floats],
    design: Design,
) -> pd.DataFrame:
    """Each class's most clearly tuned unit, rising if any is: its mean rate in each trial type."""
    candidates = []
    for name, tuned in _tuned(cells).items():
        products = _z_scores(_signals(tuned, variables[name])) * _z_scores(rates[name][:, tuned["column"]])
        candidates.append(tuned.assign(r=pd.DataFrame(products).mean().to_numpy()))
    if not candidates:
        return pd.DataFrame(columns=["label", "unit", "variable", "type", "value", "rate", "error", "trials"])
    best = pd.concat(candidates).sort_values(["sign", "r"], na_position="first").groupby("label").tail(1)
    parts = []
    for unit, cell in best.iterrows():
        session = sessions[cell["session"]]
        by_type = pd.Series(rates[session.name][:, cell["column"]]).groupby(session.codes)
        table = _type_values(session, design).join(by_type.agg(rate="mean", error="sem", trials="count"))
        table["value"] = session.means(variables[session.name][cell["variable"]].to_numpy(float))
        shown = table[table["trials"] >= _FEWEST_TRIALS]
        parts.append(shown.assign(label=cell["label"], unit=str(unit), variable=cell["variable"]))
    return pd.concat(parts)
