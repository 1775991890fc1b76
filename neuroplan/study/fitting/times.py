"""The likelihood of a response time: the circuit's decision, delayed, and mixed with lapses and omissions.

A lapse is a guess, at any time up to a limit. An omission is a trial that the animal let pass, however soon the
circuit would have decided.
"""

import numpy as np

from neuroplan.tasks.parsing import Floats

from .calibration import UNEXPLAINED
from .choices import Choices
from .diffusion import Diffusion
from .model import LEAST_LIKELY
from .parameters import Values
from .reduction import Contest, Terms, of_actions

_QUARTILES = (0.25, 0.5, 0.75)
_BINS = 32
_SHORTEST = 0.001
_MEDIAN_ERROR = 0.93
"""The standard error of a median, over the interquartile range of one draw."""
_SPREAD_ERROR = 0.3
"""Of the log of the interquartile range. It is large, as animals' times vary for reasons beyond the decision."""


def timed_scores(
    choices: Choices, contest: Contest, terms: Terms, shares: Floats, values: Values, until: float
) -> Floats:
    """(point, trial): the log likelihood of each first choice and its time. One with no time came too late."""
    step, windows, delay = choices.steps[0], choices.windows, terms.lag + values.get("non_decision", 0.0)
    lapse, omission = values.get("lapse", 0.0) + UNEXPLAINED, values.get("omission", 0.0)
    actions, guess = np.maximum(step.actions, 0), 1 / step.options.sum(axis=0)[0]
    diffusion, share = terms.diffusion(contest, actions, shares)
    density = share * diffusion.density(np.nan_to_num(choices.times) - delay)
    chances = (1 - omission) * ((1 - lapse) * density + lapse * guess / until)

    late, late_lapses = np.isnan(choices.times) & step.counted, lapse * np.maximum(1 - windows / until, 0)
    missed, untimed = late & (step.actions < 0), late & (step.actions >= 0)
    if missed.any():
        slow = diffusion.among(missed).undecided(windows[missed] - delay)
        chances[:, missed] = omission + (1 - omission) * ((1 - lapse) * slow + late_lapses[..., missed])
    if untimed.any():
        slow = diffusion.among(untimed).later(windows[untimed] - delay) * (share + 0 * density)[:, untimed]
        chosen = (1 - lapse) * np.exp(of_actions(shares, actions)) + lapse * guess
        overdue = (1 - lapse) * slow + (late_lapses * guess)[..., untimed]
        chances[:, untimed] = omission * chosen[:, untimed] + (1 - omission) * overdue
    return np.asarray(np.log(np.maximum(chances, LEAST_LIKELY)) * step.counted)


class Quartiles:
    """The median and spread of an animal's times, and its misses. Fitting these ignores the tails of the times."""

    def __init__(self, choices: Choices) -> None:
        times = choices.times[choices.steps[0].counted]
        made = times[np.isfinite(times)] if np.isfinite(times).any() else choices.windows[:1]
        low, self._median, high = np.quantile(made, _QUARTILES)
        self._spread, self._window = max(high - low, _SHORTEST), choices.windows.max()
        self._made, self._missed = len(made), np.isnan(times).sum()

    def scores(self, diffusion: Diffusion, lag: Floats, values: Values) -> Floats:
        """(point, 1): the log likelihood, given the diffusions (point, trial) of some typical trials."""
        delay, omission = lag + values.get("non_decision", 0.0), values.get("omission", 0.0)
        edges = np.linspace(0, 1, _BINS + 1)[:, None, None] ** 1.5 * diffusion.longest().max(
            axis=1, keepdims=True
        )
        middles = (edges[1:] + edges[:-1]) / 2
        masses = (diffusion.density(middles) + diffusion.mirrored().density(middles)).mean(axis=2) * np.diff(
            edges[..., 0], axis=0
        )
        done = np.vstack([0 * masses[:1], (masses + 1e-12).cumsum(axis=0)])
        curves = zip((edges[..., 0] + delay.T).T, (done / done[-1]).T, strict=True)
        in_time, low, median, high = np.array([self._described(*each) for each in curves]).T[..., None]

        error = _MEDIAN_ERROR * self._spread / np.sqrt(self._made)
        misfit = ((median - self._median) / error) ** 2 + (
            np.log((high - low + _SHORTEST) / self._spread) / _SPREAD_ERROR
        ) ** 2
        made = np.clip((1 - omission) * in_time, 1e-9, 1 - UNEXPLAINED)
        return np.asarray(-misfit / 2 + self._made * np.log(made) + self._missed * np.log1p(-made))

    def _described(self, times: Floats, done: Floats) -> list[float]:
        """The share of responses that come in time, and their quartiles."""
        in_time = max(float(np.interp(self._window, times, done)), UNEXPLAINED)
        return [in_time, *np.interp(in_time * np.array(_QUARTILES), done, times)]
