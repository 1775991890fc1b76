"""A free parameter: its range, and the prior over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import ndtr

from neuroplan.errors import NeuroplanError, require_number
from neuroplan.tasks.parsing import Floats

Range = tuple[float, float]
Values = Mapping[str, Floats]
"""By each parameter's key, a column of values: (point, 1)."""

_NEAR_A_LIMIT = 0.02


@dataclass(frozen=True)
class Parameter:
    """Searches run over a score, which is standard normal under the prior."""

    key: str
    low: float
    high: float
    scale: Literal["linear", "log", "small", "weight"] = "linear"
    """The prior is flat in the value, in its logarithm, or in its cube root. A weight has no limits: it is
    typically between `low` and `high`."""
    name: str = ""
    """What the user called it. It is empty for one that is fitted, but not reported."""

    def value(self, scores: Any) -> Floats:
        if self.scale == "weight":
            return np.asarray(self.high * np.sinh(scores))
        share = ndtr(scores)
        return np.asarray(self.at(share**3 if self.scale == "small" else share))

    def at(self, share: Any) -> Any:
        """The value so far through the range."""
        if self.scale == "log":
            return self.low * (self.high / self.low) ** share
        return self.low + (self.high - self.low) * share

    def share(self, values: Any) -> Floats:
        """How far through the range these values lie."""
        if self.scale == "log":
            return np.asarray(np.log(values / self.low) / np.log(self.high / self.low))
        return np.asarray((values - self.low) / (self.high - self.low))

    def at_limit(self, score: float) -> bool:
        """Whether the range may have held the estimate back. Nothing lies beyond a rate of 0 or 1."""
        share = ndtr(score)
        at_low, at_high = (
            share < _NEAR_A_LIMIT and self.low != 0,
            share > 1 - _NEAR_A_LIMIT and self.high != 1,
        )
        return bool(self.scale != "weight" and (at_low or at_high))

    def within(self, limits: Any) -> Parameter:
        """With the user's (lowest, highest)."""
        name = self.name or self.key
        if np.shape(limits) != (2,):
            raise NeuroplanError(f"fit: the range of {name} must be (lowest, highest), not {limits!r}")
        low = require_number(
            f"fit: the lowest {name}", limits[0], above=0 if self.scale == "log" else -np.inf
        )
        high = require_number(f"fit: the highest {name}", limits[1], above=low)
        return replace(self, low=low, high=high, scale="linear" if self.scale == "weight" else self.scale)


def weight(key: str, typical: float) -> Parameter:
    return Parameter(key, -typical, typical, "weight")


def values_at(parameters: Sequence[Parameter], scores: Floats) -> dict[str, Floats]:
    """From scores (point, parameter)."""
    return {each.key: each.value(scores[:, [axis]]) for axis, each in enumerate(parameters)}


def as_columns(values: Mapping[str, float]) -> dict[str, Floats]:
    return {key: np.full((1, 1), float(value)) for key, value in values.items()}


def count_points(values: Values) -> int:
    return max(map(len, values.values()), default=1)
