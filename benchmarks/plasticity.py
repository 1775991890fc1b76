"""What it costs that a learner's trials run one after another, and change their weights."""

from collections.abc import Iterator
from functools import partial

import neuroplan as npl
from benchmarks.measure import Result, processor_time


def one_learner(quick: bool) -> Iterator[Result]:
    """A deadline and fixed delays give both circuits trials of the same length."""
    trials, seconds = 20 if quick else 100, []
    options = {"threshold": 1.0, "deadline": 0.5, "timing": {"reveal": 0.4, "aftermath": 0.6}, "workers": 1}
    for task in (npl.tasks.bandit(), npl.tasks.bandit().replace(learning=None)):
        run = partial(npl.simulate, npl.planning_circuit(task), seed=1, **options)
        run(1)
        seconds.append(processor_time(partial(run, trials))[0])
    note = f"{1000 * seconds[0] / trials:.1f} ms for 1.8 s of a bandit"
    yield Result(
        "one learner's trial, over one without learning", seconds[0] / seconds[1], "×", at_most=1.3, note=note
    )
