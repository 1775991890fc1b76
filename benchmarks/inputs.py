"""Tasks drawn at random, so that nothing can have been tuned to them."""

import numpy as np
from scipy import sparse

import neuroplan as npl

SPIKES_ONLY = npl.Record(bin=None)


def random_task(states: int, actions: int, horizon: int, successors: int | None = None) -> npl.Task:
    """Each action leads to so many states, by default to all."""
    rng, successors = np.random.default_rng([states, actions, horizon]), successors or states
    rows = states * actions
    columns = np.concatenate([rng.choice(states, successors, replace=False) for _ in range(rows)])
    chances = rng.dirichlet(np.ones(successors), rows).ravel()
    transitions = sparse.csr_array((chances, (np.arange(rows).repeat(successors), columns)), (rows, states))
    return npl.Task.from_arrays(transitions, rng.normal(size=states), start=0, horizon=horizon)


def sized_circuit(size: str, **options: object) -> npl.Circuit:
    """Planning circuits at the default pool size. "small" is the least that offers a choice."""
    shapes = {
        "small": (2, 2, 1),
        "medium": (5, 2, 3),
        "large": (12, 3, 4),
        "million": (140, 4, 4, 12),
    }
    return npl.planning_circuit(random_task(*shapes[size]), neurons=100, **options)


def plan_for_a_second(circuit: npl.Circuit, trials: int, **options: object) -> npl.Recording:
    """The work on which engines are compared: a baseline and a second of planning, with spikes recorded."""
    settings = {"threshold": None, "duration": 1.0, "record": SPIKES_ONLY, "seed": 1, "workers": 1}
    return npl.simulate(circuit, trials, **settings | options)
