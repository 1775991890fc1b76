"""A simulated model in a comparison: one to replay on each session in turn, or runs that were made before."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Circuit
from neuroplan.engines.pools import Rate
from neuroplan.errors import NeuroplanError
from neuroplan.protocol.replay import replay
from neuroplan.protocol.settings import Record
from neuroplan.recording import Recording
from neuroplan.stats.design import TypedSession
from neuroplan.stats.prediction import predictors
from neuroplan.stats.prediction.predictors import Predictors
from neuroplan.stats.sessions import Recordings, named_sessions
from neuroplan.study.experiment import Experiment, as_experiment

Model = Circuit | Experiment | str | PathLike[str]
"""A circuit, an experiment, a model file's path or a built-in task's name."""

_LATE = 0.1
"""Cells with a median latency of so many seconds or more cannot follow the fastest changes in a pool."""


class _CoarseRates(Rate):
    """Cells are scored in bins of tens of milliseconds, to which finer steps make no difference."""

    seconds = 0.005

    @classmethod
    def tick_for(cls, dt: float) -> float:
        return cls.seconds


class _CoarserRates(_CoarseRates):
    seconds = 0.0125
    """At twice this step the dopamine loop rings."""


class Simulation:
    """What `compare` was given as its model, or as a rival. `place` names it in messages."""

    def __init__(
        self,
        given: Any,
        recorded: Mapping[str, Recording],
        place: str,
        seed: int,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        members = list(given) if isinstance(given, list | tuple) else [given]
        models = [each for each in members if isinstance(each, Circuit | Experiment | str | PathLike)]
        if len(models) > 1:
            raise NeuroplanError(f"{place}: give one model, not {len(models)}; others can be `rivals`")
        others = [each for each in members if not any(each is model for model in models)]
        self.runs = _named_like(others if models else given, recorded, place) if others or not models else {}
        self.model = next(
            (each if isinstance(each, Circuit) else as_experiment(each) for each in models), None
        )
        self._place, self._seed, self._progress = place, seed, progress
        self._described: list[dict[str, Any]] = []

    def parameters(self) -> pd.DataFrame:
        """A row for each single setting of the task and the circuit, in the runs that were scored."""
        table = pd.json_normalize(self._described)
        rows = {path: _setting(values) for path, values in table.items() if all(map(np.isscalar, values))}
        for path in self.model.per_session if isinstance(self.model, Experiment) else ():
            rows[path] = "from each session's choices"
        return pd.DataFrame({"parameter": list(rows), "value": np.array(list(rows.values()), object)})

    def on(self, session: TypedSession) -> tuple[Predictors, TypedSession, Recording]:
        """The activity on the session's trials; the session without the types that were not simulated; the run."""
        replayed = self._replay(self.model, session) if self.model else self._given_replay(session)
        run = self._only_run(session) if replayed is None else replayed
        self._described.append({key: run.metadata[key] for key in ("task", "circuit") if key in run.metadata})
        activity = predictors.simulated(run, session.design, self._place)
        if run is replayed:
            return activity, session, run
        typed = TypedSession.of(self._place, run, session.design)
        shared = session.only(typed.names)
        return predictors.by_type(activity, typed, shared), shared, run

    def _given_replay(self, session: TypedSession) -> Recording | None:
        named = [each for each in self.runs.values() if str(each.metadata.get("session")) == session.name]
        if len(named) > 1:
            raise NeuroplanError(
                f"{self._place}: two replays have the same `session`; give each its own name"
            )
        return next((each for each in named if len(each.trials) == len(session.codes)), None)

    def _only_run(self, session: TypedSession) -> Recording:
        run, *others = (free_runs(self.runs) or self.runs).values()
        if others:
            raise NeuroplanError(
                f"{self._place}: none of these {len(self.runs)} recordings is a replay of the {len(session.codes)} "
                f"trials of session {session.name!r}; give one replay for each session, or a single run"
            )
        return run

    def _replay(self, model: Circuit | Experiment, session: TypedSession) -> Recording:
        recording, design = _as_session(session.recording, session.name), session.design
        is_short = list(design.windows) == ["onset"]
        engine = _CoarserRates if design.cells.latency >= _LATE else _CoarseRates
        options: dict[str, Any] = {
            "engine": engine,
            "seed": self._seed,
            "own_choices": False,
            "until": design.window[1] + design.bin if is_short else None,
            "record": Record(
                neurons=0, bin=engine.seconds * max(int(min(design.bin, 0.05) / engine.seconds + 1e-9), 1)
            ),
            "progress": self._progress,
        }
        self._seed += 1
        if isinstance(model, Experiment):
            run: Recording = model.replay(recording, **options)
            return run
        return replay(model, recording, **options)


def _setting(values: pd.Series) -> object:
    """The value that all runs share, or else what they have."""
    if values.nunique(dropna=False) == 1:
        return values.tolist()[0]
    if pd.api.types.is_any_real_numeric_dtype(values):
        return f"{values.min():.4g} to {values.max():.4g}, by session"
    return "differs by session"


def free_runs(simulated: Mapping[str, Recording]) -> dict[str, Recording]:
    """The simulations that made their own choices: a replay bears the name of its recorded session."""
    return {name: each for name, each in simulated.items() if "session" not in each.metadata}


def _named_like(simulated: Recordings, recorded: Mapping[str, Recording], place: str) -> dict[str, Recording]:
    """The simulations by name. Replays of sessions without names of their own are paired with them in order."""
    runs = list(named_sessions(simulated, place).values())
    replays = [each for each in runs if each.metadata.get("replayed")]
    theirs, ours = ([each.metadata.get("session") for each in side] for side in (recorded.values(), replays))
    if ours == theirs:
        runs = [each for each in runs if not each.metadata.get("replayed")]
        runs += map(_as_session, replays, recorded, strict=True)
    return named_sessions(runs, place)


def _as_session(recording: Recording, name: str) -> Recording:
    return replace(recording, metadata={**recording.metadata, "session": name})
