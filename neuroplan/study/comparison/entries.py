"""Bring each session's cells and every model's predictors together, one session at a time."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError
from neuroplan.paradigms.paradigm import Paradigm
from neuroplan.recording import Recording
from neuroplan.stats.design import Design, TypedSession
from neuroplan.stats.prediction import predictors
from neuroplan.stats.prediction.responses import responses
from neuroplan.stats.prediction.scoring import CIRCUIT, VARIABLES, Entry
from neuroplan.stats.prediction.splitting import Splitting

from .models import Simulation

_SLOW = 0.3
_SESSIONS_TO_JUDGE = 5


@dataclass(frozen=True)
class Entrants:
    """The models of a comparison, and how trials are held out. `split`, `folds` and `splits` are as for `compare`."""

    circuit: Simulation
    rivals: Mapping[str, Any]
    split: str
    folds: int
    splits: int
    rng: np.random.Generator
    replays: dict[str, Recording] = field(default_factory=dict)
    """The circuit's, by session. They are large, so only the first is kept unless the figures need them all."""

    def in_stretches(self, sessions: Mapping[str, Recording], paradigm: Paradigm) -> bool:
        return _changes_slowly(sessions, paradigm) if self.split == "auto" else self.split == "stretches"

    def entries(self, sessions: Mapping[str, Recording], paradigm: Paradigm, units: pd.Index) -> list[Entry]:
        """For these `units`, as far as they were observed on enough trials."""
        splitting = Splitting(self.folds, self.splits, self.in_stretches(sessions, paradigm))
        found: list[Entry] = []
        wanted = set(units)
        for name, each in sessions.items():
            if (mask := np.array([unit in wanted for unit in each.units.index])).any():
                found += self._of_session(TypedSession.of(name, each, paradigm), mask, paradigm, splitting)
        if not found:
            raise NeuroplanError(
                f"compare: no cell was observed around {paradigm.event!r} on four trials of each of two types that "
                "were also simulated. `replay` runs a circuit on all the recorded trials"
            )
        return found

    def _of_session(
        self, session: TypedSession, mask: Any, paradigm: Paradigm, splitting: Splitting
    ) -> Iterator[Entry]:
        models = {}
        models[CIRCUIT], session, run = self.circuit.on(session)
        if self.circuit.model and (len(paradigm.phases) > 1 or not self.replays):
            self.replays[session.name] = run
        models[VARIABLES] = predictors.task_variables(session)
        for name, rival in {**paradigm.rivals, **self.rivals}.items():
            if name in paradigm.rival_circuits and name not in self.rivals:
                with suppress(NeuroplanError):
                    circuit = paradigm.rival_circuits[name](session.recording.trials)
                    models[name] = Simulation(circuit, {}, name, seed=0).on(session)[0]
                    continue
            if isinstance(rival, Simulation):
                models[name], session, _ = rival.on(session)
            else:
                models[name] = predictors.formula(name, rival, session)
        chosen = session if mask.all() else replace(session, recording=session.recording.select(units=mask))
        for cells in responses(chosen, splitting, self.rng):
            yield Entry(session, cells, {name: each.reduced(cells) for name, each in models.items()})


def _changes_slowly(sessions: Mapping[str, Recording], design: Design) -> bool:
    """Whether some variable resembles its value on the trial before."""
    resemblance = []
    for name, each in islice(sessions.items(), _SESSIONS_TO_JUDGE):
        centred = (values := design.variables(each.trials, name)) - values.mean()
        resemblance.append((centred * centred.shift()).sum() / (centred**2).sum())
    return bool(pd.concat(resemblance, axis=1).mean(axis=1).max() > _SLOW)
