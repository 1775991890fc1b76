"""Write a circuit as equations: pools, weighted sums of them, and branches."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neuroplan.circuit.arithmetic import ARITHMETICS, DEFAULT_SUBUNITS, FLOOR, MOST_SUBUNITS
from neuroplan.circuit.form import Branches, Circuit, Indices, PlasticSlot, Terms
from neuroplan.circuit.neuron import Neuron
from neuroplan.circuit.plasticity import Plasticity
from neuroplan.errors import (
    NeuroplanError,
    require_count,
    require_name,
    require_number,
    require_type,
    unknown_name,
)
from neuroplan.tasks.game import Game
from neuroplan.tasks.pavlovian import Pavlovian
from neuroplan.tasks.task import Task

DEFAULT_NEURONS = 100
MOST_NEURONS = 50_000_000
FAST_SYNAPSE = 0.01
CONTINUOUS = "continuous"
"""A slot that every circuit has: 1 on the engines that run in continuous time, and 0 on `messages`."""
_POOL_TYPES: dict[str, Any] = {
    "region": "str",
    "label": "str",
    "step": "Int64",
    "state": "string",
    "action": "string",
    "tau": float,
    "scale": float,
    "stage": int,
}


class _Term(NamedTuple):
    source: str | None
    weight: float
    slots: tuple[int, ...]


class Sum:
    """A weighted sum of pools' rates and constants. Weights may be multiplied by up to two slots."""

    __slots__ = ("terms",)
    __array_ufunc__ = None  # so that a NumPy number on the left defers to the operators here

    def __init__(self, terms: Iterable[_Term] = ()) -> None:
        self.terms = tuple(terms)

    def __add__(self, other: Sum | float) -> Sum:
        return Sum(self.terms + _as_sum(other).terms)

    def __sub__(self, other: Sum | float) -> Sum:
        return self + -1.0 * other

    def __rsub__(self, other: float) -> Sum:
        return -1.0 * self + other

    def __mul__(self, other: Sum | float) -> Sum:
        return Sum(_times(mine, theirs) for mine in self.terms for theirs in _as_sum(other).terms)

    def __truediv__(self, other: float) -> Sum:
        return self * (1 / other)

    __radd__, __rmul__ = __add__, __mul__


def _as_sum(value: Sum | float) -> Sum:
    return value if isinstance(value, Sum) else Sum([_Term(None, float(value), ())] if value else [])


def _times(first: _Term, second: _Term) -> _Term:
    if first.source and second.source:
        raise NeuroplanError(f"{first.source!r} and {second.source!r} multiply only as separate branches")
    if len(slots := first.slots + second.slots) > 2:
        raise NeuroplanError("a weight can be multiplied by at most two slots")
    return _Term(first.source or second.source, first.weight * second.weight, slots)


def total(parts: Iterable[Sum]) -> Sum:
    """The sum of many, in linear time."""
    return Sum(chain.from_iterable(part.terms for part in parts))


class Pool(Sum):
    """A pool's rate, as 1 for probability 1. It can be used in sums before it is defined."""

    __slots__ = ("encodes", "name")

    def __init__(
        self, label: str, step: int | None = None, state: str | None = None, action: str | None = None
    ) -> None:
        self.encodes = (label, step, state, action)
        details = ", ".join([str(detail) for detail in self.encodes[1:] if detail is not None])
        self.name = f"{label} ({details})" if details else label
        self.terms = (_Term(self.name, 1.0, ()),)


class Slot:
    """A named array of values that change between trials or within them. Index it to use one in a sum."""

    def __init__(self, positions: Indices) -> None:
        self._positions = positions

    def __getitem__(self, index: int | tuple[int, ...]) -> Sum:
        return Sum([_Term(None, 1.0, (int(self._positions[index]),))])


@dataclass(frozen=True, slots=True)
class Branch:
    """One factor of a pool's drive: `input ** gain`, or `exp(gain · input)` if linear."""

    input: Sum | float
    gain: float = 1.0
    linear: bool = False
    floor: float = 0.0
    """Give a divisor a floor, or silence divided by silence comes out as 1."""
    modulator: Sum | None = None
    """Multiplies the gain."""


class _Learning(NamedTuple):
    rule: Plasticity
    names: tuple[str, ...]
    products: list[tuple[int, list[tuple[_Term, ...]]]]
    """Each with the position of the weight that it changes, and its factors."""


class Wiring:
    """A circuit under construction."""

    def __init__(self) -> None:
        self._pools: dict[str, tuple[Any, ...]] = {}
        self._branches: list[tuple[int, float, bool, float, int]] = []
        self._terms: list[tuple[_Term, ...]] = []
        self._slots: dict[str, Indices] = {}
        self._slot_defaults = [1.0]
        self._stage = 0
        self._plastic: dict[str, _Learning] = {}
        self.continuous = self.slot(CONTINUOUS, 1.0)[()]

    def slot(self, name: str, default: ArrayLike) -> Slot:
        """Add a slot with the shape of its default. A single value is used as `slot[()]`."""
        if name in self._slots:
            raise NeuroplanError(f"the slot {name!r} is defined twice")
        values = np.asarray(default, dtype=np.float64)
        self._slots[name] = np.asarray(
            len(self._slot_defaults) + np.arange(values.size).reshape(values.shape)
        )
        self._slot_defaults += values.ravel().tolist()
        return Slot(self._slots[name])

    def plastic(
        self, name: str, first: ArrayLike, rule: Plasticity, names: Sequence[str] | None = None
    ) -> Slot:
        """Add a slot of weights that learn, and that are carried from each trial to the next.

        Args:
            name: of the slot.
            first: the weights before any learning.
            rule: how fast they change, and within what limits. `learn` says what drives them.
            names: one for each weight, for `Record(weights=True)`. By default the slot's name, numbered.
        """
        require_type("plastic", rule, Plasticity)
        slot, size = self.slot(name, first), np.size(first)
        if names is None:
            names = [f"{name} {number}" for number in range(size)] if np.ndim(first) else [name]
        if len(names) != size:
            raise NeuroplanError(f"the slot {name!r} has {size} weights, but {len(names)} names")
        self._plastic[name] = _Learning(rule, tuple(names), [])
        return slot

    def learn(self, weight: Sum, *factors: Sum | float) -> None:
        """Let one plastic weight change by the product of the factors, such as a presynaptic pool and dopamine.

        In a factor, a pool stands for its mean rate over the trial, of which its `tau` sets how much counts: a short
        one gives the rate at the end, and one far longer than the trial counts every spike alike. Products that are
        given for the same weight add up.
        """
        for name, learning in self._plastic.items():
            positions = self._slots[name].ravel()
            match weight.terms if isinstance(weight, Sum) else None:
                case [_Term(None, 1.0, [at])] if factors and positions[0] <= at <= positions[-1]:
                    sums = [_as_sum(each).terms or (_Term(None, 0.0, ()),) for each in factors]
                    learning.products.append((at - positions[0], sums))
                    return
        raise NeuroplanError(
            "learn takes one entry of a slot that `plastic` made, and then at least one factor"
        )

    def next_stage(self) -> None:
        """On `messages` the pools of a stage update together, and see this sweep's earlier stages."""
        self._stage += 1

    def define(
        self,
        pool: Pool,
        region: str,
        *factors: Branch | Sum | float,
        scale: float = 1.0,
        tau: float = FAST_SYNAPSE,
    ) -> None:
        """Give a pool its region and its drive, `scale` times the product of the factors."""
        if pool.name in self._pools:
            raise NeuroplanError(f"the pool {pool.name!r} is defined twice")
        index = len(self._pools)
        self._pools[pool.name] = (region, *pool.encodes, tau, scale, self._stage)
        modulators: dict[tuple[_Term, ...], int] = {}
        for factor in factors:
            branch = factor if isinstance(factor, Branch) else Branch(factor)
            modulator = -1
            if branch.modulator is not None:
                if branch.modulator.terms not in modulators:
                    modulators[branch.modulator.terms] = len(self._branches)
                    self._branches.append((index, 0.0, True, 0.0, -1))
                    self._terms.append(branch.modulator.terms)
                modulator = modulators[branch.modulator.terms]
            self._branches.append((index, branch.gain, branch.linear, branch.floor, modulator))
            self._terms.append(_as_sum(branch.input).terms)

    def compile(
        self,
        *,
        neurons: int = DEFAULT_NEURONS,
        neuron: Neuron | None = None,
        arithmetic: str = "multiplicative",
        subunits: int = DEFAULT_SUBUNITS,
        floor: float = FLOOR,
        task: Task | Game | Pavlovian | None = None,
        parameters: Mapping[str, Any] | None = None,
        agent: type[Any] | None = None,
    ) -> Circuit:
        if not self._branches:
            raise NeuroplanError("a circuit needs at least one pool with a branch")
        require_name("arithmetic", arithmetic, ARITHMETICS)
        if subunits != DEFAULT_SUBUNITS and arithmetic != "log-dendrite":
            raise NeuroplanError("subunits would change nothing, as only arithmetic='log-dendrite' has them")
        neurons = require_count("neurons", neurons)
        require_count(f"neurons × {len(self._pools):,} pools", neurons * len(self._pools), most=MOST_NEURONS)
        by_column = zip(_POOL_TYPES.items(), zip(*self._pools.values(), strict=True), strict=True)
        columns = {name: pd.array(values, kind) for (name, kind), values in by_column}
        pools = pd.DataFrame(columns, pd.Index(self._pools, name="pool"))
        if not (sound := (np.array(columns["tau"]) >= 0.002) & (np.array(columns["scale"]) >= 0)).all():
            name = pools.index[int(sound.argmin())]
            raise NeuroplanError(
                f"the pool {name!r} needs a tau of at least 0.002 s and a scale of at least 0"
            )
        terms = self._compiled_terms(self._terms)
        is_input = terms.source < 0
        circuit = Circuit(
            pools=pools,
            branches=Branches(*map(np.array, zip(*self._branches, strict=True))),
            synapses=Terms._make(array[~is_input] for array in terms),
            inputs=Terms._make(array[is_input] for array in terms),
            slots=dict(self._slots),
            slot_defaults=np.array(self._slot_defaults),
            neurons=neurons,
            neuron=neuron or Neuron(),
            arithmetic=arithmetic,
            subunits=require_count("subunits", subunits, most=MOST_SUBUNITS),
            floor=require_number("floor", floor, least=1e-30),
            task=task,
            parameters=dict(parameters or {}),
            agent=agent,
            plastic={name: self._compiled_plasticity(name) for name in self._plastic},
        )
        for array in (*circuit.branches, *circuit.synapses, *circuit.inputs, circuit.slot_defaults):
            if not np.isfinite(array).all():
                raise NeuroplanError("every weight, gain and slot default must be a finite number")
            array.flags.writeable = False
        return circuit

    def _compiled_plasticity(self, slot: str) -> PlasticSlot:
        rule, names, products = self._plastic[slot]
        if not products:
            raise NeuroplanError(
                f"the slot {slot!r} is plastic, but `learn` gave none of its weights a factor"
            )
        targets, factors = zip(*products, strict=True)
        sums = list(chain.from_iterable(factors))
        starts = (np.cumsum([0, *map(len, each)])[:-1] for each in (sums, factors))
        return PlasticSlot(
            rule, names, self._compiled_terms(sums), next(starts), next(starts), np.array(targets)
        )

    def _compiled_terms(self, sums: Sequence[tuple[_Term, ...]]) -> Terms:
        index = {None: -1} | {name: position for position, name in enumerate(self._pools)}
        terms = list(chain.from_iterable(sums))
        for term in terms:
            if term.source not in index:
                raise unknown_name(
                    "pool", term.source, self._pools, "a branch reads a pool that is not defined"
                )
        return Terms(
            branch=np.repeat(np.arange(len(sums)), [len(each) for each in sums]),
            source=np.array([index[term.source] for term in terms], dtype=np.intp),
            weight=np.array([term.weight for term in terms], dtype=np.float64),
            slots=np.array([(*term.slots, 0, 0)[:2] for term in terms], dtype=np.intp).reshape(-1, 2),
        )
