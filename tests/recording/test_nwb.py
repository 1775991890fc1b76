import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pynwb
import pytest
import xarray as xr

import neuroplan as npl
from neuroplan.recording.readers.nwb import ours

ODD_COLUMNS = {
    "small": np.array([1, 2, 3], dtype=np.uint8),
    "single": np.array([0.1, np.nan, np.inf], dtype=np.float32),
    "flag": [True, False, True],
    "text": ["", None, "é ρ"],
    "all_missing": pd.array([None] * 3, dtype="string"),
    "nothing": [None] * 3,
    "control": ["a\0b", "two\nlines", None],
    "count": pd.array([2**62 + 1, None, 0], dtype="Int64"),
    "full_count": pd.array([1, 2, 3], dtype="Int32"),
    "maybe": pd.array([True, None, False], dtype="boolean"),
    "level": pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True),
    "number_level": pd.Categorical([3, None, 1]),
    "mixed": [1, "one", None],
    "licks": [[0.1, 0.2], [], [0.3]],
    "date": pd.to_datetime(["2020-01-01 10:00:00.123", None, "2021-06-01 00:00:00.000"]).tz_localize(
        "Europe/Paris"
    ),
    "wait": pd.to_timedelta([1.5, None, 3], unit="s"),
    **{name: [1.0, 2.0, 3.0] for name in ["a/b", "x:y", "", ".", 7, "id", "name", "tags", "rate", "end"]},
    **{name: ["p", "q", "r"] for name in ["spike_times", "flag_index", "column_5", "unit_name", "électrode"]},
}


def odd_columns(recording):
    def widened(table):
        return pd.concat([table, pd.DataFrame(ODD_COLUMNS).set_axis(table.index)], axis=1)

    return replace(recording, trials=widened(recording.trials), units=widened(recording.units))


def counts_only(recording):
    coords = {"event": ("window", ["onset"]), "start": ("window", [0.0]), "stop": ("window", [1.0])}
    binned = xr.DataArray(np.ones((3, 1, 3)), coords, dims=("trial", "window", "unit"))
    return npl.Recording(
        trials=recording.trials, units=recording.units, spike_offsets=np.zeros(4, int), binned=binned
    )


KINDS = {
    "simulation": lambda recording: recording,
    "odd columns": odd_columns,
    "counts only": counts_only,
    "behaviour only": lambda recording: npl.Recording(
        trials=pd.DataFrame({"start_time": [0], "stop_time": [1]})
    ),
    "no units": lambda recording: recording.select(units=[]),
    "no spikes": lambda recording: recording.select(units=["silent"]),
    "no trials": lambda recording: recording.select(trials=slice(0)),
    "own periods": lambda recording: replace(
        recording, observed={"a": np.array([[0.0, 3.0]]), "silent": np.empty((0, 2))}
    ),
    "never observed": lambda recording: replace(
        recording, observed=dict.fromkeys(recording.units.index, np.empty((0, 2)))
    ),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_file_is_valid_and_comes_back_whole(kind, simulation, assert_same, tmp_path):
    recording = KINDS[kind](simulation)
    recording.save(tmp_path / "é x.nwb")
    assert pynwb.validate(path=str(tmp_path / "é x.nwb")) == []
    assert_same(npl.load(tmp_path / "é x.nwb"), recording)


def test_format_version_1_still_loads(simulation, assert_same):
    # The type of a column of text depends on the version of pandas that wrote it.
    assert_same(npl.load(Path(__file__).with_name("format-1.nwb")), simulation, check_dtype=False)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["simulation", "odd columns"])
def test_a_saved_file_opens_in_pynapple(kind, simulation, tmp_path):
    import pynapple

    KINDS[kind](simulation).save(tmp_path / "run.nwb")
    opened = pynapple.load_file(str(tmp_path / "run.nwb"))
    assert opened["units"][0].t.tolist() == [0.2, 0.3, 2.25, 4.5]
    assert opened["units"]["region"].tolist() == ["OFC", "DLPFC", "OFC"]
    assert opened["trials"].start.tolist() == [0, 2, 4]
    opened.close()


def test_shared_periods_are_stored_and_loaded_once(tmp_path):
    trials = pd.DataFrame({"start_time": np.arange(1000.0), "stop_time": np.arange(1000) + 0.5})
    silent = {str(unit): [] for unit in range(1000)}
    npl.Recording.from_tables(trials, silent, observed="trials").save(tmp_path / "run.nwb")
    assert (tmp_path / "run.nwb").stat().st_size < 1e6
    assert len({id(spans) for spans in npl.load(tmp_path / "run.nwb").observed.values()}) == 1


def test_arrays_on_disk_are_never_held_in_memory(simulation, tmp_path, monkeypatch):
    times = np.memmap(tmp_path / "times", np.float64, "w+", shape=5_000_000)
    times[:] = np.arange(len(times))
    large = replace(simulation, spike_times=times, spike_offsets=np.array([0, 0, 0, len(times)]))
    monkeypatch.setattr(ours, "_MAPPED_BYTES", 1000)
    simulation.save(tmp_path / "warm.nwb")
    tracemalloc.start()
    large.save(tmp_path / "run.nwb")
    loaded = npl.load(tmp_path / "run.nwb")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < times.nbytes / 2
    np.testing.assert_array_equal(loaded.spike_times, times)


def test_an_existing_file_is_replaced_only_on_request(simulation, tmp_path):
    path = tmp_path / "run.nwb"
    simulation.save(path)
    with pytest.raises(npl.NeuroplanError, match="already exists"):
        simulation.select(trials=[0]).save(path)
    assert len(npl.load(path).trials) == 3
    simulation.select(trials=[0]).save(path, overwrite=True)
    assert len(npl.load(path).trials) == 1


FAILING_SAVE = """
import os, resource, signal, sys
import neuroplan as npl
path = sys.argv[1]
recording = npl.load(path).select(trials=[0])
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for limit in (100, 5_000, 50_000, os.path.getsize(path) - 20_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        recording.save(path, overwrite=True)
    except npl.NeuroplanError as error:
        print(error, os.listdir(os.path.dirname(path)), flush=True)
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
recording.save(path, overwrite=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
def test_a_save_that_runs_out_of_room_or_is_killed_keeps_the_earlier_file(simulation, tmp_path):
    path = tmp_path / "run.nwb"
    simulation.save(path)
    before = path.read_bytes()
    run = subprocess.run([sys.executable, "-c", FAILING_SAVE, path], capture_output=True, text=True)
    assert run.stdout.splitlines() == [f"{path}: cannot be written: File too large ['run.nwb']"] * 4
    assert (run.returncode, run.stderr) == (-9, "")
    assert path.read_bytes() == before


def test_what_cannot_be_saved_is_named(simulation, tmp_path):
    with pytest.raises(npl.NeuroplanError, match="metadata cannot be saved"):
        replace(simulation, metadata={"callback": print}).save(tmp_path / "run.nwb")
    with pytest.raises(npl.NeuroplanError, match="trials: column 'thing' cannot be saved"):
        replace(simulation, trials=simulation.trials.assign(thing=object())).save(tmp_path / "run.nwb")
    assert not list(tmp_path.iterdir())


def newer(path):
    with h5py.File(path, "r+") as file:
        manifest = file["scratch/neuroplan"]
        manifest[()] = json.dumps(json.loads(manifest[()]) | {"format_version": 99})


def without_spikes(path):
    with h5py.File(path, "r+") as file:
        del file["units/spike_times"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (Path.unlink, "no such file"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "truncated"),
        (lambda path: path.write_text("unit,time\n"), "cannot be read as an NWB file"),
        (lambda path: h5py.File(path, "w").close(), "cannot be read as an NWB file"),
        (without_spikes, "cannot be read as an NWB file"),
        (newer, "format version 99.*upgrade"),
    ],
)
def test_a_bad_file_gets_one_message(damage, cause, simulation, tmp_path):
    simulation.save(tmp_path / "bad.nwb")
    damage(tmp_path / "bad.nwb")
    with pytest.raises(npl.NeuroplanError, match=rf"^\S*bad\.nwb: [^\n]*{cause}[^\n]*$"):
        npl.load(tmp_path / "bad.nwb")


@pytest.fixture
def foreign(tmp_path):
    nwb = pynwb.NWBFile("another lab's", "id", datetime.now(UTC), session_id="day 1")
    group = nwb.create_electrode_group("shank", "a shank", "CA1", nwb.create_device("probe"))
    nwb.add_trial_column("cue", "when the cue came")
    nwb.add_trial_column("lick_time", "licks", index=True)
    nwb.add_trial(0.0, 3.0, cue=1.0, lick_time=[1.1, 1.2])
    nwb.add_trial(2.0, 5.0, cue=2.5, lick_time=[])
    nwb.add_trial(6.0, 7.0, cue=np.nan, lick_time=[6.5])
    nwb.add_trial(8.0, 9.0, cue=8.0, lick_time=[8.5])
    nwb.add_epoch(0.0, 9.0, tags=["task"])
    nwb.add_invalid_time_interval(8.5, 8.6)
    nwb.add_unit(id=7, spike_times=[2.75, 1.0, 3.0], obs_intervals=[[0.0, 9.0]], electrode_group=group)
    nwb.add_unit(id=9, spike_times=[], obs_intervals=[[0.0, 3.0]], electrode_group=group)
    with pynwb.NWBHDF5IO(tmp_path / "lab.nwb", "w") as io:
        io.write(nwb)
    return tmp_path / "lab.nwb"


def test_another_labs_file_keeps_overlaps_gaps_and_silent_units(foreign, assert_same, tmp_path):
    recording = npl.load(foreign, columns={"onset_time": "cue"})
    assert recording.units.region.to_dict() == {"7": "CA1", "9": "CA1"}
    assert recording.trials.lick_time.tolist() == [[1.1, 1.2], [], [6.5], [8.5]]
    nan = np.nan
    np.testing.assert_equal(
        recording.counts("onset", (0, 1)).values, [[1, 0], [2, nan], [nan, nan], [nan, nan]]
    )
    with pytest.raises(npl.NeuroplanError, match="'lick_time' does not hold times"):
        recording.counts("lick", (0, 1))
    recording.save(tmp_path / "again.nwb")
    assert_same(npl.load(tmp_path / "again.nwb"), recording)


def test_other_intervals_or_a_table_can_be_the_trials(foreign):
    assert npl.load(foreign, trials="epochs").trials.tags.tolist() == [["task"]]
    own = pd.DataFrame({"start_time": [2.0], "stop_time": [4.0]})
    assert npl.load(foreign, trials=own).counts("start", (0, 2)).sel(unit="7").item() == 2
    with pytest.raises(npl.NeuroplanError, match="did you mean 'epochs'"):
        npl.load(foreign, trials="epoch")


def test_what_another_program_adds_to_our_file_is_read(simulation, tmp_path):
    simulation.save(tmp_path / "run.nwb")
    with pynwb.NWBHDF5IO(tmp_path / "run.nwb", "a") as io:
        nwb = io.read()
        nwb.add_invalid_time_interval(2.1, 2.3)
        nwb.add_trial_column("laser", "whether it was on", data=["on", "off", "on"])
        nwb.add_unit_column("quality", "of the sorting", data=[0.9, 0.5, 0.1])
        io.write(nwb)
    loaded = npl.load(tmp_path / "run.nwb")
    assert loaded.trials.laser.tolist() == ["on", "off", "on"]
    assert loaded.units.quality.to_dict() == {"a": 0.9, "b": 0.5, "silent": 0.1}
    np.testing.assert_equal(loaded.counts("onset", (0, 0.2)).sel(unit="a").values, [2, np.nan, 0])


def test_format_version_2_still_loads(photometry, assert_same):
    assert_same(npl.load(Path(__file__).with_name("format-2.nwb")), photometry, check_dtype=False)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["simulation", "counts only", "photometry", "signals only"])
def test_dandis_inspector_finds_nothing_critical(kind, simulation, photometry, assert_same, tmp_path):
    from nwbinspector import Importance, inspect_nwbfile, load_config

    recording = KINDS[kind](simulation) if kind in KINDS else photometry
    if kind == "signals only":
        signals = {"time": np.arange(5.0), "roi": np.eye(5, 9)}
        metadata = photometry.metadata | {"species": "mouse", "age": 90}
        recording = npl.Recording.from_tables(photometry.trials, signals=signals, metadata=metadata)
    recording.save(path := tmp_path / "run.nwb")
    found = inspect_nwbfile(path, config=load_config("dandi"), importance_threshold=Importance.CRITICAL)
    assert [each.message for each in found] == []
    assert_same(npl.load(path), recording)
    with pynwb.NWBHDF5IO(path) as io:
        nwb = io.read()
        expected = {"simulation": ("simulated", None), "counts only": ("unknown", None)}
        assert (nwb.subject.subject_id, nwb.session_id) == expected.get(kind, ("m7", "2026-01-05"))
