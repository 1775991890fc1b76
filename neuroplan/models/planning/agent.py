"""The planning circuit in a trial: it is shown the rewards, plans, acts, and plans on from what it sees."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError
from neuroplan.inference.planning import policy_coords
from neuroplan.models.planning.appraisal import Appraisal
from neuroplan.models.planning.depth import POLICY_SYNAPSE, USUAL_PLANNING_TIME
from neuroplan.models.planning.knowledge import knowledge_for
from neuroplan.models.planning.slots import Places, varying_transitions
from neuroplan.models.planning.trial_depth import planning_times, refuse_small_pools
from neuroplan.protocol.agent import Agent, Run, Sight
from neuroplan.protocol.settings import FallingBound
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.utility import with_random_utility
from neuroplan.tasks.worlds.task import TaskWorld

MOST_POLICY_BYTES = 4e9


class PlanningAgent(Agent):
    world: TaskWorld
    takes_utility_noise = True
    knowledge_for = staticmethod(knowledge_for)

    def __init__(self, run: Run) -> None:
        self.world = world = run.world  # type: ignore[assignment]
        self.task = task = self.world.task
        if (size := 8 * world.size * task.horizon * task.prior.size) > MOST_POLICY_BYTES:
            raise NeuroplanError(
                f"the policies of {world.size:,} trials would take {size / 1e9:,.0f} GB, over the limit of "
                f"{MOST_POLICY_BYTES / 1e9:.0f} GB; run fewer trials at a time"
            )
        self.appraisal = Appraisal(self.world, run.utility_noise > 0)
        self.planning_times = planning_times(run.circuit, self.world, self.appraisal.utility)
        if run.strict and run.noise and world.acting:
            refuse_small_pools(run.circuit, task, self.planning_times.max())
        super().__init__(run)
        self.knowledge = self.knowledge_for(self.world)
        self.learns, self.latency = self.knowledge.changes, run.circuit.parameters["latency"]
        if world.recorded:
            self.parameters["hindsight"] = run.hindsight and self.appraisal.use_hindsight()
        for slot in ("rho", "neutral"):
            self.rest_slots[run.circuit.slots[slot]] = self.appraisal.utility.neutral

        self.places, self.varying = Places(task), varying_transitions(task)
        # Policy pools were defined in the order of step, state and action.
        self.policy_pools = np.full((task.horizon, *task.prior.shape), -1)
        self.policy_pools[task.reachable[:-1, :, None] & task.offered] = run.circuit.find("policy")["index"]
        self.plans = np.zeros((world.size, *self.policy_pools.shape))

    def usual_decision_time(self) -> float:
        usual = max(USUAL_PLANNING_TIME, 2 * float(self.planning_times.max()))
        return (
            usual
            if self.run.continuous
            else max(usual, USUAL_PLANNING_TIME * 3 / self.circuit.parameters["gain"])
        )

    def first_bounds(self, sight: Sight) -> ArrayLike:
        """As far from a habit towards certainty as from a uniform prior, or it would act before any planning."""
        if not self.task.habits or self.run.threshold != FallingBound():
            return super().first_bounds(sight)
        prior, options = self.task.prior[sight.observed] * sight.options, sight.options.sum(axis=1)
        left = np.where(options > 1, 1 - prior.max(axis=1) / prior.sum(axis=1), 1)
        return np.asarray(
            1 - (1 - FallingBound.start) * np.minimum(left / (1 - 1 / np.maximum(options, 2)), 1)
        )

    def reset(self, rows: int) -> None:
        self.knowledge = self.knowledge.fresh(rows)

    def begin(self) -> None:
        batch, places = self.batch, self.places
        self.beliefs = self.knowledge.before(batch.trials)
        self.priors = self.beliefs.priors[:, np.minimum(places.steps, self.task.horizon - 1), places.states]
        """(row, place, action)."""
        batch.set("transitions", self.beliefs.transitions[:, self.varying])
        batch.set("held", self.priors)
        self.rho = np.full(self.beliefs.rewards.shape, self.appraisal.utility.neutral)
        self.received = np.zeros(len(batch))
        self.last_choice = np.zeros((2, len(batch)), np.intp)
        """Each row's state and action."""
        if self.run.utility_noise:
            self.generators = list(map(np.random.default_rng, batch.seeds))

    def cue(self, sight: Sight) -> None:
        # Planning without acting keeps an uncertain start uncertain, as `plan` does.
        if self.world.acting or "start" in self.world.table:
            self.batch.set("start", sight.observed[:, None] == np.arange(len(self.task.states)))
            self.batch.set("here", self._at(sight))
        first = self.world.first_offers
        self._show_rewards(... if first is None else (sight.rows, first[sight.trials]))

    def see(self, sight: Sight) -> None:
        if sight.step:
            self._arrive(sight)
            return
        self.cue(sight)
        if not self.world.has_second_offer:
            self._start_planning(sight)

    def see_second_offer(self, sight: Sight) -> None:
        self._show_rewards(...)
        self._start_planning(sight)

    def _show_rewards(self, shown: Any) -> None:
        self.rho[shown] = self.appraisal.perceived(self.batch.trials, self.beliefs.rewards)[shown]
        if self.run.utility_noise:
            self.batch.every = (POLICY_SYNAPSE, self._draw_utilities)
        self._draw_utilities(np.arange(len(self.batch)))

    def _draw_utilities(self, rows: Indices) -> None:
        rho, variance = self.rho[rows], self.run.utility_noise
        if variance and len(rows):
            normal = np.array([self.generators[row].standard_normal(rho.shape[1]) for row in rows])
            rho = with_random_utility(rho, variance, normal)
        self.batch.set("rho", rho, rows)

    def _start_planning(self, sight: Sight) -> None:
        self.batch.set("planning", 1)
        self.batch.set("held", 0)
        self._offer(sight)

    def _offer(self, sight: Sight) -> None:
        """The policy pools of the options that this trial leaves out fall silent."""
        withheld = self.task.offered[sight.observed] & ~sight.options
        if withheld.any():
            places = np.flatnonzero(self.places.steps == sight.step)
            self.batch.set(
                "planning", ~(self._at(sight)[:, places, None] & withheld[:, None]), sight.rows, places
            )

    def _at(self, sight: Sight) -> NDArray[np.bool_]:
        """(row, place): where each row is."""
        return np.asarray((self.places.steps == sight.step) & (self.places.states == sight.observed[:, None]))

    def choose(self, sight: Sight, until: Floats, free: bool) -> Indices:
        batch, run = self.batch, self.run
        # A deep plan reaches its first step last. Until it is nearly there, only noise could cross the bound.
        if free and sight.step == 0 and run.threshold == FallingBound() and run.deadline is None:
            nearly_planned = run.log.events["onset"][sight.trials] + self.planning_times[sight.trials] - 1
            batch.run_until(np.minimum(nearly_planned, until), rows=sight.rows)
        batch.set("responding", self.world.acting, sight.rows)
        actions = super().choose(sight, until, free)
        batch.set("responding", 0)
        self.plans[sight.trials, sight.step :] = batch.read(self.policy_pools[None, sight.step :], sight.rows)
        return actions

    def leaning(self, sight: Sight) -> Floats:
        return (
            np.maximum(self.batch.read(self.policy_pools[sight.step, sight.observed], sight.rows), 0)
            * sight.options
        )

    def commit(self, sight: Sight, actions: Indices) -> None:
        """An efference copy: this step's policy stops changing, and holds the action taken."""
        places = np.flatnonzero(self.places.steps == sight.step)
        taken = actions[:, None, None] == np.arange(len(self.task.actions))
        held = np.where(self._at(sight)[:, places, None], taken, self.priors[sight.rows][:, places])
        self.batch.set("held", held, sight.rows, places)
        self.batch.set("planning", 0, sight.rows, places)
        self.last_choice[:, sight.rows] = sight.observed, actions

    def _arrive(self, sight: Sight) -> None:
        batch, rows, here = self.batch, sight.rows, self._at(sight)
        places = np.flatnonzero(self.places.steps == sight.step)
        batch.set("here", here, rows)
        batch.set("seen", here[:, places], rows, places)
        batch.set("unseen", 0, rows, sight.step - 1)
        self._offer(sight)
        # Until the reward is delivered, the agent counts on the one that it expects.
        batch.set("received", self._with_reward(sight, self.rho[rows, sight.observed]), rows)

    def _with_reward(self, sight: Sight, rho: Floats) -> Floats:
        """The share of the trial's mean ρ that lies behind the agent."""
        steps_over = self.task.terminal[sight.observed] * (self.task.horizon - sight.step)
        gained = (rho + steps_over * self.appraisal.utility.neutral) / self.task.horizon
        return np.asarray(self.received[sight.rows] + gained)

    def receive(self, sight: Sight, rewards: Floats) -> None:
        rows, learning = sight.rows, self.task.learning
        self.received[rows] = self._with_reward(
            sight, self.appraisal.utility(learning.worth_of(rewards) if learning else rewards)
        )
        self.batch.set("received", self.received[rows], rows)
        if self.learns:
            states, actions = self.last_choice[:, rows]
            self.knowledge.observe(rows, self.world.transition_of(states, actions, sight.observed), rewards)

    def end(self) -> None:
        self.knowledge.forget()

    def results(self) -> dict[str, Any]:
        """Each step's plan as it stood when that step was decided. Without activity, nothing has moved the prior."""
        policy = np.maximum(self.plans, 0, out=self.plans)
        sums = policy.sum(axis=-1, keepdims=True)
        np.divide(policy, sums, out=policy, where=sums > 1e-6)
        np.copyto(policy, self.task.prior, where=sums <= 1e-6)
        coords = [("trial", np.arange(len(policy))), *policy_coords(self.task).items()]
        return {"policy": xr.DataArray(policy, coords, name="policy")}
