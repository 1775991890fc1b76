"""Monkey orbitofrontal cells during choices between two juices (Shi, Ballesta and Padoa-Schioppa 2022)."""

from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.errors import require_name
from neuroplan.recording import periods
from neuroplan.recording.files import AnyPath, reading
from neuroplan.recording.periods import Times
from neuroplan.recording.recording import Recording
from neuroplan.recording.spikes import pack

from .common import first_times, locate, named, read_mat

NAME = "ofc-juice-choice"

_CELLS = "raw_data/celldata/*_data.mat"
_TABLES = {"simultaneous": "goodTrials_JC", "sequential": "goodTrials_SO"}
_START, _END = 9, 18
_EVENTS = {
    "start_time": (_START,),
    "stop_time": (_END,),
    "fixation_time": (25,),
    "onset_time": (30,),
    "offer_2_time": (32,),
    "go_time": (35,),
    "choice_time": (39,),
    "outcome_time": (43, 44, 45, 50),
}
_LABELS = {-1: "untuned", 0: "untuned", 1: "offer value", 2: "chosen value", 3: "chosen juice"}
_JUICES = {1: "A", 2: "B"}


def ofc_juice_choice(
    folder: AnyPath, *, offers: Literal["simultaneous", "sequential"] = "simultaneous"
) -> list[Recording]:
    """OFC cells, with the trials of simultaneous offers or those of sequential ones.

    `units` holds the authors' labels, which come from the simultaneous offers: `author_label`,
    `author_sign` (for chosen juice, +1 prefers A), `author_juice` (of an offer-value cell) and
    `author_task_related`. A delay was imposed before the go signal, so there is no `rt`.
    """
    require_name("kind of offers", offers, _TABLES)
    root = locate(NAME, folder, _CELLS)
    labels = _author_labels(root)
    sessions = groupby(sorted(root.glob(_CELLS)), key=lambda path: path.name[:8])
    return [_session(session, list(paths), offers, labels) for session, paths in sessions]


def _session(session: str, paths: list[Path], offers: str, labels: pd.DataFrame) -> Recording:
    # A session's files repeat its events and trials.
    with reading(paths[0], "an OFC cell"):
        content = read_mat(paths[0], "psyphydata", _TABLES[offers], simplify=False)
        events = _on_session_clock(content["psyphydata"].astype(np.float64))
        trials = _trials(content[_TABLES[offers]].astype(np.int64), events, offers)
        observed = _observed(events)
    starts = events[events[:, 1] == _START]
    times, offsets = pack(_spike_times(path, starts) for path in paths)
    names = [path.name.removesuffix("_data.mat") for path in paths]
    return Recording(
        trials=trials,
        units=pd.DataFrame({"region": "OFC"}, index=names).join(labels),
        spike_times=times,
        spike_offsets=offsets,
        observed=dict.fromkeys(names, observed),
        metadata={
            "source": NAME,
            "paradigm": "juice choice" if offers == "simultaneous" else "sequential offers",
            "session": session,
            "subject": session[0],
            "offers": offers,
        },
    )


def _on_session_clock(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows of (trial, code, seconds), rounded as the spikes are: to whole ms from the trial's start."""
    starts = first_times(rows[:, 1], rows[:, 1:], _START)
    return np.column_stack([rows[:, 1:3], starts + rows[:, 0] / 1000])


def _spike_times(path: Path, starts: NDArray[np.float64]) -> Times:
    with reading(path, "an OFC cell"):
        rows = read_mat(path, "celldata", simplify=False)["celldata"].astype(np.float64).reshape(-1, 4)
        times: Times = first_times(rows[:, 1], starts, _START) + rows[:, 0] / 1000
    return np.extract(~np.isnan(times), times)


def _observed(events: NDArray[np.float64]) -> Times:
    """Each listed trial with the pause after it: its spikes run until the next trial starts.

    Where the next trial is not listed, only the session's shortest pause is sure to be there.
    """
    numbers = np.unique(events[:, 0])
    starts, stops = first_times(numbers, events, _START), first_times(numbers, events, _END)
    following = first_times(numbers + 1, events, _START)
    shortest = np.fmin.reduce(np.append(starts[1:] - stops[:-1], np.nan))
    return periods.merge(
        np.column_stack([starts, np.where(np.isnan(following), np.fmax(stops, stops + shortest), following)])
    )


def _trials(rows: NDArray[np.int64], events: NDArray[np.float64], offers: str) -> pd.DataFrame:
    number, a, b = rows[:, :3].T
    # A negative amount marks the left offer, or the first. An offer of nothing has no sign.
    a_is_marked = (a < 0) | (b > 0)
    sequential = offers == "sequential"
    a_is_left = rows[:, 3] == 1 if sequential else a_is_marked
    chosen = rows[:, 4 if sequential else 3]
    columns: dict[str, Any] = {name: first_times(number, events, *codes) for name, codes in _EVENTS.items()}
    columns |= {
        "offer_a": np.abs(a).astype(np.float64),
        "offer_b": np.abs(b).astype(np.float64),
        "side_a": np.where(a_is_left, "left", "right"),
        "first": np.where(a_is_marked, "A", "B"),
        "choice": np.where(a_is_left == (chosen == 1), "left", "right"),
        "outcome": named(chosen, _JUICES),
        "source_trial": number,
    }
    return pd.DataFrame(columns).drop(columns=[] if sequential else ["first", "offer_2_time"])


def _author_labels(root: Path) -> pd.DataFrame:
    path = min(root.glob("analysis_code/TTcellist_OFC_both_*.mat"), default=None)
    if path is None:
        return pd.DataFrame()
    with reading(path, "the authors' list of cells"):
        cells = read_mat(path, "JCcellist", simplify=False)["JCcellist"]["infocell"].item().ravel()
        names = [name.item() for name in cells["cellname"]]
        kind, juice, sign = (
            np.array([value.item() if value.size else np.nan for value in cells[field]], dtype=np.float64)
            for field in ("cellclass", "subclass", "slopesign")
        )
    columns = {
        "author_label": named(kind, _LABELS),
        "author_sign": np.where(kind > 0, sign, 0).astype(np.int64),
        "author_juice": named(np.where(kind == 1, juice, 0), _JUICES),
        "author_task_related": kind >= 0,
    }
    return pd.DataFrame(columns, index=names)
