"""All the planning circuits within the ranges of the free parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.errors import NeuroplanError, located
from neuroplan.protocol.settings import FallingBound
from neuroplan.study.experiment import Experiment, TaskSource
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.settings import PRIOR_WEIGHTS
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds.base import Session, numbered
from neuroplan.tasks.worlds.task import TaskWorld
from neuroplan.tasks.worlds.task_history import learns_rewards, shown_inputs

from .catalogue import LEARNING, PATHS, biases, is_path, worths
from .choices import Choices
from .parameters import Parameter

_OFFER_HEADROOM_SDS = 2.0
_MOST_SIZES = 200
_OTHER_UNITS = 20
"""Rewards so many times smaller than the task's scale are taken to be in other units."""


def conditions_in(task: Task, table: pd.DataFrame) -> pd.DataFrame:
    """The columns that the agent is told."""
    return table.filter(shown_inputs(task))


def world_under(task: Task, rows: pd.DataFrame) -> TaskWorld:
    return TaskWorld(
        task.replace(schedule=None) if task.schedule else task,
        Session(len(rows), table=rows, timing=type(task.timing)()),
    )


def with_task(experiment: Experiment, task: TaskSource, run: Mapping[str, Any] = {}) -> Experiment:
    """The same circuit and run, for another task."""
    given = {name: value for name, value in experiment.run_arguments.items() if name != "conditions"} | dict(
        run
    )
    interventions = given.pop("interventions")
    return Experiment(task, circuit=experiment.circuit_arguments, run=given, interventions=interventions)


def as_fitted(experiment: Experiment, choices: Choices, usual: bool) -> Experiment:
    """A learner as the likelihood has it: with no curiosity, and with pools and a scale that stay as they are.

    The `usual` model of an animal also learns by the mean rule, without the noise of dopamine spikes. If the animal was
    never paid on the way, it expects nothing there: forgetting would else draw it to the state that it has seen least.
    """
    if not experiment.task.learning:
        return experiment
    changes: dict[str, Any] = {"task.learning.curiosity": 0.0, "circuit.neurons": experiment.build().neurons}
    if usual and not experiment.circuit_arguments.get("plasticity"):
        changes |= {"circuit.plasticity": False}
    on_the_way = (choices.arrivals >= 0) & ~experiment.task.ends[choices.arrivals]
    if usual and on_the_way.any() and not choices.rewards[on_the_way].any():
        changes |= {"task.learning.expects_on_the_way": False}
    return _with_fixed_scale(experiment.changed(changes), choices)


def _with_fixed_scale(experiment: Experiment, choices: Choices) -> Experiment:
    """A learner's values need one scale for the whole session, and one that covers the animal's rewards."""
    task = experiment.task
    if not learns_rewards(task) or task.utility not in ("linear", "adaptive"):
        return experiment
    sizes = np.unique(choices.rewards)
    largest = float(np.abs(task.learning.worth_of(sizes)).max())
    if task.reward_scale is None:
        scale = max(largest, abs(task.learning.initial_reward), float(np.abs(task.rewards).max()))
        return experiment.changed({"task.reward_scale": scale or 1.0})
    if largest == 0 or task.reward_scale / _OTHER_UNITS < largest <= task.reward_scale:
        return experiment
    if len(sizes) > _MOST_SIZES or task.learning.worth:
        raise NeuroplanError(
            f"fit: the largest reward is {largest:g}, but the task's reward_scale is {task.reward_scale:g}; "
            "give the rewards in the task's units"
        )
    worth = {size: size * task.reward_scale / largest for size in sizes.tolist() if size}
    return experiment.changed({"task.learning.worth": worth})


@dataclass(frozen=True)
class Family:
    experiment: Experiment
    parameters: Sequence[Parameter]
    conditions: pd.DataFrame
    """The distinct ones among all the trials that are fitted."""
    teaching_noise: tuple[float, ...] = ()
    """The SD of a prediction error that is read from dopamine spikes, in units of reward: after a gain, and a loss."""

    @property
    def task(self) -> Task:
        task: Task = self.experiment.task
        return task

    @property
    def steps(self) -> int:
        return len(self.task.reachable) - 1

    @cached_property
    def keys(self) -> set[str]:
        return {each.key for each in self.parameters}

    @cached_property
    def gains(self) -> list[float]:
        """For each step, where none is free."""
        factors = self.experiment.get("circuit.step_gains") or 1
        return list((self.experiment.get("circuit.gain") * (np.ones(self.steps) * factors)).tolist())

    @cached_property
    def bound(self) -> float | FallingBound:
        bound: float | FallingBound = self.experiment.get("run.threshold")
        return bound

    def by_step(self, name: str, values: Mapping[str, Any], usual: Any) -> list[Any]:
        """A plain name, such as `gain`, serves every step that has no value of its own, such as `gain_2`."""
        usual = np.broadcast_to(usual, self.steps).tolist()
        return [values.get(numbered(name, step), values.get(name, usual[step])) for step in range(self.steps)]

    @cached_property
    def pins_scale(self) -> bool:
        """The scale would follow the conditions, so the same parameters would mean another circuit under others."""
        task = self.task
        follows = task.reward_scale is None and self.conditions.shape[1] > 0
        return task.utility in ("linear", "adaptive") and (follows or "sensitivity" in self.keys)

    @cached_property
    def keeps_own_scale(self) -> bool:
        """For one sure move, the circuit finds that same scale itself, so it can be calibrated just as it was given."""
        is_sure = self.steps == 1 and self.task.transitions.data.min() == 1 and self.task.rewards.min() >= 0
        return bool(self.pins_scale and is_sure and "sensitivity" not in self.keys)

    def scale(self, largest: Floats, own: Floats, values: Mapping[str, Any]) -> Floats:
        """The reward that fires at the peak rate, from each state's `largest` and the task's `own`: (point, state)."""
        is_offer = np.isin(self.task.states, [offer.state for offer in self.task.offers.values()])
        headroom = np.exp(_OFFER_HEADROOM_SDS * values.get("offer_noise", self.task.offer_noise) * is_offer)
        stake = (largest * headroom).max(axis=-1, keepdims=True) / values.get("sensitivity", 1.0)
        return np.asarray(np.maximum(stake, np.maximum(np.abs(own).max(axis=-1, keepdims=True), 1e-12)))

    @cached_property
    def _takes_relative_value(self) -> bool:
        """Whether the task is made by a function with that argument, which then sets its offers."""
        try:
            self.experiment.get("task.relative_value")
        except NeuroplanError:
            return False
        return True

    def with_paths(self, values: Mapping[str, float]) -> Experiment:
        """With the values that may change the task's own tables."""
        changes = {key: value for key, value in values.items() if is_path(key)}
        if "relative_value" in values and self._takes_relative_value:
            changes["task.relative_value"] = values["relative_value"]
        elif "relative_value" in values:
            (column, first), (_, second) = self.task.offers.items()
            worth = replace(first, value=values["relative_value"] * second.value)
            changes["task.offers"] = {**self.task.offers, column: worth}  # type: ignore[assignment]
        return self.experiment.changed(changes) if changes else self.experiment

    def at(self, values: Mapping[str, float]) -> Experiment:
        """The experiment that these values stand for."""
        experiment = self.with_paths(values)
        changes: dict[str, Any] = {
            PATHS[key]: values[key] for key in ("offer_noise", *LEARNING) if key in values
        }
        if "neurons" in values:
            changes["circuit.neurons"] = round(values["neurons"])
        if {"threshold", "urgency"} & {*values}:
            changes["run.threshold"] = self._bound_at(values)
        if any(key.split("_")[0] == "gain" for key in values):
            gains = self.by_step("gain", values, self.gains)
            factors = [each / max(gains) for each in gains] if len(set(gains)) > 1 else None
            changes |= {"circuit.gain": max(gains), "circuit.step_gains": factors}
        if learning := self.task.learning:
            for name in PRIOR_WEIGHTS:
                each = self.by_step(name, values, getattr(learning, name))
                changes[PATHS[name]] = tuple(each) if len(set(each)) > 1 else each[0]
            bias = {state: dict(weights) for state, weights in learning.bias.items()}
            for key, (state, action) in biases(self.task).items():
                if key in values:
                    bias.setdefault(self.task.states[state], {})[self.task.actions[action]] = values[key]
            worth = {**learning.worth, **{size: values[key] for key, size in worths(values).items()}}
            changes |= {"task.learning.bias": bias, "task.learning.worth": worth}
        if self.pins_scale:
            bare = experiment.task.replace(reward_scale=None, schedule=None)
            told = world_under(bare, self.conditions).expected_rewards(np.arange(len(self.conditions)))
            changes["task.reward_scale"] = self.scale(np.abs(told).max(axis=0), bare.rewards, values).item()
        return experiment.changed(changes)

    def check_limits(self) -> None:
        """Refuse a range that the experiment does not allow, before any work is done."""
        for share, end in ((0, "lowest"), (1, "highest")):
            with located(f"fit, with each parameter at its {end}"):
                self.at({each.key: each.at(share) for each in self.parameters}).build()

    def _bound_at(self, values: Mapping[str, float]) -> float | FallingBound:
        bound = self.bound
        if isinstance(bound, FallingBound):
            return FallingBound(values.get("threshold", bound.start), values.get("urgency", bound.seconds))
        start = values.get("threshold", bound)
        return FallingBound(start, values["urgency"]) if "urgency" in values else start
