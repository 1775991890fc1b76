"""Monkey caudate and DLPFC cells in the two-step task (Miranda et al. 2025)."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_name
from neuroplan.recording.files import AnyPath, reading
from neuroplan.recording.periods import Times
from neuroplan.recording.recording import Recording

from .common import first_times, held, locate, named, read_mat

NAME = "two-step"

_BEHAVIOUR = "data/PreparedData.mat"
_SUBJECTS = ("Charlie", "Jacob")
# By the area's folder: its name in the tables of units, and our region.
_AREAS = {
    "Caudate": ("DMStr", "striatum"),
    "Putamen": ("DLStr", "striatum"),
    "DLPFC": ("DLPFC", "DLPFC"),
    "ACC": ("ACC", "ACC"),
}
_EVENTS = {
    "start_time": 9,
    "stop_time": 18,
    "onset_time": 23,
    "choice_time": 24,
    "transition_time": 25,
    "state_2_time": 33,
    "choice_2_time": 34,
    "outcome_time": 37,
    "juice_time": 39,
}
_VALUES = {
    "value_a": "QhybPicA",
    "value_b": "QhybPicB",
    "chosen_value": "ChosenQhyb",
    "model_based_value_a": "QmbPicA",
    "model_based_value_b": "QmbPicB",
    "model_free_value_a": "QmfPicA",
    "model_free_value_b": "QmfPicB",
    "chosen_value_2": "Chosen2Q",
    "prediction_error": "PE1hyb",
    "prediction_error_2": "PE2",
}
# By `LevelRew2`: high, medium and none.
_REWARDS = np.array([np.nan, 1.0, 0.5, 0.0])
# Caudate cells do pause for minutes, so only longer silences mean that a cell was lost.
_LONGEST_SILENCE = 300.0
_MARGIN = 5.0


def two_step(folder: AnyPath, *, areas: Iterable[str] | str | None = None) -> list[Recording]:
    """Sessions with cells in the given areas, such as "Caudate" and "DLPFC"; by default all in the folder.

    `transition_time` is when the transition is signalled, `state_2_time` when the second options appear,
    and `outcome_time` when the reward is signalled. `reward` is 1, 0.5 or 0 for high, medium or none.
    `forced` and `forced_2` mark steps with one option. Values and prediction errors are the authors' fits.
    """
    data = locate(NAME, folder, _BEHAVIOUR) / "data"
    present = [area for area in _AREAS if any((data / area).glob("spikes/cell_*.npy"))]
    wanted = present if areas is None else [areas] if isinstance(areas, str) else list(areas)
    for area in wanted:
        require_name("area", area, present, str(data))
    if not wanted:
        raise NeuroplanError(f"{data}: holds no spikes; `neuroplan data {NAME}` downloads the set")
    with reading(data.parent / _BEHAVIOUR, "the monkeys' behaviour"):
        behaviour = read_mat(data.parent / _BEHAVIOUR, "PreparedData", simplify=False)["PreparedData"].ravel()
    cells = pd.concat(_cells(data, area) for area in wanted)
    return [
        _session(data, members, behaviour[_SUBJECTS.index(members["subject"].iloc[0])].ravel())
        for _, members in cells.groupby(["subject", "session"])
    ]


def _cells(data: Path, area: str) -> pd.DataFrame:
    """The area's cells that have spike files. Cell i is row i of the subjects' tables, end to end."""
    tables = []
    for subject in _SUBJECTS:
        path = data / f"{subject}Data" / f"{subject.upper()}_{_AREAS[area][0]}_Units.xlsx"
        # openpyxl warns that it drops the sheets' formatting.
        with (
            reading(path, "a table of units"),
            warnings.catch_warnings(action="ignore", category=UserWarning),
        ):
            table = pd.read_excel(path)
            columns = {"session": table["Session"], "quality": table["ClusterQuality"]}
            tables.append(
                pd.DataFrame({"region": _AREAS[area][1], "area": area, "subject": subject, **columns})
            )
    cells = pd.concat(tables, ignore_index=True)
    cells["file"] = cells.index.map(lambda row: data / area / "spikes" / f"cell_{row}.npy")
    cells.index = pd.Index(f"{area}-{row}" for row in cells.index)
    return cells[[path.exists() for path in cells["file"]]]


def _session(data: Path, cells: pd.DataFrame, behaviour: Any) -> Recording:
    subject, number, first = cells.iloc[0][["subject", "session", "file"]]
    # A session's cells repeat its timings.
    timings = first.parent.parent / "trial_timings" / first.with_suffix(".parquet").name
    with reading(timings, "trial timings"):
        trials = _trials(pd.read_parquet(timings), behaviour[number - 1].ravel()[0])
    fits = data / f"{subject}Data" / "qvals" / f"qvals_sess_{number - 1}.mat"
    with reading(fits, "fitted values"):
        values = read_mat(fits, *_VALUES.values())
        trials = trials.assign(**{column: values[variable] for column, variable in _VALUES.items()})
    trains = {name: _spike_times(path) for name, path in cells["file"].items()}
    span = max(0.0, trials["start_time"].min() - _MARGIN), trials["stop_time"].max() + _MARGIN
    return Recording.from_tables(
        trials,
        {str(name): train for name, train in trains.items()},
        cells[["region", "area", "quality"]],
        observed={str(name): held(train, *span, _LONGEST_SILENCE) for name, train in trains.items()},
        metadata={
            "source": NAME,
            "paradigm": "two-step",
            "subject": subject,
            "session": f"{subject}-{number:02}",
        },
    )


def _spike_times(path: Path) -> Times:
    with reading(path, "spike times"):
        milliseconds: Times = np.load(path, allow_pickle=False).ravel().astype(np.float64)
    return milliseconds / 1000


def _trials(timings: pd.DataFrame, behaviour: Any) -> pd.DataFrame:
    events = timings[["trial_number", "codes", "times"]].to_numpy(dtype=np.float64)
    numbers = np.unique(events[:, 0])
    field = {name: behaviour[name].ravel() for name in behaviour.dtype.names}
    if len(numbers) != len(field["RT1"]):
        raise NeuroplanError(
            f"has {len(numbers)} trials, but the session's behaviour has {len(field['RT1'])}"
        )
    columns: dict[str, Any] = {
        name: first_times(numbers, events, code) / 1000 for name, code in _EVENTS.items()
    }
    columns |= {
        "choice": named(field["PicChosen1"], {1: "a", 2: "b"}),
        "rt": field["RT1"] / 1000,
        "transition": named(field["Transition"], {1: "common", 2: "rare"}),
        "state_2": named(field["PicChosen2"], {3: "A", 4: "A", 5: "B", 6: "B"}),
        "choice_2": named(field["PicChosen2"], {3: "a", 4: "b", 5: "a", 6: "b"}),
        "rt_2": field["RT2"] / 1000,
        "reward": _REWARDS[field["LevelRew2"]],
        "forced": field["TrialType"] == 2,
        "forced_2": field["TrialType"] == 3,
        "side": field["SideResp1"].astype(np.int64),
        "side_2": field["SideResp2"].astype(np.int64),
    }
    return pd.DataFrame(columns)
