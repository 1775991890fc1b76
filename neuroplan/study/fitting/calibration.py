"""Simulate circuits across the free parameters, and fit the reduction's corrections to what they do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError
from neuroplan.inference.learning import Beliefs, Learners
from neuroplan.models.planning.agent import PlanningAgent
from neuroplan.models.planning.knowledge import Knowledge
from neuroplan.protocol.settings import Record
from neuroplan.protocol.simulate import simulate
from neuroplan.study.experiment import Experiment
from neuroplan.tasks.conditions import REWARD_PREFIX
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import Learning
from neuroplan.tasks.worlds.task_history import learns_rewards

from .catalogue import biases
from .choices import Choices
from .evidence import Appraisal
from .family import Family, with_task
from .parameters import as_columns
from .reduction import (
    TERMS,
    Calibration,
    Circuits,
    Contest,
    Settings,
    Terms,
    level_features,
    lookahead,
    magnification,
    of_actions,
)
from .search import NUDGE, climb

UNEXPLAINED = 0.002
"""The share of response times that the diffusion is not asked to explain."""
_RAREST_CHOICE = 1e-4
"""A floor that keeps a stray choice from flattening the slope. One of 0.002 would steepen it by 1%."""
_COARSEST_DT = 0.001
_FEW_NEURONS = 5_000
_SETTLING = 0.1
"""Seconds for pools to forget how they were started. Without their noise at the onset, decisions take 1.5% longer."""
_TELLING_LOG_ODDS = 1.3
"""Made-up beliefs are drawn to give about this much, at which a choice says most about a slope."""
_INTERCEPT_SD, _FEATURE_SDS = 0.5, (0.2, 0.06, 0.02)
"""Priors over the corrections. How far theory holds for a circuit is not known, so its choices pick among these."""
_OF_TIMES_ALONE = ("bound", "fall", "lag")
_OWN_STEPS = 3
"""Later steps share the corrections of the last of these."""


class Examples(NamedTuple):
    """Simulated choices at one step. The last axis of every array is the trial."""

    settings: Settings
    contest: Contest
    actions: Indices
    times: Floats
    """NaN for a trial that ran out of time."""
    longest: Floats
    weights: Floats


class _Naive(Knowledge):
    """A learner on its first trial, over and over, so that trials can run side by side."""

    def learned(self, trials: Indices) -> Beliefs:
        naive = Learners(self.task, self.task.learning or Learning(), len(trials))
        return Beliefs(naive.rewards, naive.transitions, naive.priors)


class _ToldAgent(PlanningAgent):
    knowledge_for = staticmethod(_Naive)


def quick_run(experiment: Experiment, options: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments of `simulate` for behaviour alone; by default on the noisy rate engine."""
    given = {"engine": "rate", "noise": True, **experiment.run_arguments, **options}
    coarse = {"dt": _COARSEST_DT} if given["engine"] == "rate" else {}
    return {**coarse, **given, "record": Record(neurons=0, bin=None), "strict": False}


def _as_steady_as_spikes(settings: Settings) -> int:
    """Over a decision, noisy rates vary 6% more than spikes in the policy's pools, and 26% more in the values'."""
    from_values = 1 - 1 / magnification(settings.gain).item()
    return round(float(settings.neurons.item() * (1.06 + 0.2 * from_values)))


def _told_beliefs(
    experiment: Experiment, settings: Sequence[Settings], rows: pd.DataFrame, rng: np.random.Generator
) -> tuple[Experiment, pd.DataFrame]:
    """An agent that is told made-up beliefs, in place of one that learns them, so that trials are independent."""
    task, usual = experiment.task, np.full((1, 1), 0.75)
    terms = [Terms.of(each, usual, [0] * len(TERMS)) for each in settings]
    slopes = [np.multiply(each.slopes(0 * usual), [each.drift, 1 + 0 * usual]) for each in terms]
    steps, bias = task.reachable.argmax(axis=0), dict[str, dict[str, float]]()
    for state, action in biases(task).values():
        weight = (
            rng.choice([-1, 1]) * rng.uniform(0.5, 1.5) * _TELLING_LOG_ODDS / slopes[steps[state]][1].item()
        )
        bias.setdefault(task.states[state], {})[task.actions[action]] = float(np.clip(weight, -0.8, 0.8))
    if learns_rewards(task):
        paying, utility = np.flatnonzero(task.reachable[-1] | task.terminal), task.fitted_utility()
        high = utility.highest
        low = 0.0 if task.rewards.min() >= 0 and task.learning.initial_reward >= 0 else utility.lowest
        sharpness = rng.choice([each[0].item() for each in slopes], (len(rows), 1)) / (2 * len(settings))
        spread = np.minimum(_TELLING_LOG_ODDS / sharpness * rng.lognormal(0, 0.4, (len(rows), 1)), 0.35)
        shares = rng.uniform(0.15, 0.85, (len(rows), 1)) + spread * rng.standard_normal(
            (len(rows), len(paying))
        )
        believed = low + (high - low) * np.clip(shares, 0, 1)
        rows = rows.assign(
            **{
                REWARD_PREFIX + task.states[state]: each
                for state, each in zip(paying, believed.T, strict=True)
            }
        )
    told = task.replace(schedule=None, learning=None).replace(
        learning=Learning(False, False, bias=bias, curiosity=0)
    )
    return with_task(experiment, told).changed({"circuit.plasticity": False}), rows


def simulate_examples(
    circuits: Circuits,
    values: Mapping[str, float],
    rows: pd.DataFrame,
    rng: np.random.Generator,
    finely: bool,
) -> list[Examples]:
    """A trial of the circuit with these values for each row of conditions. Returns the choices of each step.

    Unless an engine was given, it runs on noisy rates; or `finely`, in spikes if it is small enough.
    """
    family, settings = circuits.family, circuits.settings(as_columns(values))
    experiment = family.at(values)
    if "engine" not in experiment.run_arguments:
        in_spikes = finely and len(experiment.build().pools) * settings[0].neurons.item() <= _FEW_NEURONS
        steady = {"circuit.neurons": _as_steady_as_spikes(settings[0])}
        experiment = experiment.changed({"run.engine": "spiking"} if in_spikes else steady)
    timing = experiment.run_arguments.get("timing") or experiment.task.timing
    if experiment.task.learning:
        experiment, rows = _told_beliefs(experiment, settings, rows, rng)
    else:
        scale = None if family.keeps_own_scale else experiment.task.reward_scale
        experiment = with_task(experiment, experiment.task.replace(schedule=None, reward_scale=scale))
        timing = replace(timing, baseline=min(timing.baseline, _SETTLING))
    last = {"movement": 0.1} if family.steps == 1 else {}
    run = {
        "workers": circuits.workers,
        "trials": len(rows),
        "runs": 1,
        "conditions": rows if rows.shape[1] else None,
        "timing": replace(timing, aftermath=0.0, reveal=None, response_window=None, **last),
        "seed": int(rng.integers(1 << 32)),
    }
    recording = simulate(replace(experiment.build(), agent=_ToldAgent), **quick_run(experiment, run))
    made = Choices.read(experiment, recording.trials, deadline=True)
    evidence, _ = Appraisal(Family(experiment, [], rows), made)({}, lookahead(settings))
    longest = recording.metadata["protocol"]["duration"]

    examples = []
    for own, seen, step in zip(settings, evidence, made.steps, strict=False):
        parts = *own, *Contest.of(seen, step.options), step.actions, made.times[step.trials], longest, 1.0
        spread = [
            np.broadcast_to(each, (*np.shape(each)[:-1], len(step.trials)))[..., step.counted]
            for each in parts
        ]
        examples.append(_packed(spread))
    return examples


def _packed(arrays: Sequence[Any]) -> Examples:
    first, second = len(Settings._fields), len(Settings._fields) + len(Contest._fields)
    return Examples(Settings(*arrays[:first]), Contest(*arrays[first:second]), *arrays[second:])


def _joined(examples: Sequence[Examples]) -> Examples:
    unpacked = [(*each.settings, *each.contest, *each[2:]) for each in examples]
    return _packed([np.concatenate(each, axis=-1) for each in zip(*unpacked, strict=True)])


def _regress(
    log_likelihoods: Callable[[Floats], Floats], features: Floats, sds: Floats
) -> tuple[float, Floats]:
    """The most probable weights (term, feature), given each trial's log likelihood for corrections (term, 1, trial).

    `features` is (feature, trial). Each weight has a normal prior, and one whose SD is 0 stays 0.
    The weights come after the log of the evidence for those priors.
    """
    terms, columns = np.nonzero(sds)
    scaled, nudges = features[columns] * sds[terms, columns, None], NUDGE * np.eye(len(sds))[..., None, None]
    corrected, own = np.unique(terms, return_inverse=True)

    def weights_at(scores: Floats) -> Floats:
        weights = np.zeros(sds.shape)
        weights[terms, columns] = scores * sds[terms, columns]
        return weights

    def with_slopes(scores: Floats) -> tuple[Floats, Floats]:
        corrections = (weights_at(scores) @ features)[:, None]
        heights = log_likelihoods(corrections)
        slopes = np.array([log_likelihoods(corrections + nudge) - heights for nudge in nudges[corrected]])
        return heights, slopes[own] / NUDGE * scaled

    peak = climb(with_slopes, np.zeros(len(terms)))
    return peak.height - np.linalg.slogdet(peak.curvature)[1] / 2, weights_at(peak.scores)


def _corrections(examples: Examples, tilts: bool, timed: bool) -> Floats:
    """Those that suit the choices, or the choices together with their times."""
    settings, contest, actions, times, longest, weights = examples
    features = np.vstack([settings.features[:, 0], *level_features(settings, contest.level)])
    free = np.ones((len(TERMS), len(features)))
    free[2:, len(settings.features) :] = 0
    free[np.isin(TERMS, _OF_TIMES_ALONE)] *= timed
    free[TERMS.index("tilt")] *= tilts
    free[TERMS.index("spread")] *= contest.variance.any()
    is_broad = (np.arange(len(features)) == 0) | np.isin(TERMS, "tilt")[:, None]
    late, chosen = np.isnan(times), np.maximum(actions, 0)

    def log_likelihoods(corrections: Floats) -> Floats:
        terms = Terms.of(settings, contest.level, list(corrections))
        if not timed:
            shares = of_actions(terms.log_probabilities(contest), chosen)[0]
            return np.asarray(weights * (actions >= 0) * np.logaddexp(shares, np.log(_RAREST_CHOICE)))
        diffusion, share = terms.diffusion(contest, chosen)
        chances = share * diffusion.density(np.nan_to_num(times) - terms.lag) + UNEXPLAINED / longest
        if late.any():
            slow = diffusion.among(late)
            chances[:, late] = UNEXPLAINED + slow.undecided((longest - terms.lag)[:, late])
        return np.asarray(weights * np.log(chances[0]))

    priors = [free * np.where(is_broad, _INTERCEPT_SD, sd) for sd in _FEATURE_SDS[: 1 if timed else None]]
    return max((_regress(log_likelihoods, features, sds) for sds in priors), key=lambda found: found[0])[1]


def calibrate(simulated: Sequence[Sequence[Examples]], tilts: bool, timed: bool) -> Calibration:
    """From each simulated circuit's examples, by step.

    Args:
        tilts: whether an intervention may favour an action.
        timed: whether times are to be fitted.
    """
    last = min(max(map(len, simulated)), _OWN_STEPS) - 1
    steps = [
        _joined([each for own in simulated for each in own[step : None if step == last else step + 1]])
        for step in range(last + 1)
    ]
    if not (steps[0].actions >= 0).any():
        raise NeuroplanError("fit: within these ranges the circuit never makes a choice")
    choices = [_corrections(each, tilts, timed=False) for each in steps]
    times = _corrections(steps[0], tilts, timed=True) if timed else choices[0]
    features = steps[0].settings.features[:, 0]
    prior = np.eye(len(features)) / max(_FEATURE_SDS) ** 2
    return Calibration(times, choices, features * steps[0].weights @ features.T + prior)
