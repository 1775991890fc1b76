"""What the planning circuit has to go on at each of an animal's choices: action values, and prior weights."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Indices
from neuroplan.compiling import entry_point
from neuroplan.inference.learning import Rules, along, prior_weights
from neuroplan.inference.learning_rule import Layout, rule_records
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import PRIOR_WEIGHTS, Learning
from neuroplan.tasks.sides import sticky_sides
from neuroplan.tasks.worlds.task_history import learns_rewards

from .catalogue import biases, with_worths
from .choices import Choices
from .family import Family, conditions_in, world_under
from .interpolation import interpolated
from .parameters import Values, count_points

_NUDGE = 0.02
"""The change in the log of an offer by which its effect on the values is found."""


class Evidence(NamedTuple):
    """For one step. Arrays are (action, point, trial), and values are means per step on the scale of ρ."""

    values: Floats
    log_priors: Floats
    noise_effects: Sequence[Floats]
    """How far the values move for one SD of each source of noise between trials: an offer, or a learned estimate."""


class Strays(NamedTuple):
    """How the noise of teaching enters the weights of the outcomes, and through them the values."""

    effects: list[Floats]
    """Each step's (action, point, trial, weight): how far a unit of a weight moves the values."""
    kept: Floats
    added: Floats
    """As `follow_strays` takes them."""


class _Told(NamedTuple):
    """The task's own tables. The first axis is the point, and rows are the distinct conditions."""

    rewards: Floats
    """(point, row, state)."""
    chances: Floats
    """(point, row, transition)."""
    move_rewards: Floats
    log_priors: Floats
    discount: Floats
    largest: Floats
    own: Floats


@entry_point("inference/learning_rule.py")
def _back_up(
    layout: Layout,
    places: Indices,
    tables: tuple[Floats, Floats, Floats, Floats],
    priors: Floats,
    lookahead: Floats,
    ahead: Floats,
    out: Floats,
) -> None:
    """Action values, where each later choice follows the policy that the circuit has had time to form."""
    rewards, chances, moves, discount = tables
    for point in range(out.shape[1]):
        told = min(point, len(moves) - 1)
        for row in range(out.shape[3]):
            own_rewards = rewards[min(point, len(rewards) - 1), min(row, rewards.shape[1] - 1)]
            own_chances = chances[min(point, len(chances) - 1), min(row, chances.shape[1] - 1)]
            prior_point, prior_row = min(point, priors.shape[1] - 1), min(row, priors.shape[3] - 1)
            for place in range(len(layout.steps) - 1, -1, -1):
                step, weights, weighted, top = layout.steps[place], 0.0, 0.0, -np.inf
                for action in range(layout.actions):
                    choice, value = layout.states[place] * layout.actions + action, 0.0
                    for each in range(layout.first[choice], layout.first[choice + 1]):
                        arrival = layout.arrivals[each]
                        later = discount[told] * ahead[places[step + 1, arrival]]
                        value += own_chances[each] * (own_rewards[arrival] + moves[told, each] + later)
                    out[action, point, place, row] = value
                    logit = priors[action, prior_point, place, prior_row] + lookahead[point, step] * value
                    if step == 0 or logit == -np.inf:
                        continue
                    if logit > top:
                        shrink = np.exp(top - logit) if weights else 0.0
                        weights, weighted, top = weights * shrink + 1, weighted * shrink + value, logit
                    else:
                        share = np.exp(logit - top)
                        weights, weighted = weights + share, weighted + share * value
                ahead[place] = weighted / weights if weights else 0.0


class Appraisal:
    """Works out the evidence along one history, for many values of the parameters at once."""

    def __init__(self, family: Family, choices: Choices) -> None:
        self.family, self.choices, self.task = family, choices, family.task
        task, given = self.task, conditions_in(self.task, choices.table)
        self._layout = layout = Layout.of(task)
        self._places = np.full(task.reachable.shape, -1, np.intp)
        self._places[layout.steps, layout.states] = np.arange(len(layout.steps))
        self._rows, self._row_of_trial = distinct(given)
        rows = np.arange(len(given)) if task.learning else self._row_of_trial
        self._size = len(given) if task.learning else len(self._rows)
        self._picks = [
            self._places[number, step.states] * self._size + rows[step.trials]
            for number, step in enumerate(choices.steps)
        ]
        self._world = world = world_under(task, self._rows)
        made = world.transition_of(choices.states, choices.actions, choices.arrivals)
        self._made = np.where(choices.arrivals >= 0, made, -1)
        self._for_arriving = choices.rewards - task.move_rewards[self._made] * (self._made >= 0)
        self._offers = [task.states.index(offer.state) for offer in task.offers.values()]
        self._biases = {key: at for key, at in biases(task).items() if key in family.keys}
        self._beside = choices.beside() if choices.has_sides or sticky_sides(task) else None
        self._weights = prior_weights(task, task.learning or Learning())
        seen = (
            choices.rewards.ravel() if learns_rewards(task) else world.expected_rewards(np.arange(world.size))
        )
        felt = task.learning.worth_of(seen) if task.learning else seen
        self._utility = None if family.pins_scale else task.fitted_utility(np.append(felt, task.rewards))
        self.neutral = self._utility.neutral if self._utility else 0.5

    @cached_property
    def _told(self) -> Callable[[Values], list[Floats]]:
        family = self.family

        def tables(values: dict[str, float]) -> _Told:
            task = family.with_paths(values).task if values else self.task
            world, every = (
                world_under(task, self._rows) if values else self._world,
                np.arange(len(self._rows)),
            )
            fitted = world.expected_rewards(every)
            if family.pins_scale and not self._rows.equals(family.conditions):
                fitted = world_under(task, family.conditions).expected_rewards(
                    np.arange(len(family.conditions))
                )
            changed = np.log(
                np.where(task.offered, task.prior, 1) / np.where(task.offered, self.task.prior, 1)
            )
            rest = (
                task.move_rewards,
                changed,
                np.array(task.discount),
                np.abs(fitted).max(axis=0),
                task.rewards,
            )
            return _Told(world.expected_rewards(every), world.transitions(every), *rest)

        shaping = [
            each for each in family.parameters if each.key.startswith("task.") or each.key == "relative_value"
        ]
        return interpolated(tables, shaping)

    def felt(self, values: Values, rewards: Floats) -> Floats:
        """(point or 1, trial, step): what these rewards were worth."""
        return with_worths((self.task.learning or Learning()).worth_of(rewards), rewards, values)

    def _beliefs(self, values: Values, told: _Told) -> tuple[Floats, Floats, Floats]:
        """Rewards, chances and log priors, as `along` lays them out."""
        learning, layout, points = self.task.learning, self._layout, count_points(values)
        fixed = self._weights[0] + told.log_priors
        if learning is None:
            return told.rewards, told.chances, np.moveaxis(fixed[:, layout.states], 2, 0)[..., None]
        fixed, weights = fixed + np.zeros((points, 1, 1)), np.empty((points, *self._weights[1].shape))
        for key, (state, action) in self._biases.items():
            given = learning.bias.get(self.task.states[state], {}).get(self.task.actions[action], 0)
            fixed[:, state, action] += values[key][:, 0] - given
        for kind, name in enumerate(PRIOR_WEIGHTS):
            for step, weight in enumerate(self.family.by_step(name, values, self._weights[1][kind])):
                weights[:, kind, step] = np.ravel(weight)
        rates = rule_records(vars(learning) | {key: each[:, 0] for key, each in values.items()}, points)
        history = self._made, self.felt(values, self._for_arriving), self.choices.fresh
        rewards, chances, priors = along(
            self.task, layout, Rules(rates, fixed, weights), *history, learning.transitions
        )
        if self._beside is not None:
            pull = values.get("side_stickiness", learning.side_stickiness) * self._beside
            priors[:, :, layout.steps == 0] += pull[:, :, None]
        rows = self._row_of_trial if len(self._rows) > 1 else slice(None)
        return (
            rewards if learning.rewards else told.rewards[:, rows],
            chances if learning.transitions else told.chances[:, rows],
            priors,
        )

    def _backed_up(
        self, rewards: Floats, moves: Floats, chances: Floats, told: _Told, priors: Floats, lookahead: Floats
    ) -> list[Floats]:
        layout = self._layout
        out = np.empty((layout.actions, len(lookahead), len(layout.steps), self._size))
        moves, discount = moves + 0 * told.discount[:, None], told.discount + 0 * moves[:, 0]
        tables = tuple(np.ascontiguousarray(each) for each in (rewards, chances, moves, discount))
        ahead = np.zeros(len(layout.steps) + 1)
        _back_up(layout, self._places, tables, np.ascontiguousarray(priors), lookahead, ahead, out)  # type: ignore[arg-type]
        return self._picked(out)

    def _picked(self, array: Floats) -> list[Floats]:
        """Each step's (action, point, trial), from (action, point, place, row)."""
        whole = np.broadcast_to(array, (*array.shape[:3], self._size)).reshape(*array.shape[:2], -1)
        return [whole.take(picks, axis=2) for picks in self._picks]

    def __call__(self, values: Values, lookahead: Floats) -> tuple[list[Evidence], Strays | None]:
        """`lookahead` is (point, step): the log odds that a later policy has gained for a unit of value."""
        told = _Told(*self._told(values))
        rewards, chances, priors = self._beliefs(values, told)
        scale = None if self._utility else self.family.scale(told.largest, told.own, values)

        def above_neutral(amounts: Floats) -> Floats:
            if self._utility:
                return (self._utility(amounts) - self.neutral) / self.family.steps
            assert scale is not None
            return np.asarray(
                amounts / (2 * self.family.steps * scale.reshape(-1, *[1] * (amounts.ndim - 1)))
            )

        moves = above_neutral(told.move_rewards) if told.move_rewards.any() else told.move_rewards
        worth = self._backed_up(above_neutral(rewards), moves, chances, told, priors, lookahead)

        def effects(states: Iterable[int], sizes: Any) -> list[list[Floats]]:
            """By step, and then by state: how far the values move as its reward grows by so much."""
            nudges = (_NUDGE * sizes * (np.arange(rewards.shape[2]) == state) for state in states)
            moved = [
                self._backed_up(above_neutral(rewards - nudge), moves, chances, told, priors, lookahead)
                for nudge in nudges
            ]
            return [[(own - each[step]) / _NUDGE for each in moved] for step, own in enumerate(worth)]

        noise = values.get("offer_noise", self.task.offer_noise)
        evidence = [
            Evidence(self.neutral + own, prior, [noise * each for each in by_offer])
            for own, prior, by_offer in zip(
                worth, self._picked(priors), effects(self._offers, rewards), strict=True
            )
        ]
        if not self.family.teaching_noise:
            return evidence, None
        by_weight = [np.stack(each, axis=-1) for each in effects(self._layout.outcomes, 1.0)]
        return evidence, Strays(by_weight, *self._teaching(values, rewards))

    def _teaching(self, values: Values, rewards: Floats) -> tuple[Floats, Floats]:
        """(point, trial, outcome): the share of a weight's stray that outlasts each trial, and the variance added."""
        rule = vars(self.task.learning) | {key: each[..., None] for key, each in values.items()}
        outcomes, choices = self._layout.outcomes, self.choices
        reached = choices.arrivals[..., None] == outcomes
        lost = (self.felt(values, self._for_arriving)[..., None] * reached).sum(axis=2) < rewards[
            ..., outcomes
        ]
        loss_rate = rule["reward_rate"] if rule["loss_rate"] is None else rule["loss_rate"]
        rate = np.where(lost, loss_rate, rule["reward_rate"]) * reached.any(axis=1)
        unforgotten = (1 - rule["forgetting"]) * ~np.roll(choices.fresh, -1)[:, None]
        return (1 - rate) * unforgotten, (np.take(self.family.teaching_noise, lost) * rate * unforgotten) ** 2

    def per_reward(self, values: Values) -> float:
        """At one point: the mean value per step that a unit of reward gives."""
        if utility := self._utility:
            span = np.array([utility.lowest, utility.highest])
            return float(np.ptp(utility(span)) / (np.ptp(span) or 1) / self.family.steps)
        told = _Told(*self._told(values))
        return 0.5 / self.family.steps / self.family.scale(told.largest, told.own, values).item()


def distinct(table: pd.DataFrame) -> tuple[pd.DataFrame, Indices]:
    """The distinct rows in order, and which of them each row is."""
    # Cells that are no numbers may be lists, which cannot be compared as they are.
    keys = [own if own.dtype != object else own.astype(str) for _, own in table.items()]
    rows = table.groupby(keys or np.zeros(len(table)), dropna=False, observed=True).ngroup()
    return table.iloc[np.unique(rows, return_index=True)[1]].reset_index(drop=True), np.asarray(rows, np.intp)
