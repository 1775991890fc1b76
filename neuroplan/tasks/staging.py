"""How a game is laid out in time when a circuit plays it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from neuroplan.errors import require_name, require_number
from neuroplan.tasks.timing import Seconds, check_delay

STEP_SECONDS = 1.0


@dataclass(frozen=True)
class Staging:
    """The timing and the events of a game, by the names of its observations. `infer` ignores it."""

    seconds: Mapping[str, Seconds] = field(default_factory=dict)
    """How long a step with this observation lasts; 1 s if it is not listed. It may be a range or a condition."""
    cues: Mapping[str, str] = field(default_factory=dict)
    """The observations that set `cue_time`, with what the column `cue` calls each."""
    rewards: Mapping[str, float] = field(default_factory=dict)
    """The observations that end a trial and set `outcome_time`, with the `reward` of each."""
    arrivals: Sequence[str] = ()
    """The observations that set `outcome_time` sooner: a reward has come, but its size is not yet known."""
    waits: bool = False
    """The first step is the baseline, and the onset comes with the second."""
    idle: Sequence[str] = ()
    """Second observations that mean that nothing came of the wait. Only a learner is given such trials."""

    def check(self, observations: Sequence[str]) -> None:
        for part in ("seconds", "cues", "rewards", "arrivals", "idle"):
            for name in getattr(self, part):
                require_name("observation", name, observations, f"staging: {part}")
        for name, seconds in self.seconds.items():
            check_delay(f"staging: the seconds of {name!r}", seconds, least=0.1)
        for name, reward in self.rewards.items():
            require_number(f"staging: the reward of {name!r}", reward)
