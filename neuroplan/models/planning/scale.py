"""Which firing rate stands for which value, and the weights that follow from it.

A pool fires at `zero + value / unit`, as a share of the peak rate. The weight of a synapse is the ratio of the units at
its two ends, so units change what is lost to noise and saturation, and not what is computed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.arithmetic import FLOOR
from neuroplan.inference.optimum import Model, optimal_values, per_action
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.task import Task

NEUTRAL = 0.5
_USABLE = (0.15, 1.25)
"""Rates outside this range would be distorted, so their pools take a wider unit."""
_WORST_RATE = 0.4
"""In the recurrent circuit, that of the lowest value, in a task with losses. Long paths need room beneath it."""
_ORDINARY = 3.0
"""In the recurrent circuit, values up to this many times the stake share one scale."""
_GROSS_SHARE = 1 / 3
_SETTLED = 1e-7


class Expectation(NamedTuple):
    """What some agents believe of a task, a row for each. Rewards are as they are felt."""

    chances: Floats
    """(row, possible transition)."""
    arriving: Floats
    """(row, state)."""
    moving: Floats
    """(row, possible transition)."""

    def model(self, task: Task) -> Model:
        return Model(self.chances, self.arriving[:, task.possible_transitions.indices] + self.moving)


class Code(NamedTuple):
    """For each of some pools, the rate for a value of 0, and the value that adds the peak rate."""

    zero: Floats
    unit: Floats


class Scale(NamedTuple):
    """The codes of the value pools. The first axis of each array is the row."""

    neutral: float
    """The rate of an offer or chosen value of 0."""
    offer_units: Floats
    """(row, state)."""
    to_go: Code
    """(row, step, state): of arriving in a state."""
    value: Code
    """(row, step, state), with a last step after every choice: of being in a state, and of its actions."""
    chosen_unit: Floats
    """(row)."""


def fixed_scale(task: Task, rows: int, neutral: float) -> Scale:
    """Solway and Botvinick's: values are in ρ, as means over the steps that are left."""
    left = np.arange(len(task.reachable) - 1, -1, -1.0)
    units = np.broadcast_to(np.maximum(left, 1)[:, None], (rows, *task.reachable.shape))
    zeros = np.broadcast_to(neutral, units.shape)
    return Scale(
        neutral, units[:, -1], Code(zeros[:, :-1], units[:, :-1]), Code(zeros, units), units[:, 0, 0]
    )


def _best_values(task: Task, model: Model) -> Floats:
    """A learner may for a while believe in a loop that pays for ever, so it looks only so far."""
    return optimal_values(task, model, _SETTLED, 10 * task.depth + 20 if task.learning else None)


def stakes(task: Task, expected: Expectation) -> Floats:
    """(row): the size of the best return from the start, with a loss counted double as it has half the room.

    Where gains and losses cancel on the way, it is a share of their sizes. If nothing is to be had it is 0.
    """
    model, nudge = expected.model(task), 1e-3
    nudged = Model(model.chances, model.rewards - nudge * np.abs(model.rewards))
    best, less = (_best_values(task, each)[:, 0, task.start > 0] for each in (model, nudged))
    net = np.abs(best) if task.horizon is None else np.maximum(best, -2 * best)
    return np.asarray(np.maximum(net, _GROSS_SHARE * (best - less) / nudge).max(axis=1))


def adaptive_scale(task: Task, expected: Expectation, stake: Floats) -> Scale:
    """One scale for the values at stake. A value far beyond it, such as a disaster's, gets a wider unit."""
    model = expected.model(task)
    sizes = np.abs(model.rewards * model.chances)
    smallest = np.where(sizes > 0, sizes, np.inf).min(axis=1)
    stake = np.where(stake > 0, stake, np.where(np.isfinite(smallest), smallest, 1))[:, None, None]
    values = _best_values(task, model) * task.reachable
    to_go = (expected.arriving[:, None] + task.discount * values[:, 1:]) * task.reachable[1:]
    if task.horizon is None:
        losses = (model.rewards * model.chances).min(axis=1)[:, None, None] < 0
        return _recurrent_scale(
            expected.arriving * task.reachable[1], to_go, values[:, [0, 0]], stake, losses
        )
    unit = stake / (1 - NEUTRAL)
    to_go_code, value_code = (
        Code(np.full(each.shape, NEUTRAL), _widened(each, unit)) for each in (to_go, values)
    )
    offer_units = _widened(expected.arriving, unit[:, 0])
    # On the last step, the offer pools themselves carry the value to go.
    to_go_code.unit[:, -1] = offer_units
    return Scale(NEUTRAL, offer_units, to_go_code, value_code, unit[:, 0, 0])


def _doubled(ratio: Floats) -> Floats:
    """The least power of two, from 1 up, that reaches the ratio."""
    return np.asarray(2 ** np.ceil(np.log2(np.maximum(ratio, 1)) - 1e-9))


def _widened(values: Floats, unit: Floats) -> Floats:
    lowest, highest = (unit * (rate - NEUTRAL) for rate in _USABLE)
    return unit * _doubled(np.maximum(values / highest, values / lowest))


def _recurrent_scale(
    rewards: Floats, to_go: Floats, values: Floats, stake: Floats, losses: NDArray[np.bool_]
) -> Scale:
    """Silence stands for a value below all others, so that planning is a wave of activity from the rewards."""
    every = np.concatenate([to_go, values], axis=1)
    ordinary = np.where(np.abs(every) <= _ORDINARY * stake, every, 0)
    lowest, top = (extreme(ordinary, axis=(1, 2), keepdims=True, initial=0) for extreme in (np.min, np.max))
    top = np.where(top > lowest, top, stake)
    floor = lowest - losses * (top - lowest) * _WORST_RATE / (1 - _WORST_RATE)

    def code(value: Floats) -> Code:
        below = value < lowest + (floor - lowest) / 2
        own_floor = np.where(below, -stake * _doubled(-value / stake / (1 - _WORST_RATE)), floor)
        unit = np.where(below, -own_floor, (top - floor) * _doubled((value - floor) / (top - floor)))
        # Silent pools still pass on a trace. If that counted as value, wide units would make it a signpost.
        return Code(FLOOR - own_floor / unit, unit)

    size = np.maximum(top, -2 * floor)[:, 0] / (1 - NEUTRAL)
    largest = np.abs(rewards).max(axis=1, keepdims=True) / (1 - NEUTRAL)
    # An offer pool with nothing to offer is disconnected, or its noise would start a wave.
    offer_units = _widened(rewards, np.where(largest > 0, np.minimum(size, largest), 1)) * (rewards != 0)
    return Scale(NEUTRAL, offer_units, code(to_go), code(values), size[:, 0])


class Weights(NamedTuple):
    """U = now · offer + later · V + to_go_input, and Q = Σ onward · U + action_input."""

    now: Floats
    later: Floats
    to_go_input: Floats
    """These three are (row, step, state arrived in)."""
    onward: Floats
    """(row, step, possible transition)."""
    action_input: Floats
    """(row, step, state, action)."""


def weights_for(task: Task, scale: Scale, expected: Expectation) -> Weights:
    possible, (zero, unit), value = task.possible_transitions, scale.to_go, scale.value
    origins, arrivals = entry_rows(possible) // len(task.actions), possible.indices
    now = scale.offer_units[:, None] / unit
    later = task.discount * value.unit[:, 1:] / unit
    if task.horizon is None:
        later = later * ~task.terminal
    shares = expected.chances[:, None] / value.unit[:, :-1, origins]
    onward = shares * unit[..., arrivals]
    offsets = per_action(task, shares * expected.moving[:, None] - onward * zero[..., arrivals])
    to_go_input = zero - now * scale.neutral - later * value.zero[:, 1:]
    return Weights(now, later, to_go_input, onward, value.zero[:, :-1, :, None] + offsets)
