"""The levels at which a result is shown, from exact inference down to spikes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Level:
    name: str
    engine: str
    """For `simulate`. The exact level has no circuit: it calls `plan` or `infer`."""
    arithmetic: str = "multiplicative"

    @property
    def spikes(self) -> bool:
        return self.engine in ("spiking", "network")


EXACT = Level("exact", "exact")
MESSAGES = Level("messages", "messages")
RATE = Level("rate", "rate")
SPIKING = Level("spiking multiplicative", "spiking")
LOG_DENDRITE = Level("spiking log-dendrite", "spiking", "log-dendrite")
NETWORK = Level("network log-dendrite", "network", "log-dendrite")
"""Single neurons and synapses. It is the slowest level, so only the central results are run at it."""

SPIKING_LEVELS = (SPIKING, LOG_DENDRITE)
CIRCUIT_LEVELS = (MESSAGES, RATE, *SPIKING_LEVELS)
LEVELS = (EXACT, *CIRCUIT_LEVELS)
