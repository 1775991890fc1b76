"""The inference circuit in a game, with an observation and an action on each step.

Within a step the circuit does the inference. Between steps the agent reads the beliefs off the pools, and sets
the next step's evidence, costs and remaining policies.
"""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import log_softmax

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError
from neuroplan.inference import active_model as model
from neuroplan.inference.active_learning import GameLearners
from neuroplan.protocol.agent import LEAST_ACTIVITY, Agent, Run, Sight
from neuroplan.tasks.game import Game
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.base import draw, numbered
from neuroplan.tasks.worlds.game import GameWorld


class InferenceAgent(Agent):
    world: GameWorld
    response_label = "action"

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.game = game = self.world.game
        self.settings, self.learns = run.circuit.parameters, game.learning is not None
        self.learners: GameLearners | None = None
        self.true_costs = self._costs_of(game)
        self.log_likelihood, self.takes = model.log_likelihood(game), model.policy_actions(game)
        self.pools = {
            label: run.circuit.find(label)["index"].to_numpy()[None]
            for label in ("state", "dopamine release")
        }
        self.precision_per_release = self.settings["resting_precision"] / self.settings["resting_release"]
        self.action_beliefs = np.full((self.world.size, game.steps, len(game.actions)), np.nan)

    def _costs_of(self, game: Game) -> Floats:
        """(step, policy, state), on the scale of the cost pools."""
        values = model.policy_values(game, entropy=self.settings["entropy"])
        return np.asarray(-values / self.settings["largest_cost"])

    def reset(self, rows: int) -> None:
        game = self.game
        if game.learning is not None and game.first_beliefs is not None:
            self.learners = GameLearners(game, game.learning, game.first_beliefs, rows)

    def begin(self) -> None:
        game, rows = self.game, len(self.batch)
        self.believed = self.learners.believed() if self.learners else None
        costs = np.array([*map(self._costs_of, self.believed)]) if self.believed else self.true_costs
        self.costs = np.broadcast_to(costs, (rows, *self.true_costs.shape))
        self.costs_now = self.costs[:, 0].copy()
        self.allowed = np.ones((rows, len(game.policies)), np.bool_)
        self.beliefs = np.tile(game.prior, (rows, 1))
        self.last_action = np.zeros(rows, np.intp)
        self.unread = np.full(rows, -1)
        """The step whose beliefs each row is settling on."""

    def see(self, sight: Sight) -> None:
        batch, step, rows = self.batch, sight.step, sight.rows
        self.allowed[rows] &= sight.options[:, self.game.policies[:, step]]
        allowed = self.allowed[rows]
        if not allowed.any(axis=1).all():
            trial = sight.trials[allowed.any(axis=1).argmin()]
            raise NeuroplanError(
                f"conditions: {numbered('options', step)} in row {trial} leaves the game no policy"
            )
        evidence = self.log_likelihood[sight.observed] + self._state_priors(step, rows)
        batch.set("evidence", log_softmax(evidence, axis=1), rows)
        # Pools that are ruled out take some milliseconds to fall silent. They keep their old costs meanwhile,
        # or a state just left would be valued as if the game had stayed there, with a false dip.
        current = allowed[:, :, None] & (self.game.likelihood[sight.observed] > 0)[:, None]
        self.costs_now[rows] = np.where(current, self.costs[rows, step], self.costs_now[rows])
        batch.set("costs", self.costs_now[rows], rows)
        batch.set("allowed", allowed, rows)
        batch.set("crowding", np.log(allowed.sum(axis=1)), rows)
        batch.set("takes", self.takes[:, step], rows)
        self.unread[rows] = step

    def _state_priors(self, step: int, rows: Indices) -> Floats:
        def prior(game: Game, rows: Any) -> Floats:
            kind = self.settings["state_prior"]
            return model.log_state_prior(
                game, step, self.beliefs[rows], self.last_action[rows], state_prior=kind
            )

        if self.believed:
            return np.vstack([prior(self.believed[row], [row]) for row in rows])
        return prior(self.game, rows)

    def choose(self, sight: Sight, until: Floats, free: bool) -> Indices:
        """Take the action of one recent premotor spike, drawn at random. Silent pools take none."""
        self.batch.run_until(until, rows=sight.rows)
        self._read_beliefs(sight.step, sight.rows)
        policies = self.allowed[sight.rows] & self.world.fitting_policies(sight.trials)
        possible, activity = policies @ self.takes[:, sight.step] > 0, self.responses(sight)
        weights = model.floored(activity, axis=1) * possible
        sampled = draw(weights, self.world.uniform("action", sight.step)[sight.trials])
        silent = (activity.sum(axis=1) < LEAST_ACTIVITY) & (possible.sum(axis=1) > 1)
        return np.where(silent | ~possible.any(axis=1), -1, sampled)

    def _read_beliefs(self, step: int, rows: Indices) -> None:
        def read(pools: Indices) -> Floats:
            return np.maximum(self.batch.read(pools, rows), 0)

        trials, before = self.batch.trials[rows], self.beliefs[rows]
        self.beliefs[rows], self.unread[rows] = model.floored(read(self.pools["state"]), axis=1), -1
        precision = read(self.pools["dopamine release"]).mean(axis=1) * self.precision_per_release
        self.run.log.note(trials, **{numbered("precision", step): precision})
        self.action_beliefs[trials, step] = model.floored(read(self.response_pools[None]), axis=1)
        if self.learners and step:
            self.learners.observe(rows, step - 1, self.last_action[rows], before, self.beliefs[rows])

    def commit(self, sight: Sight, actions: Indices) -> None:
        self.allowed[sight.rows] &= model.agreeing_policies(self.game, sight.step, actions)
        self.last_action[sight.rows] = actions

    def end(self) -> None:
        for step in set(self.unread.tolist()) - {-1}:
            self._read_beliefs(step, np.flatnonzero(self.unread == step))
        if self.learners:
            self.learners.forget()

    def results(self) -> dict[str, Any]:
        coords = [
            ("trial", np.arange(self.world.size)),
            ("step", np.arange(self.game.steps)),
            ("state", ["as believed"]),
            ("action", list(self.game.actions)),
        ]
        return {"policy": xr.DataArray(self.action_beliefs[:, :, None], coords, name="policy")}
