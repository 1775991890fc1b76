"""The rival account of dopamine: cells that fire in proportion to the temporal-difference (TD) error.

They read the same value pools as the dopamine circuit does, and have as many free settings.
"""

from dataclasses import dataclass

from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.wiring import Pool, Sum, Wiring
from neuroplan.errors import require_count, require_defaults, require_number
from neuroplan.models.dopamine import TARGETS, channel_name, channel_times


@dataclass(frozen=True)
class TemporalDifference:
    """Cells that fire at `rest_rate · (1 + gain · (δ − adaptation · recent δ))`, and never below 0.

    The error δ is the value less a copy of it that lags behind. With a reward counted as value received, that is the
    TD error r + V(now) − V(before), spread over `lag`.
    """

    rest_rate: float = 5.5
    """The cells' firing, in hertz, when there is no error."""
    gain: float = 10.0
    """The response to an error of a reward's full worth, in multiples of the resting rate."""
    lag: float = 0.08
    """The time constant, in seconds, of the copy that lags."""
    adaptation: float = 0.3
    """The share of the recent error that is taken off."""
    adaptation_time: float = 0.1
    """The time constant, in seconds, of the recent error."""
    channels: int = 1
    """How many kinds of cell each region has, from quick to slow."""
    spread: float = 1.35
    """The ratio of one channel's `lag` to the next quicker one's."""

    def __post_init__(self) -> None:
        require_number("rival: rest_rate", self.rest_rate, least=0.5, most=20)
        require_number("rival: gain", self.gain, least=0, most=200)
        require_number("rival: lag", self.lag, least=0.01, most=1)
        require_number("rival: adaptation", self.adaptation, least=0, most=2)
        require_number("rival: adaptation_time", self.adaptation_time, least=0.01, most=2)
        require_count("rival: channels", self.channels, most=5)
        require_number("rival: spread", self.spread, least=1, most=2)
        if self.channels == 1:
            require_defaults(self, ["spread"], "there is only one channel")

    def wire(self, wiring: Wiring, value: Sum, neuron: Neuron) -> None:
        for channel, lag in enumerate(channel_times(self.lag, self.spread, self.channels)):
            kind = channel_name(channel, self.channels)
            before, recent = Pool("earlier value", state=kind), Pool("recent error", state=kind)
            wiring.next_stage()
            wiring.define(before, "striatum", value, tau=lag)
            wiring.next_stage()
            # Pools cannot go below 0, so this one carries the error above a level of 1.
            wiring.define(recent, "striatum", 1 + value - before, tau=self.adaptation_time)
            wiring.next_stage()
            drive = 1 + self.gain * (value - before - self.adaptation * (recent - 1))
            for region in TARGETS:
                cells = Pool("prediction error", state=channel_name(channel, self.channels, region))
                wiring.define(cells, region, drive, scale=self.rest_rate / neuron.peak_rate)
