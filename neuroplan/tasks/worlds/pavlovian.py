"""The world of a `Pavlovian` task: a cue or none, a delay, and then a reward or none."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, require_columns, require_name
from neuroplan.tasks import conditions
from neuroplan.tasks.game import Indices
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.pavlovian import LONGEST_DELAY, Pavlovian, cue_column, delay_column
from neuroplan.tasks.timing import Timing
from neuroplan.tasks.worlds.base import Mask, Scene, Session, World, draw

_CONDITIONS = ("cue", "reward", "delay")
_WAITING, _OUTCOME = range(2)
_SAME_TIME = 0.005


class PavlovianWorld(World):
    """What the conditions leave open is drawn: each cue is as likely as any other, or as an uncued trial."""

    states = observations = ("waiting", "outcome")
    actions = ("wait",)
    has_choices = False
    usual_timing = Timing(aftermath=1.0)
    pace = {"waiting": "delay"}  # noqa: RUF012

    def __init__(self, task: Pavlovian, session: Session) -> None:
        if session.duration is not None or not session.acting:
            raise NeuroplanError("a Pavlovian trial has no choice, so it takes no duration or threshold")
        self.task = task
        super().__init__(session, Timing(baseline=1.0))
        cues = cue_column(self.table)
        codes, compounds = cues.factorize()
        # Each has a last row for the code −1, which is no cue.
        shown = np.zeros((len(compounds) + 1, len(task.cues)), np.bool_)
        leading = np.full(len(shown), len(task.cues))
        for code, compound in enumerate(compounds):
            place = f"cue in row {np.argmax(codes == code)}"
            members = [require_name("cue", name, task.cues, place) for name in compound.split(", ")]
            shown[code, members], leading[code] = True, members[0]
        self.shown = shown[codes]
        """(trial, cue)."""
        self._draw_outcomes(leading[codes])
        self.table = self.table.assign(cue=cues, cued=codes >= 0, reward=self.rewards, delay=self.delays)

    def _draw_outcomes(self, kinds: Indices) -> None:
        """Fill in the rewards and delays that the table leaves open, from each trial's first cue."""
        task, table, sizes = self.task, self.table, np.append(self.task.sizes, 0)
        chances = np.zeros((len(task.cues) + 1, len(sizes)))
        for row, cue in enumerate(task.kinds):
            chances[row] = [cue.outcomes().get(size, 0) for size in sizes]
        chances[:, -1] = np.maximum(1 - chances.sum(axis=1), 0)
        usual_delays = np.array([*(cue.delay for cue in task.cues.values()), 0.0])
        given = table.reindex(columns=["reward"]).assign(delay=delay_column(table))
        drawn = {"reward": sizes[draw(chances[kinds], self.uniform("reward"))], "delay": usual_delays[kinds]}
        filled = given.where(given.notna(), pd.DataFrame(drawn, table.index))
        self.rewards, self.delays = (conditions.numbers_in(filled, name) for name in drawn)
        wrong = (self.rewards < 0) | (self.delays < 0) | (self.delays > LONGEST_DELAY)
        if wrong.any():
            raise NeuroplanError(
                f"row {wrong.argmax()} has a reward of {self.rewards[wrong][0]:g} after {self.delays[wrong][0]:g} s; "
                f"rewards must be at least 0, and delays 0 to {LONGEST_DELAY:g} s"
            )

    @property
    def inputs(self) -> list[str]:
        return [*_CONDITIONS, *super().inputs]

    def complete(self, given: pd.DataFrame | None, rng: np.random.Generator) -> pd.DataFrame:
        table = super().complete(given, rng)
        kinds = np.array([*self.task.cues, *[None] * bool(self.task.uncued)], dtype=object)
        return table if "cue" in table else table.assign(cue=rng.choice(kinds, len(table)))

    def recorded_conditions(self, trials: pd.DataFrame) -> pd.DataFrame:
        require_columns(trials, ["reward"], "the trials need the size of each reward, with 0 for none")
        conditions.numbers_in(trials, "reward")
        if "cue_time" in trials and (trials.cue_time.abs() > _SAME_TIME).any():
            raise NeuroplanError("a Pavlovian trial begins with its cue, so onset_time must equal cue_time")
        return trials

    def unused_delays(self) -> dict[str, str]:
        unused = set(vars(self.timing)) - {"baseline", "aftermath"}
        return dict.fromkeys(unused, "a Pavlovian trial has only a cue's delay")

    def start(self, trials: Indices) -> Scene:
        return self._scene(_WAITING, trials, np.zeros(len(trials)), cue=self.shown[trials].any(axis=1))

    def move(self, scene: Scene, actions: Indices) -> Scene:
        return self._scene(
            _OUTCOME, scene.trials, self.rewards[scene.trials], outcome=np.ones(len(actions), np.bool_)
        )

    def _scene(self, step: int, trials: Indices, rewards: Floats, **events: Mask) -> Scene:
        states, options = np.full(len(trials), step), np.ones((len(trials), 1), np.bool_)
        return Scene(step, trials, states, states, options, rewards, states == _OUTCOME, {}, events)

    def columns(self, steps: int) -> list[str]:
        return ["onset_time", "cue_time", "outcome_time"]

    def values_of(self, column: str) -> Sequence[str] | None:
        return list(self.task.cues) if column == "cue" else None

    def summarise(self, played: pd.DataFrame) -> pd.DataFrame:
        return played.drop(columns=["outcome", "decided", "reward"], errors="ignore")
