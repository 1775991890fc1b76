"""Read rewards that are paid on arriving in a state, on taking an action, or on one transition."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from neuroplan.errors import NeuroplanError, require_name, require_number
from neuroplan.tasks import parsing
from neuroplan.tasks.parsing import Floats

MoveRewards = Mapping[str, Mapping[str, float | Mapping[str, float]]]
"""State, then action, then its reward, or a reward for each next state."""
NamedRewards = Mapping[str, float | Mapping[str, float | Mapping[str, float]]]
"""For each state, the reward for arriving there, or else those of its actions."""


class Rewards(NamedTuple):
    """A move pays the sum of all three. They are the fields of `Task` with these names."""

    rewards: Floats
    action_rewards: Floats
    transition_rewards: sparse.csr_array

    @classmethod
    def none(cls, states: int, actions: int) -> Rewards:
        return cls(
            np.zeros(states), np.zeros((states, actions)), sparse.csr_array((states * actions, states))
        )


def read_rewards(
    given: Any, states: Sequence[str], actions: Sequence[str], base: Rewards | None = None
) -> Rewards:
    """From an array, or by name. Names change only what they list of `base`."""
    nothing = Rewards.none(len(states), len(actions))
    if isinstance(given, Mapping):
        base = base or nothing
        moves = {state: each for state, each in given.items() if isinstance(each, Mapping)}
        arrivals = {state: each for state, each in given.items() if state not in moves}
        changed = base._replace(rewards=parsing.per_state("rewards", arrivals, states, base.rewards))
        return with_move_rewards(changed, moves, states, actions) if moves else changed
    array: Any = given if sparse.issparse(given) else parsing.as_numbers("rewards", given)
    by_action, stacked = nothing.action_rewards.shape, nothing.transition_rewards.shape
    if array.ndim < 2:
        return nothing._replace(rewards=parsing.per_state("rewards", array, states))
    if array.shape not in (by_action, (*by_action, len(states)), stacked):
        raise NeuroplanError(
            f"rewards must have the shape ({len(states)},) for next states, {by_action} for states and actions, "
            f"or {(*by_action, len(states))} for transitions, not {array.shape}"
        )
    matrix = sparse.csr_array(array.reshape((stacked[0], -1)), dtype=np.float64, copy=True)
    wrong = parsing.entry_rows(matrix)[~np.isfinite(matrix.data)]
    if len(wrong):
        state, action = divmod(int(wrong[0]), len(actions))
        raise NeuroplanError(
            f"rewards: that of {actions[action]!r} in {states[state]!r} is not a finite number"
        )
    if array.shape == by_action:
        return nothing._replace(action_rewards=matrix.toarray().reshape(by_action))
    return nothing._replace(transition_rewards=matrix)


def with_move_rewards(
    base: Rewards, moves: MoveRewards, states: Sequence[str], actions: Sequence[str]
) -> Rewards:
    """`base`, with the reward of each listed action replaced."""
    by_action, by_transition = base.action_rewards.copy(), base.transition_rewards.tolil()
    for state, listed in parsing.as_mapping("move_rewards", moves).items():
        index = require_name("state", state, states, "rewards")
        for action, paid in parsing.as_mapping(f"rewards in {state!r}", listed).items():
            column = require_name("action", action, actions, f"rewards in {state!r}")
            place, row = f"rewards: that of {action!r} in {state!r}", index * len(actions) + column
            if not isinstance(paid, Mapping):
                by_action[index, column], by_transition[row] = require_number(place, paid), 0
                continue
            for following, reward in paid.items():
                by_transition[row, require_name("state", following, states, place)] = require_number(
                    place, reward
                )
    return Rewards(base.rewards, by_action, by_transition.tocsr())


def require_possible(
    moves: NamedRewards, possible: sparse.csr_array, states: Sequence[str], actions: Sequence[str]
) -> None:
    """Refuse a reward, given by name, for a move that cannot happen."""
    for state, listed in moves.items():
        for action, paid in listed.items() if isinstance(listed, Mapping) else ():
            row = states.index(state) * len(actions) + actions.index(action)
            leads_to = [
                states[each] for each in possible.indices[possible.indptr[row] : possible.indptr[row + 1]]
            ]
            if not leads_to:
                raise NeuroplanError(f"rewards: {state!r} does not offer {action!r}")
            for following in paid if isinstance(paid, Mapping) else ():
                require_name("next state", following, leads_to, f"rewards of {action!r} in {state!r}")
