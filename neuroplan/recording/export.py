"""Recordings as pynapple's and Neo's objects."""

from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from ..errors import NeuroplanError
from . import periods
from .recording import Recording


def to_pynapple(recording: Recording) -> dict[str, Any]:
    """`trials`, `events`, `spikes` and `units`.

    Each unit's `spikes` have its own periods of observation. A TsGroup has one time support, so `units`
    covers the time when all were observed, and is left out if there is none.
    """
    nap = _optional("pynapple")
    starts, stops = recording.event_times("start"), recording.event_times("stop")
    apart = (starts < stops) & np.append(stops[:-1] <= starts[1:] + periods.TOLERANCE, True)
    if not apart.all():
        raise NeuroplanError(
            f"trial {apart.argmin()} is empty, out of order or overlaps the next, and pynapple would drop or "
            "merge it; select other trials, or use to_neo()"
        )
    # pynapple needs a microsecond between trials.
    stops = np.minimum(stops, np.append(starts[1:], np.inf) - 1e-6)
    table = _as_metadata(recording.trials.drop(columns=["start_time", "stop_time"]), ("start", "end"))
    events = [name for name in recording.events if recording.trials[f"{name}_time"].dtype.kind in "iuf"]
    exported = {
        "trials": nap.IntervalSet(starts, stops, metadata=table),
        "events": {
            name: nap.Ts(np.sort(recording.trials[f"{name}_time"].dropna().to_numpy(float)))
            for name in events
        },
    }
    limits = np.r_[starts, stops, recording.spike_times]
    session = periods.merge([(limits.min(), limits.max())])
    observed = [(recording.observed or {}).get(unit, periods.ALWAYS) for unit in recording.units.index]
    distinct = {id(spans): spans for spans in observed}
    gaps = {key: periods.without(session, spans) for key, spans in distinct.items()}
    supports = {key: nap.IntervalSet(periods.without(session, spans)) for key, spans in gaps.items()}
    exported["spikes"] = {
        unit: nap.Ts(np.array(recording.spikes(unit)), time_support=supports[id(spans)])
        for unit, spans in zip(recording.units.index, observed, strict=True)
    }
    shared = periods.without(session, np.vstack([np.empty((0, 2)), *gaps.values()]))
    if len(recording.units) and len(shared):
        exported["units"] = nap.TsGroup(
            dict(enumerate(exported["spikes"].values())),
            time_support=nap.IntervalSet(shared),
            metadata=_as_metadata(recording.units.reset_index(), ("rate", "index")),
        )
    return exported


def to_neo(recording: Recording) -> Any:
    """A Block. A trial's Segment has a train for each unit that was observed throughout it."""
    neo = _optional("neo")
    block = neo.Block(name=recording.metadata.get("session"))
    groups = [neo.Group(name=name) for name in recording.units.index]
    for group, labels in zip(groups, recording.units.to_dict("records"), strict=True):
        group.annotations.update(labels)
    block.groups.extend(groups)
    starts, stops = recording.event_times("start"), recording.event_times("stop")
    trains = [recording.spikes(unit) for unit in recording.units.index]
    observed = [
        periods.merge((recording.observed or {}).get(unit, periods.ALWAYS)) for unit in recording.units.index
    ]
    seen = [periods.containing(spans, starts, stops) >= 0 for spans in observed]
    for trial, labels in enumerate(recording.trials.to_dict("records")):
        segment = neo.Segment(index=trial)
        segment.annotations.update(labels)
        times = {name: labels[f"{name}_time"] for name in recording.events}
        times = {
            name: time for name, time in times.items() if isinstance(time, float | int) and not np.isnan(time)
        }
        segment.events.append(neo.Event(list(times.values()), labels=list(times), units="s"))
        for group, train, whole in zip(groups, trains, seen, strict=True):
            if whole[trial]:
                first, last = np.searchsorted(train, [starts[trial], stops[trial]])
                cut = neo.SpikeTrain(
                    np.array(train[first:last]), stops[trial], "s", t_start=starts[trial], name=group.name
                )
                segment.spiketrains.append(cut)
                group.add(cut)
        block.segments.append(segment)
    return block


def _as_metadata(table: pd.DataFrame, reserved: tuple[str, ...]) -> pd.DataFrame:
    return table.rename(columns=lambda name: f"source_{name}" if name in reserved else str(name))


def _optional(package: str) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise NeuroplanError(f"this export needs {package}: pip install {package}") from error
