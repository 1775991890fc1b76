"""Weights that learn from the circuit's own activity, against the mean rule."""

import numpy as np
import pytest

import neuroplan as npl

WEIGHTS = npl.Record(neurons=0, bin=None, weights=True)


def run(task, trials, *, plasticity=True, **options):
    circuit = npl.planning_circuit(task, plasticity=plasticity)
    return npl.simulate(circuit, trials, **{"engine": "rate", "record": WEIGHTS, "seed": 0, **options})


def weights(recording):
    return recording.trials.filter(like="weight_")


def chain(**learning):
    """Four steps, with a loss on the way."""
    moves = {
        "s": {"go": "a", "stop": "quit"},
        "a": {"go": "b"},
        "b": {"go": {"c": 0.7, "quit": 0.3}},
        "c": {"go": "end"},
    }
    return npl.Task.from_names(
        moves, {"b": -2, "end": 6, "quit": 0}, start="s", horizon=4, learning=npl.Learning(**learning)
    )


def tolls(horizon):
    """Moves that pay and cost."""
    moves = {"s": {"go": {"a": 0.6, "end": 0.4}}, "a": {"go": "end"}}
    paid = {"s": {"go": {"a": -1}}, "a": {"go": 3}, "end": 1}
    return npl.Task.from_names(moves, paid, start="s", horizon=horizon, learning=npl.Learning())


@pytest.mark.parametrize(
    ("task", "scale"),
    [
        (npl.tasks.bandit().replace(learning={"loss_rate": 0.2, "forgetting": 0.1, "worth": {1: 0.8}}), 1),
        (npl.tasks.two_step().replace(learning={"transitions": True}), 1),
        (chain(initial_reward=1), 6),
        (chain(initial_reward=3, forgetting=0.2, expects_on_the_way=False), 6),
        (chain(initial_reward=1).replace(horizon=None), 6),
        *((tolls(horizon), 3) for horizon in (2, None)),
    ],
)
def test_without_noise_the_weights_follow_the_mean_rule(task, scale):
    plastic = run(task, 15)
    by_rule = npl.replay(npl.planning_circuit(task, plasticity=False), plastic, engine="rate", record=WEIGHTS)
    assert np.ptp(weights(plastic).to_numpy(), axis=0).max() > 0.2 * scale
    np.testing.assert_allclose(weights(plastic), weights(by_rule), atol=0.02 * scale)


def test_a_replay_learns_from_dopamine_even_if_the_reward_comes_at_once():
    task = npl.tasks.bandit()
    animal = run(task, 10, plasticity=False, timing={"movement": 0.1})
    circuit, options = npl.planning_circuit(task), {"engine": "rate", "record": WEIGHTS}
    np.testing.assert_allclose(weights(npl.replay(circuit, animal, **options)), weights(animal), atol=0.02)
    clamped = npl.replay(circuit, animal, interventions=npl.Clamp("VTA"), **options)
    np.testing.assert_allclose(weights(clamped), 0.5, atol=0.01)


@pytest.mark.parametrize("horizon", [2, None])
def test_moves_are_learned_through_the_circuits_own_activity(horizon):
    def last(**options):
        learned = weights(run(tolls(horizon), 6, **options)).iloc[-1]
        return learned["weight_reward of a, go, end"], learned["weight_s, go, a"]

    reward, chance = last()
    assert reward > 1 and abs(chance - 0.5) > 0.05
    assert last(interventions=npl.Clamp("VTA")) == pytest.approx((0, chance), abs=0.03)
    assert last(interventions=npl.Lesion("MTL"))[1] == pytest.approx(0.5, abs=0.01)


def test_spikes_teach_without_bias():
    task = npl.tasks.bandit().replace(learning={"reward_rate": 1, "forgetting": 0})
    trials = run(task, 100, engine="spiking", conditions={"options": ["left"]}).trials
    errors = trials["weight_left arm"].to_numpy()[1:] - trials.reward.to_numpy()[:-1]
    assert 0.05 < errors.std() < 0.25
    assert abs(errors.mean()) < 3.3 * errors.std() / np.sqrt(len(errors))


def test_neither_workers_nor_what_is_recorded_changes_a_learner():
    few, many = (
        run(npl.tasks.bandit(), 4, runs=3, engine="spiking", workers=workers, record=record)
        for workers, record in ((1, WEIGHTS), (2, npl.Record(neurons=3, bin=0.005, weights=True)))
    )
    np.testing.assert_array_equal(weights(few), weights(many))


def hebbian(rule):
    wiring, before, after = npl.Wiring(), npl.Pool("before"), npl.Pool("after")
    weight = wiring.plastic("strength", 0.2, rule)[()]
    wiring.define(before, "OFC", wiring.slot("light", 0.0)[()])
    wiring.define(after, "OFC", weight * before)
    wiring.learn(weight, before, after)
    return wiring.compile()


def test_a_rule_of_ones_own():
    circuit = hebbian(npl.Plasticity(rate=0.5, most=0.5))
    learned = npl.simulate(circuit, 5, engine="rate", conditions={"light": [1, 0, 1, 1, 1]}, record=WEIGHTS)
    np.testing.assert_allclose(learned.trials.weight_strength, [0.2, 0.3, 0.3, 0.45, 0.5], atol=1e-4)
    with pytest.raises(npl.NeuroplanError, match="continuous time"):
        npl.simulate(circuit, 1, engine="messages")


def test_only_a_plastic_weight_can_learn():
    wiring = npl.Wiring()
    with pytest.raises(npl.NeuroplanError, match="a slot that `plastic` made"):
        wiring.learn(wiring.slot("fixed", 1.0)[()], npl.Pool("before"))
