"""`Experiment`: a task, a circuit and a run, described together, with every setting at a path."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w

from neuroplan.circuit.form import Circuit
from neuroplan.circuit.interventions import Intervention
from neuroplan.errors import NeuroplanError, located, require_columns, require_name, require_type
from neuroplan.models.defaults import Builder, default_builder
from neuroplan.protocol.replay import SET_BY_THE_TRIALS, replay
from neuroplan.protocol.simulate import simulate
from neuroplan.recording.files import AnyPath, atomic_path
from neuroplan.recording.recording import Recording
from neuroplan.study import sections
from neuroplan.study.checking import converted, defaults
from neuroplan.study.model_file import as_data, conditions_file, read_conditions, read_model
from neuroplan.study.paths import covers, value_at, with_value
from neuroplan.tasks import conditions
from neuroplan.tasks.builtin import BUILT_IN
from neuroplan.tasks.game import Game
from neuroplan.tasks.parsing import as_mapping
from neuroplan.tasks.pavlovian import Pavlovian
from neuroplan.tasks.restating import by_names, in_force
from neuroplan.tasks.task import Task
from neuroplan.tasks.worlds import input_names, shown_inputs

SECTIONS = ("task", "circuit", "run", "interventions")
TaskSource = Task | Game | Pavlovian | Callable[..., Task | Game | Pavlovian] | str | Mapping[str, Any]


class Experiment:
    """A task, the circuit to build for it, and how to run it. A model file is one of these in TOML.

    Each setting has a path, such as "task.rewards.cheese", "circuit.gain", "run.deadline" or
    "interventions.0.strength". Names and types are checked at once. An experiment never changes.

    Args:
        task: a task or a game, a function that makes one, a built-in's name, or a model file's `[task]` table.
        builder: a function from the task to a circuit. By default `planning_circuit`, or `inference_circuit`
            for a game.
        circuit: the builder's arguments, or `{"preset": "cortex"}`.
        run: the arguments of `simulate`.
        interventions: lesions, stimulation and clamps, as objects or as a model file's tables.
        grid: values by path, which `sweep` runs when it is given no others.
        per_session: paths whose values a replay takes from each session's own choices, where its paradigm can.
    """

    task: Any
    """The task or game, with the `task.` settings applied."""
    builder: Builder
    circuit_arguments: dict[str, Any]
    run_arguments: dict[str, Any]
    """The checked arguments of `simulate`, interventions included."""

    def __init__(
        self,
        task: TaskSource,
        *,
        builder: Builder | None = None,
        circuit: Mapping[str, Any] | None = None,
        run: Mapping[str, Any] | None = None,
        interventions: Intervention | Sequence[Intervention | Mapping[str, Any]] = (),
        grid: Mapping[str, Any] | None = None,
        per_session: Sequence[str] = (),
    ) -> None:
        if builder is not None and not callable(builder):
            raise NeuroplanError(f"builder must be a function from a task to a circuit, not {builder!r:.60}")
        task = next((name for name, maker in BUILT_IN.items() if maker is task), task)
        table = {"builtin": task} if isinstance(task, str) else task
        self._source = None if isinstance(table, Mapping) else task
        self._own_builder = builder
        self._settings: dict[str, Any] = {
            "task": table if self._source is None else {},
            "circuit": {} if circuit is None else circuit,
            "run": {} if run is None else run,
            "interventions": interventions,
        }
        self.grid = _by_path(as_mapping("sweep", {} if grid is None else grid))
        self.per_session = tuple(converted(per_session, Sequence[str], "per_session"))
        self._resolve(remake_task=True)

    @classmethod
    def load(
        cls, source: AnyPath, changes: Mapping[str, Any] = {}, *, builder: Builder | None = None
    ) -> Self:
        """The experiment in a model file, or a built-in task such as "t-maze", with any `changes` by path."""
        with located(str(source)):
            settings = {"sweep": {}, "per_session": [], **read_model(source)}
            experiment = cls.from_settings(_with_values(settings, changes), builder=builder)
            experiment._refuse_hidden(settings, changes)
            return experiment

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], *, builder: Builder | None = None) -> Self:
        """The experiment with the sections of a model file, as `settings` gives them."""
        for key in settings:
            require_name("section", key, (*SECTIONS, "sweep", "per_session"))
        if "task" not in settings:
            raise NeuroplanError("there is no [task] section")
        others = {key: settings[key] for key in (*SECTIONS[1:], "per_session") if key in settings}
        return cls(
            as_mapping("task", settings["task"]), builder=builder, grid=settings.get("sweep"), **others
        )

    def _resolve(self, remake_task: bool) -> None:
        if isinstance(self._settings["interventions"], Intervention):
            self._settings["interventions"] = [self._settings["interventions"]]
        if remake_task:
            self.task = sections.make_task(self._source, self._settings["task"])
        self.builder = self._own_builder or default_builder(self.task)
        self.circuit_arguments = sections.circuit_arguments(self.builder, self._settings["circuit"])
        interventions = sections.interventions(self._settings["interventions"])
        if file := conditions_file(self._settings):
            # The table itself is kept, so that what is saved or swept does not depend on a file that may change.
            names = [*input_names(self.task), *(name for each in interventions for name in each.columns)]
            self._settings = with_value(self._settings, "run.conditions", read_conditions(file, names))
        self.run_arguments = sections.run_arguments(self._settings["run"]) | {"interventions": interventions}

    def get(self, path: str) -> Any:
        """The value that is in force at a path, whether it was given or is the default."""
        table = self._settings["task"]
        made = {
            name: getattr(self.task, name, table.get(name)) for name in sections.task_types(type(self.task))
        }
        by_state = {
            name: dict(zip(self.task.states, value.tolist(), strict=True))
            for name, value in made.items()
            if isinstance(value, np.ndarray) and value.shape == (len(self.task.states),)
        }
        spelt_out = {name: table[name] for name in ("transitions",) if name in table}
        given = defaults(sections.task_maker(self._source, table)) | dict(table)
        tree = {
            "task": given | made | by_state | spelt_out,
            "circuit": defaults(self.builder) | self.circuit_arguments,
            "run": defaults(simulate) | self.run_arguments,
            "interventions": self.run_arguments["interventions"],
        }
        return value_at(tree, path)

    def changed(self, values: Mapping[str, Any]) -> Self:
        """A copy with other values at these paths, as in `changed({"circuit.gain": 2})`."""
        other = copy(self)
        other._settings = _with_values(self._settings, values)
        other._resolve(remake_task=any(covers("task", path) for path in values))
        other._refuse_hidden(self._settings, values)
        return other

    def _refuse_hidden(self, before: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
        """A change to the task is lost if the run's conditions or timing replace all that it changed."""
        own = [self.run_arguments.get(name) for name in ("conditions", "timing")]
        for path in changes:
            if not covers("task", path) or all(each is None for each in own):
                continue
            others = {other: value for other, value in changes.items() if other != path}
            try:
                without = sections.make_task(self._source, _with_values(before, others).get("task"))
                hidden = in_force(without, *own) == in_force(self.task, *own)
            except NeuroplanError:
                # The change was needed to make the task at all.
                continue
            if hidden and in_force(without) != in_force(self.task):
                cause = "run.timing" if "timing" in path or own[0] is None else "run.conditions"
                raise NeuroplanError(f"{path} would change nothing, as {cause} sets the same on every trial")

    def build(self) -> Circuit:
        """The circuit."""
        circuit = self.builder(self.task, **self.circuit_arguments)
        if not isinstance(circuit, Circuit):
            raise NeuroplanError(f"the builder must return a Circuit, not {circuit!r:.60}")
        return circuit

    def run(self, **options: Any) -> Recording:
        """Simulate. `options` are arguments of `simulate`, and take the place of the experiment's own."""
        return simulate(self.build(), **self.run_arguments | options)

    def replay(self, recordings: Recording | Iterable[Recording], **options: Any) -> Any:
        """Run on recorded trials, as `replay` does. `options` take the place of the experiment's own.

        The recorded trials settle how many there are and when each choice came, so those settings do not apply.
        """
        if isinstance(recordings, Recording):
            return self.replay([recordings], **options)[0]
        own = {name: value for name, value in self.run_arguments.items() if name not in SET_BY_THE_TRIALS}
        arguments, sessions = own | options, self.sessions(recordings)
        if not self.per_session:
            return replay(self.build(), sessions, **arguments)
        seed = arguments.pop("seed", None)
        return [
            replay(self._as_in(each).build(), each, **arguments, seed=None if seed is None else seed + number)
            for number, each in enumerate(sessions)
        ]

    def _as_in(self, session: Recording) -> Self:
        """With the values that this session's choices give to the `per_session` paths."""
        from neuroplan.paradigms.registry import paradigm_of

        known = paradigm.session_settings if (paradigm := paradigm_of(session)) else {}
        for path in self.per_session:
            require_name("setting that these trials can give", path, known, "per_session")
        name = str(session.metadata.get("session", "session"))
        return self.changed({path: known[path](session.trials, name) for path in self.per_session})

    def sessions(self, recordings: Iterable[Recording]) -> list[Recording]:
        """The recordings, with the conditions that this experiment holds fixed. They must have those that it varies."""
        given = self.run_arguments.get("conditions")
        table = conditions.as_table({"block": 0} if given is None else given).filter(shown_inputs(self.task))
        filled = []
        for session in recordings:
            require_type("replay", session, Recording)
            lacking = table.drop(columns=session.trials.columns, errors="ignore")
            varied = [name for name in lacking.columns if lacking[name].nunique() > 1]
            require_columns(session.trials, varied, "the trials need each condition that the model varies")
            fixed = {name: lacking[name].iloc[0] for name in lacking.columns}
            filled.append(replace(session, trials=session.trials.assign(**fixed)) if fixed else session)
        return filled

    def settings(self) -> dict[str, Any]:
        """The sections of the model file, as plain data."""
        if self._own_builder and self._own_builder is not default_builder(self.task):
            raise NeuroplanError("a model file holds only data, and cannot hold a builder of your own")
        task = self._settings["task"] if self._source is None else by_names(self.task)
        listed = [
            {
                "kind": each.kind.lower(),
                **{key: value for key, value in vars(each).items() if value is not None},
            }
            for each in self.run_arguments["interventions"]
        ]
        tables = self._settings | {"task": task, "interventions": listed, "sweep": self.grid}
        tables["per_session"] = list(self.per_session)
        return {name: as_data(table, name) for name, table in tables.items() if table}

    def save(self, path: AnyPath, *, overwrite: bool = False) -> Path:
        """Write a model file. An existing file is replaced only with `overwrite`."""
        text = tomli_w.dumps(self.settings(), multiline_strings=True)
        with atomic_path(path, overwrite=overwrite) as partial:
            partial.write_text(text, encoding="utf-8")
        return Path(path)

    def __repr__(self) -> str:
        given = ", ".join(
            f"{name}={self._settings[name]!r:.200}" for name in SECTIONS[1:] if self._settings[name]
        )
        return f"Experiment({self.task!r}{', ' * bool(given)}{given})"


def as_experiment(model: Experiment | TaskSource | AnyPath, builder: Builder | None = None) -> Experiment:
    """An experiment from whatever stands for one: a file, a built-in's name, a task, or its function."""
    if isinstance(model, str | PathLike):
        return Experiment.load(model, builder=builder)
    if not isinstance(model, Experiment):
        return Experiment(model, builder=builder)
    if builder is not None:
        raise NeuroplanError("an Experiment has its own builder; give yours to Experiment(builder=...)")
    return model


def _with_values(settings: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    for path, value in as_mapping("the changes", values).items():
        require_name("section", str(path).split(".")[0], (*SECTIONS, *settings), path)
        settings = with_value(settings, path, value)
    return dict(settings)


def _by_path(section: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads an unquoted dotted key as nested tables; join those up again."""
    flat: dict[str, Any] = {}
    for key, value in section.items():
        flat |= _by_path(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
