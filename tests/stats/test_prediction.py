"""The held-out score, on cells that are planted from a known model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

import neuroplan as npl
from neuroplan.stats.prediction import estimator
from tests.stats.synthetic import TIME, bandit_trials, bump, drifting_rates, pooled, spiking, timed


def test_the_posterior_is_that_of_the_mixture_written_out():
    rng = np.random.default_rng(0)
    features, y, mixing = rng.normal(size=(12, 6)), 2 * rng.normal(size=12), 0.35
    weights, evidence = estimator._posterior(features.T @ features, (y @ features)[:, None], 2, mixing)
    for scale, own, log in zip(estimator._SCALES, weights, evidence, strict=True):
        shares = [np.where(np.arange(6) // 2 == main, 1, mixing**2) for main in range(3)]
        priors = [scale * each / each.mean() for each in shares]
        covariances = [np.eye(12) + (features * each) @ features.T for each in priors]
        logs = [multivariate_normal(cov=each).logpdf(y) for each in covariances]
        means = [p * (features.T @ np.linalg.solve(c, y)) for p, c in zip(priors, covariances, strict=True)]
        assert own.ravel() == pytest.approx(softmax(logs) @ means)
        assert log == pytest.approx(
            logsumexp(logs) - np.log(3) - multivariate_normal(cov=np.eye(12)).logpdf(y)
        )


def planted(rng, unknown=0.0, sessions=4):
    """Cells that follow `size` or `side` late, and a third variable that the model lacks. Each has a variance of 1."""
    recorded, replays = [], []
    for name in range(sessions):
        trials = timed({key: rng.choice([-1.0, 1.0], 400) for key in ("size", "side", "hidden")})
        signals = trials[["size", "side"]].to_numpy()
        driven = np.sqrt(1 - unknown) * signals[:, [0] * 5] + np.sqrt(unknown) * trials[["hidden"]].to_numpy()
        recorded.append(spiking(rng, trials, bump(driven, 0.15, baseline=20, gain=8), f"s{name}"))
        run = pooled(trials, 30 + 10 * signals[:, None] * (TIME > 0)[:, None], f"s{name}")
        run.pools["region"] = ["striatum", "OFC"]
        replays.append(run)
    return replays, recorded


@pytest.mark.parametrize("unknown", [0.0, 0.4, 0.8])
def test_the_score_is_the_share_that_the_model_holds(unknown):
    result = npl.compare(
        *planted(np.random.default_rng(1), unknown), types=["size", "side", "hidden"], splits=1
    )
    assert result.scores.score[0] == pytest.approx(1 - unknown, abs=0.05)


def test_the_mapping_finds_where_the_cells_came_from_whatever_they_are_called():
    result = npl.compare(*planted(np.random.default_rng(2)), types=["size", "side"], splits=1, mapping=True)
    table = result.mapping.set_index("circuit_region")
    assert table.loc["striatum", ["alone", "adds"]].tolist() == pytest.approx([1, 1], abs=0.05)
    assert table.loc["OFC", ["alone", "adds"]].tolist() == pytest.approx([0, 0], abs=0.02)
    assert result.scores.set_index("model").score["circuit, own region only"] == table.alone["OFC"]
    shown = result.predictions
    assert np.mean(np.abs(shown.predicted - shown.rate) < 2 * shown.error) > 0.9
    figure = npl.plots.comparison(result)
    assert all(ax.has_data() for ax in figure.axes)


def test_a_fit_transfers_only_if_the_tuning_stays():
    circuit, recorded = planted(np.random.default_rng(3), sessions=3)
    for sign, expected in ((1, 1), (-1, -3)):
        others = []
        for each in recorded:
            rates = bump(sign * each.trials[["size"] * 5].to_numpy(), 0.15, baseline=20, gain=8)
            others.append(spiking(np.random.default_rng(4), each.trials, rates, each.metadata["session"]))
        result = npl.compare(circuit, recorded, types=["size", "side"], splits=1, transfer=others)
        assert result.transfer.score[0] == pytest.approx(expected, rel=0.1)


def test_drift_earns_a_slow_model_nothing():
    """A few cells are tuned to the choice, which the model lacks, so that there is a ceiling to take shares of."""
    rng = np.random.default_rng(3)
    recorded, replays = [], []
    for name in "abcdef":
        trials = bandit_trials(rng).rename(columns={"q_left": "value_left", "q_right": "value_right"})
        rates = np.repeat(3 * drifting_rates(rng, 300, 8)[:, None], len(TIME), axis=1)
        rates[:, :, :2] += bump(trials[["choice"] * 2].eq("left").to_numpy(), baseline=0)
        recorded.append(spiking(rng, trials, rates, name, "striatum"))
        slow = trials[["value_left", "value_right"]].sum(axis=1).to_numpy()[:, None]
        replays.append(pooled(trials, bump(slow), name, "striatum"))
    result = npl.compare(replays, recorded, splits=2)
    scores = result.scores.set_index("model").score
    assert result.settings["stretches"]
    assert scores[["circuit", "shuffled circuit"]].tolist() == pytest.approx([0, 0], abs=0.02)
    assert scores["task variables"] > 0.5


def test_the_shuffle_scores_nothing_where_blocks_repeat():
    """Half a session holds a whole number of blocks, so moving the trials round by that would undo nothing."""
    rng, recorded, replays = np.random.default_rng(6), [], []
    for name in "abc":
        trials = timed({"block": np.arange(240) // 10 % 2})
        signal = trials[["block"]].to_numpy()
        recorded.append(spiking(rng, trials, bump(signal[:, [0, 0, 0]]), name))
        replays.append(pooled(trials, bump(signal), name))
    scores = npl.compare(replays, recorded, types="block", splits=1).scores.set_index("model").score
    assert scores["circuit"] > 0.9
    assert scores["shuffled circuit"] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("kind", ["counts", "signal"])
def test_data_that_came_in_bins_are_scored(kind):
    rng = np.random.default_rng(5)
    trials = timed({"size": rng.integers(3, size=300)})
    rates = bump(trials[["size"]].to_numpy(), 0.1)
    values = rng.poisson(0.05 * rates) if kind == "counts" else rates + rng.normal(0, 10, rates.shape)
    edges = np.append(TIME - 0.025, TIME[-1] + 0.025)
    recorded = npl.Recording.from_binned(pd.DataFrame(trials["size"]), values, event="onset", edges=edges)
    result = npl.compare(pooled(trials, bump(trials[["size"]].to_numpy())), recorded, types="size", splits=1)
    assert result.scores.score[0] == pytest.approx(1, abs=0.08)
    assert npl.tuning(recorded, "size").significant.all()
    assert all(ax.has_data() for ax in npl.plots.comparison(result).axes)
