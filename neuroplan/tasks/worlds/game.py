"""The world of a `Game`: the agent sees observations, and each step lasts a set time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.errors import NeuroplanError, require_columns
from neuroplan.tasks import conditions, game_history
from neuroplan.tasks.builtin.games import variable_reward_conditions
from neuroplan.tasks.game import Game, Indices
from neuroplan.tasks.staging import STEP_SECONDS
from neuroplan.tasks.timing import Timing
from neuroplan.tasks.worlds.base import Scene, Session, World, draw, named, numbered

_SCRIPTED = ["observations", "actions"]


class GameWorld(World):
    """The conditions `observations` and `actions` script a trial's history, and the game draws the rest."""

    def __init__(self, game: Game, session: Session) -> None:
        staging = game.staging
        self.game, self.steps, self.waits = game, game.steps, staging.waits
        self.states, self.actions, self.observations = game.states, game.actions, game.observations
        self.has_choices, self.pays = len(game.actions) > 1, bool(staging.rewards)
        self.pace = session.duration or dict.fromkeys(game.observations, STEP_SECONDS) | dict(staging.seconds)
        super().__init__(session, Timing(STEP_SECONDS) if staging.waits else Timing())
        self._read_scripts()
        self.table = self.table.drop(columns=_SCRIPTED, errors="ignore")
        self._transitions = game.transitions if game.learning else _without_idle_waits(game)
        sources = game.likelihood > 0
        # Each of these has a last entry for −1, where nothing is observed.
        self._only_source = np.append(np.where(sources.sum(axis=1) == 1, sources.argmax(axis=1), -1), -1)
        self._cues = named(
            pd.Index(staging.cues).get_indexer(pd.Index([*game.observations, None])), [*staging.cues.values()]
        )
        self._rewards = np.array([staging.rewards.get(name, np.nan) for name in game.observations] + [np.nan])
        self._is_outcome = np.append(np.isin(game.observations, [*staging.rewards, *staging.arrivals]), False)

    @property
    def inputs(self) -> list[str]:
        return [*_SCRIPTED, *super().inputs]

    def recorded_conditions(self, trials: pd.DataFrame) -> pd.DataFrame:
        if "observation" not in trials and self.game.staging.arrivals:
            return trials.assign(**variable_reward_conditions(trials))
        require_columns(
            trials, ["observation"], f"the trials need what was seen on each step of {self.game.name!r}"
        )

        def listed(column: str) -> pd.Series:
            steps = trials.reindex(columns=[numbered(column, step) for step in range(self.steps)])
            seen = [tuple(filter(pd.notna, row)) or None for row in steps.to_numpy(object).tolist()]
            return pd.Series(seen, trials.index, object)

        return trials.assign(observations=listed("observation"), actions=listed("choice"))

    def _read_scripts(self) -> None:
        cells = self.table.reindex(columns=_SCRIPTED).map(conditions.names_listed)
        of_trial, distinct = pd.Series(list(zip(cells.observations, cells.actions, strict=True))).factorize()
        scripts = np.full((2, len(distinct), self.steps + 1), -1)
        fitting = np.ones((len(distinct), len(self.game.policies)), np.bool_)
        for number, history in enumerate(distinct):
            try:
                seen, taken = game_history.checked_history(self.game, *history)
            except NeuroplanError as error:
                raise NeuroplanError(f"conditions: row {np.argmax(of_trial == number)}: {error}") from None
            for rows, given in zip(scripts, (seen, taken), strict=True):
                if given is not None:
                    rows[number, : len(given)] = given
            if seen is not None:
                fitting[number] = game_history.explaining_policies(self.game, seen)
        self._script_of, (self._to_see, self._to_take), self._fitting = of_trial, scripts, fitting

    def fitting_policies(self, trials: Indices) -> NDArray[np.bool_]:
        """(trial, policy): those under which the scripted observations can happen."""
        return np.asarray(self._fitting[self._script_of[trials]])

    def unused_delays(self) -> dict[str, str]:
        staging = self.game.staging
        unused = {
            "second_offer": "a game has no offers",
            "response_window": "a game's action is read at the end of its step; `duration` sets that",
        }
        if staging.waits:
            unused["go"] = "this game begins with a wait, and not with options"
        if staging.cues or staging.waits:
            unused["cue"] = "this game's cues are observations, which its `staging` times"
        if staging.rewards:
            unused["reveal"] = "this game's rewards are observations, which its `staging` times"
        return unused

    def start(self, trials: Indices) -> Scene:
        return self._scene(0, trials, draw(self.game.start, self.uniform("start")[trials]))

    def taken(self, scene: Scene, chosen: Indices) -> Indices:
        given = self._to_take[self._script_of[scene.trials], scene.step]
        return np.where(given >= 0, given, chosen)

    def move(self, scene: Scene, actions: Indices) -> Scene:
        chances = self._transitions[scene.step][actions, :, scene.states]
        drawn = draw(chances, self.uniform("move", scene.step)[scene.trials])
        scripted = self._to_see[self._script_of[scene.trials], 0] >= 0
        return self._scene(scene.step + 1, scene.trials, np.where(scripted, scene.states, drawn))

    def _scene(self, step: int, trials: Indices, states: Indices) -> Scene:
        script, staging = self._to_see[self._script_of[trials]], self.game.staging
        scripted = script[:, 0] >= 0
        drawn = draw(self.game.likelihood.T[states], self.uniform("observation", step)[trials])
        observed = np.where(scripted, script[:, step], drawn if step < self.steps else -1)
        seen = observed >= 0
        states = np.where(scripted & seen, self._only_source[observed], states)
        over = ~seen | np.isfinite(self._rewards[observed])
        columns: dict[str, NDArray[Any]] = {}
        events = {"outcome": self._is_outcome[observed]}
        if seen.any():
            columns[numbered("state", step)] = named(np.where(seen, states, -1), self.states)
            columns[numbered("observation", step)] = named(observed, self.observations)
            events |= {numbered("state", step): seen} if step else {}
        if staging.cues:
            columns["cue"], events["cue"] = self._cues[observed], pd.notna(self._cues[observed])
        options = np.ones((len(trials), len(self.actions)), np.bool_)
        rewards = np.where(over, self._rewards[observed], 0)
        return self.restricted(Scene(step, trials, states, observed, options, rewards, over, columns, events))

    def columns(self, steps: int) -> list[str]:
        choice = ["choice{}", "choice{}_time", "rt{}"] * self.has_choices
        by_step = [
            column.format(numbered("", step))
            for step in range(steps)
            for column in ("state{}", *["state{}_time"] * bool(step), "observation{}", *choice)
        ]
        staged = ["cue", "cue_time"] * bool(self.game.staging.cues) + ["reward"] * self.pays
        return ["onset_time", *by_step, "outcome", "decided", "outcome_time", *staged]

    def values_of(self, column: str) -> Sequence[str] | None:
        return list(self.game.staging.cues.values()) if column == "cue" else super().values_of(column)

    def summarise(self, played: pd.DataFrame) -> pd.DataFrame:
        return played.assign(cued=played.cue.notna()) if self.game.staging.cues else played


def _without_idle_waits(game: Game) -> NDArray[np.float64]:
    """The agent still expects them, so that a cue is news; but they would fill most of the recording."""
    is_idle = game.likelihood[np.isin(game.observations, game.staging.idle)].any(axis=0)
    if not is_idle.any():
        return game.transitions
    moves = game.transitions.copy()
    eventful = moves[0] * ~np.reshape(is_idle, (-1, 1))
    np.copyto(moves[0], eventful, where=eventful.any(axis=1, keepdims=True))
    return moves
