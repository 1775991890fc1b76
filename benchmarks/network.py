"""The network engine: against Brian2 on the same synapses, on two cores, and the time to wire it."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

import neuroplan as npl
from benchmarks.inputs import plan_for_a_second, random_task
from benchmarks.measure import Result, one_core, peak_gigabytes, processor_time, timed
from benchmarks.peers import brian2_standalone
from benchmarks.spiking import disagreement, pool_counts
from neuroplan.engines.brian2.network_engine import Brian2Network
from neuroplan.protocol.batch import WARM_UP

SECONDS = WARM_UP + npl.Timing().baseline + 1
_SHAPES = {"small": (4, 2, 2, 2), "large": (11, 3, 4, 2), "many synapses": (18, 3, 4, 4)}
"""Of random tasks, whose networks have about 15,000 neurons, 100,000 neurons and 30 million synapses."""
_TRIALS = 8


def sized_network(size: str) -> npl.Network:
    return npl.network(npl.planning_circuit(random_task(*_SHAPES[size]), neurons=100))


def _run(network: npl.Network, trials: int, **options: object) -> npl.Recording:
    return plan_for_a_second(network, trials, **{"engine": "network"} | options)


def synaptic_events(network: npl.Network) -> float:
    """On one trial: each spike counts once for each synapse that it reaches."""
    rates = _run(network, 1, record=npl.Record(neurons=0, relays=True)).rates.mean(("trial", "time")).values
    heard = rates[network.dale.circuit.synapses.source].sum()
    return float(heard * network.circuit.neurons * network.in_degree * SECONDS)


def against_brian2(quick: bool) -> Iterator[Result]:
    for size in ("small",) if quick else ("small", "large"):
        yield from _against_brian2(sized_network(size))


def _against_brian2(network: npl.Network) -> Iterator[Result]:
    """Ours is the whole `simulate` call, wiring included. Brian2's is its simulation loop alone, on one trial."""
    events = synaptic_events(network)

    def time_ours() -> tuple[float, npl.Recording]:
        with one_core():
            seconds, recording = processor_time(lambda: _run(network, _TRIALS))
        return seconds / _TRIALS, recording

    ours, recording = time_ours()
    note = f"{network.n_synapses:,} synapses; {SECONDS / ours:.1f} × real time"
    yield Result(
        f"network, {network.n_neurons:,} neurons", events / ours / 1e9, "billion synaptic events/s", note=note
    )
    for peer, target, cheap in (("Brian2 standalone", 40, False), ("Brian2 with cheap noise", 20, True)):
        spent: list[float] = []
        other = _run(
            network, 1, engine=brian2_standalone.engine(spent, cheap_noise=cheap, base=Brian2Network)
        )
        note = f"{events / sum(spent) / 1e6:,.0f} million/s; {disagreement(pool_counts(recording), pool_counts(other))}"
        yield Result(f"  against {peer}", sum(spent) / time_ours()[0], "×", at_least=target, note=note)


def cores(quick: bool) -> Iterator[Result]:
    for size, trials in (("small", 40), ("large", 8))[: 1 if quick else 2]:
        network, ratios = sized_network(size), []
        _run(network, 1)
        for _ in range(1 if quick else 3):
            (one, first), (two, second) = (
                timed(partial(_run, network, trials, workers=n), repeats=1) for n in (1, 2)
            )
            np.testing.assert_array_equal(first.spike_times, second.spike_times)
            ratios.append(one / two)
        what, note = (
            f"two cores against one, {network.n_neurons:,} neurons",
            f"{trials} trials; the same spikes",
        )
        yield Result(what, float(np.median(ratios)), "×", at_least=1.8, note=note)


def wiring(quick: bool) -> Iterator[Result]:
    circuit = sized_network("small" if quick else "many synapses").circuit
    began = time.process_time()
    network = npl.network(circuit, seed=1)
    yield Result(f"wire {network.n_synapses:,} synapses", time.process_time() - began, "s", at_most=10)
    listed = f"{network.weights.nnz:,} pairs of neurons"
    yield Result("  and list them in `weights`", time.process_time() - began, "s", at_most=10, note=listed)
    yield Result("  peak memory", peak_gigabytes(), "GB", at_most=1)
