"""Compile a game into pools that solve Eq. 3.3 of Friston et al. 2014. With costs c = −Q:

    s ∝ exp(ln A[o] + prior − γ·cᵀπ)        π ∝ exp(−γ·c·s)        γ = α / (β + πᵀc·s)

Costs are divided by the largest that can occur, so that their pools lie between 0 and 1.
"""

from dataclasses import asdict
from math import ceil

import numpy as np

from neuroplan.circuit.arithmetic import ARITHMETICS, DEFAULT_SUBUNITS
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.wiring import DEFAULT_NEURONS, Branch, Pool, Sum, Wiring, total
from neuroplan.errors import (
    NeuroplanError,
    require_count,
    require_defaults,
    require_name,
    require_number,
    require_type,
)
from neuroplan.inference.active_model import STATE_PRIORS, floored, policy_values
from neuroplan.models.active.agent import InferenceAgent
from neuroplan.models.dopamine import Dopamine, Midbrain
from neuroplan.tasks.game import Game

MOST_RIVALS = 512
"""States, or policies. Each inhibits all the others, so a step costs the square of their number."""
_FLOOR = 1e-6
_INHIBITION = 3.0
_PRUNED = 1000.0
_COST_SYNAPSE = 0.02
_READOUT_SYNAPSE = 0.05
_HIGHEST_FELT_COST = 1.8
"""As a drive. Noise in the felt cost raises the mean release, and a pool is least noisy when it fires fast."""
_NEURONS_PER_NAT = 3.0


def inference_circuit(
    game: Game,
    *,
    arithmetic: str = "multiplicative",
    neurons: int | None = None,
    alpha: float = 8,
    beta: float = 1,
    state_prior: str = "predictive",
    entropy: bool = True,
    optimism: bool = True,
    dopamine: Dopamine | None = None,
    subunits: int = DEFAULT_SUBUNITS,
    neuron: Neuron | None = None,
) -> Circuit:
    """DLPFC state, striatal policy and VTA/SN precision pools for a game.

    `alpha`, `beta`, `state_prior`, `entropy` and `optimism` are as in `infer`.

    Args:
        arithmetic: "multiplicative", or "log-dendrite" with `subunits` per branch.
        neurons: per pool. By default 100, or more if precision times cost can be so large that it
            magnifies the pools' noise.
        dopamine: the dopamine cells' resting rate and dynamics.
    """
    require_type("inference_circuit", game, Game)
    require_name("arithmetic", arithmetic, ARITHMETICS)
    if arithmetic == "sum-of-logs":
        raise NeuroplanError(
            "sum-of-logs is fitted to a task's fixed transitions; a game takes 'multiplicative' or 'log-dendrite'"
        )
    if not isinstance(dopamine, Dopamine | None):
        raise NeuroplanError(f"dopamine must be a Dopamine, not {dopamine!r}; Clamp holds precision fixed")
    require_name("state prior", state_prior, STATE_PRIORS, "state_prior")
    alpha, beta = require_number("alpha", alpha, above=0), require_number("beta", beta, above=0)
    for what, rivals in (("states", game.states), ("policies", game.policies)):
        require_count(f"use infer, or a smaller game: the number of {what}", len(rivals), most=MOST_RIVALS)

    costs = -policy_values(game, entropy=entropy)
    # Whatever a learner comes to believe, no cost exceeds that of the least preferred state.
    largest = max(float(-np.log(floored(game.preferences).min()) if game.learning else costs.max()), _FLOOR)
    if game.first_beliefs is not None:
        costs = -policy_values(game.with_transitions(game.first_beliefs), entropy=entropy)
    resting_cost = float(costs[0].mean(axis=0) @ game.start)
    dopamine, neuron = dopamine or Dopamine(), neuron or Neuron()
    require_defaults(dopamine, ["cost_weight"], "in a game `beta` takes its place")
    resting_precision = alpha / (beta + resting_cost)

    midbrain = Midbrain(dopamine, neuron, alpha / beta / resting_precision)
    compiler = _Compiler(game, midbrain, resting_precision * largest, resting_cost / largest)
    compiler.add_states(optimism)
    compiler.add_policies()
    compiler.add_precision(beta / largest)
    needed = ceil(_NEURONS_PER_NAT * largest * alpha / beta)
    return compiler.wiring.compile(
        neurons=max(DEFAULT_NEURONS, needed) if neurons is None else neurons,
        neuron=neuron,
        arithmetic=arithmetic,
        subunits=subunits,
        floor=_FLOOR,
        task=game,
        agent=InferenceAgent,
        parameters={
            "alpha": alpha,
            "beta": beta,
            "state_prior": state_prior,
            "entropy": bool(entropy),
            "optimism": bool(optimism),
            "dopamine": asdict(dopamine),
            "largest_cost": largest,
            "resting_precision": resting_precision,
            "resting_release": midbrain.resting_release,
        },
    )


class _Compiler:
    """Adds the pools in the order of Eq. 3.3.

    Beliefs are shares of their rivals' total rate. A share is silence over silence, which is 1, when all
    are silent: costs then count as the worst, and that brings the rivals back.
    """

    def __init__(self, game: Game, midbrain: Midbrain, nats: float, resting_cost: float) -> None:
        """`nats` is what a cost of 1 takes off a log probability at resting dopamine."""
        self.game, self.midbrain = game, midbrain
        self.nats, self.resting_cost = nats, resting_cost
        self.wiring = wiring = Wiring()
        states, policies = len(game.states), len(game.policies)
        self.evidence = wiring.slot("evidence", np.full(states, -np.log(states)))
        self.costs = wiring.slot("costs", np.full((policies, states), resting_cost))
        self.allowed = wiring.slot("allowed", np.ones(policies))
        self.states = [Pool("state evidence", state=name) for name in game.states]
        self.policies = self._per_policy("policy evidence")
        self.remaining = [self.allowed[number] * pool for number, pool in enumerate(self.policies)]
        self.expected_cost = Pool("expected cost")

    def _per_policy(self, label: str) -> list[Pool]:
        return [Pool(label, action=str(number)) for number in range(len(self.game.policies))]

    def _advantage(self, cost: Pool, region: str) -> Branch:
        """exp(γ·(E − cost)). Softmax ignores the expected cost E, but it keeps the rates within range."""
        released = self.midbrain.released(region)
        return Branch(self.expected_cost - cost, self.nats, linear=True, modulator=released)

    def _inhibition(self, rivals: Sum) -> Branch:
        """Holds the rivals' total near 1. A sweep of `messages` would overshoot, and needs none."""
        return Branch(rivals, -_INHIBITION, modulator=self.wiring.continuous)

    def add_states(self, optimism: bool) -> None:
        wiring, rivals = self.wiring, total(self.states)
        costs = [Pool("state cost", state=name) for name in self.game.states]
        for state, cost in enumerate(costs if optimism else []):
            ahead = total(self.costs[number, state] * pool for number, pool in enumerate(self.remaining))
            wiring.define(cost, "OFC", ahead, Branch(total(self.remaining), -1), tau=_COST_SYNAPSE)
        wiring.next_stage()
        for state, pool in enumerate(self.states):
            bias = [self._advantage(costs[state], "VTA")] if optimism else []
            wiring.define(
                pool, "DLPFC", Branch(self.evidence[state], linear=True), *bias, self._inhibition(rivals)
            )
        wiring.next_stage()
        for name, pool in zip(self.game.states, self.states, strict=True):
            wiring.define(Pool("state", state=name), "DLPFC", pool, Branch(rivals, -1), tau=_READOUT_SYNAPSE)

    def add_policies(self) -> None:
        wiring, states, rivals = self.wiring, total(self.states), total(self.policies)
        costs, shares, gated = map(self._per_policy, ("policy cost", "policy", "gated policy cost"))
        for number, cost in enumerate(costs):
            ahead = total(self.costs[number, state] * pool for state, pool in enumerate(self.states))
            wiring.define(cost, "striatum", ahead, Branch(states, -1), tau=_COST_SYNAPSE)
        wiring.next_stage()
        # Without inhibition, on `messages`, the total could reach the number of policies.
        crowding = (1 - wiring.continuous) * wiring.slot("crowding", np.log(len(costs)))[()]
        for number, pool in enumerate(self.policies):
            prior = Branch(_PRUNED * (self.allowed[number] - 1) - crowding, linear=True)
            wiring.define(
                pool, "striatum", self._advantage(costs[number], "SN"), prior, self._inhibition(rivals)
            )
        wiring.next_stage()
        for pool, cost, share, weighted in zip(self.policies, costs, shares, gated, strict=True):
            wiring.define(share, "striatum", pool, Branch(rivals, -1))
            wiring.define(weighted, "striatum", cost, pool, Branch(rivals, -1))
        self._add_actions(rivals)
        wiring.next_stage()
        # Pools at low rates pass on a little less than their mean drive. Dividing by the shares cancels that.
        wiring.define(self.expected_cost, "striatum", total(gated), Branch(total(shares), -1))

    def _add_actions(self, rivals: Sum) -> None:
        takes = self.wiring.slot("takes", self.game.policies[:, :1] == np.arange(len(self.game.actions)))
        # The higher floor keeps silent policies from driving every action.
        share = Branch(rivals, -1, floor=1000 * _FLOOR)
        for action, name in enumerate(self.game.actions):
            votes = total(takes[number, action] * pool for number, pool in enumerate(self.policies))
            self.wiring.define(Pool("action", action=name), "premotor", votes, share, tau=_READOUT_SYNAPSE)

    def add_precision(self, beta: float) -> None:
        """γ over its resting value. `beta` is on the scale of the cost pools."""
        cost, resting_cost = (
            (beta + each) * _HIGHEST_FELT_COST / (beta + 1)
            for each in (self.expected_cost, self.resting_cost)
        )
        self.midbrain.wire(self.wiring, cost, resting_cost, sweeps=True)
