"""Pavlovian conditioning: rewards that come with or without a cue, and no choice."""

import numpy as np
import pandas as pd

from neuroplan.circuit.cells import CellVariety
from neuroplan.models.pavlovian.rival import fitted_rival
from neuroplan.stats.cells.classes import Rates, Scheme, Variables
from neuroplan.stats.cells.nulls import discoveries
from neuroplan.stats.cells.regression import regress
from neuroplan.stats.sessions import numeric_variables

from .paradigm import Paradigm, named_columns


def reward_variables(trials: pd.DataFrame, place: str, expectation: str | None = None) -> pd.DataFrame:
    """The reward, as its square root since responses saturate with size, and what was expected.

    That is the column `expectation`, or else the mean reward that follows the trial's cue.
    """
    reward = _utility(trials, 1 / 2, place)
    if expectation is None:
        return pd.DataFrame({"reward": reward, "expectation": _expected(trials, reward, place)})
    expected = numeric_variables(trials, [expectation], place).iloc[:, -1]
    return pd.DataFrame({"reward": reward, "expectation": expected})


def prediction_errors(trials: pd.DataFrame, place: str = "prediction errors") -> pd.DataFrame:
    """A temporal-difference learner's error at the reward, once it has learned, under three utilities."""
    powers = {"linear": 1, "square root": 1 / 2, "fourth root": 1 / 4}
    utilities = {name: _utility(trials, power, place) for name, power in powers.items()}
    return pd.DataFrame({name: each - _expected(trials, each, place) for name, each in utilities.items()})


def _utility(trials: pd.DataFrame, power: float, place: str) -> pd.Series:
    reward = numeric_variables(trials, ["reward"], place).iloc[:, 0]
    return pd.Series(np.copysign(reward.abs() ** power, reward))


def _expected(trials: pd.DataFrame, utility: pd.Series, place: str) -> pd.Series:
    """The mean utility that follows each trial's cue; 0 without a cue."""
    cued = numeric_variables(trials, ["cued"], place)["cued"]
    cue = trials.get("cue", cued)
    return cued * utility.groupby([cued, cue], dropna=False).transform("mean")


def _reward_responses(
    rates: Rates, variables: Variables, null: str = "auto", fdr: float = 0.05
) -> pd.DataFrame:
    """Reward and expectation compete. An error of prediction needs both, with opposite signs."""
    fit = regress({name: each[0] for name, each in rates.items()}, variables, null)
    r, p = (fit[key].to_numpy().reshape(-1, 2).T for key in ("r", "p"))
    signs = np.where([discoveries(each, fdr) for each in p], np.sign(r), 0).astype(int)
    is_error = signs[0] * signs[1] < 0
    best = np.where(is_error, 0, np.nan_to_num(np.abs(r * signs)).argmax(axis=0)), np.arange(r.shape[1])
    variable = pd.Series(np.array(["reward", "expectation"])[best[0]]).where(signs[best] != 0)
    return pd.DataFrame(
        {
            "label": variable.mask(is_error, "prediction error"),
            "variable": variable,
            "sign": signs[best],
            "strength": r[best] ** 2,
            "p": p[best],
        }
    )


CONDITIONING = Paradigm(
    name="conditioning",
    recognises=lambda trials: {"cued", "reward"} <= set(trials),
    types=named_columns(["cued", "reward"]),
    variables=reward_variables,
    scheme=Scheme(
        name="dopamine",
        labels=("prediction error", "reward", "expectation"),
        windows=[("outcome", (0.0, 0.6))],
        test=_reward_responses,
    ),
    event="outcome",
    window=(-0.2, 1.0),
    phases={"detection": (0.0, 0.2), "value": (0.2, 0.6)},
    rivals={"temporal difference": prediction_errors},
    rival_circuits={"temporal difference": fitted_rival},
    cells=CellVariety(latency=0.02, latency_spread=1.0, adaptation=(0.0, 1.0)),
    shade_by="reward",
    split_by="cued",
)
