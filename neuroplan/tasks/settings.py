"""The parts of an experiment beside its states and rewards: offers and learning."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from neuroplan.errors import NeuroplanError, require_defaults, require_name, require_number
from neuroplan.tasks.parsing import Floats, as_mapping

PRIOR_WEIGHTS = ("stickiness", "habit", "reinforcement")
"""The fields of `Learning` that turn past choices into a prior over actions."""
_LARGEST_LOG_WEIGHT = 50


def amended[Settings](base: Settings, changes: Settings | Mapping[str, Any], place: str) -> Settings:
    """Settings given whole, or as a mapping of the fields that differ from `base`."""
    if isinstance(changes, type(base)):
        return changes
    if not isinstance(changes, Mapping):
        raise NeuroplanError(f"{place} must be a {type(base).__name__}, not {changes!r:.60}")
    for name in changes:
        require_name("setting", name, vars(base), place)
    return replace(base, **changes)  # type: ignore[type-var]


@dataclass(frozen=True)
class Offer:
    """A reward that changes from trial to trial: `state` pays `value` times the amount offered."""

    state: str
    value: float = 1.0

    def __post_init__(self) -> None:
        require_number(f"the value of the offer of {self.state!r}", self.value)


@dataclass(frozen=True)
class Learning:
    """What the agent has to find out over a run of trials. It is told the rest."""

    transitions: bool = True
    """Learn by counting which action leads where, among the states that can follow each state."""
    rewards: bool = True
    """Learn each state's reward by the delta rule."""
    forgetting: float = 0.02
    """The share of the counts, and of each reward estimate's distance from its start, lost per trial."""
    prior_count: float = 0.5
    """How many observations the initial, uniform belief about each action is worth."""
    reward_rate: float = 0.5
    """The share of the way that an estimate moves towards each reward."""
    initial_reward: float = 0.0
    """Every estimate starts here, and returns here by forgetting."""
    loss_rate: float | None = None
    """Takes the place of `reward_rate` when a reward is smaller than its estimate."""
    protection: float = 0.0
    """The share of the forgetting that an estimate is spared on a trial that has just updated it."""
    worth: Mapping[float, float] = field(default_factory=dict)
    """What rewards of these sizes are felt as, such as {0.5: 0.2}. Other sizes are felt as they are."""
    reversal: float | None = None
    """The believed chance per trial that another outcome has become the good one. If it is given, the agent infers
    which outcome is good, by Bayes' rule, in place of the delta rule and its forgetting."""
    contrast: float = 0.6
    """With `reversal`: the good outcome is believed to pay on (1 + contrast) / 2 of trials, the others on the rest."""
    bias: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Log prior weights of actions, by state, such as {"start": {"left": 0.2}} for a side bias."""
    stickiness: float | tuple[float, ...] = 0.0
    """The log prior weight of the action last taken in a state: one number, or one for each step."""
    side_stickiness: float = 0.0
    """On the first step, that of the action shown where the last response was made. A condition such as `side_a`
    says where the first of two actions is; if it is not given, it is drawn at random."""
    habit: float | tuple[float, ...] = 0.0
    """The log prior weight of an action that has always been taken in a state (a choice kernel)."""
    habit_rate: float = 0.2
    """The share of that running average which each choice replaces."""
    reinforcement: float | tuple[float, ...] = 0.0
    """The log prior weight of an action that has always been followed by a unit of reward above `initial_reward`,
    whatever state it led to (model-free learning)."""
    reinforcement_rate: float = 0.5
    """The share of that running average which each choice replaces."""

    curiosity: float = 1.0
    """A state never visited is hoped to pay the best reward so far, plus this share of its size. With 0 the agent
    explores only by chance. A fit leaves it out, as it ends with the first visit."""
    expects_on_the_way: bool = True
    """Whether `initial_reward` also holds for the states in which a trial goes on. If not, theirs is 0."""

    def __post_init__(self) -> None:
        require_number("learning: curiosity", self.curiosity, least=0, most=100)
        for name in ("forgetting", "protection", "reward_rate", "habit_rate", "reinforcement_rate"):
            require_number(f"learning: {name}", getattr(self, name), least=0, most=1)
        for name in ("loss_rate", "reversal"):
            if getattr(self, name) is not None:
                require_number(f"learning: {name}", getattr(self, name), least=0, most=1)
        require_number("learning: prior_count", self.prior_count, above=0)
        require_number("learning: initial_reward", self.initial_reward)
        require_number("learning: contrast", self.contrast, above=0, most=0.999)
        if not self.rewards:
            require_defaults(
                self,
                ("reward_rate", "loss_rate", "reversal", "expects_on_the_way"),
                "rewards are not learned",
            )
        if not self.transitions:
            require_defaults(self, ["prior_count"], "transitions are not learned")
        if self.reversal is None:
            require_defaults(self, ["contrast"], "the learner has no `reversal`")
        for size, felt in as_mapping("learning: worth", self.worth).items():
            require_number("learning: a size of reward in worth", size)
            require_number(f"learning: the worth of {size}", felt)
        for state, weights in as_mapping("learning: bias", self.bias).items():
            for action, weight in as_mapping(f"learning: bias in {state!r}", weights).items():
                _require_log_weight(f"the bias to {action!r} in {state!r}", weight)
        _require_log_weight("side_stickiness", self.side_stickiness)
        for name in PRIOR_WEIGHTS:
            weights = getattr(self, name)
            if isinstance(weights, list):
                object.__setattr__(self, name, weights := tuple(weights))
            for weight in weights if isinstance(weights, tuple) else [weights]:
                _require_log_weight(name, weight)

    def require_only(self, used: Collection[str], reason: str) -> None:
        """Refuse a setting that differs from its default, unless it is among those that are used."""
        require_defaults(self, [name for name in vars(self) if name not in used], reason)

    def worth_of(self, rewards: Floats) -> Floats:
        """What these rewards are felt as."""
        felt = np.array(rewards, np.float64)
        for size, worth in self.worth.items():
            felt[np.isclose(rewards, size)] = worth
        return felt


def _require_log_weight(name: str, weight: float) -> None:
    require_number(f"learning: {name}", weight, least=-_LARGEST_LOG_WEIGHT, most=_LARGEST_LOG_WEIGHT)
