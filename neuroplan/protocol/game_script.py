"""A trial of the inference circuit: a whole game, with an observation and an action on each step.

Within a step the circuit does the inference. Between steps the script reads the beliefs off the pools, and
sets the next step's evidence, costs and remaining policies.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import log_softmax

from neuroplan.errors import NeuroplanError
from neuroplan.inference import active_model as model
from neuroplan.inference import active_world as world
from neuroplan.inference.active_learning import GameLearners
from neuroplan.models.planning.depth import POLICY_SYNAPSE
from neuroplan.protocol.batch import Batch
from neuroplan.protocol.game_table import scripted_histories, tabulate
from neuroplan.protocol.script import Arrays, Behaviour, Request, Script
from neuroplan.protocol.settings import FallingBound
from neuroplan.tasks.conditions import repeated
from neuroplan.tasks.game import Game, Indices
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import Timing
from neuroplan.tasks.staging import STEP_SECONDS

_LEAST_ACTIVITY = 0.05
"""Premotor pools quieter than this in all take no action."""


class GameScript(Script):
    def __init__(self, request: Request, game: Game) -> None:
        if (
            request.deadline is not None
            or request.utility_noise
            or request.threshold not in (None, FallingBound())
        ):
            raise NeuroplanError(
                "a game's actions are sampled at the end of each step, so it takes no threshold, deadline or "
                "utility_noise; duration sets the length of a step"
            )
        circuit, staging, total = request.circuit, game.staging, request.trials * request.runs
        self.game, self.settings, self.acting = game, circuit.parameters, request.threshold is not None
        given = pd.DataFrame(index=range(1)) if request.conditions is None else request.conditions
        self.table = repeated(given if len(given) == total else repeated(given, request.trials), total)
        self.histories = scripted_histories(game, self.table)
        self.draws = np.random.default_rng(request.seed).random((total, game.steps, 4))
        self.in_order = game.learning is not None
        self.world = game if self.in_order else _without_idle_waits(game)
        self.costs = self.costs_of(game)
        self.log_likelihood, self.takes = model.log_likelihood(game), model.policy_actions(game)
        sources = game.likelihood > 0
        self.only_source = np.where(sources.sum(axis=1) == 1, sources.argmax(axis=1), -1)

        seconds = [staging.seconds.get(name, STEP_SECONDS) for name in game.observations]
        self.seconds = np.array(seconds if request.duration is None else [request.duration] * len(seconds))
        self.ends = np.isin(game.observations, list(staging.rewards))
        self.onset = (request.timing or Timing(STEP_SECONDS if staging.waits else Timing.baseline)).baseline
        self.steps = game.steps if self.acting else 1
        # Each step is rounded to the engine's tick, so leave room for that.
        spare = POLICY_SYNAPSE * (0.01 if request.continuous else 1)
        self.longest = self.typical = self.onset + spare + self.steps * (self.seconds.max() + spare)
        self.rest_slots = circuit.slot_defaults
        self.parameters = {"duration": request.duration, "baseline": self.onset}
        if not self.acting:
            self.parameters["threshold"] = None

        self.pools = {
            label: circuit.find(label)["index"].to_numpy()[None]
            for label in ("state", "action", "dopamine release")
        }
        self.precision_per_release = self.settings["resting_precision"] / self.settings["resting_release"]

    def costs_of(self, game: Game) -> Floats:
        """(step, policy, state), on the scale of the cost pools."""
        values = model.policy_values(game, entropy=self.settings["entropy"])
        return np.asarray(-values / self.settings["largest_cost"])

    def new_memory(self, runs: int) -> GameLearners | None:
        game = self.game
        if game.learning is None or game.first_beliefs is None:
            return None
        return GameLearners(game, game.learning, game.first_beliefs, runs)

    def play(self, batch: Batch, memory: Any) -> Arrays:
        return _Trial(self, batch, memory).play()

    def tabulate(self, played: Arrays) -> Behaviour:
        return tabulate(self.game, self.table, played)


def _without_idle_waits(game: Game) -> Game:
    """The agent still expects them, so that a cue is news; but they would fill most of the recording."""
    is_idle = game.likelihood[np.isin(game.observations, game.staging.idle)].any(axis=0)
    if not is_idle.any():
        return game
    moves = game.transitions.copy()
    eventful = moves[0] * ~np.reshape(is_idle, (-1, 1))
    totals = eventful.sum(axis=1, keepdims=True)
    np.divide(eventful, totals, out=moves[0], where=totals > 0)
    return game.with_transitions(moves)


class _Trial:
    """One game, on every row of a batch. A row is `live` while its game goes on."""

    def __init__(self, script: GameScript, batch: Batch, learners: GameLearners | None) -> None:
        self.script, self.batch, self.learners, self.game = script, batch, learners, script.game
        game, rows, histories = script.game, len(batch), script.histories
        history = histories.of_trial[batch.trials]
        self.to_see, self.to_take, self.fitting = (each[history] for each in histories[:3])
        self.scripted = self.to_see[:, 0] >= 0
        self.for_start, self.for_observation, self.for_action, self.for_next = script.draws[batch.trials].T
        self.believed = learners.believed() if learners else None
        self.costs = np.array([*map(script.costs_of, self.believed)]) if self.believed else script.costs[None]
        self.costs_now = self.costs[:, 0]
        self.live = np.ones(rows, np.bool_)
        self.allowed = np.ones((rows, len(game.policies)), np.bool_)
        self.beliefs = np.tile(game.prior, (rows, 1))
        self.log: Arrays = {
            **{name: np.full((rows, game.steps), -1) for name in ("state", "observation", "choice")},
            **{name: np.full((rows, game.steps), np.nan) for name in ("shown", "choice_time", "precision")},
            "action_beliefs": np.full((rows, game.steps, len(game.actions)), np.nan),
            "onset_time": np.full(rows, batch.rig.onset_tick * batch.rig.engine.tick),
            "outcome": np.full(rows, -1),
            "decided": np.full(rows, script.acting),
        }

    def play(self) -> Arrays:
        script, game, batch, log = self.script, self.game, self.batch, self.log
        batch.run_until(0 if game.staging.waits else script.onset)
        state, action = world.draw_start(game, self.for_start[0]), np.zeros(len(batch), np.intp)
        for step in range(script.steps):
            drawn = world.draw_observation(game, state, self.for_observation[step])
            observation = np.where(self.scripted, self.to_see[:, step], drawn)
            self.live &= observation >= 0
            if not self.live.any():
                break
            known = np.where(self.scripted, script.only_source[observation], state)
            self._note(step, state=known, observation=observation, shown=batch.now)
            self._show(step, observation, action)
            self._settle(step, observation, action)
            if not script.acting:
                break
            log["outcome"][self.live] = known[self.live]
            self.live &= ~script.ends[observation]
            action = self._act(step)
            state = world.draw_next_state(script.world, step, state, action, self.for_next[step])
            log["outcome"] = np.where(self.live & ~self.scripted, state, log["outcome"])
        log["outcome"][~log["decided"]] = -1
        if self.learners:
            self.learners.forget()
        return log | {"end_time": batch.now}

    def _note(self, step: int, **values: NDArray[Any]) -> None:
        for name, value in values.items():
            self.log[name][self.live, step] = value[self.live]

    def _show(self, step: int, observation: Indices, last_action: Indices) -> None:
        script, batch = self.script, self.batch

        def prior(game: Game, rows: slice) -> Floats:
            kind = script.settings["state_prior"]
            return model.log_state_prior(game, step, self.beliefs[rows], last_action[rows], state_prior=kind)

        if self.believed:
            priors = np.vstack([prior(game, slice(row, row + 1)) for row, game in enumerate(self.believed)])
        else:
            priors = prior(self.game, slice(None))
        batch.set("evidence", log_softmax(script.log_likelihood[observation] + priors, axis=1))
        # Pools that are ruled out take some milliseconds to fall silent. They keep their old costs meanwhile,
        # or a state just left would be valued as if the game had stayed there, with a false dip.
        current = self.allowed[:, :, None] & (self.game.likelihood[observation] > 0)[:, None]
        self.costs_now = np.where(current, self.costs[:, step], self.costs_now)
        batch.set("costs", self.costs_now)
        batch.set("allowed", self.allowed)
        batch.set("crowding", np.log(self.allowed.sum(axis=1)))
        batch.set("takes", script.takes[:, step])

    def _settle(self, step: int, observation: Indices, last_action: Indices) -> None:
        script, batch = self.script, self.batch
        waiting = step == 0 and self.game.staging.waits
        batch.run((script.onset if waiting else script.seconds[observation]) * self.live)
        before, self.beliefs = self.beliefs, model.floored(self._read("state"), axis=1)
        self._note(
            step,
            precision=self._read("dopamine release").mean(axis=1) * script.precision_per_release,
            action_beliefs=model.floored(self._read("action"), axis=1),
        )
        if self.learners and step:
            rows = np.flatnonzero(self.live)
            self.learners.observe(rows, step - 1, last_action[rows], before[rows], self.beliefs[rows])

    def _read(self, label: str) -> Floats:
        return np.maximum(self.batch.read(self.script.pools[label]), 0)

    def _act(self, step: int) -> Indices:
        """Take the action of one recent premotor spike, drawn at random, unless the script leaves no choice."""
        possible = (self.allowed & self.fitting) @ self.script.takes[:, step] > 0
        activity, given = self._read("action"), self.to_take[:, step]
        silent = (activity.sum(axis=1) < _LEAST_ACTIVITY) & (possible.sum(axis=1) > 1) & (given < 0)
        self.log["decided"] &= ~(self.live & silent)
        self.live &= ~silent
        sampled = world.draw(model.floored(activity, axis=1) * possible, self.for_action[step])
        action = np.where(self.live, np.where(given >= 0, given, sampled), 0)
        self._note(step, choice=action, choice_time=self.batch.now)
        self.allowed[self.live] &= model.agreeing_policies(self.game, step, action)[self.live]
        return action
