import numpy as np
import pytest

import neuroplan as npl
from neuroplan import Clamp, Lesion, NeuroplanError, Stimulate

CIRCUIT = npl.planning_circuit(npl.tasks.two_lever(), neurons=400)
LEFT = {"label": "action value", "action": "left"}


def mean_rate(recording, pool, start, stop):
    return recording.rates.sel(pool=pool, time=slice(start, stop)).mean("time").values


@pytest.mark.parametrize("engine", ["messages", "rate", "spiking"])
@pytest.mark.parametrize(
    ("kind", "options", "during", "source"),
    [
        (Lesion, {"region": "striatum"}, 0, 60),
        (Lesion, {"region": "OFC", "strength": 0.5}, 30, 30),
        (Lesion, {"region": "OFC", "to": "striatum", "strength": 0.25}, 45, 60),
        (Stimulate, {"pools": LEFT, "strength": 0.2}, 72, 60),
        (Stimulate, {"region": "OFC", "to": "striatum", "strength": -0.5}, 30, 60),
        (Clamp, {"pools": "action value (0, no food, left)", "rate": 12}, 12, 60),
        (Clamp, {"region": "OFC", "to": "striatum"}, 30, 60),
    ],
)
def test_an_intervention_acts_on_its_pools_window_and_trials_alone(engine, kind, options, during, source):
    intervention = kind(**options, window=(0.3, 0.8), trials=[1])
    recording = npl.simulate(
        CIRCUIT, 2, engine=engine, seed=0, threshold=None, duration=1.3, interventions=intervention
    )
    # Four standard errors of a 0.2 s mean through two pools of 400 neurons.
    close = {"atol": 2.0 if engine == "spiking" else 0.1}
    pool = "action value (0, no food, left)"
    np.testing.assert_allclose(mean_rate(recording, pool, 0.1, 0.3), [60, 60], **close)
    np.testing.assert_allclose(mean_rate(recording, pool, 0.4, 0.8), [60, during], **close)
    np.testing.assert_allclose(mean_rate(recording, pool, 1.0, 1.3), [60, 60], **close)
    np.testing.assert_allclose(mean_rate(recording, "offer value (food1)", 0.4, 0.8), [60, source], **close)


def test_a_lesion_leaves_no_spikes():
    recording = npl.simulate(CIRCUIT, 2, seed=0, interventions=Lesion("OFC"))
    assert (
        len(recording.select(region="OFC").spike_times)
        == 0
        < len(recording.select(region="DLPFC").spike_times)
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Lesion("ofc"), "unknown region 'ofc'; did you mean 'OFC'"),
        (lambda: Lesion(), "name a region or some pools"),
        (lambda: Lesion("OFC", strength=2), "strength must be at most 1"),
        (lambda: Lesion("OFC", window=(1, 0)), r"window must be \(start, stop\)"),
        (lambda: Lesion("OFC", window=(300, 800)), "holds no step of a trial"),
        (lambda: Lesion("OFC", trials=[2]), "there is no trial 2"),
        (lambda: Lesion("VTA", to="MTL"), "has no projection to 'MTL'"),
        (lambda: Stimulate("OFC", pools=LEFT), "no pool matches"),
        (lambda: Clamp("OFC", rate=500), "pools saturate"),
    ],
)
def test_bad_interventions_name_the_cause(make, message):
    with pytest.raises(NeuroplanError, match=message):
        npl.simulate(CIRCUIT, 2, interventions=[make()])
