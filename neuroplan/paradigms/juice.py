"""Choices between amounts of two juices, A and B."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import require_columns, require_number
from neuroplan.stats.arrays import Floats
from neuroplan.stats.psychometrics import ChoiceFit, choice_curve, fit_probit
from neuroplan.stats.sessions import numeric_variables

from .economic_classes import ECONOMIC
from .paradigm import Paradigm, named_columns

_COLUMNS = ["offer_a", "offer_b", "outcome"]


def _log_ratio(trials: pd.DataFrame) -> Floats:
    """ln(#B/#A), infinite for a forced choice."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log(trials["offer_b"].to_numpy(float) / trials["offer_a"].to_numpy(float)))


def juice_choice_curve(trials: pd.DataFrame) -> pd.DataFrame:
    """The share of choices of juice B for each offer, in order of `log_ratio`, ln(#B/#A)."""
    curve = choice_curve(trials, ["offer_a", "offer_b"], "B", column="outcome")
    curve.insert(2, "log_ratio", _log_ratio(curve))
    curve.attrs = {"evidence": "Offer (#B:#A)", "option": "B"}
    return curve.sort_values(["log_ratio", "offer_b"], ignore_index=True)


def fit_juice_choices(trials: pd.DataFrame, *, place: str = "juice choices") -> ChoiceFit:
    """The probit of choosing juice B on ln(#B/#A). Forced and undecided trials are left out."""
    chose_b = _chose_b(trials, place)
    return _probit(_log_ratio(trials).tobytes(), chose_b.tobytes(), place)


def _chose_b(trials: pd.DataFrame, place: str) -> Floats:
    """1 or 0, and NaN on a trial that ended with neither juice."""
    require_columns(trials, _COLUMNS, place)
    outcome = trials["outcome"].to_numpy(object, na_value="")
    return np.select([outcome == "A", outcome == "B"], [0.0, 1.0], np.nan)


def fitted_worth(trials: pd.DataFrame, place: str) -> float:
    """A drop of A in drops of B, within what was offered, as choices that ignore the offers can put it anywhere."""
    midpoint = fit_juice_choices(trials, place=place).midpoint
    offered = np.extract(np.isfinite(ratios := _log_ratio(trials)), ratios)
    return float(np.exp(np.clip(midpoint, offered.min(), offered.max())))


@lru_cache(maxsize=1024)
def _probit(log_ratios: bytes, chose_b: bytes, place: str) -> ChoiceFit:
    """A comparison asks for each session's several times."""
    return fit_probit(np.frombuffer(log_ratios), np.frombuffer(chose_b), place=place)


def juice_variables(trials: pd.DataFrame, place: str, relative_value: float | None = None) -> pd.DataFrame:
    """Offer A, offer B, chosen value (in units of B) and chosen juice (1 for A)."""
    given = fitted_worth(trials, place) if relative_value is None else relative_value
    return pd.DataFrame(
        _variables(trials, place, require_number("relative_value", given, above=0)), trials.index
    )


def _variables(trials: pd.DataFrame, place: str, worth: float) -> dict[str, Floats]:
    chose_a = 1 - _chose_b(trials, place)
    a, b = trials["offer_a"].to_numpy(float), trials["offer_b"].to_numpy(float)
    chosen = chose_a * worth * a + (1 - chose_a) * b
    return {"offer A": a, "offer B": b, "chosen value": chosen, "chosen juice": chose_a}


def _regressors(trials: pd.DataFrame, place: str) -> pd.DataFrame:
    """The variables from the offers on, the side that is chosen, and the juice once it comes."""
    worth = fitted_worth(trials, place)
    variables = _variables(trials, place, worth) | _sides(trials, place, worth)
    return _by_event(trials, {"onset": variables, **_from_the_choice_on(trials, variables)})


def _by_event(trials: pd.DataFrame, tables: Mapping[str, Any]) -> pd.DataFrame:
    columns = {(event, name): values for event, table in tables.items() for name, values in table.items()}
    return pd.DataFrame(
        np.column_stack(list(columns.values())), trials.index, pd.MultiIndex.from_tuples(columns)
    )


def _sequential_regressors(trials: pd.DataFrame, place: str) -> pd.DataFrame:
    """Each offer from when it is shown, and what is chosen from the second offer on."""
    worth, a_first = fitted_worth(trials, place), trials["first"].isin(["A"]).to_numpy(float)
    variables, sides = _variables(trials, place, worth), _sides(trials, place, worth)
    first = {"offer A": variables["offer A"] * a_first, "offer B": variables["offer B"] * (1 - a_first)}
    second = {name: variables[name] - amount for name, amount in first.items()}
    first_value, second_value = (worth * each["offer A"] + each["offer B"] for each in (first, second))
    by_event = {
        "onset": {**first, "chosen value": first_value, "juice shown": a_first},
        "offer_2": {
            **second,
            **{f"{name} replaced": amount for name, amount in first.items()},
            "chosen value": variables["chosen value"] - first_value,
            "chosen juice": variables["chosen juice"],
            "juice shown": 1 - 2 * a_first,
            "second value": second_value,
            "chose the first": 1.0 * (variables["chosen juice"] == a_first),
        },
    }
    later = {"go": sides} if "go_time" in trials else {}
    return _by_event(trials, by_event | later | _from_the_choice_on(trials, variables | sides))


def _sides(trials: pd.DataFrame, place: str, worth: float) -> dict[str, Any]:
    """The side that is chosen and the value on each side, as far as the trials tell them."""
    sides: dict[str, Any] = {**numeric_variables(trials, ["choice"], place)} if "choice" in trials else {}
    if "side_a" in trials:
        sides["left value"], sides["right value"] = offer_values(trials, worth, "left")
    return sides


def offer_values(trials: pd.DataFrame, worth: float, side: str) -> Floats:
    """(2, trial): the value of the offer on this side, and of the other, in units of B."""
    values = [worth * trials["offer_a"].to_numpy(float), trials["offer_b"].to_numpy(float)]
    return np.where(trials["side_a"].to_numpy(object, na_value="") == side, values, values[::-1])


def _from_the_choice_on(trials: pd.DataFrame, variables: Mapping[str, Any]) -> dict[str, Any]:
    """What was chosen counts anew at the choice and at the juice, where the trials have those events."""
    chosen = [name for name in ("chosen value", "chosen juice", "choice") if name in variables]
    return {
        event: {f"{name} at {event}": variables[name] for name in chosen}
        for event in ("choice", "outcome")
        if f"{event}_time" in trials
    }


JUICE_CHOICE = Paradigm(
    name="juice choice",
    recognises=lambda trials: set(_COLUMNS) <= set(trials),
    types=named_columns(_COLUMNS),
    variables=juice_variables,
    regressors=_regressors,
    scheme=ECONOMIC,
    window=(-0.4, 1.2),
    later_windows={"outcome": (-1.0, 0.8)},
    split_by="outcome",
    choice_curve=juice_choice_curve,
    choice_fit=fit_juice_choices,
    session_settings={"task.relative_value": fitted_worth},
)
SEQUENTIAL_OFFERS = replace(
    JUICE_CHOICE,
    name="sequential offers",
    recognises=lambda trials: {*_COLUMNS, "first", "offer_2_time"} <= set(trials),
    types=named_columns([*_COLUMNS, "first"]),
    regressors=_sequential_regressors,
    window=(-0.4, 1.0),
    later_windows={"offer_2": (0.0, 1.2), "outcome": (-1.0, 0.8)},
)
