"""The `brian2` engine: the spiking engine's neurons and wiring in Brian2's C++ standalone mode.

A standalone program cannot call back. So it is compiled once, and run once for each epoch of each trial, with
the state and the weights as its arguments. That closes the loop: it can act and learn like any other engine.
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.arithmetic import MOST_DRIVE, fit_subunits
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.neuron import LEAST_DRIVE, ROOT_CENTRE, calibrate, current_as_ratio
from neuroplan.engines.base import Engine, Epoch, Probes, Readout, Seeds, State
from neuroplan.engines.brian2.program import Program, Results
from neuroplan.tasks.parsing import Floats

EPOCH_VARIABLES = ("synapses.weight", "branches.constant_input", "trunks.scale", "trunks.offset")
"""Brian2's names for the fields of `Plain`."""
_LONG_AGO = -1.0
_MOST_POOL_TICKS = 10_000_000
"""Longer epochs are run in parts, which bounds the memory of Brian2's monitors."""


def physiology_of(circuit: Circuit, dt: float, single_neurons: bool = False) -> dict[str, Any]:
    """The neurons and dendrites, as the plain numbers that `build_network` takes."""
    neuron, calibration = circuit.neuron, calibrate(circuit.neuron, circuit.neurons, dt)
    fit = fit_subunits(circuit.subunits) if circuit.arithmetic == "log-dendrite" else None
    return {
        "dt": float(dt),
        **{name: float(getattr(neuron, name)) for name in ("tau", "refractory", "noise", "peak_rate")},
        "gains": calibration.gains.tolist(),
        "biases": calibration.biases.tolist(),
        "current_polynomial": calibration.coefficients.tolist(),
        **(
            {"current_ratio": current_as_ratio(neuron, circuit.neurons, dt).tolist()}
            if single_neurons
            else {}
        ),
        "root_centre": ROOT_CENTRE,
        "least_drive": LEAST_DRIVE,
        "most_drive": MOST_DRIVE,
        "silent_current": calibration.silent_current,
        "floor": circuit.floor,
        "subunits": np.column_stack([fit.weights, fit.half_saturations]).tolist() if fit else [],
        "subunit_offset": fit.offset if fit else 0.0,
    }


def bound_of(readout: Readout, trial: int, tick: float, zero: int) -> dict[str, float]:
    """The readout's variables in Brian2, whose clock reads 0 on the tick `zero`."""
    return {
        "bound": float(readout.bound[trial] - readout.fall[trial] * zero),
        "fall": float(readout.fall[trial] / tick),
        "lowest_bound": float(readout.lowest[trial]),
        "least_total": readout.least_total,
    }


class Brian2(Engine):
    spikes = True
    fixed_batch = 1
    builder: ClassVar[str] = "neuroplan.engines.brian2.build"
    """The module that writes and compiles the program."""

    def __init__(self, circuit: Circuit, dt: float, noise: bool, probes: Probes) -> None:
        super().__init__(circuit, dt, noise, probes)
        ranks = np.arange(probes.neurons.max())[:, None]
        first_units = np.cumsum(probes.neurons) - probes.neurons
        self._unit_of = np.where(ranks < probes.neurons, first_units + ranks, -1).ravel()
        self._wanted = [
            "tick.timestep",
            "readout.leaders",
            "pools.activity",
            "neurons.v",
            "neurons.lastspike",
        ]
        self._wanted += ["spikes.i", "spikes.t"] * bool(len(self._unit_of))
        self._wanted += ["counts.spike_count"] * bool(probes.ticks_per_bin)
        order = {
            "physiology": physiology_of(circuit, dt, self.connectivity is not None),
            "wiring": self.wiring(),
            "monitors": {"probed": len(self._unit_of), "count_spikes": probes.ticks_per_bin > 0},
        }
        self._program = Program(self.builder, order)

    def wiring(self) -> dict[str, Any]:
        """As `build_network` takes it."""
        circuit = self.rewired(self.circuit)
        ends = {"source": circuit.synapses.source, "target": circuit.synapses.branch}
        return {"tau": circuit.pools.tau.to_numpy(np.float64), **circuit.branches._asdict(), **ends}

    def values(self, state: State, epoch: Epoch, trial: int) -> dict[str, Any]:
        """The weights and inputs of one trial's epoch, by their names in Brian2."""
        return {name: each[trial] for name, each in zip(EPOCH_VARIABLES, epoch.plain, strict=True)}

    def start(self, seeds: Seeds, traces: Floats, first_tick: int, last_tick: int) -> State:
        state = self.new_state(traces.copy(), first_tick, last_tick)
        calibration = calibrate(self.circuit.neuron, self.circuit.neurons, self.dt)
        voltages = np.array([calibration.initial_voltages(row).T.ravel() for row in traces])
        state.hidden = {
            "seeds": seeds,
            "voltages": voltages,
            "last_spikes": np.full_like(voltages, _LONG_AGO),
        }
        return state

    def advance(self, state: State, epoch: Epoch) -> NDArray[np.bool_]:
        crossed = np.zeros(len(state.clock), dtype=np.bool_)
        for trial in range(len(crossed)):
            while state.clock[trial] < epoch.until[trial] and not crossed[trial]:
                variables = self.run_program(self._arguments(state, epoch, trial)).variables
                self._take(state, trial, variables)
                crossed[trial] = variables["readout.leaders"][0] > 0
        return crossed

    def run_program(self, arguments: dict[str, Any]) -> Results:
        return self._program.run(arguments, self._wanted)

    def _arguments(self, state: State, epoch: Epoch, trial: int) -> dict[str, Any]:
        now, pools = int(state.clock[trial]), state.traces.shape[1]
        seed = np.random.SeedSequence([*state.hidden["seeds"][trial].tolist(), now % (1 << 32)])
        bound = bound_of(epoch.readout, trial, self.tick, now)
        return {
            "control.ticks_wanted": min(epoch.until[trial] - now, max(1, _MOST_POOL_TICKS // pools)),
            "control.noise_seed": seed.generate_state(1).view(np.int32),
            "neurons.v": state.hidden["voltages"][trial],
            "neurons.lastspike": state.hidden["last_spikes"][trial],
            "pools.activity": state.traces[trial],
            "pools.is_option": np.isin(np.arange(pools), epoch.readout.pools[trial]),
            **self.values(state, epoch, trial),
            **{f"readout.{name}": value for name, value in bound.items()},
        }

    def _take(self, state: State, trial: int, variables: dict[str, NDArray[Any]]) -> None:
        """Brian2's clock starts from 0 in every run."""
        began, ticks = int(state.clock[trial]), int(variables["tick.timestep"][0])
        state.clock[trial] += ticks
        state.traces[trial] = variables["pools.activity"]
        state.hidden["voltages"][trial] = variables["neurons.v"]
        state.hidden["last_spikes"][trial] = variables["neurons.lastspike"] - ticks * self.tick
        if len(self._unit_of):
            units = self._unit_of[variables["spikes.i"]]
            steps = 2 * began + np.rint(variables["spikes.t"] / self.dt)
            state.spikes[trial].append(
                np.column_stack([units, steps])[(units >= 0) & (steps >= 0)].astype(np.int32)
            )
        if self.probes.ticks_per_bin:
            counts = np.diff(variables["counts.spike_count"].reshape(ticks + 1, -1), axis=0)
            rates = counts / (self.circuit.neurons * self.circuit.neuron.peak_rate * self.tick)
            clock = began + np.arange(ticks)
            np.add.at(state.binned[trial], clock[clock >= 0] // self.probes.ticks_per_bin, rates[clock >= 0])

    def close(self) -> None:
        self._program.close()
