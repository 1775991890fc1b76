"""Put trials, spikes, signals and units together as a recording's fields. Every reader ends here."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ..errors import NeuroplanError, require_name, unknown_name
from . import clocks, periods
from .aligned import with_nominal_clock
from .columns import as_frame, require_table, rounding_error, unit_names
from .events import LIMITS
from .periods import Times
from .signals import Signal, sampled_together
from .spikes import pack
from .trials import check_text, checked_trials, spans

Observed = pd.DataFrame | Mapping[str, ArrayLike] | Literal["trials", "always"] | None

UNKNOWN_REGION = "unknown"


def assemble(
    trials: pd.DataFrame,
    trains: Mapping[str, Times],
    signals: Mapping[str, Signal],
    units: pd.DataFrame | None = None,
    observed: Observed = None,
    *,
    stated: Mapping[str, Times] | None = None,
    places: tuple[str, str] = ("trials", "spikes"),
) -> dict[str, Any]:
    """The fields of a recording, once its parts have proved to be on one clock.

    Args:
        trials: From `checked_trials`, or empty.
        trains: Each neuron's spike times in seconds.
        signals: Each channel's samples.
        units: The user's table of units, if any.
        observed: The user's word on when units were observed, which settles the question of clocks.
        stated: What a file or an object says of that, which does not settle it.
        places: The names of the trials and of the spikes in messages.
    """
    shared = [name for name in signals if len(trains.get(name, ()))]
    if shared:
        raise NeuroplanError(f"{shared[0]!r} names both a neuron and a channel; rename one")
    units = checked_units(units, [*trains, *(name for name in signals if name not in trains)], list(signals))
    times, offsets = pack(trains.get(unit, ()) for unit in units.index)
    limits = trials.reindex(columns=list(LIMITS)).to_numpy(dtype=np.float64)
    limits = limits[limits[:, 0] <= limits[:, 1]]
    if observed is None:
        check_clocks(limits, times, offsets, signals, stated, places)
        likely = clocks.likely_observed(times, limits)
        neurons = [unit for unit in units.index if unit not in signals]
        seen = stated or (None if likely is None else dict.fromkeys(neurons, likely))
    else:
        seen = _observed(observed, units.index, limits)
    return {
        "trials": trials,
        "units": units,
        "spike_times": times,
        "spike_offsets": offsets,
        "signals": dict(signals),
        "observed": seen and _allowing_for_rounding(seen, limits),
    }


def check_clocks(
    trials: Times,
    times: Times,
    offsets: NDArray[np.int64],
    signals: Mapping[str, Signal],
    stated: Mapping[str, Times] | None,
    places: tuple[str, str] = ("trials", "spikes"),
) -> None:
    """Refuse trials, packed spikes and signals that are not all in seconds on one clock."""
    clocks.check_trial_clock(places[0], trials, with_activity=bool(len(times) or signals))
    covered = periods.union(stated) if stated else periods.ALWAYS
    clocks.check_spike_clock(places[1], times, offsets, trials, periods.overlapping(covered, trials))
    for sampled, names in sampled_together(signals):
        clocks.check_signal_clock(f"signal {names[0]!r}", sampled, trials)


def own_trials(
    trials: Any, events: Sequence[str] | None = None, missing: Sequence[Any] | None = None
) -> pd.DataFrame:
    """A user's table in seconds, or pynapple's IntervalSet, checked and with its `events` named as ours are."""
    trials = as_frame(trials)
    require_table(trials, LIMITS, "trials")
    trials, columns = with_event_columns(trials, events or ())
    checked = checked_trials(trials, events=columns, missing=missing)
    check_text(checked)
    return checked


def with_event_columns(trials: pd.DataFrame, events: Collection[str]) -> tuple[pd.DataFrame, list[str]]:
    """The table with a column `<event>_time` for each event, and the names of those columns."""
    if isinstance(events, str):
        raise NeuroplanError(f"events must be a list of names, such as [{events!r}]")
    columns = [f"{name.removesuffix('_time')}_time" for name in events]
    for name, column in zip(events, columns, strict=True):
        if column not in trials:
            require_name("column", name, trials.columns, "events")
            trials = trials.rename(columns={name: column})
    return trials, columns


def declared(events: Iterable[str] | None) -> tuple[str, ...] | None:
    """The events' names as a recording keeps them."""
    return None if events is None else tuple(name.removesuffix("_time") for name in events)


def assemble_binned(
    trials: pd.DataFrame, binned: xr.DataArray, units: pd.DataFrame | Sequence[str] | None
) -> dict[str, Any]:
    """The fields of a recording that holds only binned values."""
    require_table(trials, (), "trials")
    if not isinstance(units, pd.DataFrame):
        names = range(binned.shape[2]) if units is None else [units] if isinstance(units, str) else units
        units = pd.DataFrame(index=pd.Index(list(names)))
    if (len(trials), len(units)) != binned.shape[::2]:
        raise NeuroplanError(
            f"values of shape {binned.shape} are read as (trial, bin, unit), "
            f"but there are {len(trials)} trials and {len(units)} units"
        )
    trials = checked_trials(trials)
    check_text(trials)
    units = checked_units(units, [])
    return {
        "trials": trials if "start_time" in trials else with_nominal_clock(trials, binned),
        "units": units,
        "spike_offsets": np.zeros(len(units) + 1, dtype=np.int64),
        "binned": binned.assign_coords(trial=np.arange(len(trials)), unit=list(units.index)),
        "metadata": {} if "start_time" in trials else {"clock": "nominal"},
    }


def checked_units(
    units: pd.DataFrame | None, names: Sequence[str], channels: Collection[str] = ()
) -> pd.DataFrame:
    """The table indexed by name and with a region for each. It must list `names`, bar `channels`, which are added."""
    if units is None:
        units = pd.DataFrame(index=pd.Index(list(names)))
    require_table(units, (), "units")
    if "unit" in units:
        units = units.set_index("unit")
    if units.index.hasnans:
        raise NeuroplanError(f"units, row {units.index.isna().argmax()}: 'unit' is missing")
    units = units.set_axis(pd.Index(unit_names(units.index), dtype=str))
    unlisted = [name for name in channels if name not in units.index]
    if unlisted and len(unlisted) == len(channels) < len(names):
        units = pd.concat([units, pd.DataFrame(index=pd.Index(unlisted, dtype=str))])
    _require_units("spikes" if len(channels) < len(names) else "signals", names, units.index)
    if "region" not in units:
        return units.assign(region=UNKNOWN_REGION)
    if units["region"].hasnans:
        return units.assign(region=units["region"].astype(str).fillna(UNKNOWN_REGION))
    return units


def _require_units(place: str, names: Iterable[str], known: pd.Index[str]) -> None:
    strangers = [name for name in names if name not in known]
    if strangers:
        raise unknown_name("unit", strangers[0], known, place)


def _allowing_for_rounding(observed: Mapping[str, Times], trials: Times) -> dict[str, Times]:
    """Periods widened by the rounding of single precision, which must not cut off a trial's first or last bin."""
    of_trials, outwards = rounding_error(trials), np.array([-2, 2])
    return periods.once_each(lambda each: each + outwards * max(of_trials, rounding_error(each)), observed)


def _observed(observed: Observed, units: pd.Index[str], trials: Times) -> dict[str, Times] | None:
    if isinstance(observed, pd.DataFrame):
        rows = spans("observed", observed)
        if "unit" not in observed:
            return dict.fromkeys(units, rows)
        by_unit = pd.Series(rows[:, 0]).groupby(np.array(unit_names(observed["unit"]))).indices
        observed = {str(unit): rows[own] for unit, own in by_unit.items()}
    if isinstance(observed, Mapping):
        names = unit_names(observed)
        _require_units("observed", names, units)
        return {name: _periods(name, each) for name, each in zip(names, observed.values(), strict=True)}
    if not isinstance(observed, str) or observed not in ("trials", "always"):
        raise NeuroplanError("observed must be a table of periods, periods by unit, 'trials' or 'always'")
    return dict.fromkeys(units, trials) if observed == "trials" else None


def _periods(unit: str, given: ArrayLike) -> Times:
    rows = np.asarray(given, dtype=np.float64)
    if rows.size and (rows.ndim != 2 or rows.shape[1] != 2 or not (rows[:, 0] <= rows[:, 1]).all()):
        raise NeuroplanError(
            f"observed: unit {unit!r} needs rows of (start, stop), with no stop before its start"
        )
    return rows if rows.size else np.empty((0, 2))
