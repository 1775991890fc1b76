"""Rat accumbens and pallidum cells in a two-armed bandit, as counts (Ito and Doya 2009).

The counts, the fitted values and the negative controls are those of Elber-Dorozko and Loewenstein 2018.
"""

from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from neuroplan.errors import require_name
from neuroplan.recording.files import AnyPath, reading
from neuroplan.recording.recording import Recording

from .common import locate, read_mat

NAME = "striatum-bandit"

_FILE = "data_sets_of_recorded_neurons/basal_ganglia_data.mat"
_COUNTS, _BEHAVIOUR = "spike_data_basal_ganglia_all_phases", "AllQs_basal_ganglia"
# Before the poke into the centre hole, from the tone, and before leaving the hole to choose.
_WINDOWS = (("poke", -1.0, 0.0), ("onset", 0.0, 1.0), ("choice", -1.0, 0.0))
_CONTROLS = {
    "motor cortex": ("motor_cortex_spike_data.mat", "motor_cortex_spike_data"),
    "auditory cortex": ("auditory_cortex_spike_data.mat", "spikeDataRes"),
}


def striatum_bandit(
    folder: AnyPath, *, control: Literal["motor cortex", "auditory cortex"] | None = None
) -> list[Recording]:
    """Counts in three windows: ("poke", (-1, 0)), ("onset", (0, 1)) from the tone, and ("choice", (-1, 0)).

    There are no spike or event times, and `start_time` and `stop_time` only put the trials in order.
    `value_left`, `value_right` and `chosen_value` are the authors' fitted Q values.

    With `control`, cells from an unrelated experiment take the rats' cells' place. They are dealt out over
    the rats' sessions, and their one count a trial stands in the "onset" window. Any tuning is spurious.
    """
    if control is not None:
        require_name("control", control, _CONTROLS)
    path = locate(NAME, folder, _FILE) / _FILE
    with reading(path, "the rats' counts"):
        content = read_mat(path, _COUNTS, _BEHAVIOUR)
        behaviour = content[_BEHAVIOUR]
        counts = content[_COUNTS].reshape(len(_WINDOWS), len(behaviour))
        # Cells of one session follow one another and share its choices.
        groups = groupby(range(len(behaviour)), key=lambda cell: behaviour[cell][3].tobytes())
        sessions = []
        for number, (_, group) in enumerate(groups, start=1):
            cells = list(group)
            binned = np.array(counts[:, cells].tolist()).transpose(2, 0, 1)
            sessions.append(
                _session(number, _trials(*behaviour[cells[0]]), "striatum", cells, binned, _WINDOWS)
            )
    return sessions if control is None else _controls(path.parent, control, sessions)


def _controls(folder: Path, region: str, sessions: list[Recording]) -> list[Recording]:
    file, variable = _CONTROLS[region]
    with reading(folder / file, "control counts"):
        counts = read_mat(folder / file, variable)[variable]
    controls = []
    for first, session in enumerate(sessions[: counts.shape[1]]):
        cells = list(range(first, counts.shape[1], len(sessions)))
        trials = session.trials.iloc[: len(counts)]
        controls.append(
            _session(first + 1, trials, region, cells, counts[: len(trials), None, cells], _WINDOWS[1:2])
        )
    return controls


def _session(
    number: int,
    trials: pd.DataFrame,
    region: str,
    cells: list[int],
    counts: NDArray[Any],
    windows: tuple[tuple[str, float, float], ...],
) -> Recording:
    names = [f"{region.split()[0]}-{cell + 1}" for cell in cells]
    events, starts, stops = map(list, zip(*windows, strict=True))
    coords = {"event": ("window", events), "start": ("window", starts), "stop": ("window", stops)}
    return Recording(
        trials=trials,
        units=pd.DataFrame({"region": region}, index=names),
        spike_offsets=np.zeros(len(names) + 1, dtype=np.int64),
        binned=xr.DataArray(
            counts.astype(np.float64),
            {"trial": np.arange(len(trials)), "unit": names, **coords},
            dims=("trial", "window", "unit"),
        ),
        metadata={
            "source": NAME,
            "paradigm": "learning",
            "session": f"{number:02}",
            "clock": "nominal",
            "control": region != "striatum",
        },
    )


def _trials(
    values: NDArray[Any],
    percentages: NDArray[Any],
    block_ends: NDArray[Any],
    left: NDArray[Any],
    rewards: NDArray[Any],
) -> pd.DataFrame:
    order = np.arange(len(left), dtype=np.float64)
    blocks = np.searchsorted(np.ravel(block_ends), order, side="right")
    chances = percentages.reshape(2, -1)[:, blocks] / 100
    columns = {
        "start_time": order,
        "stop_time": order + 1,
        "choice": np.where(left, "left", "right"),
        "reward": rewards.astype(np.float64),
        "block": blocks,
        "probability_left": chances[0],
        "probability_right": chances[1],
        "value_left": values[0],
        "value_right": values[1],
        "chosen_value": np.where(left, *values),
    }
    return pd.DataFrame(columns)
