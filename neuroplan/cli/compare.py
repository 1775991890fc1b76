"""`neuroplan compare`: hold a simulation against recorded cells, and write tables, figures and a report."""

import csv
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroplan.cli.output import FIGURE_FORMATS, add_output_arguments, progress_bar, results
from neuroplan.cli.recorded import (
    add_activity_arguments,
    name_pairs,
    nwb_files,
    recorded_activity,
    refuse_flags,
)
from neuroplan.errors import NeuroplanError, require_columns

if TYPE_CHECKING:
    import pandas as pd

    from neuroplan.recording import Recording


def add_arguments(parser: ArgumentParser) -> None:
    """The arguments of `neuroplan compare`."""
    add = parser.add_argument
    add(
        "model",
        type=Path,
        help="a model file, a built-in task, a fit's folder, a run's folder or NWB file, or a folder of replays",
    )
    add("recorded", nargs="+", help="a public set's name, NWB files, a Phy folder, or a table of trials")
    add_output_arguments(parser, "a new one under results/")
    add("--data", type=Path, metavar="DIR", help="the folder that holds the public set")
    add("--figure", default="png", choices=FIGURE_FORMATS, help="of the figures (default: png)")
    add(
        "--replay",
        metavar="TASK_OR_FILE",
        help="the model to replay on the recorded trials (default: the run's)",
    )
    add("--no-replay", action="store_true", help="score the run itself, on the trial types that it shares")
    add("--seed", type=int, default=0, help="for the splits and the bootstrap (default: 0)")

    add = parser.add_argument_group("your own data").add_argument
    add_activity_arguments(add)
    add("--label", action="append", default=[], metavar="OURS=YOURS", help="as in left=L")

    add = parser.add_argument_group("design (by default, that of the task)").add_argument
    add("--paradigm", metavar="NAME", help="the kind of experiment, if the data do not say")
    add(
        "--region",
        action="append",
        metavar="NAME[=SIMULATED]",
        help="one to compare, with the circuit's name for it",
    )
    add("--event", help="what the trials are aligned to")
    add("--window", type=float, nargs=2, metavar=("START", "STOP"), help="seconds around the event")
    add("--response", type=float, nargs=2, metavar=("START", "STOP"), help="the part for rates and classes")
    add("--bin", type=float, metavar="SECONDS", help="the width of a bin")
    add("--types", nargs="+", metavar="COLUMN", help="the trial columns that make a trial type")
    add("--variables", nargs="+", metavar="COLUMN", help="the trial columns that cells may encode")
    add("--rival", action="append", default=[], metavar="NAME=COLUMN,…", help="one more model to score")
    add("--cells", metavar="COLUMN=VALUE,…", help="score only these units, as in author_sign=1,-1")
    add("--split", default="auto", choices=("auto", "random", "stretches"), help="how trials are divided")
    add(
        "--folds",
        type=int,
        default=5,
        metavar="N",
        help="each Nth of the trials is predicted from the rest (default: 5)",
    )
    add(
        "--mapping",
        action="store_true",
        help="also score each of the circuit's regions alone, and all but each",
    )
    add(
        "--transfer", metavar="COLUMN=VALUE,…", help="keep these trials back, and also score the fits on them"
    )


def run(args: Namespace) -> None:
    """Compare, and write the results under `--out`."""
    from neuroplan.plots.report import figure_name, save_report
    from neuroplan.study.comparison.compare import compare

    rivals = {name: columns.split(",") for name, columns in name_pairs("--rival", args.rival).items()}
    earlier = product(
        map(figure_name, _regions_in(args.out or Path("results", "comparison"))), FIGURE_FORMATS
    )
    with results(args, "comparison", ["report.html", "tables", *map(".".join, earlier)]) as out:
        model = _model(args)
        recorded = _in_the_tasks_words(recorded_activity(args.recorded, args), model[-1], args)
        fitted, others = _held_back(recorded, args.transfer) if args.transfer else (recorded, None)
        with progress_bar("Replaying", sum(len(each.trials) for each in recorded)) as advance:
            result = compare(
                model,
                fitted,
                paradigm=args.paradigm,
                region=_region(args),
                event=args.event,
                window=args.window and tuple(args.window),
                bin=args.bin,
                phases=args.response and {"response": tuple(args.response)},
                types=args.types,
                variables=args.variables,
                rivals=rivals,
                units=args.cells and _cells(recorded, args.cells),
                split=args.split,
                folds=args.folds,
                mapping=args.mapping,
                transfer=others,
                seed=args.seed,
                progress=advance,
            )
        save_report(result, out.draft / "report.html", figures=args.figure)
        result.save(out.draft / "tables")
    print(f"{result}\n\nReport: {out.folder / 'report.html'}")


def _held_back(recorded: Sequence[Recording], choice: str) -> tuple[list[Recording], list[Recording]]:
    """The sessions without the trials that `--transfer` names, and with only those."""
    masks = [_matching(each.trials, "--transfer", choice) for each in recorded]
    if not any(mask.any() for mask in masks):
        raise NeuroplanError(f"--transfer: no trial has {choice}")
    if all(mask.all() for mask in masks):
        raise NeuroplanError(f"--transfer: every trial has {choice}, which leaves none to fit")
    pairs = list(zip(recorded, masks, strict=True))
    return (
        [each.select(trials=~mask) for each, mask in pairs if not mask.all()],
        [each.select(trials=mask) for each, mask in pairs if mask.any()],
    )


def _matching(table: pd.DataFrame, option: str, choice: str) -> pd.Series:
    import pandas as pd

    ((column, values),) = name_pairs(option, [choice]).items()
    require_columns(table, [column], option)
    wanted = values.split(",")
    if pd.api.types.is_any_real_numeric_dtype(table[column]):
        return table[column].isin(pd.to_numeric(pd.Series(wanted), errors="coerce").dropna())
    return table[column].astype(str).str.casefold().isin([each.casefold() for each in wanted])


def _regions_in(out: Path) -> set[str]:
    """Those of an earlier comparison in this folder. Any other figure there is the user's."""
    path = out / "tables" / "scores.csv"
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path.is_file() else []
    return {row.get("region", "") for row in csv.DictReader(lines)}


def _model(args: Namespace) -> list[Any]:
    """What to replay, and any run whose own units and choices are to be described."""
    from neuroplan import load
    from neuroplan.study.experiment import Experiment

    fitted = sorted(args.model.glob("models/*.toml"))
    if len(fitted) > 1:
        raise NeuroplanError(
            f"{args.model}: holds {len(fitted)} fitted models; name one, such as {fitted[0]}"
        )
    if fitted or (not args.model.is_dir() and args.model.suffix.lower() != ".nwb"):
        if args.replay or args.no_replay:
            raise NeuroplanError(f"{args.model}: is always replayed; --replay and --no-replay are for a run")
        return [Experiment.load(fitted[0] if fitted else args.model)]
    if not (files := nwb_files(args.model)):
        raise NeuroplanError(f"{args.model}: holds no recording.nwb; `neuroplan run` writes one")
    runs = [load(file) for file in files]
    if args.replay and args.no_replay:
        raise NeuroplanError("give --replay or --no-replay, not both")
    if args.replay:
        return [*runs, Experiment.load(args.replay)]
    metadata = runs[0].metadata
    if args.no_replay or metadata.get("replayed") or "model" not in metadata:
        return runs
    return [*runs, Experiment.from_settings(metadata["model"])]


def _in_the_tasks_words(recorded: Sequence[Recording], model: Any, args: Namespace) -> list[Recording]:
    """With the names that the replayed task gives to its actions and states, as `fit` reads them."""
    from neuroplan.cli.behaviour import relabelled
    from neuroplan.tasks.worlds import sets_the_pace

    if (task := getattr(model, "task", None)) is None or sets_the_pace(task):
        refuse_flags(args, "a model that is not replayed on a task's choices", "label")
        return list(recorded)
    labels = name_pairs("--label", args.label)
    return [replace(each, trials=relabelled(each.trials, task, labels)) for each in recorded]


def _region(args: Namespace) -> str | dict[str, str] | None:
    given = args.region or []
    if len(given) == 1 and "=" not in given[0]:
        return str(given[0])
    return name_pairs("--region", [each if "=" in each else f"{each}={each}" for each in given]) or None


def _cells(recorded: Sequence[Recording], choice: str) -> list[str]:
    from neuroplan.stats.sessions import sessions_with_units, unit_table

    sessions = sessions_with_units(recorded, "recorded")
    wanted = [match for each in sessions.values() for match in _matching(each.units, "--cells", choice)]
    if not any(wanted):
        raise NeuroplanError(f"--cells: no unit has {choice.replace('=', ' ', 1)}")
    return list(unit_table(sessions).index[wanted])
