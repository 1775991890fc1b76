import numpy as np
import pytest

import neuroplan as npl

CIRCUITS = {
    "task": lambda: npl.planning_circuit(npl.tasks.t_maze(), neurons=20, adaptation=0.3),
    "sum of logs": lambda: npl.planning_circuit(npl.tasks.two_step(), neurons=20, arithmetic="sum-of-logs"),
    "game": lambda: npl.inference_circuit(npl.tasks.limited_offer(), neurons=20),
}


@pytest.mark.parametrize("name", CIRCUITS)
def test_only_dopamine_cells_may_have_outputs_of_both_signs(name):
    network = npl.network(CIRCUITS[name](), spread=0.2)
    neurons, weights = network.neurons, network.weights
    excites, inhibits = weights.max(axis=0).toarray() > 0, weights.min(axis=0).toarray() < 0
    assert set(neurons.kind[excites]) == {"excitatory", "modulatory"}
    assert "excitatory" not in set(neurons.kind[inhibits])
    assert set(neurons.kind[neurons.region == "striatum"]) == {"inhibitory"}
    assert set(neurons.region[neurons.kind == "modulatory"]) == {"VTA", "SN", "terminals"}


def test_neurons_have_different_partners_and_varied_weights_but_equal_totals():
    wiring, a = npl.Wiring(), npl.Pool("a")
    wiring.define(a, "x", 0.5)
    wiring.define(npl.Pool("b"), "x", 0.7 * a)
    circuit = wiring.compile()
    block = npl.network(circuit, in_degree=30).weights[100:, :100].toarray()
    assert set((block > 0).sum(axis=1)) == {30}
    assert len(np.unique(block > 0, axis=0)) == 100
    np.testing.assert_allclose([block.sum(axis=0), block.sum(axis=1)], 0.7, rtol=1e-5)
    assert block[block > 0].std() / block[block > 0].mean() == pytest.approx(0.5, abs=0.03)
    totals = npl.network(circuit, spread=0.2).weights[100:].sum(axis=1)
    assert totals.std() / totals.mean() == pytest.approx(0.2, abs=0.01)
    assert (npl.network(circuit, seed=1).weights != npl.network(circuit, seed=1).weights).nnz == 0
    assert (npl.network(circuit, seed=1).weights != npl.network(circuit, seed=2).weights).nnz > 0
