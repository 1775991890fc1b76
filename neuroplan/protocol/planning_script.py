"""A trial of the planning circuit: baseline, onset, and then choice and outcome, step by step."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.form import Indices
from neuroplan.engines.base import Readout
from neuroplan.inference.learning import Learners
from neuroplan.models.planning.depth import POLICY_SYNAPSE, USUAL_PLANNING_TIME
from neuroplan.models.planning.slots import Places, varying_transitions
from neuroplan.protocol.batch import Batch
from neuroplan.protocol.planning_depth import planning_times, refuse_small_pools
from neuroplan.protocol.planning_table import tabulate
from neuroplan.protocol.script import Arrays, Behaviour, Request, Script
from neuroplan.protocol.settings import FallingBound
from neuroplan.protocol.world import World, draw
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task
from neuroplan.tasks.utility import with_random_utility

_LEAST_TOTAL = 0.5
"""Shares are taken of at least this much premotor activity, or silent pools would decide by noise."""
_LEAST_FORCED = 0.05
_TIE = 1e-4
_PATIENCE = 2.5
_MOST_ITERATIONS_BY_DEFAULT = 1000


def _above_habits(task: Task, bounds: Floats) -> Floats:
    """As far from each habit towards certainty as from a uniform prior, or it would act before any planning."""
    options = task.offered.sum(axis=1)
    uniform, left = 1 / np.maximum(options, 2), np.where(options > 1, 1 - task.prior.max(axis=1), 1)
    return np.asarray(1 - (1 - bounds) * np.minimum(left / (1 - uniform), 1))


class PlanningScript(Script):
    def __init__(self, request: Request, task: Task) -> None:
        circuit = request.circuit
        self.request, self.task, self.timing = request, task, request.timing or task.timing
        self.world = World(
            task, request.conditions, request.trials, request.runs, request.seed, request.utility_noise > 0
        )
        self.places, self.varying = Places(task), varying_transitions(task)
        self.starts, self.first_offers = self.world.starts(), self.world.first_offers()
        self.latency: float = circuit.parameters["latency"]
        self.in_order = task.learning is not None

        planning = planning_times(request, self.world)
        if request.checks_depth:
            refuse_small_pools(circuit, self.world, planning.max())
        usual = max(USUAL_PLANNING_TIME, 2 * float(planning.max()))
        if not request.continuous:
            usual = max(usual, USUAL_PLANNING_TIME * 3 / circuit.parameters["gain"])
        bound = request.threshold
        self.falls_over = (bound.seconds or usual) if isinstance(bound, FallingBound) else np.inf
        self.threshold = bound.start if isinstance(bound, FallingBound) else bound
        self.duration = self._time_allowed(usual)
        # A deep plan reaches its first step last. Until it is nearly there, only noise could cross the bound.
        waits = bound == FallingBound() and request.deadline is None
        self.earliest = np.clip((planning - 1) * waits, 0, self.duration)
        self.first_bounds = np.full(len(task.states), self.threshold or 1.0)
        if task.habits and bound == FallingBound():
            self.first_bounds = _above_habits(task, self.first_bounds)
        lead_in = max(self.timing.go or 0, self.timing.second_offer * (self.first_offers is not None))
        self.onset = self.timing.baseline
        self.longest, self.typical = (
            self._length(lead_in, each) for each in (self.duration, min(self.duration, 1))
        )
        self.parameters = {
            "threshold": self.threshold,
            "duration": self.duration,
            "timing": vars(self.timing),
        }
        if isinstance(bound, FallingBound):
            self.parameters |= {"threshold_falls_over": self.falls_over}

        self.rest_slots = circuit.slot_defaults.copy()
        for slot in ("rho", "neutral"):
            self.rest_slots[circuit.slots[slot]] = self.world.utility.neutral
        responses, policies = circuit.find("response"), circuit.find("policy")
        self.responses = np.full(len(task.actions), -1)
        self.responses[[task.actions.index(action) for action in responses.action]] = responses["index"]
        # Policy pools were defined in the order of step, state and action, as these indices run.
        self.choices = np.nonzero(task.reachable[:-1, :, None] & task.offered)
        self.policies = policies["index"].to_numpy()[None]

    def _time_allowed(self, usual: float) -> float:
        request = self.request
        if request.deadline is not None:
            return request.deadline
        if request.duration is not None or self.threshold is None:
            return request.duration or usual
        if np.isinf(self.falls_over) and not request.continuous:
            return _MOST_ITERATIONS_BY_DEFAULT * POLICY_SYNAPSE
        return _PATIENCE * (usual if np.isinf(self.falls_over) else max(self.falls_over, usual))

    def _length(self, lead_in: float, deciding: float) -> float:
        if self.threshold is None:
            return self.onset + self.duration
        step = self.latency + deciding + self.timing.movement
        # Each period is rounded to the engine's tick, so leave room for that.
        spare = POLICY_SYNAPSE * (2 + 2 * self.task.horizon) * (1 if not self.request.continuous else 0.02)
        return self.onset + lead_in + self.task.horizon * step + self.latency + self.timing.aftermath + spare

    def new_memory(self, runs: int) -> Learners | None:
        return Learners(self.task, self.task.learning, runs) if self.task.learning else None

    def play(self, batch: Batch, memory: Any) -> Arrays:
        return Trial(self, batch, memory).play()

    def tabulate(self, played: Arrays) -> Behaviour:
        return tabulate(self.task, self.world.table, played, self.choices, acting=self.threshold is not None)


class Trial:
    """One trial, on every row of a batch. A row is `live` while it has a choice ahead."""

    def __init__(self, script: PlanningScript, batch: Batch, learners: Learners | None) -> None:
        self.script, self.batch, self.learners = script, batch, learners
        self.task, self.world, self.timing = script.task, script.world, script.timing
        self.rewards, self.chances = self.world.rewards(batch.trials), self.world.transitions(batch.trials)
        self.rho = np.full(self.rewards.shape, self.world.utility.neutral)
        self.received = np.zeros(len(batch))
        self.live = np.ones(len(batch), dtype=np.bool_)
        self.generators = (
            list(map(np.random.default_rng, batch.seeds)) if script.request.utility_noise else []
        )
        by_step = (len(batch), self.task.horizon)
        self.log: Arrays = {
            "start": script.starts[batch.trials],
            "policy": np.zeros((len(batch), script.policies.size)),
            **{name: np.full(by_step, -1) for name in ("choice", "state")},
            **{
                name: np.full(by_step, np.nan)
                for name in ("choice_time", "state_time", "rt", "reward", "chance")
            },
            "forced": np.zeros(by_step, dtype=np.bool_),
        }

    def play(self) -> Arrays:
        script, batch, learners = self.script, self.batch, self.learners
        believed_chances = learners.transitions if learners and learners.rule.transitions else self.chances
        batch.set("transitions", believed_chances[:, script.varying])
        batch.run_until(script.onset)
        self.log["onset_time"] = batch.now
        if script.threshold is None:
            end = batch.now + script.duration
            self._present(end)
            batch.run_until(end)
            self._note_policy(0, self.live)
            return self.log

        self._present(np.inf)
        states, shown = self.log["start"].copy(), self._wait_for_go()
        for step in range(self.task.horizon):
            actions = self.decide(step, states, shown)
            rows = np.flatnonzero(self.live)
            self._commit(step, rows, states[rows], actions[rows])
            states[rows] = self._arrive(step, rows, states[rows], actions[rows])
            shown = self.log["state_time"][:, step]
            self.live &= ~self.task.terminal[states]
            if not self.live.any():
                break
        finished = self.task.terminal[states] | (self.log["state"][:, -1] >= 0)
        batch.run(self.timing.aftermath * finished)
        if learners:
            learners.forget()
        return self.log

    def _present(self, end: Floats | float) -> None:
        """Show the task, and let the circuit plan once it has seen every offer."""
        script, batch, learners, onset = self.script, self.batch, self.learners, self.log["onset_time"]
        believed = learners.rewards if learners and learners.rule.rewards else self.rewards
        rho, rows = self.world.perceived(batch.trials, believed), np.arange(len(batch))
        batch.run_until(np.minimum(onset + script.latency, end))
        # Planning without acting keeps an uncertain start uncertain, as `plan` does.
        if script.threshold is not None or "start" in self.world.table:
            batch.set("start", self.log["start"][:, None] == np.arange(len(self.task.states)))
            batch.set("here", self._at(0, self.log["start"]))
        if script.request.utility_noise:
            batch.every = (POLICY_SYNAPSE, self._feel)
        if script.first_offers is not None:
            first = script.first_offers[batch.trials]
            self.rho[rows, first] = rho[rows, first]
            self._feel(rows)
            self.log["offer_2_time"] = onset + self.second_offer_delay()
            batch.run_until(np.minimum(self.log["offer_2_time"] + script.latency, end))
        self.rho = rho
        self._feel(rows)
        batch.set("planning", 1)
        batch.set("held", 0)

    def _feel(self, rows: Indices) -> None:
        rho, variance = self.rho[rows], self.script.request.utility_noise
        if variance and len(rows):
            normal = np.array([self.generators[row].standard_normal(rho.shape[1]) for row in rows])
            rho = with_random_utility(rho, variance, normal)
        self.batch.set("rho", rho, rows)

    def _at(self, step: int, states: Indices) -> NDArray[np.bool_]:
        """(row, place): where each row is."""
        places = self.script.places
        return np.asarray((places.steps == step) & (places.states == states[:, None]))

    def second_offer_delay(self) -> Floats | float:
        return self.timing.second_offer

    def _wait_for_go(self) -> Floats:
        """Returns the time from which the first response time counts."""
        shown: Floats = self.log.get("offer_2_time", self.log["onset_time"])
        if self.timing.go is not None:
            shown = self.log["go_time"] = np.maximum(self.log["onset_time"] + self.timing.go, shown)
            self.batch.run_until(shown + self.script.latency)
        return shown

    def decide(self, step: int, states: Indices, shown: Floats) -> Indices:
        """Run until the response pools cross the bound. Rows that reach no decision stop being live."""
        script, batch = self.script, self.batch
        if step == 0:
            earliest = self.log["onset_time"] + script.earliest[batch.trials]
            batch.run_until(np.minimum(earliest, shown + script.duration))
        offered = self.task.offered[states]
        pools = np.where(offered, script.responses, -1)
        # Just under 1 / actions, so that rounding cannot keep an exact tie from ending.
        start = script.first_bounds[states]
        lowest = (
            start
            if np.isinf(script.falls_over)
            else np.minimum(start, (1 - 1e-5) / np.maximum(offered.sum(axis=1), 1))
        )
        fall = (start - lowest) / script.falls_over * batch.rig.engine.tick
        readout = Readout(pools, start + fall * batch.state.clock, fall, lowest, _LEAST_TOTAL)
        batch.set("responding", self.live)
        crossed = batch.run_until(np.where(self.live, shown + script.duration, 0), readout)
        batch.set("responding", 0)

        evidence = batch.read(pools)
        lead = evidence.max(axis=1)
        forced = ~crossed & (lead >= _LEAST_FORCED) & (script.request.deadline is not None)
        self._note_policy(step, self.live)
        self.live &= crossed | forced
        self.log["forced"][:, step] = self.live & forced
        self.log["rt"][self.live, step] = (batch.now - shown)[self.live]
        return self.world.break_ties(batch.trials, step, evidence >= lead[:, None] * (1 - _TIE))

    def _note_policy(self, step: int, rows: NDArray[np.bool_]) -> None:
        """Keep the plan for this step and the later ones, as it stands."""
        ahead = rows[:, None] & (self.script.choices[0] >= step)
        self.log["policy"][ahead] = self.batch.read(self.script.policies)[ahead]

    def _commit(self, step: int, rows: Indices, states: Indices, actions: Indices) -> None:
        """An efference copy: this step's policy stops changing, and holds the action taken."""
        batch, places = self.batch, self.script.places
        self.log["choice"][rows, step], self.log["choice_time"][rows, step] = actions, batch.now[rows]
        numbers = np.flatnonzero(places.steps == step)
        taken = actions[:, None] == np.arange(len(self.task.actions))
        is_here = places.states[numbers] == states[:, None]
        batch.set(
            "held",
            np.where(is_here[..., None], taken[:, None], self.task.prior[places.states[numbers]]),
            rows,
            numbers,
        )
        batch.set("planning", 0, rows, step)

    def move(self, step: int, rows: Indices, options: Indices, chances: Floats) -> Indices:
        """Let the movement take its time. Returns which option comes about on each row."""
        self.batch.run(self.timing.movement * self.live)
        return draw(chances, self.world.outcome_draws(self.batch.trials[rows], step))

    def _arrive(self, step: int, rows: Indices, states: Indices, actions: Indices) -> Indices:
        """Draw the next state, and show it to the circuit. Returns it."""
        batch, task, utility = self.batch, self.task, self.world.utility
        options, chances = self.world.options(self.chances[rows], states, actions)
        taken = np.arange(len(rows)), self.move(step, rows, options, chances)
        arrived = task.possible_transitions.indices[options[taken]].astype(np.intp)
        rewards = self.rewards[rows, arrived]
        for name, values in (("state", arrived), ("reward", rewards), ("state_time", batch.now[rows])):
            self.log[name][rows, step] = values
        self.log["chance"][rows, step] = chances[taken] / chances.max(axis=1, initial=0)
        if self.learners:
            self.learners.observe(rows, options[taken], rewards)

        batch.run(self.script.latency * self.live)
        steps_over = task.terminal[arrived] * (task.horizon - step - 1)
        self.received[rows] += (utility(rewards) + steps_over * utility.neutral) / task.horizon
        here, numbers = self._at(step + 1, arrived), np.flatnonzero(self.script.places.steps == step + 1)
        batch.set("received", self.received[rows], rows)
        batch.set("here", here, rows)
        batch.set("seen", here[:, numbers], rows, numbers)
        batch.set("unseen", 0, rows, step)
        return np.asarray(arrived)
