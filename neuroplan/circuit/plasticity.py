"""Plastic weights: slots that change, from one trial to the next, by products of the pools' own activity."""

from dataclasses import dataclass
from math import inf

import numpy as np

from neuroplan.errors import require_number
from neuroplan.tasks.parsing import Floats


@dataclass(frozen=True)
class Plasticity:
    """How the weights of one slot change. Give it to `Wiring.plastic`, and say what drives them with `Wiring.learn`.

    At each update, a weight moves by `rate` times the product of its factors, such as presynaptic activity and
    dopamine.
    """

    rate: float = 0.1
    """The change in a weight when the product of its factors is 1."""
    loss_rate: float | None = None
    """Takes the place of `rate` when that product is negative."""
    forgetting: float = 0.0
    """The share of a weight's distance from its first value that is lost on each trial."""
    least: float = -inf
    """The lowest that a weight can fall."""
    most: float = inf
    """The highest that it can rise."""

    def __post_init__(self) -> None:
        require_number("plasticity: rate", self.rate, least=0)
        require_number("plasticity: forgetting", self.forgetting, least=0, most=1)
        if self.loss_rate is not None:
            require_number("plasticity: loss_rate", self.loss_rate, least=0)
        if self.least != -inf:
            require_number("plasticity: least", self.least)
        if self.most != inf:
            require_number("plasticity: most", self.most, above=self.least)

    def updated(self, weights: Floats, drive: Floats) -> Floats:
        """The weights after an update in which their factors multiplied to `drive`."""
        rates = self.rate if self.loss_rate is None else np.where(drive < 0, self.loss_rate, self.rate)
        return np.asarray((weights + rates * drive).clip(self.least, self.most))
