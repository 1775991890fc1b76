"""Write a circuit as a Brian2 script that runs without neuroplan."""

import argparse
from pathlib import Path

from neuroplan.cli.model import add_model_arguments, model_from_arguments
from neuroplan.cli.output import require_free
from neuroplan.errors import located


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="SCRIPT.py", help="the script to write")
    parser.add_argument("--overwrite", action="store_true", help="replace a script that is already there")
    parser.add_argument(
        "--trial", type=int, default=0, metavar="N", help="which trial of the run (default 0)"
    )


def run(args: argparse.Namespace) -> None:
    from neuroplan.protocol.exporting import export

    require_free([args.out], args.overwrite)
    experiment = model_from_arguments(args)
    with located(args.model):
        circuit = experiment.build()
        export(circuit, args.out, trial=args.trial, overwrite=args.overwrite, **experiment.run_arguments)
    print(f"Saved {circuit} in {args.out}; run it with Python and Brian2")
