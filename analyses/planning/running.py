"""Run a task's default circuit, and keep only what these studies read."""

from typing import Any

import numpy as np
import pandas as pd

import neuroplan as npl
from neuroplan.tasks.parsing import Floats

ARITHMETICS = ("multiplicative", "log-dendrite")
_BIN = 0.05


def act(task: npl.Task, trials: int, arithmetic: str = ARITHMETICS[0], **options: Any) -> pd.DataFrame:
    circuit = npl.planning_circuit(task, arithmetic=arithmetic)
    return npl.simulate(circuit, trials, record=npl.Record(0, None), **options).trials


def returns_of_plans(
    task: npl.Task, times: list[float], trials: int, arithmetic: str, **options: Any
) -> Floats:
    """(trial, time): the exact return of drawing each action from the policy pools, as they fire just before then."""
    circuit, record = (
        npl.planning_circuit(task, arithmetic=arithmetic),
        npl.Record(0, _BIN, labels=["policy"]),
    )
    run = npl.simulate(circuit, trials, threshold=None, duration=max(times), record=record, **options)
    assert run.rates is not None
    rates = run.rates.sel(time=np.array(times) - _BIN / 2, method="nearest").values
    policies = np.tile(1e-9 * task.prior, (trials, len(times), 1, 1))
    policies[..., task.reachable[0, :, None] & task.offered] += rates
    policies /= np.maximum(policies.sum(axis=-1, keepdims=True), 1e-300)
    return np.array([[npl.expected_return(task, policy) for policy in course] for course in policies])
