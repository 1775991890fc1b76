"""Describe a population: classes, rates, Fano factors, tuning curves and time courses.

Simulated and recorded units go through the same code. Tuning is measured on other trials than those that
gave a unit its class and sign, or noise alone would draw a slope.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from neuroplan.stats.arrays import Floats, centred, group_moments, known_mean, ratio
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
    """The tables `cells`, `classes`, `firing`, `tuning_curves`, `time_courses`, `latencies` and `examples`."""
    by_name = {each.name: each for each in sessions}
    classes = design.scheme.classifier({each.name: each.recording for each in sessions})
    rates = {each.name: window_rates(each.recording, design.event, design.span) for each in sessions}
    cells = require_tested(classes({each.name: each.variables for each in sessions}))
    firing = pd.concat(_firing(each, rates[each.name], design.span) for each in sessions)
    cells = cells.join(firing.set_index(cells.index))
    counts = class_counts(cells, design.scheme.labels)
    counts["low"], counts["high"] = wilson_interval(counts["units"], len(cells))
    quartiles = cells[["rate", "fano"]].quantile([0.5, 0.25, 0.75]).set_axis(["median", "low", "high"]).T

    folds = [
        _tuned(classes({each.name: _without(each.variables, fold) for each in sessions})).assign(fold=fold)
        for fold in range(_FOLDS)
    ]
    tuned, curves, courses = pd.concat(folds).sort_values("session", kind="stable"), [], []
    for name, own in tuned.groupby("session"):
        for curve, course in _held_out(by_name[str(name)], own, rates[str(name)]):
            curves.append(curve)
            courses.append(course)
    time_courses = _mean_over_units(courses, tuned, "time", "slope")
    peaks = time_courses.groupby("label")["slope"].transform("max")
    time_courses["peak"] = peaks.where(peaks > 0)
    return {
        "cells": cells.drop(columns="region").reset_index(),
        "classes": counts,
        "firing": quartiles.rename_axis("measure").reset_index(),
        "tuning_curves": _mean_over_units(curves, tuned, "level", "rate"),
        "time_courses": time_courses,
        "latencies": pd.DataFrame(
            [{"label": label, **_timing(course)} for label, course in time_courses.groupby("label")],
            columns=["label", "half_rise", "peak", "late_to_peak"],
        ),
        "examples": _examples(_tuned(cells), by_name, rates),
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
        kinds, times, units = _type_values(session), rates["time"].to_numpy(), rates.shape[2]
        means = pd.DataFrame(
            session.means(rates.to_numpy()).transpose(0, 2, 1).reshape(-1, len(times)),
            pd.MultiIndex.from_frame(kinds.loc[kinds.index.repeat(units)]),
            pd.Index(times, name="time"),
        )
        before = known_mean(rates.to_numpy()[:, times < 0], (0, 1), np.nan)
        responses.append(means.stack())
        for phase, (start, stop) in design.phases.items():
            during = means.loc[:, (times >= start) & (times < stop)].mean(axis=1)
            phases.append(pd.concat({phase: during - np.tile(before, len(kinds))}, names=["phase"]))
    tables = {}
    for name, parts, value in (("responses", responses, "rate"), ("phases", phases, "change")):
        joined = pd.concat(parts)
        by_type = joined.groupby(joined.index.names).agg(["mean", "sem"])
        tables[name] = by_type.set_axis([value, "error"], axis=1).reset_index()
    return tables


def _type_values(session: TypedSession) -> pd.DataFrame:
    """A row per type, with the columns that define it."""
    columns = session.design.types(session.recording.trials, session.name)[session.codes >= 0]
    # A column of the user's must not take the place of one of the table's own.
    columns = columns.rename(columns=lambda name: f"trial {name}" if name in _OWN_COLUMNS else name)
    return columns.groupby(session.codes[session.codes >= 0]).first().assign(type=session.names)


def _firing(session: TypedSession, rates: Floats, span: Window) -> pd.DataFrame:
    """Mean rates, and Fano factors within the trial types."""
    counts, means, squares = group_moments(session.codes, rates, len(session.names))
    expected = np.nansum((counts - 1) * means, axis=0)
    fano = (span[1] - span[0]) * ratio(squares.sum(axis=0), expected, np.nan)
    fano[session.recording.is_signal] = np.nan
    return pd.DataFrame({"rate": known_mean(rates[session.codes >= 0], otherwise=np.nan), "fano": fano})


def _without(variables: pd.DataFrame, fold: int) -> pd.DataFrame:
    values = variables.to_numpy(float, copy=True)
    values[fold::_FOLDS] = np.nan
    return pd.DataFrame(values, columns=variables.columns)


def _tuned(classes: pd.DataFrame) -> pd.DataFrame:
    """The tuned units, with their `column` among all of their session's."""
    return classes.assign(column=classes.groupby("session").cumcount())[classes["label"] != UNTUNED]


def _signals(session: TypedSession, tuned: pd.DataFrame) -> Floats:
    """(trial, unit): each unit's variable, turned so that its rate rises with it."""
    return np.asarray(session.variables[list(tuned["variable"])].to_numpy(float) * tuned["sign"].to_numpy())


def _z_scores(values: Floats) -> Floats:
    return ratio(values - np.nanmean(values, axis=0), np.nanstd(values, axis=0), np.nan)


def _held_out(
    session: TypedSession, tuned: pd.DataFrame, rates: Floats
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each `fold`, its tuned units' (unit, level) curves and (unit, time) slopes on the trials that it left out.

    A curve holds z-scored rates in even steps from a unit's least to its most preferred value. A slope is in the
    unit's single-trial SDs per SD of its signal.
    """
    run, design = session.recording, session.design
    signals = _signals(session, tuned)
    columns, places = np.unique(tuned["column"], return_inverse=True)
    psth = run.select(units=run.units.index[columns]).psth(
        design.event, design.window, design.display_bin(run)
    )
    activity, times = psth.to_numpy(), psth.get_index("time")
    spread = np.sqrt(known_mean((activity - known_mean(activity, (0, 1))) ** 2, (0, 1)))
    low, high = np.nanmin(signals, axis=0), np.nanmax(signals, axis=0)
    levels = np.round(ratio(signals - low, high - low) * (len(_LEVELS) - 1))
    signals, rates, folds = _z_scores(signals), _z_scores(rates[:, columns]), tuned["fold"].to_numpy()
    for fold in np.unique(folds):
        trials, own = slice(fold, None, _FOLDS), folds == fold
        at_level = levels[trials, own] == np.arange(len(_LEVELS))[:, None, None]
        curves = known_mean(np.where(at_level, rates[trials, places[own]], np.nan), 1, np.nan)
        slopes = ratio(
            _slopes(signals[trials, own], activity[trials, :, places[own]]), spread[places[own]], np.nan
        )
        yield pd.DataFrame(curves.T, columns=_LEVELS), pd.DataFrame(slopes.T, columns=times)


def _slopes(signals: Floats, activity: Floats) -> Floats:
    """(time, unit), from (trial, unit) signals and (trial, time, unit) activity."""
    seen = np.isfinite(activity) & np.isfinite(signals)[:, None]
    values = centred(np.where(seen, signals[:, None], np.nan))
    spread = (values**2).sum(axis=0) * (seen.sum(axis=0) >= _FEWEST_TRIALS)
    return ratio(np.nansum(values * activity, axis=0), spread * (spread > 1e-12), np.nan)


def _mean_over_units(
    parts: Sequence[pd.DataFrame], tuned: pd.DataFrame, along: str, value: str
) -> pd.DataFrame:
    if not parts:
        return pd.DataFrame(columns=["label", along, value, "error", "units"])
    rows = pd.concat(parts).set_index([tuned.index, tuned["label"]]).rename_axis(columns=along)
    by_unit = rows.groupby(["unit", "label"]).mean().stack()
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
    tuned: pd.DataFrame, sessions: Mapping[str, TypedSession], rates: Mapping[str, Floats]
) -> pd.DataFrame:
    """Each class's most clearly tuned unit, rising if any is: its mean rate in each trial type."""
    if tuned.empty:
        return pd.DataFrame(columns=["label", "unit", "variable", "type", "value", "rate", "error", "trials"])
    candidates, parts = [], []
    for name in tuned["session"].unique():
        own = tuned[tuned["session"] == name]
        products = _z_scores(_signals(sessions[name], own)) * _z_scores(rates[name][:, own["column"]])
        candidates.append(own.assign(r=known_mean(products)))
    for unit, cell in pd.concat(candidates).sort_values(["sign", "r"]).groupby("label").tail(1).iterrows():
        session = sessions[cell["session"]]
        by_type = pd.Series(rates[session.name][:, cell["column"]]).groupby(session.codes)
        table = _type_values(session).join(by_type.agg(rate="mean", error="sem", trials="count"))
        table["value"] = session.means(session.variables[cell["variable"]].to_numpy(float))
        shown = table[table["trials"] >= _FEWEST_TRIALS]
        parts.append(shown.assign(label=cell["label"], unit=str(unit), variable=cell["variable"]))
    return pd.concat(parts)
