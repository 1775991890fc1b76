"""The Pavlovian circuit in a trial: it is shown cues and rewards, and a clock steps it through the wait."""

import numpy as np
from scipy.special import ndtri

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError
from neuroplan.models.dopamine import Dopamine
from neuroplan.protocol.agent import Agent, Run, Sight
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.pavlovian import PavlovianWorld

WAITING_STATES = 6
CUE_WEIGHTS = "cue weights"
_CLOCK_STEPS = 30
"""The clock passes from each state to the next in several steps, or each would make a dip of its own."""
_TIME_CONSTANTS_TO_RECOGNISE = 4


class PavlovianAgent(Agent):
    """The clock is an input: it says which state of the wait each cue has reached. Pools give that state its value."""

    world: PavlovianWorld
    keeps_mean_rule = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        parameters, self.task = run.circuit.parameters, self.world.task
        self.latency = parameters["latency"]
        blur = 1 + self.task.timing_error * ndtri((np.arange(_CLOCK_STEPS) + 0.5) / _CLOCK_STEPS)
        self.step_ends = np.outer([cue.delay for cue in self.task.cues.values()], blur)
        """(cue, step): seconds after the cue. To a blurred sense of time, each is as likely to bring the reward."""
        self.overtime = float(self.step_ends.max(initial=0))
        if self.learns:
            recognition = _TIME_CONSTANTS_TO_RECOGNISE * self.task.recognition_time
            self.response_time = recognition + Dopamine(**parameters["dopamine"]).response_time / 2
            """Seconds from an outcome to the end of the response that teaches."""
            self.overtime += self.response_time
            self._require_delays_of(recognition)

    def _require_delays_of(self, recognition: float) -> None:
        cued = self.world.shown.any(axis=1)
        soonest = min(self.step_ends.min(initial=np.inf), self.world.delays[cued].min(initial=np.inf))
        if self.run.continuous and soonest < recognition:
            raise NeuroplanError(
                f"a reward can come {soonest:.2f} s after its cue, but the response to a cue lasts {recognition:.2f} s "
                "and would be taken for the reward's; a learner needs a longer delay or a shorter recognition_time"
            )

    def see(self, sight: Sight) -> None:
        if sight.step:
            return
        batch, self.shown = self.batch, self.world.shown[sight.trials]
        self.cued_at = batch.now
        self.ends = batch.on_tick(self.cued_at[:, None, None] + self.step_ends)
        self.ends[~self.shown] = -np.inf
        batch.set("shown", self.shown)
        self._set_states()
        if self.learns and self.shown.any():
            # The response to the cue itself teaches nothing, so the lesson begins once that is over.
            first = np.where(self.shown, self.ends[:, :, 0], np.inf).min(axis=1)
            self._wait_until(np.minimum(first, self.cued_at + self.world.delays[sight.trials]), sight.rows)
        self.synapses.mark(sight.rows)

    def choose(self, sight: Sight, until: Floats, free: bool) -> Indices:
        self._wait_until(until + self.latency, sight.rows)
        return np.zeros(len(sight.rows), np.intp)

    def receive(self, sight: Sight, rewards: Floats) -> None:
        batch, rows, self.worth = self.batch, sight.rows, self.task.worth(rewards)
        batch.set("rewarded", rewards > 0, rows)
        batch.set("worth", self.worth, rows)
        # Without a reward nothing is seen, and the wait goes on until hope has run out.
        last = self.ends.max(axis=(1, 2), initial=0)
        self._wait_until(np.where(rewards > 0, 0, last), rows)
        self.known_at = batch.now

    def end(self) -> None:
        if not self.learns:
            return
        batch, synapses, task = self.batch, self.synapses, self.task
        if self.run.continuous:
            batch.run_until(self.known_at + self.response_time)
            rows, utility = np.arange(len(batch)), self.circuit.parameters["utility"]
            synapses.learn(CUE_WEIGHTS, rows, synapses.seconds_since_mark(rows) * (1 + utility) / utility)
        else:
            weights = synapses.weights[CUE_WEIGHTS]
            expected = task.confidence * (weights * self.shown).sum(axis=1, keepdims=True)
            error = self.worth[:, None] / task.worth(task.sizes)[-1] - expected
            weights[:] = self.circuit.plastic[CUE_WEIGHTS].rule.updated(weights, error * self.shown)

    def _wait_until(self, time: Floats, rows: Indices) -> None:
        batch, earlier = self.batch, None
        while earlier is None or (batch.now > earlier).any():
            earlier = batch.now
            coming = np.where(self.ends > earlier[:, None, None], self.ends, np.inf)
            batch.run_until(np.minimum(coming.min(axis=(1, 2), initial=np.inf), time), rows=rows)
            self._set_states()

    def _set_states(self) -> None:
        position = WAITING_STATES * (self.ends <= self.batch.now[:, None, None]).mean(axis=2, keepdims=True)
        self.batch.set("waiting", np.maximum(1 - np.abs(position - np.arange(WAITING_STATES)), 0))
