"""Counts or signals that came aligned and binned already, and their pooling into wider bins."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ..errors import NeuroplanError, require_name
from ..tasks.parsing import as_numbers
from .periods import Times

Kind = Literal["counts", "signal"]

# Edges are often typed, or stored in single precision.
_EDGE_TOLERANCE = 1e-6
# Edges beyond this many seconds from their event are far likelier to be in ms.
_FARTHEST_EDGE = 300.0


def binned_array(
    values: ArrayLike, event: str | Sequence[str], edges: ArrayLike, kind: Kind | None
) -> xr.DataArray:
    """The values (trial, window, unit), with each window's `event`, `start` and `stop`."""
    numbers = _numbers("values", values)
    if numbers.ndim not in (2, 3):
        raise NeuroplanError(f"values must be (trial, bin, unit), but their shape is {numbers.shape}")
    numbers = np.atleast_3d(numbers)
    starts, stops = _bins(_numbers("edges", edges), numbers.shape).T
    events = [event] * len(starts) if isinstance(event, str) else list(event)
    if len(events) != len(starts):
        raise NeuroplanError(f"event must be one name, or one for each of the {len(starts)} bins")
    known = numbers[~np.isnan(numbers)]
    whole = bool((known == np.round(known)).all())
    if kind is None and whole and (known < 0).any():
        raise NeuroplanError(
            f"values are whole numbers, as counts are, but one is {known.min():g}; "
            "put NaN where a count is missing, or pass kind='signal'"
        )
    kind = kind or ("counts" if whole else "signal")
    require_name("kind", kind, ("counts", "signal"))
    if kind == "counts" and (known < 0).any():
        raise NeuroplanError(f"values: a count cannot be {known.min():g}; put NaN where one is missing")
    coords = {"event": [str(name).removesuffix("_time") for name in events], "start": starts, "stop": stops}
    return xr.DataArray(
        numbers,
        {name: ("window", each) for name, each in coords.items()},
        dims=("trial", "window", "unit"),
        attrs={"kind": kind},
    )


def holds_signals(binned: xr.DataArray) -> bool:
    """Whether the values are means of a signal, rather than counts of spikes."""
    return binned.attrs.get("kind") == "signal"


def with_nominal_clock(trials: pd.DataFrame, binned: xr.DataArray) -> pd.DataFrame:
    """Trials that lack limits get those of their bins: around their event's time, or else end to end."""
    column = f"{binned['event'].item(0)}_time"
    first, last = min(float(binned["start"].min()), 0), max(float(binned["stop"].max()), 0)
    if column not in trials:
        trials = trials.assign(**{column: np.arange(len(trials)) * np.ceil(last - first) - first})
    return trials.assign(start_time=trials[column] + first, stop_time=trials[column] + last)


def pooled(binned: xr.DataArray, event: str, edges: Times) -> NDArray[np.float64]:
    """Sums of counts, or means of signals, in other bins (trial, bin, unit).

    A count cannot be split, so its bins must be made of whole stored ones. A signal's stored bins weigh
    as much as they overlap, and a bin that they do not fill is NaN.
    """
    rows = np.flatnonzero(binned["event"].to_numpy() == event.removesuffix("_time"))
    starts, stops = (binned[name].to_numpy()[rows] for name in ("start", "stop"))
    overlap = np.minimum(edges[1:, None], stops) - np.maximum(edges[:-1, None], starts)
    whole = overlap > stops - starts - _EDGE_TOLERANCE
    overlap = np.where(whole, stops - starts, overlap * (overlap > _EDGE_TOLERANCE) * holds_signals(binned))
    # Stored windows may overlap each other. One that is just the bin asked for then serves alone.
    same = whole & (np.abs(stops - starts - np.diff(edges)[:, None]) < 2 * _EDGE_TOLERANCE)
    overlap = np.where(same.any(axis=1, keepdims=True), overlap * same, overlap)
    filled = np.array(
        [_tile(starts[used], stops[used], *edges[n : n + 2]) for n, used in enumerate(overlap > 0)]
    )
    if not (filled.any() if holds_signals(binned) else filled.all()):
        raise only_binned(binned)
    weights = overlap / np.diff(edges)[:, None] if holds_signals(binned) else (overlap > 0).astype(np.float64)
    values = binned.to_numpy()
    result = np.full((len(values), len(weights), values.shape[2]), np.nan)
    for n in np.flatnonzero(filled):
        used = weights[n] > 0
        result[:, n] = weights[n, used] @ values[:, rows[used]]
    return result


def only_binned(binned: xr.DataArray) -> NeuroplanError:
    """The error for a question that needs more than the stored bins, which it lists."""
    windows = zip(*(binned[name].to_numpy().tolist() for name in ("event", "start", "stop")), strict=True)
    listed = []
    for event, group in groupby(windows, key=lambda window: window[0]):
        spans = [f"({start:g}, {stop:g})" for _, start, stop in group]
        listed.append(f"{event!r} {', '.join(spans if len(spans) < 5 else [*spans[:2], '…', spans[-1]])}")
    held = "samples, only means" if holds_signals(binned) else "spike times, only counts"
    return NeuroplanError(f"this recording has no {held} in these windows: {'; '.join(listed)}")


def _tile(starts: Times, stops: Times, first: float, last: float) -> bool:
    """Whether the windows cover the span, with no hole and no overlap."""
    starts, stops = np.sort(starts), np.sort(stops)
    return bool(
        len(starts)
        and starts[0] < first + _EDGE_TOLERANCE
        and stops[-1] > last - _EDGE_TOLERANCE
        and (np.abs(starts[1:] - stops[:-1]) < _EDGE_TOLERANCE).all()
    )


def _bins(edges: Times, shape: tuple[int, ...]) -> Times:
    if edges.shape not in ((shape[1] + 1,), (shape[1], 2)) or not shape[1]:
        raise NeuroplanError(
            f"values of shape {shape} are read as (trial, bin, unit), so edges must be {shape[1] + 1} times, "
            f"or a (start, stop) for each bin; their shape is {edges.shape}"
        )
    bins = np.column_stack([edges[:-1], edges[1:]]) if edges.ndim == 1 else edges
    if not (bins[:, 0] < bins[:, 1]).all():
        raise NeuroplanError("edges must rise: every bin must stop after it starts")
    if np.abs(bins).max() > _FARTHEST_EDGE:
        raise NeuroplanError(f"edges reach {np.abs(bins).max():g} from the event, but must be in seconds")
    return bins


def _numbers(name: str, given: Any) -> NDArray[np.float64]:
    numbers = as_numbers(name, given)
    if isinstance(given, np.ma.MaskedArray):
        numbers[given.mask] = np.nan
    if np.isinf(numbers).any():
        raise NeuroplanError(f"{name} must be finite, or NaN where missing")
    return numbers
