"""Run a model on recorded trials, so that its pools can be held against the cells."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from neuroplan.circuit.form import Circuit
from neuroplan.errors import require_columns
from neuroplan.protocol.replay import replay
from neuroplan.protocol.settings import Record
from neuroplan.recording import Recording
from neuroplan.stats.design import Design
from neuroplan.study.experiment import Experiment
from neuroplan.tasks import conditions
from neuroplan.tasks.worlds import shown_inputs

Model = Circuit | Experiment | str | PathLike[str]
"""A circuit, an experiment, a model file's path or a built-in task's name."""


def is_model(model: object) -> bool:
    return isinstance(model, Circuit | Experiment | str | PathLike)


def as_experiment(model: Experiment | str | PathLike[str]) -> Experiment:
    if isinstance(model, Experiment):
        return model
    return Experiment.load(model)


def replays(
    model: Model,
    sessions: Mapping[str, Recording],
    design: Design,
    seed: int,
    progress: Callable[[int], None] | None,
) -> list[Recording]:
    """The model's pool rates on each session's trials, named as the sessions are."""
    named = [replace(each, metadata={**each.metadata, "session": name}) for name, each in sessions.items()]
    options: dict[str, Any] = {}
    if not isinstance(model, Circuit):
        experiment = as_experiment(model)
        options = {
            "timing": experiment.run_arguments.get("timing"),
            "interventions": experiment.run_arguments["interventions"],
        }
        model, named = experiment.build(), with_conditions(named, experiment)
    until = design.window[1] + design.bin if design.event == "onset" else None
    # Only the pools' rates are scored, and the rate engine gives their mean at a fraction of the cost.
    return replay(
        model,
        named,
        engine="rate",
        seed=seed,
        until=until,
        record=Record(neurons=0),
        progress=progress,
        **options,
    )


def with_conditions(sessions: Sequence[Recording], experiment: Experiment) -> list[Recording]:
    """The sessions must say what the model's conditions vary, and get those that it holds fixed."""
    task, given = experiment.task, experiment.run_arguments.get("conditions")
    if given is None:
        return list(sessions)
    table = conditions.as_table(given).filter(shown_inputs(task))
    filled = []
    for session in sessions:
        lacking = {name: table[name] for name in map(str, table) if name not in session.trials}
        varied = [name for name, values in lacking.items() if values.nunique() > 1]
        require_columns(session.trials, varied, "the trials need each condition that the model varies")
        fixed = {name: values.iloc[0] for name, values in lacking.items()}
        filled.append(replace(session, trials=session.trials.assign(**fixed)))
    return filled
