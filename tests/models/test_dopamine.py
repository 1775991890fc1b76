"""The dopamine cells of both models: phasic firing, and release that follows it."""

import numpy as np
import pytest

import neuroplan as npl
from tests.examples import NOTHING

CELLS = npl.Record(neurons=0, bin=0.05, regions=["VTA", "SN"])
OMISSION = {"observations": [["waiting", "cue 75%", "delay 75%", "no reward"]]}


def firing(recording, event, window):
    """Over the resting rate."""
    rates = recording.pool_rates(event, window, 0.05)
    return rates.mean(["trial", "pool"]).to_numpy() / npl.Dopamine().rest_rate


def played(dopamine=None, **options):
    circuit = npl.inference_circuit(npl.tasks.conditioning(), dopamine=dopamine)
    return npl.simulate(circuit, 1, engine="rate", conditions=OMISSION, seed=0, **options)


@pytest.mark.parametrize("channels", [1, 3])
def test_cells_burst_return_to_rest_and_dip(channels):
    recording = played(npl.Dopamine(channels=channels), record=CELLS)
    assert firing(recording, "cue", (0, 0.3)).max() > 2
    np.testing.assert_allclose(firing(recording, "cue", (0.8, 1.5)), 1, atol=0.05)
    assert firing(recording, "outcome", (0.1, 0.3)).max() < 0.5


def test_a_burst_needs_autoinhibition():
    recording = played(npl.Dopamine(autoinhibition=0), record=CELLS)
    np.testing.assert_allclose(firing(recording, "cue", (0, 2)), 1, atol=0.01)


@pytest.mark.parametrize(("rewards", "sign"), [((2, 1), 1), ((-2, -1), -1)])
def test_in_planning_good_offers_excite_the_cells_and_bad_ones_inhibit_them(rewards, sign):
    circuit = npl.planning_circuit(npl.tasks.two_lever(*rewards))
    recording = npl.simulate(circuit, 1, engine="rate", record=CELLS, threshold=None, duration=1.5)
    assert sign * (firing(recording, "onset", (0, 0.2)).mean() - 1) > 0.3
    np.testing.assert_allclose(firing(recording, "onset", (1, 1.5)), 1, atol=0.1)


def test_a_clamp_at_half_of_rest_halves_the_release():
    free, clamped = (
        npl.by_step(played(record=NOTHING, interventions=each, duration=3), "precision")
        for each in ((), npl.Clamp(["VTA", "SN"], level=0.5))
    )
    np.testing.assert_allclose(clamped[:, 1:] / free[:, 1:], 0.5, atol=0.01)
