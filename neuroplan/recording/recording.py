"""One type for simulated and recorded data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from html import escape
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ..errors import NeuroplanError, require_name, unknown_name
from . import aligned
from .assemble import Observed, assemble, assemble_binned, declared, own_trials
from .binning import Window, count_spikes, mean_rates, window_edges
from .channels import Signals, signals_by_channel
from .contents import Contents
from .mapped import page_out
from .periods import ALWAYS, Times, slack
from .signals import signal_means
from .spikes import Spikes, stated_periods, trains_by_unit


class Recording(Contents):
    """The trials of one session, and the neural activity during them. `Contents` describes the fields."""

    @classmethod
    def from_tables(
        cls,
        trials: pd.DataFrame,
        spikes: Spikes = None,
        units: pd.DataFrame | None = None,
        *,
        signals: Signals = None,
        events: Sequence[str] | None = None,
        missing: Sequence[str | float] | None = None,
        observed: Observed = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Recording:
        """A recording from tables in seconds, all on one clock.

        Args:
            trials: `start_time`, `stop_time` and any other columns.
            spikes: A table with `unit` and `time`, or each unit's times by name, or pynapple's or Neo's trains.
            units: A row per unit, named by a `unit` column or else by the index. It may list silent units.
            signals: A table with `time` and a column per channel, or a list of such tables.
            events: The trials' columns that are events. By default, those that end in `_time` and follow
                the trials' clock.
            missing: The codes that stand for a missing value in the trials, as in `read_tables`.
            observed: When units were observed: a table of `start_time`, `stop_time` and perhaps `unit`,
                periods by unit name, "trials" or "always". By default "always", unless the spikes have
                plainly been cut to the trials.
            metadata: Anything that JSON can hold.
        """
        checked, trains = own_trials(trials, events, missing), trains_by_unit(spikes)
        fields = assemble(
            checked, trains, signals_by_channel(signals), units, observed, stated=stated_periods(spikes)
        )
        return cls(**fields, declared_events=declared(events), metadata=dict(metadata or {}))

    @classmethod
    def from_binned(
        cls,
        trials: pd.DataFrame,
        values: ArrayLike,
        *,
        event: str | Sequence[str],
        edges: ArrayLike,
        units: pd.DataFrame | Sequence[str] | None = None,
        kind: aligned.Kind | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Recording:
        """A recording from counts or signals that were aligned to an event already.

        Args:
            trials: A row per trial. It needs no times.
            values: (trial, bin, unit), or (trial, bin) for one unit; NaN where nothing was observed.
            event: What the bins are aligned to: one name, or one for each bin.
            edges: The bins' edges in seconds from the event, or a (start, stop) for each bin.
            units: The units' names, or a table with a row for each, in the order of `values`.
            kind: "counts" of spikes, or a "signal" (firing rates are one). By default, whole numbers are counts.
            metadata: Anything that JSON can hold.
        """
        binned = aligned.binned_array(values, event, edges, kind)
        fields = assemble_binned(trials, binned, units)
        fields["metadata"] |= metadata or {}
        return cls(**fields)

    def with_event(self, name: str, series: str | Sequence[str], *, after: str = "start") -> Recording:
        """The recording with one more event: on each trial, the first of these event series `after` another."""
        name = name.removesuffix("_time")
        times = self._first_in_trial([series] if isinstance(series, str) else series, after)
        events = None if self.declared_events is None else (*self.declared_events, name)
        return replace(self, trials=self.trials.assign(**{f"{name}_time": times}), declared_events=events)

    def spikes(self, unit: str) -> Times:
        """One unit's sorted spike times."""
        rows = self._unit_rows([unit])
        self._require_spiking(rows)
        return self.train(rows[0])

    def spike_table(self) -> pd.DataFrame:
        """A row per spike, with its `unit` and `time`, as `from_tables` takes them."""
        sizes = [len(self.train(row)) for row in range(len(self.units))]
        units = pd.Categorical.from_codes(np.arange(len(sizes)).repeat(sizes), self.units.index)
        return pd.DataFrame({"unit": units, "time": self.spike_times})

    def aligned_spikes(self, unit: str, event: str, window: Window) -> dict[int, Times]:
        """One unit's spike times from the event, by trial. Trials whose count is NaN are left out."""
        spikes, zeros = self.spikes(unit), self.event_times(event)
        edges, observed = zeros[:, None] + window_edges(window), (self.observed or {}).get(unit, ALWAYS)
        counts = count_spikes([spikes], {unit: observed}, edges, self._midst)[:, 0, 0]
        firsts = np.searchsorted(spikes, zeros + window[0] - slack(zeros + window[0]))
        return {
            trial: spikes[firsts[trial] :][: int(counts[trial])] - zeros[trial]
            for trial in np.flatnonzero(~np.isnan(counts)).tolist()
        }

    def counts(self, event: str, window: Window) -> xr.DataArray:
        """Spike counts (trial, unit) in the half-open window around an event.

        A count is NaN if the event did not happen, or the unit was not observed for the whole window.
        """
        self._require_spiking(np.arange(len(self.units)))
        counts = self._binned_activity(event, window_edges(window))[:, 0]
        return xr.DataArray(counts, {"trial": self.trials.index, "unit": self.units.index}, name="count")

    def mean_activity(self, event: str, window: Window) -> xr.DataArray:
        """(trial, unit): each neuron's rate in Hz, or each channel's mean, in the window; NaN as for `counts`."""
        edges = window_edges(window)
        return self.psth(event, window, edges[1] - edges[0]).isel(time=0, drop=True)

    def psth(self, event: str, window: Window, bin: float = 0.05) -> xr.DataArray:
        """(trial, time, unit): rates in Hz, or channels' means, in the whole bins that fit the window.

        A bin is NaN if the event did not happen, or the unit was not observed for all of it.
        """
        edges = window_edges(window, bin)
        activity = self._binned_activity(event, edges)
        activity /= np.where(self.is_signal, 1, bin)
        course = self._time_course(activity, edges, unit=self.units.index)
        return course.rename("signal").assign_attrs(units="a.u.") if self.is_signal.any() else course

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
        from .writers.nwb import save

        save(self, path, overwrite=overwrite)

    def to_pynapple(self) -> dict[str, Any]:
        """pynapple objects: `trials` (IntervalSet), `units` (TsGroup), and by name `spikes`, `events` and `signals`."""
        from .writers.export import to_pynapple

        return to_pynapple(self)

    def to_neo(self) -> Any:
        """A Neo Block, with a Segment per trial and a Group per unit."""
        from .writers.export import to_neo

        return to_neo(self)

    def __repr__(self) -> str:
        return f"<Recording: {self.summary()}>"

    def _repr_html_(self) -> str:
        tables = {"trials": self.trials, "units": self.units, "pools": self.pools}
        sections = (
            f"<details{' open' * (name == 'trials')}><summary>{name}</summary>"
            f"{table.to_html(max_rows=6, float_format='{:.3f}'.format, border=0)}</details>"
            for name, table in tables.items()
            if table is not None and len(table)
        )
        return f"<div><p><b>Recording</b>: {escape(self.summary())}</p>{''.join(sections)}</div>"

    def _require_spiking(self, rows: NDArray[np.intp]) -> None:
        channels = self.units.index[rows][self.is_signal[rows]]
        if len(channels):
            raise NeuroplanError(
                f"{channels[0]!r} is a continuous signal, and has no spikes; use psth or mean_activity"
            )

    @property
    def _midst(self) -> Times | None:
        """A time in each simulated trial. They are separate runs: the next on the clock is not this one's aftermath."""
        if not self.metadata.get("simulated"):
            return None
        return (self.event_times("start") + self.event_times("stop")) / 2

    def _binned_activity(self, event: str, edges: Times) -> NDArray[np.float64]:
        """(trial, bin, unit): neurons' counts and channels' means."""
        if self.binned is not None:
            return aligned.pooled(self.binned, event, edges)
        edges = self.event_times(event)[:, None] + edges
        trains = [self.train(row) for row in range(len(self.units))]
        activity = count_spikes(trains, self.periods_observed, edges, self._midst)
        for name, means in signal_means(self.signals, edges).items():
            row = self.units.index.get_loc(name)
            activity[..., row] = np.where(np.isnan(activity[..., row]), np.nan, means)
        return activity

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
        if np.array_equal(rows, np.arange(len(self.units))):
            return self
        units = self.units.iloc[rows]
        trains = [self.train(row) for row in rows] if self.binned is None else []
        spike_times = np.concatenate([np.empty(0), *trains])
        page_out(self.spike_times)
        return replace(
            self,
            units=units,
            spike_times=spike_times,
            spike_offsets=np.r_[0, np.diff(self.spike_offsets)[rows].cumsum()],
            signals={unit: self.signals[unit] for unit in units.index if unit in self.signals},
            observed=self.observed
            and {unit: self.observed[unit] for unit in units.index if unit in self.observed},
            binned=None if self.binned is None else self.binned.isel(unit=rows),
        )

    def _with_regions(self, regions: list[str]) -> Recording:
        known = [*self.units["region"], *([] if self.pools is None else self.pools["region"])]
        for region in regions:
            require_name("region", region, known)
        selected = self._with_units(np.flatnonzero(self.units["region"].isin(regions)))
        if self.pools is None:
            return selected
        pools = self.pools[self.pools["region"].isin(regions)]
        if self.rates is None:
            return replace(selected, pools=pools)
        return replace(
            selected, pools=pools, rates=self.rates.isel(pool=self.rates["pool"].isin(pools.index))
        )


def _rows(kind: str, selection: Any, length: int) -> NDArray[np.intp]:
    if isinstance(selection, pd.Series) and selection.dtype == "boolean":
        selection = selection.to_numpy(dtype=bool, na_value=False)
    try:
        return np.array(np.arange(length)[selection], ndmin=1)
    except IndexError as error:
        raise NeuroplanError(f"cannot select these from the {length} {kind}: {error}") from None
