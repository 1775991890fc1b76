"""Compile a task into pools that plan by belief propagation (Solway and Botvinick 2012).

Values are means per remaining step, so that every pool lies between 0 and 1. Pools exist only for the
states that can be reached on each step.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from neuroplan.circuit.arithmetic import ARITHMETICS, DEFAULT_SUBUNITS, fit_sum_of_logs
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.wiring import DEFAULT_NEURONS, FAST_SYNAPSE, Branch, Pool, Sum, Wiring, total
from neuroplan.errors import NeuroplanError, require_count, require_name, require_number, require_type
from neuroplan.inference.planning import RULES
from neuroplan.models.dopamine import Dopamine
from neuroplan.models.planning import depth
from neuroplan.models.planning.slots import PlanningSlots
from neuroplan.tasks.settings import amended
from neuroplan.tasks.task import Task

MOST_CHOICES = 25_000
MOST_TRANSITIONS = 500_000
_RESPONSE_SYNAPSE = 0.03
_ADAPTATION_TIME = 0.35
_NEUTRAL_ADVANTAGE = 0.4
_DIVISOR_FLOOR = 0.1


def planning_circuit(
    task: Task,
    *,
    arithmetic: str = "multiplicative",
    rule: str | None = None,
    neurons: int | None = None,
    gain: float = 3.0,
    dopamine: bool | Dopamine = True,
    subunits: int = DEFAULT_SUBUNITS,
    neuron: Neuron | None = None,
    latency: float = 0.0,
    adaptation: float = 0.0,
) -> Circuit:
    """DLPFC policy, striatal action value, OFC state value, premotor, MTL and dopamine pools for a task.

    Args:
        arithmetic: "multiplicative", "log-dendrite" (with `subunits` per branch) or "sum-of-logs".
        rule: "posterior" or "local". By default the paper's posterior rule, unless it is too slow for the task.
        neurons: per pool. By default 100, or more if the task is so deep that noise would spoil the plan.
        gain: the power of the evidence in each update of the policy, at resting dopamine.
        dopamine: False leaves out VTA and SN.
        latency: seconds that each sight takes to reach the circuit.
        adaptation: the share of an offer's or a chosen outcome's signal that slow inhibition takes back.
    """
    require_type("planning_circuit", task, Task)
    require_name("arithmetic", arithmetic, ARITHMETICS)
    if arithmetic == "sum-of-logs" and task.learning and task.learning.transitions:
        raise NeuroplanError("sum-of-logs weights are fitted to fixed transitions, so they cannot be learned")
    gain = require_number("gain", gain, above=0, most=30)
    latency = require_number("latency", latency, least=0, most=1)
    adaptation = require_number("adaptation", adaptation, least=0, most=0.9)
    _refuse_if_too_large(task)
    rule = depth.choose_rule(task, gain) if rule is None else RULES[require_name("rule", rule, RULES)]
    neuron, seconds = amended(Neuron(), neuron or {}, "neuron"), depth.planning_time(task, rule, gain)
    needed = depth.neurons_needed(seconds, task.horizon, gain, neuron)
    modulation = (
        None if dopamine is False else amended(Dopamine(), {} if dopamine is True else dopamine, "dopamine")
    )

    compiler = _Compiler(task, rule, gain, modulation, neuron, arithmetic == "sum-of-logs")
    compiler.add_all(adaptation)
    return compiler.wiring.compile(
        neurons=max(DEFAULT_NEURONS, needed) if neurons is None else neurons,
        neuron=neuron,
        arithmetic=arithmetic,
        subunits=subunits,
        task=task,
        parameters={
            "rule": rule,
            "gain": gain,
            "dopamine": asdict(modulation) if modulation else False,
            "latency": latency,
            "adaptation": adaptation,
            "planning_time": seconds,
        },
    )


def _refuse_if_too_large(task: Task) -> None:
    visits = task.reachable[:-1].sum(axis=0)
    per_state = np.diff(task.possible_transitions.indptr).reshape(task.offered.shape).sum(axis=1)
    for what, count, most in (
        ("choices", visits @ task.offered.sum(axis=1), MOST_CHOICES),
        ("transitions", visits @ per_state, MOST_TRANSITIONS),
    ):
        name = f"shorten the horizon or use plan: the number of reachable {what} over all steps"
        require_count(name, count, most=most)


def _true_at(mask: np.typing.ArrayLike) -> list[int]:
    return list(np.flatnonzero(mask).tolist())


class _Compiler:
    """Adds the pools in the order of one sweep: values backwards, then the policy, then states forwards."""

    def __init__(
        self, task: Task, rule: str, gain: float, dopamine: Dopamine | None, neuron: Neuron, sum_of_logs: bool
    ) -> None:
        self.task, self.rule, self.gain, self.dopamine, self.neuron = task, rule, gain, dopamine, neuron
        self.sum_of_logs = sum_of_logs
        self.wiring = Wiring()
        self.slots = PlanningSlots(task, self.wiring)
        self.chosen_value = Pool("chosen value")

    def add_all(self, adaptation: float) -> None:
        steps = range(self.task.horizon)
        self._add_offers(adaptation)
        for step in reversed(steps):
            self._add_values(step)
        self._add_chosen_value()
        self._add_outcome_expectations()
        self._add_policies()
        for step in steps:
            self._add_projection(step)
        self._add_responses()
        self._add_chosen_outcomes(adaptation)

    def _pool(self, label: str, step: int | None, state: int | None, action: int | None = None) -> Pool:
        state_name = None if state is None else self.task.states[state]
        return Pool(label, step, state_name, None if action is None else self.task.actions[action])

    def _arrivals(self, step: int) -> list[int]:
        return _true_at(self.task.reachable[step + 1])

    def _choice_points(self, step: int) -> list[int]:
        return _true_at(self.task.reachable[step] & ~self.task.terminal)

    def _actions(self, state: int) -> list[int]:
        return _true_at(self.task.offered[state])

    def _choices(self, steps: Sequence[int]) -> Iterator[tuple[int, int, int]]:
        return ((t, s, a) for t in steps for s in self._choice_points(t) for a in self._actions(s))

    def _over_actions(self, label: str, step: int, state: int) -> Sum:
        return total(self._pool(label, step, state, action) for action in self._actions(state))

    def _value(self, step: int, state: int) -> Sum:
        """V: the sum of the gated action values, or the status quo once the trial is over."""
        if step == self.task.horizon or self.task.terminal[state]:
            return self.slots.neutral
        return self._over_actions("gated action value", step, state)

    def _occupancy(self, step: int, state: int) -> Sum:
        """α: the chance of being in the state before this step's choice."""
        return self._pool("projected state", step - 1, state) if step else self.slots.start[state]

    def _policy(self, step: int, state: int, action: int) -> tuple[Sum, Branch]:
        """π: the policy pool, divided by the sum over its competitors."""
        rivals = self._over_actions("policy", step, state)
        return self._pool("policy", step, state, action), Branch(rivals, -1, floor=_DIVISOR_FLOOR)

    def _add_complement(self, pool: Pool, region: str) -> None:
        """Reward is binary, so a value message has a second component. These are the cells of negative slope."""
        self.wiring.define(Pool(f"{pool.encodes[0]} complement", *pool.encodes[1:]), region, 1 - pool)

    def _transition_sum(
        self, parts: Sequence[tuple[Sum | float, Pool]], gate: Sum | float, seen: Sum
    ) -> list[Branch]:
        """gate · Σ P · pool + seen, as one branch or as a product of powers."""
        if not self.sum_of_logs:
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

    def _add_offers(self, adaptation: float) -> None:
        states = _true_at(self.task.reachable[1:].any(axis=0))
        for state in states:
            offer, rho = self._pool("offer value", None, state), self.slots.rho[state]
            if adaptation:
                fatigue = self._pool("offer adaptation", None, state)
                self.wiring.define(fatigue, "OFC", rho, tau=_ADAPTATION_TIME)
                rho = rho - adaptation * self.wiring.continuous * (fatigue - self.slots.neutral)
            self.wiring.define(offer, "OFC", rho)
        self.wiring.next_stage()
        for state in states:
            self._add_complement(self._pool("offer value", None, state), "OFC")

    def _to_go(self, step: int, state: int) -> Pool:
        """U. On the last step that is the offer value itself."""
        last = step == self.task.horizon - 1
        return self._pool("offer value", None, state) if last else self._pool("value to go", step, state)

    def _add_values(self, step: int) -> None:
        wiring, left = self.wiring, self.task.horizon - step
        arrivals = self._arrivals(step) if left > 1 else []
        for state in arrivals:
            ahead = self._pool("offer value", None, state) + (left - 1) * self._value(step + 1, state)
            wiring.define(self._to_go(step, state), "OFC", ahead / left)
        wiring.next_stage()
        for state in arrivals:
            self._add_complement(self._to_go(step, state), "OFC")
        for choice in self._choices([step]):
            parts = [(chance, self._to_go(step, to)) for to, chance in self.slots.outcomes(*choice[1:])]
            wiring.define(
                self._pool("action value", *choice), "striatum", *self._transition_sum(parts, 1.0, Sum())
            )
        wiring.next_stage()
        for choice in self._choices([step]):
            value = self._pool("action value", *choice)
            self._add_complement(value, "striatum")
            wiring.define(
                self._pool("gated action value", *choice), "striatum", value, *self._policy(*choice)
            )
            if step and self.rule == "posterior":
                weighted = self._pool("weighted action value", *choice)
                wiring.define(weighted, "striatum", value, self._occupancy(*choice[:2]))
        wiring.next_stage()
        for state in self._choice_points(step) if step else []:
            weighted = self._pool("weighted state value", step, state)
            wiring.define(weighted, "OFC", self._value(step, state), self._occupancy(step, state))

    def _add_chosen_value(self) -> None:
        """J is the mean over the whole trial. Without what is received, each expected reward would surprise."""
        wiring, horizon = self.wiring, self.task.horizon
        ahead = total(
            (horizon - step) / horizon * self.slots.here(step, state) * self._value(step, state)
            for step in range(horizon)
            for state in self._choice_points(step)
        )
        wiring.define(self.chosen_value, "OFC", ahead + self.slots.received)
        wiring.next_stage()
        self._add_complement(self.chosen_value, "OFC")
        if self.dopamine:
            cost, weight = Pool("expected cost"), self.dopamine.cost_weight
            wiring.define(cost, "striatum", 1 - self.chosen_value)
            wiring.next_stage()
            # γ = α / (β + κ·cost), over its value for the status quo, with both scaled to at most 1.
            costs = ((cost, -1), (1 - self.slots.neutral, 1))
            target = [Branch((1 + weight * each) / (1 + weight), power) for each, power in costs]
            for region in ("VTA", "SN"):
                self.dopamine.wire(wiring, region, self.neuron, target, sweeps=False)

    def _add_outcome_expectations(self) -> None:
        """What the plan leads to. Nothing reads these pools; recorded cells do resemble them."""
        wiring, task = self.wiring, self.task
        steps = range(task.horizon)
        for step in steps:
            for state in self._arrivals(step):
                offer = self._pool("offer value", None, state)
                wiring.define(
                    self._pool("outcome value", step, state), "OFC", offer, self._occupancy(step + 1, state)
                )
        wiring.next_stage()
        for step in steps:
            later = task.horizon - step - 1
            now = total(self._pool("outcome value", step, state) for state in self._arrivals(step))
            wiring.define(Pool("expected reward", step), "OFC", now)
            if later:
                ahead = total(
                    self.slots.neutral * self._occupancy(step + 1, state)
                    if task.terminal[state]
                    else self._pool("weighted state value", step + 1, state)
                    for state in self._arrivals(step)
                )
                wiring.define(Pool("expected value to go", step), "OFC", (now + later * ahead) / (later + 1))
        wiring.next_stage()
        for step in steps:
            evidence = Pool("expected reward" if step == steps[-1] else "expected value to go", step)
            for state in self._arrivals(step):
                factors = (
                    self._occupancy(step + 1, state),
                    self._to_go(step, state),
                    Branch(evidence, -1, floor=0.01),
                )
                wiring.define(self._pool("posterior state", step, state), "MTL", *factors)

    def _evidence(self, step: int, state: int, action: int) -> tuple[Sum, Sum]:
        """L and its mean over actions, L̄."""
        value, mean = self._pool("action value", step, state, action), self._value(step, state)
        if self.rule == "local":
            return value, mean
        if step == 0:
            return self.chosen_value + self._occupancy(step, state) * (value - mean), self.chosen_value
        weighted = self._pool("weighted action value", step, state, action)
        advantage = weighted - self._pool("weighted state value", step, state)
        return self.chosen_value + (1 - step / self.task.horizon) * advantage, self.chosen_value

    def _half_update(self, choice: tuple[int, int, int], region: str) -> tuple[Branch, Branch]:
        """(L / L̄)^(gain/2), under the dopamine of one region."""
        modulator = self.slots.planning[choice[0]]
        if self.dopamine:
            modulator = modulator * self.dopamine.released(region, self.neuron)
        own, mean = self._evidence(*choice)
        return Branch(own, self.gain / 2, modulator=modulator), Branch(
            mean, -self.gain / 2, modulator=modulator
        )

    def _add_policies(self) -> None:
        """π' = π · (L / L̄)^gain. Half the evidence acts in cortex, and half comes through the striatum."""
        wiring, choices = self.wiring, list(self._choices(range(self.task.horizon)))
        for choice in choices:
            half = self._half_update(choice, "SN")
            wiring.define(self._pool("advantage", *choice), "striatum", *half, scale=_NEUTRAL_ADVANTAGE)
        wiring.next_stage()
        for choice in choices:
            policy, planning = self._pool("policy", *choice), self.slots.planning[choice[0]]
            # The small constant lets a pool that has fallen silent come back.
            own = planning * (policy + 0.002 * wiring.continuous) + self.slots.held(*choice)
            rivals = planning * self._over_actions("policy", *choice[:2]) + 1 - planning
            wiring.define(
                policy,
                "DLPFC",
                own,
                Branch(rivals, -1, floor=_DIVISOR_FLOOR),
                self._pool("advantage", *choice),
                *self._half_update(choice, "VTA"),
                scale=1 / _NEUTRAL_ADVANTAGE,
                tau=depth.POLICY_SYNAPSE,
            )

    def _add_projection(self, step: int) -> None:
        wiring = self.wiring
        wiring.next_stage()
        into, by_action = defaultdict(list), defaultdict(list)
        for choice in self._choices([step]):
            pool = self._pool("action", *choice)
            wiring.define(pool, "premotor", self._occupancy(*choice[:2]), *self._policy(*choice))
            by_action[choice[2]].append(pool)
            for to, chance in self.slots.outcomes(*choice[1:]):
                into[to].append((chance, pool))
        wiring.next_stage()
        for action, pools in sorted(by_action.items()):
            wiring.define(self._pool("planned action", step, None, action), "premotor", total(pools))
        for state, parts in sorted(into.items()):
            branches = self._transition_sum(parts, self.slots.unseen[step], self.slots.seen(step, state))
            wiring.define(self._pool("projected state", step, state), "MTL", *branches)

    def _add_responses(self) -> None:
        wiring, task, slots = self.wiring, self.task, self.slots
        wiring.next_stage()
        gated = defaultdict(list)
        for step, state, action in self._choices(range(task.horizon)):
            gated[action].append(
                slots.responding * slots.here(step, state) * self._pool("action", step, state, action)
            )
        for action, parts in sorted(gated.items()):
            wiring.define(
                self._pool("response", None, None, action), "premotor", total(parts), tau=_RESPONSE_SYNAPSE
            )

    def _add_chosen_outcomes(self, adaptation: float) -> None:
        """Nothing reads these pools, so they adapt through slow synapses onto themselves."""
        task, inhibition = self.task, adaptation / (1 - adaptation) * self.wiring.continuous
        occupancy, resting_visits = task.start, np.zeros(len(task.states))
        for _ in range(task.horizon if adaptation else 0):
            occupancy = task.transitions.T @ (occupancy[:, None] * task.prior).ravel()
            resting_visits += occupancy
        tau = _ADAPTATION_TIME / (1 - adaptation) if adaptation else FAST_SYNAPSE
        offered, status_quo = (
            {offer.state for offer in task.offers.values()},
            task.fitted_utility().status_quo,
        )
        for state, name in enumerate(task.states):
            steps = _true_at(task.reachable[1:, state])
            if steps and (task.rewards[state] > status_quo or name in offered):
                visits = total(self._occupancy(step + 1, state) for step in steps)
                most = 1 if task.terminal[state] else len(steps)
                pool = self._pool("chosen outcome", None, state)
                fatigue = inhibition * (pool - resting_visits[state] / most) if adaptation else 0.0
                self.wiring.define(pool, "OFC", visits / most - fatigue, tau=tau)
