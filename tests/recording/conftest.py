from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from neuroplan import Recording


def small_simulation():
    """The recording that format-1.nwb holds. It is synthetic, and has every part that a recording can have."""
    trials = pd.DataFrame(
        {
            "start_time": [0.0, 2.0, 4.0],
            "stop_time": [1.0, 3.0, 4.6],
            "onset_time": [0.2, 2.2, 4.2],
            "choice_time": [0.5, np.nan, 4.45],
            "choice": ["left", None, "right"],
        }
    )
    pools = pd.DataFrame(
        {"region": ["OFC", "DLPFC"], "step": pd.array([None, 0], dtype="Int64"), "action": [None, "left"]},
        index=pd.Index(["value", "policy/left"], name="pool"),
    )
    rates = np.arange(60, dtype=np.float32).reshape(3, 10, 2)
    rates[2, 6:] = np.nan
    spans = trials[["start_time", "stop_time"]].to_numpy()
    return Recording(
        trials=trials,
        units=pd.DataFrame({"region": ["OFC", "DLPFC", "OFC"]}, index=["a", "b", "silent"]),
        spike_times=np.array([0.2, 0.3, 2.25, 4.5, 0.1, 2.9]),
        spike_offsets=np.array([0, 4, 6, 6]),
        observed=dict.fromkeys(["a", "b", "silent"], spans),
        pools=pools,
        rates=xr.DataArray(
            rates,
            {"trial": range(3), "time": np.arange(10) / 10 - 0.15, "pool": ["value", "policy/left"]},
            attrs={"units": "Hz"},
        ),
        policy=xr.DataArray(
            np.full((3, 1, 1, 2), [0.25, 0.75]),
            {"trial": range(3), "step": [0], "state": ["start"], "action": ["left", "right"]},
        ),
        metadata={"simulated": True, "seed": 2**70, "task": {"name": "ρ", "rewards": [0, 0.5]}},
    )


@pytest.fixture
def simulation():
    return small_simulation()


def small_photometry():
    """The recording that format-2.nwb holds. It is synthetic, and has the parts that version 2 added."""
    trials = pd.DataFrame({"start_time": [0.0, 2.0], "stop_time": [1.5, 3.5], "cue_time": [0.5, 2.5]})
    times = np.arange(40) / 10
    recording = Recording.from_tables(
        trials.assign(hold_time=0.25),
        {"cell": [0.6, 2.7]},
        signals=[{"time": times, "NAc": times**2, "DLS": -times}, {"time": times[::2], "red": times[::2]}],
        events=["cue"],
        metadata={"subject": "m7", "session": "2026/01/05", "species": "Mus musculus", "sex": "female"},
    )
    return replace(recording, event_series={"lick": np.array([0.7, 0.9, 2.8])})


@pytest.fixture
def photometry():
    return small_photometry()


def _assert_same(loaded, original, *, check_dtype=True):
    for name in ("trials", "units", "pools"):
        if getattr(original, name) is None:
            assert getattr(loaded, name) is None
        else:
            pd.testing.assert_frame_equal(
                getattr(loaded, name),
                getattr(original, name),
                check_exact=True,
                check_dtype=check_dtype,
                check_index_type=check_dtype,
            )
    for name in ("rates", "policy", "binned"):
        if getattr(original, name) is None:
            assert getattr(loaded, name) is None
        else:
            xr.testing.assert_identical(getattr(loaded, name), getattr(original, name))
            assert getattr(loaded, name).dtype == getattr(original, name).dtype
    for name in (
        "spike_times",
        "spike_offsets",
        "signals",
        "event_series",
        "declared_events",
        "observed",
        "metadata",
    ):
        np.testing.assert_equal(getattr(loaded, name), getattr(original, name))


@pytest.fixture
def assert_same():
    return _assert_same
