"""The likelihood of choices and times under a planning circuit: its decisions, delayed, with lapses and misses."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from neuroplan.study.experiment import Experiment
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.base import numbered
from neuroplan.tasks.worlds.task_history import learns_rewards

from .calibration import Examples, calibrate, simulate_examples
from .catalogue import TIMING
from .choices import Choices
from .estimation import Advance
from .evidence import Appraisal
from .interpolation import spread_over
from .model import Block, CircuitModel, Predictor, Scorer, choice_scores
from .parameters import Parameter, Values
from .reduction import Calibration, Circuits, Contest, Terms, lookahead
from .times import Quartiles, timed_scores

_TRIALS_PER_FURTHER_CIRCUIT = 1_500
_CIRCUITS_PER_PARAMETER = 6
"""Building a circuit costs as much as some hundred trials, so no more are built than the corrections need."""
_FAR_WEIGHT = 0.25
"""What a trial from the first round counts for, once there are trials near the estimates."""
_NEARBY = 0.06
"""The SD, as a share of each range, with which the second round is scattered about the estimates."""
_EARLY_TRIALS, _TYPICAL_TRIALS = 120, 12
"""The spread of a learner's times is worked out on so many of a session's first trials."""
_MOST_KEPT = 8
_kept: OrderedDict[str, tuple[list[list[Examples]], Calibration]] = OrderedDict()
"""The latest first rounds, which do not depend on the animal's choices."""


@dataclass(frozen=True)
class PlanningModel(CircuitModel):
    circuits: Circuits
    jointly: bool
    """Whether times and choices make one likelihood. If not, times decide only the parameters of timing."""
    lapses_until: float | None = field()
    calibration: Calibration

    @property
    def parameters(self) -> Sequence[Parameter]:  # type: ignore[override]
        return self.circuits.family.parameters

    @property
    def experiment(self) -> Experiment:  # type: ignore[override]
        return self.circuits.family.experiment

    @property
    def simulated_trials(self) -> float:  # type: ignore[override]
        return self.calibration.trials

    @property
    def takes_standard_rivals(self) -> bool:  # type: ignore[override]
        return learns_rewards(self.experiment.task)

    def experiment_at(self, values: Mapping[str, float]) -> Experiment:
        return self.circuits.family.at(values)

    def _steps(
        self, choices: Choices, count: int | None = None
    ) -> Callable[[Values], list[tuple[Contest, Terms, Floats]]]:
        appraise = Appraisal(self.circuits.family, choices)

        def at(values: Values) -> list[tuple[Contest, Terms, Floats]]:
            settings, steps = self.circuits.settings(values), []
            for number, evidence in enumerate(appraise(values, lookahead(settings))[:count]):
                contest = Contest.of(evidence, choices.steps[number].options)
                terms = self.calibration.terms_at(settings[number], contest.level)
                slopes = self.calibration.slopes_at(settings[number], number)
                steps.append((contest, terms, terms.log_probabilities(contest, slopes)))
            return steps

        return at

    def predictor(self, choices: Choices) -> Predictor:
        steps = self._steps(choices)
        return lambda values: [each[2] for each in steps(values)]

    def scorer(self, choices: Choices) -> Scorer:
        if not self.jointly:
            return super().scorer(choices)
        steps = self._steps(choices)

        def score(values: Values) -> Floats:
            found = steps(values)
            later = choice_scores(choices, [each[2] for each in found], values, first_step=1)
            return later + timed_scores(choices, *found[0], values, self.lapses_until or np.inf)

        return score

    def blocks(self, choices: Choices) -> list[Block]:
        if self.jointly or self.lapses_until is None:
            return super().blocks(choices)
        quartiles, first = Quartiles(choices), choices.head(_EARLY_TRIALS)
        steps, free = self._steps(first, count=1), np.flatnonzero(first.options[:, 0].sum(axis=1) > 1)
        typical = np.isin(np.arange(len(first.table)), free[:: max(len(free) // _TYPICAL_TRIALS, 1)])

        def of_times(values: Values) -> Floats:
            ((contest, terms, shares),) = steps(values)
            diffusion, _ = terms.diffusion(contest, np.zeros(len(typical), np.intp), shares)
            return quartiles.scores(diffusion.among(typical), terms.lag, values)

        is_timing = np.array([each.key in TIMING for each in self.parameters])
        blocks = zip((~is_timing, is_timing), (self.scorer(choices), of_times), strict=True)
        return [Block(np.flatnonzero(own).tolist(), score) for own, score in blocks if own.any()]

    def regressors(self, choices: Choices, values: Values) -> dict[str, Floats]:
        family, size = self.circuits.family, len(choices.table)
        appraise, every = Appraisal(family, choices), np.arange(size)
        evidence, unit = (
            appraise(values, lookahead(self.circuits.settings(values))),
            appraise.per_reward(values),
        )
        worth, expected = (
            np.full((len(evidence), size, len(family.task.actions)), np.nan),
            np.zeros((len(evidence) + 1, size)),
        )
        for number, (step, shares) in enumerate(
            zip(choices.steps, self.predictor(choices)(values), strict=True)
        ):
            own = (evidence[number].values - appraise.neutral) / unit
            worth[number, step.trials] = np.where(family.task.offered[step.states], own[:, 0].T, np.nan)
            expected[number, step.trials] = (np.exp(shares) * own).sum(axis=0)[0]

        felt, columns = appraise.felt(values)[0], dict[str, Floats]()
        dopamine = (
            self.experiment_at({key: each.item() for key, each in values.items()})
            .build()
            .parameters["dopamine"]
        )
        for number, actions in enumerate(choices.actions.T):
            chosen = np.where(actions >= 0, worth[number, every, actions], np.nan)
            found = {
                f"value_{name}": each for name, each in zip(family.task.actions, worth[number].T, strict=True)
            }
            found["chosen_value"] = chosen
            if dopamine:
                ahead = np.where(
                    choices.states[:, number] >= 0, felt[:, :number].sum(axis=1) + expected[number], np.nan
                )
                resting, cost = (
                    1 + dopamine["cost_weight"] * (1 - appraise.neutral - each) for each in (0, unit * ahead)
                )
                found["precision"] = resting / cost
            error = felt[:, number] + family.task.discount * expected[number + 1] - chosen
            found["prediction_error"] = np.where(choices.arrivals[:, number] >= 0, error, np.nan)
            columns |= {numbered(name, number): each for name, each in found.items()}
        return columns

    def refined(
        self,
        earlier: Sequence[list[Examples]],
        estimates: Sequence[Mapping[str, float]],
        rows: pd.DataFrame,
        trials: int,
        rng: np.random.Generator,
        advance: Advance,
    ) -> "PlanningModel":
        """Calibrated again, with so many more trials near these estimates."""
        circuits, count = self.circuits, _count_circuits(self.circuits, trials)
        design = []
        for number in np.resize(rng.permutation(len(estimates)), count).tolist():
            near = dict(estimates[number])
            for each in circuits.calibrated:
                near[each.key] = each.at(np.clip(each.share(near[each.key]) + rng.normal(0, _NEARBY), 0, 1))
            design.append(near)
        far = [[each._replace(weights=_FAR_WEIGHT * each.weights) for each in steps] for steps in earlier]
        examples = far + _simulated(circuits, design, rows, trials, rng, advance)
        return replace(self, calibration=_calibrated(circuits, examples))


def _count_circuits(circuits: Circuits, trials: int) -> int:
    return _CIRCUITS_PER_PARAMETER * (len(circuits.calibrated) + 1) + trials // _TRIALS_PER_FURTHER_CIRCUIT


def _simulated(
    circuits: Circuits,
    design: Sequence[Mapping[str, float]],
    rows: pd.DataFrame,
    trials: int,
    rng: np.random.Generator,
    advance: Advance,
) -> list[list[Examples]]:
    examples = []
    for values, part in zip(
        design, np.array_split(rng.integers(len(rows), size=trials), len(design)), strict=True
    ):
        plain = {key: float(value) for key, value in values.items()}
        examples.append(simulate_examples(circuits, plain, rows.iloc[part].reset_index(drop=True), rng))
        advance(len(part))
    return examples


def _calibrated(circuits: Circuits, examples: Sequence[list[Examples]]) -> Calibration:
    experiment = circuits.family.experiment
    return calibrate(examples, bool(experiment.run_arguments["interventions"]), has_free_times(experiment))


def has_free_times(experiment: Experiment) -> bool:
    """Whether response times are those of the decisions. With a go cue, they are not."""
    return (experiment.run_arguments.get("timing") or experiment.task.timing).go is None


def first_round(
    circuits: Circuits, trials: int, advance: Advance
) -> tuple[list[list[Examples]], Calibration]:
    """Examples from across the ranges, and their calibration. Both are kept for the next fit of the same circuits."""
    family, experiment = circuits.family, circuits.family.experiment
    shaping = ("sensitivity", "relative_value", "offer_noise")
    varied = [each for each in family.parameters if each in circuits.calibrated or each.key in shaping]
    run = {name: value for name, value in experiment.run_arguments.items() if name != "workers"}
    task = experiment.task.describe() | {
        "utility": experiment.task.utility,
        "learning": learns_rewards(experiment.task),
        "learns": bool(experiment.task.learning),
    }
    key = repr((task, experiment.circuit_arguments, run, varied, family.conditions.to_dict("list"), trials))
    if key not in _kept:
        rng, count = np.random.default_rng(0), _count_circuits(circuits, trials)
        design = [
            {each.key: each.at(share) for each, share in zip(varied, point, strict=False)}
            for point in spread_over(max(len(varied), 1), count, rng)
        ]
        examples = _simulated(circuits, design, family.conditions, trials, rng, advance)
        _kept[key] = examples, _calibrated(circuits, examples)
        if len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)
    return _kept[key]
