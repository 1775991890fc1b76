"""The likelihood of a circuit that draws its action from its beliefs, as in a game: found by replaying it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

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
from .model import CircuitModel, Predictor
from .parameters import Parameter, Values
from .reduction import log_shares

_KNOWN = (Parameter("circuit.alpha", 0.5, 64, "log"), Parameter("circuit.beta", 0.1, 10, "log"), LAPSE)
_SHORT = {"alpha": "circuit.alpha", "beta": "circuit.beta"}
_USUAL = ("alpha", "lapse")
_LEAST_CHANCE = 1e-4


@dataclass(frozen=True)
class ReplayedModel(CircuitModel):
    experiment: Experiment
    parameters: Sequence[Parameter]
    _tables: dict[str, Any] = field(default_factory=dict)
    """The latest table of trials, with its interpolated replays."""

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

    def predictor(self, choices: Choices) -> Predictor:
        def log_chances(values: dict[str, float]) -> list[Floats]:
            replays, rows = self._replay(choices, values)
            policies = [each.policy for each in replays]
            if any(each is None or each.sizes["state"] != 1 for each in policies):
                raise NeuroplanError("fit takes games, and tasks with a horizon and no hidden state")
            chances = np.nan_to_num(np.concatenate(policies)[rows, :, 0]) + _LEAST_CHANCE  # type: ignore[arg-type]
            return [np.log(chances[step.trials, number].T) for number, step in enumerate(choices.steps)]

        inside = [each for each in self.parameters if each.key != LAPSE.key]
        if self._tables.get("of") is not choices.table:
            self._tables.update(of=choices.table, curves=interpolated(log_chances, inside))
        curves = self._tables["curves"]
        return lambda values: [
            log_shares(each.swapaxes(0, 1), step.options)
            for each, step in zip(curves(values), choices.steps, strict=True)
        ]

    def regressors(self, choices: Choices, values: Values) -> dict[str, Floats]:
        replays, rows = self._replay(choices, {key: each.item() for key, each in values.items()})
        table = pd.concat([each.trials.filter(regex="^precision") for each in replays]).iloc[rows]
        return {str(name): each.to_numpy(np.float64) for name, each in table.items()}
