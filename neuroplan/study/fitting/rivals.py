"""Standard models of learning, to set beside the circuit. They share its search, its priors' form and its lapses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds.base import numbered

from .catalogue import LAPSE, biases
from .choices import Choices
from .model import LEAST_LIKELY, Model, Predictor
from .parameters import Parameter, Range, Values, count_points, weight
from .reduction import log_shares

_MOST_BIASES = 8


@dataclass(frozen=True)
class Rival:
    """A model of your own, for `Fit.rivals`."""

    name: str
    function: Callable[..., ArrayLike | Sequence[ArrayLike]]
    """Called with one session's table of trials, and the parameters by name. It returns the chance of each choice
    (trial, action) given only what came before it; for several steps, a list of those."""
    ranges: Mapping[str, Range]
    """Each parameter's (lowest, highest)."""


class OwnRival(Model):
    def __init__(self, rival: Rival) -> None:
        self.rival = rival
        self.parameters = [Parameter(name, 0, 1).within(limits) for name, limits in rival.ranges.items()]

    def predictor(self, choices: Choices) -> Predictor:
        sessions = [each.reset_index(drop=True) for _, each in choices.table.groupby(choices.fresh.cumsum())]

        def of_session(trials: pd.DataFrame, values: Mapping[str, float]) -> Floats:
            chances = np.asarray(self.rival.function(trials, **values), np.float64)
            wanted = len(choices.steps), len(trials), choices.options.shape[2]
            if chances.shape not in (wanted, wanted[1:] if wanted[0] == 1 else wanted):
                raise NeuroplanError(
                    f"the rival {self.rival.name!r} must return (step, trial, action) = {wanted}, not {chances.shape}"
                )
            if (chances < 0).any() or (np.abs(chances.sum(axis=-1) - 1) > 1e-6).any():
                raise NeuroplanError(
                    f"the rival {self.rival.name!r} must return probabilities that add up to 1"
                )
            return chances.reshape(wanted)

        def predict(values: Values) -> list[Floats]:
            points = [
                {key: each[at, 0] for key, each in values.items()} for at in range(count_points(values))
            ]
            chances = np.array(
                [np.concatenate([of_session(each, point) for each in sessions], axis=1) for point in points]
            )
            logits = np.log(np.maximum(chances, LEAST_LIKELY)).transpose(1, 3, 0, 2)
            return [
                log_shares(own[..., step.trials], step.options)
                for own, step in zip(logits, choices.steps, strict=True)
            ]

        return predict


def bias_parameters(task: Task) -> list[Parameter]:
    return [weight(name, 0.4) for name in biases(task)][:_MOST_BIASES]


def finished(task: Task, choices: Choices, logits: Sequence[Floats], values: Values) -> list[Floats]:
    """Log probabilities, from each step's logits (action, point, trial) without the biases."""
    for key, (state, action) in biases(task).items():
        for own, step in zip(logits, choices.steps, strict=True) if key in values else ():
            own[action] += values[key] * (step.states == state)
    return [log_shares(own, step.options) for own, step in zip(logits, choices.steps, strict=True)]


class HistoryRegression(Model):
    """Logistic regression on the last choices in the same state, their rewards, and whether they led as usual.

    With one lag and no transitions it is win-stay/lose-shift, with a chance of staying after each.
    """

    def __init__(self, task: Task, choices: Choices, lags: int, plans: bool = True) -> None:
        self.task, self.lags, self.steps = task, lags, len(choices.steps)
        self._centre = choices.rewards.sum(axis=1)[choices.actions[:, 0] >= 0].mean()
        self._span = np.ptp(choices.rewards.sum(axis=1)) or 1.0
        self._sizes = np.unique(choices.rewards.sum(axis=1))
        self._plans = plans and self.steps > 1 and task.is_left_to_chance
        self._uses_sides = plans and choices.has_sides
        self._keys = [
            {
                numbered(f"{kind}, {lag} back", step): (kind, lag)
                for kind in self._kinds(step)
                for lag in range(1, lags + 1)
            }
            for step in range(self.steps)
        ]
        # Older trials matter less, and a prior that says so keeps a short session from being overfitted.
        weights = [weight(key, 1 / lag) for keys in self._keys for key, (_, lag) in keys.items()]
        self.parameters = [
            *weights,
            *[weight("side", 0.5)] * self._uses_sides,
            *bias_parameters(task),
            *[LAPSE] * plans,
        ]

    def _kinds(self, step: int) -> list[str]:
        kinds = ["choice", "reward", *["middling reward"] * (len(self._sizes) == 3)]
        return [*kinds, *(f"{kind} × transition" for kind in kinds if self._plans and step == 0)]

    def _features(self, choices: Choices, number: int) -> Floats:
        """(weight, action, trial)."""
        step, task = choices.steps[number], self.task
        total = choices.rewards.sum(axis=1)[step.trials]
        kinds = {"choice": 1 + 0 * total, "reward": 2 * (total - self._centre) / self._span}
        kinds["middling reward"] = 1.0 * ((total > self._sizes[0]) & (total < self._sizes[-1]))
        if self._plans and number == 0:
            usual = np.where(choices.went_as_usual(task), 1, -1)[step.trials]
            kinds |= {f"{kind} × transition": usual * each for kind, each in kinds.items()}
        earlier = _earlier(choices, number, self.lags)
        features = np.zeros((len(self._keys[number]), len(task.actions), len(step.trials)))
        for row, (kind, lag) in enumerate(self._keys[number].values()):
            known = np.flatnonzero(earlier[lag - 1] >= 0)
            before = earlier[lag - 1, known]
            features[row, step.actions[before], known] = kinds[kind][before]
        return features

    def predictor(self, choices: Choices) -> Predictor:
        features = [self._features(choices, number) for number in range(len(choices.steps))]
        same_side = choices.beside() if self._uses_sides else None

        def predict(values: Values) -> list[Floats]:
            weights = [np.hstack([values[key] for key in keys]) for keys in self._keys]
            logits = [own @ each.swapaxes(0, 1) for own, each in zip(weights, features, strict=False)]
            if same_side is not None:
                logits[0] += values["side"] * same_side
            return finished(self.task, choices, logits, values)

        return predict


def _earlier(choices: Choices, number: int, lags: int) -> Indices:
    """(lag, trial): the place, among a step's trials, of each earlier choice in the same state and session; or −1."""
    step = choices.steps[number]
    made = pd.Series(np.where(step.actions >= 0, np.arange(len(step.trials)), np.nan))
    groups = [choices.fresh.cumsum()[step.trials], step.states]
    last = made.groupby(groups).shift().groupby(groups).ffill().fillna(-1)
    earlier = [np.asarray(last, np.intp)]
    for _ in range(lags - 1):
        earlier.append(np.where(earlier[-1] >= 0, earlier[0][earlier[-1]], -1))
    return np.array(earlier)
