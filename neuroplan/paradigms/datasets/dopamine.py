"""Identified mouse VTA dopamine cells and rewards of seven sizes (Eshel, Tian, Bukwich and Uchida 2016)."""

from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.recording import periods
from neuroplan.recording.files import AnyPath, reading
from neuroplan.recording.periods import Times
from neuroplan.recording.recording import Recording

from .common import held, locate, read_mat

NAME = "dopamine-variable-reward"

_CELLS = "measured_neurons/dabney_matlab/variable-reward/Light-ID dopamine/*.mat"
_MICROLITRES = (0.1, 0.3, 1.2, 2.5, 5.0, 10.0, 20.0)
# By trial type, from 1: the seven sizes uncued, the same after an odour, and an odour that pays nothing.
_REWARDS = np.array([*_MICROLITRES, *_MICROLITRES, 0.0])
# The files hold no reward times. This delay is inferred, and the responses agree with it.
_DELAY = 1.5
_BEFORE, _AFTER = 1.0, 1.0
_LONGEST_SILENCE = 30.0
_LASER_EFFECT = 0.5


def dopamine_variable_reward(folder: AnyPath) -> list[Recording]:
    """Dopamine cells, with `cued`, `reward` (µl), `cue_time` and `outcome_time` for each trial.

    `cue` is "reward" for the odour that precedes every size, and "nothing" for the one that precedes no
    reward; there `outcome_time` is when a reward would have come. `onset_time` is the trial's first event.
    The files mark no trial limits, so these lie 1 s outside the events. Laser pulses count as unobserved.
    """
    paths = sorted(locate(NAME, folder, _CELLS).glob(_CELLS))
    sessions = groupby(paths, key=lambda path: path.stem.partition("_TT")[0])
    return [_session(session, list(cells)) for session, cells in sessions]


def _session(session: str, paths: list[Path]) -> Recording:
    trains, observed = {}, {}
    for path in paths:
        with reading(path, "a dopamine cell"):
            content = read_mat(path, "events", "responses")
            # A session's files repeat its events.
            trials = _trials(content["events"])
            name = path.stem.partition("_Common")[0]
            trains[name] = _seconds(content["responses"]["spike"])
            pulses = _seconds(content["events"].get("freeLaserOn", []))
            recorded = held(trains[name], trains[name].min(), trains[name].max(), _LONGEST_SILENCE)
            observed[name] = periods.without(recorded, np.column_stack([pulses, pulses + _LASER_EFFECT]))
    units = pd.DataFrame({"region": "VTA"}, index=list(trains))
    metadata = {"source": NAME, "paradigm": "conditioning", "session": session}
    return Recording.from_tables(trials, trains, units, observed=observed, metadata=metadata)


def _seconds(milliseconds: Any) -> Times:
    return np.ravel(milliseconds).astype(np.float64) / 1000


def _trials(events: dict[str, Any]) -> pd.DataFrame:
    types, onsets = np.ravel(events["trialType"]), _seconds(events["odorOn"])
    real = np.isin(types, 1 + np.arange(len(_REWARDS))) & ~np.isnan(onsets)
    types, onsets = types[real].astype(np.intp) - 1, onsets[real]
    cued = types >= len(_MICROLITRES)
    outcomes = onsets + _DELAY * cued
    columns = {
        "start_time": onsets - _BEFORE,
        "stop_time": outcomes + _AFTER,
        "onset_time": onsets,
        "cue_time": np.where(cued, onsets, np.nan),
        "outcome_time": outcomes,
        "cued": cued,
        "cue": pd.Series(np.where(_REWARDS[types] > 0, "reward", "nothing")).where(cued),
        "reward": _REWARDS[types],
    }
    return pd.DataFrame(columns)
