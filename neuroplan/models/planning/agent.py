"""The planning circuit in a trial: it is shown the rewards, plans, acts, and plans on from what it sees."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError
from neuroplan.inference.optimum import policy_coords
from neuroplan.models.planning import depth
from neuroplan.models.planning.appraisal import Appraisal
from neuroplan.models.planning.exploration import Exploration
from neuroplan.models.planning.knowledge import knowledge_for
from neuroplan.models.planning.slots import Places, varying_transitions
from neuroplan.models.planning.valuation import Valuation
from neuroplan.protocol.agent import USUAL_DECISION_TIME, Agent, Run, Sight
from neuroplan.protocol.settings import FallingBound
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.task import TaskWorld

MOST_POLICY_BYTES = 4e9
_LATER_FALL = 0.5
"""Seconds. On its way through a maze the recurrent circuit has a plan already, and only ties are left to settle."""


class PlanningAgent(Agent):
    """`task` is the task as it is planned. Where the world's state is hidden, its states are beliefs."""

    world: TaskWorld
    takes_utility_noise = True
    knowledge_for = staticmethod(knowledge_for)

    def __init__(self, run: Run) -> None:
        self.world = world = run.world  # type: ignore[assignment]
        self.rule, self.recurrent = (run.circuit.parameters[name] for name in ("rule", "recurrent"))
        self.task = task = depth.planned_task(self.world.task, self.rule, self.recurrent)
        steps = 1 if self.recurrent else self.world.task.horizon or 1
        if (size := 8 * world.size * steps * task.prior.size) > MOST_POLICY_BYTES:
            raise NeuroplanError(
                f"the policies of {world.size:,} trials would take {size / 1e9:,.0f} GB, over the limit of "
                f"{MOST_POLICY_BYTES / 1e9:.0f} GB; run fewer trials at a time"
            )
        if run.strict and run.noise and world.acting and not self.recurrent:
            depth.refuse_small_pools(run.circuit, task)
        super().__init__(run)
        self.appraisal = Appraisal(self.world, task, self.rule == "scaled", run.utility_noise > 0)
        self.knowledge = self.knowledge_for(self.world)
        self.learns, self.latency = self.knowledge.changes, run.circuit.parameters["latency"]
        rule = task.learning
        self._explores = (
            rule if rule and rule.rewards and (rule.curiosity or task.move_rewards.any()) else None
        )
        explored = world.recorded and not self.learns and self._explores
        self._explored = Exploration.along(self.world, explored) if explored else None
        if self.recurrent:
            self.typical_decision = 0.1 + USUAL_DECISION_TIME / self.world.usual_steps
        if world.recorded:
            self.parameters["hindsight"] = run.hindsight and self.appraisal.use_hindsight()
        for slot in ("rho", "neutral"):
            self.rest_slots[run.circuit.slots[slot]] = self.appraisal.neutral

        self.places, self.varying = Places(task), varying_transitions(task)
        # Policy pools were defined in the order of step, state and action.
        self.policy_pools = np.full(self.places.choices.shape, -1)
        self.policy_pools[self.places.choices] = run.circuit.find("policy")["index"]
        self.plans = np.zeros((world.size, steps, *task.prior.shape))

    def usual_decision_time(self) -> float:
        usual = depth.usual_decision_time(self.task, self.rule)
        # A sweep of `messages` passes values on by one step, and does `gain` iterations.
        slowest = USUAL_DECISION_TIME * 3 / self.circuit.parameters["gain"], 0.3 * self.task.depth
        return usual if self.run.continuous else max(usual, *slowest)

    def _default_bound(self, sight: Sight) -> tuple[Floats, Floats] | None:
        if self.run.threshold != FallingBound():
            return None
        ahead = 0 if sight.step else depth.steps_to_wait_for(self.task, self.rule)
        return depth.default_bound(ahead, self.task.prior[self.states[sight.rows]] * sight.options)

    def first_bounds(self, sight: Sight) -> ArrayLike:
        bound = self._default_bound(sight)
        return super().first_bounds(sight) if bound is None else bound[0]

    def seconds_to_fall(self, sight: Sight) -> ArrayLike:
        bound = self._default_bound(sight)
        if bound is None or not self.run.continuous:
            return super().seconds_to_fall(sight)
        return bound[1] * (_LATER_FALL / USUAL_DECISION_TIME if self.recurrent and sight.step else 1)

    def reset(self, rows: int) -> None:
        self.knowledge = self.knowledge.fresh(rows)
        self.exploration = (
            Exploration(self.task, self._explores, rows) if self._explores and self.learns else None
        )

    def begin(self) -> None:
        batch, places = self.batch, self.places
        self.valuation = Valuation(batch, self.task, places, self.appraisal, self.run.utility_noise)
        if self.recurrent:
            # An intervention can make the values seem to rise for ever, so the wait for them has an end.
            batch.timers[partial(batch.set, "settling", 0)] = self.usual_decision_time()
        if self._explored:
            self.exploration = self._explored.of(batch.trials)
        self.recall()
        shape = (len(batch), *places.choices.shape)
        priors = self.beliefs.priors if self.task.learning else np.broadcast_to(self.task.prior, shape)
        self.priors = priors[:, np.minimum(places.steps, shape[1] - 1), places.states]
        """(row, place, action)."""
        batch.set("held", self.priors)
        self.states = np.zeros(len(batch), np.intp)
        """Where each row is, or what it believes."""
        self.last_choice = np.zeros((2, len(batch)), np.intp)
        """Each row's state and action."""

    def recall(self) -> None:
        """Give the circuit's weights what the agent now believes."""
        self.beliefs = beliefs = self.knowledge.before(self.batch.trials)
        rewards, move_rewards = (
            self.appraisal.misjudged(self.batch.trials, beliefs.rewards),
            self.world.task.move_rewards,
        )
        hoped = self.exploration.hoped(rewards) if self.exploration else rewards
        move_rewards = self.exploration.move_rewards if self.exploration else move_rewards
        expected = self.appraisal.expectation(beliefs.transitions, hoped, move_rewards)
        self.batch.set("transitions", expected.chances[:, self.varying])
        self.valuation.expect(expected)
        self._estimates = self.appraisal.felt(rewards) if self.exploration else expected.arriving

    def cue(self, sight: Sight) -> None:
        self.states[sight.rows] = sight.observed
        starts = np.broadcast_to(self.task.start, (len(self.batch), len(self.task.states)))
        # Planning without acting keeps an uncertain start uncertain, as `plan` does.
        if self.world.acting or "start" in self.world.table:
            starts = self.states[:, None] == np.arange(len(self.task.states))
        self.batch.set("start", starts)
        first = self.world.first_offers
        self.valuation.show(... if first is None else (sight.rows, first[sight.trials]))
        self.valuation.be_at(0, sight.rows, starts[:, self.places.states] * (self.places.steps == 0))

    def see(self, sight: Sight) -> None:
        if sight.step:
            self._arrive(sight)
            return
        self.cue(sight)
        if not self.world.has_second_offer:
            self._start_planning(sight)

    def see_second_offer(self, sight: Sight) -> None:
        self.valuation.show(...)
        self._start_planning(sight)

    def _start_planning(self, sight: Sight) -> None:
        self.batch.set("planning", 1)
        self.batch.set("held", 0)
        self._offer(sight)

    def _step(self, sight: Sight) -> int:
        """The step whose pools serve this choice."""
        return 0 if self.recurrent else sight.step

    def _at(self, sight: Sight) -> NDArray[np.bool_]:
        """(row, place): where each row is."""
        places = self.places
        return np.asarray(
            (places.steps == self._step(sight)) & (places.states == self.states[sight.rows, None])
        )

    def _offer(self, sight: Sight) -> None:
        """The policy pools of the options that this trial leaves out fall silent."""
        withheld = self.task.offered[self.states[sight.rows]] & ~sight.options
        if withheld.any():
            places = np.flatnonzero(self.places.steps == self._step(sight))
            self.batch.set(
                "planning", ~(self._at(sight)[:, places, None] & withheld[:, None]), sight.rows, places
            )

    def choose(self, sight: Sight, until: Floats, free: bool) -> Indices:
        batch, step = self.batch, self._step(sight)
        batch.set("responding", self.world.acting, sight.rows)
        batch.set("settling", sight.step == 0 and self.run.deadline is None)
        actions = super().choose(sight, until, free)
        batch.set("responding", 0)
        self.plans[sight.trials, step : len(self.policy_pools)] = batch.read(
            self.policy_pools[None, step:], sight.rows
        )
        return actions

    def leaning(self, sight: Sight) -> Floats:
        pools = self.policy_pools[self._step(sight), self.states[sight.rows]]
        return np.asarray(np.maximum(self.batch.read(pools, sight.rows), 0) * sight.options)

    def commit(self, sight: Sight, actions: Indices) -> None:
        """An efference copy holds the action taken. The recurrent circuit plans on, as it may come this way again."""
        self.last_choice[:, sight.rows] = self.states[sight.rows], actions
        if self.recurrent:
            self.batch.set("planning", 1, sight.rows)
            self.batch.set("here", 0, sight.rows)
            return
        places = np.flatnonzero(self.places.steps == sight.step)
        taken = actions[:, None, None] == np.arange(len(self.task.actions))
        held = np.where(self._at(sight)[:, places, None], taken, self.priors[sight.rows][:, places])
        self.batch.set("held", held, sight.rows, places)
        self.batch.set("planning", 0, sight.rows, places)

    def _arrive(self, sight: Sight) -> None:
        batch, rows, hidden = self.batch, sight.rows, self.world.task
        self.states[rows] = sight.observed
        if hidden.observations is not None:
            moves = zip(*self.last_choice[:, rows].tolist(), sight.observed.tolist(), strict=True)
            self.states[rows] = [hidden.beliefs.following[each] for each in moves]
        here = self._at(sight)
        if not self.recurrent:
            places = np.flatnonzero(self.places.steps == sight.step)
            batch.set("seen", here[:, places], rows, places)
            batch.set("unseen", 0, rows, sight.step - 1)
        self._offer(sight)
        # Until the reward is delivered, the agent counts on the one that it expects.
        expected = self._estimates[rows, self.states[rows]]
        if hidden.observations is None:
            expected = expected + self.valuation.expected.moving[rows, self.transitions_made(rows)]
        self.valuation.be_at(sight.step, rows, here, expected)

    def transitions_made(self, rows: Indices) -> Indices:
        states, actions = self.last_choice[:, rows]
        return self.world.transition_of(states, actions, self.states[rows])

    def _felt(self, rewards: Floats) -> Floats:
        return self.appraisal.felt(self.task.learning.worth_of(rewards) if self.task.learning else rewards)

    def feel(self, sight: Sight, rewards: Floats) -> None:
        """The reward reaches the circuit."""
        self.valuation.receive(sight.step, sight.rows, self._at(sight), self._felt(rewards))

    def receive(self, sight: Sight, rewards: Floats) -> None:
        rows = sight.rows
        self.feel(sight, rewards)
        if self.learns:
            made = self.transitions_made(rows)
            for_move = self.task.move_rewards[made]
            self.knowledge.observe(rows, made, rewards - for_move)
            if self.exploration:
                self.exploration.observe(rows, sight.observed, rewards - for_move, made, for_move)
            # What the recurrent circuit finds on the way, such as a blocked path, changes its plan at once.
            if self.recurrent and not self.task.ends[sight.observed].all():
                self.recall()
                self.valuation.show(...)
                self.valuation.be_at(sight.step, rows, self._at(sight), self._felt(rewards))

    def end(self) -> None:
        self.knowledge.forget()
        if self.exploration:
            self.exploration.forget()

    def results(self) -> dict[str, Any]:
        """Each step's plan as it stood when that step was decided. Without activity, nothing has moved the prior."""
        policy = np.maximum(self.plans, 0, out=self.plans)
        sums = policy.sum(axis=-1, keepdims=True)
        np.divide(policy, sums, out=policy, where=sums > 1e-6)
        np.copyto(policy, self.task.prior, where=sums <= 1e-6)
        coords = {"trial": range(len(policy))} | policy_coords(self.task) | {"step": range(policy.shape[1])}
        return {"policy": xr.DataArray(policy, list(coords.items()), name="policy")}
