"""What a recording holds. The writers need no more than this, and `Recording` adds what users ask of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..errors import NeuroplanError, require_columns, unknown_name
from .aligned import holds_signals, only_binned
from .events import LIMITS, first_between, recognised_events, times_on_the_clock
from .periods import ALWAYS, Times
from .signals import Signal


def _no_units() -> pd.DataFrame:
    return pd.DataFrame({"region": pd.Series(dtype=str)}, index=pd.Index([], dtype=str, name="unit"))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Contents:
    """The trials of one session, and the neural activity during them.

    Attributes:
        trials: A row per trial. Its events are columns ending in `_time`, in seconds on the session's clock.
        declared_events: The events among the trials' columns, without `_time`, beside "start" and "stop".
            If None, they are recognised by their values.
        event_series: The sorted times, in seconds, of events that may come often in a trial, such as licks.
        units: A row per neuron or channel, indexed by name, with its `region`.
        spike_times: All units' sorted spike times in seconds, one unit after another.
        spike_offsets: Unit i's spikes are `spike_times[spike_offsets[i]:spike_offsets[i + 1]]`.
        signals: The samples of those units that are channels of a continuous signal, by name.
        observed: Each unit's (start, stop) periods of observation. One not listed was always observed.
        binned: For counts or signals that came aligned already: (trial, window, unit), with the
            coordinates `event`, `start` and `stop` along `window`.
        pools: A row per simulated pool, indexed by name.
        rates: Pool rates in Hz (trial, time, pool), timed from `onset_time`, NaN after a trial's end.
        policy: The policy pools' normalised rates when planning ended (trial, step, state, action).
        metadata: Anything that JSON can hold, such as `session`, `subject`, `source` and `seed`.
    """

    trials: pd.DataFrame
    declared_events: tuple[str, ...] | None = None
    event_series: Mapping[str, Times] = field(default_factory=dict)
    units: pd.DataFrame = field(default_factory=_no_units)
    spike_times: Times = field(default_factory=lambda: np.empty(0))
    spike_offsets: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, dtype=np.int64))
    signals: Mapping[str, Signal] = field(default_factory=dict)
    observed: Mapping[str, Times] | None = None
    binned: xr.DataArray | None = None
    pools: pd.DataFrame | None = None
    rates: xr.DataArray | None = None
    policy: xr.DataArray | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "trials", self.trials.set_axis(pd.RangeIndex(len(self.trials), name="trial"))
        )
        object.__setattr__(self, "units", self.units.rename_axis("unit"))
        if self.units.index.has_duplicates:
            raise NeuroplanError(f"units: {self.units.index[self.units.index.duplicated()][0]!r} is repeated")
        offsets, spikes = self.spike_offsets, len(self.spike_times)
        if len(offsets) != len(self.units) + 1 or offsets[-1] != spikes or (np.diff(offsets) < 0).any():
            raise NeuroplanError(
                f"spike_offsets must rise from 0 to the number of spikes ({spikes}) "
                f"in one step for each of the {len(self.units)} units"
            )
        for name in ("binned", "rates", "policy"):
            array = getattr(self, name)
            if array is not None and len(array) != len(self.trials):
                raise NeuroplanError(f"{name} holds {len(array)} trials, but there are {len(self.trials)}")
        strangers = [name for name in self.signals if name not in self.units.index]
        if strangers:
            raise unknown_name("unit", strangers[0], self.units.index, "signals")

    @property
    def event_columns(self) -> list[str]:
        """The trials' columns that hold moments on the session's clock, rather than durations or labels."""
        if self.declared_events is None:
            return recognised_events(self.trials)
        declared = {*LIMITS, *(f"{name}_time" for name in self.declared_events)}
        return [name for name in map(str, self.trials) if name in declared]

    @property
    def events(self) -> list[str]:
        """The names of the events that windows can be aligned to."""
        if self.binned is not None:
            return list(dict.fromkeys(map(str, self.binned["event"].to_numpy())))
        names = [*self.event_columns, *self.event_series]
        return list(dict.fromkeys(name.removesuffix("_time") for name in names))

    @property
    def is_signal(self) -> NDArray[np.bool_]:
        """For each unit, whether it is a channel of a continuous signal rather than a spiking neuron."""
        if self.binned is not None:
            return np.full(len(self.units), holds_signals(self.binned))
        return self.units.index.isin(list(self.signals))

    @property
    def periods_observed(self) -> dict[str, Times]:
        """`observed`, with every unit listed."""
        return {unit: (self.observed or {}).get(unit, ALWAYS) for unit in self.units.index}

    def event_times(self, event: str) -> Times:
        """When the event happened on each trial, or NaN. "onset" and "onset_time" are the same event.

        Of an event series, such as licks, it is the first in the trial.
        """
        for column in (f"{event}_time", event):
            if column in self.trials and (column.endswith("_time") or column not in self.event_series):
                return times_on_the_clock(self.trials, column)
        if self.trials.columns.empty:
            raise NeuroplanError("this recording has no trials table; give one with load(path, trials=...)")
        return self._first_in_trial([event], "start")

    def _first_in_trial(self, names: Iterable[str], after: str) -> Times:
        """The first time in any of these series, between an event and its trial's stop."""
        series = []
        for name in names:
            times = self.event_series.get(name, self.event_series.get(f"{name}_time"))
            if times is None:
                raise unknown_name("event", name, self.events, "trials")
            series.append(times)
        require_columns(self.trials, LIMITS, "trials")
        return first_between(
            np.sort(np.concatenate(series)), self.event_times(after), self.event_times("stop")
        )

    def train(self, row: int) -> Times:
        """The spike times of the unit in this row of `units`. A channel has none."""
        if self.binned is not None:
            raise only_binned(self.binned)
        return self.spike_times[self.spike_offsets[row] : self.spike_offsets[row + 1]]

    def summary(self) -> str:
        """What the recording holds, in one line."""
        parts = ["simulated"] if self.metadata.get("simulated") else []
        parts += [f"{key} {self.metadata[key]}" for key in ("subject", "session") if key in self.metadata]
        parts.append(f"{len(self.trials):,} trials")
        for kind, units in (("units", self.units[~self.is_signal]), ("channels", self.units[self.is_signal])):
            if len(units):
                parts.append(f"{len(units):,} {kind} ({', '.join(map(str, units['region'].unique()))})")
        if not self.is_signal.all():
            parts.append(f"{len(self.spike_times):,} spikes" if self.binned is None else "counts only")
        if self.pools is not None:
            parts.append(f"{len(self.pools):,} pools")
        return ", ".join(parts)
