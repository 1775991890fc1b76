"""The variational updates of one step (Friston et al. 2014, Eq. 3.3), iterated to their fixed point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neuroplan.tasks.parsing import Floats

TOLERANCE = 1e-10


@dataclass(frozen=True)
class Updates:
    """The constants of the updates. `clamp` holds precision at a value."""

    alpha: float
    beta: float
    optimism: bool
    clamp: float | None
    traced: int
    max_iterations: int

    @property
    def first_precision(self) -> float:
        return self.alpha / self.beta if self.clamp is None else self.clamp


@dataclass(frozen=True)
class Settled:
    """Beliefs after one step's updates, with a row for each agent."""

    states: Floats
    # Kept as logits: a forced action may leave only policies whose probability has underflowed.
    policy_logits: Floats
    precision: Floats
    converged: NDArray[np.bool_]
    state_trace: Floats
    action_trace: Floats
    precision_trace: Floats


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def settle(
    updates: Updates, values: Floats, to_actions: Floats, evidence: Floats, logits: Floats, precision: Floats
) -> Settled:
    """Iterate s = σ(evidence + γ·Qᵀπ), π = σ(γ·Q·s), γ = α / (β − πᵀQ·s).

    `values` is Q[policy, state], and `evidence[agent, state]` is the log likelihood plus the log prior.
    π starts from `logits[agent, policy]`, which are −∞ for pruned policies, and γ from `precision[agent]`.
    """
    agents = len(evidence)
    state_trace = np.empty((agents, updates.traced, values.shape[1]))
    action_trace = np.empty((agents, updates.traced, to_actions.shape[1]))
    precision_trace = np.empty((agents, updates.traced))
    pruning = np.where(np.isneginf(logits), -np.inf, 0)
    states, policies = softmax(evidence), softmax(logits)
    logits, precision = logits.copy(), precision.copy()
    converged = np.zeros(agents, bool)

    for iteration in range(updates.max_iterations):
        # An agent that has converged stops, so that a slow one does not hold up the batch.
        moving = np.flatnonzero(~converged)
        old_states, old_policies, old_precision = states[moving], policies[moving], precision[moving]
        new_states = old_states
        if updates.optimism:
            new_states = softmax(evidence[moving] + old_precision[:, None] * (old_policies @ values))
        expected = new_states @ values.T
        logits[moving] = new_logits = old_precision[:, None] * expected + pruning[moving]
        new_policies = softmax(new_logits)
        new_precision = old_precision
        if updates.clamp is None:
            new_precision = updates.alpha / (updates.beta - np.vecdot(new_policies, expected))

        states[moving], policies[moving], precision[moving] = new_states, new_policies, new_precision
        converged[moving] = (
            (abs(new_precision - old_precision) <= TOLERANCE * new_precision)
            & (abs(new_policies - old_policies).max(-1) <= TOLERANCE)
            & (abs(new_states - old_states).max(-1) <= TOLERANCE)
        )
        finished = converged.all() or iteration == updates.max_iterations - 1
        if iteration < updates.traced:
            span = slice(iteration, None if finished else iteration + 1)
            state_trace[:, span] = states[:, None]
            action_trace[:, span] = (policies @ to_actions)[:, None]
            precision_trace[:, span] = precision[:, None]
        if finished:
            break
    return Settled(states, logits, precision, converged, state_trace, action_trace, precision_trace)
