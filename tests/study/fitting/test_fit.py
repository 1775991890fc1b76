"""Tasks with nothing to learn, and games."""

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl

QUICK = {
    "engine": "rate",
    "noise": True,
    "dt": 0.001,
    "record": npl.Record(neurons=0, bin=None),
    "workers": 1,
}
FIT = {"engine": "rate", "simulations": 6000, "seed": 0, "workers": 1}
SHORT = npl.Timing(baseline=0, movement=0.1, aftermath=0)
JUICE = npl.tasks.juice_choice(3)
FREE = ["gain", "non_decision"]


def errors_in_sds(fit, truth):
    table = fit.parameters.set_index("parameter").loc[list(truth)]
    return (table.estimate - pd.Series(truth)).abs() / ((table.high - table.low) / 3.92)


@pytest.fixture(scope="module")
def trials():
    made = npl.simulate(npl.planning_circuit(JUICE, gain=2), 3000, seed=0, timing=SHORT, **QUICK).trials
    return made[["offer_a", "offer_b", "side_a", "choice"]].assign(rt=made.rt + 0.3)


@pytest.fixture(scope="module")
def by_size(trials):
    late = trials.rt > trials.rt.quantile(0.7)
    tables = {
        "300": trials[:300],
        "3000": trials,
        "missed": trials.assign(choice=trials.choice.mask(late), rt=trials.rt.mask(late)),
        "untimed": trials.assign(rt=trials.rt.mask(late)),
        "dropped": trials[~late],
    }
    sessions = [npl.Recording(trials=each, metadata={"session": name}) for name, each in tables.items()]
    return npl.fit(JUICE, sessions, free=FREE, **FIT | {"simulations": 30_000})


def test_ten_times_the_trials_make_an_interval_a_third_as_wide(by_size):
    table = by_size.parameters.query("parameter == 'gain'").set_index("session").loc[["300", "3000"]]
    width = table.high - table.low
    assert by_size.parameters.converged.all()
    assert ((table.estimate - 2).abs() < 0.9 * width).all()
    # Each width is known to a tenth.
    assert 0.22 < width["3000"] / width["300"] < 0.48


def test_a_fit_predicts_and_scores_other_trials(by_size, trials, tmp_path):
    others = trials[300:1300]
    predicted = by_size.predict(others, "3000", seed=0)
    assert abs(predicted.rt.mean() - others.rt.mean()) < 3.5 * np.sqrt(2.4) * others.rt.sem()
    chances = by_size.probabilities(others, session="3000")
    assert chances.index.equals(others.index)
    unsure = chances.left.between(0.5, 0.95)
    assert chances.left[unsure].mean() == pytest.approx(
        (others.choice == "left")[unsure].mean(), abs=3.5 * 0.45 / np.sqrt(unsure.sum())
    )
    saved = npl.Experiment.load(by_size.save(tmp_path / "fit.toml", "3000"))
    assert saved.get("circuit.gain") == by_size.values("3000")["gain"]
    assert saved.settings()["task"]["relative_value"] == 3
    assert "conditions" not in saved.run_arguments
    assert saved.task.reward_scale == by_size.circuit("3000").task.reward_scale
    with pytest.raises(npl.NeuroplanError, match="has 5 sessions; name one"):
        by_size.values()


def test_trials_that_missed_a_response_window_count_as_slow(by_size):
    table = by_size.parameters.query("parameter == 'gain'").set_index("session")
    errors = (table.estimate - 2).abs() / ((table.high - table.low) / 3.92)
    assert errors[["missed", "untimed"]].max() < 3 < errors["dropped"]


def test_forced_trials_change_nothing_and_stay_forced(trials):
    free = trials[:200].drop(columns="rt").assign(forced=False)
    free.loc[::7, "choice"] = "left"
    both = pd.concat([free, trials[200:800].drop(columns="rt").assign(forced=True)])
    alone, mixed = (npl.fit(JUICE, each, free=["lapse"], **FIT) for each in (free, both))
    assert mixed.values()["lapse"] == pytest.approx(alone.values()["lapse"], abs=0.002)
    assert mixed.values()["lapse"] > 0.08
    assert mixed.sessions.trials.item() == 200
    assert (mixed.predict(both, seed=0).choice[200:].to_numpy() == both.choice[200:]).all()


def test_any_parameter_is_fitted_by_its_path():
    truth = {"task.rewards.food1": 1.3, "circuit.latency": 0.2}
    experiment = npl.Experiment(npl.tasks.two_lever().replace(reward_scale=3, timing=SHORT))
    made = experiment.changed(truth).run(trials=400, seed=1, **QUICK).trials
    fit = npl.fit(
        experiment, made, free={"task.rewards.food1": (0.5, 2.5), "circuit.latency": (0, 0.5)}, **FIT
    )
    assert (errors_in_sds(fit, truth) < 3.5).all()
    assert (fit.parameters.high - fit.parameters.low < 0.2).all()


def test_a_games_precision_is_recovered_from_its_choices():
    game = npl.tasks.limited_offer()
    made = npl.simulate(
        npl.inference_circuit(game, alpha=2), 300, engine="messages", seed=0, record=QUICK["record"]
    )
    fit = npl.fit(game, made, free=["alpha"], seed=0, workers=1)
    low, high = fit.parameters.loc[0, ["low", "high"]]
    # Above 3, alpha hardly changes what is chosen; about 2 it changes it steeply.
    assert low < 2 < high < 2 * low
    replayed = npl.replay(
        fit.circuit(), made.select(trials=made.trials.index < 50), engine="messages", record=QUICK["record"]
    )
    np.testing.assert_allclose(fit.probabilities(made)[:50], replayed.policy[:, 0, 0], atol=0.005)


def test_the_default_frees_nothing_that_was_given(trials):
    fit = npl.fit(JUICE, trials[:50], circuit={"neurons": 50}, times=False, **FIT | {"simulations": 2500})
    assert set(fit.values()) == {"relative_value", "offer_noise", "lapse"}


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"rt": [400, 500]}, {}, "must be seconds"),
        ({"choice": ["left", "up"]}, {}, "unknown value 'up'"),
        ({"choice": [None, None]}, {}, "no trial has a choice"),
        ({"offer_a": [1, None]}, {}, "offer_a in row 1"),
        ({"forced": ["yes", "no"]}, {}, "true or false"),
        ({}, {"free": ["gian"]}, "did you mean 'gain'"),
        ({}, {"free": ["circuit.gian"]}, "did you mean 'gain'"),
        ({}, {"free": ["gain", "circuit.gain"]}, "the same parameter"),
        ({}, {"free": {"gain": (3, 1)}}, "highest gain must be above 3"),
        ({}, {"free": {"gain": (3, 100)}}, "at most 30"),
        ({}, {"free": ["circuit.latency"]}, "suggests no range"),
        ({}, {"free": ["reward_rate"]}, "needs a task with `learning`"),
        ({}, {"free": ["non_decision"], "times": False}, "needs response times"),
        ({}, {"pooled": "subject"}, "no 'subject'"),
    ],
)
def test_bad_input_is_refused_by_name(changes, options, message):
    trials = {"offer_a": [1, 2], "offer_b": 3, "side_a": "left", "choice": "left", "rt": [0.4, 0.5]}
    with pytest.raises(npl.NeuroplanError, match=message):
        npl.fit(JUICE, pd.DataFrame(trials | changes), **options)
