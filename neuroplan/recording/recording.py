"""One type for simulated and recorded data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from html import escape
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ..errors import NeuroplanError, unknown_name
from .binning import Window, count_spikes, mean_rates, window_edges
from .periods import TOLERANCE, Times

if TYPE_CHECKING:
    from .assemble import Observed


_FAR_SECONDS = 10.0


def _no_units() -> pd.DataFrame:
    return pd.DataFrame({"region": pd.Series(dtype=str)}, index=pd.Index([], dtype=str, name="unit"))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Recording:
    """The trials of one session, and the neural activity during them.

    Attributes:
        trials: A row per trial. Columns ending in `_time` are events, in seconds on the spikes' clock.
        units: A row per unit, indexed by name, with its `region`.
        spike_times: All units' sorted spike times, one unit after another.
        spike_offsets: Unit i's spikes are `spike_times[spike_offsets[i]:spike_offsets[i + 1]]`.
        observed: Each unit's (start, stop) periods of observation. One not listed was always observed.
        binned: For data published as counts without spike times: (trial, window, unit), with the
            coordinates `event`, `start` and `stop` along `window`.
        pools: A row per simulated pool, indexed by name.
        rates: Pool rates in Hz (trial, time, pool), timed from `onset_time`, NaN after a trial's end.
        policy: The policy pools' normalised rates when planning ended (trial, step, state, action).
        metadata: Anything that JSON can hold, such as `session`, `subject`, `source` and `seed`.
    """

    trials: pd.DataFrame
    units: pd.DataFrame = field(default_factory=_no_units)
    spike_times: Times = field(default_factory=lambda: np.empty(0))
    spike_offsets: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, dtype=np.int64))
    observed: Mapping[str, Times] | None = None
    binned: xr.DataArray | None = None
    pools: pd.DataFrame | None = None
    rates: xr.DataArray | None = None
    policy: xr.DataArray | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "trials", self.trials.reset_index(drop=True).rename_axis("trial"))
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

    @classmethod
    def from_tables(
        cls,
        trials: pd.DataFrame,
        spikes: pd.DataFrame | Mapping[str, ArrayLike] | None = None,
        units: pd.DataFrame | None = None,
        *,
        observed: Observed = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Recording:
        """A recording from tables in seconds, all on one clock.

        Args:
            trials: `start_time`, `stop_time` and any other columns.
            spikes: A table with `unit` and `time`, or each unit's times by name.
            units: A row per unit, named by a `unit` column or else by the index. It may list silent units.
            observed: When units were observed: a table of `start_time`, `stop_time` and perhaps `unit`,
                periods by unit name, "trials" or "always". By default "always", unless the spikes have
                plainly been cut to the trials.
            metadata: Anything that JSON can hold.
        """
        from .assemble import assemble, checked_trials

        return assemble(checked_trials(trials), spikes, units, observed, metadata or {})

    @property
    def events(self) -> list[str]:
        """The names of the events that windows can be aligned to."""
        if self.binned is not None:
            return list(dict.fromkeys(map(str, self.binned["event"].to_numpy())))
        return [name.removesuffix("_time") for name in map(str, self.trials) if name.endswith("_time")]

    def event_times(self, event: str) -> Times:
        """When the event happened on each trial, or NaN. "onset" and "onset_time" are the same event."""
        for column in (f"{event}_time", event):
            if column in self.trials:
                return _on_the_clock(self.trials, column)
        if self.trials.columns.empty:
            raise NeuroplanError("this recording has no trials table; give one with load(path, trials=...)")
        raise unknown_name("event", event, self.events, "trials")

    def spikes(self, unit: str) -> Times:
        """One unit's sorted spike times."""
        return self._trains(self._unit_rows([unit]))[0]

    def spike_table(self) -> pd.DataFrame:
        """A row per spike, with its `unit` and `time`, as `from_tables` takes them."""
        sizes = [len(train) for train in self._trains(range(len(self.units)))]
        units = pd.Categorical.from_codes(np.arange(len(sizes)).repeat(sizes), self.units.index)
        return pd.DataFrame({"unit": units, "time": self.spike_times})

    def aligned_spikes(self, unit: str, event: str, window: Window) -> dict[int, Times]:
        """One unit's spike times from the event, by trial. Trials whose count is NaN are left out."""
        counts = self.select(units=[unit]).counts(event, window).to_numpy()[:, 0]
        spikes, zeros = self.spikes(unit), self.event_times(event)
        firsts = np.searchsorted(spikes, zeros + window[0] - TOLERANCE)
        return {
            trial: spikes[firsts[trial] :][: int(counts[trial])] - zeros[trial]
            for trial in np.flatnonzero(~np.isnan(counts)).tolist()
        }

    def counts(self, event: str, window: Window) -> xr.DataArray:
        """Spike counts (trial, unit) in the half-open window around an event.

        A count is NaN if the event did not happen, or the unit was not observed for the whole window.
        """
        edges = window_edges(window)
        counts = self._count(event, edges)[:, 0]
        return xr.DataArray(counts, {"trial": self.trials.index, "unit": self.units.index}, name="count")

    def psth(self, event: str, window: Window, bin: float = 0.05) -> xr.DataArray:
        """Rates in Hz (trial, time, unit) in the whole bins that fit the window; NaN as for `counts`."""
        edges = window_edges(window, bin)
        rates = self._count(event, edges)
        rates /= bin
        return self._time_course(rates, edges, unit=self.units.index)

    def pool_rates(self, event: str, window: Window, bin: float = 0.05) -> xr.DataArray:
        """Simulated pools' rates in Hz (trial, time, pool) around any event; NaN outside the trial."""
        if self.rates is None:
            raise NeuroplanError("this recording has no pool rates: only simulations record them")
        edges = window_edges(window, bin)
        shift = self.event_times(event) - self.event_times("onset")
        means = mean_rates(self.rates.data, self.rates["time"].to_numpy(), shift[:, None] + edges)
        return self._time_course(means, edges, pool=self.rates.get_index("pool"))

    def select(
        self,
        *,
        trials: ArrayLike | slice | None = None,
        units: ArrayLike | Iterable[str] | None = None,
        region: str | Iterable[str] | None = None,
    ) -> Recording:
        """Some trials (a mask, numbers or a slice), units (a mask or names), or regions' units and pools.

        The trials that are kept are numbered again from 0.
        """
        selected = self
        if trials is not None:
            selected = selected._with_trials(_rows("trials", trials, len(self.trials)))
        if units is not None:
            selected = selected._with_units(self._unit_rows(units))
        if region is not None:
            selected = selected._with_regions([region] if isinstance(region, str) else list(region))
        return selected

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write an NWB file, whole or not at all. An existing file is replaced only with `overwrite`."""
        from .nwb_write import save

        save(self, path, overwrite=overwrite)

    def to_pynapple(self) -> dict[str, Any]:
        """pynapple objects: `trials` (IntervalSet), `units` (TsGroup), `spikes` and `events` (Ts by name)."""
        from .export import to_pynapple

        return to_pynapple(self)

    def to_neo(self) -> Any:
        """A Neo Block, with a Segment per trial and a Group per unit."""
        from .export import to_neo

        return to_neo(self)

    def __repr__(self) -> str:
        return f"<Recording: {self._summary()}>"

    def _repr_html_(self) -> str:
        tables = {"trials": self.trials, "units": self.units, "pools": self.pools}
        sections = (
            f"<details{' open' * (name == 'trials')}><summary>{name}</summary>"
            f"{table.to_html(max_rows=6, float_format='{:.3f}'.format, border=0)}</details>"
            for name, table in tables.items()
            if table is not None and len(table)
        )
        return f"<div><p><b>Recording</b>: {escape(self._summary())}</p>{''.join(sections)}</div>"

    def _summary(self) -> str:
        parts = ["simulated"] if self.metadata.get("simulated") else []
        parts += [f"{key} {self.metadata[key]}" for key in ("subject", "session") if key in self.metadata]
        parts.append(f"{len(self.trials):,} trials")
        if len(self.units):
            parts.append(f"{len(self.units):,} units ({', '.join(map(str, self.units['region'].unique()))})")
            parts.append(f"{len(self.spike_times):,} spikes" if self.binned is None else "counts only")
        if self.pools is not None:
            parts.append(f"{len(self.pools):,} pools")
        return ", ".join(parts)

    def _trains(self, rows: Iterable[int]) -> list[Times]:
        if self.binned is not None:
            raise self._only_counts()
        return [self.spike_times[self.spike_offsets[row] : self.spike_offsets[row + 1]] for row in rows]

    def _count(self, event: str, edges: Times) -> NDArray[np.float64]:
        if self.binned is not None:
            return self._stored_counts(self.binned, event, edges)
        observed = [(self.observed or {}).get(unit) for unit in self.units.index]
        # Simulated trials are separate runs: the next on the clock is not this one's aftermath.
        simulated = self.metadata.get("simulated")
        within = (self.event_times("start") + self.event_times("stop")) / 2 if simulated else None
        trains = self._trains(range(len(self.units)))
        return count_spikes(trains, observed, self.event_times(event)[:, None] + edges, within)

    def _stored_counts(self, binned: xr.DataArray, event: str, edges: Times) -> NDArray[np.float64]:
        for row, (name, start, stop) in enumerate(_windows(binned)):
            if name == event.removesuffix("_time") and len(edges) == 2 and np.allclose(edges, (start, stop)):
                return binned.to_numpy()[:, [row]].astype(np.float64)
        raise self._only_counts()

    def _only_counts(self) -> NeuroplanError:
        windows = [] if self.binned is None else _windows(self.binned)
        listed = "; ".join(f"{event!r} ({start:g}, {stop:g})" for event, start, stop in windows)
        return NeuroplanError(f"this recording has no spike times, only counts in these windows: {listed}")

    def _time_course(self, rates: NDArray[np.float64], edges: Times, **cells: pd.Index[Any]) -> xr.DataArray:
        coords = {"trial": self.trials.index, "time": np.round((edges[:-1] + edges[1:]) / 2, 9), **cells}
        return xr.DataArray(rates, coords, dims=list(coords), name="rate", attrs={"units": "Hz"})

    def _unit_rows(self, units: Any) -> NDArray[np.intp]:
        wanted = [units] if isinstance(units, str) else list(units)
        if np.asarray(wanted).dtype == bool:
            return _rows("units", wanted, len(self.units))
        rows = self.units.index.get_indexer(pd.Index(map(str, wanted)))
        if (rows < 0).any():
            raise unknown_name("unit", wanted[rows.argmin()], self.units.index)
        return rows

    def _with_trials(self, rows: NDArray[np.intp]) -> Recording:
        arrays: dict[str, Any] = {
            name: array.isel(trial=rows).assign_coords(trial=np.arange(len(rows)))
            for name in ("binned", "rates", "policy")
            if (array := getattr(self, name)) is not None
        }
        return replace(self, trials=self.trials.iloc[rows], **arrays)

    def _with_units(self, rows: NDArray[np.intp]) -> Recording:
        units = self.units.iloc[rows]
        trains = self._trains(rows) if self.binned is None else []
        return replace(
            self,
            units=units,
            spike_times=np.concatenate([np.empty(0), *trains]),
            spike_offsets=np.r_[0, np.diff(self.spike_offsets)[rows].cumsum()],
            observed=self.observed
            and {unit: self.observed[unit] for unit in units.index if unit in self.observed},
            binned=None if self.binned is None else self.binned.isel(unit=rows),
        )

    def _with_regions(self, regions: list[str]) -> Recording:
        known = [*self.units["region"], *([] if self.pools is None else self.pools["region"])]
        for region in regions:
            if region not in known:
                raise unknown_name("region", region, known)
        selected = self._with_units(np.flatnonzero(self.units["region"].isin(regions)))
        if self.pools is None:
            return selected
        pools = self.pools[self.pools["region"].isin(regions)]
        if self.rates is None:
            return replace(selected, pools=pools)
        return replace(
            selected, pools=pools, rates=self.rates.isel(pool=self.rates["pool"].isin(pools.index))
        )


def _on_the_clock(trials: pd.DataFrame, column: str) -> Times:
    """A column of event times. Durations, or times in another unit, would silently give other spikes."""
    if not pd.api.types.is_any_real_numeric_dtype(trials[column]):
        raise NeuroplanError(f"trials: column {column!r} does not hold times in seconds")
    times = trials[column].to_numpy(dtype=np.float64, na_value=np.nan)
    if "start_time" in trials and "stop_time" in trials:
        start, stop = (trials[limit].to_numpy(dtype=np.float64) for limit in ("start_time", "stop_time"))
        far = np.maximum(start - times, times - stop) > np.maximum(stop - start, _FAR_SECONDS)
        if 2 * far.sum() > np.isfinite(times).sum():
            raise NeuroplanError(
                f"trials: most times in {column!r} lie far outside their trials; "
                "events must be in seconds, on the same clock as start_time"
            )
    return times


def _windows(binned: xr.DataArray) -> list[tuple[str, float, float]]:
    return list(zip(*(binned[name].to_numpy().tolist() for name in ("event", "start", "stop")), strict=True))


def _rows(kind: str, selection: Any, length: int) -> NDArray[np.intp]:
    if isinstance(selection, pd.Series) and selection.dtype == "boolean":
        selection = selection.to_numpy(dtype=bool, na_value=False)
    try:
        return np.atleast_1d(np.arange(length)[selection])
    except IndexError as error:
        raise NeuroplanError(f"cannot select these from the {length} {kind}: {error}") from None
