from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl
from neuroplan import NeuroplanError, compare
from tests.stats.synthetic import (
    bump,
    juice_signals,
    juice_trials,
    pooled,
    spiking,
    timed,
)


@pytest.fixture(scope="module")
def study():
    """Cells that follow the juice variables 0.1 s late, and replays of the model that made them."""
    rng = np.random.default_rng(0)
    recorded, replays = [], []
    for name in "abcd":
        trials = juice_trials(rng, 300)
        recorded.append(spiking(rng, trials, np.tile(bump(juice_signals(trials), 0.1, gain=25), 2), name))
        replays.append(pooled(trials, bump(juice_signals(trials)), name))
    return replays, recorded


@pytest.fixture(scope="module")
def result(study):
    replays, recorded = study
    rivals = {
        "offer A only": "offer_a",
        "timed": lambda trials: bump(juice_signals(trials))[:, 6:34:2],
        "twin": replays,
    }
    return compare(replays, recorded, rivals=rivals, window=(-0.2, 1.2), splits=2)


def test_the_true_model_reaches_the_ceiling_and_beats_the_wrong_ones(result):
    scores = result.scores.set_index("model")
    # The ceiling's own noise is about 3% here.
    assert scores.score[["circuit", "task variables", "timed"]].between(0.88, 1.12).all()
    assert scores.score["twin"] == scores.score["circuit"]
    assert (scores.lead_low[["shuffled circuit", "offer A only"]] > 0).all()
    assert scores.score["shuffled circuit"] == pytest.approx(0, abs=0.02)
    assert (result.fits.pool == np.tile([f"pool {i}" for i in range(4)], 8)).all()
    assert result.limits("OFC") == []


def test_the_cells_are_described_as_they_were_made(result):
    assert result.firing.set_index("measure").loc["fano", "median"] == pytest.approx(1, abs=0.08)
    assert result.classes.set_index("label").units.tolist() == [16, 8, 8, 0]
    assert result.latencies.half_rise.between(0.1, 0.15).all()
    assert (result.tuning_curves.groupby("label").rate.diff().dropna() > 0).all()
    assert (result.examples.groupby("label").rate.corr(result.examples.value).abs() > 0.9).sum() == 3
    geometry = result.geometry.set_index("model").r
    assert geometry["circuit"] > 0.9 > geometry["offer A only"]
    assert set(result.choices.source) == {"recorded"}


def test_a_free_run_is_matched_by_trial_type(study):
    rng = np.random.default_rng(2)
    trials = juice_trials(rng, 900).query("offer_a != 1").reset_index(drop=True)
    units = spiking(rng, trials, bump(juice_signals(trials), gain=200))
    for run in (pooled(trials, bump(juice_signals(trials))), units):
        result = compare(run, study[1], splits=3)
        assert result.scores.score[0] > 0.8
        assert result.summary.trials_used.item() == pytest.approx(0.5, abs=0.06)
        assert "only" in result.limits("OFC")[0]
    assert set(result.classes.source) == {"simulated", "recorded"}


def test_own_events_columns_and_regions_in_a_single_session():
    rng = np.random.default_rng(4)
    trials = timed({"effort": rng.random(300), "hand": rng.choice(["l", "r"], 300)})
    trials["reach_time"] = trials.onset_time + 0.5
    rates = bump(np.column_stack([trials.effort, trials.hand == "r"]), 0.5, gain=25)
    trials.loc[::10, "reach_time"] = np.nan
    result = compare(
        pooled(trials, rates, region="premotor"),
        spiking(rng, trials, np.tile(rates, 4), region="M1"),
        region={"M1": "premotor"},
        event="reach",
        window=(-0.1, 0.4),
        bin=0.05,
        variables=["effort", "hand"],
        splits=3,
    )
    assert result.scores.score[0] == pytest.approx(1, abs=0.15)
    assert result.summary.resampled.item() == "cells"
    assert result.cells.label.tolist() == ["effort", "hand"] * 4


def test_saving_keeps_earlier_tables_unless_told(result, tmp_path):
    result.save(tmp_path)
    assert pd.read_csv(tmp_path / "scores.csv").score.tolist() == pytest.approx(result.scores.score.tolist())
    with pytest.raises(NeuroplanError, match="already exists"):
        result.save(tmp_path)
    other = copy(result)
    other.choices = pd.DataFrame()
    other.save(tmp_path, overwrite=True)
    assert not (tmp_path / "choices.csv").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": "VTA"}, "unknown region 'VTA'"),
        ({"event": "onsett"}, "did you mean 'onset'"),
        ({"types": ["offer"]}, "unknown column"),
        ({"units": ["cell 0"]}, "did you mean '[a-d]/cell 0'"),
        ({"rivals": {"circuit": "offer_a"}}, "is taken"),
        ({"rivals": {"short": lambda trials: [1, 2]}}, r"gave shape \(2, 1\)"),
        ({"phases": {"late": (2, 3)}}, "holds no bin"),
        ({"window": (1, 0)}, "must be above"),
        ({"window": (30, 31)}, "no activity"),
    ],
)
def test_bad_requests_are_refused(study, options, message):
    with pytest.raises(NeuroplanError, match=message):
        compare(*study, **options)


def test_replays_of_other_sessions_are_refused(study):
    replays, recorded = study
    with pytest.raises(NeuroplanError, match="session 'c'"):
        compare(replays[:2], recorded)


def test_replays_of_sessions_without_names_are_paired_in_order(study, result):
    replays = [replace(each, metadata={"replayed": True}) for each in study[0]]
    recorded = [replace(each, metadata={}) for each in study[1]]
    assert compare(replays, recorded, window=(-0.2, 1.2), splits=2).scores.score[0] == result.scores.score[0]


def test_a_circuit_is_replayed_and_predicts_its_own_spikes():
    """Its striatal units follow the value on a side, with no latency, and the trial types know no sides."""
    circuit = npl.planning_circuit(npl.tasks.juice_choice().replace(offer_noise=0))
    cells = npl.simulate(circuit, 144, seed=0, record=npl.Record(3, labels=["action value"]), workers=1)
    result = compare(circuit, cells, splits=1)
    assert result.scores.score[0] == pytest.approx(1, abs=0.05)
    assert result.settings["design_from"] == "as declared"


def test_each_session_is_replayed_with_its_own_relative_value():
    trials = juice_trials(np.random.default_rng(5), 400)
    trials = trials.assign(side_a="left", choice=trials.outcome.map({"A": "left", "B": "right"}))
    sessions = [
        npl.Recording(trials=trials.assign(offer_b=factor * trials.offer_b)[:200]) for factor in (1, 2)
    ]
    model = npl.Experiment("juice-choice", per_session=["task.relative_value"])
    runs = model.replay(sessions, engine="rate", until=0.1, own_choices=False)
    first, second = (each.metadata["task"]["offers"]["offer_a"]["value"] for each in runs)
    assert (first, second) == pytest.approx((2.2, 2 * first), rel=0.15)
    with pytest.raises(NeuroplanError, match="per_session"):
        npl.Experiment("juice-choice", per_session=["circuit.gain"]).replay(sessions[0])


def test_the_parameters_are_those_of_every_run_that_was_scored(study):
    replays = [
        replace(each, metadata={**each.metadata, "circuit": {"gain": 3, "noise": noise}})
        for each, noise in zip(study[0], (0.2, 0.1, 0.4, 0.3), strict=True)
    ]
    unscored = replace(replays[0], metadata={"circuit": {"gain": 9}})
    table = compare([unscored, *replays], study[1], splits=1).parameters
    assert table.to_numpy().tolist() == [["circuit.gain", 3], ["circuit.noise", "0.1 to 0.4, by session"]]


def test_a_single_cell_is_not_said_to_lack_signal(study):
    result = compare(*study, units=["a/cell 0"], splits=1)
    assert result.scores.score[0] > 0.5
    assert result.limits("OFC") == ["OFC: intervals come from resampling cells, and there is only one."]
