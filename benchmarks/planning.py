"""Large tasks with no horizon: compile the recurrent circuit and run one trial, on one core."""

from collections.abc import Iterator

import neuroplan as npl
from analyses.planning.problems import open_maze, standard_task
from benchmarks.measure import Result, one_core, peak_gigabytes, processor_time


def _one_trial(task: npl.Task) -> tuple[float, npl.Recording]:
    with one_core():
        return processor_time(lambda: npl.simulate(npl.planning_circuit(task), 1, seed=0, workers=1))


def large_tasks(quick: bool) -> Iterator[Result]:
    _one_trial(open_maze(2))
    tasks = {"CliffWalking": standard_task("CliffWalking")} if quick else {"Taxi": standard_task("Taxi")}
    tasks |= {f"a maze of {size} × {size}": open_maze(size) for size in ((4,) if quick else (10, 20))}
    for name, task in tasks.items():
        seconds, recording = _one_trial(task)
        trial = recording.trials.iloc[0]
        each = 1e6 * seconds / task.offered.sum() / (trial.stop_time - trial.start_time)
        note = f"{trial.steps} moves; {each:.0f} µs for each state, action and simulated second"
        yield Result(f"compile {name}, and run one trial in spikes", seconds, "s", at_most=10, note=note)
    yield Result("  peak memory", peak_gigabytes(), "GB", at_most=2)
