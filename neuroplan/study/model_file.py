"""Model files: an experiment written in TOML. They hold only data, and reading one runs nothing from it."""

import inspect
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import neuroplan
from neuroplan.circuit.interventions import Clamp, Intervention, Lesion, Stimulate
from neuroplan.circuit.neuron import Neuron
from neuroplan.errors import NeuroplanError, require_name
from neuroplan.protocol.settings import FallingBound
from neuroplan.protocol.simulate import simulate
from neuroplan.recording.files import reading
from neuroplan.study.checking import checked, converted, located, parameter_types
from neuroplan.study.experiment import SECTIONS, Experiment, builder_for
from neuroplan.tasks.parsing import Moves
from neuroplan.tasks.registry import BUILT_IN
from neuroplan.tasks.settings import Learning, Timing
from neuroplan.tasks.task import Task

MOST_BYTES = 20_000_000
_INTERVENTIONS: dict[str, type[Intervention]] = {"lesion": Lesion, "stimulate": Stimulate, "clamp": Clamp}
_Cell = float | str | bool
_TASK_TYPES = parameter_types(Task, "states", "actions", "schedule") | {
    "transitions": Moves,
    "rewards": Mapping[str, float],
    "start": str | Mapping[str, float],
    "utility": str,
}
_RUN_TYPES = parameter_types(simulate, "circuit", "interventions", "progress", "script", "timing") | {
    "engine": str,
    "threshold": float | FallingBound | Literal["none"],
    "conditions": Mapping[str, list[_Cell] | _Cell],
    "scratch": str,
}


def read_model(path: Path) -> dict[str, Any]:
    with reading(path, "a TOML model file"):
        if path.stat().st_size > MOST_BYTES:
            raise NeuroplanError(
                f"a model file can have at most {MOST_BYTES // 10**6} MB; build larger tasks in Python"
            )
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))


def experiment_from(model: Mapping[str, Any], name: str) -> Experiment:
    """Check a model file's content. `name` is for a task that gives none."""
    for key in model:
        require_name("section", key, (*SECTIONS, "sweep"))
    if "task" not in model:
        raise NeuroplanError("there is no [task] section")
    source, task_arguments = _task(converted(model["task"], dict[str, Any], "task"), name)
    with located("task"):
        task = Experiment(source, task_arguments).task
    run = checked(model.get("run", {}), _RUN_TYPES, "run")
    if run.get("threshold") == "none":
        run["threshold"] = None
    entries = converted(model.get("interventions", []), list[dict[str, Any]], "interventions")
    return Experiment(
        task,
        circuit_arguments=_circuit(model.get("circuit", {}), builder_for(task)),
        run_arguments=run,
        interventions=[_intervention(entry, f"interventions.{index}") for index, entry in enumerate(entries)],
    )


def _task(values: dict[str, Any], name: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    source: Callable[..., Any] = Task.from_names
    types = {"builtin": str} | _TASK_TYPES
    if "builtin" in values:
        builtin = converted(values.pop("builtin"), str, "task.builtin")
        require_name("task", builtin, BUILT_IN, "task.builtin")
        source = BUILT_IN[builtin]
        types |= parameter_types(source)
    else:
        values = {"name": name} | values
    arguments = _checked_changes(values, types, "task", timing=Timing, learning=Learning)
    for key, parameter in inspect.signature(source).parameters.items():
        if (
            parameter.default is parameter.empty
            and parameter.kind is not parameter.VAR_KEYWORD
            and key not in values
        ):
            raise NeuroplanError(f"task: {key!r} is missing")
    if source == Task.from_names:
        # In one call, because a state that only a variant leads to must be known when rewards are checked.
        return lambda: Task.from_names(**arguments), {}
    return source, arguments


def _circuit(values: object, builder: Callable[..., Any]) -> dict[str, Any]:
    types = parameter_types(builder, "task", "game") | {"preset": str}
    arguments = _checked_changes(
        converted(values, dict[str, Any], "circuit"), types, "circuit", neuron=Neuron
    )
    if "preset" in arguments:
        name = arguments.pop("preset")
        require_name(
            "preset", name, neuroplan.presets.PRESETS if "latency" in types else (), "circuit.preset"
        )
        preset = neuroplan.presets.PRESETS[name]
        arguments = {**preset, **arguments, "neuron": vars(preset["neuron"]) | arguments.get("neuron", {})}
    if "neuron" in arguments:
        with located("circuit"):
            arguments["neuron"] = Neuron(**arguments["neuron"])
    return arguments


def _checked_changes(
    values: dict[str, Any], types: Mapping[str, Any], place: str, **settings: type
) -> dict[str, Any]:
    """As `checked`, but the tables of `settings` stay mappings: they change a built-in's own only where they speak."""
    changes = {
        key: checked(values[key], parameter_types(kind), f"{place}.{key}")
        for key, kind in settings.items()
        if isinstance(values.get(key), Mapping) and types.get(key) is not bool
    }
    return (
        checked({key: value for key, value in values.items() if key not in changes}, types, place) | changes
    )


def _intervention(values: dict[str, Any], place: str) -> Intervention:
    if "kind" not in values:
        raise NeuroplanError(f"{place}: 'kind' is missing; it is one of {', '.join(_INTERVENTIONS)}")
    kind = converted(values.pop("kind"), str, f"{place}.kind")
    require_name("kind", kind, _INTERVENTIONS, place)
    types = parameter_types(_INTERVENTIONS[kind], "_") | {
        "pools": str | list[str] | dict[str, str | int | list[str | int]]
    }
    with located(place):
        return _INTERVENTIONS[kind](**checked(values, types, place))
