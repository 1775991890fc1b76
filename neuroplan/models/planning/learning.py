"""A planning circuit that learns through its own activity.

Each state has a weight, which is the reward that it is expected to bring. When a reward is due, the reward excites
the dopamine cells and the weight inhibits them, so their spikes count the error. The weight changes by that count
times the activity of the state's pool. A move's own reward has a weight too, which is taught in the same way just
before. Transitions are counted by a Hebbian rule, from action and state pools.
"""

from collections.abc import Mapping
from dataclasses import replace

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

REWARD_WEIGHTS, MOVE_WEIGHTS, TRANSITION_COUNTS = "reward weights", "move weights", "transition counts"
_LARGEST_ERROR = 0.5
"""What an error as large as the largest reward adds to the value that dopamine follows."""
_LEAST_HEADROOM = 0.1
_PAIRING = 0.06
"""Seconds for which a recurrent circuit holds an action and its result together, and then for which they fade."""


def add_reward_weights(blueprint: Blueprint) -> Sum:
    """Returns the reward less the weight of the state or move that brought it, which is 0 until a reward is due."""
    task, wiring, rule = blueprint.task, blueprint.wiring, blueprint.task.learning
    assert rule is not None and blueprint.midbrain is not None
    first = np.where(task.ends | rule.expects_on_the_way, float(rule.initial_reward), 0)
    plasticity = Plasticity(rule.reward_rate, rule.loss_rate, rule.forgetting)
    weights = wiring.plastic(REWARD_WEIGHTS, first, plasticity, names=task.states)
    reward, due = wiring.slot("reward", 0.0)[()], wiring.slot(f"{REWARD_WEIGHTS} due", 0 * first)
    arrivals = [(step + 1, state) for step in blueprint.steps for state in blueprint.arrivals(step)]
    for step, state in arrivals:
        # The recurrent circuit has no pool for the state seen, only an input.
        seen = (
            blueprint.slots.here(0, state)
            if blueprint.recurrent
            else blueprint.slots.here(step, state) * blueprint.occupancy(step, state)
        )
        wiring.learn(weights[state], seen, blueprint.midbrain.teaching())
    expected = total(due[state] * weights[state] for state in sorted({state for _, state in arrivals}))
    return reward - expected - (_add_move_weights(blueprint, plasticity) if task.move_rewards.any() else 0)


def _add_move_weights(blueprint: Blueprint, rule: Plasticity) -> Sum:
    """Returns the weight of the move whose reward is due. An input says which move was made."""
    wiring, first = blueprint.wiring, 0 * blueprint.task.move_rewards
    assert blueprint.midbrain is not None
    names = [f"reward of {name}" for name in _transition_names(blueprint.task)]
    weights = wiring.plastic(MOVE_WEIGHTS, first, replace(rule, loss_rate=None), names=names)
    made, due = wiring.slot("move made", first), wiring.slot(f"{MOVE_WEIGHTS} due", first)
    for move in range(len(first)):
        wiring.learn(weights[move], made[move], blueprint.midbrain.teaching())
    return total(due[move] * weights[move] for move in range(len(first)))


def add_transition_counts(blueprint: Blueprint) -> None:
    """A count grows when the pools of an action taken and of the state then seen fire together."""
    task, wiring, possible = blueprint.task, blueprint.wiring, blueprint.task.possible_transitions
    assert task.learning is not None
    rule = Plasticity(rate=1, forgetting=task.learning.forgetting, least=0)
    counts = wiring.plastic(TRANSITION_COUNTS, np.zeros(possible.nnz), rule, names=_transition_names(task))
    # The recurrent circuit's action pools serve all states, so an input says which one was left.
    left = wiring.slot("state left", np.zeros(len(task.states))) if blueprint.recurrent else None
    for step, state, action in blueprint.choices(blueprint.steps):
        taken = blueprint.pool("action", step, None if left else state, action)
        row, gate = (
            state * len(task.actions) + action,
            left[state] if left else 1 - blueprint.slots.unseen[step],
        )
        for entry in range(possible.indptr[row], possible.indptr[row + 1]):
            wiring.learn(counts[entry], taken, gate * blueprint.occupancy(step + 1, possible.indices[entry]))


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
        self.pairs_moves = self.recurrent and TRANSITION_COUNTS in self.plastic
        self.overtime = self.world.steps * 2 * _PAIRING * self.pairs_moves
        if REWARD_WEIGHTS in self.plastic:
            self.dopamine = Dopamine(**run.circuit.parameters["dopamine"])
            self.overtime += (
                self.world.steps * 2 * self.dopamine.response_time * (1 + (MOVE_WEIGHTS in self.plastic))
            )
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
        if MOVE_WEIGHTS in self.plastic and self.exploration:
            self.exploration.move_rewards[:] = self.synapses.weights[MOVE_WEIGHTS]
        super().recall()

    def weights(self) -> dict[str, Floats]:
        """What it expects of each state and move, and the probability that it gives each transition."""
        learned = (
            dict(zip(self.task.states, self.beliefs.rewards.T, strict=True)) if self.learning.rewards else {}
        )
        if self.exploration and self.task.move_rewards.any():
            names = (f"reward of {name}" for name in _transition_names(self.task))
            learned |= zip(names, self.exploration.move_rewards.T.copy(), strict=True)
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
        if self.pairs_moves:
            self._learn_transition(sight.rows)
        if REWARD_WEIGHTS not in self.plastic:
            super().feel(sight, rewards)
            return
        batch, made = self.batch, self.transitions_made(sight.rows)
        self.has_lost[sight.rows] |= rewards < 0
        if MOVE_WEIGHTS in self.plastic:
            self._learn_move_rewards(sight.rows, made)
        arriving = rewards - self.task.move_rewards[made]
        due = (arriving != 0) | self.task.ends[sight.observed] | (sight.step == self.world.steps)
        rows, felt = sight.rows[due], self.learning.worth_of(arriving)
        self._await_rest(rows)
        received = rows, self.circuit.slots["received"]
        expected = batch.slots[received]
        super().feel(sight, rewards)
        self._pass_through(REWARD_WEIGHTS, sight.rows[~due], sight.observed[~due], felt[~due])
        self.largest_reward[rows] = np.maximum(self.largest_reward[rows], np.abs(felt[due]))
        states, felt, largest = sight.observed[due], felt[due], self.largest_reward[rows]
        if self.recurrent:
            # On the scale of the goal, noise would turn the small costs on the way into loops that pay.
            own = np.maximum(np.abs(felt), np.abs(self.synapses.weights[REWARD_WEIGHTS][rows, states]))
            largest = np.where(self.task.ends[states], largest, own)
        # In the chosen value a reward is only one step's share of the trial, so that part is taken back.
        self._teach(REWARD_WEIGHTS, rows, states, felt, largest, batch.slots[received] - expected)

    def _learn_transition(self, rows: Indices) -> None:
        """The pools that will plan the next move first carry the last one, and its result."""
        batch, slots, (left, taken) = self.batch, self.circuit.slots, self.last_choice[:, rows]
        before, seen = batch.slots[rows], self.places.number[1, self.states[rows]]
        batch.set("here", 0, rows)
        for slot, at in (("state left", left), ("taken", taken), ("seen", seen)):
            batch.slots[rows, slots[slot][at]] = 1
        batch.run_until(batch.now[rows] + _PAIRING, rows=rows)
        self.synapses.learn(TRANSITION_COUNTS, rows)
        before[:, slots[TRANSITION_COUNTS]] = self.synapses.weights[TRANSITION_COUNTS][rows]
        batch.slots[rows] = before
        batch.run_until(batch.now[rows] + _PAIRING, rows=rows)

    def _learn_move_rewards(self, rows: Indices, made: Indices) -> None:
        """Each error is scaled by the move's own reward, or one costly move would drown all the cheap ones in noise."""
        paid = self.task.move_rewards[made]
        self._pass_through(MOVE_WEIGHTS, rows[paid == 0], made[paid == 0], paid[paid == 0])
        rows, made, paid = rows[paid != 0], made[paid != 0], paid[paid != 0]
        self._await_rest(rows)
        eligible = rows, self.circuit.slots["move made"][made]
        self.batch.slots[eligible] = 1
        self._teach(MOVE_WEIGHTS, rows, made, paid, np.abs(paid), 0.0)
        self.batch.slots[eligible], self.last_news[rows] = 0, self.batch.now[rows]

    def _await_rest(self, rows: Indices) -> None:
        """Any sooner, and dopamine's response to the choice or the arrival would be taken for one to the reward."""
        pause = np.where(self.has_lost[rows], self.dopamine.response_time, self.dopamine.clearance)
        self.batch.run_until(self.last_news[rows] + pause, rows=rows)

    def _pass_through(self, slot: str, rows: Indices, which: Indices, nothing: Floats) -> None:
        """A move, or a state on the way, that brings no reward is no event to dopamine. Its weight fades with use."""
        weights, rule = self.synapses.weights[slot], self.circuit.plastic[slot].rule
        weights[rows, which] = rule.updated(weights[rows, which], nothing - weights[rows, which])

    def _teach(
        self, slot: str, rows: Indices, which: Indices, felt: Floats, largest: Floats, less: Floats | float
    ) -> None:
        """Show dopamine each row's reward against one weight, on the scale of the `largest` reward."""
        if not len(rows):
            return
        batch, dopamine, largest = self.batch, self.dopamine, np.where(largest > 0, largest, 1)
        # Errors are scaled so that the best news can at most double the precision that a value of 1 has.
        highest = 1 + 0.5 / dopamine.cost_weight
        headroom = np.maximum(highest - batch.read(self.chosen_value, rows)[:, 0], _LEAST_HEADROOM)
        best_news = largest - self.synapses.weights[slot][rows, which]
        gain = 1 / np.maximum(largest / _LARGEST_ERROR, best_news / headroom)

        due = self.circuit.slots["reward"], self.circuit.slots[f"{slot} due"][which]
        self.synapses.mark(rows)
        batch.slots[rows, due[0]], batch.slots[rows, due[1]] = gain * felt - less, gain
        batch.run_until(batch.now[rows] + dopamine.response_time, rows=rows)
        batch.slots[rows, due[0]] = batch.slots[rows, due[1]] = 0
        # The teaching signal is the fall in cost per second, over the cost at rest.
        resting_cost = 1 / dopamine.cost_weight + 1 - batch.slots[rows, self.circuit.slots["neutral"]]
        self.synapses.learn(slot, rows, dopamine.response_time * resting_cost / gain)

    def end(self) -> None:
        if TRANSITION_COUNTS in self.plastic and not self.recurrent:
            self.synapses.learn(TRANSITION_COUNTS, np.arange(len(self.batch)))
        super().end()
