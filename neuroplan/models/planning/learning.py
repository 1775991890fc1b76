"""A planning circuit that learns through its own activity.

Each state has a weight, which is the reward that it is expected to bring. When a reward is due, the reward excites
the dopamine cells and the weight inhibits them, so their spikes count the error. The weight changes by that count
times the activity of the state's pool. Transitions are counted by a Hebbian rule, from action and state pools.
"""

from collections.abc import Mapping

import numpy as np

from neuroplan.circuit.form import Circuit, Indices
from neuroplan.circuit.plasticity import Plasticity
from neuroplan.circuit.wiring import Sum, total
from neuroplan.models.dopamine import Dopamine
from neuroplan.models.planning.agent import PlanningAgent
from neuroplan.models.planning.blueprint import CHOSEN_VALUE, Blueprint
from neuroplan.models.planning.knowledge import Experience
from neuroplan.protocol.agent import Run, Sight
from neuroplan.protocol.synapses import Synapses
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.task import Task

REWARD_WEIGHTS, TRANSITION_COUNTS = "reward weights", "transition counts"
_LARGEST_ERROR = 0.5
"""What an error as large as the largest reward adds to the value that dopamine follows."""
_LEAST_HEADROOM = 0.1


def add_reward_weights(blueprint: Blueprint) -> Sum:
    """Returns the reward less the weight of the state that brought it, which is 0 until a reward is due."""
    task, wiring, rule = blueprint.task, blueprint.wiring, blueprint.task.learning
    assert rule is not None and blueprint.midbrain is not None
    first = np.full(len(task.states), rule.initial_reward)
    plasticity = Plasticity(rule.reward_rate, rule.loss_rate, rule.forgetting)
    weights = wiring.plastic(REWARD_WEIGHTS, first, plasticity, names=task.states)
    reward, due = wiring.slot("reward", 0.0)[()], wiring.slot("reward due", np.zeros(len(task.states)))
    arrivals = [(step + 1, state) for step in blueprint.steps for state in blueprint.arrivals(step)]
    for step, state in arrivals:
        # The recurrent circuit has no pool for the state seen, only an input.
        seen = (
            blueprint.slots.here(0, state)
            if blueprint.recurrent
            else blueprint.slots.here(step, state) * blueprint.occupancy(step, state)
        )
        wiring.learn(weights[state], seen, blueprint.midbrain.teaching())
    return reward - total(due[state] * weights[state] for state in sorted({state for _, state in arrivals}))


def add_transition_counts(blueprint: Blueprint) -> None:
    """A count grows when the pools of an action taken and of the state then seen fire together."""
    task, wiring, possible = blueprint.task, blueprint.wiring, blueprint.task.possible_transitions
    assert task.learning is not None
    rule = Plasticity(rate=1, forgetting=task.learning.forgetting, least=0)
    counts = wiring.plastic(TRANSITION_COUNTS, np.zeros(possible.nnz), rule, names=_transition_names(task))
    for step, state, action in blueprint.choices(blueprint.steps):
        row, taken = state * len(task.actions) + action, blueprint.pool("action", step, state, action)
        for entry in range(possible.indptr[row], possible.indptr[row + 1]):
            seen = (1 - blueprint.slots.unseen[step]) * blueprint.occupancy(step + 1, possible.indices[entry])
            wiring.learn(counts[entry], taken, seen)


def _transition_names(task: Task) -> list[str]:
    possible = task.possible_transitions
    states, actions = np.divmod(entry_rows(possible), len(task.actions))
    moves = zip(states, actions, possible.indices, strict=True)
    return [f"{task.states[state]}, {task.actions[action]}, {task.states[to]}" for state, action, to in moves]


class LearningAgent(PlanningAgent):
    """Its beliefs are its plastic weights. With no time in a trial for dopamine to teach, they follow the mean rule."""

    keeps_mean_rule = True
    knowledge: Experience

    @classmethod
    def usual_delays(cls, circuit: Circuit) -> Mapping[str, float]:
        if REWARD_WEIGHTS not in circuit.plastic:
            return {}
        dopamine = Dopamine(**circuit.parameters["dopamine"])
        return {"reveal": dopamine.clearance, "aftermath": dopamine.response_time}

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        assert self.task.learning is not None
        self.learning = self.task.learning
        self.moves_are_chancy = np.diff(self.task.possible_transitions.indptr).max() > 1
        self.plastic = set(run.circuit.plastic) if run.continuous and np.isinf(run.until) else set()
        """The slots that learn from activity."""
        self.parameters["plasticity"] = bool(self.plastic)
        if self.plastic:
            self.knowledge, self.learns = Experience(self.world), True
            self.naive = (
                self.world.history()[2] if self.world.recorded else np.zeros(self.world.size, np.bool_)
            )
        if REWARD_WEIGHTS in self.plastic:
            self.dopamine = Dopamine(**run.circuit.parameters["dopamine"])
            self.overtime = self.world.steps * 2 * self.dopamine.response_time
            self.chosen_value = np.array([[run.circuit.pools.index.get_loc(CHOSEN_VALUE.name)]])

    def reset(self, rows: int) -> None:
        super().reset(rows)
        self.largest_reward = np.full(rows, self.task.reward_scale or abs(self.learning.initial_reward))
        self.has_lost = np.zeros(rows, np.bool_)
        """Where there are losses, news can be bad enough to silence dopamine, which is then slow to recover."""

    def begin(self) -> None:
        if self.plastic and self.naive[self.batch.trials].any():
            self.reset(len(self.batch))
            self.synapses = Synapses(self.circuit, len(self.batch))
            self.synapses.begin(self.batch)
        self.last_news = np.zeros(len(self.batch))
        super().begin()

    def recall(self) -> None:
        if REWARD_WEIGHTS in self.plastic:
            self.knowledge.learners.rewards[:] = self.synapses.weights[REWARD_WEIGHTS]
        if TRANSITION_COUNTS in self.plastic:
            self.knowledge.learners.counts[:] = self.synapses.weights[TRANSITION_COUNTS]
        super().recall()

    def weights(self) -> dict[str, Floats]:
        """What it expects of each state, and the probability that it gives each transition."""
        learned = (
            dict(zip(self.task.states, self.beliefs.rewards.T, strict=True)) if self.learning.rewards else {}
        )
        if self.learning.transitions:
            learned |= zip(_transition_names(self.task), self.beliefs.transitions.T, strict=True)
        return learned

    def see(self, sight: Sight) -> None:
        super().see(sight)
        if self.moves_are_chancy:
            self.last_news[sight.rows] = self.batch.now[sight.rows]

    def commit(self, sight: Sight, actions: Indices) -> None:
        super().commit(sight, actions)
        self.last_news[sight.rows] = self.batch.now[sight.rows]

    def feel(self, sight: Sight, rewards: Floats) -> None:
        if REWARD_WEIGHTS not in self.plastic:
            super().feel(sight, rewards)
            return
        batch, arriving = self.batch, rewards - self.task.move_rewards[self.transitions_made(sight.rows)]
        due = (arriving != 0) | self.task.ends[sight.observed] | (sight.step == self.world.steps)
        rows, felt = sight.rows[due], self.learning.worth_of(arriving)
        # Any sooner, and the response to the choice or the arrival would be taken for one to the reward.
        self.has_lost[sight.rows] |= rewards < 0
        pause = np.where(self.has_lost[rows], self.dopamine.response_time, self.dopamine.clearance)
        batch.run_until(self.last_news[rows] + pause, rows=rows)
        received = rows, self.circuit.slots["received"]
        expected = batch.slots[received]
        super().feel(sight, rewards)
        if not due.all():
            self._pass_through(sight.rows[~due], sight.observed[~due], felt[~due])
        if due.any():
            self._learn_reward(rows, sight.observed[due], felt[due], batch.slots[received] - expected)

    def _pass_through(self, rows: Indices, states: Indices, nothing: Floats) -> None:
        """A state on the way that brings no reward is no event to dopamine. Its weight fades with use."""
        weights, rule = self.synapses.weights[REWARD_WEIGHTS], self.circuit.plastic[REWARD_WEIGHTS].rule
        weights[rows, states] = rule.updated(weights[rows, states], nothing - weights[rows, states])

    def _learn_reward(self, rows: Indices, states: Indices, felt: Floats, in_chosen_value: Floats) -> None:
        """Show dopamine the reward at its full size. In the chosen value it is only one step's share of the trial."""
        batch, dopamine = self.batch, self.dopamine
        self.largest_reward[rows] = np.maximum(self.largest_reward[rows], np.abs(felt))
        largest = np.where(self.largest_reward[rows] > 0, self.largest_reward[rows], 1)
        # Errors are scaled so that the best news can at most double the precision that a value of 1 has.
        highest = 1 + 0.5 / dopamine.cost_weight
        headroom = np.maximum(highest - batch.read(self.chosen_value, rows)[:, 0], _LEAST_HEADROOM)
        best_news = largest - self.synapses.weights[REWARD_WEIGHTS][rows, states]
        gain = 1 / np.maximum(largest / _LARGEST_ERROR, best_news / headroom)

        due = self.circuit.slots["reward"], self.circuit.slots["reward due"][states]
        self.synapses.mark(rows)
        batch.slots[rows, due[0]], batch.slots[rows, due[1]] = gain * felt - in_chosen_value, gain
        batch.run_until(batch.now[rows] + dopamine.response_time, rows=rows)
        batch.slots[rows, due[0]] = batch.slots[rows, due[1]] = 0
        # The teaching signal is the fall in cost per second, over the cost at rest.
        resting_cost = 1 / dopamine.cost_weight + 1 - batch.slots[rows, self.circuit.slots["neutral"]]
        self.synapses.learn(REWARD_WEIGHTS, rows, dopamine.response_time * resting_cost / gain)

    def end(self) -> None:
        if TRANSITION_COUNTS in self.plastic:
            self.synapses.learn(TRANSITION_COUNTS, np.arange(len(self.batch)))
        super().end()
