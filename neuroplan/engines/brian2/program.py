"""A compiled Brian2 program in a temporary folder: build it once, and run it from any thread."""

import json
import os
import pickle
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroplan.errors import NeuroplanError

_WHAT_TO_INSTALL = (
    "install g++ and make (Debian or Ubuntu: `apt install build-essential`; macOS: `xcode-select --install`; "
    'Windows: the Microsoft C++ Build Tools), or use engine="spiking", which needs no compiler'
)
_LINES_SHOWN = 5


class Results(NamedTuple):
    variables: dict[str, NDArray[Any]]
    seconds: float
    """The processor time of the simulation, without the program's start and its files."""


class Program:
    def __init__(self, builder: str, order: Mapping[str, Any]) -> None:
        """Run the module `builder`, which reads `order` from its input."""
        _require_compiler()
        self._temporary = TemporaryDirectory(prefix="neuroplan-brian2-")
        self._folder = Path(self._temporary.name).resolve()
        search_path = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
        # Brian2's and the compiler's own temporary files go here too.
        environment = os.environ | {"PYTHONPATH": search_path, "TMPDIR": str(self._folder)}
        try:
            command = [sys.executable, "-m", builder]
            self._call(f"compile; {_WHAT_TO_INSTALL}", command, input=pickle.dumps(order), env=environment)
            self._variables = json.loads((self._folder / "variables.json").read_text())
        except BaseException:
            self.close()
            raise

    def run(self, given: Mapping[str, ArrayLike], wanted: Iterable[str]) -> Results:
        """Set variables, named as `group.variable`, run, and read others."""
        with TemporaryDirectory(prefix="run", dir=self._folder) as name:
            folder = Path(name)
            arguments = ["--results_dir", f"{folder.name}/"]
            for variable, values in given.items():
                if np.size(values):
                    (folder / variable).write_bytes(
                        np.asarray(values, self._variables[variable][1]).tobytes()
                    )
                    arguments.append(f"{variable}={folder.name}/{variable}")
            self._call("run", [str(self._folder / "main"), *arguments])
            files = {variable: self._variables[variable] for variable in wanted}
            return Results(
                {variable: np.fromfile(folder / file, dtype) for variable, (file, dtype) in files.items()},
                float((folder / "last_run_info.txt").read_text().split()[0]),
            )

    def _call(self, purpose: str, command: list[str], **options: Any) -> None:
        done = subprocess.run(command, cwd=self._folder, capture_output=True, check=False, **options)
        if done.returncode:
            lines = (done.stdout + done.stderr).decode(errors="replace").strip().splitlines()[-_LINES_SHOWN:]
            raise NeuroplanError(
                "\n  ".join(
                    [f"the brian2 engine failed to {purpose} (exit status {done.returncode})", *lines]
                )
            )

    def close(self) -> None:
        self._temporary.cleanup()


def _require_compiler() -> None:
    """On Windows, Brian2 finds Microsoft's compiler for itself."""
    if os.name != "nt":
        for tool in (shlex.split(os.environ.get("CXX") or "g++")[0], "make"):
            if shutil.which(tool) is None:
                raise NeuroplanError(
                    f"the brian2 engine compiles C++, and cannot find {tool}; {_WHAT_TO_INSTALL}"
                )
