"""Pools for what the animal perceives. Without them, sights and rewards reach the plan as direct inputs.

An offer is seen, and held in memory once it leaves the screen. A state is seen on arrival. A reward is detected and
received, and in a learner leaves traces, which are what it expects of a trial that has not yet begun.
"""

import numpy as np
import pandas as pd

from neuroplan.circuit.wiring import Branch, Pool, Sum, total
from neuroplan.models.planning.agent import PlanningAgent
from neuroplan.models.planning.blueprint import Blueprint
from neuroplan.protocol.agent import Run, Sight
from neuroplan.tasks.parsing import Floats

TRACE_RATES = {"fast": 0.6, "slow": 0.2}
"""The share of each trace that a trial's reward replaces."""
VIEWING = 0.5
"""Seconds for which an offer stays on the screen, where offers come one after the other."""
_MEMORY_SYNAPSE = 0.15


def add_offer_memories(blueprint: Blueprint) -> dict[int, list[Branch]]:
    """For each state that is on offer, the drive of its offer pool: what is shown, or else what is remembered."""
    task, wiring, slots = blueprint.task, blueprint.wiring, blueprint.slots
    if not blueprint.perception or len(task.offers) < 2:
        return {}
    on_screen, stored = (wiring.slot(name, np.zeros(len(task.states))) for name in ("on screen", "stored"))
    drives = {}
    for state in (task.states.index(offer.state) for offer in task.offers.values()):
        labels = ("offer shown", "shown value", "remembered value")
        gate, shown, memory = (blueprint.pool(label, None, state) for label in labels)
        wiring.define(gate, "OFC", on_screen[state])
        wiring.define(shown, "OFC", slots.neutral + on_screen[state] * (slots.rho[state] - slots.neutral))
        kept = stored[state] * memory + (1 - stored[state]) * slots.neutral
        drives[state] = [Branch(shown, modulator=gate), Branch(kept, modulator=1 - gate)]
    wiring.next_stage()
    for state, drive in drives.items():
        wiring.define(blueprint.pool("remembered value", None, state), "OFC", *drive, tau=_MEMORY_SYNAPSE)
    return drives


def add_seen_state(blueprint: Blueprint, step: int, state: int) -> Sum:
    """What tells the projected state that this step did lead there."""
    if not blueprint.perception:
        return blueprint.slots.seen(step, state)
    pool = blueprint.pool("seen state", step, state)
    blueprint.wiring.define(pool, "MTL", blueprint.slots.seen(step, state))
    return pool


def add_received(blueprint: Blueprint) -> Sum:
    """The part of the chosen value that does not lie ahead."""
    wiring, slots = blueprint.wiring, blueprint.slots
    if not blueprint.perception:
        return slots.received
    reward, delivered = Pool("reward received"), wiring.slot("delivered", 0.0)[()]
    detected = Pool("reward detected")
    wiring.define(detected, "OFC", wiring.slot("paid", 0.0)[()])
    wiring.next_stage()
    wiring.define(
        reward,
        "OFC",
        Branch(slots.received, modulator=detected),
        Branch(slots.neutral, modulator=1 - detected),
    )
    received = delivered * reward + (1 - delivered) * slots.received
    if blueprint.task.learning:
        history, waiting = (
            wiring.slot("reward history", np.zeros(len(TRACE_RATES))),
            wiring.slot("waiting", 0.0)[()],
        )
        traces = [Pool(f"{speed} reward trace") for speed in TRACE_RATES]
        for number, trace in enumerate(traces):
            wiring.define(trace, "striatum", slots.neutral + history[number])
        wiring.next_stage()
        anticipated = Pool("anticipated reward")
        wiring.define(
            anticipated, "OFC", slots.neutral + waiting * (total(traces) / len(traces) - slots.neutral)
        )
        received += anticipated - slots.neutral
    wiring.next_stage()
    return received


class PerceivingAgent(PlanningAgent):
    """Sets the inputs of those pools. Like the mean rule's weights, the traces are carried between trials for it."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._rates = np.array(list(TRACE_RATES.values()))
        self._recorded_traces = self._traces_along() if self.task.learning and self.world.recorded else None

    def _traces_along(self) -> Floats:
        """(trial, trace): before each recorded trial."""
        assert self.task.learning is not None
        made, rewards, fresh = self.world.history()
        paid = pd.Series(np.where(made >= 0, rewards, 0).sum(axis=1))
        before = paid.shift().mask(fresh, self.task.learning.initial_reward).groupby(fresh.cumsum())
        return np.column_stack([before.ewm(alpha=rate, adjust=False).mean() for rate in self._rates])

    def reset(self, rows: int) -> None:
        super().reset(rows)
        first = self.task.learning.initial_reward if self.task.learning else 0.0
        self._traces = np.full((rows, len(self._rates)), first)

    def begin(self) -> None:
        super().begin()
        self._paid = np.zeros(len(self.batch))
        if self._recorded_traces is not None:
            self._traces = self._recorded_traces[self.batch.trials]
        if self.task.learning:
            self._show_traces(self._traces)
            self.batch.set("waiting", 1)

    def _show_traces(self, traces: Floats) -> None:
        self.batch.set(
            "reward history", self.appraisal.felt(traces) / self.valuation.scale.chosen_unit[:, None]
        )

    def cue(self, sight: Sight) -> None:
        super().cue(sight)
        first = self.world.first_offers
        if self.task.learning:
            self.batch.set("waiting", 0)
        if "on screen" in self.circuit.slots:
            states = np.arange(len(self.task.states))
            self.batch.set("on screen", True if first is None else states == first[sight.trials, None])

    def see(self, sight: Sight) -> None:
        self.batch.set("delivered", 0, sight.rows)
        super().see(sight)
        if sight.step == 0 and self.world.has_second_offer:
            self._view(sight, until="offer_2")

    def see_second_offer(self, sight: Sight) -> None:
        assert self.world.first_offers is not None
        super().see_second_offer(sight)
        self.batch.set(
            "on screen", np.arange(len(self.task.states)) != self.world.first_offers[sight.trials, None]
        )
        if "go" in self.run.log.events:
            self._view(sight, until="go")

    def _view(self, sight: Sight, until: str) -> None:
        """Let the offers leave the screen, at the latest at the next event."""
        batch = self.batch
        shown = batch.slots[:, self.circuit.slots["on screen"]].copy()
        batch.set("stored", np.maximum(shown, batch.slots[:, self.circuit.slots["stored"]]))
        batch.run_until(np.fmin(batch.now + VIEWING, self.run.log.events[until][sight.trials]))
        batch.set("on screen", 0)

    def receive(self, sight: Sight, rewards: Floats) -> None:
        over = self.task.terminal[self.states[sight.rows]] | (sight.step == self.world.steps)
        self.batch.set("delivered", over | (rewards != 0), sight.rows)
        self.batch.set("paid", 1, sight.rows[rewards != 0])
        if self.task.learning:
            self._paid[sight.rows] += rewards
            ended = sight.rows[over]
            self._traces[ended] += self._rates * (self._paid[ended, None] - self._traces[ended])
            self._show_traces(self._traces)
        super().receive(sight, rewards)
