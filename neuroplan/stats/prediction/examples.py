"""Single cells' rates by condition, with the circuit's held-out prediction of them."""

import numpy as np
import pandas as pd

from neuroplan.stats.arrays import Floats, centred, group_moments, known_mean, ratio
from neuroplan.stats.design import thirds

from .responses import activity_of
from .scoring import CIRCUIT, Contest, Entry

_CELLS = 3


def predicted_examples(contest: Contest) -> pd.DataFrame:
    """The cells that the circuit explains best, each split by the variable that moves it most.

    The mean time course over all trials is the cell's own. The prediction is the departure from it.
    """
    explained = contest.explained[CIRCUIT].sum(axis=1)
    best = [cell for cell in np.argsort(-explained)[:_CELLS].tolist() if explained[cell] > 0]
    predictions = contest.estimators[CIRCUIT].predicted({cell: contest.fits[CIRCUIT][cell] for cell in best})
    tables = [_example(*contest.cell(cell), each) for cell, each in zip(best, predictions, strict=True)]
    return pd.concat(tables, ignore_index=True) if best else pd.DataFrame()


def _example(entry: Entry, cell: int, predicted: Floats) -> pd.DataFrame:
    cells, session, design = entry.cells, entry.session, entry.session.design
    used, unit = cells.used, cells.units[cell]
    activity = activity_of(session.recording.select(units=[unit]), design)[used, :, 0]
    # Each trial is predicted by the fit to other trials.
    held_out = np.einsum("fi,fit->it", cells.parts / cells.parts.sum(axis=0), cells.contrasts @ predicted)
    variable = _strongest_variable(entry, cell)[used]
    levels = _levels(variable, session.recording.trials[used])
    names = levels[variable.sort_values().index].dropna().unique()
    codes = pd.Index(names).get_indexer(levels)
    counts, rates, squares = group_moments(codes, activity, len(names))
    departures = group_moments(codes, held_out, len(names)).means
    columns = {
        "rate": rates,
        "error": np.sqrt(ratio(squares, counts * (counts - 1), np.nan)),
        "predicted": known_mean(activity, otherwise=np.nan) + cells.scale[cell] * departures,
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
    column, _, name = str(variable.name).partition("=")
    if name and variable.dropna().isin([0, 1]).all():
        return variable.map({0: "other", 1: name}).rename(column)
    return variable.map("{:.3g}".format, na_action="ignore")


def _strongest_variable(entry: Entry, cell: int) -> pd.Series:
    # A regressor's steps at several events add up to its value.
    regressors = entry.session.regressors.T.groupby(level=-1).sum(min_count=1).T
    table = pd.concat([entry.session.variables, regressors], axis=1)
    directions = entry.cells.projection @ centred(table.to_numpy(float))[entry.cells.used]
    along = ratio(directions, np.linalg.norm(directions, axis=0)).T @ entry.cells.estimates.halves[cell]
    strongest = table.iloc[:, int(along.prod(axis=1).sum(axis=(0, 2)).argmax())]
    return strongest.rename(str(strongest.name).partition(" at ")[0])
