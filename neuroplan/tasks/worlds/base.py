"""What all worlds share. A world is drawn, or else recorded: then it does what the animal's world did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.errors import NeuroplanError, unknown_name
from neuroplan.tasks import conditions
from neuroplan.tasks.game import Indices, Names
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import amended
from neuroplan.tasks.timing import Delay, Timing, cases

Mask = NDArray[np.bool_]


def numbered(column: str, step: int) -> str:
    """Columns of the first step have plain names, and the later ones count from 2."""
    return f"{column}_{step + 1}" if step else column


def named(indices: Indices, names: Sequence[str]) -> NDArray[np.object_]:
    """The names at these indices, and None at −1."""
    return np.array([*names, None], dtype=object)[indices]


def draw(weights: Floats, uniform: Any) -> Indices:
    """An index from each row of weights, for uniform numbers in [0, 1). It is never one of weight 0."""
    running = weights.cumsum(-1)
    return np.asarray((running <= np.asarray(uniform)[..., None] * running[..., -1:]).sum(-1))


@dataclass(frozen=True)
class Session:
    """The trials that a world is asked for."""

    trials: int
    """In each run."""
    runs: int = 1
    table: pd.DataFrame | None = None
    """The conditions; or, if `recorded`, the animal's trials, with events in seconds from the onset."""
    recorded: bool = False
    imposes_times: bool = False
    """Events and responses come when the animal's did."""
    seed: int = 0
    timing: Timing | Mapping[str, Any] | None = None
    """In place of the task's own. A mapping changes only what it lists."""
    duration: float | None = None
    """The most seconds for a decision."""
    acting: bool = True
    """If not, the agent is shown the first step and thinks about it."""
    usual_delays: Mapping[str, float] = field(default_factory=dict)
    """Where the timing is silent, what the agent needs in place of the world's usual delays."""
    read_elsewhere: Sequence[str] = ()
    """Conditions that the agent or an intervention reads."""


@dataclass(frozen=True)
class Scene:
    """Where some trials stand before one step's choice. Every array has a row for each of them."""

    step: int
    trials: Indices
    states: Indices
    """−1 where it is not known."""
    observed: Indices
    """What the agent is shown, or −1 for nothing."""
    options: Mask
    """(trial, action)."""
    rewards: Floats
    """For arriving here."""
    over: Mask
    """The trial ends here."""
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """What arriving here adds to the table of trials."""
    events: Mapping[str, Mask] = field(default_factory=dict)
    """The events that arriving here counts as, and on which trials."""

    def where(self, kept: Mask) -> Scene:
        if np.count_nonzero(kept) == len(kept):
            return self
        arrays = self.trials, self.states, self.observed, self.options, self.rewards, self.over
        return Scene(self.step, *(each[kept] for each in arrays))  # type: ignore[arg-type]


class World:
    """On its own, the world of a circuit without a task: a baseline, and an onset with nothing to choose.

    Every draw depends only on the seed and the trial, so the order in which trials are played changes nothing.
    """

    states: Names = ()
    actions: Names = ()
    observations: Names = ()
    steps = 1
    """The most choices in a trial."""
    usual_timing = Timing()
    pace: Delay | None = None
    """If set, each step lasts this long, and its action is read at the end."""
    has_second_offer = False
    has_choices = pays = True
    """Whether the table of trials tells of choices, and of rewards."""
    waits = False
    """The first step fills the baseline, and the onset comes with the second."""

    def __init__(self, session: Session, timing: Timing = Timing()) -> None:  # noqa: B008
        self.session, self.recorded = session, session.recorded
        self.size = session.trials * session.runs
        self.acting = session.acting and bool(self.actions)
        self.timing = timing if session.timing is None else amended(timing, session.timing, "timing")
        unset = {
            name: each for name, each in session.usual_delays.items() if getattr(self.timing, name) is None
        }
        self.timing = replace(self.timing, **unset)
        self.uniform = cache(self._uniform)
        self.table = self._conditions()
        self._restrictions = {
            step: self._listed_options(column)
            for step in range(self.steps)
            if (column := numbered("options", step)) in self.table
        }
        for name, reason in self.unused_delays().items():
            if getattr(self.timing, name) != getattr(Timing, name):
                raise NeuroplanError(f"timing: {name} would change nothing, as {reason}")

    @property
    def usual_steps(self) -> int:
        """About how many choices a trial has."""
        return self.steps

    def generator(self, purpose: str, step: int = 0) -> np.random.Generator:
        """A random stream of its own for each purpose and step."""
        return np.random.default_rng([self.session.seed, crc32(purpose.encode()), step])

    def _uniform(self, purpose: str, step: int = 0) -> Floats:
        return self.generator(purpose, step).random(self.size)

    @property
    def inputs(self) -> list[str]:
        """The conditions that change a trial."""
        delays = (each for delay in (*vars(self.timing).values(), self.pace) for each in cases(delay))
        options = [numbered("options", step) for step in range(self.steps) if self.actions]
        return [*options, *(each for each in delays if isinstance(each, str))]

    def _conditions(self) -> pd.DataFrame:
        session, given = self.session, self.session.table
        if given is not None and self.recorded:
            return self.recorded_conditions(given)
        if given is not None:
            conditions.require_known(given, [*self.inputs, *self.scheduled, *session.read_elsewhere])
        runs = [given] * session.runs
        if given is not None and len(given) == self.size:
            runs = [
                given.iloc[first : first + session.trials] for first in range(0, self.size, session.trials)
            ]
        rng = self.generator("schedule")
        return pd.concat([self.complete(each, rng) for each in runs], ignore_index=True)

    @property
    def scheduled(self) -> Sequence[str]:
        """The conditions that the world draws itself, unless they are given."""
        return ()

    def complete(self, given: pd.DataFrame | None, rng: np.random.Generator) -> pd.DataFrame:
        """The conditions of one run."""
        return conditions.repeated(pd.DataFrame(index=[0]) if given is None else given, self.session.trials)

    def recorded_conditions(self, trials: pd.DataFrame) -> pd.DataFrame:
        """The animal's trials, once it is clear that they say what this world needs."""
        raise NeuroplanError("the circuit has no task, and so no trials")

    def _listed_options(self, column: str) -> Mask:
        """(trial, action). An empty cell leaves them all."""
        cells, distinct = self.table[column].map(conditions.names_listed).factorize()
        allowed = np.ones((len(distinct) + 1, len(self.actions)), dtype=np.bool_)
        for row, names in enumerate(distinct):
            unknown = [name for name in names if name not in self.actions]
            if unknown:
                place = f"conditions: {column} in row {np.argmax(cells == row)}"
                raise unknown_name("action", unknown[0], self.actions, place)
            allowed[row] = np.isin(self.actions, names)
        return np.asarray(allowed[cells])

    def restricted(self, scene: Scene) -> Scene:
        """The scene with only the options that the conditions leave."""
        if scene.step not in self._restrictions:
            return scene
        options = scene.options & self._restrictions[scene.step][scene.trials]
        stuck = scene.trials[~options.any(axis=1) & ~scene.over]
        if len(stuck):
            column = numbered("options", scene.step)
            raise NeuroplanError(
                f"conditions: {column} in row {stuck[0]} leaves no action that the state offers"
            )
        return replace(scene, options=options)

    def unused_delays(self) -> dict[str, str]:
        """The fields of `Timing` that mean nothing here, each with the reason."""
        return dict.fromkeys(set(vars(self.timing)) - {"baseline"}, "the circuit has no task")

    def start(self, trials: Indices) -> Scene:
        first, nothing = np.zeros(len(trials), np.intp), np.zeros(len(trials))
        return Scene(0, trials, first, first, np.zeros((len(trials), 0), np.bool_), nothing, nothing > 0)

    def taken(self, scene: Scene, chosen: Indices) -> Indices:
        """The actions that count: the agent's, unless the world says otherwise. −1 is no response."""
        return chosen

    def move(self, scene: Scene, actions: Indices) -> Scene:
        """Where these actions lead."""
        raise NotImplementedError

    def columns(self, steps: int) -> list[str]:
        """What happens in a trial of so many steps, in the order of the table."""
        return ["onset_time"]

    def values_of(self, column: str) -> Sequence[str] | None:
        """The names that one of those columns can hold, if it holds names."""
        names = {"choice": self.actions, "observation": self.observations}
        names |= dict.fromkeys(("start", "state", "outcome"), self.states)
        return names.get(column.partition("_")[0])

    def summarise(self, played: pd.DataFrame) -> pd.DataFrame:
        """The table of what happened, with any columns that follow from the others."""
        return played
