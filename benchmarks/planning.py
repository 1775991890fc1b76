"""Large tasks with no horizon: compile the recurrent circuit and run one trial, on one core."""

import tracemalloc
from collections.abc import Iterator

import neuroplan as npl
from analyses.planning.problems import open_maze, standard_task, winding_maze
from benchmarks.measure import Result, one_core, peak_gigabytes, processor_time


def _one_trial(task: npl.Task) -> tuple[float, npl.Recording]:
    with one_core():
        return processor_time(lambda: npl.simulate(npl.planning_circuit(task), 1, seed=0, workers=1))


def _cost_of_planning(size: int, seconds: float) -> tuple[float, float]:
    """Time and memory for each state, action and simulated second, with pools of one size."""
    task = open_maze(size)

    def plan() -> None:
        circuit = npl.planning_circuit(task, neurons=50)
        npl.simulate(circuit, 1, threshold=None, duration=seconds, seed=0, workers=1)

    with one_core():
        time = processor_time(plan)[0]
        tracemalloc.start()
        plan()
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    work = task.offered.sum() * seconds
    return time / work, memory / work


def large_tasks(quick: bool) -> Iterator[Result]:
    _one_trial(open_maze(2))
    tasks = {"CliffWalking": standard_task("CliffWalking")} if quick else {"Taxi": standard_task("Taxi")}
    size = 4 if quick else 20
    tasks |= {f"an open maze of {size} × {size}": open_maze(size), "a winding one": winding_maze(size)}
    for name, task in tasks.items():
        seconds, recording = _one_trial(task)
        trial = recording.trials.iloc[0]
        note = f"{trial.steps} moves in {trial.stop_time - trial.start_time:.0f} simulated seconds"
        yield Result(f"compile {name}, and run one trial in spikes", seconds, "s", at_most=10, note=note)
    yield Result("  peak memory", peak_gigabytes(), "GB", at_most=2)
    small, large = (_cost_of_planning(size // part, 2 / part) for part in (2, 1))
    for name, before, after in zip(("time", "memory"), small, large, strict=True):
        note = "a maze of twice the side, for twice as long"
        yield Result(
            f"  growth of {name} per state, action and second", after / before, "×", at_most=1.2, note=note
        )
