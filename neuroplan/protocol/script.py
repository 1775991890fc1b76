"""What happens in a trial. Each kind of circuit has a script; `simulate` does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from neuroplan.circuit.form import Circuit
from neuroplan.circuit.wiring import CONTINUOUS
from neuroplan.errors import NeuroplanError, require_name
from neuroplan.protocol.batch import Batch
from neuroplan.protocol.settings import FallingBound
from neuroplan.tasks.conditions import numbers_in, repeated
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import Timing

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Request:
    """The checked arguments of `simulate` that bear on what happens in a trial."""

    circuit: Circuit
    trials: int
    """In each run."""
    runs: int
    conditions: pd.DataFrame | None
    threshold: float | FallingBound | None
    duration: float | None
    deadline: float | None
    timing: Timing | None
    utility_noise: float
    continuous: bool
    checks_depth: bool
    """Whether to refuse pools too noisy for the time that the task takes to plan."""
    seed: np.random.SeedSequence
    """The task's own stream, apart from the neurons' noise."""


class Behaviour(NamedTuple):
    trials: pd.DataFrame
    """Columns ending in `_time` count from the start of each trial."""
    policy: xr.DataArray | None = None


class Script(ABC):
    """Plays batches of trials, from several threads at once: `play` must change nothing but its arguments."""

    onset: float
    """Seconds from the start of a trial to the onset of the task."""
    longest: float
    """No trial lasts longer."""
    typical: float
    """About how long a trial lasts, to estimate the size of the recording."""
    rest_slots: Floats
    in_order: bool = False
    """Set if each run's trials depend on those before. Its batches then hold one trial of several runs."""
    parameters: Mapping[str, Any] = {}
    """What the script chose, to be stored with the recording."""

    def new_memory(self, runs: int) -> Any:
        """What these runs carry from trial to trial, if `in_order`."""
        return None

    @abstractmethod
    def play(self, batch: Batch, memory: Any) -> Arrays:
        """Take the batch through one trial. Returns arrays with a row per trial."""

    @abstractmethod
    def tabulate(self, played: Arrays) -> Behaviour:
        """The behaviour of the whole run, from all of `play`'s arrays in the order of the trials."""


class SlotScript(Script):
    """For a circuit without a task: a baseline, and then the conditions set the slots of the same names."""

    def __init__(self, request: Request) -> None:
        if request.deadline is not None or request.utility_noise or isinstance(request.threshold, float):
            raise NeuroplanError("a circuit without a task makes no choice: give only a duration")
        circuit, given = request.circuit, request.conditions
        table = (
            pd.DataFrame(index=range(request.trials)) if given is None else repeated(given, request.trials)
        )
        self._table = repeated(table, request.trials * request.runs)
        single = [name for name, at in circuit.slots.items() if at.ndim == 0 and name != CONTINUOUS]
        for column in self._table:
            require_name("slot", column, single, "conditions")
        self._values = {str(column): numbers_in(self._table, str(column)) for column in self._table}
        self.onset = (request.timing or Timing()).baseline
        self.longest = self.typical = self.onset + (request.duration or 1.0)
        self.rest_slots = circuit.slot_defaults

    def play(self, batch: Batch, memory: Any) -> Arrays:
        batch.run_until(self.onset)
        onset = batch.now
        for slot, values in self._values.items():
            batch.set(slot, values[batch.trials])
        batch.run_until(self.longest)
        return {"onset_time": onset}

    def tabulate(self, played: Arrays) -> Behaviour:
        return Behaviour(self._table.assign(**played))
