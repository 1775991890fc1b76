"""A game's trial tables: the histories that `conditions` script, and the table of what happened."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from neuroplan.errors import NeuroplanError, unknown_name
from neuroplan.inference import active_world
from neuroplan.protocol.planning_table import named, step_suffix
from neuroplan.protocol.script import Arrays, Behaviour
from neuroplan.recording.recording import Recording
from neuroplan.tasks.conditions import NOTE_PREFIX
from neuroplan.tasks.game import Game, Indices

_SCRIPTED = ("observations", "actions")


class Histories(NamedTuple):
    """What is scripted, with a row for each distinct history, and −1 for what is left to happen."""

    observations: Indices
    actions: Indices
    fitting: NDArray[np.bool_]
    """(history, policy): the policies under which the observations can happen."""
    of_trial: Indices


def scripted_histories(game: Game, conditions: pd.DataFrame) -> Histories:
    known = [*_SCRIPTED, "block"]
    for column in conditions:
        if column not in known and not str(column).startswith(NOTE_PREFIX):
            error = unknown_name("column", column, known, "conditions")
            raise NeuroplanError(f"{error}. A column that only labels trials starts with {NOTE_PREFIX!r}")
    cells = conditions.reindex(columns=list(_SCRIPTED)).map(_history)
    of_trial, distinct = pd.Series(list(zip(cells.observations, cells.actions, strict=True))).factorize()
    padded = np.full((2, len(distinct), game.steps), -1)
    fitting = np.ones((len(distinct), len(game.policies)), np.bool_)
    for number, history in enumerate(distinct):
        try:
            seen, taken = active_world.checked_history(game, *history)
        except NeuroplanError as error:
            raise NeuroplanError(f"conditions: row {np.argmax(of_trial == number)}: {error}") from None
        for rows, given in zip(padded, (seen, taken), strict=True):
            if given is not None:
                rows[number, : len(given)] = given
        if seen is not None:
            fitting[number] = active_world.explaining_policies(game, seen)
    return Histories(padded[0], padded[1], fitting, of_trial)


def _history(cell: Any) -> tuple[Any, ...] | None:
    if isinstance(cell, str):
        return tuple(name.strip() for name in cell.split(","))
    if not np.iterable(cell):
        return None if pd.isna(cell) else (cell,)
    if not all(map(np.isscalar, cell)):
        raise NeuroplanError(f"conditions: a trial's history must be a flat list of names, not {cell!r}")
    return tuple(cell)


def tabulate(game: Game, conditions: pd.DataFrame, log: Arrays) -> Behaviour:
    columns: dict[str, Any] = {"onset_time": log["onset_time"]}
    for step in range((log["observation"] >= 0).sum(axis=1).max()):
        suffix = step_suffix(step)
        columns[f"state{suffix}"] = named(log["state"][:, step], game.states)
        if step:
            columns[f"state{suffix}_time"] = log["shown"][:, step]
        columns[f"observation{suffix}"] = named(log["observation"][:, step], game.observations)
        columns[f"precision{suffix}"] = log["precision"][:, step]
        if len(game.actions) > 1:
            columns[f"choice{suffix}"] = named(log["choice"][:, step], game.actions)
            columns[f"choice{suffix}_time"] = log["choice_time"][:, step]
            columns[f"rt{suffix}"] = (log["choice_time"] - log["shown"])[:, step].round(9)
    columns |= {"outcome": named(log["outcome"], game.states), "decided": log["decided"]}
    columns |= {"outcome_time": np.where(log["outcome"] >= 0, log["end_time"], np.nan)}
    columns |= _events(game, log)
    labels = conditions.drop(columns=list(_SCRIPTED), errors="ignore")
    coords = [
        ("trial", np.arange(len(labels))),
        ("step", np.arange(game.steps)),
        ("state", ["as believed"]),
        ("action", list(game.actions)),
    ]
    policy = xr.DataArray(log["action_beliefs"][:, :, None], coords, name="policy")
    return Behaviour(pd.concat([labels, pd.DataFrame(columns)], axis=1), policy)


def _events(game: Game, log: Arrays) -> dict[str, Any]:
    def first(names: Sequence[str]) -> tuple[Indices, NDArray[np.float64]]:
        """Which of these observations came first on each trial, or −1, and when."""
        position = np.append(pd.Index(names).get_indexer(pd.Index(game.observations)), -1)[log["observation"]]
        at = np.arange(len(position)), (position >= 0).argmax(axis=1)
        return position[at], np.where(position[at] >= 0, log["shown"][at], np.nan)

    staging, columns = game.staging, dict[str, Any]()
    if staging.cues:
        cue, time = first(list(staging.cues))
        columns |= {"cued": cue >= 0, "cue": named(cue, list(staging.cues.values())), "cue_time": time}
    if staging.rewards:
        reward, time = first(list(staging.rewards))
        columns["reward"] = np.array([*staging.rewards.values(), np.nan])[reward]
        columns["outcome_time"] = np.fmin(time, first(list(staging.arrivals))[1])
    return columns


def by_step(recording: Recording, column: str) -> xr.DataArray:
    """(trial, step): a column of the trials and its later steps, such as `precision`, `precision_2`, …"""
    names: list[str] = []
    while (name := column + step_suffix(len(names))) in recording.trials:
        names.append(name)
    if not names:
        raise unknown_name("column", column, recording.trials.columns, "trials")
    coords = [("trial", recording.trials.index), ("step", np.arange(len(names)))]
    return xr.DataArray(recording.trials[names].to_numpy(), coords, name=column)
