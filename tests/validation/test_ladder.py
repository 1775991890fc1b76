"""Each level against the one above it: exact, messages, rate, spiking."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neuroplan as npl
from tests.examples import NOTHING, binomial_error, chain, random_task

seeds = st.integers(0, 10**6)
rules = st.sampled_from(["posterior", "local"])
ARITHMETICS = ["multiplicative", "log-dendrite"]


def planned(circuit, trials=1, **options):
    return npl.simulate(
        circuit, trials, **{"threshold": None, "seed": 0, "record": NOTHING, **options}
    ).policy


@given(seeds, st.integers(1, 4), st.booleans(), st.booleans(), rules)
def test_messages_is_exact(seed, horizon, awkward, dopamine, rule):
    task = random_task(seed, horizon=horizon, awkward=awkward)
    circuit = npl.planning_circuit(task, rule=rule, gain=1, dopamine=dopamine)
    reached = task.reachable[:-1]
    ours, exact = (
        planned(circuit, engine="messages", iterations=12)[0],
        npl.plan(task, 12, rule=rule).policy[-1],
    )
    np.testing.assert_allclose(ours.values[reached], exact.values[reached], rtol=0, atol=1e-9)


@settings(max_examples=10)
@given(seeds, st.booleans(), rules)
def test_rates_follow_the_exact_course(seed, awkward, rule):
    """At gain g the rates do g iterations in 0.1 s, less the synaptic delay and plus a small leak."""
    task = random_task(seed, horizon=2, awkward=awkward)
    ours = planned(npl.planning_circuit(task, rule=rule, gain=1, dopamine=False), engine="rate", duration=1.0)
    values = npl.plan(task, 13, rule=rule).value.values
    # The constant that revives silent pools keeps about 0.002 of each policy on the worse action.
    leak = 0.002 * np.ptp(npl.evaluate_policies(task).select_dtypes(float).to_numpy())
    assert values[7] - 1e-4 - leak <= npl.evaluate(task, ours[0]) <= values[13] + 1e-4


@settings(max_examples=4)
@given(seeds, st.sampled_from(ARITHMETICS))
def test_rates_are_the_large_pool_limit_of_spikes(seed, arithmetic):
    task = random_task(seed, 3, 2, 2)
    scatter = []
    for neurons in (100, 6400):
        circuit = npl.planning_circuit(task, arithmetic=arithmetic, rule="local", neurons=neurons)
        rate, spiking = (
            planned(circuit, n, engine=e, duration=0.3) for e, n in (("rate", 1), ("spiking", 16))
        )
        scatter.append(np.sqrt(spiking.values.var(axis=0).mean()))
    # It should shrink eightfold.
    assert scatter[1] < scatter[0] / 3
    # Membranes answer a sudden change a little differently from rates, so some offset stays while the plan forms.
    assert np.sqrt(np.square(spiking.values - rate.values).mean()) < 0.02


@settings(max_examples=10)
@given(
    seeds, st.permutations(range(4)), st.permutations(range(3)), st.sampled_from([None, "messages", "rate"])
)
def test_renaming_and_reordering_change_nothing(seed, states, actions, engine):
    task = random_task(seed, 4, 3, 2, awkward=True)
    dense = task.transitions.toarray().reshape(4, 3, 4)[np.ix_(states, actions, states)]
    names = {"states": list("wxyz"), "actions": ["up, (1)", "é", "$"]}
    other = npl.Task.from_arrays(dense, task.rewards[states], start=task.start[states], horizon=2, **names)
    first, second = (
        planned(npl.planning_circuit(each), engine=engine, duration=0.5)[0]
        if engine
        else npl.plan(each, 9).policy[-1]
        for each in (task, other)
    )
    np.testing.assert_allclose(
        first.values[:, states][:, :, actions], second, atol=1e-4 if engine == "rate" else 1e-12
    )


def test_reordering_leaves_spiking_choices_the_same():
    shares = []
    for moves in ({"x": "good", "y": "poor"}, {"y": "poor", "x": "good"}):
        task = npl.Task.from_names({"s": moves}, {"good": 1, "poor": 0.99}, start="s", horizon=1)
        trials = npl.simulate(npl.planning_circuit(task), 300, seed=0, record=NOTHING).trials
        shares.append((trials.choice == "x").mean())
    assert 0.55 < shares[0] < 0.95
    assert abs(shares[0] - shares[1]) < 3.3 * np.sqrt(2) * binomial_error(np.mean(shares), 300)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_spikes_take_left_left_in_the_t_maze(arithmetic):
    circuit = npl.planning_circuit(npl.tasks.t_maze(), arithmetic=arithmetic)
    assert (npl.simulate(circuit, 200, seed=0, record=NOTHING).trials.choices == "left-left").mean() >= 0.95


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_spikes_collect_the_gain_on_random_stochastic_tasks(arithmetic):
    shares = []
    for seed in range(100, 106):
        task = random_task(seed, 12, 3, 3)
        chance, best = npl.evaluate(task, task.prior), npl.best_value(task)
        policies = planned(npl.planning_circuit(task, arithmetic=arithmetic), 2, duration=2.0).values
        shares += [
            (npl.evaluate(task, np.eye(3)[each.argmax(-1)]) - chance) / (best - chance) for each in policies
        ]
    assert np.mean(shares) >= 0.97


def test_a_deep_task_gets_pools_that_solve_it_or_is_refused():
    circuit = npl.planning_circuit(chain(10))
    assert npl.simulate(circuit, 8, seed=0, record=NOTHING).trials.reward.sum() >= 7
    with pytest.raises(npl.NeuroplanError, match=f"use neurons={circuit.neurons}"):
        npl.simulate(npl.planning_circuit(chain(10), neurons=50))


def test_a_goal_that_only_the_conditions_reward_is_reached_too():
    task = chain(10)
    goal, reward = task.states[task.rewards.argmax()], task.rewards.max()
    circuit = npl.planning_circuit(task.replace(rewards={goal: 0}))
    run = npl.simulate(circuit, 8, conditions={f"reward_{goal}": reward}, seed=0, record=NOTHING)
    assert (run.trials.outcome == goal).sum() >= 7


def test_a_penalty_that_is_easily_avoided_does_not_cut_planning_short():
    moves = {f"s{i}": {"on": f"s{i + 1}", "off": "out"} for i in range(4)}
    moves["s0"]["jump"] = "pit"
    task = npl.Task.from_names(moves, {"s4": 4, "out": 1, "pit": -60}, start="s0", horizon=4)
    trials = npl.simulate(npl.planning_circuit(task), 8, seed=0, record=NOTHING).trials
    assert (trials.outcome == "s4").sum() >= 7


@pytest.mark.parametrize(("good", "expected"), [(2, "a"), (0, "b")])
def test_a_habit_yields_to_a_better_plan_and_settles_a_tie(good, expected):
    moves, habits = {"s": {"a": "x", "b": "y"}}, {"s": {"b": 4}}
    task = npl.Task.from_names(moves, {"x": good, "y": 0}, start="s", horizon=1, habits=habits)
    trials = npl.simulate(npl.planning_circuit(task), 100, seed=0, record=NOTHING).trials
    assert (trials.choice == expected).mean() > 0.8
