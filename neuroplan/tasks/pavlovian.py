"""Pavlovian conditioning: cues that are followed, after a delay, by a reward or by none."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_columns, require_defaults, require_number
from neuroplan.tasks.conditions import names_listed, numbers_in
from neuroplan.tasks.parsing import SUM_TOLERANCE, Floats, as_mapping
from neuroplan.tasks.settings import Learning, amended

SHORTEST_DELAY, LONGEST_DELAY = 0.1, 60.0
MOST_CUES, MOST_SIZES = 50, 200
_LARGEST_WORTH = 0.8
"""Without saturation. It leaves some room for a compound, or a learner, to expect more."""
_LEARNED_BY_CUES = ("reward_rate", "loss_rate", "forgetting", "initial_reward")


@dataclass(frozen=True)
class Cue:
    """What follows one cue."""

    reward: float | tuple[float, ...] = 1.0
    """The size of the reward, or several sizes, in any unit. 0 is no reward."""
    chance: float | tuple[float, ...] | None = None
    """The probability of each size. What is left of 1 goes to no reward. By default the sizes share it equally."""
    delay: float = 1.5
    """Seconds from the cue to the reward."""

    def __post_init__(self) -> None:
        for name, limits in (("reward", {"least": 0}), ("chance", {"least": 0, "most": 1})):
            if (given := getattr(self, name)) is not None:
                listed = given if np.iterable(given) and not isinstance(given, str) else [given]
                numbers = tuple(require_number(f"Cue: {name}", each, **limits) for each in listed)
                object.__setattr__(self, name, numbers if listed is given else numbers[0])
        require_number("Cue: delay", self.delay, least=SHORTEST_DELAY, most=LONGEST_DELAY)
        if not np.size(self.reward):
            raise NeuroplanError("Cue: reward lists no size; for no reward, give 0")
        if self.chance is not None and np.size(self.chance) != np.size(self.reward):
            raise NeuroplanError(
                f"Cue: {np.size(self.reward)} rewards need as many chances, not {self.chance}"
            )
        if np.sum(self.chance or 0) > 1 + SUM_TOLERANCE:
            raise NeuroplanError(f"Cue: the chances sum to {np.sum(self.chance or 0):g}, which is over 1")

    def outcomes(self) -> dict[float, float]:
        """The probability of each size of reward above 0."""
        sizes = np.atleast_1d(self.reward)
        chances = np.full(len(sizes), 1 / len(sizes)) if self.chance is None else np.atleast_1d(self.chance)
        return {
            float(size): float(chances[sizes == size].sum()) for size in sizes[(sizes > 0) & (chances > 0)]
        }


@dataclass(frozen=True)
class Pavlovian:
    """A conditioning experiment. `pavlovian_circuit` builds its circuit.

    A trial shows a cue and then, after the cue's delay, delivers a reward or none. The conditions `cue`, `reward`
    and `delay` set any of these by trial. A compound is written "light, tone", and its first cue decides what
    follows. A trial with an empty `cue` has only a reward.
    """

    cues: Mapping[str, Cue] = field(default_factory=lambda: {"tone": Cue()})
    """What follows each cue."""
    uncued: Cue | None = None
    """The rewards that come without a cue, if any do."""
    _: KW_ONLY
    learning: Learning | None = None
    """If given, the animal learns from its dopamine what each cue is worth. It is told only the delays."""
    confidence: float = 1.0
    """The animal's belief that a cue means what it has meant so far. With less than 1, even a sure reward is news."""
    timing_error: float = 0.12
    """The SD of the animal's sense of a delay, as a share of that delay."""
    recognition_time: float = 0.17
    """The time constant, in seconds, with which a cue, or the size of a reward, is recognised."""
    half_saturation: float | None = None
    """The size of reward that is worth half of the most. By default, worth is proportional to size."""
    least_worth: float = 0.0
    """The share of the most worth that any reward has, however small."""

    name: ClassVar[str] = "pavlovian"
    paradigm: ClassVar[str] = "conditioning"

    def __post_init__(self) -> None:
        cues = {
            name: amended(Cue(), cue, f"cues: {name!r}")
            for name, cue in as_mapping("cues", self.cues).items()
        }
        object.__setattr__(self, "cues", cues)
        if self.uncued is not None:
            object.__setattr__(self, "uncued", amended(Cue(), self.uncued, "uncued"))
            require_defaults(self.uncued, ["delay"], "an uncued reward has no cue to follow")
        unusable = [name for name in cues if not isinstance(name, str) or names_listed(name) != (name,)]
        if unusable:
            raise NeuroplanError(
                f"cues: a name must be text with no comma or outer spaces, not {unusable[0]!r}"
            )
        if not len(self.sizes):
            raise NeuroplanError("a Pavlovian task needs a cue, or uncued trials, with a reward above 0")
        if len(cues) > MOST_CUES or len(self.sizes) > MOST_SIZES:
            raise NeuroplanError(
                f"a Pavlovian task has at most {MOST_CUES} cues and {MOST_SIZES} sizes of reward"
            )
        require_number("confidence", self.confidence, above=0, most=1)
        require_number("timing_error", self.timing_error, least=0, most=0.4)
        require_number("recognition_time", self.recognition_time, least=0.01, most=0.5)
        require_number("least_worth", self.least_worth, least=0, most=1)
        if self.half_saturation is not None:
            require_number("half_saturation", self.half_saturation, above=0)
        if self.learning is not None:
            object.__setattr__(self, "learning", amended(Learning(), self.learning, "learning"))
            self.learning.require_only(
                _LEARNED_BY_CUES, "a Pavlovian task learns only what each cue is worth"
            )

    @classmethod
    def from_trials(cls, trials: pd.DataFrame, **settings: Any) -> Self:
        """The task that a recorded session shows, with rewards as frequent as they were there.

        `trials` has `cue` (or `cued`), `reward`, and `delay` (or `cue_time` and `outcome_time`).
        """
        require_columns(trials, ["reward"], "trials")
        cues, delays = cue_column(trials), delay_column(trials)
        rewards = pd.Series(numbers_in(trials, "reward"), trials.index)

        def cue(rows: pd.Series) -> Cue:
            shares, delay = rewards[rows].value_counts(normalize=True).sort_index(), delays[rows].median()
            return Cue(tuple(shares.index), tuple(shares), Cue.delay if np.isnan(delay) else float(delay))

        listed = cues.map(lambda cell: names_listed(cell) or ())
        names = sorted({name for each in listed for name in each})
        uncued = Cue(tuple(rewards[cues.isna()])) if cues.isna().any() else None
        return cls(
            {name: cue(listed.map(lambda each, name=name: name in each)) for name in names},
            uncued,
            **settings,
        )

    @property
    def sizes(self) -> Floats:
        """Every size of reward, from the smallest."""
        return np.unique([size for cue in self.kinds for size in cue.outcomes()]).astype(np.float64)

    @property
    def kinds(self) -> list[Cue]:
        """The cues, and then the uncued trials if there are any."""
        return [*self.cues.values(), *([self.uncued] if self.uncued else [])]

    def worth(self, sizes: Floats) -> Floats:
        """What rewards of these sizes are worth, from 0 to 1."""
        if self.half_saturation is None:
            most, share = _LARGEST_WORTH, sizes / self.sizes[-1]
        else:
            most, share = 1.0, sizes / (sizes + self.half_saturation)
        return np.asarray(most * (self.least_worth + (1 - self.least_worth) * share) * (sizes > 0))

    def replace(self, **changes: Any) -> Self:
        """The same task with some settings changed."""
        return replace(self, **changes)

    def describe(self) -> dict[str, Any]:
        """The task as plain data, to be stored with a recording."""
        return {"name": self.name, "paradigm": self.paradigm, **asdict(self)}


def cue_column(trials: pd.DataFrame) -> pd.Series:
    """Each trial's cue as text, which is missing where there was none. Unnamed cues are called "cue"."""
    if "cue" not in trials:
        require_columns(
            trials, ["cued"], "the trials have no column 'cue', and so need to say which were cued"
        )
    names = trials["cue"] if "cue" in trials else pd.Series("cue", trials.index)
    names = names.astype(object).map(
        lambda cell: ", ".join(map(_text, names_listed(cell) or ())).strip() or None
    )
    return names.where(numbers_in(trials, "cued") > 0) if "cued" in trials else names


def delay_column(trials: pd.DataFrame) -> pd.Series:
    """Each trial's seconds from the cue to the outcome, or NaN where the table does not say."""
    times = trials.reindex(columns=["delay", "outcome_time", "cue_time", "onset_time"]).astype(np.float64)
    return times.delay.fillna(times.outcome_time - times.cue_time.fillna(times.onset_time))


def _text(name: object) -> str:
    return f"{name:g}" if isinstance(name, float) else str(name)
