"""What an analysis looks at: events and windows, trial types, task variables, classes and rivals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.circuit.cells import CellVariety
from neuroplan.errors import NeuroplanError
from neuroplan.recording import Recording
from neuroplan.recording.binning import window_edges

from .arrays import Codes, Floats, group_moments
from .cells.classes import Scheme
from .sessions import Window

FromTrials = Callable[[pd.DataFrame, str], pd.DataFrame]
"""From a table of trials, and a name for it in messages, to a table with a row for each trial."""

_MOST_LEVELS = 15
_MOST_BINS = 200
_MOST_TYPES = 300


@dataclass(frozen=True, kw_only=True)
class Design:
    """The layout of a comparison.

    Attributes:
        name: What results call it.
        types: The columns whose combinations are the trial types.
        variables: The quantities that cells may encode. They give the classes and the rival "task variables".
        regressors: A fuller table for that rival, if the variables would not do it justice. Its columns may
            be named (event, name), to say when each becomes known. The noise ceiling is what the types, the
            variables and the regressors explain together.
        scheme: How units are sorted into classes.
        event: What the trials are aligned to.
        window: The seconds around it that are scored.
        later_windows: More events, each with the seconds around it that are scored.
        bin: The width of a bin, in seconds.
        phases: Named parts of the window. Rates and Fano factors are measured over their whole span.
        rivals: More models by name, as `compare` takes them.
        cells: The latencies, adaptation and mixing that every model's fit to a cell may use.
        shade_by: The column of the types whose values figures draw from light to dark.
        split_by: The column of the types whose values figures set apart.
    """

    name: str
    types: FromTrials
    variables: FromTrials
    regressors: FromTrials | None = None
    scheme: Scheme = field(default_factory=Scheme)
    event: str = "onset"
    window: Window = (-0.2, 1.2)
    later_windows: Mapping[str, Window] = field(default_factory=dict)
    bin: float = 0.1
    phases: Mapping[str, Window] = field(default_factory=lambda: {"response": (0.1, 0.6)})
    rivals: Mapping[str, Any] = field(default_factory=dict)
    cells: CellVariety = field(default_factory=CellVariety)
    shade_by: str | None = None
    split_by: str | None = None

    def __post_init__(self) -> None:
        if len(self.times) > _MOST_BINS:
            raise NeuroplanError(f"compare: {len(self.times):,} bins are over the limit of {_MOST_BINS}")
        if not self.phases:
            raise NeuroplanError("compare: `phases` must name at least one window")
        for name, phase in self.phases.items():
            if not self.bins_in(tuple(window_edges(phase))).any():
                raise NeuroplanError(
                    f"compare: phase {name!r} {phase} holds no bin of the window {self.window}"
                )

    @property
    def windows(self) -> dict[str, Window]:
        """All that is scored, by event."""
        return {self.event: self.window, **self.later_windows}

    @cached_property
    def bins(self) -> dict[str, Floats]:
        """The centres of the bins around each event."""
        edges = {event: window_edges(window, self.bin) for event, window in self.windows.items()}
        return {event: np.round(each[:-1] + self.bin / 2, 9) for event, each in edges.items()}

    @property
    def times(self) -> Floats:
        """The centres of all bins, one window after another, each timed from its own event."""
        return np.concatenate(list(self.bins.values()))

    @property
    def events(self) -> NDArray[np.str_]:
        """The event of each bin."""
        return np.repeat(list(self.bins), [len(each) for each in self.bins.values()])

    def offsets(self, recording: Recording, event: str) -> Floats:
        """Seconds from the design's event to this one, by trial. "start" comes before everything."""
        if event in (self.event, "start"):
            return np.full(len(recording.trials), -np.inf if event == "start" else 0.0)
        return recording.event_times(event) - recording.event_times(self.event)

    def usual_offset(self, recording: Recording, event: str) -> float:
        """The median of those, or NaN if the event never came."""
        return float(pd.Series(self.offsets(recording, event)).median())

    @property
    def span(self) -> Window:
        """From the start of the first phase to the end of the last."""
        starts, stops = zip(*self.phases.values(), strict=True)
        return min(starts), max(stops)

    def display_bin(self, recording: Recording) -> float:
        """The bin of time courses, which are means over many units and so can be finer."""
        return self.bin if len(self.times) == 1 or recording.binned is not None else min(self.bin, 0.05)

    def bins_in(self, window: Window) -> NDArray[np.bool_]:
        """Which bins have their centre in `window`, around the design's event."""
        return np.asarray((self.events == self.event) & (self.times >= window[0]) & (self.times < window[1]))


@dataclass(frozen=True)
class TypedSession:
    """A session whose trials are sorted into types: `codes` index `names`, or are −1."""

    name: str
    recording: Recording
    names: pd.Index
    codes: Codes
    design: Design

    @classmethod
    def of(cls, name: str, recording: Recording, design: Design) -> TypedSession:
        codes, names = pd.factorize(_trial_types(design.types(recording.trials, name)), sort=True)
        if len(names) > _MOST_TYPES:
            raise NeuroplanError(
                f"{name}: {len(names):,} trial types are over the limit of {_MOST_TYPES}; name fewer `types`"
            )
        return cls(name, recording, pd.Index(names), codes, design)

    @cached_property
    def variables(self) -> pd.DataFrame:
        return self.design.variables(self.recording.trials, self.name)

    @cached_property
    def regressors(self) -> pd.DataFrame:
        """The design's, or else its variables."""
        own = self.design.regressors
        return own(self.recording.trials, self.name) if own else self.variables

    def only(self, names: pd.Index) -> TypedSession:
        """Without the types that are not in `names`."""
        kept = self.names[self.names.isin(names)]
        return replace(self, names=kept, codes=np.append(kept.get_indexer(self.names), -1)[self.codes])

    def means(self, values: Floats) -> Floats:
        """(type, …) from (trial, …); NaN where a type has no values."""
        return group_moments(self.codes, values, len(self.names)).means


def _trial_types(table: pd.DataFrame) -> NDArray[np.object_]:
    """A name for each trial's type, such as "size 3, side left"; missing if any part is."""
    complete, names = table.notna().to_numpy().all(axis=1), np.full(len(table), None)
    parts = [_levels(values) for _, values in (table if complete.all() else table[complete]).items()]
    names[complete] = list(map(", ".join, zip(*parts, strict=True)))
    return names


def _levels(values: pd.Series) -> list[str]:
    """Values as text, after their column's name. A quantity with many values is cut into thirds."""
    codes, levels = values.infer_objects().factorize()
    is_quantity = pd.api.types.is_any_real_numeric_dtype(levels)
    if is_quantity and len(levels) > max(_MOST_LEVELS, len(values) / 8):
        return _levels(thirds(values))
    texts = [f"{values.name} {each:.6g}" if is_quantity else f"{values.name} {each}" for each in levels]
    return [texts[code] for code in codes.tolist()]


def thirds(values: pd.Series) -> pd.Series:
    """Each value as "low", "middle" or "high"."""
    cut = pd.cut(values.rank(pct=True), [0, 1 / 3, 2 / 3, 1], labels=["low", "middle", "high"])
    return cut.astype(object)
