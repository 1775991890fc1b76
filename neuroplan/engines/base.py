"""What every engine does: advance a batch of trials through one epoch.

Engines know only pools and branches. Time is counted in ticks, one for each update of the drives.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.dale import obeying_dale
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.interventions import Intervention
from neuroplan.circuit.network import Connectivity
from neuroplan.engines.epoch import Effect
from neuroplan.engines.epoch import Epoch as Epoch
from neuroplan.engines.epoch import Readout as Readout
from neuroplan.engines.epoch import Ticks as Ticks
from neuroplan.errors import NeuroplanError, require_number, require_type
from neuroplan.tasks.parsing import Floats

Seeds = NDArray[np.uint32]
SEED_WORDS = 4
_FIRST_BINNED = 30_000_000
_DT_DIVIDES = 0.005
_COARSEST_DT = 0.001


@dataclass(frozen=True)
class Probes:
    neurons: NDArray[np.int64]
    """How many of each pool's neurons to take spikes from."""
    ticks_per_bin: int
    """For pool rates, or 0 for none."""
    watched: tuple[tuple[int, int], ...] = ()
    """(pool, neuron) for each neuron whose voltage and branches are recorded."""


@dataclass
class State:
    """A batch of trials under way. Nothing is recorded before tick 0."""

    clock: Ticks
    traces: NDArray[Any]
    """(trial, pool): rates as the pools' synapses pass them on, as 1 for probability 1."""
    binned: NDArray[np.float32]
    """(trial, bin, pool): the sum over each bin's ticks of the rates, on the same scale."""
    spikes: list[list[NDArray[np.int32]]]
    """For each trial, pieces with the rows (unit, step), in order of time within each unit."""
    samples: NDArray[np.float32] | None = None
    """(trial, tick, channel): the watched neurons' voltages, and then each one's branches."""
    hidden: dict[str, Any] = field(default_factory=dict)
    """Whatever else the engine keeps, such as membrane potentials."""


class Engine(ABC):
    continuous: ClassVar[bool] = True
    spikes: ClassVar[bool] = False
    fixed_batch: ClassVar[int | None] = None
    """Set if results depend on how trials are batched, so that the number of workers must not change it."""
    parallel: ClassVar[bool] = True
    connectivity: ClassVar[Connectivity | None] = None
    """Set if each neuron has synapses of its own."""

    def __init__(self, circuit: Circuit, dt: float, noise: bool, probes: Probes) -> None:
        self.circuit, self.dt, self.noise, self.probes = circuit, dt, noise, probes
        self.tick = self.tick_for(dt)

    @classmethod
    def tick_for(cls, dt: float) -> float:
        """Drives are updated on every second step of the membranes."""
        steps = _DT_DIVIDES / require_number("dt", dt, least=2e-5)
        if dt > _COARSEST_DT or abs(steps - round(steps)) > 1e-6:
            raise NeuroplanError(
                f"dt is {dt:g} s; it must be at most {_COARSEST_DT:g} s and divide {_DT_DIVIDES:g} s evenly, "
                "such as 0.0005 or 0.0001"
            )
        return 2 * dt

    @classmethod
    def wired(cls, connectivity: Connectivity | None) -> type[Engine]:
        """This engine, with another connectivity than its usual one."""
        if connectivity is None:
            return cls
        require_type("connectivity", connectivity, Connectivity)
        if cls.connectivity is None:
            raise NeuroplanError(
                'a network or a connectivity is for engine="network"; the others connect whole pools'
            )
        return type(cls.__name__, (cls,), {"connectivity": connectivity})

    @classmethod
    def rewired(cls, circuit: Circuit) -> Circuit:
        """The circuit, with any pools that this engine adds after its own."""
        return circuit if cls.connectivity is None else obeying_dale(circuit).circuit

    @classmethod
    def cost(cls, circuit: Circuit) -> tuple[int, int]:
        """About how many neuron-steps one trial's tick is worth, and how many bytes its state takes."""
        terms = 40 * (len(circuit.synapses.branch) + len(circuit.inputs.branch))
        if not cls.spikes:
            return 40 * len(circuit.pools), terms
        if cls.connectivity is None:
            return 2 * circuit.n_neurons, terms + 4 * circuit.n_neurons
        rewired = cls.rewired(circuit)
        currents = len(rewired.synapses.branch) * circuit.neurons
        return 4 * rewired.n_neurons + 2 * currents, terms + 40 * rewired.n_neurons + 4 * currents

    def effect_of(self, intervention: Intervention, rest: Floats) -> Effect:
        """`rest` holds the resting drive of each of the circuit's own pools."""
        if self.connectivity is None or intervention.to is not None:
            return Effect.of(intervention, self.circuit, rest)
        dale = obeying_dale(self.circuit)
        return Effect.of(intervention, dale.circuit, dale.rates(rest))

    def new_state(self, traces: NDArray[Any], first_tick: int, last_tick: int) -> State:
        trials, pools = traces.shape
        bins = -(-last_tick // self.probes.ticks_per_bin) if self.probes.ticks_per_bin else 0
        binned = np.zeros((trials, min(bins, _FIRST_BINNED // (trials * pools)), pools), dtype=np.float32)
        return State(np.full(trials, first_tick), traces, binned, [[] for _ in range(trials * self.spikes)])

    def make_room(self, state: State, tick: int) -> None:
        """Let the rates be binned up to this tick. Most trials end long before the last that they could reach."""
        trials, held, pools = state.binned.shape
        needed = -(-tick // self.probes.ticks_per_bin) if self.probes.ticks_per_bin else 0
        if needed > held:
            grown = np.zeros((trials, max(needed, 2 * held), pools), dtype=np.float32)
            grown[:, :held], state.binned = state.binned, grown

    @abstractmethod
    def start(self, seeds: Seeds, traces: Floats, first_tick: int, last_tick: int) -> State:
        """A trial for each row of `seeds` (trial, SEED_WORDS) and of `traces`. None will outlast `last_tick`."""

    @abstractmethod
    def advance(self, state: State, epoch: Epoch) -> NDArray[np.bool_]:
        """Run each trial to its `until`, or until its readout crosses the bound. Returns which crossed."""

    def close(self) -> None:  # noqa: B027
        """Release anything held outside memory."""
