"""The mean learning rule, compiled: rewards by the delta rule, transitions by counting, and traces of choices.

Simulation, replay and fitting all run these functions. Each works on one agent's row of a `Memory`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.compiling import entry_point, helper
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.task import Task

Indices = NDArray[np.intp]

_RATES = (
    "reward_rate",
    "loss_rate",
    "forgetting",
    "initial_reward",
    "protection",
    "prior_count",
    "reversal",
    "contrast",
    "habit_rate",
    "reinforcement_rate",
    "expects_on_the_way",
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
    steps: Indices
    states: Indices
    """Of each place: a step and a state in which there can be a choice to make."""
    ends: Indices
    """1 for each state in which a trial stops."""

    @classmethod
    def of(cls, task: Task) -> Layout:
        possible = task.possible_transitions
        ends = task.reachable[-1] | (task.terminal & task.reachable.any(axis=0))
        arrays = possible.indptr, entry_rows(possible), possible.indices, np.flatnonzero(ends)
        places = np.nonzero(task.reachable[:-1] & ~task.terminal)
        return cls(len(task.actions), *(np.array(each, np.intp) for each in (*arrays, *places, task.ends)))


class Memory(NamedTuple):
    """What some agents have learned. The first axis is the agent."""

    rewards: Floats
    """The estimate of each state's reward."""
    counts: Floats
    """Of each possible transition."""
    traces: Floats
    """(agent, kind, choice): whether it was the last in its state, how often it was made, how well it paid, and
    how often it has been made on this trial."""
    visited: Floats
    """Whether each state has been reached on this trial."""

    @classmethod
    def blank(cls, task: Task, agents: int) -> Memory:
        shapes = (
            [len(task.states)],
            [task.possible_transitions.nnz],
            [4, task.offered.size],
            [len(task.states)],
        )
        return cls(*(np.zeros((agents, *shape)) for shape in shapes))


def rule_records(values: Mapping[str, Any], count: int) -> NDArray[np.void]:
    """So many records of `RULE`, from the fields of a `Learning`. A field may be an array, with an entry for each."""
    records = np.empty(count, RULE)
    for name in _RATES:
        records[name] = np.nan if values[name] is None else values[name]
    return records


@helper
def _initial(rule: Any, layout: Layout, state: int) -> float:
    return rule.initial_reward if rule.expects_on_the_way or layout.ends[state] else 0.0


@helper
def _start_afresh(rule: Any, layout: Layout, memory: Memory, agent: int) -> None:
    for state in range(len(layout.ends)):
        memory.rewards[agent, state] = _initial(rule, layout, state)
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
def _learn(rule: Any, layout: Layout, memory: Memory, agent: int, transition: int, reward: float) -> None:
    """The agent made a transition, and felt this reward on arriving."""
    rewards, counts, traces, visited = memory
    choice, reached = layout.choices[transition], layout.arrivals[transition]
    counts[agent, transition] += 1
    visited[agent, reached] = 1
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
def _end_trial(rule: Any, layout: Layout, memory: Memory, agent: int) -> None:
    rewards, counts, traces, visited = memory
    for each in range(counts.shape[1]):
        counts[agent, each] *= 1 - rule.forgetting
    for each in range(traces.shape[2]):
        traces[agent, _ELIGIBLE, each] = 0
    if np.isnan(rule.reversal):
        for state in range(rewards.shape[1]):
            lost = rule.forgetting * (1 - rule.protection * visited[agent, state])
            rewards[agent, state] += lost * (_initial(rule, layout, state) - rewards[agent, state])
            visited[agent, state] = 0
        return
    for state in layout.outcomes:
        good = _good(rule, rewards[agent, state])
        arriving = (1 - good) / max(len(layout.outcomes) - 1, 1)
        rewards[agent, state] = _paying(rule, good + rule.reversal * (arriving - good))


@helper
def _believe_transitions(rule: Any, layout: Layout, memory: Memory, agent: int, chances: Floats) -> None:
    """Fill `chances` with the posterior mean under a uniform Dirichlet prior."""
    for choice in range(len(layout.first) - 1):
        begin, end = layout.first[choice], layout.first[choice + 1]
        total = rule.prior_count
        for each in range(begin, end):
            total += memory.counts[agent, each]
        for each in range(begin, end):
            chances[each] = (memory.counts[agent, each] + rule.prior_count / (end - begin)) / total


@entry_point()
def start(rules: Any, layout: Layout, memory: Memory) -> None:
    for agent in range(len(memory.rewards)):
        _start_afresh(rules[0], layout, memory, agent)


@entry_point()
def observe(rules: Any, layout: Layout, memory: Memory, agents: Indices, made: Indices, felt: Floats) -> None:
    for row in range(len(agents)):
        _learn(rules[0], layout, memory, agents[row], made[row], felt[row])


@entry_point()
def forget(rules: Any, layout: Layout, memory: Memory) -> None:
    for agent in range(len(memory.rewards)):
        _end_trial(rules[0], layout, memory, agent)


@helper
def _weigh_actions(
    layout: Layout, memory: Memory, agent: int, fixed: Floats, weights: Floats, out: Floats
) -> None:
    """Fill `out` (action, place) with log prior weights, from `fixed` (state, action) and `weights` (trace, step)."""
    for place in range(len(layout.steps)):
        step, state = layout.steps[place], layout.states[place]
        for action in range(layout.actions):
            total = fixed[state, action]
            for kind in range(_ELIGIBLE):
                total += weights[kind, step] * memory.traces[agent, kind, state * layout.actions + action]
            out[action, place] = total


@entry_point()
def believe(rules: Any, layout: Layout, memory: Memory, chances: Floats) -> None:
    for agent in range(len(chances)):
        _believe_transitions(rules[0], layout, memory, agent, chances[agent])


@entry_point()
def weigh(layout: Layout, memory: Memory, fixed: Floats, weights: Floats, out: Floats) -> None:
    for agent in range(len(memory.rewards)):
        _weigh_actions(layout, memory, agent, fixed, weights, out[:, :, agent])


@entry_point()
def follow(
    rules: Any,
    layout: Layout,
    memory: Memory,
    fixed: Floats,
    weights: Floats,
    history: tuple[NDArray[np.bool_], Indices, Floats],
    out: tuple[Floats, Floats, Floats],
) -> None:
    """Take several agents, each with its own rule, through one history. `learning.along` describes the arrays."""
    (fresh, made, felt), (rewards, chances, log_priors) = history, out
    for agent in range(len(rules)):
        rule = rules[agent]
        for trial in range(len(fresh)):
            if fresh[trial] or trial == 0:
                _start_afresh(rule, layout, memory, agent)
            for state in range(rewards.shape[2]):
                rewards[agent, trial, state] = memory.rewards[agent, state]
            if chances.size:
                _believe_transitions(rule, layout, memory, agent, chances[agent, trial])
            _weigh_actions(
                layout, memory, agent, fixed[agent], weights[agent], log_priors[:, agent, :, trial]
            )
            for step in range(made.shape[1]):
                if made[trial, step] >= 0:
                    _learn(
                        rule,
                        layout,
                        memory,
                        agent,
                        made[trial, step],
                        felt[min(agent, len(felt) - 1), trial, step],
                    )
            _end_trial(rule, layout, memory, agent)
