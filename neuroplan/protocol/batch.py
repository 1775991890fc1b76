"""A few trials advancing side by side: the handle by which a script drives an engine."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroplan.circuit.form import Circuit, Indices
from neuroplan.circuit.interventions import Intervention
from neuroplan.circuit.wiring import CONTINUOUS
from neuroplan.engines.base import SEED_WORDS, Engine, Epoch, Probes, Readout, Seeds, Ticks
from neuroplan.engines.epoch import Effect, Rows
from neuroplan.engines.messages import Messages
from neuroplan.errors import NeuroplanError
from neuroplan.tasks.parsing import Floats

WARM_UP = 0.05
"""Unrecorded time before each trial, in which the membranes forget how they were set."""
_SWEEPS_TO_REST = 3
_FAR = 1 << 40


def resting_rates(circuit: Circuit, slot_values: Floats) -> Floats:
    """Where the pools settle under these slot values. Trials start there, and clamps are measured from it."""
    values = slot_values[None].copy()
    values[:, circuit.slots[CONTINUOUS]] = 0
    engine = Messages(circuit, 0, False, Probes(np.zeros(0, dtype=np.int64), 0))
    seeds = np.zeros((1, SEED_WORDS), dtype=np.uint32)
    state = engine.start(seeds, np.zeros((1, len(circuit.pools))), 0, _SWEEPS_TO_REST)
    engine.advance(state, Epoch(circuit, values, np.array([_SWEEPS_TO_REST]), Readout.none(1)))
    return np.asarray(np.minimum(state.traces[0], 1.0))


class _Manipulation(NamedTuple):
    """An intervention, worked out for one circuit and clock."""

    effect: Effect
    first_tick: int
    end_tick: int
    trials: Sequence[int] | None


class Rig:
    """What all batches of a run share: the engine, the resting state and the interventions."""

    def __init__(
        self,
        engine: Engine,
        rest_slots: Floats,
        interventions: Sequence[Intervention],
        onset: float,
        longest: float,
    ) -> None:
        self.engine, self.circuit = engine, engine.circuit
        self.rest_slots = rest_slots.copy()
        self.rest_slots[self.circuit.slots[CONTINUOUS]] = engine.continuous
        self.rest = resting_rates(self.circuit, rest_slots)
        self.onset_tick, self.last_tick = int(self.ticks(onset)), int(self.ticks(longest))
        self.manipulations = [self._work_out(each) for each in interventions]

    def ticks(self, seconds: ArrayLike) -> Ticks:
        return np.asarray(np.rint(np.clip(np.divide(seconds, self.engine.tick), -_FAR, _FAR)), dtype=np.int64)

    def _work_out(self, intervention: Intervention) -> _Manipulation:
        effect = Effect.of(intervention, self.circuit, self.rest)
        first, end = (self.onset_tick + self.ticks(intervention.window or (-np.inf, np.inf))).tolist()
        if first == end or first >= self.last_tick or end <= 0:
            raise NeuroplanError(
                f"{intervention.kind}: the window {intervention.window} holds no step of a trial on this engine"
            )
        return _Manipulation(effect, first, end, intervention.trials)


class Batch:
    """Set slots, run, and read the pools. Times are seconds from the start of each trial."""

    def __init__(self, rig: Rig, trials: Indices, numbers: Indices, seeds: Seeds) -> None:
        """`trials` are rows of the whole run's table; `numbers` count from 0 within each agent's run."""
        self.rig, self.trials, self.seeds = rig, trials, seeds
        self.every: tuple[float, Callable[[Indices], None]] | None = None
        """A period, and a function that changes these rows' slots at each multiple of it after the onset."""
        self._slots = np.tile(rig.rest_slots, (len(trials), 1))
        self._affected = [
            np.full(len(trials), True) if each.trials is None else np.isin(numbers, each.trials)
            for each in rig.manipulations
        ]
        first_tick, traces = -ceil(WARM_UP / rig.engine.tick), np.tile(rig.rest, (len(trials), 1))
        for each, rows in zip(rig.manipulations, self._affected, strict=True):
            if each.first_tick <= first_tick:
                each.effect.shift_rest(traces, rows)
        self.state = rig.engine.start(seeds, traces, first_tick, rig.last_tick)

    def __len__(self) -> int:
        return len(self.trials)

    @property
    def now(self) -> Floats:
        return self.state.clock.astype(np.float64) * self.rig.engine.tick

    def set(self, slot: str, values: ArrayLike, rows: Any = slice(None), index: Any = ...) -> None:
        """Set `slot[index]` on some rows. `values` is broadcast to (row, *shape of slot[index])."""
        positions = self.rig.circuit.slots[slot][index]
        chosen = np.arange(len(self))[rows]
        self._slots[chosen.reshape(-1, *[1] * np.ndim(positions)), positions] = values

    def read(self, pools: NDArray[np.int64]) -> Floats:
        """The filtered rates of `pools` (row, ...), or of the same pools on every row. Pool −1 reads as 0."""
        rows = np.arange(len(self)).reshape(-1, *[1] * (pools.ndim - 1))
        return np.where(pools >= 0, self.state.traces[rows, pools], 0).astype(np.float64)

    def run(self, seconds: NDArray[Any] | float, readout: Readout | None = None) -> NDArray[np.bool_]:
        """Run each trial for so long, or until its readout crosses the bound. Returns which crossed."""
        return self.run_until(self.now + seconds, readout)

    def run_until(self, time: ArrayLike, readout: Readout | None = None) -> NDArray[np.bool_]:
        rig, clock = self.rig, self.state.clock
        end = np.minimum(np.broadcast_to(rig.ticks(time), len(self)), rig.last_tick)
        crossed = np.zeros(len(self), dtype=np.bool_)
        while (running := (clock < end) & ~crossed).any():
            until = np.where(running, np.minimum(end, self._next_change()), clock)
            epoch = Epoch(rig.circuit, self._slots, until, readout or Readout.none(len(self)), self._acting())
            crossed |= rig.engine.advance(self.state, epoch)
            if self.every:
                due = (clock - rig.onset_tick) % rig.ticks(self.every[0]) == 0
                self.every[1](np.flatnonzero(running & due))
        return crossed

    def _next_change(self) -> Ticks:
        clock, change = self.state.clock, np.full(len(self), _FAR)
        for each, rows in zip(self.rig.manipulations, self._affected, strict=True):
            for edge in (each.first_tick, each.end_tick):
                change = np.where(rows & (edge > clock), np.minimum(change, edge), change)
        if self.every:
            period = self.rig.ticks(self.every[0])
            change = np.minimum(change, clock + period - (clock - self.rig.onset_tick) % period)
        return change

    def _acting(self) -> list[tuple[Effect, Rows]]:
        clock = self.state.clock
        return [
            (each.effect, affected & (each.first_tick <= clock) & (clock < each.end_tick))
            for each, affected in zip(self.rig.manipulations, self._affected, strict=True)
        ]
