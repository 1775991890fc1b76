"""The checks on dopamine can fail: each of these faults in the circuit is caught by rows of the scorecard."""

import neuroplan as npl
from analyses import Settings, registry
from analyses.dopamine import reward_transfer
from analyses.framework.bench import Bench
from analyses.framework.levels import RATE
from neuroplan.circuit.wiring import Sum
from neuroplan.models.dopamine import Midbrain

QUICK = Settings(quick=True, workers=1)


def failures():
    transfer = reward_transfer._at_level(Bench(RATE, QUICK), npl.plots.new_figure().subplots())
    claims = [*transfer, *registry.run("teaching", QUICK).claims]
    return " | ".join(claim.text for claim in claims if not claim.passed)


def test_the_intact_circuit_passes():
    assert failures() == ""


def test_reversing_the_sign_in_the_planning_circuit_fails(monkeypatch):
    wire = Midbrain.wire

    def reversed_in_planning(self, wiring, cost, resting_cost, **options):
        wire(
            self, wiring, 2 * resting_cost - cost if isinstance(cost, Sum) else cost, resting_cost, **options
        )

    monkeypatch.setattr(Midbrain, "wire", reversed_in_planning)
    assert "Learned value of a chance of 0.9" in failures()


def test_removing_the_bursts_fails(monkeypatch):
    wire = Midbrain.wire

    def without_bursts(self, *arguments, **options):
        wire(
            Midbrain(npl.Dopamine(autoinhibition=0), self.neuron, self.most_precision), *arguments, **options
        )

    monkeypatch.setattr(Midbrain, "wire", without_bursts)
    assert "First pairing: response to the reward" in failures()


def test_cutting_dopamines_input_to_plasticity_fails(monkeypatch):
    monkeypatch.setattr(Midbrain, "teaching", lambda self: Sum())
    failed = failures()
    assert "Last five: response to the cue" in failed
    assert "Learned value of a chance of 0.1" in failed
    assert "First pairing" not in failed
