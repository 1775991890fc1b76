"""`fit`: a planning circuit's parameters, from choices and response times."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from secrets import randbits
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Circuit
from neuroplan.errors import NeuroplanError, require_count, require_name
from neuroplan.protocol.settings import FallingBound
from neuroplan.recording import Recording
from neuroplan.stats.arrays import Floats
from neuroplan.stats.sessions import named_sessions
from neuroplan.tasks.task import Task

from .likelihood import Choices, Likelihood, read_choices
from .model import OUTSIDE_THE_CIRCUIT, Family, Free, checked_ranges
from .search import explore

Behaviour = Recording | pd.DataFrame | Iterable[Recording | pd.DataFrame]

DEFAULT_SIMULATIONS = 100_000
_TRIALS_PER_CIRCUIT = 500
_TRAINING_STEPS_PER_TRIAL = 0.1
_ROUNDS = ((0.4, 60), (0.6, 180))
"""Each round's share of the simulations, and the length of its search."""
_WIDENING = 1.5
_LEAST_SPREAD = 0.05
_NEAR_A_LIMIT = 0.01


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fit:
    """What `fit` found. Methods that take a `session` need none if there is only one.

    Attributes:
        parameters: A row per session and parameter: the most likely `estimate`, its 95% posterior interval
            from `low` to `high`, and whether it lies `at_limit` of its range.
        sessions: Each session's `trials` and `log_likelihood`, in nats with times in seconds.
        seed: Gives the same fit again.
    """

    parameters: pd.DataFrame
    sessions: pd.DataFrame
    seed: int
    _likelihood: Likelihood
    _points: Mapping[str, Floats]

    def _point(self, session: str | None) -> Floats:
        names = list(self._points)
        if session is None and len(names) > 1:
            raise NeuroplanError(f"this fit has {len(names)} sessions; name one, such as {names[0]!r}")
        return self._points[names[0 if session is None else require_name("session", session, names, "fit")]]

    @property
    def lapses_until(self) -> float | None:
        """A lapse's response time is uniform up to so many seconds. None if only choices were fitted."""
        return self._likelihood.lapses_until

    def values(self, session: str | None = None) -> dict[str, float]:
        """The estimates, by name."""
        values = self._likelihood.family.values(self._point(session))
        return {name: float(value) for name, value in values.items()}

    def circuit(self, session: str | None = None) -> Circuit:
        """The fitted circuit, for any engine. Simulate it with `threshold=fit.bound()`."""
        return self._likelihood.family.circuit(self.values(session))

    def bound(self, session: str | None = None) -> float | FallingBound:
        return self._likelihood.family.bound(self.values(session))

    def log_likelihood(self, behaviour: Behaviour) -> pd.DataFrame:
        """`trials` and `log_likelihood` of other trials of the same sessions, under their estimates."""
        rows = {}
        for name, choices in _sessions(
            self._likelihood.family.task, behaviour, self._likelihood.timed
        ).items():
            point = self._point(name if len(self._points) > 1 else None)
            rows[name] = len(choices.actions), self._likelihood.of(choices)(point[None])[0]
        return _by_session(rows)

    def predict(
        self, conditions: pd.DataFrame, session: str | None = None, *, seed: int | None = None, **options: Any
    ) -> pd.DataFrame:
        """The table with the fitted circuit's own `choice` and `rt`, lapses and non-decision time included."""
        return self._likelihood.predict(self.values(session), conditions, seed, **options)

    def __repr__(self) -> str:
        return self.parameters.to_string(index=False, float_format="{:.3g}".format, max_rows=60)

    def _repr_html_(self) -> str:
        return self.parameters.to_html(index=False, float_format="{:.3g}".format, max_rows=24, border=0)


def fit(
    task: Task,
    behaviour: Behaviour,
    *,
    free: Free | None = None,
    circuit: Mapping[str, Any] | None = None,
    times: bool | None = None,
    simulations: int = DEFAULT_SIMULATIONS,
    seed: int | None = None,
    progress: Callable[[int], Any] | None = None,
    **options: Any,
) -> Fit:
    """Fit the first choice of each trial, and its response time, with parameters for each session.

    The likelihood is learned from trials of the noisy rate circuit: first over the whole ranges, and then
    near the parameters that suit the data. All sessions share those trials.

    Args:
        behaviour: recordings, or tables of trials, with the task's conditions, `choice` and perhaps `rt`.
        free: names of parameters, or their (lowest, highest) by name; docs/fitting.md lists them.
        circuit: arguments of `planning_circuit`, for what is not free.
        times: whether to fit `rt`. By default, if there is any.
        simulations: how many trials to simulate.
        progress: called with the number of trials just simulated.
        options: arguments of `simulate`, such as `engine`, `threshold`, `deadline`, `interventions` and `workers`.
    """
    if not isinstance(task, Task):
        raise NeuroplanError(f"fit takes a Task, and builds its circuits itself; not {type(task).__name__}")
    if task.learning:
        raise NeuroplanError(f"fit: {task.name!r} is learned, and fit takes trials to be independent")
    for name in {"trials", "runs", "conditions", "record", "script"}.intersection(options):
        raise NeuroplanError(f"fit takes no {name!r}")
    if options.get("threshold", 0) is None:
        raise NeuroplanError("fit: with threshold=None the circuit makes no choice")
    simulations = require_count("simulations", simulations, least=2_500, most=5_000_000)
    seed = randbits(32) if seed is None else require_count("seed", seed, least=0)
    sessions = _sessions(task, behaviour, times)
    conditions = pd.concat([each.conditions for each in sessions.values()], ignore_index=True)
    timed = all(each.times is not None for each in sessions.values())
    fixed = dict(circuit or {})
    family = Family(task, conditions, checked_ranges(task, free, timed, fixed), fixed, options)
    rng = np.random.default_rng(seed)
    likelihood = Likelihood.untrained(family, list(sessions.values()), rng)

    found: dict[str, tuple[Floats, Floats]] = {}
    examples = []
    for share, steps in _ROUNDS:
        for point in _design(
            found, round(share * simulations / _TRIALS_PER_CIRCUIT), len(family.ranges), rng
        ):
            examples.append(likelihood.examples(point, _TRIALS_PER_CIRCUIT, rng))
            if progress:
                progress(_TRIALS_PER_CIRCUIT)
        inputs, responses, log_times = map(np.concatenate, zip(*examples, strict=True))
        training = round(len(inputs) * _TRAINING_STEPS_PER_TRIAL)
        likelihood = replace(
            likelihood, density=likelihood.density.trained(inputs, responses, log_times, training, rng)
        )
        search = partial(explore, axes=len(family.ranges), steps=steps, rng=rng)
        found = {name: search(likelihood.of(choices)) for name, choices in sessions.items()}

    points = {name: best for name, (best, _) in found.items()}
    heights = {
        name: (len(choices.actions), likelihood.of(choices)(points[name][None])[0])
        for name, choices in sessions.items()
    }
    parameters = pd.concat({name: _summary(family, *each) for name, each in found.items()})
    return Fit(
        parameters=parameters.rename_axis(["session", "parameter"]).reset_index(),
        sessions=_by_session(heights),
        seed=seed,
        _likelihood=likelihood,
        _points=points,
    )


def _sessions(task: Task, behaviour: Behaviour, times: bool | None) -> dict[str, Choices]:
    many = isinstance(behaviour, Iterable) and not isinstance(behaviour, pd.DataFrame | str)
    given: list[Any] = list(behaviour) if many else [behaviour]  # type: ignore[arg-type]
    recordings = [Recording(trials=each) if isinstance(each, pd.DataFrame) else each for each in given]
    tables = {name: each.trials for name, each in named_sessions(recordings, "fit").items()}
    if times is None:
        times = any("rt" in each and each["rt"].notna().any() for each in tables.values())
    return {name: read_choices(task, each, times, f"fit, {name!r}") for name, each in tables.items()}


def _design(
    found: Mapping[str, tuple[Floats, Floats]], count: int, axes: int, rng: np.random.Generator
) -> Floats:
    """Where to simulate: a Latin hypercube at first, and later a little beyond the sessions' posteriors."""
    if not found:
        return np.asarray((rng.random((count, axes)).argsort(axis=0) + rng.random((count, axes))) / count)
    draws = np.array([each for _, each in found.values()])
    widened = draws + (_WIDENING - 1) * (draws - draws.mean(axis=1, keepdims=True))
    points = rng.choice(widened.reshape(-1, axes), count) + rng.normal(0, _LEAST_SPREAD, (count, axes))
    return np.asarray(np.clip(1 - np.abs(1 - np.abs(points)), 0, 1))


def _summary(family: Family, best: Floats, draws: Floats) -> pd.DataFrame:
    # An estimate at a limit of its range lies outside the central 95% of the draws, so stretch them to it.
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    points = np.array([best, np.minimum(low, best), np.maximum(high, best)])
    table = pd.DataFrame(family.values(points), ["estimate", "low", "high"]).T
    is_natural = np.array(
        [name in OUTSIDE_THE_CIRCUIT and low == 0 for name, (low, _) in family.ranges.items()]
    )
    return table.assign(at_limit=(best > 1 - _NEAR_A_LIMIT) | ((best < _NEAR_A_LIMIT) & ~is_natural))


def _by_session(rows: Mapping[str, tuple[int, float]]) -> pd.DataFrame:
    return pd.DataFrame(rows.values(), pd.Index(rows, name="session"), ["trials", "log_likelihood"])
