"""The sensor, against the closed form of its filters."""

from dataclasses import replace

import numpy as np
import pytest

import neuroplan as npl

CIRCUIT = npl.pavlovian_circuit(npl.Pavlovian({"tone": npl.Cue(1, 0.5)}))
RATES = {"engine": "rate", "seed": 0, "record": npl.Record(neurons=0)}


def test_a_step_in_firing_rises_with_both_time_constants_and_saturates():
    step = npl.Clamp("VTA", level=3, window=(0, 5))
    run = npl.simulate(CIRCUIT, 1, interventions=step, **RATES)
    signal = (
        npl.Sensor(0.1, 0.4, half_saturation=2, gain=5, baseline=1).read(run).psth("onset", (-0.5, 2), 0.05)
    )
    time = np.maximum(signal.time.to_numpy(), 0)
    bound = 3 - 2 * (0.4 * np.exp(-time / 0.4) - 0.1 * np.exp(-time / 0.1)) / 0.3
    np.testing.assert_allclose(signal.values.ravel(), 1 + 5 * (bound - 1) * 2 / (bound + 2), atol=0.1)


def test_a_fit_finds_the_sensor_that_made_the_signal():
    true, run = npl.Sensor(0.08, 0.6, 3, 2.5, -1), npl.simulate(CIRCUIT, 6, **RATES)
    fitted = npl.Sensor.fit(run, true.read(run), (-0.5, 2.4))
    np.testing.assert_allclose(list(vars(fitted).values()), list(vars(true).values()), rtol=0.02)


def test_what_a_sensor_cannot_read_is_refused():
    run = npl.simulate(CIRCUIT, 2, **RATES)
    with pytest.raises(npl.NeuroplanError, match="pool rates"):
        npl.Sensor().read(replace(run, rates=None))
    with pytest.raises(npl.NeuroplanError, match="recording of signals"):
        npl.Sensor.fit(run, run, (0, 1))
