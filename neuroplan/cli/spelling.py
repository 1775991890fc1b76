"""The library's messages give advice in Python. Here it is put as the command line takes it."""

import re
from argparse import Namespace

_KEYWORD = re.compile(r"""(?<=[ (`])([a-z_]+)=(None|True|False|-?[\d.]*\d|'[^']*'|"[^"]*")(?![\w=])""")


def respelt(message: str, args: Namespace) -> str:
    """Turn `neurons=400` into `--neurons 400`, and `strict=False` into `--set run.strict=false`."""
    flags = {name.rpartition(".")[2] for name in vars(args)}

    def as_flag(match: re.Match[str]) -> str:
        name, value = match[1], match[2].lower() if match[2].isalpha() else match[2]
        if name in flags:
            return f"--{name.replace('_', '-')}" + ("" if value == "true" else f" {value}")
        path = _paths().get(name) if hasattr(args, "set") else None
        return f"--set {path}={value}" if path else match[0]

    return _KEYWORD.sub(as_flag, message).replace("ask to overwrite it", "add --overwrite")


def _paths() -> dict[str, str]:
    from neuroplan.models.defaults import BUILDERS
    from neuroplan.study.checking import parameters
    from neuroplan.study.sections import run_types, task_types
    from neuroplan.tasks.task import Task

    names = {
        "task": list(task_types(Task)),
        "circuit": [name for builder in BUILDERS.values() for name in parameters(builder)],
        "run": list(run_types()),
    }
    return {name: f"{section}.{name}" for section in names for name in names[section]}
