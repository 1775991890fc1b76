from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl
from neuroplan.cli import main
from tests.stats.synthetic import bump, juice_signals, juice_trials, spiking, timed


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A run on the built-in offers, and a lab's tables, in ms, of cells seen under other offers too."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    run = npl.simulate(npl.planning_circuit(npl.tasks.juice_choice()), 90, seed=0, engine="rate")
    replace(run, metadata={**run.metadata, "model": {"task": {"builtin": "juice-choice"}}}).save(
        folder / "run/recording.nwb"
    )
    trials = juice_trials(rng)
    trials = trials.assign(side_a="left", choice=trials.outcome.map({"A": "left", "B": "right"}))
    cells = spiking(rng, trials, bump(juice_signals(trials), 0.1, gain=25))
    cells.save(folder / "lab/cells.nwb")
    trials[trials.filter(like="_time").columns] *= 1000
    trials.rename(columns={"onset_time": "Offer on"}).to_csv(folder / "trials.csv", index=False)
    names = np.repeat(cells.units.index, np.diff(cells.spike_offsets))
    pd.DataFrame({"unit": names, "time": 1000 * cells.spike_times}).to_csv(folder / "spikes.csv", index=False)
    return folder


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take most of the time, and the other tests draw them."""
    monkeypatch.setattr("neuroplan.plots.report.save_report", lambda *arguments, **options: None)


def command(study, out, *more):
    tables = [
        study / "trials.csv",
        "--spikes",
        study / "spikes.csv",
        "--column",
        "onset_time=Offer on",
        "--time-unit",
        "ms",
    ]
    return main(list(map(str, ["compare", study / "run", *tables, "--region", "OFC", "--out", out, *more])))


def test_a_run_is_replayed_on_a_users_tables(study, tmp_path, capsys):
    assert command(study, tmp_path, "--rival", "offers=offer_a,offer_b") == 0
    scores = pd.read_csv(tmp_path / "tables/scores.csv", index_col="model")
    assert scores.score["circuit"] > scores.score["offers"] > scores.score["shuffled circuit"]
    assert pd.read_csv(tmp_path / "tables/summary.csv").trials_used.item() == 1
    assert set(pd.read_csv(tmp_path / "tables/choices.csv").source) == {"simulated", "recorded"}
    assert (tmp_path / "comparison-OFC.png").exists()

    report = (tmp_path / "report.html").read_bytes()
    assert command(study, tmp_path) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "report.html").read_bytes() == report

    (tmp_path / "comparison-final.png").write_bytes(b"the user's own")
    assert command(study, tmp_path, "--no-replay", "--overwrite", "--figure", "svg") == 0
    figures = {path.name for path in tmp_path.glob("comparison-*")}
    assert figures == {"comparison-OFC.svg", "comparison-final.png"}
    assert "of the recorded trials are of a type that was also simulated" in capsys.readouterr().out


def test_a_fits_folder_meets_a_labs_own_words_in_several_regions(study, tmp_path, undrawn):
    (tmp_path / "fit/models").mkdir(parents=True)
    (tmp_path / "fit/models/rat.toml").write_text('[task]\nbuiltin = "juice-choice"\n')
    trials = pd.read_csv(study / "trials.csv").rename(columns={"Offer on": "onset_time"})
    trials = trials.assign(choice=trials.choice.str[0].str.upper(), block=1.0 + trials.index % 2)
    trials.to_csv(tmp_path / "trials.csv", index=False)
    units = pd.DataFrame({"unit": pd.read_csv(study / "spikes.csv").unit.unique()})
    units.assign(region=np.resize(["lOFC", "DMS"], len(units))).to_csv(tmp_path / "units.csv", index=False)
    line = f"""compare {tmp_path}/fit {tmp_path}/trials.csv --spikes {study}/spikes.csv --units {tmp_path}/units.csv
        --time-unit ms --label left=L --label right=R --region lOFC=OFC --region DMS=striatum
        --mapping --transfer block=2 --folds 3 --out {tmp_path}/out"""
    assert main(line.split()) == 0

    tables = {path.stem: pd.read_csv(path) for path in (tmp_path / "out/tables").iterdir()}
    assert tables["settings"].set_index("setting").value["folds"] == "3"
    scores, transfer = (tables[name].set_index(["region", "model"]).score for name in ("scores", "transfer"))
    alone = tables["mapping"].set_index(["region", "circuit_region"]).alone
    for recorded, simulated in (("lOFC", "OFC"), ("DMS", "striatum")):
        assert alone[recorded, "all"] == scores[recorded, "circuit"]
        assert alone[recorded, simulated] == scores[recorded, "circuit, own region only"]
        assert 0.7 < transfer[recorded, "circuit"] != scores[recorded, "circuit"]
    assert not {"chosen juice", "choice"} & set(tables["predictions"].query("level in ['0', '1']").variable)


def test_a_game_is_replayed_so_that_every_recorded_type_is_shown(tmp_path):
    rng = np.random.default_rng(0)
    trials = timed({"cued": rng.random(60) < 0.5, "reward": rng.choice([0.1, 5, 20], 60)})
    trials = trials.assign(onset_time=trials.outcome_time - 1.5 * trials.cued)
    spiking(rng, trials, bump(np.zeros((60, 3)))).save(tmp_path / "cells.nwb")
    run = npl.simulate(npl.inference_circuit(npl.tasks.variable_reward()), 3, seed=0, engine="rate")
    model = {"task": {"builtin": "variable-reward"}}
    replace(run, metadata={**run.metadata, "model": model}).save(tmp_path / "run.nwb")
    files = [str(tmp_path / name) for name in ("run.nwb", "cells.nwb")]
    assert main(["compare", *files, "--region", "OFC=VTA", "--out", str(tmp_path)]) == 0
    assert pd.read_csv(tmp_path / "tables/summary.csv").trials_used.item() == 1
    shown = pd.read_csv(tmp_path / "tables/phases.csv").dropna(subset="change")
    assert shown.groupby(["source", "phase"]).size().tolist() == [6] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "ofc-juice"], "did you mean 'ofc-juice-choice'"),
        (["run", "trials.csv"], "--spikes"),
        (["run", "run/recording.nwb", "--transfer", "side_a=up"], "no trial has side_a=up"),
        (["run", "run/recording.nwb", "--transfer", "decided=true"], "leaves none to fit"),
        (["run", "lab/cells.nwb", "--folds", "1"], "folds must be"),
        (["run", "run/recording.nwb", "--no-replay", "--label", "left=L"], "--label does not apply"),
        (["run", "missing.nwb"], "no such file"),
        ([".", "ofc-juice-choice"], "holds no recording.nwb"),
        (["run", "run/recording.nwb", "--rival", "mine"], "joined by '='"),
        (
            ["run", "trials.csv", "--spikes", "spikes.csv", "--time-unit", "ms", "--cells", "region=V1"],
            "no unit has region V1",
        ),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(study, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(study)
    assert main(["compare", *arguments, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
