"""Turn the log of a planning circuit's trials into a table with names, and its policy into an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from neuroplan.circuit.form import Indices
from neuroplan.inference.planning import policy_coords
from neuroplan.protocol.script import Arrays, Behaviour
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task


def named(indices: Indices, names: Sequence[str]) -> "pd.Series[Any]":
    """The names at these indices, and a missing value at −1."""
    return pd.Series(np.array([*names, None], dtype=object)[indices])


def step_suffix(step: int) -> str:
    """Columns of the first step have plain names, and the later ones count from 2."""
    return f"_{step + 1}" if step else ""


def tabulate(
    task: Task, conditions: pd.DataFrame, log: Arrays, choices: tuple[Indices, ...], acting: bool
) -> Behaviour:
    columns: dict[str, Any] = {
        name: log[name] for name in ("onset_time", "offer_2_time", "go_time") if name in log
    }
    if acting and np.count_nonzero(task.start) > 1:
        columns["start"] = named(log["start"], task.states)
    for step in range(task.horizon if acting else 1):
        suffix = step_suffix(step)
        if step:
            # A terminal state is the outcome, not the scene of another choice.
            previous = log["state"][:, step - 1]
            continues = (previous >= 0) & ~task.terminal[previous]
            columns[f"state{suffix}"] = named(np.where(continues, previous, -1), task.states)
            columns[f"state{suffix}_time"] = np.where(continues, log["state_time"][:, step - 1], np.nan)
        columns[f"choice{suffix}"] = named(log["choice"][:, step], task.actions)
        columns[f"rt{suffix}"] = log["rt"][:, step].round(9)
        columns[f"choice{suffix}_time"] = log["choice_time"][:, step]
    if acting:
        columns |= _outcome_columns(task, log)
    table = pd.concat(
        [conditions.drop(columns=list(columns), errors="ignore"), pd.DataFrame(columns)], axis=1
    )
    return Behaviour(table, _policy(task, log["policy"], choices))


def _outcome_columns(task: Task, log: Arrays) -> dict[str, Any]:
    steps = (log["state"] >= 0).sum(axis=1)
    last = np.arange(len(steps)), steps - 1
    finished = (steps == task.horizon) | ((steps > 0) & task.terminal[log["state"][last]])
    columns = {
        "outcome": named(np.where(finished, log["state"][last], -1), task.states),
        "outcome_time": np.where(finished, log["state_time"][last], np.nan),
        "reward": np.where(finished, np.nansum(log["reward"], axis=1), np.nan),
        "decided": finished,
        "forced": log["forced"].any(axis=1),
    }
    if task.horizon > 1:
        paths = [
            "-".join(task.actions[action] for action in row if action >= 0) for row in log["choice"].tolist()
        ]
        columns["choices"] = pd.Series(paths).where(finished)
        if (task.transitions.data < 1).any():
            columns["transition"] = named(
                np.where(steps > 0, log["chance"][:, 0] < 1, -1), ("common", "rare")
            )
    return columns


def _policy(task: Task, rates: Floats, choices: tuple[Indices, ...]) -> xr.DataArray:
    """Normalised rates. Where there is no pool, or every pool is silent, nothing has moved the prior."""
    policy = np.zeros((len(rates), task.horizon, *task.prior.shape))
    policy[:, choices[0], choices[1], choices[2]] = np.maximum(rates, 0)
    sums = policy.sum(axis=-1, keepdims=True)
    active = sums > 1e-6
    np.divide(policy, sums, out=policy, where=active)
    np.copyto(policy, task.prior, where=~active)
    return xr.DataArray(
        policy, [("trial", np.arange(len(rates))), *policy_coords(task).items()], name="policy"
    )
