"""What it costs that a learner's trials run one after another, and change their weights."""

from collections.abc import Iterator
from functools import partial

import neuroplan as npl
from benchmarks.measure import Result, processor_time


def one_learner(quick: bool) -> Iterator[Result]:
    """A deadline and fixed delays give both circuits trials of the same length."""
    trials = 20 if quick else 100
    options = {"threshold": 1.0, "deadline": 0.5, "timing": {"reveal": 0.4, "aftermath": 0.7}, "workers": 1}
    for task in (npl.tasks.bandit(), npl.tasks.two_step()):
        seconds = []
        for circuit in map(npl.planning_circuit, (task, task.replace(learning=None))):
            run = partial(npl.simulate, circuit, seed=1, **options)
            run(1)
            seconds.append(processor_time(partial(run, trials))[0])
        what, note = (
            f"a {task.name} trial with learning, over one without",
            f"{1000 * seconds[0] / trials:.1f} ms",
        )
        yield Result(what, seconds[0] / seconds[1], "×", at_most=1.3, note=note)
