"""How well the network plans on random tasks, against its in-degree, subunits and spread of weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from scipy import stats

import neuroplan as npl
from analyses.framework import panels
from analyses.framework.claims import Settings

VARIED: dict[str, Sequence[float]] = {
    "in_degree": (3, 10, 25, 50),
    "subunits": (1, 2, 3, 6),
    "weight_cv": (0.5, 1, 2),
    "spread": (0, 0.1, 0.2, 0.4),
}
_LABELS = (
    "Synapses from each pool",
    "Subunits per branch",
    "CV of single weights",
    "CV of neurons' total weights",
)
_BINNED = npl.Record(neurons=0, bin=0.1)


def random_task(rng: np.random.Generator, horizon: int | None) -> npl.Task:
    """Each action leads to two states, and rewards are normal."""
    states, actions = rng.integers(3, 7), rng.integers(2, 4)
    transitions = np.zeros((states, actions, states))
    for row in transitions.reshape(-1, states):
        row[rng.choice(states, 2, replace=False)] = rng.dirichlet([1, 1])
    discount = 1.0 if horizon else 0.8
    return npl.Task.from_arrays(
        transitions, rng.normal(size=states), start=0, horizon=horizon, discount=discount
    )


def planned(
    circuit: npl.Circuit, trials: int, settings: Settings, **options: Any
) -> tuple[float, xr.DataArray]:
    """The policy's mean return after the default time to plan, and each pool's mean rate meanwhile."""
    seed = settings.seed_for(circuit.describe(), options)
    run = npl.simulate(
        circuit, trials, threshold=None, record=_BINNED, seed=seed, workers=settings.workers, **options
    )
    assert run.policy is not None and run.rates is not None and isinstance(circuit.task, npl.Task)
    returns = [npl.expected_return(circuit.task, policy) for policy in run.policy.values]
    return float(np.mean(returns)), run.rates.mean(("trial", "time"))


def gain_share(task: npl.Task, achieved: float) -> float:
    """1 for the best policy, and 0 for choosing at random."""
    best = npl.solve(task)
    chance = npl.expected_return(task, np.broadcast_to(task.prior, best.policy.shape))
    return float((achieved - chance) / (best.expected_return - chance))


def at_defaults(settings: Settings, horizons: Sequence[int | None], trials: int = 24) -> pd.DataFrame:
    """A row for each random task, each with a wiring seed of its own.

    Noise settles the policy in a state where two actions tie, so the mean rates of a few trials say little.
    """
    rng, rows = np.random.default_rng([settings.seed, 1]), []
    for number, horizon in enumerate(horizons):
        task = random_task(rng, horizon)
        circuit, wiring = npl.planning_circuit(task), npl.Connectivity(seed=number)
        pooled, reference = planned(circuit, 2 * trials, settings)
        achieved, rates = planned(circuit, trials, settings, engine="network", connectivity=wiring)
        rows.append(
            {
                "horizon": str(horizon),
                "neurons": npl.network(circuit).n_neurons,
                "gain": gain_share(task, achieved),
                "gain of spiking": gain_share(task, pooled),
                "error": float(np.sqrt(((rates - reference) ** 2).mean())),
            }
        )
    return pd.DataFrame(rows)


def ties(settings: Settings, wirings: int = 10, trials: int = 30) -> pd.DataFrame:
    """Choices between equal levers: their share, and the p of its differing from a half, or between wirings."""
    circuit, nothing = npl.planning_circuit(npl.tasks.two_lever(1, 1)), npl.Record(neurons=0, bin=None)
    options: dict[str, Any] = {
        "engine": "network",
        "record": nothing,
        "workers": settings.workers,
        "deadline": 0.3,
    }
    options["timing"] = {"baseline": 0.1, "movement": 0.1, "aftermath": 0.0}
    runs = (
        npl.simulate(npl.network(circuit, seed), trials, seed=settings.seed_for(seed), **options)
        for seed in range(wirings)
    )
    lefts = np.array([(run.trials.choice == "left").sum() for run in runs])
    row = {
        "share left": lefts.mean() / trials,
        "p, against a half": stats.binomtest(lefts.sum(), wirings * trials).pvalue,
        "p, between wirings": stats.chi2_contingency([lefts, trials - lefts]).pvalue,
    }
    return pd.DataFrame([row])


def against_settings(settings: Settings, tasks: int = 3, trials: int = 2) -> pd.DataFrame:
    """A row for each value of each setting, with the others at their defaults, as means over two-step tasks."""
    rng, rows = np.random.default_rng([settings.seed, 2]), []
    for number in range(tasks):
        task = random_task(rng, 2)
        usual = npl.planning_circuit(task)
        reference = planned(usual, 4 * trials, settings)[1]
        for name, values in VARIED.items():
            for value in values[:: len(values) - 1] if settings.quick else values:
                changed: dict[str, Any] = {name: value}
                if name == "subunits":
                    circuit, changed = npl.planning_circuit(task, arithmetic="log-dendrite", **changed), {}
                else:
                    circuit = usual
                wiring = npl.Connectivity(seed=number, **changed)
                achieved, rates = planned(circuit, trials, settings, engine="network", connectivity=wiring)
                error = float(np.sqrt(((rates - reference) ** 2).mean()))
                rows.append(
                    {"setting": name, "value": value, "gain": gain_share(task, achieved), "error": error}
                )
    return pd.DataFrame(rows).groupby(["setting", "value"], sort=False).mean().reset_index()


def figure(table: pd.DataFrame) -> Figure:
    drawn = npl.plots.new_figure(9, 4)
    axes = drawn.subplots(2, len(VARIED), sharex="col", sharey="row")
    for (gain, error), name, label in zip(axes.T, VARIED, _LABELS, strict=True):
        own = table[table.setting == name]
        for ax, column in ((gain, "gain"), (error, "error")):
            ax.plot(own.value, own[column], "o-", color=panels.COLOURS[0], markersize=3, linewidth=1)
        is_first = gain is axes[0, 0]
        panels.label(gain, "", "Share of the optimal gain" * is_first)
        panels.label(error, label, "Rate error (Hz RMS)" * is_first)
        error.set_xticks(own.value)
    axes[1, 0].set_ylim(bottom=0)
    return drawn
