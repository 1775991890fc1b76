"""On which trials, and when, each intervention acts."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Indices
from neuroplan.circuit.interventions import Intervention, listed
from neuroplan.errors import NeuroplanError, require_columns, require_name
from neuroplan.protocol.log import Log
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.base import Mask, numbered
from neuroplan.tasks.worlds.timeline import Timeline


class Trigger:
    """One intervention's window and conditions, read against the log of the trials."""

    def __init__(self, intervention: Intervention, timeline: Timeline, log: Log, column: str) -> None:
        """`column` will mark the trials on which it acted."""
        self.intervention, self.column, self._log, self._world = intervention, column, log, timeline.world
        self.event = (intervention.event or "onset").removesuffix("_time")
        whole = (0.0, np.inf) if intervention.event else (-np.inf, np.inf)
        self.window = intervention.window or whole
        happening = self._world.columns(self._world.steps)
        events = [name.removesuffix("_time") for name in happening if name.endswith("_time")]
        events += [numbered("go", step) for step in range(self._world.steps) if timeline.has("go", step)]
        events += ["cue"] * timeline.has("cue") + ["offer_2"] * self._world.has_second_offer
        require_name("event", self.event, ["start", *events, *log.events], intervention.kind)

        self._trials = self._chosen_trials()
        self._awaited: dict[str, list[Any]] = {}
        outcomes = [name for name in happening if not name.endswith("_time")]
        for name, wanted in (intervention.when or {}).items():
            self._add_condition(name, listed(wanted), outcomes)
        log.note(np.arange(log.size), **{column: False})

    def _chosen_trials(self) -> Mask:
        kind, given, world = self.intervention.kind, self.intervention.trials, self._world
        each_run = world.session.trials
        if given is None:
            return np.ones(world.size, dtype=np.bool_)
        if isinstance(given, float):
            return world.uniform(self.column) < given
        if isinstance(given, str):
            require_columns(world.table, [given], f"{kind}: trials")
            flags = world.table[given]
            if not flags.dropna().isin([0, 1]).all():
                raise NeuroplanError(
                    f"{kind}: trials: {given} must hold only true and false, or 1 and 0; use `when`"
                )
            return flags.isin([1]).to_numpy(np.bool_, copy=True)
        if given and isinstance(given[0], bool):
            if len(given) not in (each_run, world.size):
                raise NeuroplanError(
                    f"{kind}: the mask has {len(given)} entries, but there are {each_run} trials"
                )
            return np.resize(given, world.size)
        if given and max(given) >= each_run:
            raise NeuroplanError(f"{kind}: there is no trial {max(given)}; they run from 0 to {each_run - 1}")
        return np.isin(np.arange(world.size) % each_run, given)

    def _add_condition(self, name: str, wanted: list[Any], outcomes: Sequence[str]) -> None:
        world, place = self._world, f"{self.intervention.kind}: when"
        require_name("column", name, [*outcomes, *world.table], place)
        if name in outcomes:
            self._awaited[name], names = wanted, world.values_of(name)
        else:
            self._trials &= world.table[name].isin(wanted).to_numpy()
            names = (
                None
                if pd.api.types.is_numeric_dtype(world.table[name])
                else world.table[name].dropna().unique()
            )
        for value in wanted:
            if names is not None:
                require_name("value", value, names, f"{place}: {name}")
            elif isinstance(value, str):
                raise NeuroplanError(f"{place}: {name} holds numbers, not {value!r}")

    def span(self, trials: Indices, events: Floats) -> Floats:
        """(2, trial): its start and end, from what has happened so far. What is not yet known lies at infinity."""
        due = self._trials[trials]
        for name, wanted in self._awaited.items():
            due &= name in self._log.values and pd.Index(self._log.values[name][trials]).isin(wanted)
        first, end = (np.nan_to_num(edge + events, nan=np.inf, posinf=np.inf) for edge in self.window)
        return np.where(due, [first if self.window[0] > -np.inf else np.full(len(due), -np.inf), end], np.inf)

    def event_times(self, trials: Indices) -> Floats:
        if self.event in self._log.events:
            return self._log.events[self.event][trials]
        return np.full(len(trials), 0.0 if self.event == "start" else np.nan)

    def mark(self, trials: Indices) -> None:
        self._log.note(trials, **{self.column: True})


def triggers_for(interventions: Sequence[Intervention], timeline: Timeline, log: Log) -> list[Trigger]:
    """Their columns go by their kinds: `lesion`, `stimulate`, `stimulate_2` and so on."""
    triggers, taken = [], set(timeline.world.table)
    for each in interventions:
        column = next(name for n in count() if (name := numbered(each.kind.lower(), n)) not in taken)
        taken.add(column)
        triggers.append(Trigger(each, timeline, log, column))
    return triggers
