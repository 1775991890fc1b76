"""Name the sessions, read them, and say which share their parameters."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from neuroplan.errors import NeuroplanError, located
from neuroplan.recording import Recording
from neuroplan.stats.sessions import named_sessions
from neuroplan.study.experiment import Experiment

from .choices import Behaviour, Choices

POOLED = "pooled"


def read_sessions(
    experiment: Experiment, behaviour: Behaviour, apart: Collection[str] = ()
) -> tuple[dict[str, Recording], dict[str, Choices]]:
    """A table with several values in one of the columns `apart` is split by them."""
    many = isinstance(behaviour, Iterable) and not isinstance(behaviour, pd.DataFrame | str)
    given: list[Any] = list(behaviour) if many else [behaviour]  # type: ignore[arg-type]
    recordings = named_sessions(
        [Recording(trials=each) if isinstance(each, pd.DataFrame) else each for each in given], "fit"
    )
    for column in apart:
        recordings = {
            name: part for each in recordings.items() for name, part in _split(*each, column, len(recordings))
        }
    recordings = dict(zip(recordings, experiment.sessions(recordings.values()), strict=True))
    deadline, sessions = experiment.get("run.deadline") is not None, {}
    for name, recording in recordings.items():
        with located(f"fit, {name!r}"):
            ended = deadline or bool(recording.metadata.get("simulated"))
            sessions[name] = Choices.read(experiment, recording.trials, deadline=ended)
    return recordings, sessions


def _split(name: str, recording: Recording, column: str, among: int) -> list[tuple[str, Recording]]:
    trials = recording.trials
    if column not in trials or trials[column].nunique(dropna=False) < 2:
        return [(name, recording)]
    return [
        (f"{name}/{value}" if among > 1 else str(value), Recording(trials=own, metadata=recording.metadata))
        for value, own in trials.groupby(column, sort=False, dropna=False, observed=True)
    ]


def grouped(recordings: Mapping[str, Recording], pooled: bool | str) -> dict[str, list[str]]:
    """The names of the sessions that share each set of parameters."""
    if isinstance(pooled, bool):
        return {POOLED: list(recordings)} if pooled else {name: [name] for name in recordings}
    if not isinstance(pooled, str):
        raise NeuroplanError(
            f"fit: pooled must be True, False or a name such as 'subject', not {pooled!r:.40}"
        )
    groups: dict[str, list[str]] = {}
    for name, recording in recordings.items():
        value = (
            recording.trials[pooled].iloc[0] if pooled in recording.trials else recording.metadata.get(pooled)
        )
        if pd.isna(value):
            raise NeuroplanError(
                f"fit, {name!r}: has no {pooled!r}, in its trials or its metadata, to pool by"
            )
        groups.setdefault(str(value), []).append(name)
    return groups
