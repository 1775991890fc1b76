"""What a search needs of a model of behaviour, be it the circuit or a rival."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from neuroplan.study.experiment import Experiment
from neuroplan.tasks.parsing import Floats

from .choices import Choices, Step
from .parameters import Parameter, Values, count_points, values_at
from .reduction import of_actions
from .search import LogLikelihood

Predictor = Callable[[Values], list[Floats]]
"""Gives each step's log probabilities (action, point, trial), for the trials that came to it."""

Scorer = Callable[[Values], Floats]
"""Gives a log likelihood (point, trial)."""

LEAST_LIKELY = 1e-12
_ENTRIES_AT_ONCE = 20_000
"""Points times trials. Arrays of this size stay in the processor's cache."""


class Block(NamedTuple):
    """Some parameters, and the part of the behaviour that decides them."""

    axes: list[int]
    scorer: Callable[[Values], Scorer]
    """Given the values, at one point, at which the other parameters are held."""
    is_summary: bool = False
    """The scorer works on a few typical trials, and has only one peak."""
    has_edges: bool = False
    """The peak hugs the fastest and slowest responses, so the estimate is the posterior's median."""


class Model:
    parameters: Sequence[Parameter]

    def predictor(self, choices: Choices) -> Predictor:
        """The chance of each choice, lapses aside, given only what came before it."""
        raise NotImplementedError

    def scorer(self, choices: Choices) -> Scorer:
        """The log likelihood; by default that of the choices."""
        predict = self.predictor(choices)
        return lambda values: choice_scores(choices, predict(values), values)

    def blocks(self, choices: Choices) -> list[Block]:
        """Each is fitted with the others held at their estimates. By default there is one."""
        score = self.scorer(choices)
        return [Block(list(range(len(self.parameters))), lambda held: score)]

    def log_likelihood(self, block: Block, others: Floats, trials: int) -> LogLikelihood:
        """Of the block's own scores, where the rest are as in `others`."""
        held, own = values_at(self.parameters, others[None]), [self.parameters[axis] for axis in block.axes]
        score, at_once = block.scorer(held), max(_ENTRIES_AT_ONCE // (1 if block.is_summary else trials), 1)

        def of_scores(scores: Floats) -> Floats:
            parts = [scores[at : at + at_once] for at in range(0, len(scores), at_once)]
            return np.concatenate([score(held | values_at(own, each)) for each in parts])

        return of_scores


class CircuitModel(Model):
    """A model whose parameters are those of an experiment."""

    experiment: Experiment
    lapses_until: float | None = None
    """A lapse's response time is uniform up to so many seconds. None if only choices are fitted."""
    takes_standard_rivals = False

    def simulated_trials(self, values: Values) -> float:
        """How many trials the likelihood rests on at this point, if it was calibrated."""
        return np.inf

    def experiment_at(self, values: Mapping[str, float]) -> Experiment:
        raise NotImplementedError

    def regressors(self, choices: Choices, values: Values) -> dict[str, Floats]:
        """The model's own variables on each trial, at one point."""
        raise NotImplementedError


def with_lapses(log_probabilities: Floats, step: Step, values: Values) -> Floats:
    """Probabilities, where a lapse is a guess among the options."""
    lapse = values.get("lapse", 0.0)
    return np.asarray((1 - lapse) * np.exp(log_probabilities) + lapse / step.options.sum(axis=0))


def choice_scores(
    choices: Choices, log_probabilities: Sequence[Floats], values: Values, first_step: int = 0
) -> Floats:
    """(point, trial): the log probability of each trial's free choices."""
    scores = np.zeros((count_points(values), len(choices.table)))
    for step, by_action in list(zip(choices.steps, log_probabilities, strict=True))[first_step:]:
        chances = with_lapses(of_actions(by_action, np.maximum(step.actions, 0)), step, values)
        trials = slice(None) if len(step.trials) == len(choices.table) else step.trials
        scores[:, trials] += np.log(chances + LEAST_LIKELY) * (step.counted & (step.actions >= 0))
    return scores
