"""Each pool of the planning circuit carries what its label says, those that no choice depends on too."""

import numpy as np
import pytest

import neuroplan as npl
from tests.examples import NOTHING, random_task

SO_LOW_THAT_THE_POLICY_STAYS = 0.005
SLIPPERY = {"ice": {"on": {"goal": 0.7, "hole": 0.3}, "off": "hole"}}


def carried(circuit, label, recording, seconds=0.4, where="region != ''"):
    """The pools' rates at this time after the onset, as 1 at the peak rate."""
    pools = circuit.pools.query(f"label == {label!r} and {where}").index
    return (
        recording.rates.sel(pool=pools).sel(time=seconds, method="nearest").values[0]
        / circuit.neuron.peak_rate
    )


def watched(task, **arguments):
    circuit = npl.planning_circuit(task, gain=SO_LOW_THAT_THE_POLICY_STAYS, **arguments)
    return circuit, npl.simulate(
        circuit, 1, engine="rate", threshold=None, duration=0.5, seed=0, strict=False
    )


def test_the_forward_pools_are_the_expectations_under_the_policy():
    task = random_task(3, states=3, horizon=2, concentration=2).replace(habits={"s0": {"a0": 3}})
    circuit, recording = watched(task, rule="posterior")
    moves, rho = task.transitions.toarray().reshape(3, 2, 3), task.fitted_utility()(task.rewards)
    here = task.start
    for step in range(2):
        taken = here[:, None] * task.prior
        here = np.einsum("sa,sat->t", taken, moves)
        expected = {"planned action": taken.sum(axis=0), "projected state": here, "outcome value": here * rho}
        if step:
            expected["posterior state"] = here * rho / (here @ rho)
        for label, values in expected.items():
            np.testing.assert_allclose(
                carried(circuit, label, recording, where=f"step == {step}"), values, atol=0.01, err_msg=label
            )


def test_the_recurrent_circuit_projects_by_the_chances_of_each_move():
    circuit, recording = watched(
        npl.Task.from_names(SLIPPERY, {"goal": 1, "hole": 0}, start="ice", discount=0.9)
    )
    projected = [
        carried(circuit, "projected state", recording, where=f"state == {name!r}")[0]
        for name in ("goal", "hole")
    ]
    on, off = carried(circuit, "action", recording)
    np.testing.assert_allclose(projected, [0.7 * on, 0.3 * on + off], atol=0.01)


def test_an_expected_reward_on_the_way_leaves_the_chosen_value_as_it_was():
    moves = {"door": {"go": "snack"}, "snack": {"go": "home"}}
    circuit = npl.planning_circuit(
        npl.Task.from_names(moves, {"snack": 1, "home": 0}, start="door", horizon=2)
    )
    timing = {"go": {"door": 0.5, "snack": 0.5}}
    recording = npl.simulate(circuit, 1, engine="rate", timing=timing, seed=0)
    times = (recording.trials.filter(regex="^choice.*_time") - recording.trials.onset_time[0]).iloc[0]
    before, after = (carried(circuit, "chosen value", recording, each)[0] for each in times)
    assert before > 0.6 and after == pytest.approx(before, abs=0.01)


@pytest.mark.parametrize(
    ("horizon", "region", "target"), [(1, "SN", "striatum"), (1, "VTA", "DLPFC"), (None, "VTA", "DLPFC")]
)
def test_each_dopamine_projection_hastens_the_plan(horizon, region, target):
    moves = {"fork": {"left": "more", "right": "less"}}
    task = npl.Task.from_names(moves, {"more": 2, "less": 1.8}, start="fork", horizon=horizon)
    options = {"engine": "rate", "threshold": None, "duration": 0.3, "record": NOTHING, "seed": 0}
    lesion = npl.Lesion(region, to=target, trials=[1])
    policy = npl.simulate(npl.planning_circuit(task), 2, interventions=lesion, **options).policy
    intact, depleted = np.log(policy[:, 0, 0, 0] / policy[:, 0, 0, 1])
    # Each carries half of the gain.
    assert 0.3 < depleted / intact < 0.7
