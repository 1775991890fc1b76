"""The time series of an NWB file: continuous signals, such as photometry, and event series, such as licks."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....errors import NeuroplanError, require_name
from ...channels import signals_by_channel
from ...columns import train_in_seconds
from ...periods import Times
from ...signals import Signal
from .tables import groups_under, kind_of, referred, text_at
from .units import electrode_regions, first_region

_NEURAL = re.compile(
    r"RoiResponseSeries|photometry|fluoresc|calcium|gcamp|dlight|dff|df_?over_?f", re.IGNORECASE
)
_BEHAVIOURAL = re.compile(r"/stimulus/|behavio|position|speed|velocity|wheel|pupil|eye|lick", re.IGNORECASE)
_EVENT_KINDS = ("Events", "LabeledEvents", "TTLs", "AnnotationSeries", "IntervalSeries")
_SAMPLES_INSPECTED = 10_000


def time_series(file: Any, *, skipping: str) -> dict[str, Any]:
    """Every series by its name, or by its path where two share a name. Those under `skipping` are left out."""
    found = [
        group
        for top in ("acquisition", "processing", "stimulus", "events")
        if top in file
        for group in groups_under(file[top])
        if not group.name.startswith(skipping) and _time_column(group)
    ]
    names = [group.name.rpartition("/")[2] for group in found]
    counts = Counter(names)
    return {
        name if counts[name] == 1 else group.name[1:]: group for name, group in zip(names, found, strict=True)
    }


def read_event_series(series: Mapping[str, Any], per_second: float) -> dict[str, Times]:
    """The sorted times of each series that marks events, rather than sampling a signal."""
    events = {}
    for name, group in series.items():
        if _marks_events(group):
            times = group[_time_column(group)][:]
            if kind_of(group) == "IntervalSeries":
                times = times[group["data"][:] > 0]
            times = train_in_seconds(f"series {name!r}", times, per_second, padded=True)
            if len(times):
                events[name] = np.sort(times)
    return events


def usual_signals(series: Mapping[str, Any], *, has_neurons: bool) -> list[str]:
    """Imaging and photometry; and in a file with no neurons, every plain series that is not behaviour."""
    chosen = []
    for name, group in series.items():
        if not _holds_samples(group) or _marks_events(group) or "Commanded" in kind_of(group):
            continue
        is_plain = kind_of(group) == "TimeSeries" and not _BEHAVIOURAL.search(group.name)
        if _NEURAL.search(f"{kind_of(group)} {group.name}") or (is_plain and not has_neurons):
            chosen.append(name)
    return chosen


def read_signals(
    series: Mapping[str, Any], names: Sequence[str], per_second: float
) -> tuple[pd.DataFrame, dict[str, Signal]]:
    """The channels of the named series, as a table with each one's `region` and `series`, and their samples."""
    rows = []
    signals: dict[str, Signal] = {}
    for name in names:
        require_name("time series", name, series, "signals")
        group = series[name]
        if not _holds_samples(group):
            raise NeuroplanError(f"series {name!r} does not hold numbers by (time, channel)")
        values = _values(group)
        table = {"time": _sample_times(group, len(values)), name: values}
        channels = signals_by_channel(table, f"series {name!r}", per_second)
        regions = _regions(group)
        regions = regions if len(regions) == len(channels) else [None] * len(channels)
        rows += [(channel, region, name) for channel, region in zip(channels, regions, strict=True)]
        signals |= channels
    return pd.DataFrame(rows, columns=["unit", "region", "series"]).set_index("unit"), signals


def _time_column(group: Any) -> str | None:
    return next(
        (name for name in ("timestamps", "timestamp", "starting_time") if group.get(name) is not None), None
    )


def _holds_samples(group: Any) -> bool:
    data = group.get("data")
    return data is not None and data.ndim in (1, 2) and data.dtype.kind in "biuf" and len(data) > 1


def _marks_events(group: Any) -> bool:
    """Whether the times are the message: the file says so, the values never change, or the times are irregular."""
    if _time_column(group) == "starting_time":
        return False
    if "data" not in group or kind_of(group) in _EVENT_KINDS or kind_of(group.parent) == "BehavioralEvents":
        return True
    if kind_of(group) != "TimeSeries" or group.get("data") is None or group["data"].ndim != 1:
        return False
    pauses = np.diff(group["timestamps"][:_SAMPLES_INSPECTED])
    if len(pauses) < 2:
        return True
    if _NEURAL.search(group.name):
        return False
    steady = np.isclose(pauses, np.median(pauses), rtol=0.5, atol=0).mean() > 0.9 and np.median(pauses) <= 1
    return not steady or len(pd.unique(group["data"][:_SAMPLES_INSPECTED])) == 1


def _values(group: Any) -> Any:
    """The samples in the series' own unit."""
    data = group["data"]
    scale = data.attrs.get("conversion", 1.0) * (
        group["channel_conversion"][:] if "channel_conversion" in group else 1
    )
    offset = data.attrs.get("offset", 0.0)
    return data[:] if np.all(scale == 1) and not offset else data[:] * np.float64(scale) + offset


def _sample_times(group: Any, samples: int) -> Any:
    if _time_column(group) != "starting_time":
        return group["timestamps"][:]
    start = group["starting_time"]
    return float(start[()]) + np.arange(samples) / float(start.attrs["rate"])


def _regions(group: Any) -> list[str | None]:
    """Where each channel is, by the table of electrodes, imaged cells or fibres that the series points to."""
    for rows in group.values():
        table = (
            None if rows is None or "table" not in rows.attrs else referred(group.file, rows.attrs["table"])
        )
        if table is None:
            continue
        if table.get("imaging_plane") is not None:
            return first_region([text_at(table, "imaging_plane/location")] * len(rows))
        if "location" in table:
            places = electrode_regions(table)
            return [places[row] for row in rows[:]]
    return []
