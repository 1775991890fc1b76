"""The spiking circuit as a hand-vectorised JAX loop, with either of two cheap kinds of noise.

It is tuned for XLA on one core. Trials lie on the last axis, so that gathers move whole vectors. Sums over
synapses are padded gathers, since scatters are slow. XLA fuses only loops with one output, so the refractory
countdown is kept in the voltage, and two steps share one pass and one hash. It has no readout, which spares it
some work, and only the compiled loop is timed: not compiling, nor turning its flags into spike times.
"""

import time
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.peers.cheap_noise import NOISE_BEND, NOISE_SD
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import calibrate
from neuroplan.engines.base import Engine, Epoch, Probes, State
from neuroplan.engines.brian2.engine import physiology_of

HELD = -1024.0
"""A neuron with n refractory steps left has the voltage n × HELD."""


def summing(owners: np.ndarray, count: int) -> Callable[[jax.Array], jax.Array]:
    """A function that adds up the rows of each owner. Owners with about as many rows share a padded gather."""
    sizes, firsts = np.bincount(owners, minlength=count), np.searchsorted(owners, np.arange(count))
    widths = 2 ** np.ceil(np.log2(np.maximum(sizes, 2))).astype(int)
    groups = [np.flatnonzero(widths == width) for width in np.unique(widths)]
    tables = []
    for group in groups:
        ranks = np.arange(widths[group[0]])[:, None]
        tables.append(np.where(ranks < sizes[group], firsts[group] + ranks, len(owners)))
    order = np.concatenate(groups).argsort()

    def add_up(rows: jax.Array) -> jax.Array:
        rows = jnp.concatenate([rows, jnp.zeros_like(rows[:1])])
        return take(jnp.concatenate([sum(take(rows, each) for each in table) for table in tables]), order)

    return add_up


def take(rows: jax.Array, index: np.ndarray) -> jax.Array:
    return rows.at[index].get(mode="promise_in_bounds")


def hashed_noise(v: jax.Array, key: jax.Array) -> list[jax.Array]:
    counter = jax.lax.iota(jnp.uint32, v.size).reshape(v.shape) + key
    word = (counter ^ (counter >> 16)) * jnp.uint32(0x7FEB352D)
    word = (word ^ (word >> 15)) * jnp.uint32(0x846CA68B)
    word = (word ^ (word >> 16)).view(jnp.int32)
    uniforms = [each.astype(jnp.float32) for each in (word, word << 16)]
    return [each * (each * each + NOISE_BEND) for each in uniforms]


def tabled_noise(v: jax.Array, key: jax.Array) -> list[jax.Array]:
    """Our way, as XLA does it best: all neurons read one slice, from a white table that goes round twice."""
    white = np.fft.irfft(np.sign(np.fft.rfft(np.random.default_rng(0).normal(size=v.size))), v.size)
    table = jnp.asarray(np.tile((white - white.mean()) / white.std() * NOISE_SD, 2), jnp.float32)
    places = (each % v.size for each in (key, key * jnp.uint32(0x846CA68B) >> 4))
    return [jax.lax.dynamic_slice(table, (place,), (v.size,)).reshape(v.shape) for place in places]


def loop_for(circuit: Circuit, dt: float, probed: int, noise_pair: Callable) -> Callable:
    cell, branches, single = (
        physiology_of(circuit, dt),
        circuit.branches,
        partial(np.asarray, dtype=np.float32),
    )
    leak, dead = dt / cell["tau"], round(cell["refractory"] / dt)
    gains, biases = (single(cell[name])[:, None] * np.float32(leak) for name in ("gains", "biases"))
    speeds = single(-np.expm1(-2 * dt / circuit.pools.tau.to_numpy()))[:, None]
    floors = single(np.maximum(branches.floor, circuit.floor))[:, None]
    rate_per_spike = 1 / (circuit.neurons * cell["peak_rate"] * 2 * dt)
    kick = cell["noise"] * leak**0.5 / NOISE_SD
    to_branches = summing(circuit.synapses.branch, len(branches.pool))
    to_pools = summing(branches.pool, len(circuit.pools))

    def currents(traces, weights, inputs, scale, offset):
        z = inputs + to_branches(weights * take(traces, circuit.synapses.source))
        floored = jnp.maximum(z, floors)
        logs = jnp.log(floored)
        if cell["subunits"]:
            logs = cell["subunit_offset"] + sum(
                w * floored / (floored + half) for w, half in cell["subunits"]
            )
        modulation = jnp.where(branches.modulator[:, None] < 0, 1, take(z, np.maximum(branches.modulator, 0)))
        terms = single(branches.gain)[:, None] * modulation * jnp.where(branches.linear[:, None], z, logs)
        drive = scale * jnp.exp(jnp.clip(to_pools(terms), -30, 30)) + offset
        root = (
            jnp.sqrt(jnp.sqrt(jnp.clip(drive, cell["least_drive"], cell["most_drive"]))) - cell["root_centre"]
        )
        current = jnp.zeros_like(root)
        for coefficient in cell["current_polynomial"]:
            current = current * root + coefficient
        return jnp.where(drive > 0, current, cell["silent_current"]).ravel()

    def tick(epoch, carry, key):
        traces, v, current = carry
        push = gains * current + biases
        for noise in noise_pair(v, key):
            moved = v * (1 - leak) + push + kick * noise
            v = jnp.where(v < HELD / 2, v - HELD, jnp.where(moved > 1, HELD * (dead - 1), moved))
        fired = v <= HELD * (dead - 2)
        traces += speeds * (
            fired.sum(axis=0, dtype=jnp.float32).reshape(traces.shape) * rate_per_spike - traces
        )
        flags = fired[:probed].astype(jnp.int8) + (v[:probed] <= HELD * (dead - 1))
        return (traces, v, currents(traces + 1e-20, *epoch)), flags

    def run(traces, v, epoch, keys):
        (traces, v, _), flags = jax.lax.scan(
            partial(tick, epoch), (traces, v, currents(traces, *epoch)), keys
        )
        return traces, v, flags

    return jax.jit(run)


def engine(seconds: list[float], *, batch: int, noise_pair: Callable) -> type[Engine]:
    """An engine for open-loop trials, `batch` at a time, that adds the time of each epoch to `seconds`."""

    class Jax(Engine):
        spikes, parallel, fixed_batch = True, False, batch

        def __init__(self, circuit: Circuit, dt: float, noise: bool, probes: Probes) -> None:
            super().__init__(circuit, dt, noise, probes)
            self.loop, self.compiled = loop_for(circuit, dt, int(probes.neurons[0]), noise_pair), {}

        def start(self, seeds: np.ndarray, traces: np.ndarray, first_tick: int, last_tick: int) -> State:
            state = self.new_state(traces.astype(np.float32), first_tick, last_tick)
            voltages = calibrate(self.circuit.neuron, self.circuit.neurons, self.dt).initial_voltages(
                traces[0]
            )
            state.hidden["v"] = voltages.T.repeat(len(seeds), axis=1).astype(np.float32)
            state.hidden["rng"] = np.random.default_rng(seeds[0])
            return state

        def advance(self, state: State, epoch: Epoch) -> np.ndarray:
            trials, began = len(state.clock), int(state.clock[0])
            keys = state.hidden["rng"].integers(1 << 32, size=epoch.until[0] - began, dtype=np.uint32)
            values = [each.T.astype(np.float32) for each in epoch.plain]
            arguments = jax.block_until_ready(
                jax.device_put((state.traces.T, state.hidden["v"], values, keys))
            )
            if (shape := (trials, len(keys))) not in self.compiled:
                self.compiled[shape] = self.loop.lower(*arguments).compile()
            started = time.process_time()
            traces, state.hidden["v"], flags = jax.block_until_ready(self.compiled[shape](*arguments))
            seconds.append(time.process_time() - started)

            state.traces[:], state.clock[:] = traces.T, epoch.until
            flags = np.asarray(flags).reshape(len(keys), flags.shape[1], -1, trials)
            for trial, pieces in enumerate(state.spikes):
                ticks, neurons, pools = found = np.nonzero(flags[..., trial])
                steps = 2 * (began + ticks) + flags[..., trial][found] - 1
                spikes = np.column_stack([pools * flags.shape[1] + neurons, steps])
                pieces.append(spikes[steps >= 0].astype(np.int32))
            return np.zeros(trials, dtype=np.bool_)

    return Jax
