"""Replay recorded trials to an inference circuit, as scripted games."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Circuit
from neuroplan.errors import NeuroplanError
from neuroplan.protocol.history import require_column, since_onset
from neuroplan.protocol.planning_table import step_suffix
from neuroplan.protocol.simulate import simulate
from neuroplan.recording.recording import Recording
from neuroplan.tasks.game import Game
from neuroplan.tasks.games import variable_reward_conditions

_TOLERATED_SECONDS = 0.05


def replay_game(circuit: Circuit, game: Game, session: Recording, **options: Any) -> Recording:
    """A game's steps keep their own lengths, so the session's events must be as far apart as the game's."""
    trials = session.trials
    runs = trials["run"].nunique() if session.metadata.get("simulated") and "run" in trials else 1
    run = simulate(circuit, len(trials) // runs, runs=runs, conditions=_histories(game, trials), **options)
    events = [name for name in run.events if name not in ("start", "stop")]
    for event in events:
        theirs, ours = since_onset(session, event), since_onset(run, event)
        for row in np.flatnonzero(np.abs(theirs - ours) > _TOLERATED_SECONDS)[:1]:
            raise NeuroplanError(
                f"{event}_time on trial {row} is {theirs[row]:.2f} s after the onset, but in {game.name!r} it is "
                f"{ours[row]:.2f} s; the game's `staging` sets how long each observation lasts"
            )
    onsets = run.event_times("onset")
    columns = {
        name: onsets + since_onset(session, name.removesuffix("_time"))
        if name.endswith("_time")
        else trials[name]
        for name in map(str, trials.columns.difference(run.trials.columns, sort=False))
    }
    return replace(run, trials=run.trials.assign(**columns))


def _histories(game: Game, trials: pd.DataFrame) -> pd.DataFrame:
    if "observation" not in trials and game.staging.arrivals:
        return variable_reward_conditions(trials)
    require_column(trials, "observation", f"what was seen on each step of {game.name!r}")

    def by_step(column: str) -> list[tuple[str, ...] | None]:
        steps = trials.reindex(columns=[column + step_suffix(step) for step in range(game.steps)])
        return [tuple(filter(pd.notna, row)) or None for row in steps.to_numpy(object).tolist()]

    return pd.DataFrame({"observations": by_step("observation"), "actions": by_step("choice")})
