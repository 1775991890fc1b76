"""The parameters that `fit` can free, and the circuit that a set of their values stands for."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import DEFAULT_DT
from neuroplan.errors import NeuroplanError, require_name, require_number
from neuroplan.models.planning.appraisal import Appraisal
from neuroplan.models.planning.builder import planning_circuit
from neuroplan.protocol.settings import FallingBound, Record
from neuroplan.protocol.simulate import simulate
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds.base import Session
from neuroplan.tasks.worlds.task import TaskWorld

Range = tuple[float, float]
Free = Mapping[str, Range | None] | Iterable[str]
Values = Mapping[str, float]

RANGES: Mapping[str, Range] = {
    "gain": (1.0, 9.0),
    "neurons": (20, 2000),
    "threshold": (0.6, 0.95),
    "urgency": (0.5, 30.0),
    "sensitivity": (0.01, 1.0),
    "relative_value": (0.5, 8.0),
    "offer_noise": (0.02, 0.8),
    "non_decision": (0.0, 1.5),
    "lapse": (0.0, 0.2),
}
OUTSIDE_THE_CIRCUIT = ("non_decision", "lapse")
"""These act on the circuit's decisions afterwards. Their ranges are linear, and the others' logarithmic."""
_MOST = {"gain": 30, "threshold": 1, "sensitivity": 1, "offer_noise": 2, "lapse": 1}
_COARSEST_DT = 0.001
_SETTLING = 0.1
"""Seconds for spiking pools to forget how they were started."""


def checked_ranges(task: Task, free: Free | None, timed: bool, fixed: Collection[str]) -> dict[str, Range]:
    """The range of each free parameter, those of the circuit first. The default leaves the `fixed` alone."""
    needs = {
        "non_decision": (timed, "response times in a column `rt`"),
        "relative_value": (len(task.offers) == 2, "a task with two offers"),
        "offer_noise": (bool(task.offers), "a task with offers"),
        "sensitivity": (task.utility in ("adaptive", "linear"), "a task with linear utility"),
    }
    if free is None:
        noise = "offer_noise" if task.offers and (not timed or "neurons" in fixed) else "neurons"
        drift = "sensitivity" if task.utility in ("adaptive", "linear") else "gain"
        usual = [noise, *[drift, "urgency"] * timed, "relative_value", *OUTSIDE_THE_CIRCUIT]
        free = [name for name in usual if needs.get(name, (True,))[0] and name not in fixed]
    given = free if isinstance(free, Mapping) else dict.fromkeys([free] if isinstance(free, str) else free)
    for name, limits in given.items():
        require_name("parameter", name, RANGES, "fit")
        if name in needs and not needs[name][0]:
            raise NeuroplanError(f"fit: {name} needs {needs[name][1]}")
        if limits is not None:
            _check_range(name, limits)
    if not given:
        raise NeuroplanError(f"fit: free at least one of {', '.join(RANGES)}")
    return {name: given[name] or usual_range for name, usual_range in RANGES.items() if name in given}


def _check_range(name: str, limits: Any) -> None:
    if np.shape(limits) != (2,):
        raise NeuroplanError(f"fit: the range of {name} must be (lowest, highest), not {limits!r}")
    above = -np.inf if name in OUTSIDE_THE_CIRCUIT else 0
    low = require_number(f"fit: the lowest {name}", limits[0], above=above, least=name == "neurons")
    require_number(f"fit: the highest {name}", limits[1], above=low, most=_MOST.get(name, np.inf))


@dataclass(frozen=True)
class Family:
    """All the circuits within the ranges. A point is a place in the unit cube, with an axis for each range."""

    task: Task
    conditions: pd.DataFrame
    """Of all the trials that are fitted. They set the scale of the utility."""
    ranges: Mapping[str, Range]
    circuit_arguments: Mapping[str, Any]
    simulate_arguments: Mapping[str, Any]

    @property
    def inside(self) -> int:
        """How many axes belong to the circuit."""
        return len(set(self.ranges).difference(OUTSIDE_THE_CIRCUIT))

    @cached_property
    def _distinct(self) -> pd.DataFrame:
        return self.conditions.drop_duplicates()

    def values(self, points: Floats) -> dict[str, Any]:
        """Each parameter's value at points (…, axis)."""
        return {
            name: low + (high - low) * place if name in OUTSIDE_THE_CIRCUIT else low * (high / low) ** place
            for (name, (low, high)), place in zip(self.ranges.items(), points.T, strict=True)
        }

    def circuit(self, values: Values) -> Circuit:
        task = self.task.replace(offer_noise=values.get("offer_noise", self.task.offer_noise))
        if "relative_value" in values:
            (column, first), (_, second) = task.offers.items()
            worth = replace(first, value=values["relative_value"] * second.value)
            task = task.replace(offers={**task.offers, column: worth})
        if task.utility in ("adaptive", "linear") and (task.reward_scale is None or "sensitivity" in values):
            # Pinned, or the same parameters would mean another circuit under other conditions.
            bare = task.replace(schedule=None, reward_scale=None)
            utility = Appraisal(
                TaskWorld(bare, Session(len(self._distinct), table=self._distinct)), False
            ).utility
            scale = (max(utility.highest, -utility.lowest) or 1.0) / values.get("sensitivity", 1.0)
            task = task.replace(reward_scale=max(scale, np.abs(task.rewards).max()))
        own: dict[str, Any] = {"gain": values["gain"]} if "gain" in values else {}
        if "neurons" in values:
            own["neurons"] = round(values["neurons"])
        return planning_circuit(task, **{**self.circuit_arguments, **own})

    def bound(self, values: Values) -> float | FallingBound:
        bound = self.simulate_arguments.get("threshold", FallingBound())
        if isinstance(bound, FallingBound):
            return FallingBound(values.get("threshold", bound.start), values.get("urgency", bound.seconds))
        start: float = values.get("threshold", bound)
        return FallingBound(start, values["urgency"]) if "urgency" in values else start

    def decisions(self, values: Values, conditions: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """The circuit's `choice` and `rt` on a trial for each row; by default on the noisy rate engine."""
        given = {"engine": "rate", "noise": True, **self.simulate_arguments, **options}
        timing = given.get("timing") or self.task.timing
        quick = given["engine"] == "rate"
        settings = {
            "dt": _COARSEST_DT if quick else DEFAULT_DT,
            **given,
            "threshold": self.bound(values),
            "timing": replace(
                timing,
                baseline=0.0 if quick else min(timing.baseline, _SETTLING),
                movement=0.1,
                aftermath=0.0,
            ),
            "record": Record(neurons=0, bin=None),
            "strict": False,
        }
        run = simulate(self.circuit(values), len(conditions), conditions=conditions, **settings)
        return run.trials[["choice", "rt"]]
