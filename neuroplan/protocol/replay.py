"""`replay`: run a circuit on the very trials that an animal saw."""

import re
from collections.abc import Iterable
from dataclasses import replace
from secrets import randbits
from typing import Any, overload

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Circuit
from neuroplan.engines.base import Engine
from neuroplan.errors import NeuroplanError, require_columns, require_count, require_number, require_type
from neuroplan.protocol.settings import Record, Replay
from neuroplan.protocol.simulate import simulate
from neuroplan.recording.events import LIMITS
from neuroplan.recording.recording import Recording

_FORCED = re.compile(r"forced(_\d+)?")
_OWN_TIME = ("threshold", "deadline", "duration", "iterations")
SET_BY_THE_TRIALS = ("trials", "runs", "conditions", *_OWN_TIME)


@overload
def replay(circuit: Circuit, recordings: Recording, **options: Any) -> Recording: ...
@overload
def replay(circuit: Circuit, recordings: Iterable[Recording], **options: Any) -> list[Recording]: ...
def replay(
    circuit: Circuit,
    recordings: Recording | Iterable[Recording],
    *,
    engine: str | type[Engine] = "spiking",
    seed: int | None = None,
    hindsight: bool = True,
    own_choices: bool = True,
    until: float | None = None,
    **options: Any,
) -> Recording | list[Recording]:
    """Run a circuit on recorded trials, with the animal's event times, choices and outcomes.

    The circuit plans freely until the moment at which the animal chose, and is then told that choice. It
    learns of an outcome or a reward only when the animal did, and a learner learns from the animal's history.

    Args:
        recordings: one session, or several. Each is a fresh agent, and the nth has the seed `seed + n`. A learner
            also starts afresh wherever a column `subject`, `session`, `run`, `day` or `date` changes.
        hindsight: in a choice between two offers, draw each trial's offer noise given the animal's choice.
        own_choices: False leaves out the `model_` columns, which with hindsight take a second run.
        until: simulate only so many seconds after each onset.
        options: as for `simulate`, such as `record`, `interventions`, `noise`, `timing` and `workers`. With a
            `threshold` the circuit decides in its own time, which `model_rt` gives, before it is told the
            animal's choice. The recorded times are then left out.

    Returns:
        For each session a recording with the same trials and columns, whose events lie as far from the onset.
        `model_choice` is the action that led when the animal chose, and `model_share` is the share of the policy's
        activity that was then for the animal's action. Neither has any hindsight. For the probability of a
        choice, see `fit`.
    """
    require_type("replay", circuit, Circuit)
    own_time = options.get("threshold") is not None
    settled = [name for name in options if name in SET_BY_THE_TRIALS and not (own_time and name in _OWN_TIME)]
    if settled:
        raise NeuroplanError(f"replay takes no {settled[0]!r}: the recorded trials settle it")
    single = not isinstance(recordings, Iterable) or isinstance(recordings, str | pd.DataFrame)
    sessions: list[Any] = [recordings] if single else list(recordings)  # type: ignore[arg-type]
    seed = randbits(32) if seed is None else require_count("seed", seed, least=0)
    until = np.inf if until is None else require_number("until", until, above=0)
    replays = []
    for number, session in enumerate(sessions):
        if not isinstance(session, Recording):
            raise NeuroplanError(
                f"replay takes a Recording or a list of them, not {type(session).__name__}; "
                "Recording.from_tables makes one from a table of trials"
            )
        kept = {key: session.metadata[key] for key in ("session", "subject") if key in session.metadata}
        try:
            given = Replay(*_history(session, own_time), own_time, hindsight and not own_time, until)
            settings: dict[str, Any] = options | {"engine": engine, "seed": seed + number}
            run = simulate(circuit, len(session.trials), conditions=given, **settings)
            trials = run.trials
            if not own_choices:
                trials = trials.drop(columns=_model_columns(trials))
            elif run.metadata["protocol"].get("hindsight"):
                trials = trials.assign(**_blind_choices(circuit, given, settings, len(trials)))
        except NeuroplanError as error:
            raise NeuroplanError(f"replay of session {kept.get('session', number + 1)!r}: {error}") from None
        replays.append(replace(run, trials=trials, metadata={**run.metadata, **kept, "replayed": True}))
    return replays[0] if single else replays


def _history(session: Recording, own_time: bool) -> tuple[pd.DataFrame, list[str]]:
    """The trials, with events in seconds from the onset and forced steps as `options`; and those events."""
    timed = session.event_columns
    trials = session.trials.drop(columns=timed)
    events = [name.removesuffix("_time") for name in timed if name not in LIMITS and not own_time]
    columns = {}
    if events:
        require_columns(
            session.trials, ["onset_time"], f"the trials need the time from which {events[0]}_time counts"
        )
        times = {name: session.event_times(name) for name in {"onset", *events}}
        columns = {f"{name}_time": times[name] - times["onset"] for name in events}
    # In a simulated table, `forced` means that a deadline ended the choice.
    for flag in () if session.metadata.get("simulated") else filter(_FORCED.fullmatch, map(str, trials)):
        choice, options = (flag.replace("forced", name) for name in ("choice", "options"))
        if choice in trials and options not in trials:
            columns[options] = trials[choice].where(trials[flag].isin([True])).to_numpy()
    added = pd.DataFrame(columns, trials.index)
    return pd.concat([trials, added], axis=1), events


def _model_columns(trials: pd.DataFrame) -> list[str]:
    return [name for name in trials.columns if str(name).startswith("model_")]


def _blind_choices(circuit: Circuit, given: Replay, settings: dict[str, Any], trials: int) -> pd.DataFrame:
    """Offers that were drawn to suit the choice would give it away, so the circuit's own come from another run."""
    quiet: dict[str, Any] = settings | {"record": Record(neurons=0, bin=None), "progress": None}
    blind = simulate(circuit, trials, conditions=replace(given, hindsight=False), **quiet).trials
    return blind[_model_columns(blind)]
