"""What `fit` found, and what follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Circuit
from neuroplan.errors import NeuroplanError, require_count, require_name
from neuroplan.protocol.settings import FallingBound
from neuroplan.recording import Recording
from neuroplan.recording.files import AnyPath
from neuroplan.study.experiment import Experiment

from .catalogue import RATES
from .choices import Behaviour, Choices
from .contest import Rivals, contest
from .estimation import Estimate, Progress
from .groups import read_sessions
from .model import CircuitModel, with_lapses
from .parameters import as_columns
from .prediction import predict
from .saving import savable
from .summaries import summarise

Trials = Recording | pd.DataFrame

_FREE_TRIALS, _MOST_FREE_RUNS = 8_000, 32


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fit:
    """What `fit` found. Methods that take a `session` need none if there is only one set of parameters."""

    parameters: pd.DataFrame
    """A row per session, or pool of sessions, and parameter: its `estimate`, its 95% interval from `low` to
    `high`, whether it lies `at_limit` of its range, and whether the sampler `converged`."""
    seed: int
    """Gives the same fit again."""
    _model: CircuitModel
    _values: Mapping[str, Mapping[str, float]]
    _sessions: Mapping[str, Choices]
    _members: Mapping[str, Sequence[str]]
    _workers: int

    @classmethod
    def of(
        cls,
        model: CircuitModel,
        estimates: Mapping[str, Estimate],
        sessions: Mapping[str, Choices],
        members: Mapping[str, Sequence[str]],
        seed: int,
        workers: int,
    ) -> Fit:
        rows = [
            {"session": name, **row}
            for name, estimate in estimates.items()
            for row in _summary(model, estimate, sum(sessions[each].count for each in members[name]))
        ]
        values = {name: each.values for name, each in estimates.items()}
        return cls(
            parameters=pd.DataFrame(rows),
            seed=seed,
            _model=model,
            _values=values,
            _sessions=sessions,
            _members=members,
            _workers=workers,
        )

    def _values_for(self, session: str | None) -> Mapping[str, float]:
        """`session` may be a pool's name, or that of a session in it."""
        pools = {each: name for name, names in self._members.items() for each in (name, *names)}
        if session is None and len(self._values) > 1:
            raise NeuroplanError(
                f"this fit has {len(self._values)} sessions; name one, such as {next(iter(pools))!r}"
            )
        if session is not None:
            require_name("session", session, pools, "fit")
        return self._values[pools[session or next(iter(pools))]]

    def _values_of(self, name: str, recording: Recording) -> Mapping[str, float]:
        """Those of the session's own name, or else of its subject."""
        if len(self._values) == 1:
            return self._values_for(None)
        subject = str(recording.metadata.get("subject"))
        return self._values_for(subject if subject in self._values and name not in self._sessions else name)

    def _read(self, trials: Trials, session: str | None) -> tuple[Choices, Mapping[str, float], pd.Index]:
        if not isinstance(trials, Recording | pd.DataFrame):
            raise NeuroplanError(
                f"fit: expected one session's table of trials or Recording, not {type(trials).__name__}"
            )
        recordings, sessions = read_sessions(self._model.experiment, trials)
        ((name, recording),) = recordings.items()
        is_named = session is None and "session" in recording.metadata
        values = self._values_of(name, recording) if is_named else self._values_for(session)
        return sessions[name], values, (trials if isinstance(trials, pd.DataFrame) else trials.trials).index

    @property
    def sessions(self) -> pd.DataFrame:
        """Each session's `trials` with a free choice, and their `log_likelihood` in nats."""
        return self._log_likelihoods(
            {name: (each, self._values_for(name)) for name, each in self._sessions.items()}
        )

    def _names(self, session: str | None) -> Sequence[str]:
        """Of the sessions in a pool, or of the one that is named."""
        self._values_for(session)
        return self._members.get(session or next(iter(self._members)), [str(session)])

    def trials(self, session: str | None = None) -> dict[str, pd.DataFrame]:
        """The tables of trials that were fitted together, by session."""
        return {name: self._sessions[name].table for name in self._names(session)}

    @property
    def lapses_until(self) -> float | None:
        """A lapse's response time is uniform up to so many seconds. None if only choices were fitted."""
        return self._model.lapses_until

    def values(self, session: str | None = None) -> dict[str, float]:
        """The estimates, by name."""
        values = self._values_for(session)
        return {each.name: values[each.key] for each in self._model.parameters if each.name}

    def experiment(self, session: str | None = None) -> Experiment:
        """The fitted experiment, to run, replay, sweep or `compare`. Lapses and non-decision time lie outside it."""
        return self._model.experiment_at(self._values_for(session))

    def circuit(self, session: str | None = None) -> Circuit:
        """The fitted circuit, for any engine. Simulate it with `threshold=fit.bound()`."""
        return self.experiment(session).build()

    def bound(self, session: str | None = None) -> float | FallingBound:
        """The fitted bound on a decision."""
        bound: float | FallingBound = self.experiment(session).get("run.threshold")
        return bound

    def save(self, path: AnyPath, session: str | None = None, *, overwrite: bool = False) -> Path:
        """Write the fitted experiment as a model file."""
        trials = len(next(iter(self.trials(session).values())))
        return savable(self.experiment(session), trials, self.seed).save(path, overwrite=overwrite)

    def probabilities(self, trials: Trials, step: int = 0, session: str | None = None) -> pd.DataFrame:
        """(trial, action): the chance of each choice, given only what came before it in the session.

        `step` counts from 0. A trial that did not come to that step has NaN.
        """
        choices, values, index = self._read(trials, session)
        actions, columns = self._model.experiment.task.actions, as_columns(values)
        step = require_count("step", step, least=0, most=len(choices.steps) - 1)
        own, chances = choices.steps[step], np.full((len(index), len(actions)), np.nan)
        shares = self._model.predictor(choices)(columns)[step]
        chances[own.trials] = (with_lapses(shares, own, columns) * own.options)[:, 0].T
        return pd.DataFrame(chances, index, pd.Index(actions, name="action"))

    def regressors(self, trials: Trials, session: str | None = None) -> pd.DataFrame:
        """By trial: `value_<action>`, `chosen_value`, `precision` and `prediction_error`; with `_2` for step 2.

        Values are in units of reward, and precision is 1 at rest.
        """
        choices, values, index = self._read(trials, session)
        return pd.DataFrame(self._model.regressors(choices, as_columns(values)), index)

    def log_likelihood(self, behaviour: Behaviour) -> pd.DataFrame:
        """`trials` and `log_likelihood` of other trials of the same sessions or subjects, under their estimates."""
        recordings, sessions = read_sessions(self._model.experiment, behaviour)
        return self._log_likelihoods(
            {name: (sessions[name], self._values_of(name, each)) for name, each in recordings.items()}
        )

    def _log_likelihoods(self, sessions: Mapping[str, tuple[Choices, Mapping[str, float]]]) -> pd.DataFrame:
        score = self._model.scorer
        rows = [
            (choices.count, score(choices)(as_columns(values)).sum()) for choices, values in sessions.values()
        ]
        return pd.DataFrame(rows, pd.Index(sessions, name="session"), ["trials", "log_likelihood"])

    def predict(
        self, conditions: pd.DataFrame, session: str | None = None, *, seed: int | None = None, **options: Any
    ) -> pd.DataFrame:
        """The fitted circuit's own trials under these conditions, lapses and non-decision time included.

        A learner runs through them as one session. `options` are arguments of `simulate`, such as `runs`.
        """
        values = self._values_for(session)
        options = {"workers": self._workers} | options
        return predict(
            self._model.experiment_at(values), values, self.lapses_until, conditions, seed, options
        )

    def summaries(self, session: str | None = None) -> pd.DataFrame:
        """Stay probabilities, the reversal curve, history weights and quartiles of time, where the task has them.

        Returns:
            By `summary` and `case`: the `animal`'s value, its standard `error`, and the value for the fitted
            `circuit`, run freely under the conditions of the animal's sessions.
        """
        model, sessions = self._model, [self._sessions[name] for name in self._names(session)]
        task, learns = model.experiment.task, model.takes_standard_rivals
        length = int(np.median([len(each.table) for each in sessions]))
        tables = [each.table[:length] for each in sessions if len(each.table) >= length]
        runs = int(np.clip(_FREE_TRIALS // length, 1, _MOST_FREE_RUNS))
        given = pd.concat([tables[run % len(tables)] for run in range(runs)])
        made = self.predict(given, session, seed=self.seed, trials=length, runs=runs)
        animal = summarise(task, Choices.joined(sessions), learns).rename(columns={"value": "animal"})
        free = Choices.read(model.experiment, made, deadline=True)
        return animal.assign(circuit=summarise(task, free, learns)["value"]).dropna()

    def rivals(self, rivals: Rivals | None = None, *, folds: int = 4, progress: Any = None) -> pd.DataFrame:
        """Fit the circuit and standard models alike to part of the trials, and score their choices on the rest.

        Args:
            rivals: names of built-in rivals, or `Rival`s of your own. By default all that suit the task.
            folds: each of so many shares of the trials is held out in turn.
            progress: called with the share of the whole job that has just been done.

        Returns:
            A row per model, best first: its number of `parameters`, its held-out `log_likelihood` in nats a trial,
            the `circuit_lead` over it, and that lead's `standard_error`.
        """
        groups = {
            name: Choices.joined([self._sessions[each] for each in names])
            for name, names in self._members.items()
        }
        return contest(
            self._model,
            rivals,
            groups,
            folds,
            np.random.default_rng(self.seed),
            self._workers,
            Progress(progress),
        )

    def __repr__(self) -> str:
        return self.parameters.to_string(index=False, float_format="{:.3g}".format, max_rows=60)

    def _repr_html_(self) -> str:
        return self.parameters.to_html(index=False, float_format="{:.3g}".format, max_rows=24, border=0)


def _summary(model: CircuitModel, estimate: Estimate, trials: int) -> list[dict[str, Any]]:
    best, ends = estimate.scores, estimate.ends
    # The calibration has sampling error too, which is to the data's as their sizes are. It spares the rates.
    share = trials / model.simulated_trials(as_columns(estimate.values))
    widening = np.where([each.key in RATES for each in model.parameters], 1, np.sqrt(1 + share))
    low, high = best + widening * np.sort([*(ends - best), 0 * best], axis=0)[[0, -1]]
    return [
        {
            "parameter": each.name,
            **{
                name: float(each.value(scores[axis]))
                for name, scores in (("estimate", best), ("low", low), ("high", high))
            },
            "at_limit": each.at_limit(best[axis]),
            "converged": bool(estimate.converged[axis]),
        }
        for axis, each in enumerate(model.parameters)
        if each.name
    ]
