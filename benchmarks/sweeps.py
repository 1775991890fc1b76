"""How soon a large sweep starts, and what each point costs."""

from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryDirectory
from time import perf_counter

import neuroplan as npl
from benchmarks.measure import Result


class _Started(Exception):
    pass


def _stop(done: int) -> None:
    raise _Started


def sweeps(quick: bool) -> Iterator[Result]:
    grid = {"circuit.gain": [1 + each / 50 for each in range(100)], "run.seed": range(1000)}
    began = perf_counter()
    with TemporaryDirectory() as folder, suppress(_Started):
        npl.sweep("t-maze", grid, out=folder, progress=_stop)
    yield Result("a sweep of 100,000 points, until it starts", perf_counter() - began, "s", at_most=2)

    points, began = 20 if quick else 200, perf_counter()
    with TemporaryDirectory() as folder:
        npl.sweep("two-lever", {"run.seed": range(points)}, trials=20, out=folder)
    yield Result(f"a sweep of {points} points, each of 20 spiking trials", perf_counter() - began, "s")
