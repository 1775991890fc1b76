"""Run a grid of parameters."""

import argparse
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroplan.cli.model import add_model_arguments, model_data, parse_assignment
from neuroplan.cli.output import add_output_arguments, progress_bar

if TYPE_CHECKING:
    from neuroplan.study.experiment import Experiment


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
    parser.add_argument("--workers", type=int, metavar="N", help="local processes (default: one per core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask scheduler's cluster")


def run(args: argparse.Namespace) -> None:
    from neuroplan.study.checking import converted, located
    from neuroplan.study.experiment import with_value
    from neuroplan.study.model_file import experiment_from
    from neuroplan.study.sweep import run_grid

    data, name = model_data(args), Path(args.model).stem

    def experiment_at(point: dict[str, Any]) -> "Experiment":
        changed = data
        for path, value in point.items():
            changed = with_value(changed, path, value)
        return experiment_from(changed, name)

    folder = args.out or Path("results", f"{name}-sweep")
    with located(args.model):
        grid = _by_path(converted(data.get("sweep", {}), dict[str, Any], "sweep"))
        grid |= dict(parse_assignment(each, many=True) for each in args.vary)
        grid = converted(grid, dict[str, list[Any]], "sweep")
        with progress_bar("Sweeping", prod(map(len, grid.values()))) as advance:
            table = run_grid(
                experiment_at,
                grid,
                args.measure,
                folder,
                args.overwrite,
                args.workers,
                args.scheduler,
                advance,
            )
    print(table.to_string(index=False, max_rows=30, float_format="{:.4g}".format))
    print(f"Saved sweep.csv in {folder}")


def _by_path(section: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads an unquoted dotted key as nested tables; join those up again."""
    flat: dict[str, Any] = {}
    for key, value in section.items():
        flat |= _by_path(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
