"""The arguments that name a model and change it, shared by the commands that run one."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neuroplan.errors import NeuroplanError, require_name

if TYPE_CHECKING:
    from neuroplan.study.experiment import Experiment

_SHORTCUTS: dict[str, tuple[type, str]] = {
    "run.trials": (int, "how many trials (default 100)"),
    "run.seed": (int, "the same seed gives the same spikes"),
    "run.engine": (str, "spiking (default), brian2, rate or messages"),
    "run.duration": (float, "the most seconds for each decision"),
    "run.deadline": (float, "seconds after which the leading action is forced"),
    "circuit.arithmetic": (str, "multiplicative (default), log-dendrite or sum-of-logs"),
    "circuit.rule": (str, "posterior or local (default: chosen for the task)"),
    "circuit.neurons": (int, "neurons in each pool (default 100)"),
    "circuit.gain": (float, "the gain of policy updating (default 3)"),
    "circuit.preset": (str, "cortex: neurons that fire like recorded ones"),
}


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="TASK_OR_FILE", help="a built-in task, such as t-maze, or a TOML model file"
    )
    group = parser.add_argument_group("changes to the model")
    for path, (kind, text) in _SHORTCUTS.items():
        name = path.split(".")[1]
        group.add_argument(f"--{name}", dest=path, type=kind, metavar=name.upper(), help=text)
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="any key of a model file, such as task.rewards.cheese=0",
    )


def parse_assignment(text: str, many: bool = False) -> tuple[str, Any]:
    """KEY=VALUE, or KEY=VALUE,VALUE,… if `many`. Values are TOML, but words need no quotes."""
    import tomllib

    key, equals, value = text.partition("=")
    if not equals or not key.strip() or not value.strip():
        raise NeuroplanError(f"{text!r} must have the form KEY=VALUE")
    try:
        return key.strip(), tomllib.loads(f"value = [{value}]" if many else f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), [
            parse_assignment(f"{key}={each}")[1] for each in value.split(",")
        ] if many else value.strip()


def model_data(args: argparse.Namespace) -> dict[str, Any]:
    """The model as a file would hold it, with the command line's changes."""
    from neuroplan.study.experiment import with_value
    from neuroplan.study.model_file import read_model
    from neuroplan.tasks.registry import BUILT_IN

    path = Path(args.model)
    if args.model not in BUILT_IN and (path.suffix or path.exists()):
        data = read_model(path)
    else:
        require_name("task", args.model, BUILT_IN)
        data = {"task": {"builtin": args.model}}
    shortcuts = {key: value for key in _SHORTCUTS if (value := getattr(args, key)) is not None}
    for key, value in (shortcuts | dict(map(parse_assignment, args.set))).items():
        data = with_value(data, key, value)
    return data


def model_from_arguments(args: argparse.Namespace, data: dict[str, Any] | None = None) -> "Experiment":
    """The checked model. Pass `data` if you already have it from `model_data`."""
    from neuroplan.study.checking import located
    from neuroplan.study.model_file import experiment_from

    data = model_data(args) if data is None else data
    with located(args.model):
        return experiment_from(data, Path(args.model).stem)
