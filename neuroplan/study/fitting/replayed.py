"""The likelihood of a circuit that draws its action from its beliefs, as in a game: found by replaying it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError
from neuroplan.protocol.settings import Record
from neuroplan.recording import Recording
from neuroplan.study.experiment import Experiment
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds import sets_the_pace

from .catalogue import LAPSE, Free, chosen_parameters
from .choices import Choices
from .evidence import distinct
from .interpolation import interpolated
from .model import Block, CircuitModel, Predictor, choice_scores
from .parameters import Parameter, Values, as_columns
from .reduction import log_shares

_KNOWN = (Parameter("circuit.alpha", 0.5, 64, "log"), Parameter("circuit.beta", 0.1, 10, "log"), LAPSE)
_SHORT = {"alpha": "circuit.alpha", "beta": "circuit.beta"}
_USUAL = ("alpha", "lapse")
_LEAST_CHANCE = 1e-4
_FEW_LAPSES = 0.02


def _shares(choices: Choices, log_chances: Sequence[Floats]) -> list[Floats]:
    """Each step's (action, point, trial), from (point, action, trial) or (action, trial)."""
    return [
        log_shares(np.array(each, ndmin=3).swapaxes(0, 1), step.options)
        for each, step in zip(log_chances, choices.steps, strict=True)
    ]


@dataclass(frozen=True)
class ReplayedModel(CircuitModel):
    experiment: Experiment
    parameters: Sequence[Parameter]

    @classmethod
    def of(cls, experiment: Experiment, free: Free | None) -> ReplayedModel:
        known = {each.key: each for each in _KNOWN}
        return cls(experiment, chosen_parameters(experiment, _USUAL if free is None else free, known, _SHORT))

    def experiment_at(self, values: Mapping[str, float]) -> Experiment:
        return self.experiment.changed({key: value for key, value in values.items() if key != LAPSE.key})

    def _replay(self, choices: Choices, values: Mapping[str, float]) -> tuple[list[Recording], Indices]:
        """On the engine that has no noise. Also returns each trial's row in the replays, laid end to end."""
        table = choices.table.drop(columns=choices.table.filter(regex=r"(_time|^rt(_\d+)?)$"))
        task, rows = self.experiment.task, np.arange(len(table))
        tables = [each for _, each in table.groupby(choices.fresh.cumsum())]
        if sets_the_pace(task) and not (task.learning or self.experiment.run_arguments["interventions"]):
            *tables, rows = distinct(table)
        options = {"engine": "messages", "noise": False, "record": Record(neurons=0, bin=None), "seed": 0}
        return self.experiment_at(values).replay([Recording(trials=each) for each in tables], **options), rows

    def _log_chances(self, choices: Choices, values: Mapping[str, float]) -> list[Floats]:
        """Each step's (action, trial)."""
        replays, rows = self._replay(choices, values)
        policies = [each.policy for each in replays]
        if any(each is None or each.sizes["state"] != 1 for each in policies):
            raise NeuroplanError("fit takes games, and tasks with a horizon and no hidden state")
        chances = np.nan_to_num(np.concatenate(policies)[rows, :, 0]) + _LEAST_CHANCE  # type: ignore[arg-type]
        return [np.log(chances[step.trials, number].T) for number, step in enumerate(choices.steps)]

    def predictor(self, choices: Choices) -> Predictor:
        """For one point at a time, by a replay."""
        return lambda values: _shares(
            choices, self._log_chances(choices, {key: each.item() for key, each in values.items()})
        )

    def blocks(self, choices: Choices) -> list[Block]:
        """A search needs too many points for that, so it interpolates between some."""

        def scores(log_chances: Sequence[Floats], values: Values) -> Floats:
            return choice_scores(choices, _shares(choices, log_chances), values)

        inside = [each for each in self.parameters if each.key != LAPSE.key]
        lapse = as_columns({LAPSE.key: _FEW_LAPSES * (len(inside) < len(self.parameters))})
        curves = interpolated(
            partial(self._log_chances, choices), inside, lambda found: scores(found, lapse).sum()
        )
        every = list(range(len(self.parameters)))
        return [Block(every, lambda held: lambda values: scores(curves(values), values))]

    def regressors(self, choices: Choices, values: Values) -> dict[str, Floats]:
        replays, rows = self._replay(choices, {key: each.item() for key, each in values.items()})
        table = pd.concat([each.trials.filter(regex="^precision") for each in replays]).iloc[rows]
        return {str(name): each.to_numpy(np.float64) for name, each in table.items()}
