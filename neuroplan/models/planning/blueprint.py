"""A planning circuit under construction: its settings, its wiring so far, and the names of its pools."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from neuroplan.circuit.arithmetic import fit_sum_of_logs
from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.wiring import Branch, Pool, Sum, Wiring, total
from neuroplan.models.dopamine import Dopamine, Midbrain
from neuroplan.models.planning.slots import PlanningSlots
from neuroplan.tasks.task import Task

CHOSEN_VALUE = Pool("chosen value")
ADAPTATION_TIME = 0.35
DIVISOR_FLOOR = 0.1

Choice = tuple[int, int, int]
"""A step, a state and an action."""


def true_at(mask: ArrayLike) -> list[int]:
    return list(np.flatnonzero(mask).tolist())


@dataclass(frozen=True)
class Blueprint:
    """Each part of the circuit is a function that adds its pools to a blueprint's `wiring`."""

    task: Task
    rule: str
    gain: float
    dopamine: Dopamine | None
    neuron: Neuron
    arithmetic: str
    adaptation: float
    wiring: Wiring = field(default_factory=Wiring)

    @cached_property
    def slots(self) -> PlanningSlots:
        return PlanningSlots(self.task, self.wiring)

    @property
    def midbrain(self) -> Midbrain | None:
        return self.dopamine and Midbrain(self.dopamine, self.neuron, 1 + self.dopamine.cost_weight)

    @property
    def steps(self) -> range:
        """The steps that have pools of their own."""
        return range(self.task.horizon)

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
        if step == len(self.steps) or self.task.terminal[state]:
            return self.slots.neutral
        return self.over_actions("gated action value", step, state)

    def to_go(self, step: int, state: int) -> Pool:
        """U. On the last step that is the offer value itself."""
        last = step == self.steps[-1]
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
        self.wiring.define(Pool(f"{pool.encodes[0]} complement", *pool.encodes[1:]), region, 1 - pool)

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
