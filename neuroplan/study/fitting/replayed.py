"""The likelihood of a circuit that draws its action from its beliefs, as in a game: found by replaying it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError
from neuroplan.protocol.settings import Record
from neuroplan.recording import Recording
from neuroplan.study.experiment import Experiment
from neuroplan.tasks.parsing import Floats

from .catalogue import LAPSE, Free, chosen_parameters
from .choices import Choices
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
    def of(cls, experiment: Experiment, free: Free | None) -> "ReplayedModel":
        known = {each.key: each for each in _KNOWN}
        return cls(experiment, chosen_parameters(experiment, _USUAL if free is None else free, known, _SHORT))

    def experiment_at(self, values: Mapping[str, float]) -> Experiment:
        return self.experiment.changed({key: value for key, value in values.items() if key != LAPSE.key})

    def _replay(self, choices: Choices, values: Mapping[str, float]) -> list[Recording]:
        """On the engine that has no noise."""
        table = choices.table.drop(columns=choices.table.filter(regex=r"(_time|^rt(_\d+)?)$"))
        sessions = [Recording(trials=each) for _, each in table.groupby(choices.fresh.cumsum())]
        options = {"engine": "messages", "noise": False, "record": Record(neurons=0, bin=None), "seed": 0}
        return self.experiment_at(values).replay(sessions, **options)  # type: ignore[no-any-return]

    def predictor(self, choices: Choices) -> Predictor:
        def log_chances(values: dict[str, float]) -> list[Floats]:
            policies = [each.policy for each in self._replay(choices, values)]
            if any(each is None or each.sizes["state"] != 1 for each in policies):
                raise NeuroplanError("fit takes games, and tasks with a horizon and no hidden state")
            chances = (
                np.nan_to_num(np.concatenate([np.asarray(each) for each in policies])[:, :, 0])
                + _LEAST_CHANCE
            )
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
        replays = self._replay(choices, {key: each.item() for key, each in values.items()})
        table = pd.concat([each.trials.filter(regex="^precision") for each in replays])
        return {str(name): each.to_numpy(np.float64) for name, each in table.items()}
