"""The inference circuit, playing whole games, against `infer`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import neuroplan as npl
from tests.examples import NOTHING, binomial_error

LUCKY = {
    "observations": ["low"] * 10 + ["high"] + ["took high"] * 5,
    "actions": ["stay"] * 10 + ["shift"] + ["stay"] * 5,
}


def played(game, trials=1, *, history=None, circuit=None, **options):
    conditions = history and {name: [each] for name, each in history.items()}
    built = npl.inference_circuit(game, **circuit or {})
    return npl.simulate(built, trials, **{"conditions": conditions, "seed": 0, "record": NOTHING, **options})


@pytest.mark.parametrize(
    ("engine", "trials", "allowed"), [("messages", 1, 0.02), ("rate", 1, 0.02), ("spiking", 40, 0.05)]
)
def test_precision_is_infers_on_every_step(engine, trials, allowed):
    game = npl.tasks.limited_offer()
    ours = npl.by_step(played(game, trials, history=LUCKY, engine=engine), "precision").mean("trial")
    np.testing.assert_allclose(ours, npl.infer(game, **LUCKY).precision, rtol=allowed)


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from(["predictive", "expected-log"]), st.booleans())
def test_rates_solve_random_games(seed, state_prior, entropy):
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.ones(3), (2, 3)).swapaxes(1, 2)
    game = npl.Game.from_arrays(np.eye(3), moves, rng.dirichlet(3 * np.ones(3)), np.ones(3) / 3, steps=3)
    options = {"state_prior": state_prior, "entropy": entropy}
    exact = npl.infer(game, seed=seed, **options)
    history = {name: exact[name].values.tolist() for name in LUCKY}
    ours = played(game, history=history, circuit=options, engine="rate")
    np.testing.assert_allclose(npl.by_step(ours, "precision")[0], exact.precision, rtol=0.02)
    np.testing.assert_allclose(ours.policy[0, :, 0], exact.action_probabilities, atol=0.01)


def test_spikes_sample_actions_with_infers_probabilities():
    game = npl.tasks.limited_offer(2, high_offer=0.1)
    expected = npl.infer(game, observations=["low"]).action_probabilities.sel(action="shift").item()
    assert 0.1 < expected < 0.9
    share = (played(game, 400, duration=0.4).trials.choice == "shift").mean()
    assert abs(share - expected) < 3.3 * binomial_error(expected, 400)


def test_conditioning_trials_are_cues_and_rewards_in_the_games_proportions():
    trials = played(npl.tasks.conditioning([0.25], cued=0.09, uncued=0.03), 600, engine="rate").trials
    assert (trials.reward[~trials.cued] == 1).all()
    assert stats.binomtest(trials.cued.sum(), len(trials), 0.75).pvalue > 0.001
    cued = trials[trials.cued]
    assert stats.binomtest(int(cued.reward.sum()), len(cued), 0.25).pvalue > 0.001
    np.testing.assert_allclose(cued.outcome_time - cued.cue_time, 1.5)


def test_a_learner_also_gets_the_waits_that_come_to_nothing():
    game = npl.tasks.conditioning([0.5], cued=0.2).with_learning(npl.Learning())
    trials = played(game, 10, runs=20, engine="rate").trials
    assert stats.binomtest(trials.cued.sum(), len(trials), 0.2).pvalue > 0.001


def test_the_number_of_workers_changes_no_spike():
    one, two = (played(npl.tasks.limited_offer(3), 4, record=2, workers=n) for n in (1, 2))
    np.testing.assert_array_equal(one.spike_times, two.spike_times)


def test_a_silenced_striatum_takes_no_action():
    trials = played(npl.tasks.limited_offer(3), 5, interventions=npl.Lesion("striatum")).trials
    assert not trials.decided.any()
    assert trials.choice.isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"history": {"observations": ["low", "took high"]}}, "took high"),
        ({"history": {"actions": ["shift", "shift"]}}, "shift"),
        ({"history": {"observation": ["low"]}}, "did you mean 'observations'"),
        ({"threshold": 0.7}, "takes no threshold"),
        ({"circuit": {"arithmetic": "sum-of-logs"}}, "a game takes"),
    ],
)
def test_what_cannot_be_played_is_refused(options, message):
    with pytest.raises(npl.NeuroplanError, match=message):
        played(npl.tasks.limited_offer(), **options)
