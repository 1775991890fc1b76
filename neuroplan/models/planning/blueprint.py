"""A planning circuit under construction: its settings, its wiring so far, and the names of its pools."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from neuroplan.circuit.arithmetic import fit_sum_of_logs
from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.wiring import DEFAULT_NEURONS, FAST_SYNAPSE, Branch, Pool, Slot, Sum, Wiring, total
from neuroplan.models.dopamine import Dopamine, Midbrain
from neuroplan.models.planning.depth import SHALLOW
from neuroplan.models.planning.slots import PlanningSlots
from neuroplan.tasks.task import Task

CHOSEN_VALUE = Pool("chosen value")
ADAPTATION_TIME = 0.35
DIVISOR_FLOOR = 0.1
_FEW_CHOICES = 100
_NOISY_PATH = 100

Choice = tuple[int, int, int]
"""A step, a state and an action."""


def true_at(mask: ArrayLike) -> list[int]:
    return list(np.flatnonzero(mask).tolist())


@dataclass(frozen=True)
class Blueprint:
    """Each part of the circuit is a function that adds its pools to a blueprint's `wiring`."""

    task: Task
    """As it is planned. It has no horizon if the circuit is recurrent. Hidden states are replaced by beliefs."""
    rule: str
    gain: float
    step_gains: Sequence[float]
    neurons: int
    dopamine: Dopamine | None
    neuron: Neuron
    arithmetic: str
    adaptation: float
    perception: bool = False
    wiring: Wiring = field(default_factory=Wiring)

    @cached_property
    def slots(self) -> PlanningSlots:
        return PlanningSlots(self.task, self.wiring, self.rule == "scaled")

    @cached_property
    def layouts(self) -> Slot:
        """(step, action, side): slots that say where each picture is shown."""
        return self.wiring.slot(
            "layouts", np.zeros((len(self.steps), len(self.task.actions), len(self.task.sides)))
        )

    @property
    def midbrain(self) -> Midbrain | None:
        # A learner that scales values by its own beliefs can be paid more than it thought possible.
        room = 3 if self.task.learning and self.rule == "scaled" else 1
        dopamine = self.dopamine
        return Midbrain(dopamine, self.neuron, room * (1 + dopamine.cost_weight)) if dopamine else None

    @property
    def steps(self) -> range:
        """The steps that have pools of their own."""
        return range(self.task.horizon or 1)

    @property
    def recurrent(self) -> bool:
        return self.task.horizon is None

    @cached_property
    def lean(self) -> bool:
        """A large recurrent circuit leaves out the pools that nothing reads, where each state would need its own."""
        return self.recurrent and self.task.offered[self.task.reachable[0]].sum() > _FEW_CHOICES

    @cached_property
    def value_synapse(self) -> float:
        """On a long path delays add up, so values pass as quickly as the noise of the pools allows."""
        if self.rule != "scaled" or (not self.recurrent and self.task.depth <= SHALLOW):
            return FAST_SYNAPSE
        spikes = self.neurons * self.neuron.peak_rate / (DEFAULT_NEURONS * Neuron.peak_rate)
        # Noise adds up along the path too, and in a recurrent circuit that may be short or very long.
        path = self.task.depth / _NOISY_PATH if self.recurrent else 1
        return FAST_SYNAPSE * float(np.clip(np.sqrt(path / spikes), 0.5, 1))

    def pool(self, label: str, step: int | None, state: int | None, action: int | None = None) -> Pool:
        state_name = None if state is None else self.task.states[state]
        return Pool(label, step, state_name, None if action is None else self.task.actions[action])

    def arrivals(self, step: int) -> list[int]:
        """The states to which this step's actions can lead."""
        return true_at(self.task.reachable[step + 1])

    def choice_points(self, step: int) -> list[int]:
        return true_at(self.task.reachable[step] & ~self.task.terminal)

    def choices(self, steps: Sequence[int]) -> Iterator[Choice]:
        offered = self.task.offered
        return ((t, s, a) for t in steps for s in self.choice_points(t) for a in true_at(offered[s]))

    def over_actions(self, label: str, step: int, state: int) -> Sum:
        return total(self.pool(label, step, state, action) for action in true_at(self.task.offered[state]))

    def value(self, step: int, state: int) -> Sum:
        """V: the sum of the gated action values, or the status quo once the trial is over."""
        if step == self.task.horizon or self.task.terminal[state]:
            return self.slots.neutral
        return self.over_actions("gated action value", 0 if self.recurrent else step, state)

    def to_go(self, step: int, state: int) -> Pool:
        """U. On the last step that is the offer value itself."""
        last = step + 1 == self.task.horizon
        return self.pool("offer value", None, state) if last else self.pool("value to go", step, state)

    def occupancy(self, step: int, state: int) -> Sum:
        """α: the chance of being in the state before this step's choice."""
        return self.pool("projected state", step - 1, state) if step else self.slots.start[state]

    def policy(self, step: int, state: int, action: int) -> tuple[Sum, Branch]:
        """π: the policy pool, divided by the sum over its competitors."""
        rivals = self.over_actions("policy", step, state)
        return self.pool("policy", step, state, action), Branch(rivals, -1, floor=DIVISOR_FLOOR)

    def add_complement(self, pool: Pool, region: str) -> None:
        """Reward is binary, so a value message has a second component. These are the cells of negative slope."""
        if not (self.lean and pool.encodes[2]):
            self.wiring.define(Pool(f"{pool.encodes[0]} complement", *pool.encodes[1:]), region, 1 - pool)

    def summed_action_value(self, choice: Choice) -> Sum:
        """Q: the values to go of the states that the action leads to, by their chances, and its own reward."""
        onward = (weight * self.to_go(choice[0], to) for to, weight in self.slots.onward(*choice))
        return total(onward) + self.slots.action_input(*choice)

    def action_value(self, choice: Choice) -> list[Branch]:
        """The same, in this circuit's arithmetic."""
        parts = [(chance, self.to_go(choice[0], to)) for to, chance in self.slots.outcomes(*choice[1:])]
        if self.arithmetic != "sum-of-logs" or (self.recurrent and len(parts) == 1):
            return [Branch(self.summed_action_value(choice))]
        # A product has no place for a summand, so the action's own reward acts as it would on a rate of one half.
        return [
            *self.transition_sum(parts, 1.0, Sum()),
            Branch(self.slots.action_input(*choice), 2, linear=True),
        ]

    def transition_sum(
        self, parts: Sequence[tuple[Sum | float, Pool]], gate: Sum | float, seen: Sum
    ) -> list[Branch]:
        """gate · Σ P · pool + seen, as one branch or as a product of powers."""
        if self.arithmetic != "sum-of-logs":
            return [Branch(total(gate * chance * pool for chance, pool in parts) + seen)]
        fixed = [(chance, pool) for chance, pool in parts if not isinstance(chance, Sum)]
        factor, powers = (
            fit_sum_of_logs(tuple(chance for chance, _ in fixed)) if fixed else (1.0, np.empty(0))
        )
        # A probability that changes between trials serves as its own exponent: the fit's first-order term.
        switched = [(chance, pool) for chance, pool in parts if isinstance(chance, Sum)]
        exponents = [*zip(powers.tolist(), (pool for _, pool in fixed), strict=True), *switched]
        branches = [Branch(pool, modulator=Sum() + gate * power) for power, pool in exponents]
        return [*branches, Branch(gate + seen), Branch(float(np.log(factor)) * gate, linear=True)]
