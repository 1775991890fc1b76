"""Which neuron contacts which. Exported scripts hold a copy of this file, so it must not import neuroplan.

A projection joins two pools of equal size. It has one random pattern of weights, with a place for each
target neuron, most of them empty. Each source neuron takes that pattern turned by a random shift of its own.
So every neuron has different partners, and yet all send and receive exactly the same total weight. With
totals left to chance, a network would favour one side of a tie.
"""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

DELAYS = (0.001, 0.002, 0.003, 0.004)
"""The seconds from a neuron's spike to its synapses' currents. A quarter of each pool has each."""


class Contacts(NamedTuple):
    patterns: Any
    """(projection, place): weights that sum to 1."""
    shifts: Any
    """(projection, source neuron). Source i has the weight at place (shift of i + j) % size onto target j."""
    delays: Any
    """(pool, neuron), in seconds."""

    def synapses(self, projection: int) -> tuple[Any, Any, Any]:
        """The targets and weights of each source neuron, as (source, synapse), with the sources to match."""
        places = np.flatnonzero(self.patterns[projection])
        size = self.patterns.shape[1]
        targets = (places - self.shifts[projection][:, None]) % size
        return np.broadcast_arrays(np.arange(size)[:, None], targets, self.patterns[projection, places])


def log_normal(count: int, cv: float) -> Any:
    """Evenly spaced quantiles with a mean of 1, for a distribution with this coefficient of variation."""
    normal = np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])
    values = np.exp(np.sqrt(np.log1p(cv**2)) * normal)
    return values / values.mean()


def draw_contacts(
    pools: int, projections: int, size: int, in_degree: int, weight_cv: float, seed: int
) -> Contacts:
    rng = np.random.default_rng(seed)
    pattern = np.append(log_normal(in_degree, weight_cv) / in_degree, np.zeros(size - in_degree))
    return Contacts(
        rng.permuted(np.tile(pattern.astype(np.float32), (projections, 1)), axis=1),
        rng.permuted(np.tile(np.arange(size, dtype=np.int32), (projections, 1)), axis=1),
        rng.permuted(np.tile(np.resize(DELAYS, size), (pools, 1)), axis=1),
    )
