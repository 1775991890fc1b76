"""Tasks that several test modules use."""

import numpy as np

from neuroplan import Record, Task

NOTHING = Record(neurons=0, bin=None)


def random_task(seed, states=4, actions=2, horizon=3, awkward=False, concentration=0.4):
    """An awkward task has an uncertain start, a terminal state, and an action that one state lacks."""
    rng = np.random.default_rng(seed)
    transitions = rng.dirichlet(np.full(states, concentration), (states, actions))
    start = 0
    if awkward:
        transitions[-1] = 0
        transitions[1, 0] = 0
        start = np.append(rng.dirichlet(np.ones(states - 1)), 0)
    return Task.from_arrays(transitions, rng.normal(size=states), start=start, horizon=horizon)


def chain(length, prize=1.0):
    """Only `on` at every step wins the prize."""
    moves = {f"s{step}": {"on": f"s{step + 1}", "off": "out"} for step in range(length)}
    return Task.from_names(moves, {f"s{length}": prize, "out": 0}, start="s0", horizon=length)


def binomial_error(chance, trials):
    return np.sqrt(chance * (1 - chance) / trials)
