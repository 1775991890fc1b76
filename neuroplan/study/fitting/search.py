"""Find the most likely point of the unit cube, and sample the posterior under a flat prior."""

from collections.abc import Callable

import numpy as np

from neuroplan.tasks.parsing import Floats

_WALKERS = 32
_FIRST_GUESSES = 512
_CULL_EVERY = 10


def explore(
    log_likelihood: Callable[[Floats], Floats], axes: int, steps: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The best point, and (sample, axis) posterior draws, by differential-evolution MCMC (ter Braak 2006).

    It takes a third of `steps` to settle, and as long again to climb to the best point at the end.
    """
    guesses = rng.random((_FIRST_GUESSES // _WALKERS, _WALKERS, axes))
    heights = np.concatenate([log_likelihood(each) for each in guesses])
    best = np.argsort(heights)[-_WALKERS:]
    points, heights = guesses.reshape(-1, axes)[best], heights[best]

    def move(temperature: float) -> None:
        # Each half moves along differences within the other, which stands still meanwhile.
        for half, others in (halves := rng.permutation(_WALKERS).reshape(2, -1), halves[::-1]):
            differences = points[others] - points[np.roll(others, 1)]
            # Both halves use one ordering, so only a random sign makes a step as likely as its reverse.
            stride = rng.choice([-2.38, 2.38], (len(half), 1)) * rng.uniform(0.2, 1.2, (len(half), 1))
            stride /= np.sqrt(2 * axes)
            tried = points[half] + stride * differences + rng.normal(0, 1e-4, differences.shape)
            inside = ((tried >= 0) & (tried <= 1)).all(axis=1)
            new = np.where(inside, log_likelihood(np.clip(tried, 0, 1)), -np.inf)
            taken = new - heights[half] > -temperature * rng.exponential(size=len(half))
            points[half[taken]], heights[half[taken]] = tried[taken], new[taken]

    for step in range(steps // 3):
        move(1.0)
        if step % _CULL_EVERY == 0:
            # A walker far below the rest is caught on a lesser peak.
            order = np.argsort(heights)
            lost = np.flatnonzero(heights < np.median(heights) - 3 - axes)
            found = rng.choice(order[_WALKERS // 2 :], len(lost))
            points[lost], heights[lost] = points[found], heights[found]
    draws = []
    for _ in range(steps):
        move(1.0)
        draws.append(points.copy())
    for temperature in np.geomspace(1, 0.003, steps // 3):
        move(temperature)
    return points[heights.argmax()], np.concatenate(draws)
