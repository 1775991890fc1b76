"""The inference circuit's beliefs, in games whose states are hidden."""

import numpy as np
import pytest

import neuroplan as npl

LOTTERY = npl.Game.from_arrays(
    A=[[0.7, 0.3], [0.3, 0.7]],
    B=[[[0.9, 0.1], [0.1, 0.9]], [[0.3, 0.6], [0.7, 0.4]]],
    C=[0.3, 0.7],
    D=[0.7, 0.3],
    steps=3,
    states=["poor", "rich"],
    actions=["keep", "gamble"],
    observations=["bad", "good"],
)
HISTORY = {"observations": ["bad", "good", "bad"], "actions": ["gamble", "keep", "keep"]}


def belief_in_riches(**options):
    """At the end of each step."""
    circuit, conditions = npl.inference_circuit(LOTTERY), {name: [each] for name, each in HISTORY.items()}
    rates = npl.simulate(
        circuit, 1, engine="rate", conditions=conditions, duration=2, seed=0, **options
    ).rates
    rich = rates.sel(pool=circuit.pools.query("label == 'state' and state == 'rich'").index).sel(
        time=[1.9, 3.9, 5.9], method="nearest"
    )
    return rich.values.ravel() / circuit.neuron.peak_rate


def exact(**options):
    return npl.infer(LOTTERY, **HISTORY, **options).states.sel(state="rich").values


def test_the_state_pools_hold_infers_beliefs():
    np.testing.assert_allclose(belief_in_riches(), exact(), atol=0.01)


def test_without_vta_dopamine_in_cortex_perception_is_not_optimistic():
    assert np.abs(exact() - exact(optimism=False)).max() > 0.05
    depleted = belief_in_riches(interventions=npl.Lesion("VTA", to="DLPFC"))
    np.testing.assert_allclose(depleted, exact(optimism=False), atol=0.01)


def test_a_learner_finds_out_which_action_leads_to_the_goal():
    moves = np.zeros((2, 3, 3))
    moves[:, [1, 2], [1, 2]] = 1
    moves[:, 1:, 0] = [[0.99, 0.01], [0.01, 0.99]]
    game = npl.Game.from_arrays(np.eye(3), moves, [0.05, 0.05, 0.9], [1, 0, 0], steps=2).with_learning()
    history = {"observations": ["s0, s1", "s0, s2"], "actions": ["a0", "a1"]}
    run = npl.simulate(
        npl.inference_circuit(game), 5, engine="rate", conditions=history, duration=0.5, seed=0
    )
    to_the_goal = run.policy[:, 0, 0].sel(action="a1").values
    assert to_the_goal[0] == pytest.approx(0.5, abs=0.01) and to_the_goal[-1] > 0.9
