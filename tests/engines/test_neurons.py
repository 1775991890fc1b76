import numpy as np
import pytest
from numba import njit
from scipy import stats

import neuroplan as npl
from neuroplan.circuit.arithmetic import fit_subunits
from neuroplan.engines import lane_math
from neuroplan.engines.lanes import WIDTH, load, store
from neuroplan.engines.noise import NORMAL, draw


def constant_pools(drives, **options):
    wiring = npl.Wiring()
    for drive in drives:
        wiring.define(npl.Pool(f"at {drive}"), "test", drive)
    return wiring.compile(**options)


@njit(_nrt=False)
def apply_lanes(x, logs, exps):
    for at in range(0, len(x), WIDTH):
        store(logs, at, lane_math.log(load(x, at)))
        store(exps, at, lane_math.exp(load(logs, at)))


@njit(_nrt=False)
def fill_with_noise(generator, out):
    for at in range(0, out.size, 2 * WIDTH):
        generator, first, second = draw(generator)
        store(out, at, load(NORMAL, first))
        store(out, at + WIDTH, load(NORMAL, second))


def test_log_and_exp_match_numpy_to_single_precision():
    x = np.geomspace(1e-12, 1e6, 4000).astype(np.float32)
    logs, exps = np.empty_like(x), np.empty_like(x)
    apply_lanes(x, logs, exps)
    np.testing.assert_allclose(logs, np.log(x.astype(float)), rtol=2e-7, atol=3e-7)
    np.testing.assert_allclose(exps, np.exp(logs.astype(float)), rtol=2e-6)


def test_noise_is_gaussian_and_uncorrelated_across_lanes_and_steps():
    noise = np.empty((50_000, 4 * WIDTH), dtype=np.float32)
    fill_with_noise((np.uint64(0), np.uint64(1)), noise)
    assert abs(noise.mean()) < 4 / np.sqrt(noise.size)
    assert abs(noise.var() - 1) < 4 * np.sqrt(2 / noise.size)
    assert np.abs(np.corrcoef(noise.T) - np.eye(4 * WIDTH)).max() < 4.5 / np.sqrt(len(noise))
    assert stats.kstest(noise[:, 0], "norm").pvalue > 0.001


@pytest.mark.parametrize("engine", ["spiking", "network"])
def test_neurons_that_share_only_a_constant_drive_fire_independently(engine):
    """Neighbours share a place in the table of noise. Any dependence would change the variance of their sum."""
    circuit, record = constant_pools(0.5 + np.arange(19) * 1e-6, neurons=32), npl.Record(neurons=32, bin=None)
    recording = npl.simulate(circuit, 40, engine=engine, duration=2, seed=0, record=record)
    counts = recording.psth("onset", (0, 2), 0.02).values.reshape(-1, 19, 32)
    for axis in (1, 2):
        ratios = counts.sum(axis).var(axis=0) / counts.var(axis=0).sum(axis - 1)
        assert abs(ratios.mean() - 1) < 4 * np.sqrt(2 / len(counts) / len(ratios))


@pytest.mark.parametrize("dt", [0.001, 0.0005, 0.0001])
@pytest.mark.parametrize(
    "neuron", [npl.Neuron(), npl.Neuron(noise=1.0, bias_sd=0.4, gain_sd=0.3, peak_rate=20)]
)
def test_a_pools_rate_is_its_drive_at_any_step(neuron, dt):
    drives = np.array([0.002, 0.1, 0.5, 1.0, 1.8])
    recording = npl.simulate(
        constant_pools(drives, neurons=37, neuron=neuron), 20, duration=2, dt=dt, seed=0, record="all"
    )
    counts = recording.counts("onset", (0, 2)).values.reshape(20, 5, 37).mean(axis=2) / 2 / neuron.peak_rate
    assert (np.abs(counts.mean(axis=0) - drives) <= 4.5 * stats.sem(counts) + 0.003 * drives).all()


@pytest.mark.parametrize("seconds", [0.005, 2])
@pytest.mark.parametrize("neuron", [npl.Neuron(), npl.presets.CORTEX["neuron"]])
def test_noisy_rates_vary_as_spike_counts_do(neuron, seconds):
    circuit, record = constant_pools([0.05, 0.3, 1.0], neuron=neuron), npl.Record(neurons=0, bin=0.005)
    rate, spiking = (
        npl.simulate(circuit, 1000, engine=engine, noise=True, duration=seconds, seed=0, record=record)
        .pool_rates("onset", (0, seconds), seconds)
        .var("trial")
        for engine in ("rate", "spiking")
    )
    # The log of each variance has an SE of √(2 / trials).
    assert (np.abs(np.log(rate / spiking)) < 3.5 * np.sqrt(4 / 1000)).all()


def test_a_trial_is_the_same_whichever_trials_share_its_batch():
    circuit, lesion = npl.planning_circuit(npl.tasks.two_lever(1, 0.9)), npl.Lesion("OFC", trials=[0])
    one, four = (npl.simulate(circuit, 8, seed=1, interventions=lesion, workers=n) for n in (1, 4))
    np.testing.assert_array_equal(one.spike_times, four.spike_times)


@pytest.mark.parametrize("pools", [3, 16, 19, 27])
def test_every_pool_fires_at_its_drive_wherever_it_lies_in_the_vectors(pools):
    drives = np.linspace(0.2, 1.5, pools)
    recording = npl.simulate(constant_pools(drives), 10, duration=1, seed=0, record="all")
    counts = recording.counts("onset", (0, 1)).values.reshape(10, pools, 100).mean(axis=2) / 60
    assert (np.abs(counts.mean(axis=0) - drives) <= 4.5 * np.sqrt(drives / 60 / 1000)).all()


@pytest.mark.parametrize(
    ("dt", "refractory"), [(0.001, 0.002), (0.001, 0.003), (0.0005, 0.002), (0.0005, 0.0025)]
)
def test_spikes_respect_the_refractory_period_and_add_up_to_the_pool_rates(dt, refractory):
    """With this much noise, some neuron fires on the very step on which it is free again."""
    circuit = constant_pools([0.3, 2.0], neurons=11, neuron=npl.Neuron(refractory=refractory, noise=5))
    recording = npl.simulate(circuit, 3, duration=0.5, dt=dt, seed=0, record="all")
    shortest = min(np.diff(recording.spikes(unit)).min(initial=1) for unit in recording.units.index)
    assert shortest == pytest.approx(refractory)
    from_spikes = recording.psth("onset", (0, 0.5), 0.01).values.reshape(3, 50, 2, 11).mean(axis=3)
    np.testing.assert_allclose(recording.rates.sel(time=slice(0, None)), from_spikes, rtol=1e-5)


def test_intervals_match_a_plain_simulation_with_gaussian_noise():
    from neuroplan.circuit.neuron import calibrate

    neuron, dt, rng = npl.Neuron(bias_sd=0), 0.0005, np.random.default_rng(0)
    current = calibrate(neuron, 50, dt).current(np.array([0.4]))
    v, steps = np.zeros(20_000), np.zeros(20_000)
    for step in range(1, 1500):
        v += (current - v) * dt / neuron.tau + neuron.noise * np.sqrt(dt / neuron.tau) * rng.standard_normal(
            len(v)
        )
        steps[(v > 1) & (steps == 0)] = step + round(neuron.refractory / dt) - 1
    recording = npl.simulate(
        constant_pools([0.4], neurons=50, neuron=neuron), 1, duration=20, seed=0, record="all"
    )
    ours = np.concatenate([np.diff(recording.spikes(unit)) for unit in recording.units.index])
    assert stats.ks_2samp(np.rint(ours / dt), steps).pvalue > 0.001


@pytest.mark.parametrize("engine", ["messages", "rate"])
@pytest.mark.parametrize("arithmetic", ["multiplicative", "log-dendrite"])
def test_a_circuit_of_ones_own_computes_its_formula(engine, arithmetic):
    wiring, a, b = npl.Wiring(), npl.Pool("a"), npl.Pool("b")
    wiring.define(a, "x", wiring.slot("light", 0.2)[()])
    wiring.define(b, "x", 0.5)
    wiring.next_stage()
    branches = a + 0.1, npl.Branch(b, -2, modulator=a), npl.Branch(a - b, -1.5, linear=True)
    wiring.define(npl.Pool("c"), "y", *branches, scale=0.3)
    rates = npl.simulate(
        wiring.compile(arithmetic=arithmetic), 2, engine=engine, conditions={"light": [0.4, 0.9]}
    ).rates
    light = np.array([0.4, 0.9])
    expected = 60 * 0.3 * (light + 0.1) * 0.5 ** (-2 * light) * np.exp(-1.5 * (light - 0.5))
    np.testing.assert_allclose(
        rates.sel(pool="c")[:, -1], expected, rtol=1e-5 if arithmetic == "multiplicative" else 0.01
    )


def test_more_subunits_fit_the_logarithm_better():
    z = np.geomspace(0.001, 2, 777)
    errors = [np.abs(fit_subunits(count).log(z) - np.log(z)).max() for count in range(1, 8)]
    assert (np.diff(errors) < 0).all()
    assert errors[5] < 0.002
