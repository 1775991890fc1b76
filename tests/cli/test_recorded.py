from argparse import ArgumentParser

import numpy as np
import pandas as pd
import pytest

from neuroplan import NeuroplanError, read_tables
from neuroplan.cli.recorded import (
    add_activity_arguments,
    add_reading_arguments,
    read_choices,
    recorded_activity,
)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Synthetic files of each kind, all with two spikes or a mean of 2 in the first second."""
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"start_time": [0, 3], "stop_time": [2, 5], "reward": [1, -7]}).to_csv(
        "trials.csv", index=False
    )
    (tmp_path / "bare.csv").write_text("a,500\na,700\n")
    (tmp_path / "wide.csv").write_text("a\n0.5\n0.7\n")
    pd.DataFrame({"time": np.arange(0, 5000, 100), "NAc": 2.0}).to_csv("fibre.csv", index=False)
    np.save("spike_times.npy", [500, 700])
    np.save("spike_clusters.npy", [4, 4])
    read_tables("trials.csv", {"a": [0.5, 0.7]}).save("day.nwb")
    parser = ArgumentParser()
    parser.set_defaults(data=None)
    add_activity_arguments(parser.add_argument)
    return lambda line: recorded_activity(line.split()[:1], parser.parse_args(line.split()[1:]))[0]


@pytest.mark.parametrize(
    "line",
    [
        "trials.csv --spikes bare.csv --names spikes=unit,time --spike-time-unit ms",
        "trials.csv --spikes wide.csv --wide --observed always",
        "trials.csv --signals fibre.csv --signal-time-unit ms",
        ". --trials trials.csv --sample-rate 1000",
        "day.nwb",
    ],
)
def test_each_kind_of_file_can_be_named(read, line):
    assert read(line).mean_activity("start", (0, 1))[0].item() == 2


def test_groups_that_are_equal_as_numbers_stay_apart(tmp_path):
    (tmp_path / "t.csv").write_text("Rig,choice\n2.1,left\n2.10,left\n")
    parser = ArgumentParser()
    parser.set_defaults(by="Rig")
    add_reading_arguments(parser.add_argument)
    assert read_choices(tmp_path / "t.csv", {}, parser.parse_args([])).trials.rig.tolist() == ["2.1", "2.10"]


def test_codes_are_numbers(read):
    assert read("trials.csv --signals fibre.csv --signal-time-unit ms --missing=-7").trials.reward.hasnans


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("day.nwb --decimal ,", "--decimal does not apply to an NWB file"),
        ("day.nwb --units trials.csv", "--units does not apply"),
        ("trials.csv --spikes wide.csv --sample-rate 1000", "--sample-rate does not apply"),
        ("trials.csv --signals fibre.csv --wide", "wide describes the spikes"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(read, line, message):
    with pytest.raises(NeuroplanError, match=message):
        read(line)
