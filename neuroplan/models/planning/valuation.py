"""Set the slots through which rewards reach the value pools, for one batch of trials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.form import Indices
from neuroplan.models.planning.appraisal import Appraisal
from neuroplan.models.planning.depth import POLICY_SYNAPSE
from neuroplan.models.planning.scale import Expectation, weights_for
from neuroplan.models.planning.slots import Places
from neuroplan.protocol.batch import Batch
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task
from neuroplan.tasks.utility import with_random_utility

_MOST_RECEIVED = 1.25


class Valuation:
    """Rewards are as they are felt. `scale.chosen_unit` of them move the chosen value by the peak rate."""

    def __init__(
        self, batch: Batch, task: Task, places: Places, appraisal: Appraisal, utility_noise: float
    ) -> None:
        self._batch, self._task, self._places, self._appraisal = batch, task, places, appraisal
        self._variance = utility_noise
        self._generators = list(map(np.random.default_rng, batch.seeds)) if utility_noise else []
        self._earned = np.zeros(len(batch))
        self.rho = np.full((len(batch), len(task.states)), appraisal.neutral)
        """The input of each state's offer pool."""

    def expect(self, expected: Expectation) -> None:
        """These are the agent's beliefs. They reach the circuit when they are shown."""
        self.expected, self.scale = expected, self._appraisal.scale(expected)

    def show(self, offers: Any) -> None:
        """Connect the value pools, and drive the offer pools at this index into (row, state)."""
        batch, scale, arriving = self._batch, self.scale, self.expected.arriving
        for slot, values in self._places.slot_values(weights_for(self._task, scale, self.expected)).items():
            if slot in batch.engine.circuit.slots:
                batch.set(slot, values)
        rho = scale.neutral + arriving / np.where(arriving == 0, 1, np.maximum(scale.offer_units, 1e-300))
        self.rho[offers] = np.where(scale.offer_units > 0, rho, scale.neutral)[offers]
        if self._variance:
            batch.timers[self._draw_utilities] = POLICY_SYNAPSE
        self._draw_utilities(np.arange(len(batch)))

    def _draw_utilities(self, rows: Indices) -> None:
        rho = self.rho[rows]
        if self._variance and len(rows):
            normal = np.array([self._generators[row].standard_normal(rho.shape[1]) for row in rows])
            rho = with_random_utility(np.minimum(rho, 1), self._variance, normal)
        self._batch.set("rho", rho, rows)

    def be_at(self, step: int, rows: Indices, here: NDArray[Any], reward: Floats | float = 0.0) -> None:
        """Make the chosen value that of being `here` (row, place) before this step's choice, after this reward.

        With a horizon that is the whole trial's return as seen from its start. Without one, it is the return from here.
        """
        places, scale = self._places, self.scale
        unit, at = scale.chosen_unit[rows], (rows[:, None], places.steps, places.states)
        zeros, units = scale.value.zero[at], scale.value.unit[at]
        # A value far beyond the stake counts as just within it.
        ahead = here * places.goes_on * self._weight(step + 1) * np.minimum(units / unit[:, None], 1)
        behind = (self._earned[rows] + self._weight(step) * reward) / unit
        received = np.clip(scale.neutral + behind, 0, _MOST_RECEIVED) - (ahead * zeros).sum(axis=1)
        for slot, values in (("here", here), ("ahead", ahead), ("received", received)):
            self._batch.set(slot, values, rows)

    def receive(self, step: int, rows: Indices, here: NDArray[Any], rewards: Floats) -> None:
        self.be_at(step, rows, here, rewards)
        if self._task.horizon is not None:
            self._earned[rows] += self._weight(step) * rewards

    def _weight(self, step: int) -> float:
        """Of the reward that comes just before this step's choice."""
        return 1.0 if self._task.horizon is None else float(self._task.discount ** max(step - 1, 0))
