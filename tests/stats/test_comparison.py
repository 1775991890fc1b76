from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from neuroplan import NeuroplanError, compare
from neuroplan.stats.prediction import held_out
from tests.stats.synthetic import (
    TIME,
    bandit_trials,
    bump,
    drifting_rates,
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
        "sustained": lambda trials: np.repeat(juice_signals(trials)[:, None], 14, axis=1),
        "twin": replays,
    }
    return compare(replays, recorded, rivals=rivals, splits=5)


def test_the_score_is_the_formula_written_out():
    rng = np.random.default_rng(1)
    types, predictors = np.repeat([0, 1, 2, 3], [6, 8, 11, 3]), rng.normal(size=(5, 3, 4))
    rates = rng.normal(size=(28, 5, 1)) + predictors[:, 1, types].T[..., None]
    second = held_out.split_trials(types, 1, False, rng)
    halves = held_out.halve(rates, types, 4, second)

    # The type with three trials is left out.
    weights, scaled = np.array([6, 8, 11]), rates[..., 0] / rates.std()

    def centred(values):
        return values - np.average(values, axis=1, weights=weights)[:, None]

    def dot(a, b):
        return (weights * a * b).sum()

    y = [
        centred(np.array([scaled[(types == k) & (second[0] == h)].mean(0) for k in range(3)]).T)
        for h in (0, 1)
    ]
    explained = []
    for train, test in (y, y[::-1]):
        options = [centred(predictors[:, j, :3]) for j in range(3)]
        fits = [p * dot(p, train) / dot(p, p) for p in options]
        p = min(fits, key=lambda p: dot(train - p, train - p))
        explained.append(2 * dot(p, test) - dot(p, p))
    assert held_out.explain(held_out.project(halves, predictors))[0].sum() == pytest.approx(
        np.mean(explained)
    )
    assert halves.ceiling.sum() == pytest.approx(dot(*y))


def test_the_true_model_reaches_the_ceiling_and_beats_the_wrong_ones(result):
    scores = result.scores.set_index("model")
    # The ceiling's own noise is about 3% here.
    assert scores.score[["circuit", "task variables"]].between(0.88, 1.12).all()
    assert scores.score["twin"] == scores.score["circuit"]
    assert (
        scores.lead_low[["shuffled circuit", "task variables, boxcar", "offer A only", "sustained"]] > 0
    ).all()
    assert result.summary.latency.item() == pytest.approx(0.1)
    assert (result.fits.pool == np.tile([f"pool {i}" for i in range(4)], 8)).all()
    assert result.limits("OFC") == []


def test_the_cells_are_described_as_they_were_made(result):
    assert result.firing.set_index("measure").loc["fano", "median"] == pytest.approx(1, abs=0.08)
    assert result.classes.set_index("label").units.tolist() == [16, 8, 8, 0]
    assert result.latencies.half_rise.between(0.1, 0.15).all()
    assert (result.tuning_curves.groupby("label").rate.diff().dropna() > 0).all()
    geometry = result.geometry.set_index("model").r
    assert geometry["circuit"] > 0.9 > 0.5 > geometry["shuffled circuit"]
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


def test_drift_earns_a_slow_model_nothing():
    rng = np.random.default_rng(3)
    recorded, replays = [], []
    for name in "abcdef":
        trials = bandit_trials(rng).rename(columns={"q_left": "value_left", "q_right": "value_right"})
        rates = np.repeat(3 * drifting_rates(rng, 300, 8)[:, None], len(TIME), axis=1)
        recorded.append(spiking(rng, trials, rates, name, "striatum"))
        replays.append(
            pooled(trials, bump(trials[["value_left", "value_right"]].to_numpy()), name, "striatum")
        )
    safe, fooled = (compare(replays, recorded, split=split, splits=5) for split in ("auto", "random"))
    assert fooled.fits["task variables"].sum() > 0 > safe.fits["task variables"].sum()
    assert "previous reward" in set(safe.scores.model)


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
    replace(result, choices=pd.DataFrame()).save(tmp_path, overwrite=True)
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
    assert compare(replays, recorded, splits=5).scores.score[0] == result.scores.score[0]
