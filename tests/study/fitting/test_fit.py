import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import neuroplan as npl
from neuroplan.study.fitting.density import Density
from neuroplan.study.fitting.model import checked_ranges
from neuroplan.study.fitting.search import explore

BEHAVIOUR_ONLY = {"record": npl.Record(neurons=0, bin=None), "workers": 1}
SHORT_TRIALS = npl.Timing(movement=0.1, aftermath=0)


def errors_in_sds(fit, truth, session="session"):
    table = fit.parameters.set_index(["session", "parameter"]).loc[session]
    return (table.estimate - pd.Series(truth)).abs() / ((table.high - table.low) / (2 * ndtri(0.975)))


def test_the_search_samples_a_known_posterior():
    mean, covariance = np.array([0.3, 0.6]), 0.03**2 * np.array([[1, 0.9], [0.9, 1]])

    def height(points):
        return -0.5 * ((points - mean) @ np.linalg.inv(covariance) * (points - mean)).sum(axis=1)

    best, draws = explore(height, 2, 600, np.random.default_rng(0))
    np.testing.assert_allclose(best, mean, atol=0.003)
    # About 2,000 of the draws are independent, which gives a variance to 3%.
    np.testing.assert_allclose(np.cov(draws.T), covariance, rtol=0.12)


def test_the_density_learns_known_choices_and_times():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 20_000).astype(np.float32)
    responses = (rng.random(len(x)) < 0.5 + 0.4 * x).astype(np.intp)
    log_times = rng.normal(0.5 * x * responses, 0.3).astype(np.float32)
    density = Density.untrained(1, 2, rng).trained(x[:, None], responses, log_times, 1500, rng)
    at = np.array([-0.5, 0.5], np.float32)
    learned = density(at[:, None])
    weights, means = learned.weights[:, 1], learned.means[:, 1]
    # Four standard errors of the 4,000 trials nearest to each point.
    np.testing.assert_allclose(weights.sum(axis=1), 0.5 + 0.4 * at, atol=0.03)
    np.testing.assert_allclose((weights * means).sum(axis=1) / weights.sum(axis=1), 0.5 * at, atol=0.035)


@pytest.fixture(scope="module")
def from_spikes():
    truth = {"gain": 2.0, "relative_value": 3.0, "offer_noise": 0.25, "non_decision": 0.3}
    task = npl.tasks.juice_choice(truth["relative_value"]).replace(offer_noise=truth["offer_noise"])
    circuit = npl.planning_circuit(task, gain=truth["gain"])
    trials = npl.simulate(circuit, 800, seed=0, timing=SHORT_TRIALS, **BEHAVIOUR_ONLY).trials
    trials = trials.assign(rt=trials.rt + truth["non_decision"])
    fit = npl.fit(
        npl.tasks.juice_choice(), trials[:400], free=truth.keys(), simulations=40_000, seed=0, workers=1
    )
    return truth, fit, trials[400:]


def test_parameters_are_recovered_from_spiking_trials(from_spikes):
    truth, fit, _ = from_spikes
    assert (errors_in_sds(fit, truth) < 3.5).all()
    # Wide intervals would cover anything.
    assert (fit.parameters.high / fit.parameters.low < 1.5).all()


def test_a_fit_predicts_other_trials(from_spikes):
    _, fit, others = from_spikes
    predicted = fit.predict(pd.concat([others] * 5), seed=0)
    # The fitted trials and these both have sampling error.
    assert abs(predicted.rt.mean() - others.rt.mean()) < 3.5 * np.sqrt(2.2) * others.rt.sem()
    flipped = others.assign(choice=others.choice.map({"left": "right", "right": "left"}))
    right, wrong = (fit.log_likelihood(each).log_likelihood.item() for each in (others, flipped))
    assert right > wrong + len(others)
    with pytest.raises(npl.NeuroplanError, match="beyond the conditions that were fitted"):
        fit.log_likelihood(others.assign(offer_b=50))


def test_each_session_gets_its_own_parameters_and_lapses():
    task, rng, sessions = npl.tasks.graded_choice(), np.random.default_rng(0), []
    truths = {
        "careful": {"neurons": 300, "non_decision": 0.5, "lapse": 0.0},
        "careless": {"neurons": 40, "non_decision": 0.2, "lapse": 0.1},
    }
    for seed, (name, truth) in enumerate(truths.items()):
        circuit = npl.planning_circuit(task, neurons=truth["neurons"])
        trials = npl.simulate(circuit, 400, engine="rate", noise=True, seed=seed, **BEHAVIOUR_ONLY).trials
        lapsed = rng.random(len(trials)) < truth["lapse"]
        trials = trials.assign(
            choice=trials.choice.mask(lapsed, rng.choice(task.actions, len(trials))),
            rt=(trials.rt + truth["non_decision"]).mask(lapsed, rng.uniform(0, 3, len(trials))),
        )
        sessions.append(npl.Recording(trials=trials, metadata={"session": name}))
    fit = npl.fit(task, sessions, free=truths["careful"].keys(), simulations=30_000, seed=0, workers=1)
    for name, truth in truths.items():
        assert (errors_in_sds(fit, truth, name) < 3.5).all()
    table = fit.parameters.set_index(["session", "parameter"])
    assert table.high["careless", "neurons"] < table.low["careful", "neurons"]
    assert table.high["careful", "lapse"] < table.low["careless", "lapse"]
    with pytest.raises(npl.NeuroplanError, match="has 2 sessions; name one"):
        fit.values()


def test_the_default_frees_nothing_that_was_given():
    task = npl.tasks.juice_choice()
    assert "neurons" in checked_ranges(task, None, True, ())
    assert "neurons" not in checked_ranges(task, None, True, npl.presets.CORTEX)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"rt": [400, 500]}, {}, "must be seconds"),
        ({"choice": ["left", "up"]}, {}, "unknown value 'up'"),
        ({"choice": [None, None]}, {}, "no trial has a choice"),
        ({"offer_a": [1, None]}, {}, "offer_a in row 1"),
        ({}, {"free": ["gian"]}, "did you mean 'gain'"),
        ({}, {"free": {"gain": (3, 1)}}, "highest gain must be above 3"),
        ({}, {"free": ["non_decision"], "times": False}, "needs response times"),
        ({}, {"task": npl.tasks.bandit()}, "is learned"),
    ],
)
def test_bad_input_is_refused_by_name(changes, options, message):
    trials = {"offer_a": [1, 2], "offer_b": 3, "side_a": "left", "choice": "left", "rt": [0.4, 0.5]}
    with pytest.raises(npl.NeuroplanError, match=message):
        npl.fit(**{"task": npl.tasks.juice_choice(), "behaviour": pd.DataFrame(trials | changes), **options})
