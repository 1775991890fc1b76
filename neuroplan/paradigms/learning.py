"""Choices between two actions, whose values are learned from rewards or shown on each trial."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.errors import NeuroplanError, require_columns
from neuroplan.stats.arrays import Floats
from neuroplan.stats.cells.classes import Scheme
from neuroplan.stats.design import thirds
from neuroplan.stats.sessions import numeric_variables
from neuroplan.tasks.sessions import session_numbers

from .juice import fitted_worth, offer_values
from .paradigm import Paradigm

_LEARNING_RATES = np.linspace(0.05, 1, 20)
_INVERSE_TEMPERATURES = np.geomspace(0.25, 32, 22)


def value_variables(trials: pd.DataFrame, place: str, values: Sequence[str] | None = None) -> pd.DataFrame:
    """The two actions' values, and what they are mistaken for: their sum, difference, and the choice.

    `values` names the columns that hold them, in the alphabetical order of the actions. Without it they
    are the columns `value_<action>`, the rewards or offers that each trial shows, or `learned_values`.
    """
    require_columns(trials, ["choice"], place)
    actions = sorted(trials["choice"].dropna().unique())
    if len(actions) != 2:
        raise NeuroplanError(f"{place}: action values need choices of two actions, not of {len(actions)}")
    if values is None and all(f"value_{action}" in trials for action in actions):
        values = [f"value_{action}" for action in actions]
    if values is None and _shows_rewards(trials):
        leads_to = trials.groupby("choice")["outcome"].first()
        values = [f"reward_{leads_to[action]}" for action in actions]
    if values is not None:
        both = numeric_variables(trials, values, place).to_numpy()
        if both.shape[1] != 2:
            raise NeuroplanError(f"{place}: values must name two columns of numbers, one for each action")
    elif "side_a" in trials:
        both = offer_values(trials, fitted_worth(trials, place), actions[0]).T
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
    weighs each state's best by how often the action leads there. Each `run` starts afresh.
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
    sessions = session_numbers(trials).to_numpy()
    for trial in range(len(trials)):
        if sessions[trial] != sessions[trial - 1]:
            estimates[:] = (low + high) / 2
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


def previous_reward(trials: pd.DataFrame, place: str = "previous reward") -> pd.DataFrame:
    """The reward of the trial before, in the same session."""
    rewards = numeric_variables(trials, ["reward"], place).set_axis(["previous reward"], axis=1)
    return rewards.groupby(session_numbers(trials).to_numpy()).shift()


def _has_two_actions(trials: pd.DataFrame) -> bool:
    return {"choice", "reward"} <= set(trials) and trials["choice"].nunique() == 2


def _shows_rewards(trials: pd.DataFrame) -> bool:
    """Each action has one outcome, whose reward is a condition of the trial and is not left to chance."""
    if "outcome" not in trials or "choice_2" in trials or trials.filter(regex="^chance_").shape[1]:
        return False
    pairs = trials[["choice", "outcome"]].dropna().drop_duplicates()
    return len(pairs) == 2 and all(f"reward_{outcome}" in trials for outcome in pairs["outcome"])


def _value_types(trials: pd.DataFrame, place: str) -> pd.DataFrame:
    return value_variables(trials, place).filter(like="action value").assign(choice=trials["choice"])


def _learning_types(trials: pd.DataFrame, place: str) -> pd.DataFrame:
    chosen = value_variables(trials, place)["chosen value"]
    return previous_reward(trials, place).assign(choice=trials["choice"], chosen_value=thirds(chosen))


_ACTION_VALUE = Scheme(
    name="action-value", labels=("action value", "state value", "policy", "chosen value", "choice")
)
SHOWN_VALUES = Paradigm(
    name="shown values",
    recognises=lambda trials: _has_two_actions(trials) and _shows_rewards(trials),
    types=_value_types,
    variables=value_variables,
    scheme=_ACTION_VALUE,
    split_by="choice",
)
LEARNING = Paradigm(
    name="learning",
    recognises=lambda trials: (
        _has_two_actions(trials) and ("choice_2" not in trials or "transition" in trials)
    ),
    types=_learning_types,
    variables=value_variables,
    scheme=_ACTION_VALUE,
    rivals={"previous reward": previous_reward},
    split_by="choice",
)
