"""Find the most probable scores with SciPy, and sample the posterior around them with emcee."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from neuroplan.tasks.parsing import Floats

LogLikelihood = Callable[[Floats], Floats]
"""Of scores (point, parameter), whose prior is standard normal."""

_FIRST_GUESSES = 48
_STEP = 1e-5
_CURVATURE_STEP = 0.02
_WALKERS = 24
_ROUNDS = (15, 25, 25, 30, 40, 50, 70, 90, 120, 160)
"""Steps."""
_ENOUGH_DRAWS = 100
_TAIL_DEGREES = 5


def _with_prior(log_likelihood: LogLikelihood) -> LogLikelihood:
    return lambda scores: np.nan_to_num(log_likelihood(scores), nan=-1e12) - (scores**2).sum(axis=1) / 2


def maximise(
    log_likelihood: LogLikelihood, axes: int, rng: np.random.Generator, near: Floats | None = None
) -> Floats:
    """The best peak that is climbed from the prior's centre and from the best of some guesses; or from `near`."""
    height, steps = _with_prior(log_likelihood), np.vstack([np.zeros(axes), _STEP * np.eye(axes)])

    def depth_and_slope(scores: Floats) -> tuple[float, Floats]:
        depths = -height(scores + steps)
        return depths[0], (depths[1:] - depths[0]) / _STEP

    if near is None:
        guesses = rng.standard_normal((_FIRST_GUESSES, axes))
        starts = [np.zeros(axes), guesses[height(guesses).argmax()]]
    else:
        starts = [near]
    options = {"ftol": 1e-7, "gtol": 0.01, "maxcor": 30}
    peaks = [minimize(depth_and_slope, each, jac=True, method="L-BFGS-B", options=options) for each in starts]  # type: ignore[call-overload]
    return np.asarray(min(peaks, key=lambda peak: peak.fun).x)


def _covariance(height: LogLikelihood, best: Floats) -> Floats:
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

    height, rounds = _with_prior(log_likelihood), []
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
