"""Pools for what the animal perceives. Without them, sights and rewards reach the plan as direct inputs.

An offer is seen, and held in memory once it leaves the screen. A state is seen on arrival. A choice is held by
an efference copy. A reward is awaited and received, and in a learner leaves traces, which are what it expects of a
trial that has not yet begun.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.circuit.form import Indices
from neuroplan.circuit.wiring import Branch, Pool, Sum, total
from neuroplan.models.planning.agent import PlanningAgent
from neuroplan.models.planning.blueprint import Blueprint, Choice
from neuroplan.models.planning.slots import Places
from neuroplan.protocol.agent import Run, Sight
from neuroplan.tasks.parsing import Floats

TRACE_RATES = {"fast": 1.0, "slow": 0.3}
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


def add_efference_copies(blueprint: Blueprint) -> dict[Choice, Sum]:
    """What holds each choice's policy pool once it is made: a copy of the action, or of the movement to its side."""
    if not blueprint.perception:
        return {}
    task, wiring, steps = blueprint.task, blueprint.wiring, blueprint.steps
    made = wiring.slot("made", np.zeros((len(steps), len(task.sides or task.actions))))
    places = Places(task)
    chosen_at = wiring.slot("chosen at", np.zeros(len(places.steps)))
    held = {}
    for step in steps:
        choices = list(blueprint.choices([step]))
        if task.sides:
            copies = {way: Pool("efference copy", step, side) for way, side in enumerate(task.sides)}
        else:
            copies = {way: blueprint.pool("efference copy", step, None, way) for *_, way in choices}
        for way, copy in copies.items():
            wiring.define(copy, "premotor", made[step, way])
        for _, state, action in choices:
            by_side = (blueprint.layouts[step, action, way] * copy for way, copy in copies.items())
            taken = total(by_side) if task.sides else copies[action]
            held[step, state, action] = chosen_at[places.number[step, state]] * taken
    wiring.next_stage()
    return held


def add_received(blueprint: Blueprint) -> Sum:
    """The part of the chosen value that does not lie ahead."""
    wiring, slots = blueprint.wiring, blueprint.slots
    if not blueprint.perception:
        return slots.received
    # Each good on offer has a taste of its own.
    goods = [None, *(offer.state for offer in blueprint.task.offers.values())]
    stages = (
        ("due", [Pool("reward due")], Pool("reward awaited")),
        ("paid", [Pool("reward detected", None, good) for good in goods], Pool("reward received")),
    )
    received, worth = slots.received, slots.received - slots.neutral
    for name, gates, value in stages:
        inputs = wiring.slot(name, np.zeros(len(gates)))
        for number, gate in enumerate(gates):
            wiring.define(gate, "OFC", inputs[number])
        wiring.define(value, "OFC", slots.neutral + total(inputs[n] for n in range(len(gates))) * worth)
        # The gates lag as much as the value that they let in, so a reward that was expected is no surprise.
        received += value - slots.neutral - total(gates) * worth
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
        self._goods = [self.task.states.index(offer.state) for offer in self.task.offers.values()]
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
        super().see(sight)
        self.batch.set("paid", 0, sight.rows)
        self.batch.set("due", self._is_over(sight)[:, None], sight.rows)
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

    def commit(self, sight: Sight, actions: Indices) -> None:
        super().commit(sight, actions)
        places = self.places.number[sight.step, self.states[sight.rows]]
        self.batch.slots[sight.rows, self.circuit.slots["chosen at"][places]] = 1
        self.batch.slots[sight.rows[:, None], self.circuit.slots["held"][places]] = 0
        made = self.movements(sight, actions)[:, None] == np.arange(self.circuit.slots["made"].shape[1])
        self.batch.set("made", made, sight.rows, sight.step)

    def movements(self, sight: Sight, actions: Indices) -> Indices:
        """What the efference copy is a copy of."""
        return actions

    def _is_over(self, sight: Sight) -> NDArray[np.bool_]:
        return np.asarray(self.task.terminal[self.states[sight.rows]] | (sight.step == self.world.steps))

    def receive(self, sight: Sight, rewards: Floats) -> None:
        self.batch.set("due", 0, sight.rows)
        goods = self.states[sight.rows, None] == self._goods
        tastes = np.column_stack([~goods.any(axis=1), goods])
        self.batch.set("paid", tastes & (rewards != 0)[:, None], sight.rows)
        if self.task.learning:
            self._paid[sight.rows] += rewards
            ended = sight.rows[self._is_over(sight)]
            self._traces[ended] += self._rates * (self._paid[ended, None] - self._traces[ended])
            self._show_traces(self._traces)
        super().receive(sight, rewards)
