"""How rewards seem to the planning agent: on one scale for the whole run, with each offer a little misjudged."""

import numpy as np
from scipy.special import ndtr, ndtri

from neuroplan.circuit.form import Indices
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.utility import Utility
from neuroplan.tasks.worlds.task import TaskWorld

_OFFER_HEADROOM_SDS = 2.0
_LAPSE_SDS = 4.0
"""A choice that needs more offer noise than this was a lapse, and says nothing of how the offers looked."""


class Appraisal:
    def __init__(self, world: TaskWorld, noisy_utility: bool) -> None:
        self.world, task = world, world.task
        self._offered = [task.states.index(offer.state) for offer in task.offers.values()]
        noise = world.generator("offers").standard_normal((world.size, len(task.offers)))
        self._factors = np.exp(task.offer_noise * noise)
        self.utility = self._fitted_utility(noisy_utility)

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
                []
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

    def perceived(self, trials: Indices, rewards: Floats) -> Floats:
        """ρ (trial, state)."""
        rewards = rewards.copy()
        rewards[:, self._offered] *= self._factors[trials]
        return self.utility(np.minimum(rewards, 1) if self.world.task.utility == "probability" else rewards)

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
