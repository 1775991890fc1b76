"""From each section of an experiment's settings to the objects and arguments that it describes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from neuroplan.circuit.interventions import Clamp, Intervention, Lesion, Stimulate
from neuroplan.errors import NeuroplanError, located, require_name
from neuroplan.models.defaults import Builder, presets_of
from neuroplan.protocol.simulate import simulate
from neuroplan.study.checking import (
    Types,
    checked,
    converted,
    defaults,
    parameter_types,
    require_arguments,
    settings_object,
    signature,
)
from neuroplan.tasks.builtin import BUILT_IN
from neuroplan.tasks.hidden import NamedObservations
from neuroplan.tasks.parsing import as_mapping
from neuroplan.tasks.restating import IN_ARRAYS
from neuroplan.tasks.rewards import MoveRewards
from neuroplan.tasks.task import Task

INTERVENTIONS: dict[str, type[Intervention]] = {"lesion": Lesion, "stimulate": Stimulate, "clamp": Clamp}
_Cell = float | int | str | bool | None
# Narrower than in the signatures, where these may be any table.
_CONDITIONS = Mapping[str, list[_Cell | list[str]] | _Cell] | None
_POOLS = str | list[str] | dict[str, str | int | list[str | int]] | None
_SPELT_OUT = {"move_rewards": MoveRewards, "observations": NamedObservations}


def task_types(kind: Any) -> Types:
    """What `replace` can change in a task of this class, in the form that `from_names` takes it."""
    if not hasattr(kind, "replace"):
        return {}
    return parameter_types(kind, *IN_ARRAYS) | parameter_types(getattr(kind, "from_names", kind))


def run_types() -> Types:
    types = parameter_types(simulate, "circuit", "interventions", "progress", "forecast")
    return types | {"engine": str, "scratch": str | None, "conditions": _CONDITIONS}


def task_maker(source: Any, values: Mapping[str, Any]) -> Callable[..., Any]:
    """The function that makes the task: the user's, a built-in, or that for a task which is spelt out."""
    if source is not None:
        return source if callable(source) else lambda: source
    if "builtin" not in values:
        return Task.from_names
    name = converted(values["builtin"], str, "task.builtin")
    require_name("task", name, BUILT_IN, "task.builtin")
    return BUILT_IN[name]


def make_task(source: Any, section: object) -> Any:
    """The maker takes the keys that it names, and the others change the task that it made."""
    values = as_mapping("task", section)
    maker = task_maker(source, values)
    if source is None:
        values.pop("builtin", None)
    # A task that is spelt out is made in one call: its rewards may name a state that only a variant leads to.
    own = task_types(Task) | _SPELT_OUT if maker == Task.from_names else parameter_types(maker)
    # An argument may share its name with a field, as `offers` does in juice_choice. A table is then for the field.
    tables, usual = [key for key, each in values.items() if isinstance(each, Mapping)], defaults(maker)
    for_fields = {key for key in tables if isinstance(usual.get(key), bool | Sequence)}
    given = {key: values.pop(key) for key in own if key in values and key not in for_fields}
    arguments = checked(given, own, "task", usual)
    require_arguments(maker, arguments, "task")
    with located("task"):
        task = maker(**arguments)
        changes = checked(values, own | task_types(type(task)), "task", getattr(task, "__dict__", {}))
        return task.replace(**changes) if changes else task


def circuit_arguments(builder: Builder, section: object) -> dict[str, Any]:
    values, presets, preset = as_mapping("circuit", section), presets_of(builder), {}
    if presets and "preset" in values:
        name = converted(values.pop("preset"), str, "circuit.preset")
        require_name("preset", name, presets, "circuit.preset")
        preset = dict(presets[name])
    task, *others = signature(builder).parameters.values()
    types = parameter_types(builder, task.name) | ({"preset": str} if presets else {})
    if any(each.kind is each.VAR_KEYWORD for each in others):
        types = dict.fromkeys(values, Any) | types
    arguments = preset | checked(values, types, "circuit", defaults(builder) | preset)
    require_arguments(builder, {task.name: None, **arguments}, "circuit")
    return arguments


def run_arguments(section: object) -> dict[str, Any]:
    return checked(section, run_types(), "run", defaults(simulate))


def interventions(section: object) -> tuple[Intervention, ...]:
    if not isinstance(section, list | tuple):
        raise NeuroplanError(f"interventions must be a list, as [[interventions]] makes, not {section!r:.60}")
    return tuple(_intervention(each, f"interventions.{index}") for index, each in enumerate(section))


def _intervention(entry: object, place: str) -> Intervention:
    if isinstance(entry, Intervention):
        return entry
    values = as_mapping(place, entry)
    if "kind" not in values:
        raise NeuroplanError(f"{place}: 'kind' is missing; it is one of {', '.join(INTERVENTIONS)}")
    kind = converted(values.pop("kind"), str, f"{place}.kind")
    require_name("kind", kind, INTERVENTIONS, place)
    made: Intervention = settings_object(INTERVENTIONS[kind], values, place, pools=_POOLS)
    return made
