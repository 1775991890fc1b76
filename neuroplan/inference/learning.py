"""What a learner believes: trial by trial as it runs, or all at once along a given history."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from neuroplan.errors import NeuroplanError, require_name
from neuroplan.inference import learning_rule
from neuroplan.inference.learning_rule import Indices, Layout, Memory, rule_records
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import PRIOR_WEIGHTS, Learning
from neuroplan.tasks.task import Task


class Beliefs(NamedTuple):
    """What a learner holds before each trial of a history."""

    rewards: Floats
    """(trial, state)."""
    transitions: Floats
    """(trial, possible transition)."""
    priors: Floats
    """(trial, step, state, action): the policy before any planning."""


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
    steps = len(task.reachable) - 1
    by_step = np.empty((len(PRIOR_WEIGHTS), steps))
    for kind, name in enumerate(PRIOR_WEIGHTS):
        given = getattr(rule, name)
        if np.shape(given) not in ((), (steps,)):
            raise NeuroplanError(f"learning: {name} has {len(given)} numbers, for {steps} steps")
        by_step[kind] = given
    return fixed, by_step


def _as_policies(task: Task, layout: Layout, log_priors: Floats) -> Floats:
    """(row, step, state, action), from the log weights (action, place, row)."""
    priors = np.tile(task.prior, (log_priors.shape[2], len(task.reachable) - 1, 1, 1))
    priors[:, layout.steps, layout.states] = softmax(log_priors, axis=0).T
    return priors


class Learners:
    """The beliefs of a few independent agents. Transitions go by their place among the possible ones."""

    def __init__(self, task: Task, rule: Learning, agents: int) -> None:
        self.rule, self._task, self._layout = rule, task, Layout.of(task)
        self._weights, self._memory = prior_weights(task, rule), Memory.blank(task, agents)
        self._state = rule_records(vars(rule), 1), self._layout, self._memory
        learning_rule.start(*self._state)

    @property
    def rewards(self) -> Floats:
        """(agent, state): the estimates themselves, not a copy."""
        return self._memory.rewards

    @property
    def counts(self) -> Floats:
        """(agent, possible transition): the counts themselves, not a copy."""
        return self._memory.counts

    @property
    def transitions(self) -> Floats:
        """(agent, possible transition)."""
        chances = np.empty_like(self._memory.counts)
        learning_rule.believe(*self._state, chances)
        return chances

    @property
    def priors(self) -> Floats:
        """(agent, step, state, action): the policy before any planning."""
        layout = self._layout
        log_priors = np.empty((layout.actions, len(layout.steps), len(self.rewards)))
        learning_rule.weigh(layout, self._memory, *self._weights, log_priors)
        return _as_policies(self._task, layout, log_priors)

    def observe(self, agents: Indices, transitions: Indices, rewards: Floats) -> None:
        """These agents each made one transition, and got a reward on arriving."""
        agents, transitions = np.array(agents, np.intp), np.array(transitions, np.intp)
        learning_rule.observe(*self._state, agents, transitions, self.rule.worth_of(rewards))

    def forget(self) -> None:
        """Let one trial pass."""
        learning_rule.forget(*self._state)


class Rules(NamedTuple):
    """Several learning rules side by side. The first axis is the rule."""

    rates: NDArray[np.void]
    fixed: Floats
    weights: Floats
    """As `prior_weights` gives them."""


def along(
    task: Task,
    layout: Layout,
    rules: Rules,
    made: Indices,
    felt: Floats,
    fresh: NDArray[np.bool_],
    counts: bool,
) -> tuple[Floats, Floats, Floats]:
    """Each rule's beliefs before each trial of one history.

    Args:
        made: (trial, step) places among the possible transitions, or −1 where none was made.
        felt: (rule or 1, trial, step) the worth of each reward.
        fresh: the trials on which the agent is naive.
        counts: whether to work out the beliefs about transitions.

    Returns:
        Rewards (rule, trial, state), chances (rule, trial, transition) and log priors (action, rule, place, trial).
    """
    size = len(rules.rates), len(fresh)
    out = (
        np.empty((*size, len(task.states))),
        np.empty((*size, len(layout.arrivals) * counts)),
        np.empty((layout.actions, size[0], len(layout.steps), size[1])),
    )
    history = (
        np.array(fresh, np.bool_),
        np.array(made, np.intp, order="C"),
        np.array(felt, np.float64, order="C"),
    )
    memory = Memory.blank(task, size[0])
    learning_rule.follow(rules.rates, layout, memory, rules.fixed, rules.weights, history, out)
    return out


def beliefs_along(task: Task, transitions: Indices, rewards: Floats, fresh: NDArray[np.bool_]) -> Beliefs:
    """What the task's own learner believes before each trial. `rewards` is (trial, step); see `along` for the rest."""
    rule, layout = task.learning or Learning(), Layout.of(task)
    rules = Rules(rule_records(vars(rule), 1), *(each[None] for each in prior_weights(task, rule)))
    # What a move itself pays is no reward of the state that it leads to.
    felt = rule.worth_of(rewards - task.move_rewards[transitions] * (transitions >= 0))[None]
    believed, chances, log_priors = along(task, layout, rules, transitions, felt, fresh, counts=True)
    return Beliefs(believed[0], chances[0], _as_policies(task, layout, log_priors[:, 0]))
