"""What each model offers to explain a session's cells with: predictors by trial type and time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neuroplan.errors import NeuroplanError
from neuroplan.recording import Recording
from neuroplan.stats.arrays import Floats
from neuroplan.stats.design import Design, TypedSession
from neuroplan.stats.sessions import free_runs, numeric_variables

Rival = str | Sequence[str] | Recording | Sequence[Recording] | Callable[[pd.DataFrame], ArrayLike]

_LONGEST_LATENCY = 0.3
_LATENCY_STEP = 0.05


@dataclass(frozen=True)
class Activity:
    """A simulation's mean rates, (latency, time, predictor, type), at each of `latencies(design)`."""

    predictors: pd.Index
    types: pd.Index
    rates: Floats

    def on(self, session: TypedSession) -> Floats:
        return self.rates[..., self.types.get_indexer(session.names)]


def latencies(design: Design) -> Floats:
    """The delays that a simulation's activity may be given."""
    fine, stride = _fine_bin(design)
    return np.arange(0, _LONGEST_LATENCY + 1e-9, fine * stride, dtype=np.float64)


def activities(
    simulated: Mapping[str, Recording], sessions: Sequence[TypedSession], design: Design, place: str
) -> dict[str, Activity]:
    """For each recorded session, the activity in its replay, or else in the one free run."""
    free = free_runs(simulated)
    replays = [each for name, each in simulated.items() if name not in free]
    by_session = {str(each.metadata["session"]): each for each in replays}
    if len(by_session) < len(replays):
        raise NeuroplanError(f"{place}: two replays have the same `session`; give each session its own name")
    stand_in = list(free.values() or simulated.values())
    shared, found = None, {}
    for session in sessions:
        replay = by_session.get(session.name)
        if replay is not None and len(replay.trials) == len(session.codes):
            found[session.name] = _activity(replace(session, recording=replay), design)
        elif len(stand_in) == 1:
            shared = shared or _activity(TypedSession.of(place, stand_in[0], design), design)
            found[session.name] = shared
        else:
            raise NeuroplanError(
                f"{place}: none of these {len(simulated)} recordings is a replay of the {len(session.codes)} "
                f"trials of session {session.name!r}; give one replay for each session, or a single run"
            )
    return found


def rival_values(name: str, rival: Rival, session: TypedSession, design: Design) -> Floats:
    """A rival's predictors: (predictor, type), or (time, predictor, type) if it has its own time course."""
    trials, place = session.recording.trials, f"rival {name!r}"
    if callable(rival):
        given = rival(trials.copy())
        try:
            values = np.asarray(given, float)
        except (TypeError, ValueError):
            raise NeuroplanError(f"{place}: must give numbers, not {type(given).__name__}") from None
    else:
        columns = [rival] if isinstance(rival, str) else list(map(str, rival))  # type: ignore[arg-type]
        values = numeric_variables(trials, columns, place).to_numpy(float)
    values = values[:, None] if values.ndim == 1 else values
    if values.shape[:-1] not in ((len(trials),), (len(trials), len(design.times))) or not values.size:
        raise NeuroplanError(
            f"{place}: gave shape {values.shape} for session {session.name!r}; it must be (trial,), "
            f"(trial, predictor) or (trial, time, predictor), with {len(trials)} trials and "
            f"{len(design.times)} bins"
        )
    return np.moveaxis(session.means(np.where(np.isfinite(values), values, np.nan)), 0, -1)


def _fine_bin(design: Design) -> tuple[float, int]:
    """A bin that divides the design's and resolves the latencies, and how many make one step of those."""
    fine = design.bin / ceil(design.bin / _LATENCY_STEP - 1e-9)
    return fine, max(round(_LATENCY_STEP / fine), 1)


def _activity(run: TypedSession, design: Design) -> Activity:
    (fine, stride), delays = _fine_bin(design), latencies(design)
    window = (design.window[0] - delays[-1], design.window[1])
    read = run.recording.psth if run.recording.rates is None else run.recording.pool_rates
    rates = read(design.event, window, fine)
    means = run.means(rates.to_numpy())
    per_bin, bins = round(design.bin / fine), len(design.times)
    delayed = [
        means[:, first : first + bins * per_bin].reshape(len(means), bins, per_bin, rates.shape[2]).mean(2)
        for first in stride * np.arange(len(delays))[::-1]
    ]
    return Activity(rates.get_index(rates.dims[2]), run.names, np.moveaxis(np.array(delayed), 1, -1))
