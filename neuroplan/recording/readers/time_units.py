"""The units in which a user's times are given."""

from dataclasses import dataclass

from ...errors import require_name, require_number

TimeUnit = str | float | None

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "µs": 1e6}


@dataclass(frozen=True)
class TimeUnits:
    """Each is "s", "ms", "us", the seconds in one unit, or None if the user has not said."""

    time_unit: TimeUnit = None
    spike_time_unit: TimeUnit = None
    signal_time_unit: TimeUnit = None

    @property
    def stated(self) -> float | None:
        """As `events`, or None if the user has not said."""
        return None if self.time_unit is None else self.events

    @property
    def events(self) -> float:
        """How many of the trials' units make a second."""
        return _per_second("time_unit", self.time_unit, 1.0)

    @property
    def spikes(self) -> float:
        """How many of the spikes' units make a second."""
        return _per_second("spike_time_unit", self.spike_time_unit, self.events)

    @property
    def signals(self) -> float:
        """How many of the sample times' units make a second."""
        return _per_second("signal_time_unit", self.signal_time_unit, self.events)


def _per_second(name: str, unit: TimeUnit, otherwise: float) -> float:
    if unit is None:
        return otherwise
    if isinstance(unit, str):
        require_name("time unit", unit, _PER_SECOND)
        return _PER_SECOND[unit]
    return 1 / require_number(name, unit, above=0)
