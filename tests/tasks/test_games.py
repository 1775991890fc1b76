import numpy as np
import pytest

from neuroplan import NeuroplanError, infer, tasks


def responses(game, *states):
    """The change in precision on seeing each state after the first."""
    return np.diff(infer(game, observations=states).precision)


def test_cue_responses_rise_and_reward_responses_fall_with_probability():
    game = tasks.conditioning()
    labels = ["1%", "25%", "50%", "75%", "99%"]
    cue, _, reward = np.transpose(
        [responses(game, "waiting", f"cue {p}", f"delay {p}", "reward") for p in labels]
    )
    assert (np.diff(cue) > 0).all()
    assert (np.diff(reward) < 0).all()
    assert abs(reward[-1]) < responses(game, "waiting", "reward")[0] / 5


def test_omission_of_a_likely_reward_is_a_dip():
    cue, _, omission = responses(tasks.conditioning(), "waiting", "cue 99%", "delay 99%", "no reward")
    assert omission < -cue < 0


def test_a_reward_is_detected_before_its_size_is_known():
    game = tasks.variable_reward()
    sizes = [state for state in game.states if state[-1].isdigit()]
    uncued = np.array([responses(game, "waiting", "reward detected", size) for size in sizes])
    assert len(sizes) == 7
    assert uncued[0, 0] > 0
    np.testing.assert_allclose(uncued[:, 0], uncued[0, 0])
    assert (np.diff(uncued[:, 1]) > 0).all()
    assert uncued[0, 1] < 0 < uncued[-1, 1]
    cue, _, detected, _ = responses(game, "waiting", "cue", "delay", "reward detected", "reward 5")
    assert cue > 0
    assert detected == pytest.approx(0, abs=1e-6)


def test_observation_noise_is_spread_over_the_other_states():
    np.testing.assert_allclose(tasks.limited_offer(noise=0.2).likelihood, 0.05 + 0.75 * np.eye(5))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: tasks.limited_offer(0), "steps"),
        (lambda: tasks.limited_offer(utilities=[1, 2]), "utilities has 2 entries"),
        (lambda: tasks.conditioning([0.5, 1.5]), r"probabilities\[1\] must be at most 1"),
        (lambda: tasks.conditioning([0.5, 0.5]), "more than once"),
        (lambda: tasks.conditioning(0.5), "must be a list"),
        (lambda: tasks.conditioning(cued=0.7, uncued=0.7), r"cued \+ uncued"),
        (lambda: tasks.variable_reward([1, 2], [0.5, 0.4]), "2 numbers that sum to 1"),
        (lambda: tasks.variable_reward([0, 1]), r"sizes\[0\] must be above 0"),
    ],
)
def test_bad_parameters_are_named(build, message):
    with pytest.raises(NeuroplanError, match=message):
        build()
