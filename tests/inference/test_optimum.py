from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import linprog

import neuroplan as npl
from neuroplan import NeuroplanError, Task


def arrays(seed, states=4, actions=2):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.ones(states), (states, actions)), rng.normal(size=(states, actions, states))


def linear_programme(table, discount):
    """The optimal values of a Gymnasium table, by a method that shares nothing with value iteration."""
    rows, limits = [], []
    for state, action in product(table, table[0]):
        row = -np.eye(1, len(table), state)[0]
        for chance, following, _, ends in table[state][action]:
            row[following] += discount * chance * (not ends)
        rows.append(row)
        limits.append(-sum(chance * reward for chance, _, reward, _ in table[state][action]))
    return linprog(np.ones(len(table)), rows, limits, bounds=(None, None)).x


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FrozenLake-v1", {}),
        ("CliffWalking-v1", {}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("Taxi-v4", {}),
    ],
)
def test_gymnasium_tasks_have_their_environments_optimum_and_rewards(name, options):
    env = gym.make(name, **options)
    task, table = Task.from_gymnasium(env, discount=0.95), env.unwrapped.P
    best = env.unwrapped.initial_state_distrib @ linear_programme(table, 0.95)
    solution = npl.solve(task)
    assert solution.expected_return == pytest.approx(best, abs=1e-6)
    assert npl.expected_return(task, solution.policy) == pytest.approx(best, abs=1e-6)
    assert task.states[: len(table)] == tuple(f"s{state}" for state in table)
    paid = {outcome[2] for moves in table.values() for outcomes in moves.values() for outcome in outcomes}
    assert set(task.moves().reward) <= paid


def test_a_state_that_only_sometimes_ends_the_episode_gets_a_terminal_copy():
    class Loop:
        P = (
            {0: [(1.0, 1, 1, False)], 1: [(1.0, 1, 5, True)]},
            {0: [(1.0, 0, 0, False)], 1: [(1.0, 0, 0, False)]},
        )

    task = Task.from_gymnasium(Loop(), discount=0.5, start=0)
    assert (task.states, npl.solve(task).expected_return) == (("s0", "s1", "s1 end"), 5)
    with pytest.raises(NeuroplanError, match="no transition table"):
        Task.from_gymnasium(gym.make("CartPole-v1"), discount=0.9)


@pytest.mark.parametrize("seed", range(3))
def test_the_best_return_is_that_of_the_best_enumerated_policy(seed):
    moves, rewards = arrays(seed, 3)
    task = Task.from_arrays(moves, rewards, start=0, horizon=2, discount=0.7)

    def enumerated(first, second):
        return sum(
            moves[0, first, s]
            * moves[s, second[s], t]
            * (rewards[0, first, s] + 0.7 * rewards[s, second[s], t])
            for s, t in product(range(3), repeat=2)
        )

    best = max(enumerated(first, second) for first, *second in product(range(2), repeat=4))
    assert npl.solve(task).expected_return == pytest.approx(best)
    rho = 0.5 + best / 2 / np.abs(rewards).max() / 2
    assert npl.best_value(task) == pytest.approx(rho)
    assert npl.evaluate_policies(task).value[0] == pytest.approx(rho)
    course = npl.plan(task, 100_000, every=100_000)
    assert course.value[-1] == pytest.approx(rho, abs=1e-4)
    np.testing.assert_allclose(course.states.sum("state"), 1)
    np.testing.assert_allclose(course.actions.sum("action"), 1)


def test_every_way_to_write_rewards_gives_the_same_moves():
    moves = {"a": {"go": {"b": 0.5, "c": 0.5}, "quit": "c"}, "b": {"go": "c"}, "c": {}}
    named = Task.from_names(moves, {"a": {"go": {"b": 1, "c": 3}, "quit": 2}, "b": {"go": 1}}, start="a")
    mixed = Task.from_names(
        moves, {"b": 1, "c": 2}, move_rewards={"a": {"go": {"c": 1}}, "b": {"go": -1}}, start="a"
    )
    cube = np.zeros((3, 2, 3))
    cube[0, 0], cube[0, 1], cube[1, 0] = [0, 1, 3], 2, 1
    for task in (named, mixed, named.replace(rewards=cube)):
        assert task.moves().reward.tolist() == [1, 3, 2, 1]
    assert named.replace(rewards=[[4, 5], [6, 0], [0, 0]]).moves().reward.tolist() == [4, 4, 5, 6]
    assert named.replace(rewards={"a": {"go": 7}}).moves().reward.tolist() == [7, 7, 2, 1]
    with pytest.raises(NeuroplanError, match="'b' does not offer 'quit'"):
        named.replace(rewards={"b": {"quit": 1}})
    with pytest.raises(NeuroplanError, match=r"\(3, 2, 3\) for transitions, not \(2, 3\)"):
        named.replace(rewards=np.zeros((2, 3)))


def test_planning_without_a_horizon_reaches_the_optimum():
    task = Task.from_arrays(*arrays(1, 6, 3), start=0, discount=0.9)
    course = npl.plan(task, 2000)
    assert course.policy.sizes["step"] == 1
    assert course.value[-1] == pytest.approx(npl.best_value(task), rel=1e-3)


def test_rewards_that_add_up_for_ever_are_refused(monkeypatch):
    monkeypatch.setattr("neuroplan.inference.optimum._MOST_SWEEPS", 2000)
    with pytest.raises(NeuroplanError, match="no terminal state can be reached from 's0'"):
        Task.from_arrays(*arrays(0), start=0)
    with pytest.raises(NeuroplanError, match="would expect a loop to pay"):
        npl.tasks.maze("S..G", learning=npl.Learning(initial_reward=1))
    with pytest.raises(NeuroplanError, match="a loop pays for ever"):
        npl.solve(Task.from_names({"a": {"stay": "a", "go": "b"}}, {"a": 1, "b": 0}, start="a"))


@pytest.mark.parametrize("seed", range(3))
def test_beliefs_give_the_value_of_a_search_over_histories(seed):
    moves, rewards = arrays(seed, 3)
    seen = np.random.default_rng(seed).dirichlet([0.3, 0.3], (2, 3))
    start = np.array([0.2, 0.3, 0.5])

    def searched(mass, steps):
        return steps and max(
            mass @ (moves * rewards).sum(axis=2)[:, a]
            + 0.9 * sum(searched(mass @ moves[:, a] * seen[a, :, o], steps - 1) for o in range(2))
            for a in range(2)
        )

    task = Task.from_arrays(moves, rewards, start=start, horizon=3, discount=0.9, observations=seen)
    assert npl.solve(task).expected_return == pytest.approx(searched(start, 3))


def test_the_endless_tiger_problem_has_its_published_value():
    moves = np.stack([np.eye(2), *np.full((2, 2, 2), 0.5)], axis=1)
    seen = np.array([[[0.85, 0.15], [0.15, 0.85]], *np.full((2, 2, 2), 0.5)])
    task = Task.from_arrays(
        moves, [[-1, -100, 10], [-1, 10, -100]], start=[0.5, 0.5], discount=0.95, observations=seen
    )
    assert npl.solve(task).expected_return == pytest.approx(19.37, abs=0.005)
    with pytest.raises(NeuroplanError, match="after 'a0' in 's0' sum to 2"):
        task.replace(observations=2 * seen)


@pytest.mark.parametrize("value_of", [npl.expected_return, npl.evaluate])
def test_a_policy_with_a_negative_probability_is_refused(value_of):
    with pytest.raises(npl.NeuroplanError, match=r"cannot have -0\.5"):
        value_of(npl.tasks.two_lever(), [[1.5, -0.5], [0, 0], [0, 0]])
