"""The parts of an experiment beside its states and rewards: timing, offers and learning."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from neuroplan.errors import NeuroplanError, require_name, require_number

Settings = TypeVar("Settings")


def amended(base: Settings, changes: Settings | Mapping[str, Any], place: str) -> Settings:
    """Settings given whole, or as a mapping of the fields that differ from `base`."""
    if isinstance(changes, type(base)):
        return changes
    if not isinstance(changes, Mapping):
        raise NeuroplanError(f"{place} must be a {type(base).__name__}, not {changes!r:.60}")
    for name in changes:
        require_name("setting", name, vars(base), place)
    return replace(base, **changes)  # type: ignore[type-var]


@dataclass(frozen=True)
class Timing:
    """When things happen within a trial, in seconds."""

    baseline: float = 0.3
    """From the start of the trial to the onset of the task."""
    go: float | None = None
    """From the onset to a go cue, before which the circuit plans but cannot respond."""
    second_offer: float = 1.0
    """From the onset to the other offers, on trials whose `first` column names the one shown first."""
    movement: float = 0.2
    """From a choice to the sight of the next state."""
    aftermath: float = 0.3
    """From the outcome to the end of the trial."""

    def __post_init__(self) -> None:
        for name in ("baseline", "second_offer", "aftermath"):
            require_number(f"timing: {name}", getattr(self, name), least=0, most=600)
        # Any sooner, and the last response would still be active and trigger the next.
        require_number("timing: movement", self.movement, least=0.1, most=600)
        if self.go is not None:
            require_number("timing: go", self.go, least=0, most=600)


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
    initial_reward: float = 0.0

    def __post_init__(self) -> None:
        require_number("learning: forgetting", self.forgetting, least=0, most=1)
        require_number("learning: prior_count", self.prior_count, above=0)
        require_number("learning: reward_rate", self.reward_rate, least=0, most=1)
        require_number("learning: initial_reward", self.initial_reward)
