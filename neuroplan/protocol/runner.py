"""Share a run's trials among threads, after checking that they fit in memory."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from math import ceil
from threading import Event
from typing import Any

import numpy as np
import psutil

from neuroplan.circuit.interventions import Intervention
from neuroplan.engines.base import SEED_WORDS, Engine
from neuroplan.errors import NeuroplanError
from neuroplan.protocol.batch import Batch, Rig
from neuroplan.protocol.recorder import Piece, Recorder, chosen_pools, probes_for
from neuroplan.protocol.script import Request, Script
from neuroplan.protocol.settings import Record
from neuroplan.protocol.store import Store
from neuroplan.recording.recording import Recording

MOST_STEPS_PER_TRIAL = 1 << 29
_BATCH_BYTES = 50e6
# A fraction of a second: long enough to hide the cost of Python, and short enough for progress and Ctrl-C.
_BATCH_NEURON_STEPS = 6e8
_TYPICAL_DRIVE = 0.4


@dataclass(frozen=True)
class Job:
    """The checked arguments of `simulate` that bear on how the trials are run."""

    engine: type[Engine]
    dt: float
    noise: bool
    interventions: tuple[Intervention, ...]
    record: Record
    workers: int
    seed: np.random.SeedSequence
    scratch: str | os.PathLike[str] | None
    progress: Callable[[int], Any] | None


def usable_cores() -> int:
    """The cores that this process may use, which a cluster's scheduler can limit."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run(script: Script, request: Request, job: Job, metadata: dict[str, Any]) -> Recording:
    circuit, total = request.circuit, request.trials * request.runs
    tick = job.engine.tick_for(job.dt)
    if 2 * script.longest / tick > MOST_STEPS_PER_TRIAL:
        raise NeuroplanError(
            f"a trial could last {script.longest:,.0f} s, too long for this dt; shorten `duration`"
        )
    probes = probes_for(circuit, job.record, job.engine, tick)
    bins_per_second = 1 / (probes.ticks_per_bin * tick) if probes.ticks_per_bin else 0
    spikes_per_second = probes.neurons.sum() * circuit.neuron.peak_rate * _TYPICAL_DRIVE
    kept_per_second = 8 * spikes_per_second + 4 * bins_per_second * len(chosen_pools(circuit, job.record))
    working = (
        8 * circuit.n_neurons * job.engine.spikes
        + 40 * (len(circuit.synapses.branch) + len(circuit.inputs.branch))
        + (16 * spikes_per_second + 8 * bins_per_second * len(circuit.pools)) * script.typical
    )
    workers = _workers_that_fit(job.workers if job.engine.parallel else 1, working)
    store = Store(job.scratch, kept_per_second * script.typical * total)

    with closing(store), closing(job.engine(circuit, job.dt, job.noise, probes)) as engine:
        rig = Rig(engine, script.rest_slots, job.interventions, script.onset, script.longest)
        recorder, stop = Recorder(rig, script, job.record, store), Event()
        seeds = np.random.default_rng(job.seed).integers(1 << 32, size=(total, SEED_WORDS), dtype=np.uint32)
        length = request.trials if script.in_order else 1

        def play(agents: range) -> list[Piece]:
            """An agent has one trial, or a whole run if trials depend on each other."""
            memory, pieces = script.new_memory(len(agents)), []
            for number in range(length):
                if stop.is_set():
                    break
                trials = np.array(agents) * length + number
                batch = Batch(rig, trials, trials % request.trials, seeds[trials])
                pieces.append(recorder.take(batch, script.play(batch, memory)))
                if job.progress:
                    job.progress(len(trials))
            return pieces

        agents = range(total // length)
        steps = 2 * script.typical / tick * (circuit.n_neurons if engine.spikes else 20 * len(circuit.pools))
        most = max(1, int(min(_BATCH_BYTES / working, _BATCH_NEURON_STEPS / steps)))
        if engine.fixed_batch:
            size = max(1, min(engine.fixed_batch, 200_000 // len(circuit.pools)))
        else:
            rounds = ceil(len(agents) / (workers * most))
            size = ceil(len(agents) / (workers * rounds))
        with ThreadPoolExecutor(workers) as threads:
            try:
                futures = [threads.submit(play, agents[first : first + size]) for first in agents[::size]]
                pieces = [piece for future in as_completed(futures) for piece in future.result()]
            finally:
                stop.set()
        return recorder.finish(pieces, request.runs, metadata)


def _workers_that_fit(workers: int, bytes_per_trial: float) -> int:
    available = psutil.virtual_memory().available
    if bytes_per_trial > available:
        raise NeuroplanError(
            f"one trial needs about {bytes_per_trial / 1e9:,.1f} GB, and {available / 1e9:.1f} GB of memory is free; "
            "record fewer neurons, use a wider bin, or shorten `duration`"
        )
    return min(workers, int(available // bytes_per_trial))
