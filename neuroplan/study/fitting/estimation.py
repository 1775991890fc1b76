"""Fit one model to each group of sessions, on several cores where that pays."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.tasks.parsing import Floats

from .choices import Choices
from .model import Block, Model
from .search import LogLikelihood, maximise, sample

Advance = Callable[[int], Any]

_WORTH_PROCESSES = 12
"""Groups. Starting the processes takes as long as fitting a few."""


class Estimate(NamedTuple):
    values: dict[str, float]
    scores: Floats
    ends: Floats
    """(end, parameter): the scores that bound the central 95% of the posterior."""
    converged: NDArray[np.bool_]


class Progress:
    """Shares one bar among the stages of a job."""

    def __init__(self, report: Callable[[float], Any] | None) -> None:
        self._report, self.done = report, 0.0

    def stage(self, share: float, parts: int) -> Advance:
        """For a stage that is this share of the job: call it with the number of its parts just done."""

        def advance(count: int) -> None:
            self.done += share * count / parts
            if self._report:
                self._report(share * count / parts)

        return advance


def estimate(model: Model, intervals: bool, choices: Choices, rng: np.random.Generator) -> Estimate:
    blocks, best = model.blocks(choices), np.zeros(len(model.parameters))

    def log_likelihood(block: Block) -> LogLikelihood:
        return model.log_likelihood(block, best, len(choices.table))

    # Two blocks are fitted anew once both have moved from the prior's centre.
    for turn, block in enumerate(blocks * len(blocks)):
        near = best[block.axes] if turn >= len(blocks) or block.is_summary else None
        best[block.axes] = maximise(log_likelihood(block), len(block.axes), rng, near)
    ends, converged = np.array([best, best]), np.ones(len(best), np.bool_)
    for block in blocks * intervals:
        draws, converged[block.axes] = sample(log_likelihood(block), best[block.axes], rng)
        ends[:, block.axes] = np.quantile(draws, [0.025, 0.975], axis=0)
        if block.has_edges:
            best[block.axes] = np.median(draws, axis=0)
    values = {each.key: float(each.value(score)) for each, score in zip(model.parameters, best, strict=True)}
    return Estimate(values, best, ends, converged)


def estimate_all(
    model: Model,
    groups: Mapping[Any, Choices],
    rng: np.random.Generator,
    workers: int,
    advance: Advance,
    *,
    intervals: bool,
) -> dict[Any, Estimate]:
    job = partial(estimate, model, intervals), groups.values(), rng.spawn(len(groups))
    results: Iterable[Estimate] = map(*job, strict=True)
    if workers > 1 and len(groups) >= _WORTH_PROCESSES:
        from loky import get_reusable_executor

        single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        results = get_reusable_executor(workers, env=single).map(*job)
    estimates = {}
    for name, found in zip(groups, results, strict=True):
        estimates[name] = found
        advance(1)
    return estimates
