"""Settle on the paradigm of a comparison: the one given, declared or recognised, with the user's changes."""

from dataclasses import replace
from typing import Any

from neuroplan.errors import NeuroplanError
from neuroplan.paradigms import registry
from neuroplan.paradigms.classes import with_scheme
from neuroplan.paradigms.paradigm import Paradigm, named_columns, numbers
from neuroplan.recording import Recording
from neuroplan.stats.sessions import usual_window


def choose_paradigm(
    recording: Recording, given: str | Paradigm | None, *, scheme: str | None, **changes: Any
) -> tuple[Paradigm, str]:
    """The paradigm, and where it came from, in words. `changes` are those of `Paradigm.amended`."""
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
        paradigm = replace(paradigm, variables=other.variables, scheme=other.scheme)
    if recording.binned is not None:
        only = changes["window"] or usual_window(recording, changes["event"] or paradigm.event)
        changes |= {"window": only, "bin": only[1] - only[0], "phases": {"response": only}}
    return paradigm.amended(**changes), source


def _from_columns(recording: Recording, columns: Any) -> Paradigm:
    if columns is None:
        known = ", ".join(repr(name) for name in recording.trials if not str(name).endswith("_time"))
        raise NeuroplanError(
            "compare: these trials are not those of a known paradigm, so name the columns that make a "
            f"trial type with `types`; there are {known or 'none but times'}"
        )
    return Paradigm(name="custom", types=named_columns(columns), variables=numbers(columns, "types"))
