"""What was chosen, how often and how fast."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from neuroplan.recording.recording import Recording

NO_DECISION = "no decision"


def _is_game(trials: pd.DataFrame) -> bool:
    """A game's steps last a fixed time, so its outcomes say more than its choices and their times."""
    return {"observation", "precision", "outcome"} <= set(trials)


def precisions(games: pd.DataFrame) -> pd.DataFrame:
    """A column for each step."""
    return games.filter(regex=r"^precision(_\d+)?$")


def has_choices(trials: pd.DataFrame) -> bool:
    column = choice_column(trials)
    return column in trials and bool(trials[column].notna().any())


def choice_column(trials: pd.DataFrame) -> str:
    """The column that best says what a trial chose: the good on offer, the whole path, or the one action."""
    if {"offer_a", "outcome"} <= set(trials) or _is_game(trials):
        return "outcome"
    return "choices" if "choices" in trials else "choice"


def choice_table(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per choice, commonest first, with its `trials`, `share` and `mean_rt`. Undecided trials have a row."""
    column = choice_column(trials)
    times = trials.reindex(columns=["rt"])["rt"].where(trials[column].notna())
    groups = times.groupby(trials[column].astype(object).fillna(NO_DECISION))
    table = pd.DataFrame(
        {"trials": groups.size(), "share": groups.size() / len(trials), "mean_rt": groups.mean()}
    )
    table = table.drop(columns="mean_rt") if _is_game(trials) else table
    return table.sort_values("trials", ascending=False, kind="stable").reset_index()


def interventions_of(recording: Recording) -> list[dict[str, Any]]:
    """Those of a simulation, each with the `column` that marks the trials on which it acted."""
    protocol = recording.metadata.get("protocol")
    described = protocol.get("interventions", ()) if isinstance(protocol, Mapping) else ()
    return [each for each in described if each.get("column") in recording.trials]


def typical_trial(trials: pd.DataFrame) -> int:
    """The trial with the median response time, or the first if none has one. Of games, the luckiest."""
    if _is_game(trials):
        return int(trials.index[int(precisions(trials).max(axis=1).argmax())])
    times = trials.reindex(columns=["rt"])["rt"].dropna().sort_values(kind="stable")
    return int(times.index[len(times) // 2]) if len(times) else 0
