"""Parquet, MATLAB, files with no header, large files and Phy folders, each against the arrays that went in."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from neuroplan import NeuroplanError, load, read_tables
from neuroplan.recording.readers import delimited

TRIALS = {"start_time": [0.0, 3.0, 6.0], "stop_time": [2.0, 5.0, 8.0], "reward": [1.0, 0.0, 2.0]}
SPIKES = {"unit": [1, 2, 1, 1], "time": [0.5, 0.6, 0.7, 6.5]}
COUNTS = [[2, 1], [0, 0], [1, 0]]


def assert_read(recording):
    assert recording.trials[list(TRIALS)].to_dict("list") == TRIALS
    assert recording.counts("start", (0, 1)).values.tolist() == COUNTS
    assert list(recording.units.index) == ["1", "2"]


def save_v73(path, **structs):
    """MATLAB's HDF5 layout for structs of vectors."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, fields in structs.items():
            file.create_group(name).attrs["MATLAB_class"] = np.bytes_("struct")
            for field, values in fields.items():
                file[name][field] = np.array([values], dtype=float)
                file[name][field].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def test_parquet(tmp_path):
    pd.DataFrame(TRIALS).to_parquet(tmp_path / "t.pqt")
    pd.DataFrame(SPIKES).set_index("unit").to_parquet(tmp_path / "s.parquet")
    assert_read(read_tables(tmp_path / "t.pqt", tmp_path / "s.parquet"))


def records(table):
    return pd.DataFrame(table).astype(object).to_records(index=False)


MATLAB = {
    "structs of vectors": lambda path: savemat(path, {"behaviour": TRIALS, "cells": SPIKES}),
    "loose vectors": lambda path: savemat(path, TRIALS | SPIKES, oned_as="column"),
    "nested struct arrays": lambda path: savemat(path, {"day": {"a": records(TRIALS), "b": records(SPIKES)}}),
    "an element for each unit": lambda path: savemat(
        path, {"trials": TRIALS, "cells": records({"unit": [1, 2], "time": [[0.5, 0.7, 6.5], [0.6]]})}
    ),
    "a cell for each unit": lambda path: savemat(
        path, {"trials": TRIALS, "spikes": np.array([np.array([0.5, 0.7, 6.5]), np.array([0.6])], object)}
    ),
    "version 7.3": lambda path: save_v73(path, behaviour=TRIALS, cells=SPIKES),
}


@pytest.mark.parametrize("form", MATLAB)
def test_matlab(form, tmp_path):
    MATLAB[form](path := tmp_path / "day.mat")
    assert_read(read_tables(path, path))


def test_matlab_variables_are_never_chosen_by_guess(tmp_path):
    matrix = pd.DataFrame(TRIALS).to_numpy() + 1
    savemat(path := tmp_path / "day.mat", {"gus": TRIALS, "hal": TRIALS | {"reward": [5, 6, 7]}, "m": matrix})
    with pytest.raises(NeuroplanError, match=r"choose one of \['gus', 'hal'\] with `part`"):
        read_tables(path)
    assert read_tables(path, part="hal").trials.reward.tolist() == [5, 6, 7]
    assert read_tables(path, names=list(TRIALS)).trials.reward.tolist() == [2, 1, 3]
    with pytest.raises(NeuroplanError, match=r"unknown variable 'hall'; did you mean 'hal'"):
        read_tables(path, part="hall")


def test_files_with_no_header(tmp_path):
    pd.DataFrame(TRIALS).to_csv(trials := tmp_path / "t.csv", header=False, index=False)
    pd.DataFrame(SPIKES).to_csv(spikes := tmp_path / "s.txt", header=False, index=False, sep=" ")
    assert_read(read_tables(trials, spikes, names={"trials": list(TRIALS), "spikes": list(SPIKES)}))
    for options, message in [
        ({}, "name its columns with `names`"),
        ({"names": ["start_time", "stop_time"]}, "line 1: '1.0' is in a column that has no name"),
        ({"names": [*TRIALS, "rt"]}, "3 values for 4 columns"),
        ({"names": {"spikes": ["time"]}}, "names: unknown table 'spikes'"),
        ({"part": "Sheet1"}, "`part` is for workbooks"),
    ]:
        with pytest.raises(NeuroplanError, match=message):
            read_tables(trials, **options)


ROWS = [f"{3 * n},{3 * n + 2},{100 + n},{['left', 'Right'][n % 2]},s{n % 3}" for n in range(30)]
ENDINGS = {
    "like the rest": "90,92,5,left,s1",
    "blank rows and cells": "\n,,,,\n90,92,NA,,s1",
    "padded": " 90 , 92 , 5 , left , s1 ",
    "a late decimal": "90.5,92,5.5,left,s1",
    "a late word": "90,92,lots,left,s1",
    "a short row": "90,92,left,s1",
    "a long row": "90,92,5,left,s1,7",
    "no stop": "\n90,,5,left,s1",
    "ditto marks": '90,92,5,left,"\n93,95,5,left,"',
    "totals": "Total,92,5,,",
}


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_large_file_reads_as_a_small_one_does(ending, separator, tmp_path, monkeypatch):
    text = "\n".join(["Day 3", "start_time,stop_time,volume,choice,subject", *ROWS, ENDINGS[ending], ""])
    (path := tmp_path / "t.csv").write_text(text.replace(",", separator))

    def outcome():
        try:
            return read_tables(path).trials.astype(object).fillna("?").to_dict("list")
        except NeuroplanError as error:
            return str(error)

    slowly = outcome()
    monkeypatch.setattr(delimited, "_SMALL_BYTES", 0)
    monkeypatch.setattr(delimited, "_SAMPLE_ROWS", 10)
    if ending == "like the rest":
        monkeypatch.setattr(delimited, "typed", None)
    assert outcome() == slowly


def test_many_spikes_go_to_their_units(tmp_path):
    random = np.random.default_rng(0)
    spikes = pd.DataFrame(
        {"unit": random.integers(300, size=300_000), "time": random.integers(8000, size=300_000)}
    )
    spikes.to_csv(tmp_path / "s.csv", index=False)
    recording = read_tables(TRIALS, tmp_path / "s.csv", spike_time_unit="ms")
    assert list(recording.units.index) == list(map(str, range(300)))
    np.testing.assert_equal(
        recording.spike_times, spikes.sort_values(["unit", "time"]).time.to_numpy() / 1000
    )


@pytest.fixture
def phy(tmp_path):
    np.save(
        tmp_path / "spike_times.npy", np.array([[10_000], [12_000], [13_000], [14_000], [130_000]], np.uint64)
    )
    np.save(tmp_path / "spike_templates.npy", np.zeros(5, np.uint32))
    np.save(tmp_path / "spike_clusters.npy", np.array([1, 2, 7, 1, 1], np.int32))
    (tmp_path / "cluster_info.tsv").write_text(
        "cluster_id\tdepth\tgroup\n1\t40\tnoise\n2\t60\t\n7\t80\tgood\n"
    )
    (tmp_path / "cluster_group.tsv").write_text("cluster_id\tgroup\n1\tgood\n7\tnoise\n9\tgood\n")
    ran = tmp_path / "ran"
    (tmp_path / "params.py").write_text(
        f"dat_path = 'C:\\Users\\x.dat'\nsample_rate = 2e4  # Hz\nopen({str(ran)!r}, 'w')\n"
    )
    return tmp_path


def test_phy_gives_the_curated_clusters_and_runs_nothing(phy):
    recording = load(phy, trials=pd.DataFrame(TRIALS))
    assert_read(recording)
    assert recording.units[["group", "depth"]].values.tolist() == [["good", 40], ["unsorted", 60]]
    assert not (phy / "ran").exists()
    with pytest.raises(NeuroplanError, match=r"params\.py says 20000"):
        load(phy, sample_rate=30_000)
    with pytest.raises(NeuroplanError, match="one clock"):
        load(phy, trials=pd.DataFrame(TRIALS) + 1000)


def test_kilosorts_own_output_needs_only_its_rate(phy):
    for name in ("params.py", "spike_clusters.npy", "cluster_group.tsv", "cluster_info.tsv"):
        (phy / name).unlink()
    with pytest.raises(NeuroplanError, match="pass sample_rate"):
        load(phy)
    assert load(phy, sample_rate=10_000).spikes("0").tolist() == [1, 1.2, 1.3, 1.4, 13]


def test_what_cannot_be_loaded_is_called_what_it_is(tmp_path):
    (tmp_path / ".zgroup").write_text("{}")
    with pytest.raises(NeuroplanError, match="is a Zarr store"):
        load(tmp_path)
    savemat(tmp_path / "day.mat", TRIALS)
    with pytest.raises(NeuroplanError, match="open it with read_tables"):
        load(tmp_path / "day.mat")
