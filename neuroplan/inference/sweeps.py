"""The closed form of one iteration of planning as inference, compiled.

α(0) = start        α(t+1,s') = Σ α(t,s)·π(t,s,a)·P(s'|s,a)
V(T) = 0            Q(t,s,a)  = Σ P(s'|s,a)·(ρ(s') + V(t+1,s'))        V(t,s) = Σ π·Q
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task

# Keeps a losing action out of the denormal range, where arithmetic is slow and cannot come back from 0.
_LEAST_PROBABILITY = 1e-100


class Moves(NamedTuple):
    """A task's transitions as compressed rows. Unsigned indices spare Numba a check on every access."""

    row_starts: NDArray[np.uint32]
    next_states: NDArray[np.uint32]
    chances: Floats
    start: Floats

    @classmethod
    def of(cls, task: Task) -> "Moves":
        matrix = task.transitions
        starts, following = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
        return cls(starts, following, matrix.data.copy(), task.start.copy())


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def backward(moves: Moves, policy: Floats, rho: Floats, neutral: float, q: Floats, v: Floats) -> None:
    """Fill `q` (step, state, action) and `v` (step + 1, state) with sums of ρ over the steps left."""
    steps, states, actions = policy.shape
    ahead = np.empty(states)
    for state in range(states):
        v[steps, state] = 0.0
    for step in range(steps - 1, -1, -1):
        for state in range(states):
            ahead[state] = rho[state] + v[step + 1, state]
        for state in range(states):
            first_row = state * actions
            terminal = moves.row_starts[first_row] == moves.row_starts[first_row + actions]
            value = neutral * (steps - step) if terminal else 0.0
            for action in range(actions):
                total = 0.0
                for entry in range(
                    moves.row_starts[first_row + action], moves.row_starts[first_row + action + 1]
                ):
                    total += moves.chances[entry] * ahead[moves.next_states[entry]]
                q[step, state, action] = total
                value += policy[step, state, action] * total
            v[step, state] = value


@njit(cache=True, nogil=True, fastmath={"contract"})
def forward(moves: Moves, policy: Floats, here: Floats, following: Floats) -> None:
    """Carry the mass `here` through one step's policy (state, action) into `following`."""
    states, actions = policy.shape
    for state in range(states):
        following[state] = 0.0
    for state in range(states):
        if here[state] == 0:
            continue
        for action in range(actions):
            mass, row = here[state] * policy[state, action], state * actions + action
            for entry in range(moves.row_starts[row], moves.row_starts[row + 1]):
                following[moves.next_states[entry]] += mass * moves.chances[entry]


@njit(cache=True, nogil=True)
def iterate(
    moves: Moves,
    policy: Floats,
    rho: Floats,
    neutral: float,
    local: bool,
    kept: NDArray[np.int64],
    history: Floats,
    values: Floats,
) -> None:
    """Update `policy` in place, and store it and its value J at the `kept` iterations.

    Iteration i uses row i of `rho`, or its only row. The posterior rule (Eq. 7) is
    π' = π·(1 + α·(Q − V) / (T·J)), and the local rule is π' = π·Q / V.
    """
    steps, states, actions = policy.shape
    q, v, alpha = np.empty(policy.shape), np.empty((steps + 1, states)), np.empty((steps, states))
    for state in range(states):
        alpha[0, state] = moves.start[state]
    stored = 0
    for iteration in range(kept[-1] + 1):
        backward(moves, policy, rho[iteration % len(rho)], neutral, q, v)
        total = 0.0
        for state in range(states):
            total += moves.start[state] * v[0, state]
        if iteration == kept[stored]:
            values[stored] = total / steps
            flat = policy.reshape(-1)
            for entry in range(len(flat)):
                history[stored, entry] = flat[entry]
            stored += 1
        for step in range(0 if local else steps - 1):
            forward(moves, policy[step], alpha[step], alpha[step + 1])
        for step in range(steps):
            for state in range(states):
                mean = v[step, state] if local else total
                weight = 0.0 if mean == 0 else (1.0 if local else alpha[step, state]) / mean
                mass = 0.0
                for action in range(actions):
                    if policy[step, state, action] > 0:
                        ratio = 1 + weight * (q[step, state, action] - v[step, state])
                        policy[step, state, action] = max(
                            policy[step, state, action] * ratio, _LEAST_PROBABILITY
                        )
                        mass += policy[step, state, action]
                # The sum is 1 already, but rounding errors in it would grow from one iteration to the next.
                for action in range(actions if mass > 0 else 0):
                    policy[step, state, action] /= mass
