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
from neuroplan.paradigms.paradigm import Paradigm
from neuroplan.protocol.replay import replay
from neuroplan.protocol.settings import Record
from neuroplan.recording import Recording
from neuroplan.stats.design import TypedSession
from neuroplan.stats.prediction import predictors
from neuroplan.stats.prediction.predictors import Predictors
from neuroplan.stats.sessions import free_runs, named_like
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
        self.runs = named_like(others if models else given, recorded, place) if others or not models else {}
        self.model = next(
            (each if isinstance(each, Circuit) else as_experiment(each) for each in models), None
        )
        self._place, self._seed, self._progress = place, seed, progress

    def parameters(self, run: Recording) -> pd.DataFrame:
        """A row for each single setting of the task and the circuit that made one of the runs."""
        described = {key: run.metadata[key] for key in ("task", "circuit") if key in run.metadata}
        values = pd.json_normalize(described).T.iloc[:, 0] if described else pd.Series()
        values = values[[np.isscalar(each) for each in values]].astype(object)
        for path in self.model.per_session if isinstance(self.model, Experiment) else ():
            values[path] = "from each session's choices"
        return pd.DataFrame({"parameter": values.index, "value": values.to_numpy()})

    def on(self, session: TypedSession, paradigm: Paradigm) -> tuple[Predictors, TypedSession, Recording]:
        """The activity on the session's trials; the session without the types that were not simulated; the run."""
        free = free_runs(self.runs)
        replays = [each for name, each in self.runs.items() if name not in free]
        by_session = {str(each.metadata["session"]): each for each in replays}
        if len(by_session) < len(replays):
            raise NeuroplanError(
                f"{self._place}: two replays have the same `session`; give each its own name"
            )
        run = self._replay(session, paradigm) if self.model else by_session.get(session.name)
        if run is not None and len(run.trials) == len(session.codes):
            return predictors.simulated(run, paradigm, self._place), session, run
        if len(free or self.runs) != 1:
            raise NeuroplanError(
                f"{self._place}: none of these {len(self.runs)} recordings is a replay of the {len(session.codes)} "
                f"trials of session {session.name!r}; give one replay for each session, or a single run"
            )
        (run,) = (free or self.runs).values()
        typed = TypedSession.of(self._place, run, paradigm)
        shared = session.only(typed.names)
        return (
            predictors.by_type(predictors.simulated(run, paradigm, self._place), typed, shared),
            shared,
            run,
        )

    def _replay(self, session: TypedSession, paradigm: Paradigm) -> Recording:
        recording = session.recording
        recording = replace(recording, metadata={**recording.metadata, "session": session.name})
        is_short = list(paradigm.windows) == ["onset"]
        engine = _CoarserRates if paradigm.cells.latency >= _LATE else _CoarseRates
        options: dict[str, Any] = {
            "engine": engine,
            "seed": self._seed,
            "own_choices": False,
            "until": paradigm.window[1] + paradigm.bin if is_short else None,
            "record": Record(
                neurons=0, bin=engine.seconds * max(int(min(paradigm.bin, 0.05) / engine.seconds + 1e-9), 1)
            ),
            "progress": self._progress,
        }
        self._seed += 1
        if isinstance(self.model, Circuit):
            return replay(self.model, recording, **options)
        run: Recording = as_experiment(self.model).replay(recording, **options)  # type: ignore[arg-type]
        return run
