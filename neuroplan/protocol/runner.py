"""Share a run's trials among threads, after checking that they fit in memory."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from copy import copy
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from neuroplan.engines.base import SEED_WORDS, Engine
from neuroplan.errors import NeuroplanError
from neuroplan.protocol.agent import Agent
from neuroplan.protocol.batch import Batch, Preparation
from neuroplan.protocol.machine import usable_memory
from neuroplan.protocol.recorder import Piece, Recorder, chosen_pools, probes_for
from neuroplan.protocol.settings import Record
from neuroplan.protocol.store import Store
from neuroplan.protocol.synapses import Synapses
from neuroplan.protocol.trial import Trial
from neuroplan.protocol.triggers import Trigger
from neuroplan.recording.recording import Recording
from neuroplan.tasks.worlds.timeline import Timeline

MOST_STEPS_PER_TRIAL = 1 << 29
_BATCH_BYTES = 50e6
# A fraction of a second: long enough to hide the cost of Python, and short enough for progress.
_BATCH_NEURON_STEPS = 6e8
_NEURON_STEPS_PER_SECOND = 3e9
_TYPICAL_DRIVE = 0.4


@dataclass(frozen=True)
class Cost:
    """What a run will take, to within a factor of about three."""

    seconds: float
    """On the clock, with all its workers."""
    memory: float
    """In bytes, while it runs."""
    recording: float
    """The recording's size, in bytes."""


@dataclass(frozen=True)
class Job:
    """The checked arguments of `simulate` that bear on how the trials are run."""

    engine: type[Engine]
    dt: float
    triggers: Sequence[Trigger]
    record: Record
    workers: int
    until: float
    """Seconds after the onset at which every trial is cut off."""
    scratch: str | os.PathLike[str] | None
    progress: Callable[[int], Any] | None
    forecast: Callable[[Cost], Any] | None


def run(agent: Agent, timeline: Timeline, job: Job, metadata: dict[str, Any]) -> Recording:
    circuit, world, tick = agent.circuit, agent.world, agent.run.tick
    longest, typical = _lengths(agent, timeline, job.until)
    if 2 * longest / tick > MOST_STEPS_PER_TRIAL:
        raise NeuroplanError(f"a trial could last {longest:,.0f} s, too long for this dt; shorten `duration`")
    rewired = job.engine.rewired(circuit)
    probes = probes_for(rewired, job.record, job.engine, tick)
    bins_per_second = 1 / (probes.ticks_per_bin * tick) if probes.ticks_per_bin else 0
    spikes_per_second = probes.neurons.sum() * circuit.neuron.peak_rate * _TYPICAL_DRIVE
    kept_per_second = 8 * spikes_per_second + 4 * bins_per_second * len(chosen_pools(rewired, job.record))
    working = (
        job.engine.cost(circuit)[1]
        + (16 * spikes_per_second + 8 * bins_per_second * len(circuit.pools)) * typical
    )
    workers = _workers_that_fit(job.workers if job.engine.parallel else 1, working)
    if job.forecast:
        side_by_side = min(workers, world.session.runs if agent.learns else world.size)
        seconds = world.size * typical / tick * job.engine.cost(circuit)[0] / _NEURON_STEPS_PER_SECOND
        job.forecast(
            Cost(seconds / side_by_side, working * side_by_side, kept_per_second * typical * world.size)
        )
    store = Store(job.scratch, kept_per_second * typical * world.size)

    with closing(store), closing(job.engine(circuit, job.dt, agent.run.noise, probes)) as engine:
        preparation = Preparation(engine, agent.rest_slots, job.triggers, timeline.onset, longest)
        recorder = Recorder(preparation, job.record, store)
        seeds = world.generator("neurons").integers(1 << 32, size=(world.size, SEED_WORDS), dtype=np.uint32)
        length = world.session.trials if agent.learns else 1

        def play(subjects: range) -> list[Piece]:
            """A subject has one trial, or a whole run if it learns."""
            own, pieces = copy(agent), []
            own.synapses = Synapses(circuit, len(subjects))
            own.reset(len(subjects))
            for number in range(length):
                trials = np.array(subjects) * length + number
                batch = Batch(preparation, trials, seeds[trials])
                Trial(own, timeline, batch).play()
                pieces.append(recorder.take(batch))
                if job.progress:
                    job.progress(len(trials))
            return pieces

        subjects = range(world.size // length)
        work = typical / tick * preparation.work_per_tick
        most = max(1, int(min(_BATCH_BYTES / working, _BATCH_NEURON_STEPS / work)))
        if engine.fixed_batch:
            size = max(1, min(engine.fixed_batch, 200_000 // len(circuit.pools)))
        else:
            rounds = ceil(len(subjects) / (workers * most))
            size = ceil(len(subjects) / (workers * rounds))
        threads = ThreadPoolExecutor(workers)
        try:
            futures = [threads.submit(play, subjects[first : first + size]) for first in subjects[::size]]
            pieces = [piece for future in as_completed(futures) for piece in future.result()]
        finally:
            preparation.stop.set()
            threads.shutdown(cancel_futures=True)
        return recorder.finish(pieces, agent, metadata)


def _lengths(agent: Agent, timeline: Timeline, until: float) -> tuple[float, float]:
    """The most seconds that a trial can last, and about how many it does."""
    world, cut_off = agent.world, timeline.onset + until
    longest = timeline.length(agent.patience, world.steps).max() + agent.overtime
    typical = timeline.length(min(agent.patience, agent.typical_decision), world.usual_steps)
    if world.acting:
        # Each event is rounded to the engine's tick, so leave room for that.
        longest += (world.steps + 2) * (2 * agent.latency + 3 * agent.run.tick)
    return min(longest, cut_off), min(typical.mean() if world.acting else longest, cut_off)


def _workers_that_fit(workers: int, bytes_per_trial: float) -> int:
    available = usable_memory()
    if bytes_per_trial > available:
        raise NeuroplanError(
            f"one trial needs about {bytes_per_trial / 1e9:,.1f} GB, and {available / 1e9:.1f} GB of memory is free; "
            "record fewer neurons, use a wider bin, or shorten `duration`"
        )
    return min(workers, int(available // bytes_per_trial))
