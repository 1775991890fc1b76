"""Units that differ as recorded cells do. They are driven by a run's pools, and feed nothing back."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import fftconvolve, lfilter
from scipy.special import ndtri

from neuroplan.circuit.cells import CellVariety
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import Neuron, calibrate
from neuroplan.engines.driven import driven_spikes
from neuroplan.protocol.settings import Record
from neuroplan.recording.recording import Recording
from neuroplan.tasks.parsing import Floats

_DT = 0.001
_BIN = 0.01


def recording_cells(
    run: Callable[[Record], Recording], record: Record, circuit: Circuit, rng: np.random.Generator
) -> Recording:
    """What `run` gives, with units drawn from the circuit's `cells` in place of its pools' own neurons."""
    count = circuit.neurons if record.neurons == "all" else record.neurons
    pools = run(replace(record, neurons=0, bin=record.bin or _BIN))
    variety = CellVariety(**circuit.parameters["cells"])
    cells = _with_cells(pools, variety, int(count), circuit.neuron.peak_rate, rng)
    return cells if record.bin else replace(cells, rates=None)


def _with_cells(
    run: Recording, variety: CellVariety, per_pool: int, peak_rate: float, rng: np.random.Generator
) -> Recording:
    """The run with so many integrate-and-fire cells for each of its pools, which is their main one.

    A cell's other inputs are the other recorded pools of its region.
    """
    assert run.pools is not None and run.rates is not None
    pools, times = run.pools, run.rates["time"].to_numpy()
    main = np.arange(len(pools)).repeat(per_pool)
    count, width = len(main), float(times[1] - times[0])
    regions = pools["region"].to_numpy()
    others = regions[:, None] == regions[main]
    # Together the other pools weigh as much as three of them would, however many the region has.
    weights = (
        variety.mixing
        * rng.standard_normal(others.shape)
        * others
        * np.sqrt(3 / np.maximum(others.sum(axis=0), 3))
    )
    weights[main, np.arange(count)] = 1
    weights *= variety.depth * rng.lognormal(0, variety.depth_spread, count) / peak_rate
    responses = variety.step_responses(rng.random((count, 3)), (np.arange(len(times)) + 0.5) * width)
    impulses = np.diff(responses, axis=1, prepend=0).T.astype(np.float32)
    levels = (
        np.log(variety.rate)
        + variety.rate_spread * _fair_sample(count, rng)
        + _drift(variety, len(run.trials), count, rng)
    )

    neuron = Neuron(noise=variety.irregularity, bias_sd=0, peak_rate=100)
    calibration, rest = calibrate(neuron, 1, _DT), run.rates[:, 0].mean("trial").to_numpy()
    cells, spike_times = [], []
    for level, start, rates in zip(levels, run.trials["start_time"], run.rates.data, strict=True):
        inputs = ((rates[np.isfinite(rates[:, 0])] - rest) @ weights).astype(np.float32)
        drive = np.exp(level + fftconvolve(inputs, impulses, axes=0)[: len(inputs)]) / neuron.peak_rate
        fired, steps = driven_spikes(neuron, _DT, calibration.current(drive), width, rng).T
        cells.append(fired)
        spike_times.append(start + (steps + 0.5) * _DT)
    owners = np.concatenate(cells)
    units = pools.iloc[main].reset_index()
    units.index = pd.Index(
        [f"{pool} #{number % per_pool}" for number, pool in enumerate(units["pool"])], dtype=str
    )
    return replace(
        run,
        units=units[["region", "pool", *pools.columns.drop("region")]],
        spike_times=np.concatenate(spike_times)[owners.argsort(kind="stable")],
        spike_offsets=np.append(0, np.bincount(owners, minlength=count).cumsum()),
        observed=dict.fromkeys(units.index, run.trials[["start_time", "stop_time"]].to_numpy()),
    )


def _fair_sample(count: int, rng: np.random.Generator) -> Floats:
    """Evenly spaced normal quantiles in random order, so that the quartiles of a sample do not vary with the seed."""
    return np.asarray(ndtri((rng.permutation(count) + 0.5) / count))


def _drift(variety: CellVariety, trials: int, cells: int, rng: np.random.Generator) -> Floats:
    """(trial, cell): the log of each cell's gain, an autoregression that forgets over `drift_trials`."""
    kept = np.exp(-1 / variety.drift_trials)
    kicks = rng.standard_normal((trials, cells))
    kicks[1:] *= np.sqrt(1 - kept**2)
    return np.asarray(variety.drift * lfilter([1], [1, -kept], kicks, axis=0))
