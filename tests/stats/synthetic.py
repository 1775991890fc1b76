"""Synthetic sessions with cells whose tuning is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, ndtr

from neuroplan.recording import Recording

TIME = np.arange(-0.475, 2.5, 0.05)
OFFERS = [(1, 0), (3, 1), (2, 1), (1, 1), (1, 2), (2, 4), (1, 3), (2, 6), (1, 4), (1, 6), (0, 2), (3, 3)]


def timed(columns):
    trials = pd.DataFrame(columns)
    onset = 4.0 * np.arange(len(trials)) + 0.5
    return trials.assign(
        start_time=onset - 0.5, onset_time=onset, outcome_time=onset + 1.6, stop_time=onset + 2.5
    )


def juice_trials(rng, count=200):
    a, b = np.array(OFFERS, float)[rng.integers(len(OFFERS), size=count)].T
    with np.errstate(divide="ignore"):
        chose_b = rng.random(count) < ndtr(4 * np.log(b / a / 2.2))
    return timed({"offer_a": a, "offer_b": b, "outcome": np.where(chose_b, "B", "A")})


def juice_signals(trials):
    """(trial, 4): offer A, offer B, chosen value and chosen juice, each from 0 to 1."""
    chose_a = trials.outcome == "A"
    chosen = np.where(chose_a, 2.2 * trials.offer_a, trials.offer_b)
    signals = np.column_stack([trials.offer_a, trials.offer_b, chosen, chose_a]).astype(float)
    return signals / signals.max(axis=0)


def bandit_trials(rng, count=300):
    """A Q-learner in blocks of about 40 trials, with the values that it held."""
    values, rows, chances = np.full(2, 0.5), [], None
    for _ in range(count):
        if chances is None or rng.random() < 1 / 40:
            chances = rng.permutation([[0.1, 0.5], [0.5, 0.9]][rng.integers(2)])
        right = int(rng.random() < expit(2.5 * (values[1] - values[0])))
        reward = float(rng.random() < chances[right])
        rows.append((*values, ["left", "right"][right], reward))
        values[right] += 0.1 * (reward - values[right])
    return timed(pd.DataFrame(rows, columns=["q_left", "q_right", "choice", "reward"]))


def drifting_rates(rng, trials, cells, kind="walk"):
    """(trial, cell) rates around 6 Hz that have nothing to do with any task."""
    along = np.linspace(0, 1, trials)[:, None]
    if kind == "walk":
        drift = np.cumsum(rng.normal(0, 0.25, (trials, cells)), axis=0)
    elif kind == "wave":
        drift = 3 * np.sin(2 * np.pi * (along * rng.uniform(0.5, 6, cells) + rng.random(cells)))
    elif kind == "jump":
        drift = rng.choice([-4, 6], cells) * (along > rng.random(cells))
    else:
        drift = rng.uniform(-8, 8, cells) * (along - 0.5)
    return np.abs(6 + drift)


def counted(rng, trials, rates, session="s", event="onset", window=(0.1, 0.6)):
    """Poisson counts in one window, from (trial, cell) rates."""
    where = {"event": ("window", [event]), "start": ("window", window[:1]), "stop": ("window", window[1:])}
    where = {name: (dimension, list(values)) for name, (dimension, values) in where.items()}
    counts = rng.poisson(np.maximum(rates, 0) * (window[1] - window[0]))[:, None]
    return Recording(
        trials=trials,
        units=pd.DataFrame({"region": "striatum"}, index=[f"cell {i}" for i in range(rates.shape[1])]),
        spike_offsets=np.zeros(rates.shape[1] + 1, np.int64),
        binned=xr.DataArray(counts, where, ("trial", "window", "unit")),
        metadata={"session": session},
    )


def spiking(rng, trials, rates, session="s", region="OFC"):
    """Poisson spikes from (trial, `TIME`, cell) rates."""
    centres = (trials.onset_time.to_numpy()[:, None] + TIME).ravel()
    spikes = {}
    for cell in range(rates.shape[2]):
        times = np.repeat(centres, rng.poisson(0.05 * np.maximum(rates[:, :, cell], 0)).ravel())
        spikes[f"cell {cell}"] = np.sort(times + rng.uniform(-0.025, 0.025, len(times)))
    units = pd.DataFrame({"region": region}, index=list(spikes))
    return Recording.from_tables(trials, spikes, units, observed="always", metadata={"session": session})


def bump(signals, delay=0.0, baseline=4.0, gain=14.0):
    """(trial, `TIME`, cell) rates: a transient, and then a plateau, in proportion to the signals."""
    since = np.maximum(TIME - delay, 0)
    course = (1 - np.exp(-since / 0.05)) * (0.5 + np.exp(-since / 0.25))
    return baseline + gain * signals[:, None, :] * course[:, None]


def pooled(trials, rates, session=None, region="OFC", run=None):
    """A stand-in for a simulation: (trial, `TIME`, pool) rates, added to `run`'s units if it is given."""
    names = pd.Index([f"pool {i}" for i in range(rates.shape[2])], name="pool")
    coordinates = {"trial": trials.index, "time": TIME, "pool": names}
    return replace(
        run or Recording(trials=trials),
        pools=pd.DataFrame({"region": region, "label": names}, index=names),
        rates=xr.DataArray(rates.astype(np.float32), coordinates, list(coordinates)),
        metadata={"session": session} if session else {},
    )
