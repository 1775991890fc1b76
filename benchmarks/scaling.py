"""How the cost of spiking grows with cores, neurons and trials."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import neuroplan as npl
from benchmarks.inputs import plan_for_a_second, random_task, sized_circuit
from benchmarks.measure import Result, peak_gigabytes, timed


def cores(quick: bool) -> Iterator[Result]:
    for size, trials in (("small", 800), ("large", 32))[: 1 if quick else 2]:
        circuit = sized_circuit(size)
        plan_for_a_second(circuit, 1)
        ratios = []
        for _ in range(1 if quick else 5):
            (one, first), (two, second) = (
                timed(partial(plan_for_a_second, circuit, trials, workers=n), repeats=1) for n in (1, 2)
            )
            np.testing.assert_array_equal(first.spike_times, second.spike_times)
            ratios.append(one / two)
        what = f"two cores against one, {circuit.n_neurons:,} neurons"
        note = f"{trials} trials; the same spikes; {min(ratios):.2f} to {max(ratios):.2f}"
        yield Result(what, float(np.median(ratios)), "×", at_least=1.8, note=note)


def linearity(quick: bool) -> Iterator[Result]:
    """The power of the size with which the time grows, between sizes where fixed costs no longer dominate."""
    small, most = sized_circuit("small"), 4 if quick else 16
    plan_for_a_second(small, 1)
    by_states = [npl.planning_circuit(random_task(n, 3, 4, 4), neurons=100) for n in (6, 12, 40)]
    by_pool_size = [npl.planning_circuit(small.task, neurons=500 * times) for times in (1, most // 2, most)]
    series = {
        "trials": [(50 * times, small, 50 * times) for times in (1, most // 2, most)],
        "neurons, by adding pools": [(each.n_neurons, each, 4) for each in by_states[: 2 if quick else 3]],
        "neurons, by growing pools": [(each.n_neurons, each, 4) for each in by_pool_size],
    }
    for name, points in series.items():
        sizes = [size for size, *_ in points]
        seconds = [timed(partial(plan_for_a_second, *point[1:]), repeats=3)[0] for point in points]
        power = np.polyfit(np.log(sizes), np.log(seconds), 1)[0]
        note = "; ".join(f"{size:,}: {each:.2f} s" for size, each in zip(sizes, seconds, strict=True))
        yield Result(f"the power with which time grows with {name}", power, "", at_most=1.1, note=note)


def million(quick: bool) -> Iterator[Result]:
    compiling, circuit = timed(partial(sized_circuit, "large" if quick else "million"), repeats=1)
    running, _ = timed(partial(plan_for_a_second, circuit, 1, record=npl.Record()), repeats=1)
    what, note = f"{circuit.n_neurons:,} neurons", f"compiling {compiling:.1f} s, running {running:.1f} s"
    yield Result(f"{what}: compile, and plan for a second", compiling + running, "s", at_most=10, note=note)
    yield Result(f"{what}: peak memory", peak_gigabytes(), "GB", at_most=2)
