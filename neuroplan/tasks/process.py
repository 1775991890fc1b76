"""A task's tables, and what follows from them: which moves can happen, what they pay, and how far they lead."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, log
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from neuroplan.errors import NeuroplanError
from neuroplan.tasks import parsing, paths
from neuroplan.tasks.parsing import Floats, Moves
from neuroplan.tasks.rewards import require_possible
from neuroplan.tasks.settings import Learning

MOST_STEPS = 10_000
_USUAL_MOST_STEPS = 1_000
_NEGLIGIBLE_DISCOUNT = 0.001


@dataclass(frozen=True, eq=False, repr=False)
class Process:
    """The tables of a `Task`."""

    states: tuple[str, ...]
    actions: tuple[str, ...]
    transitions: sparse.csr_array
    """Row `state * len(actions) + action` gives the next state. It is empty if the action is not offered."""
    rewards: Floats
    """Got on each arrival in a state. A terminal state pays once."""
    action_rewards: Floats
    """(state, action): got besides, on taking the action."""
    transition_rewards: sparse.csr_array
    """Laid out as `transitions`: got besides, on making that transition."""
    start: Floats
    """The probability of starting in each state."""
    horizon: int | None = None
    """The most choices in a trial. With None, a trial runs until a terminal state."""
    discount: float = 1.0
    """What a reward is worth one step before it comes, as a share of its size."""
    variants: Mapping[str, Mapping[str, Moves]] = field(default_factory=dict)
    """Columns of the conditions that switch transitions: column, then level, then the changed moves."""
    learning: Learning | None = None
    """How the agent learns the rewards and transitions. With None it is told them."""

    def _with_moves(self, moves: Moves) -> sparse.csr_array:
        changed = parsing.transitions_by_name(moves, self.states, self.actions)
        kept = self.transitions.copy()
        kept.data = kept.data * (np.diff(changed.indptr) == 0)[parsing.entry_rows(kept)]
        return parsing.checked_transitions(kept + changed, self.states, self.actions)

    @cached_property
    def offered(self) -> NDArray[np.bool_]:
        """(state, action): whether the state offers the action."""
        return np.diff(self.transitions.indptr).reshape(len(self.states), -1) > 0

    @cached_property
    def terminal(self) -> NDArray[np.bool_]:
        return np.asarray(~self.offered.any(axis=1))

    @cached_property
    def is_left_to_chance(self) -> bool:
        """Whether some action can lead to more than one state."""
        return bool((self.transitions.data < 1).any())

    @cached_property
    def variant_transitions(self) -> dict[str, dict[str, sparse.csr_array]]:
        """The whole transition matrix at each level of each variant."""
        matrices: dict[str, dict[str, sparse.csr_array]] = {}
        changed_by: dict[tuple[str, str], str] = {}
        for column, levels in self.variants.items():
            if not levels:
                raise NeuroplanError(f"variants: {column!r} has no levels")
            matrices[column] = {level: self._with_moves(moves) for level, moves in levels.items()}
            for moves in levels.values():
                for state, action in ((each, action) for each in moves for action in moves[each]):
                    place = f"variants: {column!r} changes {action!r} in {state!r}"
                    if not self.offered[self.states.index(state), self.actions.index(action)]:
                        raise NeuroplanError(f"{place}, which that state does not offer")
                    if changed_by.setdefault((state, action), column) != column:
                        raise NeuroplanError(f"{place}, and so does {changed_by[state, action]!r}")
        return matrices

    @cached_property
    def possible_transitions(self) -> sparse.csr_array:
        """Non-zero wherever a transition can happen on some trial, or a learner can believe that it does."""
        possible = self.transitions.copy()
        for levels in self.variant_transitions.values():
            for matrix in levels.values():
                possible = possible + matrix
        if self.learning and self.learning.transitions:
            rows = np.flatnonzero(self.offered)
            shape = (self.offered.size, len(self.states))
            in_state = sparse.csr_array((np.ones(len(rows)), (rows, rows // len(self.actions))), shape=shape)
            possible = sparse.csr_array(in_state @ (in_state.T @ possible))
        possible.sort_indices()
        return possible

    @cached_property
    def move_rewards(self) -> Floats:
        """For each possible transition, what it pays beside the reward for arriving."""
        return self.paid_for(self.possible_transitions)

    def paid_for(self, transitions: sparse.csr_array) -> Floats:
        """The same for each entry of another matrix of transitions."""
        rows = parsing.entry_rows(transitions)
        return np.asarray(
            self.action_rewards.ravel()[rows] + self.transition_rewards[rows, transitions.indices]
        )

    @cached_property
    def ends(self) -> NDArray[np.bool_]:
        """The states in which a trial stops: the terminal ones and, without a horizon, those that idle for nothing."""
        possible = self.possible_transitions
        origins = parsing.entry_rows(possible) // len(self.actions)
        matters = (origins != possible.indices) | (self.rewards[origins] + self.move_rewards != 0)
        idle = np.bincount(origins[matters], minlength=len(self.states)) == 0
        return np.asarray(self.terminal | (idle & (self.horizon is None)))

    @cached_property
    def _graph(self) -> sparse.csr_array:
        return paths.state_graph(self.possible_transitions)

    @cached_property
    def reachable(self) -> NDArray[np.bool_]:
        """(step, state): where the agent can be before each choice, and last. Without a horizon there is one step."""
        return paths.reachable_by_step(self._graph, self.start > 0, self.horizon)

    @cached_property
    def depth(self) -> int:
        """How many moves ahead a plan must look: the longest trial or, without a horizon, the farthest state."""
        if self.horizon is not None:
            return int(self.reachable[1:].any(axis=1).sum())
        nearest_start, nearest_end = (
            paths.fewest_moves(self._graph, self.start > 0),
            paths.fewest_moves(self._graph.T, self.ends),
        )
        moves = np.append(nearest_start, nearest_end[self.start > 0])
        return max(1, int(moves[np.isfinite(moves)].max()))

    @cached_property
    def most_steps(self) -> int:
        """When a trial is stopped. Without a horizon: once discounting leaves nothing, or the agent is lost."""
        if self.horizon is not None:
            return self.depth
        if (self.ends & self.reachable[1]).any():
            return min(max(_USUAL_MOST_STEPS, 4 * self.depth), MOST_STEPS)
        return min(ceil(log(_NEGLIGIBLE_DISCOUNT) / log(max(self.discount, 1e-9))), MOST_STEPS)

    def _require_an_end(self) -> None:
        rule = self.learning
        if rule and rule.rewards and rule.initial_reward > 0 and paths.has_loop(self._graph):
            raise NeuroplanError(
                "learning: with initial_reward above 0, the agent would expect a loop to pay for ever; leave it at 0, "
                "or give a `horizon` or a `discount` below 1"
            )
        endless = self.reachable[0] & np.isinf(paths.fewest_moves(self._graph.T, self.ends))
        if endless.any():
            raise NeuroplanError(
                f"no terminal state can be reached from {self.states[endless.argmax()]!r}, so its rewards would add "
                "up for ever; give a `horizon`, or a `discount` below 1"
            )

    def _require_possible(self, rewards: Any) -> None:
        if isinstance(rewards, Mapping):
            require_possible(rewards, self.possible_transitions, self.states, self.actions)

    def moves(self) -> pd.DataFrame:
        """A row per transition: `state`, `action`, `next_state`, `probability` and `reward`."""
        state, action = np.divmod(parsing.entry_rows(self.transitions), len(self.actions))
        states, following = np.array(self.states), self.transitions.indices
        return pd.DataFrame(
            {
                "state": states[state],
                "action": np.array(self.actions)[action],
                "next_state": states[following],
                "probability": self.transitions.data,
                "reward": self.rewards[following] + self.paid_for(self.transitions),
            }
        )
