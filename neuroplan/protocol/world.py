"""The task's side of a run: what each trial offers, and where each action leads."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError
from neuroplan.tasks import conditions
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task

_OFFER_HEADROOM_SDS = 2.0


class World:
    """Everything is drawn before the run, a row per trial, so that batching cannot change it."""

    def __init__(
        self,
        task: Task,
        given: pd.DataFrame | None,
        trials: int,
        runs: int,
        seed: np.random.SeedSequence,
        noisy_utility: bool,
    ) -> None:
        self.task, total = task, trials * runs
        schedule, offers, chance = map(np.random.default_rng, seed.spawn(3))
        if given is not None and runs > 1 and len(given) == total:
            per_run = [given.iloc[run * trials : (run + 1) * trials] for run in range(runs)]
        else:
            per_run = [given] * runs  # type: ignore[list-item]
        self.table = pd.concat(
            [conditions.complete(task, each, trials, schedule) for each in per_run], ignore_index=True
        )
        self._rewards = conditions.varying_rewards(task, self.table)
        self.offered_states = [task.states.index(offer.state) for offer in task.offers.values()]
        self.offer_factors = np.exp(task.offer_noise * offers.standard_normal((total, len(task.offers))))
        self._draws = chance.random((total, 2 * task.horizon + 1))

        self._base = conditions.on_possible(task, task.transitions)
        self._changes = [
            (changes, conditions.positions_in(self.table, column, list(task.variants[column])))
            for column, changes in conditions.variant_changes(task).items()
            if column in self.table
        ]
        self.utility = task.fitted_utility(self._extreme_rewards(), noisy=noisy_utility)
        self.utility(self._extreme_rewards())

    def _extreme_rewards(self) -> Floats:
        """Rewards that span the whole run, so that one scale serves every trial."""
        task = self.task
        ends = np.array([task.rewards, task.rewards])
        for state, rewards in self._rewards.items():
            ends[:, state] = rewards.min(), rewards.max()
        if task.reward_scale is None and task.utility in ("adaptive", "linear", "range"):
            ends[:, self.offered_states] *= np.exp(_OFFER_HEADROOM_SDS * task.offer_noise)
        believed = [task.learning.initial_reward] if task.learning and task.learning.rewards else []
        return np.append(ends, believed)

    def rewards(self, trials: Indices) -> Floats:
        """(trial, state)."""
        rewards = np.tile(self.task.rewards, (len(trials), 1))
        for state, values in self._rewards.items():
            rewards[:, state] = values[trials]
        return rewards

    def perceived(self, trials: Indices, rewards: Floats) -> Floats:
        """ρ (trial, state), with each offer a little misjudged."""
        rewards = rewards.copy()
        rewards[:, self.offered_states] *= self.offer_factors[trials]
        return self.utility(np.minimum(rewards, 1) if self.task.utility == "probability" else rewards)

    def transitions(self, trials: Indices) -> Floats:
        """(trial, possible transition)."""
        chances = np.tile(self._base, (len(trials), 1))
        for changes, levels in self._changes:
            chances += changes[levels[trials]]
        return chances

    def starts(self) -> Indices:
        if "start" in self.table:
            return conditions.positions_in(self.table, "start", list(self.task.states))
        return draw(np.broadcast_to(self.task.start, (1, len(self.task.states))), self._draws[:, -1])

    def first_offers(self) -> Indices | None:
        """The state whose offer is shown first on each trial, if offers come one after the other."""
        if "first" not in self.table:
            return None
        if len(self.offered_states) < 2:
            raise NeuroplanError("conditions: `first` needs a task with at least two offers")
        return conditions.positions_in(self.table, "first", list(self.task.states))

    def options(self, chances: Floats, states: Indices, actions: Indices) -> tuple[Indices, Floats]:
        """(trial, option): the transitions that each trial's action can take, and their probabilities."""
        starts, rows = self.task.possible_transitions.indptr, states * len(self.task.actions) + actions
        entries = starts[rows, None] + np.arange((starts[rows + 1] - starts[rows]).max(initial=1))
        exists = entries < starts[rows + 1, None]
        entries = np.where(exists, entries, entries[:, :1])
        return entries, np.take_along_axis(chances, entries, axis=1) * exists

    def outcome_draws(self, trials: Indices, step: int) -> Floats:
        return self._draws[:, 2 * step].take(trials)

    def break_ties(self, trials: Indices, step: int, tied: NDArray[np.bool_]) -> Indices:
        return draw(tied.astype(np.float64), self._draws[trials, 2 * step + 1])


def draw(weights: Floats, uniform: Floats) -> Indices:
    """An index from each row of weights, or from the only row, for each uniform number."""
    running = weights.cumsum(axis=1)
    if len(weights) == 1:
        return np.asarray(np.searchsorted(running[0], uniform * running[0, -1], side="right"))
    return np.asarray((running <= uniform[:, None] * running[:, -1:]).sum(axis=1))
