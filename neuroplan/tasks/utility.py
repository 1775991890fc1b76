"""From rewards to the probability ρ of the binary reward variable."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from neuroplan.errors import NeuroplanError
from neuroplan.tasks.parsing import Floats, as_numbers

UtilityRule = str | Callable[[Floats], Floats]
UTILITY_NAMES = ("adaptive", "linear", "range", "probability")
NOISE_HEADROOM = 1.25
"""How far the scale lies above the largest reward when utility is noisy: at ρ = 1 noise does nothing."""


@dataclass(frozen=True)
class Utility:
    """A utility rule on a scale that stays fixed for a whole run.

    `linear` is Eq. 8 of Solway and Botvinick (2012), ρ = (R / max|R| + 1) / 2. `range` spreads the rewards
    from `lowest` to `highest` over 0 to 1. With `probability` the rewards are ρ itself.
    """

    rule: UtilityRule
    lowest: float
    highest: float
    status_quo: float = 0.0
    """The reward of nothing happening, which a trial earns on each step after a terminal state."""

    @cached_property
    def neutral(self) -> float:
        return float(self(np.array([self.status_quo]))[0])

    def __call__(self, rewards: Floats) -> Floats:
        if self.rule in ("linear", "range"):
            scale = max(-self.lowest, self.highest)
            low, high = (-scale, scale) if self.rule == "linear" else (self.lowest, self.highest)
            if low == high:
                return np.full(rewards.shape, 0.5)
            return np.clip((rewards - low) / (high - low), 0, 1)
        rho = as_numbers("utility", self.rule(rewards.copy())) if callable(self.rule) else rewards
        if rho.shape != rewards.shape:
            raise NeuroplanError("utility: the function must return one probability for each reward")
        wrong = ~((rho >= 0) & (rho <= 1))
        if wrong.any():
            raise NeuroplanError(
                f"utility: the reward {rewards[wrong][0]:g} gives ρ = {rho[wrong][0]:g}, outside 0 to 1"
            )
        return rho


def with_random_utility(rho: Floats, variance: float, normal: Floats) -> Floats:
    """ρ = logistic(logit ρ + z), where z is `normal` scaled to the variance (their Appendix B)."""
    return np.asarray(expit(logit(rho) + np.sqrt(variance) * normal))
