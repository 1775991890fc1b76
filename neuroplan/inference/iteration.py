"""The closed form of one iteration of planning as inference, compiled.

α(0) = start        α(t+1,s') = Σ α(t,s)·π(t,s,a)·P(s'|s,a)
V(T) = 0            Q(t,s,a)  = Σ P(s'|s,a)·(ρ(s') + V(t+1,s'))        V(t,s) = Σ π·Q

A discount γ acts as a chance of 1 − γ, after each step, that the trial ends.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.compiling import entry_point
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.task import Task
from neuroplan.tasks.utility import Utility

# Keeps a losing action out of the denormal range, where arithmetic is slow and cannot come back from 0.
_LEAST_PROBABILITY = 1e-100


def added_rho(task: Task, utility: Utility) -> Floats:
    """For each transition, the ρ that it earns beyond that of the state that it leads to."""
    arriving = task.rewards[task.transitions.indices]
    return utility(arriving + task.paid_for(task.transitions)) - utility(arriving)


class Messages(NamedTuple):
    """A task's transitions as compressed rows, and the arrays that a sweep fills.

    Unsigned indices spare Numba a check for negative ones on every access.
    """

    row_starts: NDArray[np.uint32]
    next_states: NDArray[np.uint32]
    chances: Floats
    bonuses: Floats
    """For each row, the ρ that rewards on actions and transitions add."""
    discount: float
    q: Floats
    v: Floats
    """Q (step, state, action) and V (step + 1, state) are sums of ρ over the steps left."""
    alpha: Floats
    ahead: Floats

    @classmethod
    def of(cls, task: Task, utility: Utility) -> Messages:
        steps = len(task.reachable) - 1
        matrix, by_step = task.transitions, (steps + 1, len(task.states))
        alpha = np.zeros(by_step)
        alpha[0] = task.start
        bonuses = np.bincount(entry_rows(matrix), matrix.data * added_rho(task, utility), matrix.shape[0])
        return cls(
            matrix.indptr.astype(np.uint32),
            matrix.indices.astype(np.uint32),
            matrix.data.copy(),
            bonuses.astype(np.float64),
            task.discount,
            np.zeros((steps, *task.offered.shape)),
            np.zeros(by_step),
            alpha,
            np.zeros(len(task.states)),
        )


@entry_point()
def iterate(
    messages: Messages,
    policy: Floats,
    rho: Floats,
    neutral: float,
    local: bool,
    gaps: NDArray[np.int64],
    history: Floats,
    values: Floats,
) -> None:
    """Update `policy` in place. After each gap of so many updates, store it, flattened, and its value J.

    Iteration i uses row i of `rho`, or its only row. Q and V end up describing the last policy. The
    posterior rule (Eq. 7) is π' = π·(1 + α·(Q − V) / (T·J)), and the local rule is π' = π·Q / V.
    """
    row_starts, next_states, chances, bonuses, discount, q, v, alpha, ahead = messages
    steps, states, actions = policy.shape
    iteration = stored = since_stored = 0
    while True:
        for step in range(steps - 1, -1, -1):
            ended = (1 - discount) * neutral * (steps - step - 1)
            for state in range(states):
                ahead[state] = rho[iteration % len(rho), state] + discount * v[step + 1, state] + ended
            for state in range(states):
                row = state * actions
                value = neutral * (steps - step) if row_starts[row] == row_starts[row + actions] else 0.0
                for action in range(actions):
                    total = bonuses[row + action]
                    for entry in range(row_starts[row + action], row_starts[row + action + 1]):
                        total += chances[entry] * ahead[next_states[entry]]
                    q[step, state, action] = total
                    value += policy[step, state, action] * total
                v[step, state] = value
        expected = 0.0
        for state in range(states):
            expected += alpha[0, state] * v[0, state]

        if since_stored == gaps[stored]:
            values[stored] = expected / steps
            for entry in range(policy.size):
                history[stored, entry] = policy.flat[entry]
            stored, since_stored = stored + 1, 0
            if stored == len(gaps):
                return
        iteration, since_stored = iteration + 1, since_stored + 1

        for step in range(steps):
            for state in range(states):
                alpha[step + 1, state] = 0.0
            for state in range(states):
                here, mean = (1.0, v[step, state]) if local else (alpha[step, state], expected)
                if here == 0 or mean == 0:
                    continue
                mass = 0.0
                for action in range(actions):
                    chance, row = policy[step, state, action], state * actions + action
                    if not local and step < steps - 1:
                        for entry in range(row_starts[row], row_starts[row + 1]):
                            alpha[step + 1, next_states[entry]] += discount * here * chance * chances[entry]
                    updated = chance * (1 + here / mean * (q[step, state, action] - v[step, state]))
                    if updated < _LEAST_PROBABILITY and chance > 0:
                        updated = _LEAST_PROBABILITY
                    policy[step, state, action], mass = updated, mass + updated
                # The sum is 1 already, but rounding errors in it would grow from one iteration to the next.
                for action in range(actions if mass > 0 else 0):
                    policy[step, state, action] /= mass
