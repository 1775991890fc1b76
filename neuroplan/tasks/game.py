"""A partially observed game, the generative model of active inference (Friston et al. 2014)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from html import escape
from math import log
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroplan.errors import NeuroplanError, require_count, require_name
from neuroplan.tasks.parsing import (
    SUM_TOLERANCE,
    Floats,
    as_numbers,
    names_for,
    per_state,
    start_distribution,
)
from neuroplan.tasks.settings import Learning
from neuroplan.tasks.staging import Staging

Indices = NDArray[np.intp]
Names = tuple[str, ...]

MOST_POLICIES = 100_000
MOST_STEPS = 10_000
MOST_TABLE_ENTRIES = 20_000_000
_MOST_SHOWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class Game:
    """What an agent believes about its world, and what it wants. Build one with `Game.from_arrays`."""

    likelihood: Floats  # A[observation, state]
    transitions: Floats  # B[step, action, next state, state]
    preferences: Floats  # C[final state]
    prior: Floats  # D[first state], as the agent believes
    policies: Indices  # [policy, step]
    start: Floats  # [first state], as the world draws it
    states: Names
    actions: Names
    observations: Names
    name: str
    staging: Staging = field(default_factory=Staging)
    learning: Learning | None = None
    first_beliefs: Floats | None = None  # the transitions that a learner expects before its first trial
    paradigm: str | None = None  # the name of the paradigm that says how `compare` analyses its trials

    @classmethod
    def from_arrays(
        cls,
        A: ArrayLike,
        B: ArrayLike,
        C: ArrayLike,
        D: ArrayLike,
        policies: ArrayLike | None = None,
        *,
        steps: int | None = None,
        start: str | int | ArrayLike | None = None,
        states: Sequence[str] | None = None,
        actions: Sequence[str] | None = None,
        observations: Sequence[str] | None = None,
        name: str = "game",
        staging: Staging | None = None,
    ) -> Self:
        """A game from its probability tables, which are copied.

        `A[observation, state]` is the likelihood and `B[step, action, next, current]` the transitions;
        transitions that never change may leave out the step. `C` is the preferred distribution over final
        states, and `D` the prior over the first. `policies[policy, step]` lists the allowed action
        sequences, by name or index; without it all are allowed. A played game begins in `start`, a
        state or a distribution, which is `D` by default. `staging` times the steps for a circuit.
        """
        likelihood = _table("A", A, "[observation, state]", 2)
        transitions = _transition_table(B)
        state_names = names_for("state", states, likelihood.shape[1])
        action_names = names_for("action", actions, transitions.shape[-3])
        if observations is None and np.array_equal(likelihood, np.eye(len(likelihood))):
            observations = state_names
        observation_names = names_for("observation", observations, len(likelihood))
        staging = staging or Staging()
        staging.check(observation_names)

        listed = None if policies is None else _listed_policies(policies, action_names)
        n_steps = _count_steps(steps, transitions, listed)
        _require_few_policies(listed, len(state_names), len(action_names), n_steps)
        allowed = _all_sequences(len(action_names), n_steps) if listed is None else listed
        allowed.flags.writeable = False
        prior = _normalised("D", per_state("D", D, state_names), state_names)
        return cls(
            likelihood=_normalised("A", likelihood, observation_names, ("state", state_names)),
            transitions=_transitions(transitions, n_steps, state_names, action_names),
            preferences=_normalised("C", per_state("C", C, state_names), state_names),
            prior=prior,
            policies=allowed,
            start=prior if start is None else _start(start, prior, state_names),
            states=state_names,
            actions=action_names,
            observations=observation_names,
            name=name,
            staging=staging,
        )

    @property
    def steps(self) -> int:
        return len(self.transitions)

    def with_transitions(self, B: ArrayLike) -> Self:
        """The same game with other transitions, such as learned ones."""
        return replace(self, transitions=self._checked(B))

    def with_learning(self, learning: Learning | None = None, beliefs: ArrayLike | None = None) -> Self:
        """The same game for a circuit that learns the transitions by counting, over a run of trials.

        It starts from `beliefs`, indexed as `B`, which are worth `learning.prior_count` observations. By
        default they are uniform over the states that can follow. Preferences are never learned.
        """
        learning = Learning() if learning is None else learning
        if not isinstance(learning, Learning) or not learning.transitions:
            raise NeuroplanError(f"a game's learning must be a Learning of transitions, not {learning!r}")
        learning.require_only(
            ("rewards", "forgetting", "prior_count"), "a game's agent learns only transitions"
        )
        if beliefs is None:
            possible = compact(self.transitions) > 0
            beliefs = np.broadcast_to(possible / possible.sum(-2, keepdims=True), self.transitions.shape)
        return replace(self, learning=learning, first_beliefs=self._checked(beliefs))

    def with_staging(self, staging: Staging) -> Self:
        """The same game, laid out otherwise in time."""
        staging.check(self.observations)
        return replace(self, staging=staging)

    def _checked(self, B: ArrayLike) -> Floats:
        return _transitions(_transition_table(B), self.steps, self.states, self.actions)

    def describe(self) -> dict[str, Any]:
        """The game as plain data, to be stored with a recording. Its tables are `from_arrays`' arguments."""
        return {
            "name": self.name,
            "paradigm": self.paradigm,
            "states": list(self.states),
            "actions": list(self.actions),
            "observations": list(self.observations),
            "steps": self.steps,
            "A": self.likelihood.tolist(),
            "B": compact(self.transitions).tolist(),
            "C": self.preferences.tolist(),
            "D": self.prior.tolist(),
            "policies": self.policies.tolist(),
            "start": self.start.tolist(),
            "staging": asdict(self.staging),
            "learning": asdict(self.learning) if self.learning else None,
            "first_beliefs": None if self.first_beliefs is None else compact(self.first_beliefs).tolist(),
        }

    def __repr__(self) -> str:
        return (
            f"Game({self.name!r}, states={len(self.states)}, actions={len(self.actions)}, "
            f"observations={len(self.observations)}, steps={self.steps}, policies={len(self.policies)})"
        )

    def _repr_html_(self) -> str:
        rows = [
            f"<tr><th>{escape(state)}</th><td>{self.prior[s]:.3g}</td><td>{self.preferences[s]:.3g}</td>"
            f"<td>{escape(self.observations[self.likelihood[:, s].argmax()])} "
            f"({self.likelihood[:, s].max():.3g})</td></tr>"
            for s, state in enumerate(self.states[:_MOST_SHOWN])
        ]
        if len(self.states) > _MOST_SHOWN:
            rows.append(f"<tr><td colspan='4'>… and {len(self.states) - _MOST_SHOWN} more</td></tr>")
        return (
            f"<p><b>{escape(repr(self))}</b><br>Actions: {escape(', '.join(self.actions))}</p>"
            "<table><tr><th>state</th><th>prior</th><th>preference</th><th>likeliest observation</th></tr>"
            f"{''.join(rows)}</table>"
        )


def compact(transitions: Floats) -> Floats:
    """Transitions without their step axis, if they never change."""
    return np.asarray(transitions[0] if (transitions == transitions[0]).all() else transitions)


def indices_of(place: str, kind: str, given: ArrayLike, names: Names) -> Indices:
    """An array of names or of indices, as indices into `names`."""
    try:
        values = np.asarray(given)
    except ValueError:
        raise NeuroplanError(f"{place} has rows of different lengths") from None
    if values.size == 0:
        return np.zeros(values.shape, np.intp)
    if values.dtype.kind not in "iuf":
        distinct, inverse = np.unique(values.astype(str), return_inverse=True)
        found = np.array([require_name(kind, str(each), names, place) for each in distinct], np.intp)
        return np.asarray(found[inverse]).reshape(values.shape)
    wrong = ~((values >= 0) & (values < len(names)) & (values == np.round(values)))
    if wrong.any():
        at = np.argwhere(wrong)[0]
        raise NeuroplanError(
            f"{place}{at.tolist() or ''} is {values[tuple(at)]:g}, but {kind}s are numbered "
            f"from 0 to {len(names) - 1}"
        )
    return values.astype(np.intp)


def _table(place: str, given: ArrayLike, layout: str, *ranks: int) -> Floats:
    table = as_numbers(place, given)
    if table.ndim not in ranks or table.size == 0:
        raise NeuroplanError(f"{place} must be indexed {layout}, but has shape {table.shape}")
    return table


def _transition_table(given: ArrayLike) -> Floats:
    return _table("B", given, "[step, action, next, current] or [action, next, current]", 3, 4)


def _normalised(
    place: str, table: Floats, outcomes: Names, *conditions: tuple[str, Sequence[object]]
) -> Floats:
    """A read-only copy of a table whose columns are distributions over `outcomes`."""
    axis = max(table.ndim - 2, 0)
    distributions = np.moveaxis(table, axis, -1)

    def where(at: Indices) -> str:
        parts = [f"{kind} {names[index]!r}" for (kind, names), index in zip(conditions, at, strict=False)]
        return f"{place} at {', '.join(parts)}" if parts else place

    for at in np.argwhere(~(distributions >= 0))[:1]:
        value = distributions[tuple(at)]
        raise NeuroplanError(f"{where(at)} gives {outcomes[at[-1]]!r} a probability of {value:g}")
    totals = distributions.sum(-1, keepdims=True)
    for at in np.argwhere(abs(totals - 1) > SUM_TOLERANCE)[:1]:
        raise NeuroplanError(f"{where(at)} sums to {totals[tuple(at)]:.9g}, not 1")
    normalised: Floats = table / table.sum(axis, keepdims=True)
    normalised.flags.writeable = False
    return normalised


def _transitions(table: Floats, steps: int, states: Names, actions: Names) -> Floats:
    shape = (steps, len(actions), len(states), len(states))
    if table.shape != shape[-table.ndim :]:
        raise NeuroplanError(
            f"B has shape {table.shape}, but [step, action, next, current] is {shape} in this game"
        )
    conditions = (("step", range(steps)), ("action", actions), ("state", states))
    return np.broadcast_to(_normalised("B", table, states, *conditions[4 - table.ndim :]), shape)


def _start(start: object, prior: Floats, states: Names) -> Floats:
    chances = start_distribution(start, states)
    for state in np.flatnonzero((chances > 0) & (prior == 0))[:1]:
        raise NeuroplanError(f"start can be {states[state]!r}, to which D gives no probability")
    return _normalised("start", chances, states)


def _listed_policies(policies: ArrayLike, actions: Names) -> Indices:
    listed = indices_of("policies", "action", policies, actions)
    if listed.ndim != 2 or listed.size == 0:
        raise NeuroplanError(f"policies must be indexed [policy, step], but has shape {listed.shape}")
    return listed


def _count_steps(steps: int | None, transitions: Floats, policies: Indices | None) -> int:
    counts = {}
    if steps is not None:
        counts["steps"] = require_count("steps", steps)
    if transitions.ndim == 4:
        counts["B"] = len(transitions)
    if policies is not None:
        counts["policies"] = policies.shape[1]
    if not counts:
        raise NeuroplanError("B has no step axis and no policies are listed, so give steps")
    if len(set(counts.values())) > 1:
        listed = " and ".join(f"{count} in {place}" for place, count in counts.items())
        raise NeuroplanError(f"the number of steps is {listed}")
    return require_count("steps", max(counts.values()), most=MOST_STEPS)


def _require_few_policies(listed: Indices | None, states: int, actions: int, steps: int) -> None:
    # Each policy needs a (state, state), a (step, state) and a (step, action) table.
    most = min(MOST_POLICIES, MOST_TABLE_ENTRIES // max(states * states, steps * states, steps * actions))
    limit = f"over the limit of {most:,} for {states:,} states and {steps:,} steps"
    if listed is not None and len(listed) > most:
        raise NeuroplanError(f"policies: {len(listed):,} are listed, {limit}")
    if listed is None and (steps * log(actions) > log(2 * MOST_POLICIES) or actions**steps > most):
        raise NeuroplanError(
            f"policies: all action sequences are {actions}^{steps} policies, {limit}; "
            "list the policies to consider, or take fewer steps"
        )


def _all_sequences(actions: int, steps: int) -> Indices:
    place_values = actions ** np.arange(steps - 1, -1, -1)
    return np.asarray(np.arange(actions**steps)[:, None] // place_values % actions, np.intp)
