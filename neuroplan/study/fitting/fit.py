"""`fit`: an experiment's parameters, from choices and response times."""

from collections.abc import Callable, Mapping
from secrets import randbits
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_count
from neuroplan.models.planning.builder import planning_circuit
from neuroplan.protocol.machine import usable_cores
from neuroplan.recording.files import AnyPath
from neuroplan.study.experiment import Experiment, TaskSource, as_experiment

from .catalogue import Free, planning_parameters
from .choices import Behaviour, Choices
from .estimation import Progress, estimate_all
from .evidence import distinct
from .family import Family, as_fitted, conditions_in
from .groups import grouped, read_sessions
from .model import CircuitModel
from .planning import PlanningModel, first_round, has_free_times
from .reduction import Circuits
from .replayed import ReplayedModel
from .result import Fit
from .saving import by_name
from .teaching import teaching_noise

_FIRST_ROUND = 6_000
_SECOND_ROUND = (5_000, 24_000)
_PER_CHOICE = 6
"""The second round simulates so many trials for each one of the largest group, within its limits. All groups share
its error, so it also has two for each of their choices."""
_MOST_NEARBY = 40
"""It lies near the estimates of so many groups."""
_FEW_CHOICES = 1_500
"""A learner's fit to fewer than this is far less certain than the first round, and so needs no second.
It also frees fewer parameters."""
_LAPSES_OUTLAST = 1.5
"""A lapse's time is uniform up to this multiple of the slowest response that was fitted."""
_SET_BY_THE_DATA = ("trials", "runs", "conditions", "record")


def fit(
    task: Experiment | TaskSource | AnyPath,
    behaviour: Behaviour,
    *,
    free: Free | None = None,
    pooled: bool | str = False,
    circuit: Mapping[str, Any] | None = None,
    times: bool | None = None,
    simulations: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: Callable[[float], Any] | None = None,
    **options: Any,
) -> Fit:
    """Fit an experiment's parameters to every free choice, and to the time of each trial's first.

    Args:
        task: a task, a game, an `Experiment`, a model file or a built-in's name.
        behaviour: recordings, or tables of trials, one for each session. Learning restarts in each.
        free: short names or paths of parameters, or their (lowest, highest) by name; docs/fitting.md lists them.
        pooled: True gives one set of parameters for all sessions, and a name such as "subject" one for each value
            of that column or item of metadata. By default each session has its own.
        circuit: arguments of the circuit's builder, for what is not free.
        times: whether to fit `rt` together with the choices; by default, if there is any. In a task with learning
            the default is that times decide only the parameters of timing, and choices all the others.
        simulations: on how many of the circuit's own trials to calibrate the likelihood.
        seed: by default a new one, which the result keeps.
        workers: cores to use; by default all.
        progress: called with the share of the whole job that has just been done.
        options: arguments of `simulate`, such as `engine`, `threshold`, `deadline` and `interventions`.
    """
    seed = randbits(32) if seed is None else require_count("seed", seed, least=0)
    workers = usable_cores() if workers is None else require_count("workers", workers, most=1024)
    if simulations is not None:
        simulations = require_count("simulations", simulations, least=2_500, most=5_000_000)
    experiment = _experiment(task, circuit or {}, options)
    apart = ["subject"] * bool(experiment.task.learning) + ([pooled] if isinstance(pooled, str) else [])
    recordings, sessions = read_sessions(experiment, behaviour, apart)
    members = grouped(recordings, pooled)
    groups = {name: Choices.joined([sessions[each] for each in names]) for name, names in members.items()}
    empty = [name for name, each in groups.items() if not each.count]
    if empty:
        raise NeuroplanError(f"fit, {empty[0]!r}: no trial has a choice between several options")

    tell, rng = Progress(progress), np.random.default_rng(seed)
    model: CircuitModel
    if (
        experiment.builder is planning_circuit
        and experiment.task.horizon
        and experiment.task.observations is None
    ):
        model = _calibrated(experiment, groups, free, times, simulations, workers, rng, tell)
    elif times or simulations:
        raise NeuroplanError(
            "fit: this circuit is fitted by replay, from choices alone; it takes no times or simulations"
        )
    else:
        model = ReplayedModel.of(experiment, free)
    estimates = estimate_all(
        model, groups, rng, workers, tell.stage(1 - tell.done, len(groups)), intervals=True
    )
    return Fit.of(model, estimates, sessions, members, seed, workers)


def _experiment(task: Any, circuit: Mapping[str, Any], options: Mapping[str, Any]) -> Experiment:
    refused = [name for name in _SET_BY_THE_DATA if name in options]
    if refused:
        raise NeuroplanError(f"fit takes no {refused[0]!r}: the animal's trials settle it")
    changes = {f"circuit.{name}": value for name, value in circuit.items()}
    changes |= {name if name == "interventions" else f"run.{name}": value for name, value in options.items()}
    experiment = by_name(as_experiment(task)).changed(changes)
    if experiment.get("run.threshold") is None:
        raise NeuroplanError("fit: with threshold=None the circuit makes no choice")
    return experiment


def _uses_times(experiment: Experiment, groups: Mapping[str, Choices], times: bool | None) -> bool:
    if times is None:
        times = has_free_times(experiment) and any(each.has_times for each in groups.values())
    if not isinstance(times, bool):
        raise NeuroplanError(f"fit: times must be True or False, not {times!r:.40}")
    if times and not has_free_times(experiment):
        raise NeuroplanError(
            "fit: after a go cue, response times say nothing of the decision; give times=False"
        )
    untimed = [name for name, each in groups.items() if times and not each.has_times]
    if untimed:
        raise NeuroplanError(
            f"fit, {untimed[0]!r}: the trials need response times in a column `rt`, or else times=False"
        )
    return times


def _calibrated(
    experiment: Experiment,
    groups: Mapping[str, Choices],
    free: Free | None,
    times: bool | None,
    simulations: int | None,
    workers: int,
    rng: np.random.Generator,
    tell: Progress,
) -> PlanningModel:
    """The likelihood, calibrated across the ranges and then, if the data call for it, near their estimates."""
    if any(each.trials is not None or each.when for each in experiment.run_arguments["interventions"]):
        raise NeuroplanError(
            "fit: an intervention must act on every trial. To fit one kind of trial, keep the others in the table "
            "with `forced` true: a learner then learns from them, but they are not scored"
        )
    timed, every = _uses_times(experiment, groups, times), Choices.joined(list(groups.values()))
    jointly = timed and (times or not experiment.task.learning)
    given_to_builder = list(experiment.circuit_arguments)
    experiment = as_fitted(experiment, every, usual=free is None)
    given = conditions_in(experiment.task, every.table)
    patchy = given.columns[given.isna().any()]
    if len(patchy):
        raise NeuroplanError(f"fit: only some of the sessions have the column {patchy[0]!r}")
    largest = max(each.count for each in groups.values())
    parameters = planning_parameters(
        experiment, every, free, timed, given_to_builder, plenty=largest >= _FEW_CHOICES
    )
    noise = teaching_noise(experiment, [each.key for each in parameters], workers)
    circuits = Circuits(Family(experiment, parameters, distinct(given)[0], noise), workers)
    circuits.family.check_limits()

    if simulations is not None:
        first = max(simulations // 3, 1_250)
        second = simulations - first
    elif experiment.task.learning and not jointly and every.count < _FEW_CHOICES:
        first, second = _FIRST_ROUND, 0
    else:
        first = _FIRST_ROUND
        needed = max(_PER_CHOICE * largest, 2 * every.count * len(every.steps))
        second = int(np.clip(needed, *_SECOND_ROUND))
    examples, calibration = first_round(circuits, first, timed, tell.stage(0.3, first))
    until = _LAPSES_OUTLAST * float(np.nanmax(every.times)) if timed else None
    model = PlanningModel(circuits, jointly, until, calibration)
    if not second:
        return model
    names = list(groups)
    some = {names[at]: groups[names[at]] for at in rng.permutation(len(names))[:_MOST_NEARBY]}
    estimates = estimate_all(model, some, rng, workers, tell.stage(0.1, len(some)), intervals=False)
    rows = pd.DataFrame(given[every.free])
    return model.refined(
        examples, [each.values for each in estimates.values()], rows, second, rng, tell.stage(0.3, second)
    )
