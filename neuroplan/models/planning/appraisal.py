"""How rewards seem to the planning agent: on one scale for the whole run, with each offer a little misjudged."""

import numpy as np
from scipy.special import ndtr, ndtri

from neuroplan.circuit.form import Indices
from neuroplan.models.planning.scale import NEUTRAL, Expectation, Scale, adaptive_scale, fixed_scale, stakes
from neuroplan.tasks.conditions import input_columns
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task
from neuroplan.tasks.utility import NOISE_HEADROOM, Utility
from neuroplan.tasks.worlds.task import TaskWorld

_OFFER_HEADROOM_SDS = 2.0
_VALUES_AT_ONCE = 2_000_000
_LAPSE_SDS = 4.0
"""A choice that needs more offer noise than this was a lapse, and says nothing of how the offers looked."""


class Appraisal:
    def __init__(self, world: TaskWorld, planned: Task, scaled: bool, noisy_utility: bool) -> None:
        self.world, task, self._planned, self._scaled = world, world.task, planned, scaled
        self._offered = [task.states.index(offer.state) for offer in task.offers.values()]
        noise = world.generator("offers").standard_normal((world.size, len(task.offers)))
        self._factors = np.exp(task.offer_noise * noise)
        self.utility = self._fitted_utility(noisy_utility)
        self.neutral = NEUTRAL if scaled else self.utility.neutral
        self._headroom = NOISE_HEADROOM if noisy_utility else 1.0
        self._stake = self._stake_of_the_run() if scaled and task.learning is None else None

    def felt(self, rewards: Floats) -> Floats:
        """What rewards are worth, with 0 for nothing happening."""
        task = self.world.task
        if self._scaled and not task.has_fixed_scale:
            return rewards
        return (
            self.utility(np.minimum(rewards, 1) if task.utility == "probability" else rewards)
            - self.utility.neutral
        )

    def misjudged(self, trials: Indices, rewards: Floats) -> Floats:
        """These (trial, state) rewards, with each offer's error."""
        rewards = rewards.copy()
        rewards[:, self._offered] *= self._factors[trials]
        return rewards

    def expectation(self, chances: Floats, rewards: Floats, move_rewards: Floats) -> Expectation:
        """In the terms of the task as it is planned, from beliefs about the task itself."""
        task, planned = self.world.task, self._planned
        if task.observations is not None:
            chances, move_rewards = np.tile(planned.transitions.data, (len(rewards), 1)), planned.move_rewards
            rewards = rewards @ task.beliefs.probabilities.T
        arriving, arrivals = self.felt(rewards), planned.possible_transitions.indices
        if not move_rewards.any():
            return Expectation(chances, arriving, np.zeros(chances.shape))
        return Expectation(
            chances, arriving, self.felt(rewards[:, arrivals] + move_rewards) - arriving[:, arrivals]
        )

    def scale(self, expected: Expectation) -> Scale:
        """A learner's follows its own beliefs. Otherwise one serves the whole run, so that trials can be compared."""
        rows = len(expected.chances)
        if not self._scaled:
            return fixed_scale(self._planned, rows, self.neutral)
        stake = stakes(self._planned, expected) if self._stake is None else np.full(rows, self._stake)
        return adaptive_scale(self._planned, expected, self._headroom * stake)

    def _stake_of_the_run(self) -> float:
        world, task = self.world, self.world.task
        posed = world.table.filter([*input_columns(task)]).drop(columns=["start", "first"], errors="ignore")
        distinct = np.flatnonzero(~posed.duplicated()) if posed.shape[1] else np.zeros(1, np.intp)
        size, largest = task.possible_transitions.nnz + task.reachable.size, 0.0
        for trials in np.array_split(
            distinct, min(len(distinct), 1 + len(distinct) * size // _VALUES_AT_ONCE)
        ):
            rewards = world.expected_rewards(trials)
            rewards[:, self._offered] *= np.exp(_OFFER_HEADROOM_SDS * task.offer_noise)
            expected = self.expectation(world.transitions(trials), rewards, task.move_rewards)
            largest = max(largest, stakes(self._planned, expected).max())
        return largest

    def _fitted_utility(self, noisy: bool) -> Utility:
        world, task = self.world, self.world.task
        ends = np.array([task.rewards, task.rewards])
        for state, amounts in world.amounts.items():
            ends[:, state] = amounts.min(), amounts.max()
        if task.reward_scale is None and task.utility in ("adaptive", "linear", "range"):
            ends[:, self._offered] *= np.exp(_OFFER_HEADROOM_SDS * task.offer_noise)
        rewards = ends.ravel()
        if task.learning and task.learning.rewards:
            delivered = (
                np.empty(0)
                if world.path is None
                else task.learning.worth_of(world.path.rewards[world.path.states >= 0])
            )
            rewards = np.r_[rewards, task.learning.initial_reward, delivered]
            # A learner's rewards come in the lab's own units, such as microlitres.
            if task.reward_scale is not None and np.abs(rewards).max() > task.reward_scale:
                task = task.replace(reward_scale=np.abs(rewards).max())
        utility = task.fitted_utility(rewards, noisy=noisy)
        utility(rewards)
        return utility

    def use_hindsight(self) -> bool:
        """In a recorded choice between two offers, move each pair of misjudgements to the same quantile of those
        that favour the offer taken. Returns whether this is such a choice."""
        world, task = self.world, self.world.task
        certain = task.horizon == 1 and not task.learning and (task.transitions.data == 1).all()
        if world.path is None or not (certain and len(task.offers) == 2 and task.offer_noise):
            return False
        every, spread = np.arange(world.size), task.offer_noise * np.sqrt(2)
        worth = world.expected_rewards(every)[:, self._offered]
        sign = (world.path.states == self._offered) @ np.array([1, -1])
        free = world.start(every).options.sum(axis=1) > 1
        rows = np.flatnonzero(free & (sign != 0) & (worth > 0).all(axis=1))
        needed = sign[rows] * np.diff(np.log(worth[rows]))[:, 0] / spread
        drawn = -sign[rows] * np.diff(np.log(self._factors[rows]))[:, 0] / spread
        suited = np.where(needed > _LAPSE_SDS, drawn, -ndtri(ndtr(-drawn) * ndtr(-needed)))
        self._factors[rows] *= np.exp(np.outer(sign[rows] * (suited - drawn) * spread, [0.5, -0.5]))
        return True
