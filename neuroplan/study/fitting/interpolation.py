"""Stand in for a slow function of a few parameters, by working it out across their ranges beforehand."""

from collections.abc import Callable, Sequence

import numpy as np

from neuroplan.errors import NeuroplanError
from neuroplan.tasks.parsing import Floats

from .parameters import Parameter, Values

_NODES = {1: 20, 2: 48, 3: 128}
_MOST_NODES = 256


def spread_over(axes: int, count: int, rng: np.random.Generator) -> Floats:
    """(point, axis): points that cover the unit cube evenly."""
    from scipy.stats import qmc

    return np.asarray(qmc.Halton(axes, seed=rng).random(count))


def interpolated(
    function: Callable[[dict[str, float]], Sequence[Floats]], parameters: Sequence[Parameter]
) -> Callable[[Values], list[Floats]]:
    """The function's arrays, each with a first axis for the point. It has length 1 if there are no parameters."""
    if not parameters:
        constant = [np.array(each, np.float64)[None] for each in function({})]
        return lambda values: constant
    from scipy.interpolate import RBFInterpolator

    even = spread_over(len(parameters), _NODES.get(len(parameters), _MOST_NODES), np.random.default_rng(0))
    # Nodes that crowd towards the limits keep the error there as small as in the middle.
    nodes = (1 - np.cos(np.pi * even)) / 4 + even / 2
    found = [
        function({each.key: each.at(share) for each, share in zip(parameters, node, strict=True)})
        for node in nodes
    ]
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
