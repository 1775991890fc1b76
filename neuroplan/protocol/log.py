"""The table of a run's trials, filled in as things happen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from neuroplan.circuit.form import Indices
from neuroplan.errors import unknown_name
from neuroplan.recording.recording import Recording
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.base import World, numbered
from neuroplan.tasks.worlds.timeline import Timeline


class Log:
    """Threads share one, each writing to its own trials. Times are seconds from the start of the trial."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.values: dict[str, NDArray[Any]] = {}
        self.events: dict[str, Floats] = {}
        """An event is entered as soon as its time is known, which may be before it comes."""

    def open(self, timeline: Timeline, recorded_events: Sequence[str], tick: float) -> None:
        """Enter what is known before the first trial."""
        world, every, onset = timeline.world, np.arange(self.size), round(timeline.onset / tick) * tick
        self.schedule("onset", every, onset)
        for event in recorded_events:
            self.schedule(event, every, onset + world.table[f"{event}_time"].to_numpy())
        self.note(every, **{flag: False for flag in ("decided", "forced") if flag in world.columns(1)})

    def note(self, trials: Indices, **values: ArrayLike) -> None:
        """Enter numbers, names or flags for these trials. A name never gives way to a missing one."""
        for name, given in values.items():
            array = np.asarray(given)
            if name not in self.values:
                blank = {"b": False, "O": None, "U": None}.get(array.dtype.kind, np.nan)
                self.values.setdefault(name, np.full(self.size, blank))
            column = self.values[name]
            column[trials] = (
                np.where(pd.isna(array), column[trials], array) if array.dtype == object else array
            )

    def schedule(self, event: str, trials: Indices, times: Floats | float) -> None:
        """Enter an event's time, unless it has one."""
        if event not in self.events:
            self.events.setdefault(event, np.full(self.size, np.nan))
        column = self.events[event]
        column[trials] = np.where(np.isnan(column[trials]), times, column[trials])

    def _steps_reached(self, world: World) -> int:
        return max(1, sum(numbered("state", step) in self.values for step in range(world.steps)))

    def event_names(self, world: World) -> list[str]:
        """Those that happened, and those that the world always has a column for."""
        columns = world.columns(self._steps_reached(world))
        usual = [name.removesuffix("_time") for name in columns if name.endswith("_time")]
        return [*usual, *sorted(set(self.events) - set(usual))]

    def table(self, world: World, starts: Floats) -> pd.DataFrame:
        """The conditions, the world's columns in their order, and then the others. Trials begin at `starts`."""
        found = self.values | {f"{event}_time": starts + times for event, times in self.events.items()}
        order = world.columns(self._steps_reached(world))
        order += sorted(set(found) - set(order), key=lambda name: (name.partition("_")[0], len(name), name))
        blanks = {
            name: np.nan if world.values_of(name) is None or name.endswith("_time") else None
            for name in order
        }
        columns = {name: found[name] if name in found else np.full(self.size, blanks[name]) for name in order}
        played, given = world.summarise(pd.DataFrame(columns)), world.table
        if world.recorded:
            # What the animal did stands as it was recorded.
            own = [name for name in world.columns(world.steps) if not name.endswith("_time")]
            unknown = [name for name in own if name.startswith(("rt", "forced"))]
            played = played.drop(columns=[*given.columns.intersection(own), *unknown], errors="ignore")
        return pd.concat([given.drop(columns=played.columns, errors="ignore"), played], axis=1)


def by_step(recording: Recording, column: str) -> xr.DataArray:
    """(trial, step): a column of the trials and its later steps, such as `precision`, `precision_2`, …"""
    names: list[str] = []
    while (name := numbered(column, len(names))) in recording.trials:
        names.append(name)
    if not names:
        raise unknown_name("column", column, recording.trials.columns, "trials")
    coords = [("trial", recording.trials.index), ("step", np.arange(len(names)))]
    return xr.DataArray(recording.trials[names].to_numpy(), coords, name=column)
