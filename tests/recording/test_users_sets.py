"""Other labs' files through the general readers, against h5py, SciPy and pandas."""

import os
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import neuroplan as npl

pytestmark = pytest.mark.skipif("NEUROPLAN_DATA" not in os.environ, reason="NEUROPLAN_DATA is not set")


def files(folder, pattern):
    found = sorted(Path(os.environ["NEUROPLAN_DATA"], folder).rglob(pattern))
    assert found
    return found


def test_mouse_foraging():
    licks = ["left_lick_time", "right_lick_time"]
    for path in files("mouse-foraging", "*.nwb"):
        session = npl.load(path, columns={"onset_time": "goCue_start_time"})
        trials = session.with_event("choice", licks, after="onset").trials
        with h5py.File(path) as file:
            stored = {name: each[:] for name, each in file["intervals/trials"].items()}
            times = np.sort(np.concatenate([file[f"acquisition/{name}/timestamps"][:] for name in licks]))
        for name in trials.select_dtypes("number").columns.intersection(list(stored)):
            np.testing.assert_array_equal(trials[name], stored[name], name)
        responded = stored["animal_response"] != 2
        first = [times[times >= go][0] for go in stored["goCue_start_time"][responded]]
        np.testing.assert_array_equal(trials.choice_time[responded], first)


def test_mouse_bandit():
    names = ["time", "interval", "duration", "choice", "chance_right", "chance_left", "reward"]
    for path in files("mouse-bandit", "*_trials.csv")[::6]:
        expected = pd.read_csv(path, names=names)
        np.testing.assert_array_equal(npl.read_tables(path, names=names).trials[names], expected)


def test_human_two_step():
    (path,) = files("human-two-step", "groupdata.mat")
    columns = {"choice": "choice1", "choice_2": "choice2", "rt": "rt1", "rt_2": "rt2", "reward": "win"}
    trials = npl.read_tables(
        path, part="groupdata.subdata", columns=columns, time_unit="ms", missing=[-1]
    ).trials
    people = loadmat(path, simplify_cells=True)["groupdata"]["subdata"]
    for ours, theirs in columns.items():
        stored = np.concatenate([each[theirs] for each in people])
        expected = np.where(stored == -1, np.nan, stored / (1000 if ours.startswith("rt") else 1))
        np.testing.assert_array_equal(trials[ours], expected)
    assert trials.subdata.value_counts().sort_index().tolist() == [each["N"] for each in people]


@pytest.mark.parametrize(("name", "rate", "start"), [("science*.csv", 15.625, -1), ("binary.csv", 25, -2)])
def test_pavlovian_photometry(name, rate, start):
    (path,) = files("photometry-pavlovian", name)
    table = pd.read_csv(path)
    samples = table.filter(like="photometry.")
    edges = start + np.arange(samples.shape[1] + 1) / rate
    recording = npl.Recording.from_binned(
        table.drop(columns=samples.columns), samples, event="cue", edges=edges
    )
    np.testing.assert_allclose(recording.psth("cue", edges[[0, -1]], 1 / rate)[..., 0], samples)
    np.testing.assert_allclose(
        recording.mean_activity("cue", edges[[50, 60]])[:, 0], samples.iloc[:, 50:60].mean(axis=1)
    )


def test_pallidum_counts():
    (path,) = files("pallidum-counts", "NeuronInfo.mat")
    for cell in loadmat(path, simplify_cells=True)["NeuronInfo"][::25]:
        trials = pd.DataFrame({"reward": cell["Outcome"]})
        recording = npl.Recording.from_binned(
            trials, cell["Spikes"], event=cell["Evs"], edges=list(cell["Window"])
        )
        for n, (event, window) in enumerate(zip(cell["Evs"], cell["Window"], strict=True)):
            np.testing.assert_array_equal(recording.counts(event, window)[:, 0], cell["Spikes"][:, n])
            np.testing.assert_allclose(recording.mean_activity(event, window)[:, 0], cell["Hz"][:, n])


def test_phy():
    (path,) = files("phy", "spike_times.npy")
    samples, clusters = np.load(path).ravel(), np.load(path.with_name("spike_clusters.npy")).ravel()
    recording = npl.load(path.parent, trials=pd.DataFrame({"start_time": [0, 6], "stop_time": [5, 11]}))
    assert list(recording.units.index) == list(map(str, np.unique(clusters)))
    for unit in recording.units.index:
        np.testing.assert_array_equal(recording.spikes(unit), samples[clusters == int(unit)] / 25_000)
    assert recording.units.query("group == 'good'").index.tolist() == ["4"]


def test_ibl_trials():
    (path,) = files("ibl-trials", "*.pqt")
    columns = {"start_time": "intervals_0", "stop_time": "intervals_1", "onset_time": "stimOn_times"}
    columns |= {"choice_time": "response_times", "outcome_time": "feedback_times", "reward": "rewardVolume"}
    recording, stored = npl.read_tables(path, columns=columns), pd.read_parquet(path)
    np.testing.assert_array_equal(recording.trials, stored)
    np.testing.assert_array_equal(recording.event_times("choice"), stored.response_times)
