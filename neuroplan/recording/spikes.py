"""Spikes from a table or from each unit's times, sorted and packed as a recording holds them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..errors import NeuroplanError
from .columns import as_times, at, require_table, train_in_seconds, unit_names
from .periods import Times

Spikes = pd.DataFrame | Mapping[Any, Any] | Sequence[Any] | None

# Blocks of this many rows stay in the processor's cache while they are sorted.
_BLOCK_ROWS = 1 << 18
_SPIKE_PROPERTIES = re.compile(r"unit|time|.*(trial|amp|depth|channel|template|electrode|width|peak).*")


def trains_by_unit(
    spikes: Spikes, place: str = "spikes", per_second: float = 1.0, *, padded: bool = False
) -> dict[str, Times]:
    """Each unit's times in seconds, from a table, a dictionary, a list, a TsGroup or Neo's trains."""
    if spikes is None:
        return {}
    if isinstance(spikes, pd.DataFrame):
        return _trains_of_table(spikes, place, per_second)
    if isinstance(spikes, str) or not isinstance(spikes, Iterable):
        raise NeuroplanError(f"{place} must be a table, or each unit's times, not {type(spikes).__name__}")
    return {
        name: train_in_seconds(f"{place} of unit {name!r}", train, per_second, padded=padded)
        for name, train in _by_name(spikes, place).items()
    }


def stated_periods(spikes: Spikes) -> dict[str, Times]:
    """When Neo's trains, or the units of a TsGroup, say that they were observed."""
    if hasattr(spikes, "time_support") and isinstance(spikes, Mapping):
        support = np.asarray(spikes.time_support, dtype=np.float64)
        spiked = np.concatenate([np.empty(0), *(each.t for each in spikes.values())])
        # Unless it is given one, a TsGroup's support just runs from its first spike to its last.
        return {} if np.isin(support, spiked).all() else dict.fromkeys(unit_names(spikes), support)
    if spikes is None or isinstance(spikes, pd.DataFrame):
        return {}
    return {
        name: np.array([[float(limit.rescale("s")) for limit in (train.t_start, train.t_stop)]])
        for name, train in _by_name(spikes, "spikes").items()
        if hasattr(train, "t_stop")
    }


def pack(trains: Iterable[ArrayLike]) -> tuple[Times, NDArray[np.int64]]:
    """Units' spike times as a Recording holds them: sorted, end to end, with their offsets."""
    arrays = [np.ravel(train) for train in trains]
    offsets = np.cumsum([0, *map(len, arrays)], dtype=np.int64)
    times = np.concatenate([np.empty(0), *arrays], dtype=np.float64)
    for train in np.split(times, offsets[1:-1]):
        if (train[1:] < train[:-1]).any():
            train.sort()
    return times, offsets


def _by_name(spikes: Iterable[Any], place: str) -> dict[str, Any]:
    """Trains in a list go by Neo's names, if those tell them apart, and otherwise by their positions."""
    if not isinstance(spikes, Mapping):
        trains = list(spikes)
        if any(map(np.isscalar, trains)):
            raise NeuroplanError(
                f"{place} must hold an array of times for each unit; put one unit's in a list"
            )
        named = {getattr(train, "name", None): train for train in trains}
        spikes = named if None not in named and len(named) == len(trains) else dict(enumerate(trains))
    names = unit_names(spikes)
    if len(set(names)) < len(names):
        raise NeuroplanError(f"{place}: two units have the same name, among {names[:12]}")
    return dict(zip(names, spikes.values(), strict=True))


def _trains_of_table(spikes: pd.DataFrame, place: str, per_second: float) -> dict[str, Times]:
    require_table(spikes, ("unit", "time"), place)
    times = as_times(place, spikes["time"], per_second, required=True)
    if spikes["unit"].dtype == "category":
        codes, labels = spikes["unit"].cat.codes.to_numpy(), spikes["unit"].cat.categories
    else:
        codes, labels = pd.factorize(spikes["unit"])
    if len(codes) and codes.min() < 0:
        raise NeuroplanError(f"{at(place, spikes.index, codes.argmin())}: 'unit' is missing")
    _require_spikes_not_samples(spikes, times, codes, place)
    trains: dict[str, Times] = {}
    for name, train in zip(unit_names(labels), _grouped(times, codes, len(labels)), strict=True):
        if len(train):
            trains[name] = np.r_[trains[name], train] if name in trains else train
    order = sorted(trains, key=int) if all(map(str.isdecimal, trains)) else trains
    return {name: trains[name] for name in order}


def _grouped(times: Times, codes: NDArray[np.integer], groups: int) -> list[Times]:
    """The times of each code, in their order."""
    blocks = [slice(first, first + _BLOCK_ROWS) for first in range(0, len(times), _BLOCK_ROWS)]
    sizes = np.array([np.bincount(codes[block], minlength=groups) for block in blocks]).reshape(
        len(blocks), groups
    )
    ends = sizes.sum(axis=0, dtype=np.intp).cumsum()
    free = np.r_[0, ends][:-1]
    grouped = np.empty(len(times))
    for block, size in zip(blocks, sizes, strict=True):
        # NumPy sorts integers of up to 16 bits in linear time.
        order = np.argsort(codes[block].astype(np.min_scalar_type(groups)), kind="stable")
        grouped[np.repeat(free - (size.cumsum() - size), size) + np.arange(len(order))] = times[block][order]
        free += size
    return np.split(grouped, ends)[:-1]


def _require_spikes_not_samples(
    spikes: pd.DataFrame, times: Times, codes: NDArray[np.integer], place: str
) -> None:
    """Rows at a steady rate, each with a value, are a signal. As spikes they would give the sampling rate."""
    rows = np.flatnonzero(codes[:_BLOCK_ROWS] == codes[0]) if len(codes) else codes
    pauses = np.diff(times[rows])
    if len(pauses) < 3 or np.isclose(pauses, np.median(pauses), rtol=0.25, atol=0).mean() < 0.8:
        return
    for name, values in spikes.iloc[rows].select_dtypes("number").items():
        if not _SPIKE_PROPERTIES.fullmatch(str(name)) and not (values.nunique() < 2 or _counts_rows(values)):
            raise NeuroplanError(
                f"{place}: the rows come every {np.median(pauses):g} s, each with a {name!r}, as the samples of a "
                "signal do; pass them as `signals`, or drop that column if they are spikes"
            )


def _counts_rows(values: pd.Series) -> bool:
    return values.dtype.kind in "iu" and values.is_monotonic_increasing
