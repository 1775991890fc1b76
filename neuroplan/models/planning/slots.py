"""The planning circuit's inputs: everything that changes between trials or within one.

The defaults are the baseline, when the circuit rests at its prior and expects nothing. A slot has entries
only for the places that can be reached; `Places` numbers them, for the builder and the agent alike.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.wiring import Sum, Wiring
from neuroplan.models.planning.scale import NEUTRAL, Weights
from neuroplan.tasks.conditions import on_possible, variant_changes
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.task import Task


class Places:
    """A number for each reachable (step, state), and for each transition that can be made on each step."""

    def __init__(self, task: Task) -> None:
        self.steps, self.states = np.nonzero(task.reachable)
        self.number = np.full(task.reachable.shape, -1)
        self.number[self.steps, self.states] = np.arange(len(self.steps))
        self.goes_on = ~task.terminal[self.states] & (self.steps < len(task.reachable) - 1)
        self.arrivals, self.choices = task.reachable[1:], task.reachable[:-1, :, None] & task.offered
        self.moves = task.reachable[:-1, entry_rows(task.possible_transitions) // len(task.actions)]

    def slot_values(self, weights: Weights) -> dict[str, Floats]:
        """The weights that the circuit has, by the name of their slot."""
        masks = (self.arrivals, self.arrivals, self.arrivals, self.moves, self.choices)
        return {
            name: array[:, mask] for (name, array), mask in zip(weights._asdict().items(), masks, strict=True)
        }


def varying_transitions(task: Task) -> NDArray[np.bool_]:
    """Which of the possible transitions have a slot, because they are learned or switched."""
    varying = np.full(task.possible_transitions.nnz, bool(task.learning and task.learning.transitions))
    for changes in variant_changes(task).values():
        varying |= changes.any(axis=0)
    return varying


def _numbered(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.asarray(np.cumsum(mask).reshape(mask.shape) - 1, dtype=np.intp)


class PlanningSlots:
    def __init__(self, task: Task, wiring: Wiring, scaled: bool) -> None:
        self._task, self._places = task, Places(task)
        self._chances = on_possible(task, task.transitions)
        self._varying = varying_transitions(task)
        self._slot_of_transition = _numbered(self._varying)
        steps, states = self._places.steps, self._places.states
        neutral = NEUTRAL if scaled else task.fitted_utility().neutral
        # The recurrent circuit's value pools are silent until the task is shown.
        awake = float(task.horizon is not None)

        self.rho = wiring.slot("rho", np.full(len(task.states), neutral))
        self.neutral = wiring.slot("neutral", neutral)[()]
        self.start = wiring.slot("start", task.start)
        self._transitions = wiring.slot("transitions", self._chances[self._varying])
        # While `planning` is 0 a policy pool is `held`: at the prior, at the action taken, or at 0 if not on offer.
        self._planning = wiring.slot("planning", np.zeros_like(task.prior[states]))
        self._held = wiring.slot("held", task.prior[states])
        self.responding = wiring.slot("responding", 0.0)[()]
        self.settling = wiring.slot("settling", 0.0)[()]
        # Where the agent is. The chosen value is that place's value, weighted by `ahead`, plus what is `received`.
        at_start = np.where(steps == 0, task.start[states], 0)
        self._here, self._ahead = wiring.slot("here", at_start), wiring.slot("ahead", awake * at_start)
        self.received = wiring.slot("received", (1 - awake) * neutral)[()]
        # A step's outcome is projected while it is `unseen`, and then replaced by what was `seen`.
        self.unseen = wiring.slot("unseen", np.ones(len(task.reachable) - 1))
        # While a recurrent circuit learns a transition, it holds the action `taken`, and projects what was `seen`.
        self.taken = wiring.slot("taken", np.zeros(len(task.actions)))
        self._seen = wiring.slot("seen", np.zeros(len(steps)))

        # The fields of `Weights`. At rest any weighted mean of neutral inputs will do.
        places = self._places
        self._arrival, self._move, self._choice = map(
            _numbered, (places.arrivals, places.moves, places.choices)
        )
        self._now, self._later = (
            wiring.slot(name, np.full(places.arrivals.sum(), awake / 2)) for name in ("now", "later")
        )
        self._to_go_input = wiring.slot("to_go_input", np.zeros(places.arrivals.sum()))
        self._action_input = wiring.slot("action_input", np.zeros(places.choices.sum()))
        resting = awake * np.broadcast_to(self._chances, places.moves.shape)[places.moves]
        self._onward = wiring.slot("onward", resting) if scaled else None

    def here(self, step: int, state: int) -> Sum:
        return self._here[self._places.number[step, state]]

    def ahead(self, step: int, state: int) -> Sum:
        return self._ahead[self._places.number[step, state]]

    def seen(self, step: int, state: int) -> Sum:
        return self._seen[self._places.number[step + 1, state]]

    def planning(self, step: int, state: int, action: int) -> Sum:
        return self._planning[self._places.number[step, state], action]

    def held(self, step: int, state: int, action: int) -> Sum:
        return self._held[self._places.number[step, state], action]

    def to_go(self, step: int, state: int, offer: Sum, value: Sum) -> Sum:
        """U: the reward for arriving in a state, and the discounted value of being there."""
        at = self._arrival[step, state]
        return self._now[at] * offer + self._later[at] * value + self._to_go_input[at]

    def action_input(self, step: int, state: int, action: int) -> Sum:
        """What an action's value gets beside the states that it leads to, such as its own reward."""
        return self._action_input[self._choice[step, state, action]]

    def outcomes(self, state: int, action: int) -> Iterator[tuple[int, Sum | float]]:
        """The states to which an action can lead, each with its probability: a number, or a slot."""
        for to, entry in self._entries(state, action):
            varies = self._varying[entry]
            yield (
                to,
                self._transitions[self._slot_of_transition[entry]] if varies else float(self._chances[entry]),
            )

    def onward(self, step: int, state: int, action: int) -> Iterator[tuple[int, Sum | float]]:
        """The same, each with the weight of its value in the action's. On a fixed scale that is its probability."""
        if self._onward is None:
            return self.outcomes(state, action)
        return ((to, self._onward[self._move[step, entry]]) for to, entry in self._entries(state, action))

    def _entries(self, state: int, action: int) -> Iterator[tuple[int, int]]:
        possible, row = self._task.possible_transitions, state * len(self._task.actions) + action
        first, end = possible.indptr[row : row + 2].tolist()
        return zip(possible.indices[first:end].tolist(), range(first, end), strict=True)
