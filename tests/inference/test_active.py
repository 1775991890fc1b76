import itertools
import warnings

import numpy as np
import pytest
import xarray as xr

from neuroplan import Game, NeuroplanError, infer, tasks
from neuroplan.inference.active_model import allowed_policies, policy_values
from neuroplan.inference.active_world import draw

OFFER = tasks.limited_offer()
HIGH_ON_11 = {
    "observations": ["low"] * 10 + ["high"] + ["took high"] * 5,
    "actions": ["stay"] * 10 + ["shift"] + ["stay"] * 5,
}


def random_game(seed, states=4, actions=2, steps=3):
    rng = np.random.default_rng(seed)
    return Game.from_arrays(
        rng.dirichlet(np.ones(3), states).T,
        rng.dirichlet(np.full(states, 0.5), (steps, actions, states)).swapaxes(-1, -2),
        *rng.dirichlet(np.ones(states), 2),
    )


def assert_binomial(frequency, probability, n):
    assert (abs(frequency - probability) <= 4 * np.sqrt(probability * (1 - probability) / n) + 1e-9).all()


def test_policy_values_agree_with_enumerating_paths():
    game = random_game(0, states=3)
    values, utilities = policy_values(game), policy_values(game, entropy=False)
    for step, policy, start in np.ndindex(values.shape):
        final = np.zeros(3)
        for path in itertools.product(range(3), repeat=game.steps - step):
            moves = enumerate(itertools.pairwise((start, *path)), step)
            final[path[-1]] += np.prod(
                [game.transitions[t, game.policies[policy, t], b, a] for t, (a, b) in moves]
            )
        assert values[step, policy, start] == pytest.approx(-final @ np.log(final / game.preferences))
        assert utilities[step, policy, start] == pytest.approx(final @ np.log(game.preferences))


def test_figure_3():
    result = infer(OFFER, **HIGH_ON_11)
    np.testing.assert_allclose(result.precision[[0, 9, 10, 15]], [2.691, 2.514, 6.397, 6.397], atol=5e-4)
    assert (np.diff(result.precision[:10]) < 0).all()
    np.testing.assert_allclose(
        result.action_probabilities.sel(action="shift")[[0, 9]], [0.062, 0.21], atol=5e-4
    )
    lead = (result.control.sel(action="shift") * (result.control_step - result.step)).sum("control_step")
    np.testing.assert_allclose(lead[[0, 9]], [2.99, 1.33], atol=5e-3)
    assert result.dopamine[1:].argmax(...) == {"step": 9, "iteration": 0}


def test_withdrawal():
    result = infer(OFFER, observations=["low"] * 4 + ["none"], actions=["stay"] * 4)
    np.testing.assert_allclose(result.precision[3:], [2.633, 1.882], atol=5e-4)
    assert result.dopamine[4, 0] < 0


def test_dopamine_convolves_back_to_precision():
    result = infer(OFFER, **HIGH_ON_11)
    kernel = np.exp(-np.arange(129) / 8)
    restored = np.convolve(np.append(8, result.dopamine), kernel)[1:129]
    np.testing.assert_allclose(restored, result.precision_trace.values.ravel())


def test_pruning_alone_makes_no_burst():
    dopamine = infer(OFFER, **HIGH_ON_11).dopamine
    assert np.ptp(dopamine[1:10].values) < 0.02 * dopamine[10, 0]


def test_traces_end_at_the_converged_beliefs_and_do_not_change_them():
    game = random_game(1)
    long, short = (infer(game, seed=1, iterations=n) for n in (500, 1))
    for trace, final in [("precision", "precision"), ("state", "states"), ("action", "action_probabilities")]:
        np.testing.assert_allclose(long[f"{trace}_trace"][:, -1], short[final])
    assert abs(long.precision_trace[0, 0] - long.precision[0]) > 1e-6


def test_precision_reports_utility_plus_entropy():
    result = infer(random_game(2), seed=0, alpha=5, beta=2)
    np.testing.assert_allclose(result.precision, 5 / (2 - result.expected_utility - result.entropy))


@pytest.mark.parametrize("setting", [{"optimism": False}, {"precision": 0}])
def test_without_optimism_perception_is_a_bayes_filter(setting):
    game, observations, actions = random_game(3), [2, 0, 1], [1, 0, 1]
    result = infer(game, observations=observations, actions=actions, **setting)
    prior = game.prior
    for step in range(3):
        joint = prior * game.likelihood[observations[step]]
        np.testing.assert_allclose(result.states[step], joint / joint.sum())
        prior = game.transitions[step, actions[step]] @ joint


def test_higher_precision_makes_perception_more_optimistic():
    game = Game.from_arrays(np.full((1, 2), 1), [np.eye(2)], [0.2, 0.8], [0.5, 0.5], steps=1)
    runs = [infer(game, precision=value) for value in (0, 0.5, 1, 2)]
    # An ambiguous state is seen as the preferred one with odds (0.8 / 0.2)^γ.
    np.testing.assert_allclose([run.states[0, 1] / run.states[0, 0] for run in runs], [1, 2, 4, 16])
    assert (runs[2].precision_trace == 1).all()


def test_flat_preferences_explore_through_the_entropy_term():
    game = Game.from_arrays(np.eye(2), [np.eye(2), np.full((2, 2), 0.5)], [0.5, 0.5], [1, 0], steps=1)
    assert infer(game).action_probabilities[0, 1] > 0.99
    np.testing.assert_allclose(infer(game, entropy=False).action_probabilities, 0.5)


def test_a_forced_action_that_the_agent_thought_impossible_leaves_beliefs_finite():
    result = infer(OFFER, observations=["high", "none"], actions=["stay"], precision=1000, optimism=False)
    assert result.action_probabilities.sel(action="stay")[0] == 0
    np.testing.assert_allclose(result.policy_probabilities[1], np.append(0, np.full(15, 1 / 15)))


@pytest.mark.parametrize("state_prior", ["predictive", "expected-log"])
def test_each_agent_of_a_batch_believes_what_it_would_alone(state_prior):
    game = random_game(4)
    batch = infer(game, agents=12, seed=0, state_prior=state_prior).drop_vars(["true_states", "next_states"])
    for agent in range(12):
        one = batch.isel(agent=agent, drop=True)
        alone = infer(game, observations=one.observations, actions=one.actions, state_prior=state_prior)
        xr.testing.assert_allclose(alone, one)
    replayed = infer(game, observations=batch.observations, actions=batch.actions, state_prior=state_prior)
    xr.testing.assert_allclose(replayed, batch)


def test_a_seed_fixes_each_agent_whatever_the_batch():
    many, few, one = (infer(OFFER, agents=n, seed=5) for n in (40, 1, None))
    assert few.sizes["agent"] == 1
    assert "agent" not in one.dims
    xr.testing.assert_allclose(many.isel(agent=0, drop=True), one)
    unseeded = infer(OFFER, agents=40)
    assert not unseeded.actions.equals(many.actions)
    xr.testing.assert_equal(unseeded, infer(OFFER, agents=40, seed=unseeded.attrs["seed"]))


def test_played_games_follow_the_beliefs_and_the_world():
    game, n = random_game(5), 20_000
    played = infer(game, agents=n, seed=0)
    for step in range(3):
        now = played.isel(step=step)
        assert_binomial((now.actions == now.action).mean("agent"), now.action_probabilities.mean("agent"), n)
        for action, state in np.ndindex(2, 4):
            here = now.sel(agent=(now.true_states == f"s{state}") & (now.actions == f"a{action}"))
            if count := here.sizes["agent"]:
                arrived = (here.next_states == here.state).mean("agent")
                assert_binomial(arrived, game.transitions[step, action, :, state], count)
        for state in range(4):
            seen = now.observations[now.true_states == f"s{state}"]
            assert_binomial((seen == "o0").mean(), game.likelihood[0, state], seen.size)
    assert_binomial((played.true_states[:, 0] == played.state).mean("agent"), game.prior, n)


def test_the_limited_offer_starts_low_and_is_answered_once():
    played = infer(OFFER, agents=200, seed=0)
    assert (played.observations[:, 0] == "low").all()
    assert ((played.actions == "shift").sum("step") == 1).all()


def test_sampled_actions_can_lead_to_the_given_observations():
    forced = infer(OFFER, observations=HIGH_ON_11["observations"], agents=50, seed=0)
    assert (forced.actions.values == HIGH_ON_11["actions"]).all()
    free = infer(OFFER, observations=["low"] * 3 + ["none"] * 13, agents=2000, seed=0)
    assert (free.actions[:, :3] == "stay").all()
    assert_binomial((free.actions[:, 3] == "shift").mean(), 1 / 13, 2000)


def test_actions_alone_are_followed_and_then_the_agent_plays_on():
    played = infer(OFFER, actions=["stay"] * 6, agents=100, seed=0)
    assert (played.actions[:, :6] == "stay").all()
    assert (played.actions[:, 6] == "shift").any()


def test_pruning():
    assert np.flatnonzero(allowed_policies(OFFER, [0, 0, 1])).tolist() == [2]
    assert allowed_policies(OFFER, [[0, 0], [1, 0]]).sum(-1).tolist() == [14, 1]


def test_a_draw_never_picks_what_cannot_happen():
    assert draw(np.array([0, 0.3, 0, 0.7, 0]), [0, 0.3, np.nextafter(1, 0)]).tolist() == [1, 3, 3]


def test_failure_to_converge_is_reported():
    with pytest.warns(RuntimeWarning, match="did not converge .* first on step 0"):
        result = infer(OFFER, **HIGH_ON_11, max_iterations=2)
    assert not result.converged[0]
    assert result.converged[15]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"observations": ["low", "took low"], "actions": ["stay"]},
            r"observations\[1\]: 'took low' is imposs",
        ),
        ({"observations": ["low", "none", "low"]}, "'low' is impossible on step 2.*under any policy"),
        ({"observations": [[0, 0], [0, 4]], "actions": [0]}, r"observations\[1, 1\]: 'took high'"),
        ({"observations": [0, 0], "actions": [[0], [1]]}, r"observations\[1, 1\]: 'low'"),
        (
            {"actions": ["shift", "shift"]},
            r"actions\[1\]: no policy allows 'shift' on step 1.*allowed: 'stay'",
        ),
        ({"actions": ["stay"] * 16}, "no policy allows 'stay' on step 15"),
        ({"observations": ["lwo"]}, "did you mean 'low'"),
        ({"observations": [0, -1]}, r"observations\[1\] is -1"),
        ({"observations": [0] * 17}, "17 steps, but the game has 16"),
        ({"observations": []}, "observations is empty"),
        ({"observations": "low"}, "must be indexed"),
        ({"observations": [0] * 4, "actions": [0]}, "4 steps and actions has 1"),
        ({"observations": [[0], [0]], "agents": 3}, "agents is 3"),
        ({"state_prior": "predictiv"}, "did you mean 'predictive'"),
        ({"beta": 0}, "beta must be above 0"),
        ({"precision": -1}, "precision must be at least 0"),
        ({"agents": 10**8}, "run fewer agents"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(NeuroplanError, match=message):
        infer(OFFER, **arguments)


@pytest.mark.parametrize(("prize", "is_stable"), [(0.2, True), (6, False)])
def test_an_even_belief_between_two_doors_is_flagged_where_a_nudge_would_tip_it(prize, is_stable):
    def inferred(left):
        moves = np.zeros((2, 4, 4))
        moves[0, [2, 3, 2, 3], range(4)] = moves[1, [3, 2, 2, 3], range(4)] = 1
        seen, wanted = [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], np.exp([0, 0, prize, 0])
        game = Game.from_arrays(A=seen, B=moves, C=wanted / wanted.sum(), D=[left, 1 - left, 0, 0], steps=2)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            return infer(game, seed=0).isel(step=0), said

    even, said = inferred(0.5)
    assert (bool(even.stable), len(said)) == (is_stable, not is_stable)
    assert (abs(inferred(0.5001)[0].states[0] - 0.5) < 0.01) == is_stable
