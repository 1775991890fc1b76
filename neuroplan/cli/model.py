"""The arguments that name a model and change it, shared by the commands that run one."""

import argparse
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

from neuroplan.errors import NeuroplanError

if TYPE_CHECKING:
    from neuroplan.study.experiment import Experiment

SHORTCUTS: dict[str, tuple[type, str]] = {
    "run.trials": (int, "how many trials (default 100)"),
    "run.seed": (int, "the same seed gives the same spikes"),
    "run.engine": (str, "spiking (default), network, rate, messages, brian2 or brian2-network"),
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
    for path, (kind, text) in SHORTCUTS.items():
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
        if many:
            return key.strip(), [parse_assignment(f"{key}={each}")[1] for each in value.split(",")]
        return key.strip(), value.strip()


def changes(args: argparse.Namespace) -> dict[str, Any]:
    """The values that the flags give, by path."""
    given = [(path, value) for path in SHORTCUTS if (value := getattr(args, path)) is not None]
    return by_path([*given, *map(parse_assignment, args.set)])


def spelt(path: str) -> str:
    """The flag that sets a path."""
    return f"--{path.split('.')[1]}" if path in SHORTCUTS else f"--set {path}"


def by_path(assignments: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """The assignments, if none undoes another."""
    from neuroplan.study.paths import covers

    for (earlier, _), (later, _) in combinations(assignments, 2):
        if covers(later, earlier):
            raise NeuroplanError(
                f"{earlier} is given twice" if earlier == later else f"{later} would undo {earlier}"
            )
    return dict(assignments)


def model_from_arguments(args: argparse.Namespace, more: Mapping[str, Any] = {}) -> Experiment:
    """The experiment that the arguments name, with their changes and any `more`."""
    from neuroplan.study.experiment import Experiment

    return Experiment.load(args.model, changes(args) | dict(more))
