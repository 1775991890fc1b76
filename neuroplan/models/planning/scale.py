"""Which firing rate stands for which value, and the weights that follow from it.

A pool fires at `zero + value / unit`, as a share of the peak rate. The weight of a synapse is the ratio of the units at
its two ends, so units change what is lost to noise and saturation, and not what is computed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.arithmetic import FLOOR
from neuroplan.inference.optimum import Model, optimal_values, per_action
from neuroplan.models.planning.depth import has_fine_differences
from neuroplan.tasks.parsing import Floats, entry_rows
from neuroplan.tasks.paths import path_chances
from neuroplan.tasks.task import Task

NEUTRAL = 0.5
_LOWEST_RATE, _HIGHEST_RATE = 0.15, 1.25
"""Rates outside this range are distorted."""
_SATURATING = 4.0
"""A value that needs more room than this, in a state that is often reached, is left to saturate its pool."""
_WORST_RATE = 0.4
"""In the recurrent circuit, that of the lowest value, in a task with losses. Long paths need room beneath it."""
_ORDINARY = (-3, 10)
"""In the recurrent circuit, values between these multiples of the stake share one range."""
_FINE_TOP_RATE = 1.5
"""Where actions differ by little, the range is stretched past the peak rate."""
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
    highest: float = _HIGHEST_RATE

    def stretch(self, values: Floats) -> Floats:
        """How many times wider the unit must be for these values to have usable rates."""
        above, below = self.highest - self.zero, np.maximum(self.zero - _LOWEST_RATE, self.zero / 2)
        return np.asarray(np.maximum(values / above, -values / below) / self.unit)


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


def _sweeps(task: Task) -> int:
    return 10 * task.depth + 20


def _best_values(task: Task, model: Model) -> Floats:
    """A learner may for a while believe in a loop that pays for ever, so it looks only so far."""
    return optimal_values(task, model, _SETTLED, _sweeps(task) if task.learning else None)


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
    """One range for the values at stake, beyond which a pool saturates.

    The best values set a few numbers for the whole task. Pools differ from each other only by the size of their own
    state's reward and by how rarely that state is reached, and never by what it is best to do.
    """
    model, arriving = expected.model(task), (expected.arriving * task.reachable[1:].any(axis=0))[:, None]
    sizes = np.abs(model.rewards * model.chances)
    smallest = np.where(sizes > 0, sizes, np.inf).min(axis=1)
    stake = np.where(stake > 0, stake, np.where(np.isfinite(smallest), smallest, 1))[:, None, None]
    values = _best_values(task, model) * task.reachable
    to_go = (arriving + task.discount * values[:, 1:]) * task.reachable[1:]
    code = chosen = offer = Code(np.full(stake.shape, NEUTRAL), stake / (1 - NEUTRAL))
    if task.horizon is None:
        losses = np.minimum(_least(arriving), _least((model.rewards * model.chances)[:, None])) < 0
        top_rate = _FINE_TOP_RATE if has_fine_differences(task) else 1.0
        code = _from_silence(np.concatenate([to_go, values], axis=1), stake, losses, top_rate)
        chosen = Code(
            chosen.zero, code.unit * np.maximum(top_rate - code.zero, 2 * code.zero) / (1 - NEUTRAL)
        )
        largest = _most(np.abs(arriving)) / (1 - NEUTRAL)
        offer = Code(chosen.zero, np.where(largest > 0, np.minimum(chosen.unit, largest), 1))

    for_reward, for_to_go = _doubled(code.stretch(arriving)), code.stretch(to_go)
    needs = np.concatenate([code.stretch(values), for_to_go * (for_to_go > for_reward)], axis=1)
    common, by_state = _widening(
        task, model, needs, code, stake, _least(values[:, :1, task.start > 0], np.inf)
    )
    units = code.unit * np.maximum(by_state * ~task.terminal, for_reward), code.unit * by_state
    to_go_code, value_code = (
        Code(np.broadcast_to(code.zero, like.shape), np.broadcast_to(unit, like.shape).copy())
        for unit, like in zip(units, (to_go, values), strict=True)
    )
    offer_units = (offer.unit * _doubled(offer.stretch(expected.arriving[:, None])))[:, 0]
    if task.horizon is None:
        # An offer pool with nothing to offer is disconnected, or its noise would start a wave.
        offer_units *= arriving[:, 0] != 0
    else:
        # On the last step, the offer pools themselves carry the value to go.
        to_go_code.unit[:, -1] = offer_units
    return Scale(NEUTRAL, offer_units, to_go_code, value_code, (chosen.unit * common).ravel())


def _most(values: Floats, initial: float = 0) -> Floats:
    """(row, 1, 1), over all pools."""
    return np.asarray(values.max(axis=(1, 2), keepdims=True, initial=initial))


def _least(values: Floats, initial: float = 0) -> Floats:
    return -_most(-values, -initial)


def _doubled(ratio: Floats) -> Floats:
    """The least power of two, from 1 up, that reaches the ratio."""
    return np.asarray(2 ** np.ceil(np.log2(np.maximum(ratio, 1)) - 1e-9))


def _from_silence(values: Floats, stake: Floats, losses: NDArray[np.bool_], top_rate: float) -> Code:
    """The recurrent circuit's. Silence stands for a value below all others, so planning is a wave of activity."""
    ordinary = np.where((values >= _ORDINARY[0] * stake) & (values <= _ORDINARY[1] * stake), values, 0)
    lowest, top = _least(ordinary), _most(ordinary)
    top = np.where(top > lowest, top, stake)
    unit = (top - lowest) / (top_rate - losses * _WORST_RATE)
    # Silent pools still pass on a trace. If that counted as value, wide units would make it a signpost.
    return Code(FLOOR + losses * _WORST_RATE - lowest / unit, unit, max(_HIGHEST_RATE, 1.01 * top_rate))


def _widening(
    task: Task, model: Model, needs: Floats, code: Code, stake: Floats, best: Floats
) -> tuple[Floats, Floats]:
    """The factor on all units (row, 1, 1), and that on each state's (row, 1, state), if some values need more room.

    A state that is reached once in a hundred trials can bear a unit a hundred times as wide, as its noise reaches the
    first choice weakened by as much. So a rare disaster is weighed at its true size, though it come some steps later.
    """
    widest = _most(needs, 1)
    if (widest == 1).all():
        return widest, widest
    paths = path_chances(task.possible_transitions, task.discount * model.chances, task.start > 0, task.depth)
    likeliest, rarest = (each[:, None] for each in paths)
    # A saturated pool shows that a sure way there is bad, but would understate a small risk of the same.
    understated = (needs * likeliest > _SATURATING) & (rarest < likeliest / _SATURATING)
    reach = np.where(understated.any(axis=(1, 2), keepdims=True), rarest, likeliest)
    # It must also outweigh all the gains that could come with it, by more than noise could hide.
    gains = optimal_values(task, Model(model.chances, np.maximum(model.rewards, 0)), _SETTLED, _sweeps(task))
    gross = _most(gains[:, :1, task.start > 0])
    enough = (gross + np.maximum(stake, _GROSS_SHARE * gross) - best) / (code.zero * code.unit)
    common = _most(np.where(needs * reach > _SATURATING, np.minimum(needs * reach, enough), needs * reach), 1)
    return common, common / np.maximum(reach, common / widest)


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
    possible, (zero, unit, _), value = task.possible_transitions, scale.to_go, scale.value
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
