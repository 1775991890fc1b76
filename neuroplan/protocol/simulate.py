"""`simulate`: check the arguments, set the circuit's agent in its world, and run the trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from os import PathLike
from platform import python_version
from secrets import randbits
from typing import Any, Literal

import numpy as np

from neuroplan._version import __version__
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.interventions import Intervention
from neuroplan.circuit.network import Connectivity, Network
from neuroplan.circuit.neuron import DEFAULT_DT
from neuroplan.engines import engine_named
from neuroplan.engines.base import Engine
from neuroplan.errors import NeuroplanError, require_count, require_number
from neuroplan.protocol import runner
from neuroplan.protocol.agent import Agent, Run
from neuroplan.protocol.log import Log
from neuroplan.protocol.machine import usable_cores
from neuroplan.protocol.settings import FallingBound, Record, Replay
from neuroplan.protocol.triggers import triggers_for
from neuroplan.recording.recording import Recording
from neuroplan.tasks.conditions import Conditions, as_table
from neuroplan.tasks.timing import Timing
from neuroplan.tasks.worlds import world_for
from neuroplan.tasks.worlds.base import Session
from neuroplan.tasks.worlds.timeline import Timeline

DEFAULT_TRIALS = 100
MOST_TRIALS = 2_000_000
_version_of = cache(version)
_SOONEST_DEADLINE = 0.02
"""Before this the response pools have hardly fired, so no action leads."""


def simulate(
    circuit: Circuit | Network,
    trials: int = DEFAULT_TRIALS,
    *,
    engine: str | type[Engine] = "spiking",
    seed: int | None = None,
    duration: float | None = None,
    iterations: int | None = None,
    threshold: float | FallingBound | None = FallingBound(),  # noqa: B008
    deadline: float | None = None,
    dt: float = DEFAULT_DT,
    conditions: Conditions | Replay | None = None,
    interventions: Intervention | Sequence[Intervention] = (),
    record: Record | int | Literal["all"] = Record(),  # noqa: B008
    connectivity: Connectivity | None = None,
    workers: int | None = None,
    runs: int = 1,
    noise: bool = False,
    utility_noise: float = 0.0,
    timing: Timing | Mapping[str, Any] | None = None,
    strict: bool = True,
    progress: Callable[[int], Any] | None = None,
    forecast: Callable[[runner.Cost], Any] | None = None,
    scratch: str | PathLike[str] | None = None,
) -> Recording:
    """Run a circuit for some trials.

    Args:
        engine: "spiking", "network", "rate" or "messages"; or "brian2" or "brian2-network", which check the first two.
        seed: by default a new one, which the recording keeps.
        duration: the most seconds for each decision. A trial that has made none by then has no choice.
        iterations: the same, on `messages`, where an iteration counts as 0.1 s.
        threshold: the share of the premotor activity at which an action is taken. A number is a fixed bound.
            With None the circuit plans for `duration`, and takes no action.
        deadline: seconds after which the leading action is forced.
        dt: the membranes' time step, in seconds.
        interventions: lesions, stimulation and clamps.
        conditions: a table of per-trial inputs, such as offers. A shorter table is repeated.
        record: a `Record`, or just how many neurons of each pool to take spikes from.
        connectivity: how `network` wires single neurons. A `Network`, given as the circuit, brings its own.
        workers: threads; by default one per core. Results do not depend on it.
        runs: independent agents, each of which does all the trials. Learners run side by side.
        noise: give `messages` binomial noise, or `rate` the noise of its pool size. Spikes are always noisy.
        utility_noise: the variance of random utility, drawn anew every 0.1 s (the paper's is 0.3).
        timing: a `Timing` replaces the task's own, and a mapping changes the delays that it lists.
        strict: False lets a task run on pools too small for its depth, to study the errors.
        progress: called with the number of trials just finished, from any thread.
        forecast: called before the first trial, with an estimate of the run's time, memory and size.
        scratch: the folder to which a long run streams; by default the system's temporary one.
    """
    if isinstance(circuit, Network):
        if connectivity is not None:
            raise NeuroplanError(
                "a network is wired already; give its circuit to wire it with another connectivity"
            )
        connectivity, circuit = circuit.connectivity, circuit.circuit
    if not isinstance(circuit, Circuit):
        raise NeuroplanError(
            f"simulate takes a Circuit, such as planning_circuit makes, not {type(circuit).__name__}"
        )
    kind = engine_named(engine).wired(connectivity)
    trials, runs = require_count("trials", trials), require_count("runs", runs)
    require_count("trials × runs", trials * runs, most=MOST_TRIALS)
    seed = randbits(32) if seed is None else require_count("seed", seed, least=0)
    if threshold is not None and not isinstance(threshold, FallingBound):
        threshold = require_number("threshold", threshold, above=0, most=1)
    duration, deadline = _times(kind, dt, duration, iterations, deadline, acting=threshold is not None)
    interventions = _listed_interventions(interventions)
    agent_class: type[Agent] = circuit.agent or Agent
    replay = conditions if isinstance(conditions, Replay) else None
    session = Session(
        trials=trials,
        runs=runs,
        table=replay.trials if replay else None if conditions is None else as_table(conditions),  # type: ignore[arg-type]
        recorded=replay is not None,
        imposes_times=replay is not None and not replay.own_time,
        seed=seed,
        timing=timing,
        duration=duration,
        acting=threshold is not None,
        usual_delays=agent_class.usual_delays(circuit) if kind.continuous else {},
        read_elsewhere=[
            *agent_class.inputs(circuit),
            *(name for each in interventions for name in each.columns),
        ],
    )
    world = world_for(circuit.task, session)
    timeline, log = Timeline(world), Log(world.size)
    log.open(timeline, replay.events if replay else (), kind.tick_for(dt))
    run = Run(
        circuit=circuit,
        world=world,
        log=log,
        tick=kind.tick_for(dt),
        continuous=kind.continuous,
        threshold=threshold,
        duration=duration,
        deadline=deadline,
        utility_noise=require_number("utility_noise", utility_noise, least=0),
        noise=bool(noise or kind.spikes),
        strict=strict,
        hindsight=bool(replay and replay.hindsight),
        until=replay.until if replay else np.inf,
        notes_weights=isinstance(record, Record) and record.weights,
    )
    job = runner.Job(
        engine=kind,
        dt=dt,
        triggers=triggers_for(interventions, timeline, log),
        record=record if isinstance(record, Record) else Record(neurons=record),
        workers=usable_cores() if workers is None else require_count("workers", workers, most=1024),
        until=run.until,
        scratch=scratch,
        progress=progress,
        forecast=forecast,
    )
    agent = agent_class(run)
    metadata = {
        "simulated": True,
        "task": circuit.task.describe() if circuit.task else None,
        "circuit": circuit.describe(),
        "protocol": {
            "engine": engine if isinstance(engine, str) else engine.__name__,
            "trials": trials,
            "runs": runs,
            "dt": dt if kind.continuous else None,
            "noise": run.noise,
            **({"connectivity": vars(kind.connectivity)} if kind.connectivity else {}),
            "deadline": deadline,
            "utility_noise": run.utility_noise,
            "interventions": [
                each.intervention.describe() | {"column": each.column} for each in job.triggers
            ],
            "timing": vars(world.timing),
            "until": job.until if np.isfinite(job.until) else None,
            **agent.parameters,
        },
        "seed": seed,
        "versions": {
            "neuroplan": __version__,
            "python": python_version(),
            **{
                name: _version_of(name)
                for name in ("numpy", "brian2" if str(engine).startswith("brian2") else "numba")
            },
        },
    }
    try:
        if circuit.parameters.get("cells") and kind.spikes and job.record.neurons and not kind.connectivity:
            from neuroplan.protocol.cell_spikes import recording_cells

            return recording_cells(
                lambda record: runner.run(agent, timeline, replace(job, record=record), metadata),
                job.record,
                circuit,
                world.generator("cells"),
            )
        return runner.run(agent, timeline, job, metadata)
    except MemoryError:
        raise NeuroplanError(
            "the run does not fit in memory; record less, or run fewer trials or workers"
        ) from None


def _times(
    engine: type[Engine],
    dt: float,
    duration: float | None,
    iterations: int | None,
    deadline: float | None,
    acting: bool,
) -> tuple[float | None, float | None]:
    tick = engine.tick_for(dt)
    if iterations is not None:
        if engine.continuous or duration is not None:
            raise NeuroplanError("iterations is for the messages engine, in place of duration")
        duration = require_count("iterations", iterations) * tick
    if duration is not None:
        duration = require_number("duration", duration, least=tick)
    if deadline is not None:
        deadline = require_number("deadline", deadline, least=max(tick, _SOONEST_DEADLINE))
        if not acting:
            raise NeuroplanError(
                "a deadline forces an action, but threshold=None takes none; use threshold=1"
            )
        if duration is not None and duration < deadline:
            raise NeuroplanError(f"the deadline, {deadline:g} s, comes after the duration, {duration:g} s")
    return duration, deadline


def _listed_interventions(given: Intervention | Sequence[Intervention]) -> tuple[Intervention, ...]:
    interventions = tuple(given) if isinstance(given, list | tuple) else (given,)
    for each in interventions:
        if not isinstance(each, Intervention):
            raise NeuroplanError(f"interventions must be a Lesion, Stimulate or Clamp, not {each!r}")
    return interventions
