"""Settle on the paradigm of a comparison: the one given, declared or recognised, with the user's changes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from neuroplan.errors import NeuroplanError, require_name
from neuroplan.paradigms import registry
from neuroplan.paradigms.classes import with_scheme
from neuroplan.paradigms.paradigm import Paradigm, named_columns, numbers
from neuroplan.recording import Recording
from neuroplan.stats.sessions import Window, stored_bins, usual_window


def choose_paradigm(
    recording: Recording, given: str | Paradigm | None, changes: Mapping[str, Any]
) -> tuple[Paradigm, str]:
    """The paradigm, and where it came from, in words. `changes` are `compare`'s arguments by name."""
    changes = dict(changes)
    scheme = changes.pop("scheme")
    paradigm = registry.paradigm_of(recording) if given is None else registry.named(given)
    source = (
        "as given"
        if given
        else "as declared"
        if registry.declared(recording)
        else "recognised by its columns"
    )
    if paradigm is None:
        paradigm, source = _from_columns(recording, changes["types"] or changes["variables"]), "as given"
    if scheme is not None:
        if changes["variables"] is not None:
            raise NeuroplanError("compare: a scheme has variables of its own; give `scheme` or `variables`")
        other = with_scheme(scheme)
        paradigm = replace(paradigm, variables=other.variables, regressors=None, scheme=other.scheme)
    if recording.binned is not None:
        # Aligned data have no other events for a regressor to start at.
        paradigm, changes = replace(paradigm, regressors=None), _on_stored_bins(recording, paradigm, changes)
    paradigm = paradigm.amended(**changes)
    return replace(paradigm, later_windows=_separate_windows(recording, paradigm)), source


def _separate_windows(recording: Recording, paradigm: Paradigm) -> dict[str, Window]:
    """The later windows whose events the recording has, less any start that a usual trial spends in an earlier one."""
    kept, end, events = {}, paradigm.window[1], recording.events
    for event, (start, stop) in paradigm.later_windows.items():
        usual = paradigm.usual_offset(recording, event) if event in events else np.nan
        if np.isfinite(usual):
            start += max(round((end - usual - start) / paradigm.bin), 0) * paradigm.bin
            if stop - start > paradigm.bin - 1e-9:
                kept[event], end = (round(start, 9), stop), usual + stop
    return kept


def _on_stored_bins(recording: Recording, paradigm: Paradigm, changes: dict[str, Any]) -> dict[str, Any]:
    """Fill in what the user left open so that it fits the recording's bins."""
    event = changes["event"] or (
        paradigm.event if paradigm.event in recording.events else recording.events[0]
    )
    require_name("event", event.removesuffix("_time"), recording.events, "compare")
    bins, is_usual = stored_bins(recording, event), event == paradigm.event and paradigm.name != "custom"
    window = changes["window"] or usual_window(
        recording, event, paradigm.window if is_usual else (-np.inf, np.inf)
    )
    widths = np.diff(bins[(bins.mean(axis=1) > window[0]) & (bins.mean(axis=1) < window[1])])
    length = window[1] - window[0]
    even = len(widths) and np.allclose(widths, length / len(widths))
    width = length / len(widths) * max(round(paradigm.bin * len(widths) / length), 1) if even else length
    phases = {name: usual_window(recording, event, each) for name, each in paradigm.phases.items()}
    fitting = all(
        window[0] <= start and stop <= window[1] and stop - start > width - 1e-9
        for start, stop in phases.values()
    )
    own = {
        "event": event,
        "window": window,
        "bin": min(width, length),
        "phases": phases if fitting else {"response": window},
    }
    return changes | {name: value for name, value in own.items() if changes[name] is None}


def _from_columns(recording: Recording, columns: Any) -> Paradigm:
    if columns is None:
        known = ", ".join(repr(name) for name in recording.trials if not str(name).endswith("_time"))
        raise NeuroplanError(
            "compare: these trials are not those of a known paradigm, so name the columns that make a "
            f"trial type with `types`; there are {known or 'none but times'}"
        )
    return Paradigm(name="custom", types=named_columns(columns), variables=numbers(columns, "types"))
