"""Run jobs in local processes or on a Dask cluster, and outlive the death of a worker."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any

from loky import ProcessPoolExecutor

from neuroplan.errors import NeuroplanError, optional_library
from neuroplan.protocol.machine import usable_cores

_ATTEMPTS = 3
_MOST_AT_A_CLUSTER = 4096


def results(
    function: Callable[[Any], bytes],
    job: Callable[[int], Any],
    numbers: list[int],
    workers: int | None,
    scheduler: str | None,
) -> Generator[tuple[int, bytes]]:
    """Each number with `function(job(number))`, as they finish."""
    if scheduler is None:
        workers = min(workers or usable_cores(), len(numbers))
    at_once = 2 * workers if workers and scheduler is None else workers or _MOST_AT_A_CLUSTER
    left = set(numbers)
    for _ in range(_ATTEMPTS):
        try:
            with _processes(workers) if scheduler is None else _cluster(scheduler) as executor:
                for number, result in _as_finished(
                    executor, function, ((each, job(each)) for each in sorted(left)), at_once
                ):
                    left.remove(number)
                    yield number, result
            return
        except BrokenExecutor:
            continue
    raise NeuroplanError(
        f"workers were killed {_ATTEMPTS} times, perhaps for lack of memory; use fewer workers"
    )


def _as_finished(
    executor: Executor, function: Callable[[Any], bytes], jobs: Iterable[tuple[int, Any]], at_once: int
) -> Iterator[tuple[int, bytes]]:
    waiting = iter(jobs)
    running: dict[Future[bytes], int] = {}
    while True:
        running |= {
            executor.submit(function, job): number for number, job in islice(waiting, at_once - len(running))
        }
        if not running:
            return
        done, _ = wait(running, return_when=FIRST_COMPLETED)
        # Failures last, so that what has finished is kept.
        for future in sorted(done, key=lambda each: each.exception() is not None):
            yield running.pop(future), future.result()


@contextmanager
def _processes(workers: int | None) -> Iterator[Executor]:
    pool = ProcessPoolExecutor(workers, env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"})
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _cluster(scheduler: str) -> Iterator[Executor]:
    dask = optional_library("distributed", "a Dask scheduler")
    try:
        client = dask.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NeuroplanError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
    try:
        with client:
            yield client.get_executor(pure=False)
    except dask.KilledWorker as error:
        # Dask has tried the point on several workers already.
        raise NeuroplanError(
            f"a point killed {error.allowed_failures + 1} Dask workers, perhaps for lack of memory; give them more"
        ) from None
    except CancelledError:
        raise NeuroplanError(f"the connection to the Dask scheduler at {scheduler} was lost") from None
