"""The units in which a user's times are given."""

from typing import NamedTuple, Self

from ...errors import require_name, require_number

TimeUnit = str | float | None

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "µs": 1e6}


class TimeUnits(NamedTuple):
    """How many of each kind of time make a second. `stated` is as `events`, or None if the user has not said."""

    stated: float | None = None
    events: float = 1.0
    spikes: float = 1.0
    signals: float = 1.0

    @classmethod
    def of(cls, usual: TimeUnit, of_spikes: TimeUnit, of_signals: TimeUnit) -> Self:
        """Each is "s", "ms", "us", the seconds in one unit, or None."""
        events = _per_second("time_unit", usual, 1.0)
        spikes = _per_second("spike_time_unit", of_spikes, events)
        signals = _per_second("signal_time_unit", of_signals, events)
        return cls(None if usual is None else events, events, spikes, signals)


def _per_second(name: str, unit: TimeUnit, otherwise: float) -> float:
    if unit is None:
        return otherwise
    if isinstance(unit, str):
        require_name("time unit", unit, _PER_SECOND)
        return _PER_SECOND[unit]
    return 1 / require_number(name, unit, above=0)
