import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import neuroplan as npl
from neuroplan.cli import main

WORTH = {"M1": 1.5, "M2": 3.0}
OURS = ["--column", "choice=Key", "--column", "rt=Latency ms", "--time-unit", "ms", "--fill", "side_a=left"]
LABELS = ["--label", "left=1", "--label", "right=2"]
QUICK = ["--simulations", "5000", "--seed", "0", "--workers", "1"]


@pytest.fixture(scope="module")
def table():
    """Two animals' probit choices, as a lab might keep them."""
    rng = np.random.default_rng(0)
    monkey, a, b = np.repeat(list(WORTH), 300), rng.integers(1, 3, 600), rng.integers(1, 7, 600)
    chose_b = rng.random(600) < ndtr(4 * np.log(b / a / pd.Series(monkey).map(WORTH)))
    columns = {"Monkey": monkey, "Offer A": a, "Offer B": b, "Key": 1.0 + chose_b, "Start time": "09:15"}
    table = pd.DataFrame(columns | {"Latency ms": rng.uniform(400, 900, 600).round(1)})
    table.loc[0, "Key"] = None
    return table


def fit(*arguments):
    return main(["fit", *map(str, arguments)])


def test_a_labs_table_is_fitted_by_subject(table, tmp_path, capsys):
    table.to_csv(tmp_path / "choices.csv", sep=";", decimal=",", index=False)
    arguments = ["juice-choice", tmp_path / "choices.csv", *OURS, *LABELS, "--by", "Monkey", "--choices-only"]
    arguments += ["--simulations", 5000, "--seed", 0, "--workers", 1, "--out", tmp_path]
    assert fit(*arguments) == 0
    assert "the choices of 599 of 600 trials" in capsys.readouterr().out
    found = (
        pd.read_csv(tmp_path / "parameters.csv").query("parameter == 'relative_value'").set_index("session")
    )
    assert ((found.estimate - pd.Series(WORTH)).abs() < 3.5 * (found.high - found.low) / 3.92).all()
    assert found.high["M1"] < found.low["M2"]
    assert pd.read_csv(tmp_path / "predictions.csv").session.value_counts().to_dict() == {
        "M1": 299,
        "M2": 300,
    }

    saved = (tmp_path / "parameters.csv").read_bytes()
    assert fit(*arguments, "--seed", 1) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "parameters.csv").read_bytes() == saved


def test_a_workbook_and_an_nwb_file_give_the_same_fit(table, tmp_path):
    table.to_excel(tmp_path / "day.xlsx", index=False)
    trials = {"offer_a": table["Offer A"], "offer_b": table["Offer B"], "rt": table["Latency ms"] / 1000}
    trials |= {"choice": table.Key.map({1: "left", 2: "right"}), "side_a": "left"}
    clock = {"start_time": table.index * 2.0, "stop_time": table.index * 2.0 + 1}
    npl.Recording.from_tables(pd.DataFrame(clock | trials)).save(tmp_path / "day.nwb")
    free = ["--free", "relative_value=1,4", "non_decision", *QUICK]
    assert fit("juice-choice", tmp_path / "day.xlsx", *OURS, *LABELS, *free, "--out", tmp_path / "a") == 0
    assert fit("juice-choice", tmp_path / "day.nwb", *free, "--out", tmp_path / "b") == 0
    first, second = (pd.read_csv(tmp_path / each / "parameters.csv") for each in "ab")
    pd.testing.assert_frame_equal(first, second)
    assert first.parameter.tolist() == ["relative_value", "non_decision"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["juice-choice", "food"], "unknown data set"),
        (["juice-choice", "missing.csv"], "no such file"),
        (["juice-choice", "choices.csv"], "unknown column 'choice'"),
        (["juice-choice", "choices.csv", *OURS], "--label"),
        (["juice-choice", "choices.csv", *OURS[:4], *OURS[6:], *LABELS], "may not be seconds"),
        (["juice-choice", "choices.csv", *OURS[:6], *LABELS], "'side_a'"),
        (
            ["juice-choice", "choices.csv", *OURS, *LABELS, "--column", "offer_a=Ofer A"],
            "did you mean 'offer_a'",
        ),
        (["juice-choice", "choices.csv", *OURS, *LABELS, "--fill", "offer_a=1"], "of its own"),
        (["juice-choice", "choices.csv", *OURS, *LABELS, "--by", "animal"], "unknown column"),
        (["juice-choice", "choices.csv", *OURS, "--label", "lft=1"], "did you mean 'left'"),
        (["juice-choice", "choices.csv", "--free", "gain=high"], "NAME=LOW,HIGH"),
        (["juice-choice", "choices.csv", "--trials", "5"], "--simulations"),
        (["limited-offer", "choices.csv"], "unknown column 'choice'"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(table, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    table.to_csv("choices.csv", index=False)
    assert fit(*arguments, "--out", "out") == 2
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_help_loads_nothing_heavy(command):
    code = (
        "import sys, neuroplan.cli\n"
        f"try: neuroplan.cli.main(['{command}', '--help'])\n"
        "except SystemExit: print({'numpy', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.endswith("set()\n")


def test_a_learners_sessions_are_pooled_and_set_against_a_rival(tmp_path, capsys):
    rng = np.random.default_rng(0)
    for day in "12":
        table = pd.DataFrame(
            {
                "choice": np.repeat(rng.integers(2, size=10), 6),
                "reward": rng.integers(2, size=60),
                "forced": ["F", *["free"] * 59],
            }
        )
        table.to_csv(tmp_path / f"day{day}.csv", index=False)
    arguments = [
        "bandit",
        tmp_path / "day1.csv",
        tmp_path / "day2.csv",
        "--label",
        "left=0",
        "--label",
        "right=1",
        "--label",
        "true=F",
    ]
    arguments += [
        "--free",
        "stickiness",
        "gain=0.01,0.1",
        "--set",
        "circuit.plasticity=false",
        "--simulations",
        2500,
    ]
    assert (
        fit(*arguments, "--pooled", "--rivals", "win-stay/lose-shift", "--seed", 0, "--out", tmp_path / "out")
        == 0
    )
    printed = capsys.readouterr().out
    assert "win-stay/lose-shift" in printed and "118 of 120 trials" in printed
    assert npl.Experiment.load(tmp_path / "out/models/1-pooled.toml").task.learning.stickiness > 0.1
    assert {each.name for each in (tmp_path / "out/figures").iterdir()} == {"1-pooled.png", "rivals.png"}
