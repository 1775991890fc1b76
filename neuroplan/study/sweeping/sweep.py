"""`sweep`: check a grid, run the points that are not yet stored, and join their tables."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from neuroplan.circuit.interventions import Intervention
from neuroplan.errors import NeuroplanError, located, require_count, require_name
from neuroplan.models.defaults import Builder
from neuroplan.protocol.rehearsal import rehearse
from neuroplan.protocol.settings import Record
from neuroplan.recording.files import AnyPath
from neuroplan.study.experiment import Experiment, TaskSource, as_experiment
from neuroplan.study.paths import covers
from neuroplan.study.sweeping.grid import Grid, Point
from neuroplan.study.sweeping.measures import MEASURES, Measure, packed, tidy, unpacked
from neuroplan.study.sweeping.store import Store
from neuroplan.study.sweeping.workers import results
from neuroplan.tasks.parsing import as_mapping


def sweep(
    task: Experiment | TaskSource | AnyPath,
    grid: Mapping[str, Collection[Any]] | None = None,
    *,
    builder: Builder | None = None,
    circuit: Mapping[str, Any] | None = None,
    interventions: Intervention | Sequence[Intervention] = (),
    measure: str | Measure = "summary",
    out: AnyPath | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int], Any] | None = None,
    **run: Any,
) -> pd.DataFrame:
    """Simulate every combination of the grid's values, and return one tidy table.

    Args:
        task: a task, a function that makes one, a built-in's name, a model file, or an `Experiment`.
        grid: values by path: "task.rewards.cheese", "circuit.gain", "run.deadline", "interventions.0.strength".
            By default, the `[sweep]` section of the model file.
        builder: your own function from a task to a circuit.
        circuit: fixed arguments of the circuit's builder.
        interventions: those of every point.
        measure: "summary" for a row per point, "trials" for a row per trial, or a function from a recording
            to a table, a mapping or a number.
        out: a folder that keeps each finished point, and in the end sweep.csv. A rerun resumes.
        overwrite: replace the sweep.csv of another sweep.
        workers: how many points run at once. By default one per core, or as many as the cluster can take.
        scheduler: the address of a Dask scheduler, to use its cluster in place of local processes.
        progress: called with the number of points just finished.
        run: fixed arguments of `simulate`.
    """
    if isinstance(measure, str) or not callable(measure):
        require_name("measure", measure, MEASURES)
        measure = MEASURES[measure]
    if workers is not None:
        require_count("workers", workers, most=1024)
    fixed = {f"circuit.{name}": value for name, value in as_mapping("circuit", circuit or {}).items()}
    fixed |= {f"run.{name}": value for name, value in run.items()}
    fixed |= {"interventions": interventions} if interventions else {}
    experiment = as_experiment(task, builder).changed(fixed)
    points = Grid(experiment.grid if grid is None else grid)
    for path, varied in product(fixed, points.axes):
        if covers(varied, path):
            raise NeuroplanError(
                f"{path} is given a fixed value, but the grid varies {varied}; leave one out"
            )
    # Every point has the same seed, so that differences between points are not differences in luck.
    unless_given: dict[str, Any] = {"seed": 0} | (
        {"record": Record(neurons=0, bin=None)} if measure in MEASURES.values() else {}
    )
    for point in points.telling_points():
        with located(_place(point)):
            changed = experiment.changed(point)
            rehearse(changed.build(), **unless_given | changed.run_arguments)

    store = None if out is None else Store(Path(out), experiment, points, measure, overwrite)
    tables = dict(store.finished()) if store else {}
    report = progress or (lambda done: None)
    report(len(tables))
    if left := [number for number in range(points.size) if number not in tables]:
        run_point = partial(_run_point, experiment, unless_given, measure)
        with closing(results(run_point, points.__getitem__, left, workers, scheduler)) as finished:
            for number, content in finished:
                if store:
                    store.keep(number, content)
                tables[number] = unpacked(content)
                report(1)

    in_order, labels = [tables[number] for number in range(points.size)], points.labels()
    rows = labels.loc[labels.index.repeat([len(each) for each in in_order])].reset_index(drop=True)
    table = pd.concat([rows, pd.concat(in_order, ignore_index=True)], axis=1)
    if store:
        store.finish(table)
    return table


def _run_point(base: Experiment, unless_given: dict[str, Any], measure: Measure, point: Point) -> bytes:
    with located(_place(point)):
        experiment = base.changed(point)
        return packed(
            tidy(measure(experiment.run(**unless_given | experiment.run_arguments | {"workers": 1})))
        )


def _place(point: Point) -> str:
    return "at " + ", ".join(f"{path}={value!r:.60}" for path, value in point.items())
