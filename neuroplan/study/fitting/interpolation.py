"""Stand in for a slow function of a few parameters, by working it out across their ranges beforehand."""

from collections.abc import Callable, Sequence

import numpy as np

from neuroplan.errors import NeuroplanError
from neuroplan.tasks.parsing import Floats

from .parameters import Parameter, Values

_NODES = {1: 20, 2: 48, 3: 128}
_MOST_NODES = 256
_CANDIDATES = 4096
_PLAUSIBLE = 6.0
"""Nats below the best node."""


def spread_over(axes: int, count: int, rng: np.random.Generator) -> Floats:
    """(point, axis): points that cover the unit cube evenly."""
    from scipy.stats import qmc

    return np.asarray(qmc.Halton(axes, seed=rng).random(count))


def _next_node(nodes: Floats, heights: Floats, candidates: Floats) -> Floats:
    """The candidate farthest from any node, among those that seem nearly as high as the best."""
    from scipy.interpolate import RBFInterpolator
    from scipy.spatial.distance import cdist

    shortfall = heights.max() - _PLAUSIBLE - RBFInterpolator(nodes, heights, kernel="cubic")(candidates)
    worth = np.log(cdist(candidates, nodes).min(axis=1) + 1e-300) - np.maximum(shortfall, 0) / _PLAUSIBLE
    return np.asarray(candidates[worth.argmax()])


def interpolated(
    function: Callable[[dict[str, float]], Sequence[Floats]],
    parameters: Sequence[Parameter],
    log_likelihood: Callable[[Sequence[Floats]], float] | None = None,
) -> Callable[[Values], list[Floats]]:
    """The function's arrays, each with a first axis for the point. It has length 1 if there are no parameters.

    Given the `log_likelihood` of such arrays, half of the nodes go where that is high.
    """
    if not parameters:
        constant = [np.array(each, np.float64)[None] for each in function({})]
        return lambda values: constant
    from scipy.interpolate import RBFInterpolator

    def at_node(node: Floats) -> Sequence[Floats]:
        return function({each.key: each.at(share) for each, share in zip(parameters, node, strict=True)})

    count = _NODES.get(len(parameters), _MOST_NODES)
    even = spread_over(len(parameters), _CANDIDATES, np.random.default_rng(0))
    # Nodes that crowd towards the limits keep the error there as small as in the middle.
    candidates = (1 - np.cos(np.pi * even)) / 4 + even / 2
    nodes = candidates[: count // 2 if log_likelihood else count]
    found, heights = [at_node(node) for node in nodes], list[float]()
    while log_likelihood and len(nodes) < count:
        heights += map(log_likelihood, found[len(heights) :])
        nodes = np.vstack([nodes, _next_node(nodes, np.array(heights), candidates)])
        found.append(at_node(nodes[-1]))
    shapes = [np.shape(each) for each in found[0]]
    if any([np.shape(each) for each in arrays] != shapes for arrays in found):
        names = ", ".join(each.name for each in parameters)
        raise NeuroplanError(f"fit: the task's states or transitions change within the range of {names}")
    flat = np.array([np.concatenate([np.ravel(each) for each in arrays]) for arrays in found])
    columns, repeats = np.unique(flat, axis=1, return_inverse=True)
    curve, ends = (
        RBFInterpolator(nodes, columns, kernel="quintic"),
        np.cumsum([np.prod(each, dtype=int) for each in shapes]),
    )
    is_constant = np.ptp(columns, axis=0) == 0

    def at(values: Values) -> list[Floats]:
        near = curve(np.hstack([each.share(values[each.key]) for each in parameters]))
        whole = np.where(is_constant, columns[0], near)[:, repeats.ravel()]
        return [
            part.reshape(len(whole), *shape)
            for part, shape in zip(np.split(whole, ends[:-1], axis=1), shapes, strict=True)
        ]

    return at
