"""A task, a circuit and a run, described together and not yet built. Model files and sweeps are made of these."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import neuroplan
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.interventions import Intervention
from neuroplan.errors import NeuroplanError, require_name
from neuroplan.protocol.simulate import simulate
from neuroplan.recording.recording import Recording
from neuroplan.tasks.game import Game
from neuroplan.tasks.task import Task

SECTIONS = ("task", "circuit", "run", "interventions")


def builder_for(task: Task | Game) -> Callable[..., Circuit]:
    return neuroplan.planning_circuit if isinstance(task, Task) else neuroplan.inference_circuit


def keywords_of(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]


@dataclass(frozen=True, eq=False)
class Experiment:
    source: Task | Game | Callable[..., Task | Game]
    """The task, or a function that makes it."""
    task_arguments: Mapping[str, Any] = field(default_factory=dict)
    """The function's arguments. Any others go to `Task.replace`."""
    circuit_arguments: Mapping[str, Any] = field(default_factory=dict)
    run_arguments: Mapping[str, Any] = field(default_factory=dict)
    interventions: Sequence[Intervention] = ()

    @cached_property
    def task(self) -> Task | Game:
        own = keywords_of(self.source) if callable(self.source) else []
        arguments = {name: value for name, value in self.task_arguments.items() if name in own}
        task = self.source(**arguments) if callable(self.source) else self.source
        changes = {name: value for name, value in self.task_arguments.items() if name not in own}
        for name in changes:
            require_name(
                "parameter", name, own + (keywords_of(Task) if isinstance(task, Task) else []), "task"
            )
        return task.replace(**changes) if isinstance(task, Task) and changes else task

    @property
    def simulate_arguments(self) -> dict[str, Any]:
        return {**self.run_arguments, "interventions": tuple(self.interventions)}

    def check_names(self) -> None:
        for section, arguments, function in (
            ("circuit", self.circuit_arguments, builder_for(self.task)),
            ("run", self.run_arguments, simulate),
        ):
            for name in arguments:
                require_name("parameter", name, keywords_of(function)[1:], section)

    def circuit(self) -> Circuit:
        self.check_names()
        return builder_for(self.task)(self.task, **self.circuit_arguments)

    def run(self, **overrides: Any) -> Recording:
        return simulate(self.circuit(), **self.simulate_arguments | overrides)

    def changed(self, values: Mapping[str, Any]) -> "Experiment":
        """A copy with values set by paths such as "circuit.gain" or "interventions.0.strength"."""
        parts = self.task_arguments, self.circuit_arguments, self.run_arguments, self.interventions
        tree = dict(zip(SECTIONS, parts, strict=True))
        for path, value in values.items():
            require_name("section", path.split(".")[0], SECTIONS, path)
            tree = with_value(tree, path, value)
        return Experiment(self.source, *tree.values())  # type: ignore[arg-type]


def with_value(tree: Any, path: str, value: Any) -> Any:
    """A copy of nested mappings, lists and dataclasses, with the value at a dotted path set."""

    def descend(node: Any, keys: list[str]) -> Any:
        if not keys:
            return value
        key, rest = keys[0], keys[1:]
        if isinstance(node, Mapping):
            return {**node, key: descend(node.get(key, {}), rest)}
        if isinstance(node, list | tuple):
            index = require_name("entry", key, map(str, range(len(node))), path)
            return [*node[:index], descend(node[index], rest), *node[index + 1 :]]
        if dataclasses.is_dataclass(node) and not isinstance(node, type):
            require_name("parameter", key, keywords_of(type(node)), path)
            return dataclasses.replace(node, **{key: descend(getattr(node, key) or {}, rest)})
        raise NeuroplanError(f"{path}: {node!r} has no part named {key!r}")

    return descend(tree, path.split("."))
