"""A partially observed game, the generative model of active inference (Friston et al. 2014)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neuroplan.errors import NeuroplanError
from neuroplan.tasks import game_tables
from neuroplan.tasks.game_tables import Indices as Indices
from neuroplan.tasks.game_tables import Names as Names
from neuroplan.tasks.game_tables import normalised
from neuroplan.tasks.parsing import Floats, names_for, per_state
from neuroplan.tasks.settings import Learning
from neuroplan.tasks.staging import Staging


@dataclass(frozen=True, eq=False, repr=False)
class Game:
    """What an agent believes about its world, and what it wants. Build one with `Game.from_arrays`."""

    likelihood: Floats
    """A[observation, state]."""
    transitions: Floats
    """B[step, action, next state, state]."""
    preferences: Floats
    """C[final state]."""
    prior: Floats
    """D[first state], as the agent believes."""
    policies: Indices
    """[policy, step]: the allowed sequences of actions."""
    start: Floats
    """The chance of each first state, as the world draws it."""
    states: Names
    actions: Names
    observations: Names
    name: str
    staging: Staging = field(default_factory=Staging)
    learning: Learning | None = None
    first_beliefs: Floats | None = None
    """The transitions that a learner expects before its first trial."""
    paradigm: str | None = None
    """The name of the paradigm that says how `compare` analyses its trials."""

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
        likelihood = game_tables.ranked("A", A, "[observation, state]", 2)
        transitions = game_tables.transition_table(B)
        state_names = names_for("state", states, likelihood.shape[1])
        action_names = names_for("action", actions, transitions.shape[-3])
        if observations is None and np.array_equal(likelihood, np.eye(len(likelihood))):
            observations = state_names
        observation_names = names_for("observation", observations, len(likelihood))
        staging = staging or Staging()
        staging.check(observation_names)

        allowed = game_tables.allowed_policies(policies, steps, transitions, state_names, action_names)
        prior = normalised("D", per_state("D", D, state_names), state_names)
        return cls(
            likelihood=normalised("A", likelihood, observation_names, ("state", state_names)),
            transitions=game_tables.by_step(transitions, allowed.shape[1], state_names, action_names),
            preferences=normalised("C", per_state("C", C, state_names), state_names),
            prior=prior,
            policies=allowed,
            start=prior if start is None else game_tables.checked_start(start, prior, state_names),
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
        return game_tables.by_step(game_tables.transition_table(B), self.steps, self.states, self.actions)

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
        likeliest = np.array(self.observations)[self.likelihood.argmax(0)]
        beliefs = {"prior": self.prior, "preference": self.preferences, "likeliest observation": likeliest}
        table = pd.DataFrame(beliefs | {"its chance": self.likelihood.max(0)}, list(self.states))
        title = f"<p><b>{escape(repr(self))}</b><br>Actions: {escape(', '.join(self.actions))}</p>"
        return title + table.to_html(max_rows=30, float_format="{:.3g}".format)


def compact(transitions: Floats) -> Floats:
    """Transitions without their step axis, if they never change."""
    return np.asarray(transitions[0] if (transitions == transitions[0]).all() else transitions)
