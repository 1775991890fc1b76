"""How single cells differ from the pools that drive them, and from each other."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from neuroplan.errors import require_number
from neuroplan.tasks.parsing import Floats

_RISE = 0.03


@dataclass(frozen=True)
class CellVariety:
    """The distributions from which a region's cells are drawn. `compare` fits recorded cells within them,
    and a circuit that is given one records units that are drawn from them.

    A cell follows one main pool, and the others more weakly. From its latency L on, it answers a step with
    (1 − e^(−x/0.03 s)) · (1 − a + a·e^(−x/T)), where x = t − L: it rises, and adapts by the share a.
    The defaults are those of monkey OFC.

    Attributes:
        latency: The median of L, in seconds.
        latency_spread: The SD of the log of L.
        adaptation: The range of a. Above 1, a response ends below the rate from which it started.
        adaptation_time: The range of T, in seconds. It is drawn evenly on a log scale.
        mixing: The size of the other pools' weights, relative to that of the main pool.
        rate: The median of the cells' resting rates, in Hz.
        rate_spread: The SD of the log of the resting rate.
        depth: The median change in the log of a cell's rate when its main pool goes from silence to peak rate.
        depth_spread: The SD of the log of the depth.
        drift: The SD of the log of a cell's rate, as it drifts slowly from trial to trial.
        drift_trials: The number of trials over which it drifts. `compare` removes a running mean this long.
        irregularity: The membrane noise, in units of the distance from reset to threshold.
    """

    latency: float = 0.15
    latency_spread: float = 1.15
    adaptation: tuple[float, float] = (0.6, 1.2)
    adaptation_time: tuple[float, float] = (0.1, 1.0)
    mixing: float = 0.35
    rate: float = 3.6
    rate_spread: float = 1.25
    depth: float = 1.5
    depth_spread: float = 0.8
    drift: float = 0.33
    drift_trials: int = 41
    irregularity: float = 2.6

    def __post_init__(self) -> None:
        for name, most in (("latency", 1), ("mixing", 1), ("rate", 100)):
            require_number(f"cells: {name}", getattr(self, name), above=0, most=most)
        for name in ("latency_spread", "rate_spread", "depth_spread", "drift"):
            require_number(f"cells: {name}", getattr(self, name), least=0, most=2)
        require_number("cells: irregularity", self.irregularity, least=0.2, most=5)
        require_number("cells: depth", self.depth, least=0, most=10)
        require_number("cells: drift_trials", self.drift_trials, least=10)
        for value in self.adaptation:
            require_number("cells: adaptation", value, least=0, most=2)
        for value in self.adaptation_time:
            require_number("cells: adaptation_time", value, least=0.01, most=10)

    def step_responses(self, quantiles: Floats, times: Floats) -> Floats:
        """(cell, time): responses to a step at time 0. `quantiles` (cell, 3) place each cell's L, a and T."""
        first, second, third = quantiles.T[:, :, None]
        latency = self.latency * np.exp(self.latency_spread * ndtri(first))
        adaptation = np.interp(second, (0, 1), self.adaptation)
        slowness = np.exp(np.interp(third, (0, 1), np.log(self.adaptation_time)))
        since = np.maximum(times - latency, 0)
        return np.asarray(-np.expm1(-since / _RISE) * (1 + adaptation * np.expm1(-since / slowness)))
