"""The spiking engine on one core, against Brian2 and JAX on the same circuit and recording."""

from collections.abc import Iterator
from math import ceil

import numpy as np

import neuroplan as npl
from benchmarks.inputs import plan_for_a_second, sized_circuit
from benchmarks.measure import Result, one_core, processor_time
from benchmarks.peers import brian2_standalone, jax_loop
from neuroplan.circuit.neuron import DEFAULT_DT
from neuroplan.protocol.batch import WARM_UP

STEPS = (WARM_UP + npl.Timing().baseline + 1) / DEFAULT_DT
_LEAST_TRIALS = 8


def pool_counts(recording: npl.Recording) -> np.ndarray:
    """(trial, pool): the recorded spikes during planning."""
    counts = recording.counts("onset", (0, 0.99)).values
    return counts.reshape(len(counts), len(recording.pools), -1).sum(axis=2)


def disagreement(ours: np.ndarray, theirs: np.ndarray) -> str:
    """How far the pools' counts differ, in standard errors. About 1 is what chance gives."""
    error = np.sqrt((ours.var(axis=0, ddof=1) + 1) * (1 / len(ours) + 1 / len(theirs)))
    spread = np.sqrt(np.mean(np.square((ours.mean(axis=0) - theirs.mean(axis=0)) / error)))
    overall = theirs.mean() / ours.mean() - 1
    text = f"pool rates differ by {spread:.1f} SE (RMS), and their mean by {overall:+.1%}"
    if not (spread < 2 and abs(overall) < 0.02):
        raise AssertionError(text)
    return text


def against_peers(quick: bool) -> Iterator[Result]:
    for size in ("small",) if quick else ("small", "medium", "large"):
        yield from _against_peers(sized_circuit(size), 5e8 if quick else 2e9)


def _against_peers(circuit: npl.Circuit, neuron_steps: float) -> Iterator[Result]:
    """Ours is the whole `simulate` call. Times are per trial, and the slower peers run fewer trials."""
    per_trial, where = circuit.n_neurons * STEPS, f"{circuit.n_neurons:,} neurons"
    trials = max(_LEAST_TRIALS, ceil(neuron_steps / per_trial))
    plan_for_a_second(circuit, 1)

    def time_ours() -> tuple[float, npl.Recording]:
        with one_core():
            seconds, recording = processor_time(lambda: plan_for_a_second(circuit, trials))
        return seconds / trials, recording

    ours, recording = time_ours()
    counts = pool_counts(recording)
    yield Result(
        f"spiking, {where}", per_trial / ours / 1e6, "million neuron-steps/s", note=f"{trials} trials"
    )

    def ratio(peer: str, target: float, theirs: float, other: npl.Recording) -> Result:
        note = f"{per_trial / theirs / 1e6:,.0f} million/s; {disagreement(counts, pool_counts(other))}"
        # Timed again right after each peer, as a shared machine's speed drifts.
        return Result(f"  against {peer}", theirs / time_ours()[0], "×", at_least=target, note=note)

    for peer, target, cheap in (("Brian2 standalone", 100, False), ("Brian2 with cheap noise", 14, True)):
        spent: list[float] = []
        fewer = ceil(4 * neuron_steps / (14 if cheap else 40) / per_trial)
        other = plan_for_a_second(circuit, fewer, engine=brian2_standalone.engine(spent, cheap_noise=cheap))
        yield ratio(peer, target, sum(spent) / fewer, other)

    for name, noise_pair in (("cheap", jax_loop.hashed_noise), ("tabled", jax_loop.tabled_noise)):
        runs = []
        # Which batch suits XLA and the caches depends on the circuit, so the best of several stands.
        for batch in (each for each in (1, 4, 32) if each * circuit.n_neurons < 500_000):
            spent, fewer = [], batch * ceil(trials / 2 / batch)
            with one_core():
                engine = jax_loop.engine(spent, batch=batch, noise_pair=noise_pair)
                other = plan_for_a_second(circuit, fewer, engine=engine)
            runs.append((sum(spent) / fewer, batch, other))
        best, batch, other = min(runs, key=lambda run: run[0])
        yield ratio(f"JAX with {name} noise, in batches of {batch}", 3, best, other)
