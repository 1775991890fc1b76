"""The built-in paradigms, and the one place that finds out which a recording is of."""

from collections.abc import Mapping
from types import MappingProxyType

from neuroplan.errors import require_name
from neuroplan.recording import Recording

from .conditioning import CONDITIONING
from .juice import JUICE_CHOICE, SEQUENTIAL_OFFERS
from .learning import LEARNING, SHOWN_VALUES
from .paradigm import Paradigm
from .sequence import SEQUENCE
from .two_step import TWO_STEP

PARADIGMS: Mapping[str, Paradigm] = MappingProxyType(
    {
        each.name: each
        for each in (
            SEQUENTIAL_OFFERS,
            JUICE_CHOICE,
            CONDITIONING,
            SHOWN_VALUES,
            TWO_STEP,
            LEARNING,
            SEQUENCE,
        )
    }
)
"""In the order in which they are tried on a table that declares none."""


def named(paradigm: str | Paradigm) -> Paradigm:
    """A built-in paradigm by its name, or the user's own as it is."""
    if isinstance(paradigm, Paradigm):
        return paradigm
    require_name("paradigm", paradigm, PARADIGMS)
    return PARADIGMS[paradigm]


def declared(recording: Recording) -> str | None:
    """The paradigm that the recording's data set or task names, if either does."""
    task = recording.metadata.get("task")
    return recording.metadata.get("paradigm") or (task.get("paradigm") if isinstance(task, Mapping) else None)


def paradigm_of(recording: Recording) -> Paradigm | None:
    """The paradigm that is declared, or else the first that recognises the trials' columns."""
    if name := declared(recording):
        return named(name)
    return next((each for each in PARADIGMS.values() if each.recognises(recording.trials)), None)
