"""Every other feature through the library, on a small and a large input, with default settings on all cores."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import neuroplan as npl
from benchmarks.inputs import random_task, sized_circuit
from benchmarks.measure import Result, timed
from neuroplan.circuit.arithmetic import ARITHMETICS


def _seconds(what: str, work: Callable[[], Any]) -> Result:
    """The median of up to three calls, so that it leaves out what only the first call loads."""
    return Result(what, timed(work, repeats=3)[0], "s")


def _trial_rate(what: str, circuit: npl.Circuit, trials: int, **options: Any) -> Result:
    npl.simulate(circuit, 1, seed=1, **options)
    seconds, recording = timed(partial(npl.simulate, circuit, trials, seed=1, **options), repeats=3)
    total = len(recording.trials)
    return Result(
        f"{what}, {len(circuit.pools):,} pools", total / seconds, "trials/s", note=f"{total:,} trials"
    )


def warm_up(quick: bool) -> Iterator[Result]:
    """Fill Numba's cache, so that no other benchmark pays for compiling a kernel."""
    npl.simulate(sized_circuit("small"), 1)
    npl.plan(random_task(2, 2, 1), 1)
    npl.infer(npl.tasks.limited_offer(), agents=1)
    yield from ()


def engines(quick: bool) -> Iterator[Result]:
    for size, trials in (("small", 100), ("large", 4))[: 1 if quick else 2]:
        for arithmetic in ARITHMETICS:
            seconds, circuit = timed(partial(sized_circuit, size, arithmetic=arithmetic), repeats=3)
            yield Result(f"compile, {arithmetic}, {len(circuit.pools):,} pools", seconds, "s")
            for engine in ("spiking", "rate", "messages"):
                count = trials if engine == "spiking" else 5 * trials
                yield _trial_rate(f"{engine}, {arithmetic}", circuit, count, engine=engine, strict=False)
    game = npl.tasks.limited_offer()
    yield _seconds("compile, inference circuit", partial(npl.inference_circuit, game))
    for engine in ("spiking", "rate", "messages"):
        yield _trial_rate(f"{engine}, inference circuit", npl.inference_circuit(game), 20, engine=engine)


def learning(quick: bool) -> Iterator[Result]:
    for task in (npl.tasks.bandit(), npl.tasks.two_step()):
        circuit = npl.planning_circuit(task)
        for runs in (1,) if quick else (1, 16):
            yield _trial_rate(
                f"{task.name} with learning, agents: {runs}", circuit, 10 if runs > 1 else 40, runs=runs
            )


def analysis(quick: bool) -> Iterator[Result]:
    """A second simulation stands in for the recorded cells, so that no data are needed."""
    circuit = npl.planning_circuit(npl.tasks.juice_choice())
    model = npl.simulate(circuit, 180, seed=1)
    for trials, neurons in ((180, 1), (720, 8))[: 1 if quick else 2]:
        cells = npl.simulate(circuit, trials, seed=2, record=neurons)
        size = f"{trials} trials, {len(cells.units)} units, {len(cells.spike_times) / 1e6:.1f} million spikes"
        with TemporaryDirectory() as folder:
            path = Path(folder, "recording.nwb")
            yield _seconds(f"save, {size}", partial(cells.save, path, overwrite=True))
            yield _seconds(f"load, {size}", partial(npl.load, path))
        yield _seconds(f"tuning, {size}", partial(npl.tuning, cells, ["offer_a", "offer_b"]))
        yield _seconds(f"classify, {size}", partial(npl.classify, cells, "economic"))
        yield _seconds(f"compare, {size}", partial(npl.compare, model, cells, region="OFC"))
        yield _seconds(f"replay, {trials} trials", partial(npl.replay, circuit, cells, seed=1))
