"""Sort units into classes by the variable that drives them, simulated and recorded alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError
from neuroplan.recording import Recording
from neuroplan.stats.arrays import Floats
from neuroplan.stats.sessions import Window, unit_table, window_rates

from .nulls import discoveries
from .regression import regress

UNTUNED = "untuned"

Rates = Mapping[str, Sequence[Floats]]
"""By session, the (trial, unit) rates in each of a scheme's windows."""
Variables = Mapping[str, pd.DataFrame]


def best_variables(rates: Rates, variables: Variables, null: str = "auto", fdr: float = 0.05) -> pd.DataFrame:
    """The variable that alone explains most of each unit, if it is significant among all those tried."""
    first = {session: each[0] for session, each in rates.items()}
    names = list(dict.fromkeys(name for each in variables.values() for name in each))
    fits = [
        regress(first, {session: each.reindex(columns=[name]) for session, each in variables.items()}, null)
        for name in names
    ]
    r, p = (np.array([fit[key] for fit in fits]) for key in ("r", "p"))
    best = np.nan_to_num(np.abs(r)).argmax(axis=0), np.arange(r.shape[1])
    corrected = np.minimum(p[best] * np.isfinite(p).sum(axis=0), 1)
    tuned = discoveries(corrected, fdr)
    return pd.DataFrame(
        {
            "variable": pd.Series(np.array(names)[best[0]]).where(tuned),
            "sign": np.where(tuned, np.sign(r[best]), 0).astype(int),
            "strength": r[best] ** 2,
            "p": corrected,
        }
    )


@dataclass(frozen=True, kw_only=True)
class Scheme:
    """A way to sort units into classes.

    Attributes:
        name: What `classify` calls it.
        labels: The classes, in the order in which to show them. A variable belongs to the class whose name
            it starts with, up to any colon. Any other variable is a class of its own.
        windows: The events, and the seconds around them, in which units are tested. Those around a later event
            that a session lacks are left out, as a run that ends at the choice has no outcome.
        test: Gives each unit's `variable` (missing if none), `sign`, `strength`, `p` and perhaps `label`.
    """

    name: str | None = None
    labels: tuple[str, ...] = ()
    windows: Sequence[tuple[str, Window]] = (("onset", (0.1, 0.6)),)
    test: Callable[..., pd.DataFrame] = best_variables

    def classifier(self, sessions: Mapping[str, Recording]) -> Callable[..., pd.DataFrame]:
        """A function from `Variables` and the test's options to a row per unit. Trials with a NaN are left out."""
        units, rates = unit_table(sessions), {name: self._rates(each) for name, each in sessions.items()}

        def classes(variables: Variables, **options: Any) -> pd.DataFrame:
            table = self.test(rates, variables, **options)
            if "label" not in table:
                table["label"] = table["variable"].map(self._label, na_action="ignore")
            table["label"] = table["label"].astype(object).fillna(UNTUNED).astype(str)
            return table[["label", "sign", "variable", "strength", "p"]].set_index(units.index).join(units)

        return classes

    def _rates(self, session: Recording) -> list[Floats]:
        events = {self.windows[0][0], *session.events}
        return [window_rates(session, event, window) for event, window in self.windows if event in events]

    def _label(self, variable: str) -> str:
        return next(
            (label for label in self.labels if variable.startswith(label)), variable.partition(":")[0]
        )


def require_tested(classes: pd.DataFrame) -> pd.DataFrame:
    """Refuse classes that rest on no test at all."""
    if classes["p"].isna().all():
        raise NeuroplanError(
            "classify: no unit was observed, for the whole window, on enough trials of different kinds"
        )
    return classes


def class_counts(classes: pd.DataFrame, labels: Sequence[str] = ()) -> pd.DataFrame:
    """From `classify`'s table: the `units` with each label, their `share`, and how many are `negative`."""
    order = [*dict.fromkeys([*labels, *sorted(set(classes["label"]) - {UNTUNED})]), UNTUNED]
    by_label = classes["sign"].lt(0).groupby(classes["label"])
    counts = pd.DataFrame({"units": by_label.size(), "negative": by_label.sum()}).reindex(order, fill_value=0)
    return counts.assign(share=counts["units"] / len(classes)).reset_index()
