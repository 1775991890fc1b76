"""The first choice in random tasks with disasters, prizes out of reach, habits and early endings."""

from typing import Any

import numpy as np

from analyses.framework.data_command import markdown
from analyses.planning.problems import awkward_task, clear_best_action
from analyses.planning.running import ARITHMETICS, act

_TASKS = 300
_TRIALS = 1


def first_actions(seed: int, **options: Any) -> str:
    first = 100_000 * (seed + 1)
    tasks = [
        (task, best)
        for task in map(awkward_task, range(first, first + _TASKS))
        if (best := clear_best_action(task))
    ]
    rows = [
        ["arithmetic", "tasks with a clear best action", "trials", "best action taken", "tasks with an error"]
    ]
    for arithmetic in ARITHMETICS:
        right = np.array(
            [
                act(task, _TRIALS, arithmetic, seed=seed + number, **options).choice == best
                for number, (task, best) in enumerate(tasks)
            ]
        )
        rows.append(
            [
                arithmetic,
                f"{len(tasks)} of {_TASKS}",
                str(right.size),
                f"{right.mean():.1%}",
                str((~right).any(axis=1).sum()),
            ]
        )
    return markdown(rows)
