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
from .evidence import Appraisal, Evidence, Strays
from .interpolation import spread_over
from .model import Block, CircuitModel, Predictor, Scorer, choice_scores
from .parameters import Parameter, Values
from .reduction import Calibration, Circuits, Contest, Settings, Terms, corrected, lookahead
from .teaching import follow_strays
from .times import Quartiles, timed_scores

_TRIALS_PER_FURTHER_CIRCUIT = 1_500
_CIRCUITS_PER_PARAMETER = 5
"""Building a circuit costs as much as some hundred trials, so no more are built than the corrections need."""
_FAR_WEIGHT = 0.05
"""What a trial from the first round counts for, once there are trials near the estimates."""
_NEARBY = 0.04
"""The SD, as a share of each range, with which the second round is scattered about the estimates."""
_TYPICAL_TRIALS = 12
"""A learner's times are worked out on so many trials, from the hardest to the easiest."""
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

    def simulated_trials(self, values: Values) -> float:
        return self.calibration.trials_near(self.circuits.settings(values)[0])

    @property
    def takes_standard_rivals(self) -> bool:  # type: ignore[override]
        return learns_rewards(self.experiment.task)

    def experiment_at(self, values: Mapping[str, float]) -> Experiment:
        return self.circuits.family.at(values)

    def _decision(self, settings: Settings, step: int, contest: Contest) -> tuple[Contest, Terms, Floats]:
        weights = self.calibration.choices
        terms = corrected(weights[min(step, len(weights) - 1)], settings, contest.level)
        return contest, terms, terms.log_probabilities(contest)

    def _timing(self, contest: Contest, values: Values) -> Terms:
        return corrected(self.calibration.times, self.circuits.settings(values)[0], contest.level)

    def _steps(self, choices: Choices) -> Callable[[Values], list[tuple[Contest, Terms, Floats]]]:
        appraise = Appraisal(self.circuits.family, choices)

        def at(values: Values) -> list[tuple[Contest, Terms, Floats]]:
            settings = self.circuits.settings(values)
            evidence, strays = appraise(values, lookahead(settings))
            if strays:
                evidence = self._strayed(choices, settings, evidence, strays)
            return [
                self._decision(settings[number], number, Contest.of(evidence[number], step.options))
                for number, step in enumerate(choices.steps)
            ]

        return at

    def _strayed(
        self, choices: Choices, settings: Sequence[Settings], evidence: Sequence[Evidence], strays: Strays
    ) -> list[Evidence]:
        """The evidence, given what earlier choices tell of the weights' strays."""
        points, trials, weights = strays.kept.shape
        leads = np.zeros((points, trials, len(choices.steps)))
        pulls, found = np.zeros((*leads.shape, weights)), np.zeros((2, *strays.kept.shape))
        for number, step in enumerate(choices.steps):
            contest = Contest.of(evidence[number], step.options)
            _, terms, logs = self._decision(settings[number], number, contest)
            slope, _ = terms.slopes(contest.variance)
            is_choice = np.arange(len(logs))[:, None, None] == step.actions
            is_rival = np.arange(len(logs))[:, None, None] == np.where(is_choice, -np.inf, logs).argmax(
                axis=0
            )
            signs = (1.0 * is_choice - is_rival) * ((step.actions >= 0) & (step.options.sum(axis=0) > 1))
            leads[:, step.trials, number] = (signs * np.maximum(logs, -50)).sum(axis=0)
            per_value = (signs * slope * terms.drift)[..., None]
            pulls[:, step.trials, number] = (per_value * strays.effects[number]).sum(axis=0)
        follow_strays(leads, pulls, strays.kept.copy(), strays.added.copy(), found)
        strayed = []
        for own, effects, step in zip(evidence, strays.effects, choices.steps, strict=True):
            mean, variance = found[:, :, step.trials]
            unsure = [*own.noise_effects, *np.moveaxis(effects * np.sqrt(variance), -1, 0)]
            strayed.append(Evidence(own.values + (effects * mean).sum(axis=-1), own.log_priors, unsure))
        return strayed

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
            contest, _, shares = found[0]
            terms = self._timing(contest, values)
            return later + timed_scores(choices, contest, terms, shares, values, self.lapses_until or np.inf)

        return score

    def blocks(self, choices: Choices) -> list[Block]:
        if self.jointly or self.lapses_until is None:
            return [each._replace(has_edges=self.jointly) for each in super().blocks(choices)]
        quartiles, steps = Quartiles(choices), self._steps(choices)
        free = np.flatnonzero(choices.steps[0].counted)

        def of_times(held: Values) -> Scorer:
            every, _, shares = steps(held)[0]
            by_ease = free[shares.max(axis=0)[0, free].argsort()]
            typical = by_ease[((np.arange(_TYPICAL_TRIALS) + 0.5) / _TYPICAL_TRIALS * len(free)).astype(int)]
            contest = Contest._make(each if each.shape[-1] == 1 else each[..., typical] for each in every)

            def score(values: Values) -> Floats:
                terms = self._timing(contest, values)
                diffusion, _ = terms.diffusion(contest, 0 * typical)
                return quartiles.scores(diffusion, terms.lag, values)

            return score

        is_timing, of_choices = (
            np.array([each.key in TIMING for each in self.parameters]),
            self.scorer(choices),
        )
        blocks = [
            Block(np.flatnonzero(is_timing).tolist(), of_times, is_summary=True),
            Block(np.flatnonzero(~is_timing).tolist(), lambda held: of_choices),
        ]
        return [each for each in blocks if each.axes]

    def regressors(self, choices: Choices, values: Values) -> dict[str, Floats]:
        family, size = self.circuits.family, len(choices.table)
        appraise, every = Appraisal(family, choices), np.arange(size)
        evidence, unit = (
            appraise(values, lookahead(self.circuits.settings(values)))[0],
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

        felt, columns = appraise.felt(values, choices.rewards)[0], dict[str, Floats]()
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
    ) -> PlanningModel:
        """Calibrated again, with so many more trials near these estimates."""
        circuits, count = self.circuits, _count_circuits(self.circuits, trials)
        design = []
        for number in np.resize(np.arange(len(estimates)), count).tolist():
            near = dict(estimates[number])
            for each in circuits.calibrated:
                near[each.key] = each.at(np.clip(each.share(near[each.key]) + rng.normal(0, _NEARBY), 0, 1))
            design.append(near)
        far = [[each._replace(weights=_FAR_WEIGHT * each.weights) for each in steps] for steps in earlier]
        # Times tell spikes from rates, by enough to raise a fitted gain by 6%.
        examples = far + _simulated(circuits, design, rows, trials, rng, advance, finely=self.jointly)
        return replace(self, calibration=_calibrated(circuits, examples, self.lapses_until is not None))


def _count_circuits(circuits: Circuits, trials: int) -> int:
    return _CIRCUITS_PER_PARAMETER * (len(circuits.calibrated) + 1) + trials // _TRIALS_PER_FURTHER_CIRCUIT


def _simulated(
    circuits: Circuits,
    design: Sequence[Mapping[str, float]],
    rows: pd.DataFrame,
    trials: int,
    rng: np.random.Generator,
    advance: Advance,
    finely: bool = False,
) -> list[list[Examples]]:
    examples = []
    for values, part in zip(
        design, np.array_split(rng.integers(len(rows), size=trials), len(design)), strict=True
    ):
        plain = {key: float(value) for key, value in values.items()}
        examples.append(
            simulate_examples(circuits, plain, rows.iloc[part].reset_index(drop=True), rng, finely)
        )
        advance(len(part))
    return examples


def _calibrated(circuits: Circuits, examples: Sequence[list[Examples]], timed: bool) -> Calibration:
    return calibrate(examples, bool(circuits.family.experiment.run_arguments["interventions"]), timed)


def has_free_times(experiment: Experiment) -> bool:
    """Whether response times are those of the decisions. With a go cue, they are not."""
    return (experiment.run_arguments.get("timing") or experiment.task.timing).go is None


def first_round(
    circuits: Circuits, trials: int, timed: bool, advance: Advance
) -> tuple[list[list[Examples]], Calibration]:
    """Examples from across the ranges, and their calibration. Both are kept for the next fit of the same circuits."""
    family, experiment = circuits.family, circuits.family.experiment
    varied = circuits.calibrated
    run = {name: value for name, value in experiment.run_arguments.items() if name != "workers"}
    task = experiment.task.describe() | {
        "utility": experiment.task.utility,
        "learning": learns_rewards(experiment.task),
        "learns": bool(experiment.task.learning),
    }
    key = repr(
        (task, experiment.circuit_arguments, run, varied, family.conditions.to_dict("list"), trials, timed)
    )
    if key not in _kept:
        rng, count = np.random.default_rng(0), _count_circuits(circuits, trials)
        design = [
            {each.key: each.at(share) for each, share in zip(varied, point, strict=False)}
            for point in spread_over(max(len(varied), 1), count, rng)
        ]
        examples = _simulated(circuits, design, family.conditions, trials, rng, advance)
        _kept[key] = examples, _calibrated(circuits, examples, timed)
        if len(_kept) > _MOST_KEPT:
            _kept.popitem(last=False)
    return _kept[key]
