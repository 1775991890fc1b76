"""Results, clocks and cores."""

import os
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from statistics import median
from typing import Any, NamedTuple

_ENOUGH_SECONDS = 2.0


class Result(NamedTuple):
    what: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most


def collect(benchmark: str, quick: bool) -> list[Result]:
    """Run a benchmark, named as "module:function"."""
    return list(resolve_name(benchmark)(quick))


def timed(
    work: Callable[[], Any], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Any]:
    """The median time, and the last result. Slow work is repeated less often."""
    seconds: list[float] = []
    while len(seconds) < repeats and sum(seconds) < _ENOUGH_SECONDS:
        began = clock()
        result = work()
        seconds.append(clock() - began)
    return median(seconds), result


def processor_time(work: Callable[[], Any], repeats: int = 5) -> tuple[float, Any]:
    """For work on one core. On an idle machine it is the wall time, and other programs disturb it less."""
    return timed(work, repeats, time.process_time)


def peak_gigabytes() -> float:
    """Of this process. Each benchmark has one of its own."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread, and for good any thread that it starts meanwhile, such as JAX's."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
