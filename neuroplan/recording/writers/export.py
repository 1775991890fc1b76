"""Recordings as pynapple's and Neo's objects."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...errors import NeuroplanError, optional_library
from .. import periods
from ..aligned import only_binned
from ..contents import Contents
from ..periods import Times
from ..signals import Signal, sampled_periods

# Neo's readers would take annotations of these names for an object's own attributes.
_NEO_NAMES = ("name", "description", "index", "file_origin", "objects")


def to_pynapple(recording: Contents) -> dict[str, Any]:
    """`trials`, `events`, `signals`, `spikes` and `units`.

    Each unit's `spikes` have its own periods of observation. A TsGroup has one time support, so `units`
    covers the time when all were observed, and is left out if there is none.
    """
    nap = optional_library("pynapple", "this export")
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
    events = {name: times[~np.isnan(times)] for name, times in _trial_events(recording).items()}
    events |= {name.removesuffix("_time"): times for name, times in recording.event_series.items()}
    exported = {
        "trials": nap.IntervalSet(starts, stops, metadata=table),
        "events": {name: nap.Ts(np.sort(times)) for name, times in events.items() if len(times)},
        "signals": {
            name: nap.Tsd(
                np.array(times), np.array(values), time_support=nap.IntervalSet(sampled_periods(times))
            )
            for name, (times, values) in recording.signals.items()
        },
    }
    rows = _neurons(recording)
    units = recording.units.iloc[rows]
    limits = np.r_[starts, stops, recording.spike_times]
    session = periods.merge([(limits.min(), limits.max())])
    gaps = periods.once_each(lambda each: periods.without(session, each), recording.periods_observed)
    gaps = {unit: gaps[unit] for unit in units.index}
    supports = periods.once_each(lambda each: nap.IntervalSet(periods.without(session, each)), gaps)
    exported["spikes"] = {
        unit: nap.Ts(np.array(recording.train(row)), time_support=supports[unit])
        for row, unit in zip(rows, units.index, strict=True)
    }
    shared = periods.without(session, periods.union(gaps))
    if len(units) and len(shared):
        exported["units"] = nap.TsGroup(
            dict(enumerate(exported["spikes"].values())),
            time_support=nap.IntervalSet(shared),
            metadata=_as_metadata(units.reset_index(), ("rate", "index")),
        )
    return exported


def to_neo(recording: Contents) -> Any:
    """A Block. A trial's Segment has a train for each neuron that was observed throughout it, and its signals."""
    neo = optional_library("neo", "this export")
    session = recording.metadata.get("session")
    block = neo.Block(name=None if session is None else str(session))
    groups = [neo.Group(name=name) for name in recording.units.index]
    for group, labels in zip(groups, recording.units.to_dict("records"), strict=True):
        group.annotations.update(_annotations(labels))
    block.groups.extend(groups)
    starts, stops = recording.event_times("start"), recording.event_times("stop")
    trains = {row: recording.train(row) for row in _neurons(recording)}
    observed = periods.once_each(periods.merge, recording.periods_observed)
    seen = periods.once_each(lambda each: periods.containing(each, starts, stops) >= 0, observed)
    events = _trial_events(recording)
    for trial, labels in enumerate(recording.trials.to_dict("records")):
        start, stop = starts[trial], stops[trial]
        segment = neo.Segment(index=trial)
        segment.annotations.update(_annotations(labels))
        happened = {name: times[trial] for name, times in events.items() if not np.isnan(times[trial])}
        segment.events.append(neo.Event(list(happened.values()), labels=list(happened), units="s"))
        for name, times in recording.event_series.items():
            if len(own := times[slice(*np.searchsorted(times, [start, stop]))]):
                segment.events.append(neo.Event(own, labels=[name] * len(own), units="s", name=name))
        for row, group in enumerate(groups):
            if row not in trains:
                _add_signal(neo, segment, group, recording.signals[group.name], start, stop)
            elif seen[group.name][trial]:
                own = np.array(trains[row][slice(*np.searchsorted(trains[row], [start, stop]))])
                segment.spiketrains.append(
                    cut := neo.SpikeTrain(own, stop, "s", t_start=start, name=group.name)
                )
                group.add(cut)
        block.segments.append(segment)
    return block


def _add_signal(neo: Any, segment: Any, group: Any, signal: Signal, start: float, stop: float) -> None:
    """The samples within a trial: an AnalogSignal if they are evenly spaced, and otherwise an irregular one."""
    second = optional_library("quantities", "this export").s
    inside = slice(*np.searchsorted(signal.times, [start, stop] - periods.slack(np.array([start, stop]))))
    times, values = np.array(signal.times[inside]), np.array(signal.values[inside])
    if not len(times):
        return
    interval = np.ptp(times) / max(len(times) - 1, 1)
    if interval and np.allclose(np.diff(times), interval, rtol=1e-3, atol=0):
        timing = {"t_start": times[0] * second, "sampling_period": interval * second}
        segment.analogsignals.append(
            cut := neo.AnalogSignal(values, "dimensionless", name=group.name, **timing)
        )
    else:
        cut = neo.IrregularlySampledSignal(times * second, values, "dimensionless", name=group.name)
        segment.irregularlysampledsignals.append(cut)
    group.add(cut)


def _neurons(recording: Contents) -> list[int]:
    """The rows of the units that spike."""
    if recording.binned is not None:
        raise only_binned(recording.binned)
    return list(np.flatnonzero(~recording.is_signal))


def _trial_events(recording: Contents) -> dict[str, Times]:
    return {name.removesuffix("_time"): recording.event_times(name) for name in recording.event_columns}


def _annotations(labels: Mapping[Any, Any]) -> dict[str, Any]:
    """What Neo's files can hold: missing labels are left out, and anything but a number or text becomes text."""
    present = {name: each for name, each in labels.items() if each is not None and each is not pd.NA}
    return {
        f"source_{name}" if name in _NEO_NAMES else str(name): each
        if isinstance(each, int | float | str)
        else str(each)
        for name, each in present.items()
    }


def _as_metadata(table: pd.DataFrame, reserved: tuple[str, ...]) -> pd.DataFrame:
    return table.rename(columns=lambda name: f"source_{name}" if name in reserved else str(name))
