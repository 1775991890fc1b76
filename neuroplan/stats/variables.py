"""The task variables that cells are held against, worked out from a table of trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.errors import NeuroplanError, require_number

from .psychometrics import Floats, fit_juice_choices, require_columns
from .sessions import indicators, numeric_variables

_LEARNING_RATES = np.linspace(0.05, 1, 20)
_INVERSE_TEMPERATURES = np.geomspace(0.25, 32, 22)


def juice_variables(trials: pd.DataFrame, place: str, relative_value: float | None = None) -> pd.DataFrame:
    """Offer A, offer B, chosen value (in units of B) and chosen juice (1 for A)."""
    require_columns(trials, ["offer_a", "offer_b", "outcome"], place)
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


def value_variables(trials: pd.DataFrame, place: str, values: Sequence[str] | None = None) -> pd.DataFrame:
    """The two actions' values, and what they are mistaken for: their sum, difference, and the choice.

    `values` names the columns that hold them, in the alphabetical order of the actions. Without it they
    are the columns `value_<action>`, or the offers on each side, or else come from `learned_values`.
    """
    require_columns(trials, ["choice"], place)
    actions = sorted(trials["choice"].dropna().unique())
    if len(actions) != 2:
        raise NeuroplanError(f"{place}: action values need choices of two actions, not of {len(actions)}")
    if values is None and all(f"value_{action}" in trials for action in actions):
        values = [f"value_{action}" for action in actions]
    if values is not None:
        both = numeric_variables(trials, values, place).to_numpy()
        if both.shape[1] != 2:
            raise NeuroplanError(f"{place}: values must name two columns of numbers, one for each action")
    elif "side_a" in trials:
        worth = fit_juice_choices(trials, place=place).relative_value
        both = trials[["offer_a", "offer_b"]].to_numpy(float) * [worth, 1]
        both = np.where(trials["side_a"].isin([actions[0]]).to_numpy()[:, None], both, both[:, ::-1])
    else:
        both = learned_values(trials, place).to_numpy()
    first, second = both.T
    chose_second = trials["choice"].isin(actions[1:]).astype(float).where(trials["choice"].notna())
    return pd.DataFrame(
        {
            f"action value {actions[0]}": first,
            f"action value {actions[1]}": second,
            "state value": first + second,
            "policy": second - first,
            "chosen value": first + chose_second * (second - first),
            "choice": chose_second,
        }
    )


def learned_values(trials: pd.DataFrame, place: str = "learned values") -> pd.DataFrame:
    """Each first action's value before each trial, to a delta-rule learner fitted to the choices.

    With `state_2` and `choice_2` the learner is model-based: it learns the second choices' values, and
    weighs each state's best by how often the action leads there.
    """
    require_columns(trials, ["choice", "reward"], place)
    action, actions = pd.factorize(trials["choice"], sort=True)
    reward = trials["reward"].to_numpy(float)
    if {"state_2", "choice_2"} <= set(trials):
        state, last = (pd.factorize(trials[column], sort=True)[0] for column in ("state_2", "choice_2"))
    else:
        state, last = action, np.zeros_like(action)
    taught = (action >= 0) & (state >= 0) & (last >= 0) & np.isfinite(reward)
    if not taught.any():
        raise NeuroplanError(f"{place}: no trial has both a choice and a reward to learn values from")
    leads_to = np.zeros((len(actions), state.max() + 1))
    np.add.at(leads_to, (action[taught], state[taught]), 1)
    leads_to /= np.maximum(leads_to.sum(axis=1, keepdims=True), 1)

    low, high = reward[taught].min(), reward[taught].max()
    estimates = np.full((len(_LEARNING_RATES), state.max() + 1, last.max() + 1), (low + high) / 2)
    values = np.empty((len(trials), len(_LEARNING_RATES), len(actions)))
    for trial in range(len(trials)):
        values[trial] = estimates.max(axis=2) @ leads_to.T
        if taught[trial]:
            estimate = estimates[:, state[trial], last[trial]]
            estimate += _LEARNING_RATES * (reward[trial] - estimate)
    best = _most_likely_rate(values[action >= 0] / (high - low or 1), action[action >= 0])
    return pd.DataFrame(values[:, best], trials.index, actions)


def _most_likely_rate(values: Floats, action: NDArray[np.intp]) -> int:
    advantage = values - values[np.arange(len(action)), :, action][..., None]
    surprise = [np.logaddexp.reduce(sharpness * advantage, 2).sum(0) for sharpness in _INVERSE_TEMPERATURES]
    return int(np.min(surprise, axis=0).argmin())


def step_variables(trials: pd.DataFrame, place: str) -> pd.DataFrame:
    """Whether each action was taken at each step, in columns such as "step 2: left"."""
    require_columns(trials, ["choice", "choice_2"], place)
    steps = {1: "choice"}
    while (column := f"choice_{len(steps) + 1}") in trials:
        steps[len(steps) + 1] = column
    variables = {}
    for step, column in steps.items():
        taken = indicators(trials[column], place)
        # Of two actions, one is the other's mirror image.
        for name, values in taken.iloc[:, int(taken.shape[1] == 2) :].items():
            variables[f"step {step}: {str(name).removeprefix(f'{column}=')}"] = values
    return pd.DataFrame(variables, trials.index)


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


def previous_reward(trials: pd.DataFrame, place: str = "previous reward") -> pd.DataFrame:
    """The reward of the trial before."""
    return numeric_variables(trials, ["reward"], place).shift().set_axis(["previous reward"], axis=1)


def _utility(trials: pd.DataFrame, power: float, place: str) -> pd.Series:
    reward = numeric_variables(trials, ["reward"], place).iloc[:, 0]
    return pd.Series(np.copysign(reward.abs() ** power, reward))


def _expected(trials: pd.DataFrame, utility: pd.Series, place: str) -> pd.Series:
    """The mean utility that follows each trial's cue; 0 without a cue."""
    cued = numeric_variables(trials, ["cued"], place)["cued"]
    cue = trials.get("cue", cued)
    return cued * utility.groupby([cued, cue], dropna=False).transform("mean")
