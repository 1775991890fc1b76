"""The `neuroplan` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from neuroplan._version import __version__
from neuroplan.cli.spelling import respelt
from neuroplan.errors import NeuroplanError

COMMANDS = {
    "run": "simulate a task, and save the recording and an overview figure",
    "compare": "hold simulated cells against recorded ones",
    "sweep": "run a grid of parameters, on all cores or on a cluster",
    "fit": "fit circuit parameters to choices and response times",
    "export": "write a circuit as a Brian2 script that runs without neuroplan",
    "data": "list or download the public recordings",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else list(argv)
    if argv is None:
        # A cluster ends a job with SIGTERM, which should tidy up as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # Python would spend most of a second at its exit on searching the libraries' objects for garbage.
        atexit.register(gc.freeze)
    parser = argparse.ArgumentParser(
        prog="neuroplan",
        description="Simulate how the brain plans.",
        epilog="Start with: neuroplan run t-maze",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=f"neuroplan {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if arguments[:1] == [name]:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args.run(args)
    except (NeuroplanError, OSError) as error:
        print(f"neuroplan: error: {respelt(str(error), args)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("neuroplan: interrupted", file=sys.stderr)
        return 130
    return 0
