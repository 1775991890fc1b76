"""Which neuron contacts which. Exported scripts hold a copy of this file, so it must not import neuroplan.

A projection joins two pools of equal size. It has one random pattern of weights, with a place for each
target neuron, most of them empty. Each source neuron takes that pattern turned by a random shift of its own.
So every neuron has different partners, and yet all send and receive exactly the same total weight. With
totals left to chance, a network would favour one side of a tie.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

TOTAL = 0xFFFF
"""A pattern's weights are whole parts of this, so that any sum of them fits in 16 bits."""
DELAYS = (0.001, 0.002, 0.003, 0.004)
"""The seconds from a neuron's spike to its synapses' currents. A quarter of each pool has each."""


class Contacts(NamedTuple):
    patterns: Any
    """(projection, place): weights that sum to 1."""
    shifts: Any
    """(pool, neuron). Source i has the weight at place (shift of i + j) % size onto target j."""
    delays: Any
    """(pool, neuron), in seconds."""
    strengths: Any
    """(role, target neuron): the total weight that each neuron gets from a projection. Their mean is 1."""
    roles: Any
    """Each projection's row of `strengths`."""

    def synapses(self, projection: int, source_pool: int) -> tuple[Any, Any, Any]:
        """The sources, targets and weights, each as (source, synapse), before the targets' `strengths`."""
        places, size = np.flatnonzero(self.patterns[projection]), self.patterns.shape[1]
        targets = (places - self.shifts[source_pool][:, None]) % size
        sources, _, weights = np.broadcast_arrays(
            np.arange(size)[:, None], targets, self.patterns[projection, places]
        )
        return sources, targets, weights


def log_normal(count: int, cv: float) -> Any:
    """Evenly spaced quantiles with a mean of 1, for a distribution with this coefficient of variation."""
    normal = np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])
    values = np.exp(np.sqrt(np.log1p(cv**2)) * normal)
    return values / values.mean()


def draw_contacts(
    pools: int, roles: Sequence[int], size: int, in_degree: int, weight_cv: float, spread: float, seed: int
) -> Contacts:
    """`roles` has a number for each projection. Those with the same number share their `strengths`."""
    rng = np.random.default_rng(seed)

    def shuffled(values: Any, copies: int) -> Any:
        return rng.permuted(np.tile(values, (copies, 1)), axis=1)

    parts = np.diff(np.rint(np.cumsum(log_normal(in_degree, weight_cv)) * TOTAL / in_degree), prepend=0)
    pattern = np.append(parts / TOTAL, np.zeros(size - in_degree))
    return Contacts(
        shuffled(pattern.astype(np.float32), len(roles)),
        shuffled(np.arange(size, dtype=np.int32), pools),
        shuffled(np.resize(DELAYS, size), pools),
        shuffled(log_normal(size, spread), max(roles, default=0) + 1),
        np.asarray(roles, dtype=np.intp),
    )
