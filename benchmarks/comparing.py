"""Replay and score the recorded OFC cells, and ten copies of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import neuroplan as npl
from analyses.recorded_cells import MODELS, OFC
from benchmarks.measure import Result, one_core, processor_time


def recorded_cells(quick: bool) -> Iterator[Result]:
    """Needs the OFC set, and measures nothing without it."""
    if npl.datasets.find(OFC) is None:
        return
    sessions = npl.datasets.load(OFC)
    npl.compare(MODELS / f"{OFC}.toml", sessions[:1])
    for copies in (1,) if quick else (1, 10):
        many = [
            replace(each, metadata=each.metadata | {"session": f"{copy}-{number}"})
            for copy in range(copies)
            for number, each in enumerate(sessions[:5] if quick else sessions)
        ]
        cells = sum(len(each.units) for each in many)
        with one_core():
            seconds = processor_time(partial(npl.compare, MODELS / f"{OFC}.toml", many), repeats=1)[0]
        yield Result(f"replay and score {cells:,} OFC cells on one core", seconds, "s", at_most=10 * copies)
