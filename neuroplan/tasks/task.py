"""A decision task: a Markov decision process, and how an experiment presents it."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_count, require_defaults, require_name, require_number
from neuroplan.tasks import hidden, parsing
from neuroplan.tasks.gymnasium_table import gymnasium_arguments
from neuroplan.tasks.parsing import Floats, Moves
from neuroplan.tasks.process import MOST_STEPS, Process
from neuroplan.tasks.rewards import MoveRewards, NamedRewards, Rewards, read_rewards, with_move_rewards
from neuroplan.tasks.settings import Learning, Offer, amended
from neuroplan.tasks.timing import Timing
from neuroplan.tasks.utility import NOISE_HEADROOM, UTILITY_NAMES, Utility, UtilityRule

_LARGEST_REWARD = 1e100
MOST_POLICY_ENTRIES = 50_000_000

Schedule = Callable[[int, np.random.Generator], pd.DataFrame]
"""Draws the conditions of so many trials."""


@dataclass(frozen=True, eq=False, repr=False)
class Task(Process):
    """Make one with `from_names`, `from_arrays` or `from_gymnasium`, which take the fields from `horizon` on."""

    observations: Any = None
    """(action, state arrived in, observation): the probability of each observation. Given, they hide the state."""
    observation_names: tuple[str, ...] = ()
    name: str = "task"
    utility: UtilityRule = "adaptive"
    """From rewards to firing rates. "adaptive" is linear, on a scale that follows the values at stake. "linear" scales
    by the largest reward, as Solway and Botvinick do. Or "range", "probability", or a function from rewards to ρ."""
    reward_scale: float | None = None
    """The reward that fires at the peak rate. Giving it fixes the scale, as "linear" does."""
    habits: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Prior weights of actions, by state. Those not listed weigh 1."""
    offers: Mapping[str, Offer] = field(default_factory=dict)
    """Columns of the conditions that hold amounts on offer."""
    offer_noise: float = 0.12
    """The SD of the log of each offer's perceived value, from trial to trial."""
    schedule: Schedule | None = None
    timing: Timing = field(default_factory=Timing)
    sides: Sequence[str] = ()
    """Places on the screen. Given, the actions are pictures, which each choice shows at sides drawn anew."""
    paradigm: str | None = None
    """The name of the paradigm that says how `compare` analyses this task's trials."""

    @classmethod
    def from_arrays(
        cls,
        transitions: Any,
        rewards: Any,
        *,
        start: Any,
        horizon: int | None = None,
        discount: float = 1.0,
        observations: Any = None,
        states: Sequence[str] | None = None,
        actions: Sequence[str] | None = None,
        terminal: Iterable[str | int] = (),
        move_rewards: MoveRewards | None = None,
        **options: Any,
    ) -> Task:
        """A task from `transitions[s, a, s']` and `rewards[s']`, `rewards[s, a]` or `rewards[s, a, s']`.

        Sparse transitions are a 3-D array, a (states × actions, states) matrix, or a list with a matrix
        for each action. A row of zeros is an action that the state does not offer, and a state that offers
        none is terminal. `start` is a state, by name or index, or a distribution. `observations[a, s', o]`
        hides the state. `move_rewards` adds rewards of actions by name, as in `from_names`.
        """
        matrix = parsing.stack_transitions(transitions)
        state_names = parsing.names_for("state", states, matrix.shape[1])
        action_names = parsing.names_for("action", actions, matrix.shape[0] // matrix.shape[1])
        for state in terminal:
            known = state_names if isinstance(state, str) else range(len(state_names))
            row = require_name("state", state, known, "terminal") * len(action_names)
            matrix.data[matrix.indptr[row] : matrix.indptr[row + len(action_names)]] = 0
        matrix = parsing.checked_transitions(matrix, state_names, action_names)
        paid = read_rewards(rewards, state_names, action_names)
        if move_rewards is not None:
            paid = with_move_rewards(paid, move_rewards, state_names, action_names)
        start = parsing.start_distribution(start, state_names)
        task = cls(
            state_names,
            action_names,
            matrix,
            *paid,
            start,
            horizon,
            discount,
            observations=observations,
            **options,
        )
        for named in (rewards, move_rewards):
            task._require_possible(named)
        return task

    @classmethod
    def from_names(
        cls,
        transitions: Moves,
        rewards: NamedRewards,
        *,
        start: str | Mapping[str, float],
        horizon: int | None = None,
        **options: Any,
    ) -> Task:
        """A task from `{state: {action: next state, or {next state: probability}}}`.

        A state without actions is terminal. It must be listed in `transitions` or `rewards`, so that a
        misspelt name is an error and not a new state. Rewards that are not listed are 0.

        `rewards` gives `{state: reward for arriving}`, or `{state: {action: reward, or {next state: reward}}}`.
        Where a state needs both, give the second form as `move_rewards`. `observations` is
        `{action: {state arrived in: observation, or {observation: probability}}}`.
        """
        moves = parsing.as_mapping("transitions", transitions)
        states = list(dict.fromkeys([*moves, *parsing.as_mapping("rewards", rewards)]))
        by_state = [parsing.as_mapping(f"transitions from {state!r}", moves[state]) for state in moves]
        actions = list(dict.fromkeys(action for by_action in by_state for action in by_action))
        if not actions:
            raise NeuroplanError("transitions: no state offers an action")
        matrix = parsing.transitions_by_name(moves, states, actions)
        task = cls.from_arrays(
            matrix, rewards, start=start, horizon=horizon, states=states, actions=actions, **options
        )
        linked = {*moves, *(states[index] for index in task.possible_transitions.indices)}
        for state in rewards:
            if state not in linked:
                require_name("state", state, [each for each in states if each in linked], "rewards")
        return task

    @classmethod
    def from_gymnasium(
        cls, env: Any, *, discount: float, horizon: int | None = None, start: Any = None, **options: Any
    ) -> Task:
        """The task of an environment with a transition table `P`, such as FrozenLake, CliffWalking or Taxi.

        State 7 is named `s7`, and action 2 `a2`. By default `start` is the environment's `initial_state_distrib`.
        """
        return cls.from_arrays(
            **gymnasium_arguments(env, start) | options, horizon=horizon, discount=discount
        )

    def __post_init__(self) -> None:
        if self.horizon is not None:
            object.__setattr__(self, "horizon", require_count("horizon", self.horizon, most=MOST_STEPS))
        object.__setattr__(self, "discount", require_number("discount", self.discount, least=0, most=1))
        object.__setattr__(
            self, "timing", amended(Timing(), self.timing, "timing").for_a_task(bool(self.horizon))
        )
        if self.learning is not None:
            object.__setattr__(self, "learning", amended(Learning(), self.learning, "learning"))
        size = (self.horizon or 1) * self.transitions.shape[0]
        require_count("steps × states × actions", size, most=MOST_POLICY_ENTRIES)
        if self.start[self.terminal].any():
            state = (self.start * self.terminal).argmax()
            raise NeuroplanError(f"start: {self.states[state]!r} is terminal; it offers no action")
        if not callable(self.utility):
            require_name("utility", self.utility, UTILITY_NAMES)
        if self.reward_scale is not None:
            require_number("reward_scale", self.reward_scale, above=0)
        require_number("offer_noise", self.offer_noise, least=0, most=2)
        if not self.offers:
            require_defaults(self, ["offer_noise"], "the task has no offers")
        if self.sides and (
            isinstance(self.sides, str) or len(set(self.sides)) < max(len(self.actions), len(self.sides))
        ):
            raise NeuroplanError(
                f"sides: name at least {len(self.actions)} different ones, so that each action has its own"
            )
        for column, offer in self.offers.items():
            require_name("state", offer.state, self.states, f"offers: {column}")
        for array in (self.rewards, self.action_rewards, self.start, self.prior, self.transitions.data):
            array.flags.writeable = False
        # These check the remaining fields now, while the error still points at its cause.
        self.fitted_utility()(self.rewards)
        _ = self.variant_transitions
        if self.observations is not None:
            self._check_observations()
        if self.horizon is None and self.discount == 1:
            self._require_an_end()

    def _check_observations(self) -> None:
        array, names = hidden.read_observations(
            self.observations, self.observation_names, self.states, self.actions
        )
        object.__setattr__(self, "observations", array)
        object.__setattr__(self, "observation_names", names)
        unsupported = {
            "learning": self.learning,
            "variants": self.variants,
            "a utility function": callable(self.utility),
        }
        if used := [name for name, value in unsupported.items() if value]:
            raise NeuroplanError(f"a task with observations cannot have {used[0]}")
        _ = self.beliefs

    def replace(self, **changes: Any) -> Task:
        """A changed copy. Mappings for `rewards`, `transitions`, `timing` and `learning` change only what they list."""
        for name in ("timing", "learning"):
            if getattr(self, name) and changes.get(name) is not None:
                changes[name] = amended(getattr(self, name), changes[name], name)
        if isinstance(changes.get("rewards"), Mapping) and "schedule" not in changes:
            self._refuse_if_scheduled(changes["rewards"])
        if "rewards" in changes:
            own = Rewards(self.rewards, self.action_rewards, self.transition_rewards)
            given = changes["rewards"]
            changes |= read_rewards(given, self.states, self.actions, own)._asdict()
            self._require_possible(given)
        if "start" in changes:
            changes["start"] = parsing.start_distribution(changes["start"], self.states)
        if "transitions" in changes:
            changes["transitions"] = self._with_moves(changes["transitions"])
        for name in changes:
            require_name("field of a task", name, (each.name for each in dataclasses.fields(self)))
        return dataclasses.replace(self, **changes)

    @cached_property
    def scheduled_columns(self) -> tuple[str, ...]:
        """The conditions that the task's own schedule draws."""
        return tuple(map(str, self.schedule(1, np.random.default_rng(0)))) if self.schedule else ()

    def _refuse_if_scheduled(self, states: Iterable[str]) -> None:
        setters = {offer.state: column for column, offer in self.offers.items()}
        for state in states:
            if (column := setters.get(state, f"reward_{state}")) in self.scheduled_columns:
                raise NeuroplanError(
                    f"rewards: the column {column!r} sets that of {state!r} on each trial of {self.name!r}, so "
                    f"this would change nothing; give 'reward_{state}' in the conditions"
                )

    @cached_property
    def prior(self) -> Floats:
        """(state, action): the policy before any planning."""
        weights = self.offered.astype(np.float64)
        for state, habit in parsing.as_mapping("habits", self.habits).items():
            row = require_name("state", state, self.states, "habits")
            offered = [action for action, is_on in zip(self.actions, self.offered[row], strict=True) if is_on]
            for action, weight in parsing.as_mapping(f"habits in {state!r}", habit).items():
                require_name("action", action, offered, f"habits in {state!r}")
                place = f"habits: the weight of {action!r} in {state!r}"
                weights[row, self.actions.index(action)] = require_number(place, weight, above=0)
        return np.asarray(weights / np.where(self.terminal, 1, weights.sum(axis=1))[:, None])

    @cached_property
    def beliefs(self) -> hidden.Beliefs:
        """Those that an agent can come to hold, in a task with observations."""
        return hidden.reachable_beliefs(self, self.observations)

    @cached_property
    def as_planned(self) -> Task:
        """The task over which an agent plans: this one or, if the state is hidden, one whose states are beliefs."""
        if self.observations is None:
            return self
        names, held, transitions = self.beliefs.names, self.beliefs.probabilities, self.beliefs.transitions
        by_action = self.action_rewards + (self.transitions * self.transition_rewards).sum(axis=1).reshape(
            self.offered.shape
        )
        offered = np.diff(transitions.indptr).reshape(len(names), -1) > 0
        habits = {
            name: {
                action: weight
                for action, weight, is_on in zip(self.actions, weights, on, strict=True)
                if is_on
            }
            for name, weights, on in zip(names, held @ self.prior, offered, strict=True)
            if self.habits
        }
        paid = Rewards.none(*offered.shape)._replace(
            rewards=held @ self.rewards, action_rewards=held @ by_action
        )
        kept = {
            name: getattr(self, name) for name in ("horizon", "discount", "name", "utility", "reward_scale")
        }
        return Task(names, self.actions, transitions, *paid, np.eye(1, len(names))[0], habits=habits, **kept)

    @property
    def has_fixed_scale(self) -> bool:
        """Whether `utility` or `reward_scale` says which rate stands for which reward."""
        return self.utility != "adaptive" or self.reward_scale is not None

    def fitted_utility(self, rewards: Floats | None = None, *, noisy: bool = False) -> Utility:
        """The task's utility, on a scale that covers `rewards`: by default, the task's own."""
        rewards = self.rewards if rewards is None else rewards
        rule = "linear" if self.utility == "adaptive" else self.utility
        if self.move_rewards.any():
            rewards = np.append(rewards, self.rewards[self.possible_transitions.indices] + self.move_rewards)
        if rule == "probability":
            return Utility(rule, 0.0, 1.0, status_quo=float(self.rewards[self.start.argmax()]))
        low, high = float(rewards.min()), float(rewards.max())
        require_number("the size of the largest reward", max(-low, high), most=_LARGEST_REWARD)
        if self.terminal.any():
            low, high = min(low, 0.0), max(high, 0.0)
        if self.reward_scale is not None and rule == "linear":
            if max(-low, high) > self.reward_scale:
                raise NeuroplanError(
                    f"reward_scale is {self.reward_scale:g}, below the largest reward, {max(-low, high):g}"
                )
            return Utility(rule, -self.reward_scale, self.reward_scale)
        margin = (NOISE_HEADROOM - 1) * (high - low if rule == "range" else max(-low, high)) * noisy
        return Utility(rule, low - margin, high + margin)

    def describe(self) -> dict[str, Any]:
        """The task as plain data, to be stored with a recording. Functions go by their names."""
        return {
            "name": self.name,
            "paradigm": self.paradigm,
            "sides": list(self.sides),
            "states": list(self.states),
            "actions": list(self.actions),
            "transitions": self.moves().to_dict("list"),
            "rewards": self.rewards.tolist(),
            "start": self.start.tolist(),
            "horizon": self.horizon,
            "discount": self.discount,
            "observations": None if self.observations is None else self.observations.tolist(),
            "observation_names": list(self.observation_names),
            "utility": getattr(self.utility, "__name__", str(self.utility)),
            "reward_scale": self.reward_scale,
            "habits": self.habits,
            "offers": {column: dataclasses.asdict(offer) for column, offer in self.offers.items()},
            "offer_noise": self.offer_noise,
            "variants": self.variants,
            "timing": dataclasses.asdict(self.timing),
            "learning": dataclasses.asdict(self.learning) if self.learning else None,
        }

    def __repr__(self) -> str:
        size = f"{len(self.states)} states, {len(self.actions)} actions"
        horizon = f"horizon {self.horizon}" if self.horizon else "no horizon"
        discount = f", discount {self.discount:g}" * (self.discount < 1)
        return f"Task({self.name!r}: {size}, {horizon}{discount})"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(repr(self))}</b></p>{self.moves().to_html(index=False, max_rows=24)}"
