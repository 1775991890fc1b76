"""The settings of a run that are objects of their own: the bound on a decision, and what to record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from neuroplan.errors import require_count, require_number


@dataclass(frozen=True)
class FallingBound:
    """A threshold that falls from `start` to 1 / actions, so that ties and near ties end too (urgency)."""

    start: float = 0.8
    seconds: float | None = None
    """By default 2 s, or twice the time that a deep task needs."""

    def __post_init__(self) -> None:
        require_number("threshold", self.start, above=0, most=1)
        if self.seconds is not None:
            require_number("the seconds over which the threshold falls", self.seconds, above=0)


@dataclass(frozen=True)
class Record:
    """What to keep. It never changes what happens."""

    neurons: int | Literal["all"] = 4
    """How many neurons of each pool to take spikes from, as an electrode would."""
    bin: float | None = 0.01
    """The bin of the pool rates, in seconds, or None for no rates. `messages` has a bin per iteration."""
    regions: Sequence[str] | None = None
    labels: Sequence[str] | None = None
    """Keep only the pools of these regions, with these labels."""

    def __post_init__(self) -> None:
        if self.neurons != "all":
            require_count("record: neurons (or 'all')", self.neurons, least=0)
        if self.bin is not None:
            require_number("record: bin", self.bin, above=0)
