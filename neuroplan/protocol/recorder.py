"""Collect what the batches did, and make one `Recording` of it."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from neuroplan.circuit.form import POOL_COLUMNS, Circuit, Indices
from neuroplan.circuit.interventions import listed
from neuroplan.engines.base import Engine, Probes, Ticks
from neuroplan.errors import NeuroplanError, require_name
from neuroplan.protocol.agent import Agent
from neuroplan.protocol.batch import Batch, Preparation
from neuroplan.protocol.intracellular import channel_signals, channel_table, watched_neurons
from neuroplan.protocol.settings import Record
from neuroplan.protocol.store import Kept, Store
from neuroplan.recording.mapped import page_out
from neuroplan.recording.recording import Recording
from neuroplan.tasks.parsing import Floats

_TRIALS_IN_MEMORY = 256


def chosen_pools(circuit: Circuit, record: Record) -> Indices:
    chosen = np.ones(len(circuit.pools), dtype=np.bool_)
    if "is_relay" in circuit.pools and not record.relays:
        circuit = replace(circuit, pools=circuit.pools[~circuit.pools.is_relay])
        chosen = chosen[: len(circuit.pools)]
    for column, wanted in (("region", record.regions), ("label", record.labels)):
        if wanted is not None:
            for name in listed(wanted):
                require_name(column, name, circuit.pools[column].unique(), "record")
            chosen &= circuit.pools[column].isin(listed(wanted)).to_numpy()
    return np.flatnonzero(chosen)


def probes_for(circuit: Circuit, record: Record, engine: type[Engine], tick: float) -> Probes:
    neurons = np.zeros(len(circuit.pools), dtype=np.int64)
    if engine.spikes:
        sample = circuit.neurons if record.neurons == "all" else min(record.neurons, circuit.neurons)
        neurons[chosen_pools(circuit, record)] = sample
    if engine.connectivity is None and (record.relays or len(record.voltages)):
        raise NeuroplanError('record: only engine="network" has relays, and voltages to record')
    watched = watched_neurons(circuit, record.voltages)
    for pool, neuron in watched:
        neurons[pool] = max(neurons[pool], neuron + 1)
    if record.bin is None:
        return Probes(neurons, 0, watched)
    ticks = record.bin / tick if engine.continuous else 1
    if ticks < 0.5 or abs(ticks - round(ticks)) > 1e-6:
        raise NeuroplanError(f"record: bin is {record.bin:g} s; it must be a multiple of {tick:g} s")
    return Probes(neurons, round(ticks), watched)


class Piece(NamedTuple):
    """One batch's share of the recording."""

    trials: Indices
    ticks: Ticks
    rates: Kept
    """(bin, pool), one trial after another."""
    spikes: list[Kept]
    spikes_per_unit: NDArray[np.int64]
    samples: list[Kept]


class Recorder:
    def __init__(self, preparation: Preparation, record: Record, store: Store) -> None:
        self._engine, self._store = preparation.engine, store
        self._circuit = self._engine.rewired(preparation.circuit)
        self._onset_tick = preparation.onset_tick
        self._probes, self._pools = self._engine.probes, chosen_pools(self._circuit, record)
        self._units = int(self._probes.neurons.sum())

    def _bins(self, ticks: Ticks) -> Ticks:
        """Whole bins only."""
        return ticks // self._probes.ticks_per_bin if self._probes.ticks_per_bin else 0 * ticks

    def take(self, batch: Batch) -> Piece:
        state = batch.state
        bins = self._bins(state.clock)
        whole = [each[:count] for each, count in zip(state.binned, bins.tolist(), strict=True)]
        rates = np.concatenate(whole).take(self._pools, axis=1)
        rates *= self._circuit.neuron.peak_rate / max(self._probes.ticks_per_bin, 1)
        spikes = [np.concatenate(pieces) for pieces in state.spikes] if self._units else []
        counts = sum(
            (np.bincount(each[:, 0], minlength=self._units) for each in spikes),
            np.zeros(self._units, np.int64),
        )
        keep = self._store.keep
        samples = [] if state.samples is None else zip(state.samples, state.clock, strict=True)
        sampled = [keep(each[:ticks].copy()) for each, ticks in samples]
        return Piece(batch.trials, state.clock, keep(rates), [keep(each) for each in spikes], counts, sampled)

    def finish(self, pieces: list[Piece], agent: Agent, metadata: Mapping[str, Any]) -> Recording:
        order = np.concatenate([piece.trials for piece in pieces]).argsort()
        log, runs = agent.run.log, agent.world.session.runs
        lengths = np.concatenate([piece.ticks for piece in pieces])[order] * self._engine.tick
        # Trials start on whole seconds, with a gap in which nothing is observed.
        starts = np.arange(len(lengths), dtype=np.float64) * (ceil(lengths.max()) + 1)
        trials = log.table(agent.world, starts)
        first = pd.DataFrame({"start_time": starts, "stop_time": starts + lengths})
        if runs > 1:
            first["run"] = np.arange(len(trials)) // (len(trials) // runs)
        pools = self._circuit.pools.filter([*POOL_COLUMNS, "kind"])
        units = self._unit_table(pools)
        times, offsets = self._spikes(pieces, order, starts)
        signals = {}
        if self._probes.watched:
            channels = channel_table(self._circuit, self._probes.watched)
            kept = [each for piece in pieces for each in piece.samples]
            signals = channel_signals(
                list(channels.index), [kept[at]() for at in order], starts, self._engine.tick
            )
            units, offsets = pd.concat([units, channels]), np.pad(offsets, (0, len(channels)), "edge")
        return Recording(
            trials=pd.concat([first, trials], axis=1),
            units=units,
            spike_times=times,
            spike_offsets=offsets,
            signals=signals,
            observed=dict.fromkeys(units.index, np.column_stack([starts, starts + lengths])) or None,
            pools=pools.iloc[self._pools],
            rates=self._rates(pieces, len(trials)) if self._probes.ticks_per_bin else None,
            declared_events=tuple(log.event_names(agent.world)),
            metadata=metadata,
            **agent.results(),
        )

    def _unit_table(self, pools: pd.DataFrame) -> pd.DataFrame:
        rows = np.repeat(np.arange(len(pools)), self._probes.neurons)
        numbers = (number for count in self._probes.neurons.tolist() for number in range(count))
        names = [f"{pool} #{n}" for pool, n in zip(pools.index[rows].tolist(), numbers, strict=True)]
        columns = {"region": pools["region"], "pool": pools.index, **pools}
        return pd.DataFrame(
            {name: each.array[rows] for name, each in columns.items()}, pd.Index(names, dtype=str)
        )

    def _spikes(
        self, pieces: list[Piece], order: Indices, starts: Floats
    ) -> tuple[Floats, NDArray[np.int64]]:
        offsets = np.append(0, np.cumsum(sum(piece.spikes_per_unit for piece in pieces)))
        times = self._store.allocate((int(offsets[-1]),), np.float64)
        if self._units:
            from neuroplan.protocol.spikes_by_unit import file_spikes

            kept, cursors = [each for piece in pieces for each in piece.spikes], offsets[:-1].copy()
            for trial, index in enumerate(order.tolist()):
                file_spikes(kept[index](), starts[trial], self._engine.dt, cursors, np.asarray(times))
                if trial % _TRIALS_IN_MEMORY == 0:
                    page_out(times)
            page_out(times)
        return times, offsets

    def _rates(self, pieces: list[Piece], trials: int) -> xr.DataArray:
        most = max(int(self._bins(piece.ticks).max()) for piece in pieces)
        rates = self._store.allocate((trials, most, len(self._pools)), np.float32)
        for piece in pieces:
            bins, flat = self._bins(piece.ticks), piece.rates()
            for trial, count, end in zip(
                piece.trials.tolist(), bins.tolist(), bins.cumsum().tolist(), strict=True
            ):
                rates[trial, :count], rates[trial, count:] = flat[end - count : end], np.nan
            page_out(rates)
        centres = (
            (np.arange(most) + 0.5) * self._probes.ticks_per_bin - self._onset_tick
        ) * self._engine.tick
        coords = [
            ("trial", np.arange(trials)),
            ("time", centres.round(9)),
            ("pool", self._circuit.pools.index[self._pools]),
        ]
        return xr.DataArray(rates, coords, name="rate", attrs={"units": "Hz"})
