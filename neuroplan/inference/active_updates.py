"""The variational updates of one step (Friston et al. 2014, Eq. 3.3), iterated to their fixed point."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neuroplan.tasks.parsing import Floats

TOLERANCE = 1e-10
_POWER_ITERATIONS = 12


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
    stable: NDArray[np.bool_]
    state_trace: Floats
    action_trace: Floats
    precision_trace: Floats


def softmax(logits: Floats) -> Floats:
    """SciPy's checks its arguments for longer than these small arrays take."""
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
    # A belief that is certain, or that values cannot sway, has nowhere else to go.
    stable, doubtful = np.ones(agents, bool), converged & (states.max(-1) < 1 - TOLERANCE) & updates.optimism
    if doubtful.any():
        stable[doubtful] = (
            _growth(updates, values, states[doubtful], policies[doubtful], precision[doubtful]) <= 1
        )
    return Settled(states, logits, precision, converged, stable, state_trace, action_trace, precision_trace)


def _growth(updates: Updates, values: Floats, states: Floats, policies: Floats, precision: Floats) -> Floats:
    """The factor by which each update multiplies a small disturbance of the fixed point, by power iteration."""

    def softmax_change(probabilities: Floats, of_logits: Floats) -> Floats:
        return np.asarray(probabilities * (of_logits - np.vecdot(probabilities, of_logits)[:, None]))

    by_state, by_policy, gamma = policies @ values, states @ values.T, precision[:, None]
    d_by_state, d_gamma = (
        np.broadcast_to(np.sin(1 + np.arange(states.shape[1]) ** 2), states.shape),
        0 * gamma,
    )
    for _ in range(_POWER_ITERATIONS):
        d_states = softmax_change(states, gamma * d_by_state + d_gamma * by_state)
        d_by_state = softmax_change(policies, gamma * d_states @ values.T + d_gamma * by_policy) @ values
        d_value = np.vecdot(d_by_state, states) + np.vecdot(by_state, d_states)
        d_gamma = gamma**2 / updates.alpha * d_value[:, None] * (updates.clamp is None)
        growth = np.hypot(np.linalg.norm(d_by_state, axis=1, keepdims=True), d_gamma) + 1e-300
        d_by_state, d_gamma = d_by_state / growth, d_gamma / growth
    return np.asarray(growth[:, 0])
