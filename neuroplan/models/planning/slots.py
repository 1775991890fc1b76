"""The planning circuit's inputs: everything that changes between trials or within one.

The defaults are the baseline, when the circuit rests at its prior and expects nothing. A slot has entries
only for the places that can be reached; `Places` numbers them, for the builder and the protocol alike.
"""

from collections.abc import Iterator

import numpy as np

from neuroplan.circuit.wiring import Sum, Wiring
from neuroplan.tasks.conditions import on_possible, variant_changes
from neuroplan.tasks.task import Task


class Places:
    """A number for each reachable (step, state), with `horizon + 1` steps."""

    def __init__(self, task: Task) -> None:
        self.steps, self.states = np.nonzero(task.reachable)
        self.number = np.full(task.reachable.shape, -1)
        self.number[self.steps, self.states] = np.arange(len(self.steps))


def varying_transitions(task: Task) -> np.typing.NDArray[np.bool_]:
    """Which of the possible transitions have a slot, because they are learned or switched."""
    varying = np.full(task.possible_transitions.nnz, bool(task.learning and task.learning.transitions))
    for changes in variant_changes(task).values():
        varying |= changes.any(axis=0)
    return varying


class PlanningSlots:
    def __init__(self, task: Task, wiring: Wiring) -> None:
        self._task, self._places = task, Places(task)
        self._chances = on_possible(task, task.transitions)
        self._varying = varying_transitions(task)
        self._slot_of_transition = np.cumsum(self._varying) - 1
        steps, states = self._places.steps, self._places.states
        neutral = task.fitted_utility().neutral

        self.rho = wiring.slot("rho", np.full(len(task.states), neutral))
        self.neutral = wiring.slot("neutral", neutral)[()]
        self.start = wiring.slot("start", task.start)
        self._transitions = wiring.slot("transitions", self._chances[self._varying])
        # While `planning` is 0 a policy pool is `held`: at the prior, at the action taken, or at 0 if not on offer.
        self._planning = wiring.slot("planning", np.zeros_like(task.prior[states]))
        self._held = wiring.slot("held", task.prior[states])
        self.responding = wiring.slot("responding", 0.0)[()]
        # Where the agent is, and its share of J from the steps behind it.
        self._here = wiring.slot("here", np.where(steps == 0, task.start[states], 0))
        self.received = wiring.slot("received", 0.0)[()]
        # A step's outcome is projected while it is `unseen`, and then replaced by what was `seen`.
        self.unseen = wiring.slot("unseen", np.ones(task.horizon))
        self._seen = wiring.slot("seen", np.zeros(len(steps)))

    def here(self, step: int, state: int) -> Sum:
        return self._here[self._places.number[step, state]]

    def seen(self, step: int, state: int) -> Sum:
        return self._seen[self._places.number[step + 1, state]]

    def planning(self, step: int, state: int, action: int) -> Sum:
        return self._planning[self._places.number[step, state], action]

    def held(self, step: int, state: int, action: int) -> Sum:
        return self._held[self._places.number[step, state], action]

    def outcomes(self, state: int, action: int) -> Iterator[tuple[int, Sum | float]]:
        """The states to which an action can lead, each with its probability: a number, or a slot."""
        possible, row = self._task.possible_transitions, state * len(self._task.actions) + action
        for entry in range(possible.indptr[row], possible.indptr[row + 1]):
            varies = self._varying[entry]
            chance = (
                self._transitions[self._slot_of_transition[entry]] if varies else float(self._chances[entry])
            )
            yield int(possible.indices[entry]), chance
