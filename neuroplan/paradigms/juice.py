"""Choices between amounts of two juices, A and B."""

import numpy as np
import pandas as pd

from neuroplan.errors import require_columns, require_number
from neuroplan.stats.arrays import Floats
from neuroplan.stats.psychometrics import ChoiceFit, choice_curve, fit_probit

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
    require_columns(trials, _COLUMNS, place)
    chose_b = np.where(trials["outcome"].isin(["A", "B"]), trials["outcome"].isin(["B"]), np.nan)
    return fit_probit(_log_ratio(trials), chose_b, place=place)


def juice_variables(trials: pd.DataFrame, place: str, relative_value: float | None = None) -> pd.DataFrame:
    """Offer A, offer B, chosen value (in units of B) and chosen juice (1 for A)."""
    require_columns(trials, _COLUMNS, place)
    if relative_value is None:
        fit = fit_juice_choices(trials, place=place)
        # Choices that hardly depend on the offers can put indifference anywhere: keep to what was offered.
        ratios = (trials["offer_b"] / trials["offer_a"]).loc[
            lambda ratio: ratio.between(0, np.inf, "neither")
        ]
        relative_value = float(np.exp(np.clip(fit.midpoint, np.log(ratios.min()), np.log(ratios.max()))))
    worth = require_number("relative_value", relative_value, above=0)
    a, b = trials["offer_a"].astype(float), trials["offer_b"].astype(float)
    chose_a = trials["outcome"].isin(["A"]).astype(float).where(trials["outcome"].isin(["A", "B"]))
    chosen = chose_a * worth * a + (1 - chose_a) * b
    return pd.DataFrame({"offer A": a, "offer B": b, "chosen value": chosen, "chosen juice": chose_a})


JUICE_CHOICE = Paradigm(
    name="juice choice",
    recognises=lambda trials: set(_COLUMNS) <= set(trials),
    types=named_columns(_COLUMNS),
    variables=juice_variables,
    scheme=ECONOMIC,
    split_by="outcome",
    choice_curve=juice_choice_curve,
    choice_fit=fit_juice_choices,
)
