"""Simulate a built-in task or a model file."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from neuroplan.cli.model import add_model_arguments, model_from_arguments
from neuroplan.cli.output import FIGURE_FORMATS, add_output_arguments, progress_bar, results
from neuroplan.errors import located

if TYPE_CHECKING:
    import pandas as pd

    from neuroplan.protocol.runner import Cost
    from neuroplan.recording.recording import Recording

_MOST_CHOICES_SHOWN = 8
_COSTLY_SECONDS, _COSTLY_BYTES = 30, 1e9
# What Python and the libraries take, beside the run itself.
_LIBRARY_BYTES = 0.45e9
_TIME_UNITS = {"hours": 3600, "minutes": 60, "seconds": 1}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add_output_arguments(parser, "a new one under results/")
    parser.add_argument("--figure", choices=FIGURE_FORMATS, default="png", help="the overview's format")
    parser.add_argument("--workers", type=int, metavar="N", help="threads (default: one per core)")


def run(args: argparse.Namespace) -> None:
    from dataclasses import replace

    from neuroplan import plots
    from neuroplan.protocol.simulate import simulate
    from neuroplan.recording.files import write_table

    experiment = model_from_arguments(args)
    arguments = experiment.run_arguments | ({} if args.workers is None else {"workers": args.workers})
    total = experiment.get("run.trials") * experiment.get("run.runs")
    figures = [f"overview.{suffix}" for suffix in FIGURE_FORMATS]
    with results(args, Path(args.model).stem, ["recording.nwb", "trials.csv", *figures]) as out:
        with located(args.model), progress_bar("Simulating", total) as advance:
            circuit = experiment.build()
            recording = simulate(circuit, **arguments, progress=advance, forecast=_announce)
        # With its model, `neuroplan compare` can run the same circuit on an animal's trials.
        recording = replace(recording, metadata={**recording.metadata, "model": experiment.settings()})
        print(f"{experiment.task.name}: {circuit}")
        print(_summary(recording))
        recording.save(out.draft / "recording.nwb")
        write_table(recording.trials, out.draft / "trials.csv")
        plots.save_figure(plots.overview(recording), out.draft / f"overview.{args.figure}")
    print(f"Saved recording.nwb, trials.csv, overview.{args.figure} in {out.folder}")


def _announce(cost: Cost) -> None:
    """Before a costly run, say what it will cost."""
    if cost.seconds > _COSTLY_SECONDS or max(cost.memory, cost.recording) > _COSTLY_BYTES:
        unit, length = next(
            (name, each) for name, each in _TIME_UNITS.items() if each == 1 or cost.seconds > 2 * each
        )
        memory = (cost.memory + _LIBRARY_BYTES) / 1e9
        print(
            f"This will take roughly {cost.seconds / length:.0f} {unit} and {memory:.1f} GB of memory, "
            f"and record {cost.recording / 1e9:.1f} GB. To spend less, use fewer --trials or --set run.record=0.",
            flush=True,
        )


def _summary(recording: Recording) -> str:
    from neuroplan.paradigms.outcomes import choice_column, interventions_of

    protocol, trials = recording.metadata["protocol"], recording.trials
    lines = [f"{len(trials):,} trials on the {protocol['engine']} engine, seed {recording.metadata['seed']}"]
    if len(recording.units):
        lines[0] += f"; {len(recording.spike_times):,} spikes from {len(recording.units):,} recorded neurons"
    if choice_column(trials) not in trials or protocol.get("threshold", 0) is None:
        return "\n".join([*lines, "The circuit took no action."])
    groups = {"": trials}
    for each in interventions_of(recording):
        name, acted = each["column"], trials[each["column"]]
        lines.append(f"{name} acted on {acted.sum():,} of them")
        # Where it waits for what happens, its trials differ from the others for that reason alone.
        if 0 < acted.sum() < len(trials) and not each["when"]:
            groups.pop("", None)
            groups |= {f"With {name}:\n": trials[acted], f"Without {name}:\n": trials[~acted]}
    return "\n".join([*lines, "", *(title + _choices(each) for title, each in groups.items())])


def _choices(trials: pd.DataFrame) -> str:
    from neuroplan.paradigms.outcomes import choice_table

    table, formats = choice_table(trials), {"share": "{:.1%}".format, "mean_rt": "{:.3f} s".format}
    text = table.head(_MOST_CHOICES_SHOWN).to_string(formatters=formats, na_rep="-", index=False) + "\n"
    more = len(table) - _MOST_CHOICES_SHOWN
    return text + f"… and {more} more in trials.csv\n" * (more > 0)
