"""`neuroplan fit`: a circuit's parameters from a table of choices and response times."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroplan.cli.model import add_model_arguments, model_from_arguments
from neuroplan.cli.output import add_output_arguments, progress_bar, results_folder
from neuroplan.cli.recorded import (
    add_reading_arguments,
    name_pairs,
    nwb_options,
    public_set,
    read_choices,
)
from neuroplan.errors import NeuroplanError, require_name

if TYPE_CHECKING:
    from neuroplan.recording import Recording
    from neuroplan.tasks.task import Task

_FILES = ("parameters.csv", "sessions.csv", "predictions.csv")
_SET_BY_THE_DATA = ("trials", "runs", "conditions", "record")


def add_arguments(parser: ArgumentParser) -> None:
    """The arguments of `neuroplan fit`."""
    add_model_arguments(parser)
    parser.epilog = "Here the default engine is rate, with noise, and the trials are those of the data."
    add = parser.add_argument
    add("behaviour", nargs="+", help="a public set's name, or tables of trials or NWB files, one a session")
    add_output_arguments(parser, "a new one under results/")
    add("--data", type=Path, metavar="DIR", help="the folder that holds the public set")
    add("--free", nargs="+", metavar="NAME[=LOW,HIGH]", help="the parameters to fit, such as gain=1,6 lapse")
    add("--choices-only", action="store_true", help="leave response times out")
    add("--simulations", type=int, metavar="N", help="trials to learn the likelihood from (default: 100000)")
    add("--workers", type=int, metavar="N", help="threads (default: one per core)")

    add = parser.add_argument_group("your own data").add_argument
    add("--by", metavar="COLUMN", help="fit each value of this column, such as subject, on its own")
    add("--column", action="append", default=[], metavar="OURS=YOURS", help="as in rt=Latency")
    add("--label", action="append", default=[], metavar="OURS=YOURS", help="as in left=1")
    add("--fill", action="append", default=[], metavar="COLUMN=VALUE", help="one that you lack: side_a=left")
    add_reading_arguments(add)


def run(args: Namespace) -> None:
    """Fit, and write the results under `--out`."""
    import pandas as pd

    from neuroplan.recording.files import write_table
    from neuroplan.stats.sessions import named_sessions
    from neuroplan.study.fitting.fit import DEFAULT_SIMULATIONS, fit
    from neuroplan.tasks.task import Task

    if getattr(args, "run.trials") is not None:
        raise NeuroplanError("fit takes its trials from the data; --simulations says how many it simulates")
    experiment, free = model_from_arguments(args), args.free and dict(map(_free, args.free))
    if not isinstance(task := experiment.task, Task):
        raise NeuroplanError(f"{args.model}: is a game, and fit takes the tasks of the planning circuit")
    out = results_folder(args, "fit", _FILES)
    sessions = named_sessions(experiment.sessions(_sessions(args, task)), "fit")
    options = {key: each for key, each in experiment.run_arguments.items() if key not in _SET_BY_THE_DATA}
    options |= {} if args.workers is None else {"workers": args.workers}
    simulations = DEFAULT_SIMULATIONS if args.simulations is None else args.simulations
    with progress_bar("Simulating", simulations) as advance:
        result = fit(
            task,
            sessions.values(),
            free=free,
            circuit=experiment.circuit_arguments,
            times=False if args.choices_only else None,
            simulations=simulations,
            progress=advance,
            **options,
        )
    predictions = {
        name: result.predict(each.trials.dropna(subset="choice"), name, seed=result.seed + number)
        for number, (name, each) in enumerate(sessions.items())
    }
    tables = (
        result.parameters,
        result.sessions.assign(seed=result.seed),
        pd.concat(predictions, names=["session", "trial"]),
    )
    for name, table in zip(_FILES, tables, strict=True):
        write_table(table, out / name, overwrite=args.overwrite)
    used, given = result.sessions["trials"].sum(), sum(len(each.trials) for each in sessions.values())
    fitted = "choices" if result.lapses_until is None else "choices and response times"
    print(f"{task.name}: the {fitted} of {used:,} of {given:,} trials, seed {result.seed}\n\n{result}\n")
    if result.parameters["at_limit"].any():
        print("An estimate at a limit may lie beyond it; --free NAME=LOW,HIGH sets the range.")
    print(f"Saved {', '.join(_FILES)} in {out}")


def _free(text: str) -> tuple[str, Any]:
    name, equals, limits = text.partition("=")
    try:
        return name, tuple(map(float, limits.split(","))) if equals else None
    except ValueError:
        raise NeuroplanError(f"--free {text}: expected NAME or NAME=LOW,HIGH") from None


def _sessions(args: Namespace, task: Task) -> list[Recording]:
    from dataclasses import replace

    from neuroplan.cli.behaviour import relabelled
    from neuroplan.recording import load
    from neuroplan.recording.readers.cells import tidy_name

    columns, labels = name_pairs("--column", args.column), name_pairs("--label", args.label)
    sessions = public_set(args.behaviour, args.data) or []
    for path in map(Path, [] if sessions else args.behaviour):
        if path.suffix.lower() == ".nwb":
            own = load(path, columns=columns, **nwb_options(args))
        else:
            own = read_choices(path, columns, args)
        sessions.append(replace(own, metadata={"session": path.stem}))

    parts = []
    for each in sessions:
        name, filled = each.metadata["session"], name_pairs("--fill", args.fill)
        for column in each.trials.columns.intersection(list(filled)):
            raise NeuroplanError(f"--fill: {name} has a column {column!r} of its own")
        whole = replace(each, trials=relabelled(each.trials.assign(**filled), task, labels))
        if args.by is None:
            parts.append(whole)
            continue
        by = args.by if args.by in whole.trials else tidy_name(args.by)
        require_name("column", by, whole.trials.columns, f"--by, {name}")
        if whole.trials[by].hasnans:
            raise NeuroplanError(f"--by, {name}: trial {whole.trials[by].isna().argmax()} has no {by}")
        for value in whole.trials[by].unique():
            part = whole.select(trials=whole.trials[by] == value)
            label = f"{name}/{value}" if len(sessions) > 1 else str(value)
            parts.append(replace(part, metadata={"session": label}))
    return parts
