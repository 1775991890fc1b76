"""Rivals that learn values: Q-learning with forgetting, and the two-step hybrid. Neither uses the circuit's rule."""

from typing import Any

import numpy as np

from neuroplan.circuit.form import Indices
from neuroplan.compiling import entry_point
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds.base import Mask, numbered

from .catalogue import LAPSE, span_of, with_worths, worth
from .choices import Choices
from .model import Model, Predictor
from .parameters import Parameter, Values, count_points, weight
from .rivals import bias_parameters, finished

_USUAL = {
    "rate": 0.5,
    "loss_rate": np.nan,
    "forgetting": 0.0,
    "initial": 0.0,
    "trace": 1.0,
    "planning": 0.0,
    "kernel_rate": 0.2,
}
_BY_STEP = {"precision": 1.0, "stickiness": 0.0, "kernel": 0.0}
_HABITS = {"stickiness": 0.8, "kernel": 1.6}
"""Typical log odds."""
_RULE = np.dtype([(name, np.float64) for name in _USUAL])
_VALUE, _LAST, _KERNEL = range(3)


@entry_point()
def _run(
    rules: Any,
    weights: Floats,
    history: tuple[Mask, Indices, Indices],
    felt: Floats,
    moves: tuple[Floats, Floats],
    tables: Floats,
    out: Floats,
) -> None:
    """Fill `out` (step, action, point, trial) with logits. Values are learned by SARSA(λ).

    `moves` holds the chance (action, state) of each second state, and how far each trial's agent trusts it.
    """
    (fresh, states, actions), (chances, trust) = history, moves
    steps, options = out.shape[0], out.shape[1]
    for point in range(len(rules)):
        rule = rules[point]
        for trial in range(len(fresh)):
            if fresh[trial]:
                tables[:] = 0
                tables[_VALUE] = rule.initial
            for step in range(steps):
                state = states[trial, step]
                for action in range(options if state >= 0 else 0):
                    value = tables[_VALUE, state, action]
                    if step == 0 and rule.planning:
                        planned = 0.0
                        for second in range(chances.shape[1]):
                            if chances[action, second]:
                                best = -np.inf
                                for each in range(options):
                                    best = max(best, tables[_VALUE, second, each])
                                planned += (0.5 + trust[trial] * (chances[action, second] - 0.5)) * best
                        value += rule.planning * (planned - value)
                    habit = weights[point, 1, step] * tables[_LAST, state, action]
                    habit += weights[point, 2, step] * tables[_KERNEL, state, action]
                    out[step, action, point, trial] = weights[point, 0, step] * value + habit
            for step in range(steps):
                state, action = states[trial, step], actions[trial, step]
                if action < 0:
                    break
                error = felt[min(point, len(felt) - 1), trial, step] - tables[_VALUE, state, action]
                if step + 1 < steps and actions[trial, step + 1] >= 0:
                    error += tables[_VALUE, states[trial, step + 1], actions[trial, step + 1]]
                change = error * (rule.loss_rate if error < 0 and not np.isnan(rule.loss_rate) else rule.rate)
                for before in range(step, -1, -1):
                    tables[_VALUE, states[trial, before], actions[trial, before]] += change
                    change *= rule.trace
                for each in range(options):
                    tables[_LAST, state, each] = each == action
                    tables[_KERNEL, state, each] += rule.kernel_rate * (
                        (each == action) - tables[_KERNEL, state, each]
                    )
            for state in range(tables.shape[1] if rule.forgetting else 0):
                for action in range(options):
                    taken = False
                    for step in range(steps):
                        taken |= states[trial, step] == state and actions[trial, step] == action
                    if not taken:
                        tables[_VALUE, state, action] += rule.forgetting * (
                            rule.initial - tables[_VALUE, state, action]
                        )


def suits_the_hybrid(task: Task) -> bool:
    """One start, two steps, and two actions that lead to the same two states."""
    second = task.reachable[1] & ~task.terminal if task.horizon == 2 else np.zeros(1)
    return bool(task.start.max() == 1 and len(task.actions) == 2 and second.sum() == 2 and not task.variants)


class QLearning(Model):
    """With rates for gains and losses, forgetting of what was not chosen, a choice kernel, stickiness and biases.

    If it `plans`, its first choice mixes in values worked out from the transitions (Daw et al. 2011).
    """

    def __init__(self, task: Task, choices: Choices, plans: bool = False) -> None:
        self.task, self.plans = task, plans
        sizes, steps = choices.sizes, range(len(choices.steps))
        low, high = span_of(sizes)
        self.parameters = [
            *(
                Parameter(name, 0, 1)
                for name in ("rate", "loss_rate", *["trace"] * (len(steps) > 1), *["planning"] * plans)
            ),
            Parameter("forgetting", 0, 1, "small"),
            Parameter("initial", low, high),
            Parameter("kernel_rate", 0, 1),
            *(
                Parameter(numbered("precision", step), 0.2 / (high - low), 50 / (high - low), "log")
                for step in steps
            ),
            *(weight(numbered(name, step), typical) for name, typical in _HABITS.items() for step in steps),
            *(worth(size, low, high) for size in sizes[1:-1] if len(sizes) < 7),
            *[weight("side_stickiness", 0.5)] * choices.has_sides,
            *bias_parameters(task),
            LAPSE,
        ]

    def logits(self, choices: Choices, actions: Indices, trust: Floats) -> Predictor:
        task, size = self.task, len(choices.table)
        start = int(task.start.argmax()) * len(task.actions)
        beside, history = choices.beside(actions), (choices.fresh, choices.states, actions)
        moves = task.transitions[start : start + len(task.actions)].toarray(), trust
        tables = np.empty((3, *task.offered.shape))

        def run(values: Values) -> list[Floats]:
            points, steps = count_points(values), len(choices.steps)
            rules, weights = np.empty(points, _RULE), np.empty((points, len(_BY_STEP), steps))
            for name, usual in _USUAL.items():
                rules[name] = np.ravel(values.get(name, usual))
            for row, (name, usual) in enumerate(_BY_STEP.items()):
                for step in range(steps):
                    weights[:, row, step] = np.ravel(values.get(numbered(name, step), usual))
            felt = with_worths(choices.rewards, choices.rewards, values)
            out = np.empty((steps, len(task.actions), points, size))
            _run(rules, weights, history, np.ascontiguousarray(felt), moves, tables, out)
            out[0] += values.get("side_stickiness", 0.0) * beside
            return [own.take(step.trials, axis=2) for own, step in zip(out, choices.steps, strict=True)]

        return run

    def predictor(self, choices: Choices) -> Predictor:
        logits = self.logits(choices, choices.actions, np.ones(len(choices.table)))
        return lambda values: finished(self.task, choices, logits(values), values)


class Hybrid(QLearning):
    """The usual model of the two-step task, in the form of Kool, Cushman and Gershman (2016).

    It takes the transitions that it has seen most to be the common ones, and passes over a trial with any miss.
    """

    def __init__(self, task: Task, choices: Choices) -> None:
        self.task = task
        span = np.ptp(choices.rewards) or 1.0
        sticky = ["stickiness", *["side_stickiness"] * choices.has_sides]
        self.parameters = [
            Parameter("precision", 0.2 / span, 50 / span, "log"),
            *(Parameter(name, 0, 1) for name in ("rate", "trace", "planning")),
            *(weight(name, 0.2 * span) for name in sticky),
        ]

    def predictor(self, choices: Choices) -> Predictor:
        task, whole = self.task, np.asarray((choices.actions >= 0).all(axis=1))
        usual = whole * np.where(choices.went_as_usual(task), 1, -1)
        seen = usual.cumsum() - usual
        trust = np.sign(seen - seen[np.flatnonzero(choices.fresh)][choices.fresh.cumsum() - 1])
        logits = self.logits(choices, np.where(whole[:, None], choices.actions, -1), trust)

        def predict(values: Values) -> list[Floats]:
            precision = values["precision"]
            scaled = {
                key: precision * values[key] for key in ("stickiness", "side_stickiness") if key in values
            }
            return finished(task, choices, logits({**values, **scaled, "precision_2": precision}), values)

        return predict
