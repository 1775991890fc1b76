"""Dopamine neurons whose firing is the change in the precision γ, and whose release is γ itself.

With each rate as 1 at rest, and the target T = γ at the felt cost:

    error = (T / settled)^k        settled' = settled · error        cells = (T / settled)^k
    release = settled · cells

The error drives the settled precision to the target, and is back at rest once that has arrived. The cells get
the same drive but feed nothing back, so that stimulating or clamping them does not cancel itself.

Since 1 / settled is the cost, ∫ (cells − 1) / settled dt is `clearance` times the fall in cost. That is how the
cells' spikes teach: bursts and dips of any size and shape add up to the error without bias.
"""

from dataclasses import dataclass

from neuroplan.circuit.form import TERMINALS
from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.wiring import Branch, Pool, Sum, Wiring, total
from neuroplan.errors import require_count, require_defaults, require_number

TARGETS = {"VTA": "DLPFC", "SN": "striatum"}
"""Where each group of dopamine cells releases."""
CELLS, RELEASE = "precision", "dopamine release"
"""The labels of the cells' pools and of their terminals'."""
_LOOP_REGION = "RMTg"
_USUAL_RESTING_RELEASE = 0.2
"""As a drive. It leaves room for a burst to multiply it before the pool saturates."""
_RESTING_TEACHER = 0.3
_TEACHER_SYNAPSE = 20.0
"""In seconds: so long that every spike of a response counts alike."""
_POTENTIATION, _DEPRESSION = (Pool(label, state="OFC") for label in ("potentiation", "depression"))


def channel_times(middle: float, spread: float, channels: int) -> list[float]:
    """A time constant for each kind of cell, from quick to slow."""
    return [middle * spread ** (channel - (channels - 1) / 2) for channel in range(channels)]


def channel_name(channel: int, channels: int, region: str | None = None) -> str | None:
    return ", ".join(filter(None, (region, f"channel {channel + 1}" * (channels > 1)))) or None


@dataclass(frozen=True)
class Dopamine:
    """The settings of the dopamine cells. The dynamics were fitted to recorded cells (docs/dopamine.md)."""

    rest_rate: float = 5.5
    """The cells' firing, in hertz, while precision does not change."""
    autoinhibition: float = 17.0
    """k: how steeply the cells burst or dip while precision differs from what has settled. 0 leaves them at rest."""
    clearance: float = 0.4
    """The time constant of released dopamine, in seconds. The spikes in a burst grow in proportion to it."""
    cost_weight: float = 2.0
    """κ / β in the planning circuit's γ = α / (β + κ(1 − J))."""
    cost_time: float = 0.08
    """The time constant, in seconds, with which a change in expected cost reaches the cells."""
    feedback_time: float = 0.045
    """The time constant, in seconds, of the feedback that ends a burst."""
    channels: int = 1
    """How many kinds of cell each region has, from quick to slow. Each kind takes five pools."""
    spread: float = 1.35
    """The ratio of one channel's `cost_time` to the next quicker one's."""

    def __post_init__(self) -> None:
        require_number("dopamine: rest_rate", self.rest_rate, least=0.5, most=20)
        require_number("dopamine: autoinhibition", self.autoinhibition, least=0, most=40)
        require_number("dopamine: clearance", self.clearance, least=0.05, most=5)
        require_number("dopamine: cost_weight", self.cost_weight, least=0, most=10)
        require_number("dopamine: cost_time", self.cost_time, least=0.01, most=1)
        require_number("dopamine: feedback_time", self.feedback_time, least=0.002, most=0.2)
        require_count("dopamine: channels", self.channels, most=5)
        require_number("dopamine: spread", self.spread, least=1, most=2)
        if self.channels == 1:
            require_defaults(self, ["spread"], "there is only one channel")

    @property
    def response_time(self) -> float:
        """Seconds within which a response is over. The longest are dips, and the rebounds that follow them."""
        return max(1.75 * self.clearance, 6 * self.cost_time)


@dataclass(frozen=True)
class Midbrain:
    """The dopamine pools of one circuit."""

    settings: Dopamine
    neuron: Neuron
    most_precision: float
    """The highest γ that the circuit can reach, over its resting value."""

    @property
    def resting_release(self) -> float:
        """The drive of the release and settled-precision pools at rest."""
        return min(_USUAL_RESTING_RELEASE, 1 / self.most_precision)

    def released(self, region: str) -> Sum:
        """The dopamine that this region's cells release at their target, as 1 at rest."""
        return Pool(RELEASE, state=TARGETS[region]) / self.resting_release

    def teaching(self) -> Sum:
        """A factor for plasticity: the fall in cost per second, over the resting cost, as VTA's spikes tell it."""
        return (_POTENTIATION - _DEPRESSION) / (_RESTING_TEACHER * self.settings.clearance)

    def wire(
        self,
        wiring: Wiring,
        cost: Sum | Branch | float,
        resting_cost: Sum | float,
        sweeps: bool,
        teaches: bool = False,
    ) -> None:
        """Add the pools. γ over its resting value is `resting_cost / cost`. Both are drives, and so below 2.

        A sweep of `messages` has no time for a burst. There the cells stay at rest, and release goes straight
        to γ if `sweeps` is set. `teaches` adds the pools that `teaching` reads.
        """
        settings, in_time = self.settings, wiring.continuous
        at_rest = resting_cost * self.resting_release
        wiring.next_stage()
        for channel, tau in enumerate(channel_times(settings.cost_time, settings.spread, settings.channels)):
            wiring.define(self._pool("felt cost", channel), _LOOP_REGION, cost, tau=tau)
        wiring.next_stage()
        for channel in self._channels:
            felt, error, settled = (
                self._pool(label, channel) for label in ("felt cost", "precision error", "settled precision")
            )
            powers = ((at_rest, 1), (felt, -1), (settled, -1))
            burst = [Branch(each, sign * settings.autoinhibition, modulator=in_time) for each, sign in powers]
            cells = [(self._pool(CELLS, channel, region), region) for region in TARGETS]
            for pool, region in [(error, _LOOP_REGION), *cells]:
                wiring.define(pool, region, *burst, scale=self._resting_drive, tau=settings.feedback_time)
            wiring.define(
                settled,
                _LOOP_REGION,
                in_time * settled + (1 - in_time) * (at_rest if sweeps else self.resting_release),
                in_time * error + (1 - in_time) * self._resting_drive,
                *([Branch((1 - in_time) * felt + in_time, -1)] if sweeps else []),
                scale=1 / self._resting_drive,
                tau=settings.clearance,
            )
        wiring.next_stage()
        self._wire_terminals(wiring, teaches)

    def _wire_terminals(self, wiring: Wiring, teaches: bool) -> None:
        settled, rest = self._mean("settled precision"), self._resting_drive
        for region, target in TARGETS.items():
            factors, tau = (settled, self._mean(CELLS, region)), self.settings.clearance
            wiring.define(Pool(RELEASE, state=target), TERMINALS, *factors, scale=1 / rest, tau=tau)
        # The two are alike but for the spikes, so that whatever error a pool makes at rest cancels.
        scale = _RESTING_TEACHER * self.resting_release / rest
        for pool, spikes in (
            ((_POTENTIATION, self._mean(CELLS, "VTA")), (_DEPRESSION, rest)) if teaches else ()
        ):
            wiring.define(pool, TERMINALS, spikes, Branch(settled, -1), scale=scale, tau=_TEACHER_SYNAPSE)

    def _mean(self, label: str, region: str | None = None) -> Sum:
        return total(self._pool(label, channel, region) for channel in self._channels) / len(self._channels)

    @property
    def _channels(self) -> range:
        return range(self.settings.channels)

    @property
    def _resting_drive(self) -> float:
        return self.settings.rest_rate / self.neuron.peak_rate

    def _pool(self, label: str, channel: int, region: str | None = None) -> Pool:
        return Pool(label, state=channel_name(channel, self.settings.channels, region))
