"""The likelihood of choices and times: the circuit's decisions, delayed, and mixed with lapses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError, require_columns, require_name
from neuroplan.stats.arrays import Floats
from neuroplan.tasks import conditions
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds.task_history import checked_inputs, names_in, shown_inputs

from .density import Density, Singles
from .model import Family, Values

LONGEST_TRIAL = 200.0
_LEAST_LIKELY = 1e-12
_LAPSES_OUTLAST = 1.5
"""A lapse's time is uniform up to this multiple of the slowest response that was fitted."""


@dataclass(frozen=True)
class Choices:
    """One session's trials that have a choice, and a time if times are fitted."""

    conditions: pd.DataFrame
    actions: Indices
    times: Floats | None


def read_choices(task: Task, trials: pd.DataFrame, timed: bool, place: str) -> Choices:
    try:
        require_columns(trials, ["choice"], "the trials need the first action taken")
        actions, times = names_in(trials, "choice", task.actions), None
        kept = actions >= 0
        if timed:
            require_columns(trials, ["rt"], "the trials need response times")
            kept &= trials["rt"].notna().to_numpy()
            times = _checked_times(trials["rt"], kept)
        if not kept.any():
            raise NeuroplanError(f"no trial has a choice{' and an rt' * timed}")
        given, bare = checked_inputs(task, trials).filter(shown_inputs(task)), task.replace(schedule=None)
        table = conditions.complete(bare, given, len(given), np.random.default_rng(0))
        amounts = table.columns.difference(list(conditions.named_columns(task)))
        table = table.assign(**{name: conditions.numbers_in(table, name) for name in amounts})
    except NeuroplanError as error:
        raise NeuroplanError(f"{place}: {error}") from None
    return Choices(table[kept].reset_index(drop=True), actions[kept], times)


def _checked_times(column: pd.Series, kept: Any) -> Floats:
    times = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(kept & ~((times > 0) & (times <= LONGEST_TRIAL)))[:1]:
        raise NeuroplanError(
            f"rt on trial {row} is {column.tolist()[row]!r}; it must be seconds, above 0 and at most {LONGEST_TRIAL:g}"
        )
    return np.asarray(times[kept])


@dataclass(frozen=True)
class Likelihood:
    family: Family
    density: Density
    """Its responses are the actions, and last the lack of any."""
    lapses_until: float | None
    """None if only choices are fitted."""

    @classmethod
    def untrained(cls, family: Family, sessions: Sequence[Choices], rng: np.random.Generator) -> "Likelihood":
        for column in family.conditions.columns[family.conditions.isna().any()]:
            raise NeuroplanError(f"fit: only some of the sessions have the column {column!r}")
        inputs = family.inside + _coded(family, family.conditions[:1]).shape[1]
        slowest = [each.times.max() for each in sessions if each.times is not None]
        density = Density.untrained(max(inputs, 1), len(family.task.actions) + 1, rng)
        return cls(family, density, _LAPSES_OUTLAST * max(slowest) if slowest else None)

    @property
    def timed(self) -> bool:
        return self.lapses_until is not None

    @property
    def _guesses(self) -> Floats:
        """The chance of each action in a lapse."""
        offered = self.family.task.offered[self.family.task.start > 0].any(axis=0)
        return np.asarray(offered / offered.sum())

    def _inputs(self, points: Floats, coded: Floats) -> Singles:
        """(point, row, input)."""
        inside = self.family.inside
        inputs = np.zeros((len(points), len(coded), max(inside + coded.shape[1], 1)), np.float32)
        inputs[..., :inside] = 4 * points[:, None, :inside] - 2
        inputs[..., inside : inside + coded.shape[1]] = coded
        return inputs

    def examples(
        self, point: Floats, count: int, rng: np.random.Generator
    ) -> tuple[Singles, Indices, Singles]:
        """Inputs, responses and log times of the circuit at this point, under conditions like the data's."""
        family = self.family
        rows = family.conditions.iloc[rng.integers(len(family.conditions), size=count)].reset_index(drop=True)
        made = family.decisions(family.values(point), rows, seed=int(rng.integers(1 << 32)))
        responses = names_in(made, "choice", family.task.actions) % (len(family.task.actions) + 1)
        # No decision has no time. A stand-in that is easy to learn leaves the network free for the rest.
        log_times = np.where(made["rt"].isna(), rng.standard_normal(count), np.log(made["rt"].clip(1e-3)))
        return self._inputs(point[None], _coded(family, rows))[0], responses, log_times.astype(np.float32)

    def of(self, choices: Choices) -> Callable[[Floats], Floats]:
        """The log likelihood of these trials, as a function of (point, axis)."""
        coded, rows = np.unique(_coded(self.family, choices.conditions), axis=0, return_inverse=True)
        guesses = self._guesses[choices.actions]
        if choices.times is not None and self.lapses_until:
            guesses = guesses * (choices.times <= self.lapses_until) / self.lapses_until

        def log_likelihood(points: Floats) -> Floats:
            values = self.family.values(points)
            delay, lapse = (np.reshape(values.get(name, 0.0), (-1, 1)) for name in ("non_decision", "lapse"))
            own = self.density(self._inputs(points, coded)).at(rows.ravel(), choices.actions)
            if choices.times is None:
                chance = own.weights.sum(axis=-1)
            else:
                deciding = np.maximum(choices.times - delay, 1e-6).astype(np.float32)
                chance = own.parts(np.log(deciding))[0].sum(axis=-1) / deciding
            return np.asarray(np.log((1 - lapse) * chance + lapse * guesses + _LEAST_LIKELY).sum(axis=1))

        return log_likelihood

    def predict(self, values: Values, trials: pd.DataFrame, seed: int | None, **options: Any) -> pd.DataFrame:
        task, rng, trials = self.family.task, np.random.default_rng(seed), trials.reset_index(drop=True)
        given = checked_inputs(task, trials).filter(shown_inputs(task))
        made = self.family.decisions(values, given, seed=int(rng.integers(1 << 32)), **options)
        lapsed = rng.random(len(made)) < values.get("lapse", 0.0)
        choice = np.where(lapsed, rng.choice(task.actions, len(made), p=self._guesses), made["choice"])
        if self.lapses_until is None:
            return given.assign(choice=choice)
        delayed = made["rt"] + values.get("non_decision", 0.0)
        return given.assign(choice=choice, rt=delayed.mask(lapsed, self.lapses_until * rng.random(len(made))))


def _coded(family: Family, table: pd.DataFrame) -> Floats:
    """(row, input): conditions as numbers of about unit size. None may lie beyond those that were simulated."""
    named, inputs = conditions.named_columns(family.task), [np.empty((len(table), 0))]
    for column, known in family.conditions.items():
        require_name("column", column, table.columns, "fit")
        values, known = table[str(column)], known.drop_duplicates()
        within = values.isin(known) if column in named else values.between(known.min(), known.max())
        for value in values[~within][:1]:
            raise NeuroplanError(f"fit: {column} {value!r} lies beyond the conditions that were fitted")
        if column in named:
            inputs.append(2.0 * (values.to_numpy(object)[:, None] == known.to_numpy(object)[1:]) - 1)
        elif span := known.max() - known.min():
            # Choices may follow differences or ratios, so give both the amount and its logarithm.
            share = (values.to_numpy(np.float64) - known.min()) / span
            inputs.append(np.column_stack([4 * share - 1.5, np.log(share + 0.02) + 1.5]))
    return np.hstack(inputs)
