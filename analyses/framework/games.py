"""Play a game at one level, and read its dopamine: from the cells' spikes, wherever there are any."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import xarray as xr

import neuroplan as npl
from analyses.framework.bench import Bench
from analyses.framework.estimates import Estimate, mean
from analyses.framework.levels import EXACT, RATE, SPIKING_LEVELS

DOPAMINE = ("VTA", "SN")
DYNAMIC_LEVELS = (RATE, *SPIKING_LEVELS)
"""A sweep of `messages` has no time in it for a burst."""
GAME_LEVELS = (EXACT, *DYNAMIC_LEVELS)
BIN = 0.05
RESPONSE = 0.3
"""A response is the rate over so many seconds after an event, less the resting rate."""
CELLS = npl.Record(neurons=25, bin=BIN, labels=["precision"])


def play(
    bench: Bench, game: npl.Game, trials: int, *, entropy: bool = True, **protocol: Any
) -> npl.Recording:
    """By default with nothing recorded but behaviour."""
    circuit = npl.inference_circuit(game, arithmetic=bench.level.arithmetic, entropy=entropy)
    defaults = {"threshold": npl.FallingBound(), "duration": None, "timing": None}
    return bench.simulate(circuit, trials, **defaults | protocol)


def condition(bench: Bench, task: npl.Pavlovian, trials: int, **protocol: Any) -> npl.Recording:
    """Trials of a Pavlovian task, by default with the dopamine cells' spikes and rates."""
    circuit = npl.pavlovian_circuit(task, arithmetic=bench.level.arithmetic)
    defaults = {
        "threshold": npl.FallingBound(),
        "duration": None,
        "timing": {"baseline": 0.5},
        "record": CELLS,
    }
    return bench.simulate(circuit, trials, **defaults | protocol)


def firing(
    recording: npl.Recording, event: str, window: tuple[float, float], bin: float = BIN
) -> xr.DataArray:
    """(trial, time): the mean rate of the dopamine cells."""
    cells = recording.select(region=DOPAMINE)
    if len(cells.units):
        return cells.psth(event, window, bin).mean("unit")
    return cells.pool_rates(event, window, bin).mean("pool")


def response(recording: npl.Recording, event: str) -> xr.DataArray:
    return firing(recording, event, (0, RESPONSE), RESPONSE).isel(time=0, drop=True) - npl.Dopamine.rest_rate


def least_rise(estimates: Iterable[Estimate]) -> Estimate:
    """Of the differences between neighbours, the one that is least surely above 0."""
    return min((later - earlier for earlier, later in pairwise(estimates)), key=lambda rise: rise.low)


@dataclass(frozen=True)
class Seen:
    """One history of a game, on some trials. Without a recording, this is the exact level."""

    exact: xr.Dataset
    recording: npl.Recording | None

    @classmethod
    def of(
        cls,
        bench: Bench,
        game: npl.Game,
        trials: int,
        observations: Sequence[str],
        actions: Sequence[str] | None = None,
        record: npl.Record = CELLS,
    ) -> Seen:
        exact = npl.infer(game, observations=observations, actions=actions, seed=0)
        if bench.level == EXACT:
            return cls(exact, None)
        conditions = {"observations": [observations], "actions": [actions]}
        return cls(exact, play(bench, game, trials, conditions=conditions, record=record))

    @property
    def precision(self) -> xr.DataArray:
        """(trial, step)."""
        if self.recording is None:
            return self.exact["precision"].expand_dims("trial")
        return npl.by_step(self.recording, "precision")

    def response(self, step: int) -> Estimate:
        """To the observation of a step after the first: in Hz, or as the change in exact precision."""
        if self.recording is None:
            return mean(self.precision.diff("step").sel(step=step))
        return mean(response(self.recording, f"state_{step + 1}"))

    def around(self, step: int, before: float = 0.5, after: float = 1.0) -> xr.DataArray:
        """(trial, time): dopamine in Hz and seconds, or deconvolved precision with time in steps."""
        if self.recording is not None:
            return firing(self.recording, f"state_{step + 1}" if step else "onset", (-before, after))
        signal = self.exact.dopamine.to_numpy()
        times = np.arange(signal.size) / signal.shape[1] - step
        trace = xr.DataArray(signal.ravel(), [("time", times)])
        return trace.sel(time=slice(-before, after)).expand_dims("trial")

    def rate(self, step: int, start: float, stop: float) -> xr.DataArray:
        """(trial): the mean of `around` between two times."""
        return self.around(step, -start, stop).mean("time")


def units(bench: Bench) -> tuple[str, str]:
    """The unit of time, and the label of the dopamine axis."""
    return ("steps", "Deconvolved precision") if bench.level == EXACT else ("s", "Dopamine cells (Hz)")


def response_label(bench: Bench) -> str:
    return "Change in precision" if bench.level == EXACT else "Response (Hz)"
