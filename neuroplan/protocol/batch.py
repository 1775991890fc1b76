"""A few trials advancing side by side: the handle by which an agent drives an engine."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import cache, lru_cache
from itertools import compress
from math import ceil
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroplan.circuit.form import Circuit, Indices
from neuroplan.circuit.wiring import CONTINUOUS
from neuroplan.engines.base import SEED_WORDS, Engine, Epoch, Probes, Readout, Seeds, Ticks
from neuroplan.engines.epoch import Effect, Rows
from neuroplan.engines.messages import Messages
from neuroplan.errors import NeuroplanError
from neuroplan.protocol.triggers import Trigger
from neuroplan.tasks.parsing import Floats

WARM_UP = 0.05
"""Unrecorded time before each trial, in which the membranes forget how they were set."""
_SWEEPS_TO_REST = 3
_FAR = 1 << 40
_WORK_PER_EPOCH = 1e9
"""In neuron-steps: a fraction of a second, after which Ctrl-C is noticed."""


def _resting_rates(circuit: Circuit, slot_values: Floats, effects: Sequence[Effect] = ()) -> Floats:
    """Where the pools settle under these slot values. Trials start there, and clamps are measured from it."""
    values = slot_values[None].copy()
    values[:, circuit.slots[CONTINUOUS]] = 0
    engine = Messages(circuit, 0, False, Probes(np.zeros(0, dtype=np.int64), 0))
    seeds = np.zeros((1, SEED_WORDS), dtype=np.uint32)
    state = engine.start(seeds, np.zeros((1, len(circuit.pools))), 0, _SWEEPS_TO_REST)
    acting = [(effect, np.ones(1, np.bool_)) for effect in effects]
    engine.advance(state, Epoch(circuit, values, np.array([_SWEEPS_TO_REST]), Readout.none(1), acting))
    return np.asarray(np.minimum(state.traces[0], 1.0))


@lru_cache(maxsize=2)
def _usual_rest(circuit: Circuit, slot_values: bytes) -> Floats:
    """A replay of many sessions, or a fit, runs one circuit again and again."""
    return _resting_rates(circuit, np.frombuffer(slot_values))


class Preparation:
    """What all batches of a run share: the engine, the resting state and the interventions."""

    def __init__(
        self, engine: Engine, rest_slots: Floats, triggers: Sequence[Trigger], onset: float, longest: float
    ) -> None:
        self.engine, self.circuit, self.triggers = engine, engine.circuit, triggers
        self.rest_slots = rest_slots.copy()
        self.rest_slots[self.circuit.slots[CONTINUOUS]] = engine.continuous
        self.rest = _usual_rest(self.circuit, rest_slots.tobytes())
        self.first_tick = -ceil(WARM_UP / engine.tick)
        self.onset_tick, self.last_tick = int(self.ticks(onset)), int(self.ticks(longest))
        self.effects = [engine.effect_of(each.intervention, self.rest) for each in triggers]
        self.rest_under = cache(self._rest_under)
        self.work_per_tick = engine.cost(self.circuit)[0]
        """For one trial, in neuron-steps."""
        self.stop = Event()
        for trigger in triggers:
            first, end = self.ticks(trigger.window).tolist()
            after = self.onset_tick * (trigger.event == "onset")
            if first == end or after + first >= self.last_tick or end + (after or self.last_tick) <= 0:
                raise NeuroplanError(
                    f"{trigger.intervention.kind}: the window {trigger.window} holds no step of a trial on this engine"
                )

    def _rest_under(self, acting: tuple[bool, ...]) -> Floats:
        """Where a trial starts if these interventions hold from before it, as a lesion does."""
        effects = list(compress(self.effects, acting))
        return _resting_rates(self.circuit, self.rest_slots, effects) if effects else self.rest

    def ticks(self, seconds: ArrayLike) -> Ticks:
        return np.asarray(
            np.rint(np.minimum(np.maximum(np.divide(seconds, self.engine.tick), -_FAR), _FAR)), dtype=np.int64
        )


class Batch:
    """Set slots, run, and read the pools. There is a row for each trial. Times are seconds from its start."""

    def __init__(self, preparation: Preparation, trials: Indices, seeds: Seeds) -> None:
        self.preparation, self.engine, self.seeds = preparation, preparation.engine, seeds
        self.trials = trials
        """The rows' places in the table of the whole run."""
        self.timers: dict[Callable[[Indices], None], float] = {}
        """Functions that change some rows' slots, each at every multiple of its period after the onset."""
        self.slots = preparation.rest_slots[None].repeat(len(trials), axis=0)
        """(row, slot value), as `circuit.slots` lays them out."""
        self._rows, self._no_readout = np.arange(len(trials)), Readout.none(len(trials))
        self._foreseen = np.zeros((len(preparation.triggers), len(trials)), dtype=np.bool_)
        first_tick = preparation.first_tick
        acting = np.reshape([first <= first_tick for first, _ in self._spans(first_tick)], (-1, len(trials)))
        traces = np.array([preparation.rest_under(tuple(each)) for each in acting.T.tolist()])
        self.state = self.engine.start(seeds, traces, first_tick, preparation.last_tick)

    def __len__(self) -> int:
        return len(self.trials)

    @property
    def now(self) -> Floats:
        return np.multiply(self.state.clock, self.engine.tick)

    def on_tick(self, time: ArrayLike) -> Floats:
        """The nearest time at which the engine can stop."""
        return np.asarray(np.rint(np.divide(time, self.engine.tick)) * self.engine.tick)

    def set(self, slot: str, values: ArrayLike, rows: Any = slice(None), index: Any = ...) -> None:
        """Set `slot[index]` on some rows. `values` is broadcast to (row, *shape of slot[index])."""
        positions = self.engine.circuit.slots[slot][index]
        if not isinstance(rows, slice):
            rows = self._rows[rows].reshape(-1, *[1] * positions.ndim)
        self.slots[rows, positions] = values

    def read(self, pools: NDArray[np.int64], rows: Any = slice(None)) -> Floats:
        """The filtered rates of `pools` (row, ...), or of the same pools on every row. Pool −1 reads as 0."""
        chosen = self._rows[rows].reshape(-1, *[1] * (pools.ndim - 1))
        return np.where(pools >= 0, self.state.traces[chosen, pools], 0).astype(np.float64)

    def run_until(self, time: ArrayLike, readout: Readout | None = None, rows: Any = slice(None)) -> Rows:
        """Run some rows to this time, or until their readout crosses its bound. Returns which of them crossed."""
        preparation, clock = self.preparation, self.state.clock
        end, crossed = clock.copy(), np.zeros(len(clock), dtype=np.bool_)
        end[rows] = np.minimum(preparation.ticks(time), preparation.last_tick)
        spans = self._spans(clock)
        while np.count_nonzero(running := clock < end):
            if preparation.stop.is_set():
                raise CancelledError
            until = np.where(running, np.minimum(end, self._next_change(spans)), clock)
            acting = [running & (first <= clock) & (clock < last) for first, last in spans]
            for trigger, affected in zip(preparation.triggers, acting, strict=True):
                trigger.mark(self.trials[affected])
            effects = list(zip(preparation.effects, acting, strict=True))
            epoch = Epoch(self.engine.circuit, self.slots, until, readout or self._no_readout, effects)
            self.engine.make_room(self.state, max(until.tolist()))
            decided = self.engine.advance(self.state, epoch)
            if readout:
                crossed[decided], end[decided] = True, clock[decided]
            for act, seconds in self.timers.items():
                due = (clock - preparation.onset_tick) % preparation.ticks(seconds) == 0
                act(np.flatnonzero(running & due))
        return np.asarray(crossed[rows])

    def _spans(self, clock: Ticks | int) -> list[Ticks]:
        """For each intervention, (2, row): its first tick and its end, as far as they are known."""
        preparation, spans = self.preparation, []
        for trigger, foreseen in zip(preparation.triggers, self._foreseen, strict=True):
            events = trigger.event_times(self.trials)
            news = ~np.isnan(events) & ~foreseen
            foreseen |= news
            lead = min([edge for edge in trigger.window if np.isfinite(edge)], default=0)
            if (
                lead < 0
                and ((preparation.ticks(np.nan_to_num(events) + lead) < clock) & news & (clock > 0)).any()
            ):
                raise NeuroplanError(
                    f"{trigger.intervention.kind}: the time of {trigger.event!r} is not known {-lead:g} s ahead; "
                    "count the window from an earlier event"
                )
            spans.append(preparation.ticks(trigger.span(self.trials, events)))
        return spans

    def _next_change(self, spans: Sequence[Ticks]) -> Ticks:
        preparation, clock = self.preparation, self.state.clock
        change = clock + ceil(_WORK_PER_EPOCH / (preparation.work_per_tick * len(self)))
        for edge in (edge for span in spans for edge in span):
            change = np.where(edge > clock, np.minimum(change, edge), change)
        for period in map(preparation.ticks, self.timers.values()):
            change = np.minimum(change, clock + period - (clock - preparation.onset_tick) % period)
        return change
