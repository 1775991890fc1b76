"""Run a grid of experiments on many cores or machines, keeping each point as it finishes."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from itertools import product
from math import prod
from os import PathLike
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from neuroplan._version import __version__
from neuroplan.circuit.interventions import Intervention
from neuroplan.errors import NeuroplanError, require_count, require_name
from neuroplan.protocol.runner import usable_cores
from neuroplan.protocol.settings import Record
from neuroplan.recording.files import atomic_path, reading, write_table
from neuroplan.recording.recording import Recording
from neuroplan.study.experiment import Experiment
from neuroplan.tasks.game import Game
from neuroplan.tasks.task import Task

MOST_POINTS = 100_000
_ATTEMPTS = 3
Grid = Mapping[str, Sequence[Any]]
Measure = Callable[[Recording], pd.DataFrame | Mapping[str, Any]]


def summary(recording: Recording) -> dict[str, Any]:
    """The share of trials that began with each action or stayed undecided, and mean times and rewards."""
    trials = recording.trials.reindex(columns=["choice", "rt", "reward"])
    shares = {
        f"p_{action}": (trials.choice == action).mean() for action in recording.metadata["task"]["actions"]
    }
    means = {"rt_mean": trials.rt.mean(), "rt_sd": trials.rt.std(), "reward_mean": trials.reward.mean()}
    return {"trials": len(trials), **shares, "undecided": trials.choice.isna().mean(), **means}


def every_trial(recording: Recording) -> pd.DataFrame:
    return recording.trials.reset_index()


MEASURES: dict[str, Measure] = {"summary": summary, "trials": every_trial}


def sweep(
    task: Task | Game | Callable[..., Task | Game],
    grid: Grid,
    *,
    circuit: Mapping[str, Any] | None = None,
    interventions: Intervention | Sequence[Intervention] = (),
    measure: str | Measure = "summary",
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], Any] | None = None,
    **run: Any,
) -> pd.DataFrame:
    """Simulate every combination of the grid's values, and return one tidy table.

    Args:
        task: a task, or a function that makes one.
        grid: values by path: "task.rewards.cheese", "circuit.gain", "run.deadline", "interventions.0.strength".
        circuit: fixed arguments of the circuit's builder. Any other keyword goes to `simulate`.
        measure: "summary" for a row per point, "trials" for a row per trial, or a function from a recording
            to a table or to a mapping.
        out: a folder that keeps each finished point, and in the end sweep.csv. A rerun resumes.
        workers: local processes; by default one per core.
        scheduler: the address of a Dask scheduler, to use its cluster instead.
    """
    listed = [interventions] if isinstance(interventions, Intervention) else interventions
    base = Experiment(task, {}, circuit or {}, run, listed)
    return run_grid(base.changed, grid, measure, out, overwrite, workers, scheduler, progress)


def run_grid(
    experiment_at: Callable[[dict[str, Any]], Experiment],
    grid: Grid,
    measure: str | Measure,
    out: str | PathLike[str] | None,
    overwrite: bool,
    workers: int | None,
    scheduler: str | None,
    progress: Callable[[int], Any] | None,
) -> pd.DataFrame:
    if isinstance(measure, str):
        require_name("measure", measure, MEASURES)
        measure = MEASURES[measure]
    workers = usable_cores() if workers is None else require_count("workers", workers, most=1024)
    points = _points(grid)
    experiments = [experiment_at(point) for point in points]
    for experiment in experiments:
        experiment.check_names()
    keys = [_fingerprint(experiment, measure) for experiment in experiments]
    tables = _finished(Path(out), set(keys), overwrite) if out else {}
    report = progress or (lambda done: None)
    report(sum(key in tables for key in keys))

    for attempt in range(1, _ATTEMPTS + 1):
        todo = {key: job for key, *job in zip(keys, experiments, points, strict=True) if key not in tables}
        if not todo:
            break
        try:
            with _executor(min(workers, len(todo)), scheduler) as executor:
                futures = {executor.submit(_run_point, *job, measure): key for key, job in todo.items()}  # type: ignore[call-arg,arg-type]
                for future in as_completed(futures):
                    key, table = futures[future], future.result()
                    if out:
                        with atomic_path(
                            Path(out, "points", f"{key}.parquet"), overwrite=True, suffix=".tmp"
                        ) as path:
                            table.to_parquet(path)
                    tables[key] = table
                    report(1)
        except BrokenExecutor:
            if attempt == _ATTEMPTS:
                raise NeuroplanError(
                    f"worker processes were killed {_ATTEMPTS} times, perhaps for lack of memory; use fewer workers"
                ) from None

    labels = pd.DataFrame([{path: _cell(value) for path, value in point.items()} for point in points])
    rows = labels.loc[labels.index.repeat([len(tables[key]) for key in keys])].reset_index(drop=True)
    table = pd.concat([rows, pd.concat([tables[key] for key in keys], ignore_index=True)], axis=1)
    if out:
        write_table(table, Path(out, "sweep.csv"), overwrite=True)
    return table


def _points(grid: Grid) -> list[dict[str, Any]]:
    if not isinstance(grid, Mapping) or not grid:
        raise NeuroplanError(
            'the grid is empty; it needs values for at least one path, such as "circuit.gain"'
        )
    for path, values in grid.items():
        if not isinstance(values, list | tuple | range | np.ndarray) or len(values) == 0:
            raise NeuroplanError(f"sweep: {path} must have a list of values, not {values!r}")
    require_count("the number of points in the grid", prod(map(len, grid.values())), most=MOST_POINTS)
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _cell(value: Any) -> Any:
    return value if value is None or np.isscalar(value) else repr(value)


def _run_point(experiment: Experiment, point: Mapping[str, Any], measure: Measure) -> pd.DataFrame:
    # Every point has the same seed, so that differences between points are not differences in luck.
    defaults = {"seed": 0} | ({"record": Record(neurons=0, bin=None)} if measure in MEASURES.values() else {})
    try:
        result = measure(experiment.run(**defaults | experiment.simulate_arguments | {"workers": 1}))
    except NeuroplanError as error:
        raise NeuroplanError(
            f"at {', '.join(f'{path}={value!r}' for path, value in point.items())}: {error}"
        ) from None
    return result if isinstance(result, pd.DataFrame) else pd.DataFrame([result])


def _finished(folder: Path, keys: set[str], overwrite: bool) -> dict[str, pd.DataFrame]:
    """The points of this sweep that the folder already holds. It may resume a sweep or extend one."""
    stored = {path.stem: path for path in (folder / "points").glob("*.parquet")}
    if (folder / "sweep.csv").exists() and not (stored and set(stored) <= keys) and not overwrite:
        raise NeuroplanError(
            f"{folder} holds the table of another sweep; choose another folder, or ask to overwrite it"
        )
    tables = {}
    for key in keys & set(stored):
        with reading(stored[key], "a finished point"):
            tables[key] = pd.read_parquet(stored[key])
    return tables


def _fingerprint(experiment: Experiment, measure: Measure) -> str:
    """Changes with anything that could change a point's result."""
    task = {each.name: getattr(experiment.task, each.name) for each in dataclasses.fields(experiment.task)}
    parts = __version__, task, experiment.circuit_arguments, experiment.simulate_arguments, measure
    return sha256(json.dumps(parts, default=_plain).encode()).hexdigest()[:24]


def _global_data(code: CodeType, names: Mapping[str, Any]) -> list[Any]:
    """The values of the global variables that the code reads, which a notebook's user changes between runs."""
    read = (names[name] for name in code.co_names if name in names)
    inner = (_global_data(each, names) for each in code.co_consts if isinstance(each, CodeType))
    return [*(each for each in read if not callable(each) and not isinstance(each, ModuleType)), *inner]


def _plain(value: Any) -> Any:
    if isinstance(value, FunctionType):
        return [
            value.__qualname__,
            value.__code__,
            value.__defaults__,
            [each.cell_contents for each in value.__closure__ or ()],
            _global_data(value.__code__, value.__globals__),
        ]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv()
    if hasattr(value, "indptr"):
        return [value.indptr, value.indices, value.data]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


@contextmanager
def _executor(workers: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        from loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(workers, env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"})
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)
        return
    try:
        from distributed import Client
    except ImportError:
        raise NeuroplanError(
            'a scheduler needs Dask; install it with: pip install "dask[distributed]"'
        ) from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NeuroplanError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
