"""Regress each unit's rate on trial variables, with a test that slow drift does not fool."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_columns, require_name, require_number
from neuroplan.stats.arrays import Floats, ratio, same_trials, standardised
from neuroplan.stats.sessions import (
    Recordings,
    Window,
    numeric_variables,
    sessions_with_units,
    unit_table,
    usual_window,
    window_rates,
)

from .drift import drift_levels, whiten
from .nulls import (
    FEWEST_SURROGATES,
    MOST_SURROGATES,
    NULLS,
    can_shift,
    correlation_p,
    false_discovery_rates,
    shifted,
    surrogate_p,
)

_SPARE_TRIALS = 5


def tuning(
    recordings: Recordings,
    variables: str | Sequence[str],
    *,
    event: str = "onset",
    window: Window | None = None,
    null: str = "auto",
    fdr: float = 0.05,
) -> pd.DataFrame:
    """How each unit's rate in `window` around `event` depends on the trial columns `variables`.

    The window is 0.1 to 0.6 s unless given. The variables compete: each is credited only with what the
    others cannot explain.

    `null` is "session" (the variable against its namesakes in other sessions), "shift" (against itself,
    shifted by some trials), "drift-model" (a t-test that allows for a random walk) or "t-test" (which
    takes trials to be independent, and is fooled by drift). "auto" takes the first that the data allow.

    Returns a row per unit and variable, with `slope` (Hz per unit of the variable), `r` (the partial
    correlation), `p`, `q` (the false discovery rate among the units, for that variable), `significant`
    (q ≤ `fdr`), the `null` used, `trials`, `session` and `region`. The statistics are NaN where a unit
    has too few trials or the variable does not vary in them.
    """
    fdr = require_number("fdr", fdr, above=0, most=1)
    columns = [variables] if isinstance(variables, str) else list(dict.fromkeys(variables))
    if not columns:
        raise NeuroplanError("tuning: name at least one variable")
    sessions = sessions_with_units(recordings, "tuning")
    window = usual_window(next(iter(sessions.values())), event) if window is None else window
    for name, each in sessions.items():
        require_columns(each.trials, columns, f"tuning, {name}")
    # Coded together, so that a name stands for the same number in every session.
    together = pd.concat({name: each.trials[columns] for name, each in sessions.items()})
    coded = numeric_variables(together, columns, "tuning")
    designs = {name: coded[coded.index.get_level_values(0) == name] for name in sessions}
    _require_separable(coded.dropna())
    rates = {name: window_rates(each, event, window) for name, each in sessions.items()}
    table = regress(rates, designs, null)
    if table["p"].isna().all():
        raise NeuroplanError(
            f"tuning: no unit was observed from {window[0]:g} to {window[1]:g} s around {event!r} on "
            f"enough trials in which {', '.join(columns)} vary"
        )
    table["q"] = table.groupby("variable")["p"].transform(lambda p: false_discovery_rates(p.to_numpy()))
    table["significant"] = table["q"] <= fdr
    units = unit_table(sessions).iloc[table.pop("position")].reset_index()
    return pd.concat([units[["unit"]], table, units[["session", "region"]]], axis=1)


def regress(rates: Mapping[str, Floats], designs: Mapping[str, pd.DataFrame], null: str) -> pd.DataFrame:
    """Each session's (trial, unit) rates on its design; a row per unit (`position`) and variable."""
    require_name("null", null, NULLS)
    names = list(next(iter(designs.values())).columns)
    others = _OtherSessions(designs)
    parts = []
    for session, design in designs.items():
        values, response = design.to_numpy(float), rates[session]
        shape = (response.shape[1], len(names))
        part = {key: np.full(shape, np.nan) for key in ("slope", "r", "p")}
        part |= {"null": np.full(shape, None), "trials": np.zeros(shape, int)}
        for kept, units in same_trials(np.isfinite(response) & np.isfinite(values).all(axis=1)[:, None]):
            part["trials"][units] = kept.sum()
            if kept.sum() < len(names) + _SPARE_TRIALS:
                continue
            x, y = values[kept], response[:, units][kept]
            nulls = {j: _choose_null(null, x[:, j], others.donors(session, j)) for j in _separable(x)}
            levels = np.zeros(len(units)) if null == "t-test" else drift_levels(y)
            for level in np.unique(levels):
                group, white_x = units[levels == level], whiten(x, level)
                white_y = whiten(y[:, levels == level], level) * (np.ptp(y[:, levels == level], axis=0) > 0)
                for j, chosen in nulls.items():
                    series, residuals = _own_part(white_x, j), _without_others(white_y, white_x, j)
                    slope, r, p = _least_squares(series, residuals, len(x) - len(names) - 1)
                    if chosen in ("session", "shift"):
                        surrogates = (
                            shifted(series)
                            if chosen == "shift"
                            else others.surrogates(session, j, level, len(x))
                        )
                        # Each test is approximate in its own way, so a unit has to pass both.
                        p = np.maximum(p, surrogate_p(series, surrogates, residuals))
                    for key, result in {"slope": slope, "r": r, "p": p, "null": chosen}.items():
                        part[key][group, j] = result
        parts.append(pd.DataFrame({key: column.ravel() for key, column in part.items()}))
    table = pd.concat(parts, ignore_index=True)
    table.insert(0, "variable", names * (len(table) // len(names)))
    return table.assign(position=np.arange(len(table)) // len(names))


def _require_separable(variables: pd.DataFrame) -> None:
    """Refuse variables that cannot compete, because one is a weighted sum of the others."""
    values = variables.to_numpy(float)
    if len(values) > values.shape[1]:
        tied = np.setdiff1d(np.flatnonzero(np.ptp(values, axis=0) > 0), _separable(values))
        if len(tied):
            listed = ", ".join(map(repr, variables.columns[tied]))
            raise NeuroplanError(f"tuning: each of {listed} follows from the others; leave one out")


class _OtherSessions:
    """The variables of every session, as surrogates for the rest."""

    def __init__(self, designs: Mapping[str, pd.DataFrame]) -> None:
        self._values = {name: design.dropna().to_numpy(float) for name, design in designs.items()}
        self._series: dict[tuple[str, int, float], Floats] = {}
        self._distinct: dict[int, dict[bytes, str]] = {}
        for name, values in self._values.items():
            if len(values) >= FEWEST_SURROGATES:
                for j in _separable(values):
                    self._distinct.setdefault(j, {}).setdefault(values[:, j].tobytes(), name)

    def donors(self, session: str, j: int) -> list[str]:
        """Sessions in which variable `j` ran differently from this one and from each other."""
        own = self._values[session][:, j].tobytes()
        differing = (name for series, name in self._distinct.get(j, {}).items() if series != own)
        return list(islice(differing, MOST_SURROGATES))

    def surrogates(self, session: str, j: int, level: float, trials: int) -> Floats:
        donors = self.donors(session, j)
        surrogates = np.zeros((len(donors), trials))
        for row, name in zip(surrogates, donors, strict=True):
            if (name, j, level) not in self._series:
                self._series[name, j, level] = _own_part(whiten(self._values[name], level), j)
            series = self._series[name, j, level][:trials]
            row[: len(series)] = series
        return surrogates


def _choose_null(null: str, series: Floats, donors: Sequence[str]) -> str:
    possible = {"session": len(donors) >= FEWEST_SURROGATES, "shift": can_shift(series), "drift-model": True}
    if null == "auto":
        return next(name for name, is_possible in possible.items() if is_possible)
    if not possible.get(null, True):
        needs = {
            "session": f"{FEWEST_SURROGATES} other sessions in which the variable differs, not {len(donors)}",
            "shift": f"{2 * FEWEST_SURROGATES} trials or more, in which the variable is no fixed cycle",
        }
        raise NeuroplanError(f"null {null!r} needs {needs[null]}; 'auto' picks one that the data allow")
    return null


def _separable(values: Floats) -> list[int]:
    """The columns that vary in a way that the others do not."""
    scaled = standardised(values)
    return [j for j in range(values.shape[1]) if _own_part(scaled, j).std() > 1e-6]


def _without_others(series: Floats, variables: Floats, j: int) -> Floats:
    others = np.delete(variables, j, axis=1)
    others = ratio(others, np.sqrt((others**2).sum(axis=0)) * (np.ptp(others, axis=0) > 1e-12))
    return np.asarray(series - others @ np.linalg.lstsq(others, series, rcond=1e-9)[0])


def _own_part(variables: Floats, j: int) -> Floats:
    return _without_others(variables[:, j], variables, j)


def _least_squares(series: Floats, residuals: Floats, freedom: int) -> tuple[Floats, Floats, Floats]:
    product, length = series @ residuals, series @ series
    r = ratio(product, np.sqrt(length * (residuals**2).sum(axis=0)))
    return product / length, r, correlation_p(r, freedom)
