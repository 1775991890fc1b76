"""The part of a model that takes part in trials: it turns events into slot values, and reads its choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neuroplan.circuit.form import Circuit, Indices
from neuroplan.circuit.wiring import CONTINUOUS
from neuroplan.engines.base import Readout
from neuroplan.errors import NeuroplanError
from neuroplan.protocol.batch import Batch
from neuroplan.protocol.log import Log
from neuroplan.protocol.settings import FallingBound
from neuroplan.protocol.synapses import Synapses
from neuroplan.tasks.conditions import numbers_in
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.base import Mask, World, draw

USUAL_DECISION_TIME = 2.0
LEAST_ACTIVITY = 0.05
"""Response pools quieter than this take no action, even at a deadline."""
_LEAST_TOTAL = 0.5
"""Shares are taken of at least this much activity, or silent pools would decide by noise."""
_TIE = 1e-4
_PATIENCE = 2.5
_MOST_ITERATIONS_BY_DEFAULT = 1000


@dataclass(frozen=True)
class Run:
    """What an agent is told before its first trial. The later fields are as in `simulate` and `replay`."""

    circuit: Circuit
    world: World
    log: Log
    tick: float
    """The engine's step, in seconds."""
    continuous: bool
    """False on the `messages` engine."""
    threshold: float | FallingBound | None
    duration: float | None
    deadline: float | None
    utility_noise: float
    noise: bool
    strict: bool
    hindsight: bool
    until: float
    """Seconds after the onset at which every trial is cut off."""
    notes_weights: bool
    """What has been learned goes into the table of trials."""


class Sight(NamedTuple):
    """What some rows of the batch are shown before one step's choice."""

    step: int
    rows: Indices
    trials: Indices
    """The same rows, in the table of the whole run."""
    observed: Indices
    """Positions among a task's states or a game's observations."""
    options: Mask
    """(row, action): what can be chosen."""


class Agent:
    """Subclass it, and name the subclass in `Wiring.compile(agent=...)`.

    The trial loop calls the methods from `begin` to `end` as their events come, for a batch of trials side by
    side. They drive the circuit through `self.batch`. Each thread has a shallow copy of the agent.

    As it stands, the agent sets each slot that has a condition of its name at the onset. It takes the action
    whose pool, among those labelled "response", first reaches the bound.
    """

    batch: Batch
    synapses: Synapses
    """The circuit's plastic weights, if it has any."""
    typical_decision = 1.0
    """Seconds, for estimates of memory and time."""
    latency = 0.0
    """Seconds that each event takes to reach the circuit."""
    learns = False
    """Set if trials depend on those before. A batch then holds the same trial of several runs."""
    overtime = 0.0
    """The most seconds that it adds to a trial, by running on in `receive` or `end`."""
    keeps_mean_rule: ClassVar[bool] = False
    """Set if it can learn on `messages`, which has no time for plasticity."""
    response_label: ClassVar[str] = "response"
    takes_utility_noise: ClassVar[bool] = False

    def __init__(self, run: Run) -> None:
        self.run, self.circuit, self.world = run, run.circuit, run.world
        if run.utility_noise and not self.takes_utility_noise:
            raise NeuroplanError("this circuit has no random utility, so it takes no utility_noise")
        bounded = run.deadline is not None or run.threshold not in (None, FallingBound())
        if bounded and not self.world.actions:
            raise NeuroplanError("a circuit without a task makes no choice: give only a duration")
        if bounded and self.world.pace is not None:
            raise NeuroplanError(
                "a game's actions are read at the end of each step, so it takes no threshold or deadline; "
                "duration sets the length of a step"
            )
        if run.circuit.plastic and not (run.continuous or self.keeps_mean_rule):
            raise NeuroplanError(
                "plasticity needs an engine that runs in continuous time, and `messages` does not"
            )
        self.learns = self.learns or bool(run.circuit.plastic)
        self.rest_slots = run.circuit.slot_defaults.copy()
        """The slots' values as each trial begins."""
        self._slot_values = {
            name: numbers_in(self.world.table, name)
            for name in self.inputs(run.circuit)
            if name in self.world.table
        }
        responses = run.circuit.find(self.response_label)
        pools = dict(zip(responses.action, responses["index"], strict=True))
        self.response_pools = np.array(
            [pools.get(action, -1) for action in self.world.actions], dtype=np.int64
        )
        if self.world.acting and self.world.has_choices and (self.response_pools < 0).all():
            raise NeuroplanError(
                f"to act, a circuit needs a Pool({self.response_label!r}, action=...) for each action"
            )

        bound, usual = run.threshold, self.usual_decision_time()
        self._falls_over = (bound.seconds or usual) if isinstance(bound, FallingBound) else np.inf
        self.threshold = bound.start if isinstance(bound, FallingBound) else bound
        self.patience = run.deadline or run.duration or self._default_patience(usual)
        """The most seconds that it takes over a decision."""
        self.parameters: dict[str, Any] = {"threshold": self.threshold, "duration": self.patience}
        """What is stored with the recording."""
        if isinstance(bound, FallingBound):
            self.parameters["threshold_falls_over"] = self._falls_over

    @classmethod
    def inputs(cls, circuit: Circuit) -> Sequence[str]:
        """The conditions that the agent reads itself: unless it has a `see` of its own, the single slots."""
        single = [name for name, at in circuit.slots.items() if at.ndim == 0 and name != CONTINUOUS]
        return [name for name in single if name not in circuit.plastic] if cls.see is Agent.see else []

    @classmethod
    def usual_delays(cls, circuit: Circuit) -> Mapping[str, float]:
        """The fields of `Timing` for which it needs other defaults than the world's, in continuous time."""
        return {}

    def usual_decision_time(self) -> float:
        """Seconds over which the default bound falls."""
        return USUAL_DECISION_TIME if self.world.actions else 1.0

    def _default_patience(self, usual: float) -> float:
        if not self.world.acting:
            return usual
        if np.isfinite(self._falls_over):
            return _PATIENCE * max(self._falls_over, usual)
        return _PATIENCE * usual if self.run.continuous else _MOST_ITERATIONS_BY_DEFAULT * self.run.tick

    def reset(self, rows: int) -> None:
        """Become naive, on so many rows."""

    def begin(self) -> None:
        """A trial's baseline begins."""

    def cue(self, sight: Sight) -> None:
        """A cue announces what the onset will show, but not the options."""

    def see(self, sight: Sight) -> None:
        """The onset, or the arrival in the next state."""
        for slot, values in self._slot_values.items():
            self.batch.set(slot, values[sight.trials], sight.rows)

    def see_second_offer(self, sight: Sight) -> None:
        """The offers that were not shown at the onset appear."""

    def choose(self, sight: Sight, until: Floats, free: bool) -> Indices:
        """Run these rows, and return each one's action, or −1 for none.

        A `free` response comes when the bound is reached, and at the latest at `until`. Otherwise the world sets
        the moment, and asks which action then leads.
        """
        crossed = self.batch.run_until(until, self._readout(sight) if free else None, sight.rows)
        if not self.world.acting:
            return np.full(len(sight.rows), -1)
        evidence = self.responses(sight) if free else self.leaning(sight)
        lead = evidence.max(axis=1)
        leaders = (evidence >= lead[:, None] * (1 - _TIE)) & sight.options
        actions = draw(leaders.astype(np.float64), self.world.uniform("tie", sight.step)[sight.trials])
        if not free:
            return actions
        forced = ~crossed & (lead >= LEAST_ACTIVITY) & (self.run.deadline is not None)
        self.run.log.note(sight.trials[forced], forced=True)
        return np.where(crossed | forced, actions, -1)

    def responses(self, sight: Sight) -> Floats:
        """(row, action): the response pools' rates."""
        return np.maximum(self.batch.read(np.where(sight.options, self.response_pools, -1), sight.rows), 0)

    def leaning(self, sight: Sight) -> Floats:
        """(row, action): how much each option is favoured now, for a moment that the circuit did not pick."""
        return self.responses(sight)

    def first_bounds(self, sight: Sight) -> ArrayLike:
        """The share at which the bound starts."""
        return self.threshold or 1.0

    def seconds_to_fall(self, sight: Sight) -> ArrayLike:
        """The time in which a falling bound reaches 1 / options."""
        return self._falls_over

    def _readout(self, sight: Sight) -> Readout:
        batch, rows = self.batch, sight.rows
        pools, (start, lowest) = np.full((len(batch), len(self.response_pools)), -1), np.ones((2, len(batch)))
        pools[rows] = np.where(sight.options, self.response_pools, -1)
        start[rows] = lowest[rows] = self.first_bounds(sight)
        if np.isfinite(self._falls_over):
            # Just under 1 / actions, so that rounding cannot keep an exact tie from ending.
            lowest[rows] = np.minimum(start[rows], (1 - 1e-5) / sight.options.sum(axis=1))
        fall = np.zeros(len(batch))
        fall[rows] = np.divide((start - lowest)[rows] * self.run.tick, self.seconds_to_fall(sight))
        return Readout(pools, start + fall * batch.state.clock, fall, lowest, _LEAST_TOTAL)

    def commit(self, sight: Sight, actions: Indices) -> None:
        """These actions are taken. In a replay they are the animal's."""

    def receive(self, sight: Sight, rewards: Floats) -> None:
        """The reward for arriving at this sight is delivered."""

    def end(self) -> None:
        """The trial is over. As it stands, the plastic weights learn from the whole of it."""
        for slot in self.circuit.plastic:
            self.synapses.learn(slot, np.arange(len(self.batch)))

    def weights(self) -> dict[str, Floats]:
        """What each row has learned, by name."""
        learned: dict[str, Floats] = {}
        for slot, plastic in self.circuit.plastic.items():
            learned |= zip(plastic.names, self.synapses.weights[slot].T, strict=True)
        return learned

    def results(self) -> dict[str, Any]:
        """Further fields of the `Recording`, such as `policy`, once all trials are played."""
        return {}
