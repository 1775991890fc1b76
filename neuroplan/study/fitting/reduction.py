"""The planning circuit's decision, reduced to a diffusion whose terms are calibrated on the circuit itself.

Theory gives each term roughly. A correction to its logarithm, linear in a few features of the circuit's settings
and of the values on offer, does the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from neuroplan.circuit.form import Indices
from neuroplan.models.planning.depth import POLICY_SYNAPSE
from neuroplan.protocol.agent import USUAL_DECISION_TIME
from neuroplan.protocol.settings import FallingBound
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.base import Mask

from .catalogue import is_path
from .diffusion import PROBIT, Diffusion, choice_slopes, steepening
from .evidence import Evidence
from .family import Family
from .parameters import Parameter, Values, count_points

TERMS = ("drift", "noise", "bound", "fall", "start", "lag", "spread", "tilt")
"""`spread` scales the drift's SD between trials.
`tilt` is a drift towards the first action, which only an intervention can cause."""
_LEVELS = (0.7, 0.15)
"""The usual mean of the values on offer, and its spread."""
_FARTHEST_START = 0.97
_READOUT_NOISE, _VALUE_DELAY = 0.65, 0.14
_HEAD_START = 0.15
"""Seconds. A later step is planned during the move before it too, however soon its own bound falls."""


class Settings(NamedTuple):
    """Of a circuit. Arrays are (point, 1); or, where simulated circuits are laid end to end, (1, trial)."""

    gain: Floats
    neurons: Floats
    threshold: Floats
    fall: Floats
    latency: Floats
    is_later: Floats
    """1 for any step but the first."""
    features: Floats
    """With a first axis for the feature."""


class Contest(NamedTuple):
    """The options at one step. Arrays are (action, point, trial), but `level` and `variance` have no action."""

    values: Floats
    """From their mean. Those of actions that are not offered are 0."""
    log_priors: Floats
    options: Mask
    level: Floats
    variance: Floats
    """Of a difference between two values, from noise between trials."""

    @classmethod
    def of(cls, evidence: Evidence, options: Mask) -> Contest:
        count = options.sum(axis=0)
        level = (evidence.values * options).sum(axis=0) / count
        variance = np.zeros((1, 1))
        for effect in evidence.noise_effects:
            centred = (effect - (effect * options).sum(axis=0) / count) * options
            variance = variance + 2 * (centred**2).sum(axis=0) / np.maximum(count - 1, 1)
        priors = evidence.log_priors if options.all() else np.where(options, evidence.log_priors, 0)
        return cls((evidence.values - level) * options, priors, options, np.maximum(level, 0.05), variance)


class Terms(NamedTuple):
    """Distances are in units of the noise of one second."""

    drift: Floats
    """For a unit of value."""
    start: Floats
    """For a unit of log prior, as a share of the bound."""
    bound: Floats
    fall: Floats
    lag: Floats
    spread: Floats
    tilt: Floats
    jitter: Floats
    """The variance that the response pools add as they read the policy, in units of log prior."""
    value_delay: Floats

    @classmethod
    def of(cls, settings: Settings, level: Floats, corrections: Sequence[Any]) -> Terms:
        drift, noise, bound, fall, start, lag, spread, tilt = corrections
        log_noise = np.log(2.6 * np.sqrt(magnification(settings.gain) / settings.neurons)) + noise
        height = logit(np.clip(settings.threshold, 0.52, 0.99)) * 0.9 * np.exp(bound)
        falling = settings.fall / (1 + _HEAD_START * settings.is_later * settings.fall)
        per_noise, delay = np.exp(-log_noise), 0.08 / (falling + 0.5)
        return cls(
            1.5 / POLICY_SYNAPSE * settings.gain * np.exp(drift) * per_noise / level,
            1.3 * np.exp(start) / height,
            height * per_noise,
            falling / (1 - delay * falling) * np.exp(fall),
            settings.latency + delay * np.exp(lag),
            np.exp(spread),
            tilt * per_noise * 3,
            _READOUT_NOISE / settings.neurons,
            _VALUE_DELAY * (1 - settings.is_later),
        )

    def drives(self, contest: Contest) -> Floats:
        """(action, point, trial): each action's part of the drift."""
        drives = self.drift * contest.values
        drives[0] += self.tilt
        return np.asarray(drives)

    def slopes(self, variance: Floats) -> tuple[Floats, Floats]:
        """The log odds of a choice, for a unit of drive and for a unit of log prior."""
        by_drift, by_start = choice_slopes(self.bound, self.fall, (self.drift * self.spread) ** 2 * variance)
        by_prior = by_start * self.start
        clarity = 1 / np.sqrt(1 + PROBIT / 4 * by_prior**2 * self.jitter)
        # The prior is there from the onset, but a hasty choice comes before the values have taken hold.
        by_drive = by_drift / (1 + (self.value_delay * self.fall) ** 2)
        return clarity * by_drive, clarity * by_prior

    def log_probabilities(self, contest: Contest) -> Floats:
        """(action, point, trial)."""
        by_drive, by_prior = self.slopes(contest.variance)
        logits = by_drive * self.drives(contest) + by_prior * contest.log_priors
        if len(logits) == 2:
            logits *= steepening(self.bound, self.fall, logits[0] - logits[1])
        return log_shares(logits, contest.options)

    def diffusion(
        self, contest: Contest, actions: Indices, shares: Floats | None = None
    ) -> tuple[Diffusion, Any]:
        """With the upper bound for these actions, and the share of its crossings that are theirs.

        Among more than two options, the leader runs against the runner-up, which stands for all the others.
        `shares` are their log probabilities.
        """
        drives, priors = self.drives(contest), contest.log_priors
        share: Any
        if len(drives) == 2:
            sign, share = 1 - 2 * actions, 1.0
            drift, lead = drives[0] - drives[1], priors[0] - priors[1]
        else:
            log_probabilities = self.log_probabilities(contest) if shares is None else shares
            best_two = np.argsort(-log_probabilities, axis=0)[:2]
            first, second = (
                np.take_along_axis(np.broadcast_to(each, drives.shape), best_two, 0)
                for each in (drives, priors)
            )
            drift, lead, sign = (
                first[0] - first[1],
                second[0] - second[1],
                np.where(best_two[0] == actions, 1, -1),
            )
            others = np.logaddexp.reduce(np.sort(log_probabilities, axis=0)[:-1], axis=0)
            share = np.where(
                sign > 0,
                1,
                np.exp(np.minimum(of_actions(log_probabilities, actions) - np.maximum(others, -700), 0)),
            )
        start = _FARTHEST_START * np.tanh(sign * lead * self.start)
        return Diffusion(
            sign * drift, (self.drift * self.spread) ** 2 * contest.variance, start, self.bound, self.fall
        ), share


def magnification(gain: Floats) -> Floats:
    """All the variance of a decision, over that from the policy's own pools. The gain magnifies the values' noise."""
    return 1 + 0.4 * gain**2


def log_shares(logits: Floats, options: Mask) -> Floats:
    """The log softmax over the first axis, among the options."""
    if not options.all():
        logits = np.where(options, logits, -np.inf)
    below = logits - logits.max(axis=0)
    return np.asarray(below - np.log(np.exp(below).sum(axis=0)))


def of_actions(by_action: Floats, actions: Indices) -> Floats:
    """(point, trial), from (action, point, trial)."""
    if len(by_action) == 2:
        return np.asarray(np.where(actions == 0, by_action[0], by_action[1]))
    return np.asarray(by_action[actions, :, np.arange(len(actions))].T)


def level_features(settings: Settings, level: Floats) -> list[Floats]:
    """Larger values fire faster, and so less noisily, and release more dopamine."""
    standard = (level - _LEVELS[0]) / _LEVELS[1]
    return [standard, standard * standard / 2, standard * settings.features[1]]


def corrected(weights: Floats, settings: Settings, level: Floats) -> Terms:
    """Weights are (term, feature). Those of the `level_features` come last, and only drift and noise have any."""
    count = len(settings.features)
    corrections = list((weights[:, :count] @ settings.features[..., 0])[..., None])
    for own, feature in zip(weights[:2, count:].T, level_features(settings, level), strict=True):
        corrections[:2] = corrections[0] + own[0] * feature, corrections[1] + own[1] * feature
    return Terms.of(settings, level, corrections)


class Calibration(NamedTuple):
    """Weights for `corrected`. Times and choices have their own, as no one diffusion suits both."""

    times: Floats
    choices: Sequence[Floats]
    """For each step."""
    coverage: Floats
    """(feature, feature): the sums of the features' products over the simulated trials."""

    def trials_near(self, settings: Settings) -> float:
        """What those trials are worth for one circuit, as a number of trials of that very circuit."""
        features = settings.features.ravel()
        return float(1 / (features @ np.linalg.solve(self.coverage, features)))


@dataclass(frozen=True)
class Circuits:
    """The settings of a family's circuits."""

    family: Family
    workers: int
    """Threads on which to simulate them."""

    @cached_property
    def calibrated(self) -> list[Parameter]:
        """The free parameters that the corrections depend on."""
        own = ("gain", "neurons", "threshold", "urgency", "sensitivity", "relative", "offer")
        return [each for each in self.family.parameters if is_path(each.key) or each.key.startswith(own)]

    @cached_property
    def _usual(self) -> dict[str, float]:
        family, bound = self.family, self.family.bound
        falls = isinstance(bound, FallingBound)
        return {
            "neurons": family.experiment.build().neurons,
            "threshold": bound.start if isinstance(bound, FallingBound) else bound,
            "urgency": (bound.seconds or USUAL_DECISION_TIME) if falls else np.inf,  # type: ignore[union-attr]
            "circuit.latency": family.experiment.get("circuit.latency"),
        }

    def settings(self, values: Values) -> list[Settings]:
        """For each step."""
        column = np.ones((count_points(values), 1))
        neurons, threshold, urgency, latency = (
            values.get(key, usual) * column for key, usual in self._usual.items()
        )
        places = [2 * each.share(values[each.key]) - column for each in self.calibrated]
        steps = []
        for step, gain in enumerate(self.family.by_step("gain", values, self.family.gains)):
            magnified = 2 * column * gain**2 / (gain**2 + 2) - 1
            features = np.array([column, magnified, *places, *(each**2 - 0.5 for each in places)])
            is_later = min(step, 1) * column
            steps.append(
                Settings(gain * column, neurons, threshold, 1 / urgency, latency, is_later, features)
            )
        return steps


def lookahead(settings: Sequence[Settings]) -> Floats:
    """(point, step): the log odds that a later policy gains for a unit of value, during the first choice."""
    seconds = 0.35 / (settings[0].fall + 0.25)
    return np.hstack([0.7 / POLICY_SYNAPSE * each.gain * seconds for each in settings])
