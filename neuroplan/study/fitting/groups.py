"""Name the sessions, read them, and say which share their parameters."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from neuroplan.errors import NeuroplanError
from neuroplan.recording import Recording
from neuroplan.stats.sessions import named_sessions
from neuroplan.study.checking import located
from neuroplan.study.experiment import Experiment

from .choices import Behaviour, Choices

POOLED = "pooled"


def read_sessions(
    experiment: Experiment, behaviour: Behaviour
) -> tuple[dict[str, Recording], dict[str, Choices]]:
    many = isinstance(behaviour, Iterable) and not isinstance(behaviour, pd.DataFrame | str)
    given: list[Any] = list(behaviour) if many else [behaviour]  # type: ignore[arg-type]
    recordings = named_sessions(
        [Recording(trials=each) if isinstance(each, pd.DataFrame) else each for each in given], "fit"
    )
    recordings = dict(zip(recordings, experiment.sessions(recordings.values()), strict=True))
    deadline, sessions = experiment.get("run.deadline") is not None, {}
    for name, recording in recordings.items():
        with located(f"fit, {name!r}"):
            ended = deadline or bool(recording.metadata.get("simulated"))
            sessions[name] = Choices.read(experiment, recording.trials, deadline=ended)
    return recordings, sessions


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
        in_table = (
            recording.trials[pooled].unique()
            if pooled in recording.trials
            else [recording.metadata.get(pooled)]
        )
        if len(in_table) > 1:
            raise NeuroplanError(
                f"fit, {name!r}: has several values of {pooled!r}; give each one's trials as a session"
            )
        if pd.isna(in_table[0]):
            raise NeuroplanError(
                f"fit, {name!r}: has no {pooled!r}, in its trials or its metadata, to pool by"
            )
        groups.setdefault(str(in_table[0]), []).append(name)
    return groups
