"""Learning from experience, on average: rewards by the delta rule, transitions by counting, and habits.

The rule is compiled, and works on one agent's `Memory`. Simulation, replay and fitting all call it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from neuroplan.compiling import entry_point, helper
from neuroplan.errors import NeuroplanError, require_name
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.settings import PRIOR_WEIGHTS, Learning
from neuroplan.tasks.task import Task

Indices = NDArray[np.intp]

_RATES = (
    "reward_rate",
    "loss_rate",
    "forgetting",
    "initial_reward",
    "prior_count",
    "reversal",
    "contrast",
    "habit_rate",
    "reinforcement_rate",
)
RULE = np.dtype([(name, np.float64) for name in _RATES])
"""The numbers of a `Learning`, for compiled code. NaN stands for None."""
_LAST, _HABIT, _REINFORCED, _ELIGIBLE = range(4)


class Layout(NamedTuple):
    """A task's possible transitions. A choice is `state * actions + action`."""

    actions: int
    first: Indices
    """Where each choice's transitions begin."""
    choices: Indices
    arrivals: Indices
    outcomes: Indices
    """The states in which a trial can end. A believer in reversals takes one of them to be good."""

    @classmethod
    def of(cls, task: Task) -> "Layout":
        possible = task.possible_transitions
        ends = task.reachable[-1] | (task.terminal & task.reachable.any(axis=0))
        arrays = possible.indptr, entry_rows(possible), possible.indices, np.flatnonzero(ends)
        return cls(len(task.actions), *(each.astype(np.intp) for each in arrays))


class Memory(NamedTuple):
    """What some agents have learned. The first axis is the agent."""

    rewards: Floats
    """The estimate of each state's reward."""
    counts: Floats
    """Of each possible transition."""
    traces: Floats
    """(agent, kind, choice): whether it was the last in its state, how often it was made, how well it paid, and
    how often it has been made on this trial."""

    @classmethod
    def blank(cls, task: Task, agents: int) -> "Memory":
        shapes = [len(task.states)], [task.possible_transitions.nnz], [4, task.offered.size]
        return cls(*(np.zeros((agents, *shape)) for shape in shapes))


class Beliefs(NamedTuple):
    """What a learner holds before each trial of a history."""

    rewards: Floats
    """(trial, state)."""
    transitions: Floats
    """(trial, possible transition)."""
    priors: Floats
    """(trial, step, state, action): the policy before any planning."""


def rule_records(values: Mapping[str, Any], count: int) -> NDArray[np.void]:
    """So many records of `RULE`, from the fields of a `Learning`. A field may be an array, with an entry for each."""
    records = np.empty(count, RULE)
    for name in _RATES:
        records[name] = np.nan if values[name] is None else values[name]
    return records


def prior_weights(task: Task, rule: Learning) -> tuple[Floats, Floats]:
    """The log prior (state, action) that never changes, and the weights (kind, step) of the traces."""
    with np.errstate(divide="ignore"):
        fixed = np.log(task.prior)
    for state, weights in rule.bias.items():
        row = require_name("state", state, task.states, "learning: bias")
        offered = [action for action, is_on in zip(task.actions, task.offered[row], strict=True) if is_on]
        for action, weight in weights.items():
            require_name("action", action, offered, f"learning: bias in {state!r}")
            fixed[row, task.actions.index(action)] += weight
    by_step = np.empty((len(PRIOR_WEIGHTS), task.horizon))
    for kind, name in enumerate(PRIOR_WEIGHTS):
        given = getattr(rule, name)
        if np.shape(given) not in ((), (task.horizon,)):
            raise NeuroplanError(f"learning: {name} has {len(given)} numbers, for {task.horizon} steps")
        by_step[kind] = given
    return fixed, by_step


@helper
def start_afresh(rule: Any, layout: Layout, memory: Memory, agent: int) -> None:
    memory.rewards[agent] = rule.initial_reward
    memory.counts[agent] = 0
    memory.traces[agent] = 0
    if not np.isnan(rule.reversal):
        memory.rewards[agent] = 0
        for state in layout.outcomes:
            memory.rewards[agent, state] = _paying(rule, 1 / len(layout.outcomes))


@helper
def _paying(rule: Any, good: float) -> float:
    """The expected reward of an outcome that is the good one with this probability."""
    return 0.5 + rule.contrast * (good - 0.5)  # type: ignore[no-any-return]


@helper
def _good(rule: Any, paying: float) -> float:
    return 0.5 + (paying - 0.5) / rule.contrast  # type: ignore[no-any-return]


@helper
def _infer_good_outcome(
    rule: Any, layout: Layout, memory: Memory, agent: int, reached: int, reward: float
) -> None:
    if_good = _paying(rule, min(max(reward, 0.0), 1.0))
    odds, total = if_good / (1 - if_good), 1.0
    for state in layout.outcomes:
        if state == reached:
            total += (odds - 1) * _good(rule, memory.rewards[agent, state])
    for state in layout.outcomes:
        good = _good(rule, memory.rewards[agent, state]) * (odds if state == reached else 1.0)
        memory.rewards[agent, state] = _paying(rule, good / total)


@helper
def learn(rule: Any, layout: Layout, memory: Memory, agent: int, transition: int, reward: float) -> None:
    """The agent made a transition, and felt this reward on arriving."""
    rewards, counts, traces = memory
    choice, reached = layout.choices[transition], layout.arrivals[transition]
    counts[agent, transition] += 1
    if np.isnan(rule.reversal):
        error = reward - rewards[agent, reached]
        is_loss = error < 0 and not np.isnan(rule.loss_rate)
        rewards[agent, reached] += (rule.loss_rate if is_loss else rule.reward_rate) * error
    else:
        _infer_good_outcome(rule, layout, memory, agent, reached, reward)

    first = choice // layout.actions * layout.actions
    for each in range(first, first + layout.actions):
        taken = 1.0 if each == choice else 0.0
        traces[agent, _LAST, each] = taken
        traces[agent, _HABIT, each] += rule.habit_rate * (taken - traces[agent, _HABIT, each])
        change = taken * rule.initial_reward + traces[agent, _REINFORCED, each]
        traces[agent, _REINFORCED, each] -= rule.reinforcement_rate * change
    traces[agent, _ELIGIBLE, choice] += 1
    if reward != 0:
        for each in range(traces.shape[2]):
            traces[agent, _REINFORCED, each] += (
                rule.reinforcement_rate * reward * traces[agent, _ELIGIBLE, each]
            )


@helper
def end_trial(rule: Any, layout: Layout, memory: Memory, agent: int) -> None:
    rewards, counts, traces = memory
    for each in range(counts.shape[1]):
        counts[agent, each] *= 1 - rule.forgetting
    for each in range(traces.shape[2]):
        traces[agent, _ELIGIBLE, each] = 0
    if np.isnan(rule.reversal):
        for state in range(rewards.shape[1]):
            rewards[agent, state] += rule.forgetting * (rule.initial_reward - rewards[agent, state])
        return
    for state in layout.outcomes:
        good = _good(rule, rewards[agent, state])
        arriving = (1 - good) / max(len(layout.outcomes) - 1, 1)
        rewards[agent, state] = _paying(rule, good + rule.reversal * (arriving - good))


@helper
def believe_transitions(rule: Any, layout: Layout, memory: Memory, agent: int, chances: Floats) -> None:
    """Fill `chances` with the posterior mean under a uniform Dirichlet prior."""
    for choice in range(len(layout.first) - 1):
        begin, end = layout.first[choice], layout.first[choice + 1]
        total = rule.prior_count
        for each in range(begin, end):
            total += memory.counts[agent, each]
        for each in range(begin, end):
            chances[each] = (memory.counts[agent, each] + rule.prior_count / (end - begin)) / total


@entry_point()
def _start(rules: Any, layout: Layout, memory: Memory) -> None:
    for agent in range(len(memory.rewards)):
        start_afresh(rules[0], layout, memory, agent)


@entry_point()
def _observe(
    rules: Any, layout: Layout, memory: Memory, agents: Indices, made: Indices, felt: Floats
) -> None:
    for row in range(len(agents)):
        learn(rules[0], layout, memory, agents[row], made[row], felt[row])


@entry_point()
def _forget(rules: Any, layout: Layout, memory: Memory) -> None:
    for agent in range(len(memory.rewards)):
        end_trial(rules[0], layout, memory, agent)


@entry_point()
def _believe(rules: Any, layout: Layout, memory: Memory, chances: Floats) -> None:
    for agent in range(len(chances)):
        believe_transitions(rules[0], layout, memory, agent, chances[agent])


class Learners:
    """The beliefs of a few independent agents. Transitions go by their place among the possible ones."""

    def __init__(self, task: Task, rule: Learning, agents: int) -> None:
        self.rule, self._task = rule, task
        self._fixed, self._weights = prior_weights(task, rule)
        self.memory = Memory.blank(task, agents)
        self._compiled = rule_records(vars(rule), 1), Layout.of(task), self.memory
        _start(*self._compiled)

    @property
    def rewards(self) -> Floats:
        """(agent, state): the estimates themselves, not a copy."""
        return self.memory.rewards

    @property
    def transitions(self) -> Floats:
        """(agent, possible transition)."""
        chances = np.empty_like(self.memory.counts)
        _believe(*self._compiled, chances)
        return chances

    @property
    def priors(self) -> Floats:
        """(agent, step, state, action): the policy before any planning. Do not write to it."""
        task, agents = self._task, len(self.rewards)
        weights = self._weights if self._weights.any() else self._weights[:, :1]
        learned = np.einsum("nkc,kt->ntc", self.memory.traces[:, :_ELIGIBLE], weights)
        logits = np.where(task.terminal[:, None], 0, self._fixed) + learned.reshape(
            agents, -1, *task.prior.shape
        )
        priors = softmax(logits, axis=-1) * task.offered
        return np.broadcast_to(priors, (agents, task.horizon, *task.prior.shape))

    def observe(self, agents: Indices, transitions: Indices, rewards: Floats) -> None:
        """These agents each made one transition, and got a reward on arriving."""
        indices = (np.array(each, np.intp) for each in (agents, transitions))
        _observe(*self._compiled, *indices, self.rule.worth_of(rewards))

    def forget(self) -> None:
        """Let one trial pass."""
        _forget(*self._compiled)


def beliefs_along(task: Task, transitions: Indices, rewards: Floats, fresh: NDArray[np.bool_]) -> Beliefs:
    """What the task's learner believes before each trial of a given history.

    Args:
        transitions: (trial, step) places among the possible transitions, or −1 where none was made.
        rewards: (trial, step), got on arriving.
        fresh: the trials on which the agent is naive.
    """
    rule, agent = task.learning or Learning(), np.zeros(1, np.intp)
    learner, before = Learners(task, rule, 1), Learners(task, rule, len(fresh))
    for trial, made in enumerate(transitions):
        if fresh[trial]:
            _start(*learner._compiled)
        for kept, now in zip(before.memory, learner.memory, strict=True):
            kept[trial] = now[0]
        learner.observe(agent.repeat(np.count_nonzero(made >= 0)), made[made >= 0], rewards[trial, made >= 0])
        learner.forget()
    return Beliefs(before.rewards, before.transitions, before.priors)
