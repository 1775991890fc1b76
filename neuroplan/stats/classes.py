"""Sort units into the classes that the literature uses, simulated and recorded alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_name, require_number
from neuroplan.recording import Recording

from . import economic
from .nulls import false_discovery_rates
from .psychometrics import Floats
from .regression import regress
from .sessions import Recordings, Window, sessions_with_units, unit_table, usual_window, window_rates
from .variables import juice_variables, reward_variables, step_variables, value_variables

UNTUNED = "untuned"


@dataclass(frozen=True)
class Scheme:
    """A set of classes: the variables that compete for a unit, and where to look by default."""

    variables: Callable[..., pd.DataFrame]
    labels: tuple[str, ...]
    options: tuple[str, ...]
    event: str = "onset"
    window: Window = (0.1, 0.6)


_TESTED = ("null", "fdr")
SCHEMES: Mapping[str, Scheme] = {
    "economic": Scheme(
        juice_variables, ("offer value", "chosen value", "chosen juice"), ("screen", "relative_value")
    ),
    "action-value": Scheme(
        value_variables,
        ("action value", "state value", "policy", "chosen value", "choice"),
        (*_TESTED, "values"),
    ),
    "sequence-step": Scheme(step_variables, (), _TESTED),
    "dopamine": Scheme(
        reward_variables,
        ("prediction error", "reward", "expectation"),
        (*_TESTED, "expectation"),
        "outcome",
        (0.0, 0.6),
    ),
}


def classify(
    recordings: Recordings,
    scheme: str = "economic",
    *,
    event: str | None = None,
    window: Window | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A `label` and a `sign` (0 if "untuned") for each unit, and the `variable` that earned them.

    - "economic": offer value, chosen value or chosen juice (+1 prefers A), in four windows around the
      offer and the juice. `screen=False` leaves out the ANOVA that a unit must first pass, and
      `relative_value` replaces the one fitted to each session's choices.
    - "action-value": action value, state value, policy, chosen value or choice, whichever explains most.
      `values` names two columns of action values; see `variables.value_variables` for the default.
    - "sequence-step": "step 1", "step 2"…, by the step whose action explains most.
    - "dopamine": prediction error (reward and its expectation pull opposite ways), reward or expectation.
      `expectation` names the column that holds it, by default the mean reward after the trial's cue.

    The last three take `null` and `fdr`, as `tuning` does. `event` and `window` replace the scheme's own.
    The table also holds each unit's `session` and `region`, the `strength` of its tuning (R², summed over
    the windows) and `p`.
    """
    require_name("scheme", scheme, SCHEMES)
    chosen = SCHEMES[scheme]
    for option in options:
        require_name("option", option, chosen.options, f"scheme {scheme!r}")
    sessions = sessions_with_units(recordings, "classify")
    testing = {name: options.pop(name) for name in ("screen", "null", "fdr") if name in options}
    variables = {name: chosen.variables(each.trials, name, **options) for name, each in sessions.items()}
    given = event is not None or window is not None
    event = event or chosen.event
    window = usual_window(next(iter(sessions.values())), event, chosen.window) if window is None else window
    where = (event, window) if given or scheme != "economic" else None
    return classes_by(sessions, variables, scheme, where, **testing)


def classes_by(
    sessions: Mapping[str, Recording],
    variables: Mapping[str, pd.DataFrame],
    scheme: str | None,
    where: tuple[str, Window] | None,
    *,
    screen: bool = True,
    null: str = "auto",
    fdr: float = 0.05,
    strict: bool = True,
) -> pd.DataFrame:
    """`classify` on given variables, without the trials where they are NaN.

    Without a scheme, each variable is a class. Without `where`, the four economic windows are used.
    """
    fdr = require_number("fdr", fdr, above=0, most=1)
    if scheme == "economic" or where is None:
        table = pd.concat(
            economic.best_variables(each, variables[name], [where] if where else economic.WINDOWS, screen)
            for name, each in sessions.items()
        )
    else:
        rates = {name: window_rates(each, *where) for name, each in sessions.items()}
        table = (_reward_responses if scheme == "dopamine" else _winners)(rates, variables, null, fdr)
    if strict and table["p"].isna().all():
        raise NeuroplanError(
            "classify: no unit was observed, for the whole window, on enough trials of different kinds"
        )
    if "label" not in table:
        table["label"] = [
            UNTUNED if pd.isna(each) else _label(each) if scheme else each for each in table["variable"]
        ]
    units = unit_table(sessions)
    return table[["label", "sign", "variable", "strength", "p"]].set_index(units.index).join(units)


def class_counts(classes: pd.DataFrame, labels: Sequence[str] = ()) -> pd.DataFrame:
    """From `classify`'s table: the `units` with each label, their `share`, and how many are `negative`."""
    order = [*dict.fromkeys([*labels, *sorted(set(classes["label"]) - {UNTUNED})]), UNTUNED]
    by_label = classes["sign"].lt(0).groupby(classes["label"])
    counts = pd.DataFrame({"units": by_label.size(), "negative": by_label.sum()}).reindex(order, fill_value=0)
    return counts.assign(share=counts["units"] / len(classes)).reset_index()


def _label(variable: str) -> str:
    if variable.startswith("action value"):
        return "action value"
    return "offer value" if variable.startswith("offer") else variable.partition(":")[0]


def _winners(
    rates: Mapping[str, Floats], variables: Mapping[str, pd.DataFrame], null: str, fdr: float
) -> pd.DataFrame:
    """The variable that alone explains most of each unit, if it is significant among all those tried."""
    names = list(dict.fromkeys(name for each in variables.values() for name in each))
    fits = [
        regress(rates, {session: each.reindex(columns=[name]) for session, each in variables.items()}, null)
        for name in names
    ]
    r, p = (np.array([fit[key] for fit in fits]) for key in ("r", "p"))
    best = np.nan_to_num(np.abs(r)).argmax(axis=0), np.arange(r.shape[1])
    corrected = np.minimum(p[best] * np.isfinite(p).sum(axis=0), 1)
    tuned = false_discovery_rates(corrected) <= fdr
    return pd.DataFrame(
        {
            "variable": pd.Series(np.array(names)[best[0]]).where(tuned),
            "sign": np.where(tuned, np.sign(r[best]), 0).astype(int),
            "strength": r[best] ** 2,
            "p": corrected,
        }
    )


def _reward_responses(
    rates: Mapping[str, Floats], variables: Mapping[str, pd.DataFrame], null: str, fdr: float
) -> pd.DataFrame:
    """Reward and expectation compete. An error of prediction needs both, with opposite signs."""
    fit = regress(rates, variables, null)
    r, p = (fit[key].to_numpy().reshape(-1, 2).T for key in ("r", "p"))
    signs = np.where([false_discovery_rates(each) <= fdr for each in p], np.sign(r), 0).astype(int)
    is_error = signs[0] * signs[1] < 0
    best = np.where(is_error, 0, np.nan_to_num(np.abs(r * signs)).argmax(axis=0)), np.arange(r.shape[1])
    variable = pd.Series(np.array(["reward", "expectation"])[best[0]]).where(signs[best] != 0)
    return pd.DataFrame(
        {
            "label": np.where(is_error, "prediction error", variable.astype(object).fillna(UNTUNED)),
            "variable": variable,
            "sign": signs[best],
            "strength": r[best] ** 2,
            "p": p[best],
        }
    )
