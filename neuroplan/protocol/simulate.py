"""`simulate`: check the arguments, choose the script for the circuit, and run it."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from os import PathLike
from platform import python_version
from secrets import randbits
from typing import Any, Literal

import numpy as np

from neuroplan._version import __version__
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.interventions import Intervention
from neuroplan.circuit.neuron import DEFAULT_DT
from neuroplan.engines import engine_named
from neuroplan.engines.base import Engine
from neuroplan.errors import NeuroplanError, require_count, require_number
from neuroplan.protocol import runner
from neuroplan.protocol.game_script import GameScript
from neuroplan.protocol.planning_script import PlanningScript
from neuroplan.protocol.script import Request, Script, SlotScript
from neuroplan.protocol.settings import FallingBound, Record
from neuroplan.recording.recording import Recording
from neuroplan.tasks.conditions import Conditions, as_table
from neuroplan.tasks.game import Game
from neuroplan.tasks.settings import Timing
from neuroplan.tasks.task import Task

DEFAULT_TRIALS = 100
MOST_TRIALS = 2_000_000
MOST_POLICY_BYTES = 4e9
_SOONEST_DEADLINE = 0.02
"""Before this the response pools have hardly fired, so no action leads."""


def script_for(request: Request) -> Script:
    task = request.circuit.task
    if isinstance(task, Task):
        return PlanningScript(request, task)
    if isinstance(task, Game):
        return GameScript(request, task)
    return SlotScript(request)


def simulate(
    circuit: Circuit,
    trials: int = DEFAULT_TRIALS,
    *,
    engine: str | type[Engine] = "spiking",
    seed: int | None = None,
    duration: float | None = None,
    iterations: int | None = None,
    threshold: float | FallingBound | None = FallingBound(),  # noqa: B008
    deadline: float | None = None,
    dt: float = DEFAULT_DT,
    conditions: Conditions | None = None,
    interventions: Intervention | Sequence[Intervention] = (),
    record: Record | int | Literal["all"] = Record(),  # noqa: B008
    workers: int | None = None,
    runs: int = 1,
    noise: bool = False,
    utility_noise: float = 0.0,
    timing: Timing | None = None,
    strict: bool = True,
    progress: Callable[[int], Any] | None = None,
    scratch: str | PathLike[str] | None = None,
    script: Callable[[Request], Script] = script_for,
) -> Recording:
    """Run a circuit for some trials.

    Args:
        engine: "spiking", "brian2", "rate" or "messages".
        seed: by default a new one, which the recording keeps.
        duration: the most seconds for each decision. A trial that has made none by then has no choice.
        iterations: the same, on `messages`, where an iteration counts as 0.1 s.
        threshold: the share of the premotor activity at which an action is taken. A number is a fixed bound.
            With None the circuit plans for `duration`, and takes no action.
        deadline: seconds after which the leading action is forced.
        conditions: a table of per-trial inputs, such as offers. A shorter table is repeated.
        record: a `Record`, or just how many neurons of each pool to take spikes from.
        workers: threads; by default one per core. Results do not depend on it.
        runs: independent agents, each of which does all the trials. Learners run side by side.
        noise: give `messages` binomial noise, or `rate` the noise of its pool size. Spikes are always noisy.
        utility_noise: the variance of random utility, drawn anew every 0.1 s (the paper's is 0.3).
        timing: replaces the task's own.
        strict: False lets a task run on pools too small for its depth, to study the errors.
        progress: called with the number of trials just finished, from any thread.
        scratch: the folder to which a long run streams; by default the system's temporary one.
        script: makes the `Script` that says what happens in a trial, for protocols of your own.
    """
    if not isinstance(circuit, Circuit):
        raise NeuroplanError(
            f"simulate takes a Circuit, such as planning_circuit makes, not {type(circuit).__name__}"
        )
    kind = engine_named(engine)
    trials, runs = require_count("trials", trials), require_count("runs", runs)
    require_count("trials × runs", trials * runs, most=MOST_TRIALS)
    seed = randbits(32) if seed is None else require_count("seed", seed, least=0)
    task_seed, noise_seed = np.random.SeedSequence(seed).spawn(2)
    if threshold is not None and not isinstance(threshold, FallingBound):
        threshold = require_number("threshold", threshold, above=0, most=1)
    duration, deadline = _times(kind, dt, duration, iterations, deadline, acting=threshold is not None)
    if isinstance(circuit.task, Task):
        _check_policy_size(circuit.task, trials * runs)

    request = Request(
        circuit=circuit,
        trials=trials,
        runs=runs,
        conditions=None if conditions is None else as_table(conditions),
        threshold=threshold,
        duration=duration,
        deadline=deadline,
        timing=timing,
        utility_noise=require_number("utility_noise", utility_noise, least=0),
        continuous=kind.continuous,
        checks_depth=bool(strict and threshold is not None and (kind.spikes or noise)),
        seed=task_seed,
    )
    job = runner.Job(
        engine=kind,
        dt=dt,
        noise=bool(noise),
        interventions=_checked_interventions(interventions, trials),
        record=record if isinstance(record, Record) else Record(neurons=record),
        workers=runner.usable_cores() if workers is None else require_count("workers", workers, most=1024),
        seed=noise_seed,
        scratch=scratch,
        progress=progress,
    )
    plot = script(request)
    metadata = {
        "simulated": True,
        "task": circuit.task.describe() if circuit.task else None,
        "circuit": circuit.describe(),
        "protocol": {
            "engine": engine if isinstance(engine, str) else engine.__name__,
            "trials": trials,
            "runs": runs,
            "dt": dt if kind.continuous else None,
            "noise": job.noise or kind.spikes,
            "deadline": deadline,
            "utility_noise": request.utility_noise,
            "interventions": [each.describe() for each in job.interventions],
            **plot.parameters,
        },
        "seed": seed,
        "versions": {
            "neuroplan": __version__,
            "python": python_version(),
            **{name: version(name) for name in ("numpy", "brian2" if engine == "brian2" else "numba")},
        },
    }
    return runner.run(plot, request, job, metadata)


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


def _check_policy_size(task: Task, trials: int) -> None:
    if (size := 8 * trials * task.horizon * task.prior.size) > MOST_POLICY_BYTES:
        raise NeuroplanError(
            f"the policies of {trials:,} trials would take {size / 1e9:,.0f} GB, over the limit of "
            f"{MOST_POLICY_BYTES / 1e9:.0f} GB; run fewer trials at a time"
        )


def _checked_interventions(
    given: Intervention | Sequence[Intervention], trials: int
) -> tuple[Intervention, ...]:
    interventions = tuple(given) if isinstance(given, list | tuple) else (given,)
    for each in interventions:
        if not isinstance(each, Intervention):
            raise NeuroplanError(f"interventions must be a Lesion, Stimulate or Clamp, not {each!r}")
        if each.trials and max(each.trials) >= trials:
            raise NeuroplanError(
                f"{each.kind}: there is no trial {max(each.trials)}; they run from 0 to {trials - 1}"
            )
    return interventions
