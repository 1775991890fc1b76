"""The time course of planning, read in the same way from an exact plan and from a circuit's pools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

import neuroplan as npl
from neuroplan.inference.planning import Plan

ITERATION = 0.1
"""The seconds that a recording of `messages` counts for an iteration."""
Route = Sequence[tuple[str, str]]
"""The state and the action on each step."""


@dataclass(frozen=True)
class Course:
    read: Callable[..., xr.DataArray]
    """From a label, and any of `step`, `state` and `action`, to the sum of those pools (trial, time).

    1 is the rate that stands for probability 1. Time is in iterations or seconds from the onset.
    """
    trials: pd.DataFrame

    @classmethod
    def of_plan(cls, plan: Plan) -> Course:
        return cls(partial(_from_plan, plan), pd.DataFrame(index=[0]))

    @classmethod
    def of_recording(cls, recording: npl.Recording) -> Course:
        """From the onset, up to the first choice."""
        if recording.rates is None or recording.pools is None:
            raise ValueError("the recording has no pool rates")
        rates = recording.rates / npl.Neuron().peak_rate
        rates = rates.where(~(rates.time > xr.DataArray(recording.trials.rt.to_numpy(), dims="trial")))
        if recording.metadata["protocol"]["engine"] == "messages":
            rates = rates.assign_coords(time=np.round(rates.time / ITERATION + 0.5))
        return cls(partial(_from_pools, recording.pools, rates.sel(time=slice(0, None))), recording.trials)

    def policy(self, step: int, state: str, action: str) -> xr.DataArray:
        return self.read("policy", step=step, state=state, action=action) / self.read(
            "policy", step=step, state=state
        )

    def route(self, route: Route) -> xr.DataArray:
        """The chance that the policy takes every action of the route."""
        chances = [self.policy(step, *choice) for step, choice in enumerate(route)]
        return xr.concat(chances, "choice").prod("choice", skipna=False)


def _from_plan(plan: Plan, label: str, **which: int | str) -> xr.DataArray:
    task = plan.task
    rho = xr.DataArray(task.fitted_utility()(task.rewards), dims="state")
    sources: dict[str, Callable[[], xr.DataArray]] = {
        "policy": lambda: plan.policy,
        "chosen value": lambda: plan.value,
        "planned action": lambda: plan.actions,
        "projected state": lambda: plan.projected_states,
        "posterior state": lambda: plan.states,
        "expected reward": lambda: plan.projected_states * rho,
    }
    chosen = sources[label]().sel(which, drop=True)
    summed = chosen.sum([dim for dim in chosen.dims if dim != "iteration"])
    return summed.rename(iteration="time").expand_dims(trial=[0])


def _from_pools(pools: pd.DataFrame, rates: xr.DataArray, label: str, **which: int | str) -> xr.DataArray:
    matches = [pools[column].isin([value]) for column, value in {"label": label, **which}.items()]
    names = pools.index[np.logical_and.reduce(matches)]
    if names.empty:
        raise ValueError(f"no recorded pool is {label!r} with {which}")
    return rates.sel(pool=names).sum("pool", skipna=False)


def settled(signal: xr.DataArray) -> xr.DataArray:
    """Each trial's mean over the last tenth of the time."""
    return signal.sel(time=slice(0.9 * float(signal.time[-1]), None)).mean("time")


def at_choice(signal: xr.DataArray, bins: int = 1) -> xr.DataArray:
    """Each trial's mean over its last bins, which a course ends at the choice."""
    known = signal.notnull()
    return signal.where(known.cumsum("time") > known.sum("time") - bins).mean("time")


def latency(signal: xr.DataArray, level: float) -> xr.DataArray:
    """When each trial first reaches the level; one that never does counts as reaching it at the end."""
    return signal["time"].where(signal >= level, signal["time"][-1]).min("time")
