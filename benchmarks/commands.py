"""The command line, from the start of the process to its end."""

import os
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Result, timed

_COMMAND = Path(sysconfig.get_path("scripts"), "neuroplan")


def commands(quick: bool) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        # An installed package has its bytecode, whether or not this environment writes any.
        environment = os.environ | {
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": f"{folder}/bytecode",
        }

        def call(line: str, at_most: float | None = None, repeats: int = 1, note: str = "") -> Result:
            def work() -> None:
                command = [_COMMAND, *line.split()]
                done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
                if done.returncode:
                    raise RuntimeError(f"neuroplan {line}: {done.stderr}")

            return Result(f"neuroplan {line}", timed(work, repeats)[0], "s", at_most=at_most, note=note)

        call("run t-maze --trials 2")
        yield call("--help", 0.3, repeats=9)
        environment |= {"NUMBA_CACHE_DIR": f"{folder}/numba", "MPLCONFIGDIR": f"{folder}/matplotlib"}
        yield call("run t-maze", 20, note="the first run: no compiled kernel, no font cache")
        yield call("run t-maze", 5, note="a later run")
        yield call("export t-maze --out t-maze.py")
        yield call("run juice-choice --trials 180 --seed 1 --out model")
        yield call("run juice-choice --trials 180 --seed 2 --out cells")
        yield call("compare model cells/recording.nwb --region OFC --out compared")
        if not quick:
            yield call("run t-maze --trials 1000")
            yield call("run two-step --trials 100")
            yield call("run two-lever --engine brian2 --trials 10", note="mostly compiling C++")
            yield call("sweep t-maze --trials 20 --vary circuit.gain=1,2,3,4,6,9")
