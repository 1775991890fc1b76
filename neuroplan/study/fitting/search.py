"""Find the most probable scores with SciPy, and sample the posterior around them with emcee."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from neuroplan.tasks.parsing import Floats

LogLikelihood = Callable[[Floats], Floats]
"""Gives (point, trial) for scores (point, parameter), whose prior is standard normal. A summary counts as one trial."""
Height = Callable[[Floats], Floats]
"""The log posterior of each point."""

NUDGE = 1e-5
_FIRST_GUESSES, _CLIMBED_GUESSES = 48, 2
_NEAR_THE_TOP = 0.001
"""Nats."""
_CURVATURE_STEP = 0.02
_WALKERS = 24
_ROUNDS = (15, 25, 25, 30, 40, 50, 70, 90, 120, 160)
"""Steps."""
_ENOUGH_DRAWS = 100
_TAIL_DEGREES = 5


class Peak(NamedTuple):
    height: float
    scores: Floats
    curvature: Floats


def _height(by_trial: Floats, scores: Floats) -> Floats:
    return np.nan_to_num(by_trial.sum(axis=-1), nan=-1e12) - (scores**2).sum(axis=-1) / 2


def climb(with_slopes: Callable[[Floats], tuple[Floats, Floats]], start: Floats) -> Peak:
    """The nearest peak, given each trial's log likelihood and its slopes (parameter, trial) at any one point.

    The scatter of the trials' slopes stands in for the curvature (Berndt, Hall, Hall and Hausman 1974). That takes a
    third as many steps as learning the curvature on the way, which is left for a summary, as that has no scatter.
    """

    @lru_cache(2)
    def at(*point: float) -> tuple[float, Floats, Floats, int]:
        """The depth, its slope, its curvature, and the number of trials."""
        scores = np.array(point)
        by_trial, slopes = with_slopes(scores)
        slopes = np.nan_to_num(slopes)
        scatter = slopes - slopes.mean(axis=1, keepdims=True)
        curvature = scatter @ scatter.T + np.eye(len(scores))
        return -float(_height(by_trial, scores)), scores - slopes.sum(axis=1), curvature, len(by_trial)

    def depth_and_slope(scores: Floats) -> tuple[float, Floats]:
        return at(*scores)[:2]

    def stop_near_the_top(scores: Floats) -> None:
        slope, curvature = at(*scores)[1:3]
        if slope @ np.linalg.solve(curvature, slope) / 2 < _NEAR_THE_TOP:
            raise StopIteration

    by_scatter: dict[str, Any] = {
        "method": "trust-exact",
        "hess": lambda scores: at(*scores)[2],
        "callback": stop_near_the_top,
        "options": {"maxiter": 100, "max_trust_radius": 4},
    }
    how = by_scatter if at(*start)[3] > 1 else {"method": "L-BFGS-B", "options": {"ftol": 1e-7, "gtol": 0.01}}
    found = minimize(depth_and_slope, start, jac=True, **how)
    return Peak(-found.fun, found.x, at(*found.x)[2])


def maximise(
    log_likelihood: LogLikelihood, axes: int, rng: np.random.Generator, near: Floats | None = None
) -> Floats:
    """The best peak that is climbed from the prior's centre and from the best of some guesses; or from `near`."""
    steps = np.vstack([np.zeros(axes), NUDGE * np.eye(axes)])

    def with_slopes(scores: Floats) -> tuple[Floats, Floats]:
        by_trial = log_likelihood(scores + steps)
        return by_trial[0], (by_trial[1:] - by_trial[0]) / NUDGE

    if near is not None:
        return climb(with_slopes, near).scores
    guesses = rng.standard_normal((_FIRST_GUESSES, axes))
    best = guesses[_height(log_likelihood(guesses), guesses).argsort()[-_CLIMBED_GUESSES:]]
    return max((climb(with_slopes, each) for each in (steps[0], *best)), key=lambda peak: peak.height).scores


def _covariance(height: Height, best: Floats) -> Floats:
    """Of the normal distribution with the peak's curvature, but nowhere much wider than the prior."""
    steps = _CURVATURE_STEP * np.eye(len(best))
    first, second = np.triu_indices(len(best))
    pairs = steps[first] + steps[second]
    moves = np.vstack([0 * best, steps, pairs])
    centre, singles, doubles = np.split(height(best + moves) + height(best - moves), [1, 1 + len(best)])
    curvature = np.empty_like(steps)
    curvature[first, second] = curvature[second, first] = singles[first] + singles[second] - doubles - centre
    sharpness, directions = np.linalg.eigh(curvature / (2 * _CURVATURE_STEP**2))
    return np.asarray(directions / np.maximum(sharpness, 0.7) @ directions.T)


def _proposal(mean: Floats, covariance: Floats) -> Callable[[Floats, Any], tuple[Floats, Floats]]:
    """Steps of all lengths that leave a Student distribution as it is (t-preconditioned Crank–Nicolson)."""
    root, degrees = np.linalg.cholesky(covariance), _TAIL_DEGREES + len(mean)
    whitening = np.linalg.inv(root).T

    def propose(scores: Floats, random: Any) -> tuple[Floats, Floats]:
        old = (scores - mean) @ whitening
        before = _TAIL_DEGREES + (old**2).sum(axis=1)
        spread = np.sqrt(before / random.chisquare(degrees, len(old)))[:, None]
        stride = np.minimum(random.uniform(0.3, 1.5, (len(old), 1)), 1)
        new = np.sqrt(1 - stride**2) * old + stride * spread * random.standard_normal(old.shape)
        return mean + new @ root.T, degrees / 2 * np.log((_TAIL_DEGREES + (new**2).sum(axis=1)) / before)

    return propose


def sample(log_likelihood: LogLikelihood, best: Floats, rng: np.random.Generator) -> tuple[Floats, bool]:
    """Draws (draw, parameter) from the posterior, and whether they are worth enough independent ones.

    The walkers run in rounds, each with proposals shaped by the draws so far. The first round is thrown away.
    """
    import emcee

    def height(scores: Floats) -> Floats:
        return _height(log_likelihood(scores), scores)

    rounds = []
    mean, covariance = best, (curved := _covariance(height, best))
    walkers = rng.multivariate_normal(mean, covariance / 2, _WALKERS, method="cholesky")
    state = emcee.State(walkers, random_state=np.random.RandomState(rng.integers(1 << 32)).get_state())
    for steps in _ROUNDS:
        moves = emcee.moves.MHMove(_proposal(mean, covariance))
        sampler = emcee.EnsembleSampler(_WALKERS, len(best), height, moves=moves, vectorize=True)
        state = sampler.run_mcmc(state, steps, skip_initial_state_check=True)
        rounds.append(sampler.get_chain())
        # The walkers are laid end to end, so that any that stay apart count as slow mixing.
        draws = np.concatenate(rounds[1:] or rounds).swapaxes(0, 1).reshape(-1, len(best))
        worth = len(draws) / max(emcee.autocorr.integrated_time(draws[:, None], c=3, tol=0).max(), 1)
        if len(rounds) > 1 and worth >= _ENOUGH_DRAWS:
            break
        trust = worth / (worth + 2 * len(best))
        mean, covariance = draws.mean(axis=0), curved + trust * (np.atleast_2d(np.cov(draws.T)) - curved)
    return draws, bool(worth >= _ENOUGH_DRAWS)
