"""When things happen within a trial."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from neuroplan.errors import NeuroplanError, require_number

Seconds = float | tuple[float, float] | str
"""A fixed time, a range from which each trial's is drawn evenly, or the name of a condition that holds it."""
Delay = Seconds | Mapping[str, Seconds]
"""A mapping is looked up by the state reached, and then by the action that led there."""

LONGEST_DELAY = 600.0
SHORTEST = {"movement": 0.1}
"""After a quicker movement, the last response would still be active and trigger the next."""


@dataclass(frozen=True)
class Timing:
    """The delays of a trial, in seconds. All but `baseline` can vary.

    Each is a number, a `(low, high)` range to draw from, the name of a condition that gives it by trial, or
    a mapping to any of these from states and actions.
    """

    baseline: float = 0.3
    """From the start of the trial to the cue, or without one to the onset of the task."""
    go: Delay | None = None
    """From the onset to a go cue, before which the circuit plans but cannot respond. Later steps have one only
    where a mapping names their state."""
    second_offer: Delay = 1.0
    """From the onset to the other offers, on trials whose `first` column names the one shown first."""
    movement: Delay | None = None
    """From a choice to the next state. By default 0.2 in a task (0.1 with no horizon), and 0 in a game."""
    aftermath: Delay | None = None
    """From the outcome to the end of the trial. By default 0.3 in a task, and 0 in a game."""
    cue: Delay | None = None
    """From a cue to the onset. The cue shows what is at stake, but not yet the options."""
    reveal: Delay | None = None
    """From the last arrival to the outcome, when the reward is delivered."""
    response_window: Delay | None = None
    """From the options, or the go cue, to the last moment for a response. A trial with none is a miss."""

    def __post_init__(self) -> None:
        require_number("timing: baseline", self.baseline, least=0, most=LONGEST_DELAY)
        for name, delay in vars(self).items():
            if delay is not None:
                check_delay(f"timing: {name}", delay, SHORTEST.get(name, 0))

    def for_a_task(self, has_horizon: bool = True) -> Timing:
        """With a task's defaults filled in."""
        usual: dict[str, Any] = {"movement": 0.2 if has_horizon else 0.1, "aftermath": 0.3}
        return replace(self, **{name: each for name, each in usual.items() if getattr(self, name) is None})


def cases(delay: Delay | None) -> Iterator[Seconds]:
    """Every entry of a mapping, or else the delay itself."""
    if delay is not None:
        yield from delay.values() if isinstance(delay, Mapping) else [delay]


def check_delay(place: str, delay: Delay, least: float) -> None:
    for seconds in cases(delay):
        if isinstance(seconds, list | tuple):
            if len(seconds) != 2:
                raise NeuroplanError(
                    f"{place} must be a range (low, high), not {seconds!r:.60}; for a time on each trial, put "
                    "the times in the conditions and give that column's name"
                )
            low = require_number(place, seconds[0], least=least)
            require_number(f"{place}: the end of the range", seconds[1], least=low, most=LONGEST_DELAY)
        elif not isinstance(seconds, str):
            require_number(place, seconds, least=least, most=LONGEST_DELAY)
