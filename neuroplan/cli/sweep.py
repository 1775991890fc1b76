"""Run a grid of parameters."""

import argparse
from itertools import product
from pathlib import Path

from neuroplan.cli.model import (
    add_model_arguments,
    by_path,
    changes,
    model_from_arguments,
    parse_assignment,
    spelt,
)
from neuroplan.cli.output import add_output_arguments, claimed, progress_bar
from neuroplan.errors import NeuroplanError, located


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--vary",
        action="append",
        default=[],
        metavar="KEY=VALUES",
        help="such as circuit.gain=1,3,9; adds to the model file's [sweep] section",
    )
    add_output_arguments(parser, "results/NAME-sweep; a rerun resumes")
    parser.add_argument(
        "--measure", choices=("summary", "trials"), default="summary", help="a row per point or per trial"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="points at once (default: one per core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask scheduler's cluster")


def run(args: argparse.Namespace) -> None:
    from neuroplan.study.paths import covers
    from neuroplan.study.sweeping.grid import Grid
    from neuroplan.study.sweeping.sweep import sweep

    experiment = model_from_arguments(args)
    folder = args.out or Path("results", f"{Path(args.model).stem}-sweep")
    with located(args.model):
        grid = Grid(experiment.grid | by_path([parse_assignment(each, many=True) for each in args.vary]))
        for fixed, varied in product(changes(args), grid.axes):
            if covers(varied, fixed):
                raise NeuroplanError(
                    f"{spelt(fixed)} would change nothing, as the sweep varies {varied}; use --vary {varied}=…"
                )
    # The grid's conditions may hide what a flag has set.
    model_from_arguments(args, {path: value for path, value in grid[0].items() if covers("run", path)})
    options = {name: getattr(args, name) for name in ("measure", "overwrite", "workers", "scheduler")}
    with claimed(folder), located(args.model), progress_bar("Sweeping", grid.size) as advance:
        table = sweep(experiment, grid.axes, out=folder, progress=advance, **options)
    print(table.to_string(index=False, max_rows=30, float_format="{:.4g}".format))
    print(f"Saved sweep.csv in {folder}")
