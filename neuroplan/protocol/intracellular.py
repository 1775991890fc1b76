"""Record single neurons' membrane voltages and branch currents, as channels of a continuous signal."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neuroplan.circuit.form import POOL_COLUMNS, Circuit
from neuroplan.circuit.interventions import listed
from neuroplan.errors import require_count, require_name
from neuroplan.recording.signals import Signal
from neuroplan.tasks.parsing import Floats


def watched_neurons(circuit: Circuit, names: str | Sequence[str]) -> tuple[tuple[int, int], ...]:
    """(pool, neuron) for each name of a unit, such as "chosen value #3". A pool's name stands for its first."""
    found = []
    for name in map(str, listed(names)):
        pool, _, number = name.rpartition(" #")
        if name in circuit.pools.index or not number.isdecimal():
            pool, number = name, "0"
        position = require_name("pool", pool, circuit.pools.index, "record: voltages")
        which = f"record: voltages: the number of a neuron of {pool!r}"
        found.append((position, require_count(which, int(number), least=0, most=circuit.neurons - 1)))
    return tuple(dict.fromkeys(found))


def channel_table(circuit: Circuit, watched: Sequence[tuple[int, int]]) -> pd.DataFrame:
    """A row for each neuron's voltage, and then for each neuron's branches, in the order of `State.samples`."""
    channels = [(pool, neuron, "voltage", None) for pool, neuron in watched]
    for pool, neuron in watched:
        for rank, branch in enumerate(np.flatnonzero(circuit.branches.pool == pool), 1):
            heard = circuit.pools.label.iloc[circuit.synapses.source[circuit.synapses.branch == branch]]
            channels.append((pool, neuron, f"branch {rank}", ", ".join(heard.unique()) or "the task"))  # type: ignore[arg-type]
    pools, neurons, sites, inputs = map(list, zip(*channels, strict=True))
    table = circuit.pools.iloc[pools][[*POOL_COLUMNS, "kind"]].reset_index()
    table = table.assign(neuron=table.pool + " #" + list(map(str, neurons)), site=sites, hears=inputs)
    return table.set_axis(pd.Index(table.neuron + " " + table.site, dtype=str))


def channel_signals(
    names: Sequence[str], samples: Sequence[NDArray[np.float32]], starts: Floats, tick: float
) -> dict[str, Signal]:
    """From each trial's (tick, channel). A sample is timed at the middle of its tick."""
    times = np.concatenate(
        [start + (np.arange(len(each)) + 0.5) * tick for start, each in zip(starts, samples, strict=True)]
    )
    values = np.concatenate(samples).T.astype(np.float64, order="C")
    return {name: Signal(times, channel) for name, channel in zip(names, values, strict=True)}
