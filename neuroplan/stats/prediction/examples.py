"""Single cells' rates by condition, with the circuit's held-out prediction of them."""

import numpy as np
import pandas as pd

from neuroplan.stats.arrays import Floats, group_sums, ratio
from neuroplan.stats.design import Design, thirds

from .responses import activity_of
from .scoring import CIRCUIT, Contest, Entry

_CELLS = 3


def predicted_examples(contest: Contest) -> pd.DataFrame:
    """The cells that the circuit explains best, each split by the variable that moves it most.

    The mean time course over all trials is the cell's own. The prediction is the departure from it.
    """
    explained = contest.explained[CIRCUIT].sum(axis=1)
    best = [cell for cell in np.argsort(-explained)[:_CELLS] if explained[cell] > 0]
    places = [
        (group, cell) for group, each in enumerate(contest.entries) for cell in range(len(each.cells.units))
    ]
    tables = []
    for number in best:
        group, cell = places[number]
        (predicted,) = contest.estimators[CIRCUIT].predicted(group, {cell: contest.fits[CIRCUIT][number]})
        tables.append(_example(contest.entries[group], cell, predicted, contest.design))
    return pd.concat(tables, ignore_index=True) if best else pd.DataFrame()


def _example(entry: Entry, cell: int, predicted: Floats, design: Design) -> pd.DataFrame:
    cells, session = entry.cells, entry.session
    used, unit = cells.used, cells.units[cell]
    activity = activity_of(session.recording.select(units=[unit]), design)[used, :, 0]
    # Each trial is predicted by the fit to other trials.
    held_out = (cells.contrasts @ predicted * cells.parts[..., None]).sum(axis=0) / cells.parts.sum(axis=0)[
        :, None
    ]
    mean = ratio(np.nansum(activity, axis=0), np.isfinite(activity).sum(axis=0), np.nan)
    variable = _strongest_variable(entry, cell)[used]
    levels = _levels(variable, session.recording.trials[used])
    names = levels[variable.sort_values().index].dropna().unique()
    codes = pd.Index(names).get_indexer(levels)
    counts, sums = group_sums(codes, activity, len(names))
    rates = ratio(sums, counts, np.nan)
    variance = ratio(group_sums(codes, activity**2, len(names))[1], counts, np.nan) - rates**2
    trials, departures = group_sums(codes, held_out, len(names))
    columns = {
        "rate": rates,
        "error": np.sqrt(ratio(variance.clip(0), counts - 1, np.nan)),
        "predicted": mean + cells.scale[cell] * departures / trials,
    }
    where = {"event": np.tile(design.events, len(names)), "time": np.tile(design.times, len(names))}
    labels = {"unit": unit, "variable": levels.name, "level": np.repeat(names, len(design.times))}
    return pd.DataFrame({**labels, **where, **{name: each.ravel() for name, each in columns.items()}})


def _levels(variable: pd.Series, trials: pd.DataFrame) -> pd.Series:
    """A variable that codes two names as 0 and 1 gets them back, with the name of the column that has them."""
    if variable.nunique() > 4:
        return thirds(variable)
    named = trials.select_dtypes(exclude="number")
    for column in sorted(named, key=lambda name: name != variable.name):
        if variable.nunique() == 2 and np.array_equal(variable.factorize()[0], named[column].factorize()[0]):
            return named[column].map(str, na_action="ignore")
    if "=" in str(variable.name) and variable.dropna().isin([0, 1]).all():
        return variable.map({0: "no", 1: "yes"})
    return variable.map("{:.3g}".format, na_action="ignore")


def _strongest_variable(entry: Entry, cell: int) -> pd.Series:
    # A regressor's steps at several events add up to its value.
    regressors = entry.session.regressors.T.groupby(level=-1).sum(min_count=1).T
    table = pd.concat([entry.session.variables, regressors], axis=1)
    directions = entry.cells.projection @ (table - table.mean()).fillna(0).to_numpy(float)[entry.cells.used]
    along = ratio(directions, np.linalg.norm(directions, axis=0)).T @ entry.cells.estimates.halves[cell]
    strongest = table.iloc[:, int(along.prod(axis=1).sum(axis=(0, 2)).argmax())]
    return strongest.rename(str(strongest.name).partition(" at ")[0])
