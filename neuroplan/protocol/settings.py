"""The settings of a run that are objects of their own: the bound on a decision, what to record, what to replay."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from neuroplan.errors import require_count, require_number


@dataclass(frozen=True)
class FallingBound:
    """A threshold that falls from `start` to 1 / actions, so that ties and near ties end too (urgency)."""

    start: float = 0.8
    """The leader's share of the response pools' activity that is needed at first."""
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
    weights: bool = False
    """Add a column `weight_<name>` to the trials for each thing that is learned, as it stood when the trial began."""
    relays: bool = False
    """On the `network` engine, also keep the interneurons and the pallidum."""
    voltages: Sequence[str] = ()
    """On the `network` engine, the neurons whose membrane voltage and branch currents to keep, on every tick.
    Name them as units ("chosen value #3"), or name a pool for its first neuron."""

    def __post_init__(self) -> None:
        if self.neurons != "all":
            require_count("record: neurons (or 'all')", self.neurons, least=0)
        if self.bin is not None:
            require_number("record: bin", self.bin, above=0)


@dataclass(frozen=True)
class Replay:
    """An animal's trials, which `replay` gives to `simulate` in place of conditions."""

    trials: pd.DataFrame
    events: Sequence[str]
    """Those whose columns hold seconds from the onset."""
    own_time: bool
    """The circuit responds when it is ready, and not when the animal did."""
    hindsight: bool
    until: float
