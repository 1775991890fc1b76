"""`neuroplan fit`: a circuit's parameters from a table of choices and response times."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroplan.cli.model import add_model_arguments, model_from_arguments
from neuroplan.cli.output import FIGURE_FORMATS, add_output_arguments, progress_bar, results
from neuroplan.cli.recorded import (
    add_reading_arguments,
    name_pairs,
    nwb_options,
    public_set,
    read_choices,
    refuse_flags,
)
from neuroplan.errors import NeuroplanError, require_name

if TYPE_CHECKING:
    import pandas as pd

    from neuroplan.recording import Recording
    from neuroplan.study.fitting.result import Fit
    from neuroplan.tasks.task import Task

_OWN = (
    "parameters.csv",
    "sessions.csv",
    "predictions.csv",
    "summaries.csv",
    "rivals.csv",
    "figures",
    "models",
)
_MOST_FIGURES = 12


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
    add("--simulations", type=int, metavar="N", help="trials on which to calibrate the likelihood")
    add(
        "--pooled",
        nargs="?",
        const=True,
        default=False,
        metavar="BY",
        help="one fit for all sessions, or for each subject, say",
    )
    add(
        "--rivals",
        nargs="*",
        metavar="NAME",
        help="compare with standard models on held-out trials (default: all)",
    )
    add("--figure", default="png", choices=FIGURE_FORMATS, help="of the figures (default: png)")
    add("--workers", type=int, metavar="N", help="cores (default: all)")

    add = parser.add_argument_group("your own data").add_argument
    add("--by", metavar="COLUMN", help="fit each value of this column, such as subject, on its own")
    add("--column", action="append", default=[], metavar="OURS=YOURS", help="as in rt=Latency")
    add("--label", action="append", default=[], metavar="OURS=YOURS", help="as in left=1")
    add("--fill", action="append", default=[], metavar="COLUMN=VALUE", help="one that you lack: side_a=left")
    add_reading_arguments(add)


def run(args: Namespace) -> None:
    """Fit, and write the results under `--out`."""
    from neuroplan.study.fitting.fit import fit

    if getattr(args, "run.trials") is not None:
        raise NeuroplanError("fit takes its trials from the data; --simulations says how many it simulates")
    experiment, free = model_from_arguments(args), args.free and dict(map(_free, args.free))
    with results(args, "fit", own=_OWN) as out:
        sessions = _sessions(args, experiment.task)
        with _progress("Fitting") as advance:
            result = fit(
                experiment,
                sessions,
                free=free,
                pooled=args.pooled,
                times=False if args.choices_only else None,
                simulations=args.simulations,
                seed=experiment.get("run.seed"),
                workers=args.workers,
                progress=advance,
            )
        scores = None
        if args.rivals is not None:
            with _progress("Fitting rivals") as advance:
                scores = result.rivals(args.rivals or None, progress=advance)
        _write(result, scores, out.draft, args.figure)

    used, given = result.sessions["trials"].sum(), sum(len(each.trials) for each in sessions)
    fitted = "choices" if result.lapses_until is None else "choices and response times"
    print(
        f"{experiment.task.name}: the {fitted} of {used:,} of {given:,} trials, seed {result.seed}\n\n{result}\n"
    )
    if result.parameters["at_limit"].any():
        print("An estimate at a limit may lie beyond it; --free NAME=LOW,HIGH sets the range.")
    if not result.parameters["converged"].all():
        print("Intervals that have not converged are rough; free fewer parameters, or pool sessions.")
    if scores is not None:
        print(f"Held-out choices, in nats a trial:\n{scores.to_string(float_format='{:.4f}'.format)}\n")
    print(f"Saved the tables, figures and models in {out.folder}")


@contextmanager
def _progress(label: str) -> Iterator[Callable[[float], None]]:
    with progress_bar(label, 100) as advance:
        yield lambda share: advance(100 * share)  # type: ignore[arg-type]


def _write(result: Fit, scores: pd.DataFrame | None, folder: Path, kind: str) -> None:
    import pandas as pd

    from neuroplan import plots
    from neuroplan.recording.files import write_table

    pools = result.parameters["session"].unique().tolist()
    files = [f"{number + 1}-" + re.sub(r"[^\w.-]+", "_", name)[:60] for number, name in enumerate(pools)]
    predictions, summaries = {}, {}
    for each in ("figures", "models"):
        (folder / each).mkdir()
    with progress_bar("Running the fitted circuits", len(pools)) as advance:
        for number, (pool, file) in enumerate(zip(pools, files, strict=True)):
            result.save(folder / "models" / f"{file}.toml", pool)
            name, trials = next(iter(result.trials(pool).items()))
            predictions[name] = result.predict(
                trials.dropna(subset="choice"), pool, seed=result.seed + number
            )
            if number < _MOST_FIGURES:
                summaries[pool] = result.summaries(pool)
                plots.save_figure(
                    plots.fit_overview(result, pool, summaries[pool]), folder / "figures" / f"{file}.{kind}"
                )
            advance(1)
    write_table(result.parameters, folder / "parameters.csv")
    write_table(result.sessions.assign(seed=result.seed), folder / "sessions.csv")
    write_table(pd.concat(predictions, names=["session", "trial"]), folder / "predictions.csv")
    write_table(pd.concat(summaries, names=["session"]), folder / "summaries.csv")
    if scores is not None:
        write_table(scores, folder / "rivals.csv")
        figure = plots.new_figure(4.5, 2.5)
        plots.rivals(figure.subplots(), scores)
        plots.save_figure(figure, folder / "figures" / f"rivals.{kind}")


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
    if sessions:
        refuse_flags(
            args,
            "a public set",
            "column",
            "time_unit",
            "names",
            "part",
            "text",
            "missing",
            "decimal",
            "encoding",
        )
    for path in map(Path, [] if sessions else args.behaviour):
        if path.suffix.lower() == ".nwb":
            own = load(path, columns=columns, **nwb_options(args))
        else:
            own = read_choices(path, columns, args)
        sessions.append(replace(own, metadata={**own.metadata, "session": path.stem}))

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
            parts.append(replace(part, metadata={**part.metadata, "session": label}))
    return parts
