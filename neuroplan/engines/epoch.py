"""What stays fixed while an engine runs: the slots' values, the interventions that act, and when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan.circuit.form import Circuit, Indices
from neuroplan.circuit.interventions import Intervention
from neuroplan.tasks.parsing import Floats

Ticks = NDArray[np.int64]
Rows = NDArray[np.bool_]


class Readout(NamedTuple):
    """Ends a trial's epoch when the leading pool reaches `bound × max(sum of the pools, least_total)`."""

    pools: NDArray[np.int64]
    """(trial, option), with −1 for an option that is not there."""
    bound: Floats
    """For each trial, at tick 0. It falls by `fall` a tick, until it reaches `lowest`."""
    fall: Floats
    lowest: Floats
    least_total: float

    @classmethod
    def none(cls, trials: int) -> Readout:
        return cls(np.full((trials, 1), -1), np.ones(trials), np.zeros(trials), np.ones(trials), 1.0)


class Effect(NamedTuple):
    """An intervention, worked out for one circuit. It replaces each target's activity x by `scale · x + offset`."""

    site: str
    """"pools" for their drives, or "synapses" for the rates that these pass on."""
    targets: Indices
    scale: float
    offset: Floats

    @classmethod
    def of(cls, intervention: Intervention, circuit: Circuit, rest: Floats) -> Effect:
        """`rest` holds every pool's resting drive."""
        if intervention.to is None:
            site, targets = "pools", np.flatnonzero(intervention.chosen_pools(circuit))
            pools = targets
        else:
            site, targets = "synapses", intervention.chosen_synapses(circuit)
            pools = circuit.synapses.source[targets]
        return cls(site, targets, *intervention.effect(rest[pools], circuit.neuron.peak_rate))

    def within(self, count: int) -> Effect:
        """Its part that acts on the first so many targets. A network's relays come after the circuit's pools."""
        kept = self.targets < count
        return self._replace(targets=self.targets[kept], offset=self.offset[kept])


class Change(NamedTuple):
    """All effects on one site, as (trial, target). If none acts, there are no rows."""

    scale: Floats
    offset: Floats


_NO_CHANGE = Change(np.ones((0, 0)), np.zeros((0, 0)))


@dataclass(frozen=True)
class Epoch:
    """Making one costs nothing. An engine reads the slots and changes, or else asks for plain weights."""

    circuit: Circuit
    slots: Floats
    """(trial, slot value)."""
    until: Ticks
    readout: Readout
    acting: Sequence[tuple[Effect, Rows]] = ()
    """Each effect with a mask of the trials that it acts on, in the order in which they apply."""

    def change(self, site: str, size: int) -> Change:
        """For the site's first `size` targets."""
        acting = [
            (effect.within(size), rows) for effect, rows in self.acting if effect.site == site and rows.any()
        ]
        if not acting:
            return _NO_CHANGE
        shape = len(self.slots), size
        scale, offset = np.ones(shape), np.zeros(shape)
        for effect, rows in acting:
            at = np.flatnonzero(rows)[:, None], effect.targets
            scale[at] *= effect.scale
            offset[at] = effect.scale * offset[at] + effect.offset
        return Change(scale, offset)

    def weights_and_inputs(self) -> tuple[Floats, Floats]:
        circuit, change = self.circuit, self.change("synapses", len(self.circuit.synapses.branch))
        weights = circuit.synapses.weights_given(self.slots)
        inputs = (circuit.input_sums @ circuit.inputs.weights_given(self.slots).T).T
        if len(change.scale):
            np.add.at(inputs.T, circuit.synapses.branch, (weights * change.offset).T)
            weights *= change.scale
        return weights, inputs

    def scale_and_offset(self, usual_scale: Floats) -> tuple[Floats, Floats]:
        change, ones = self.change("pools", len(usual_scale)), np.ones((len(self.slots), len(usual_scale)))
        scale, offset = change if len(change.scale) else (ones, 0 * ones)
        return usual_scale * scale, offset

    @cached_property
    def plain(self) -> Plain:
        return Plain(*self.weights_and_inputs(), *self.scale_and_offset(self.circuit.scale))


class Plain(NamedTuple):
    """An epoch with its slots and effects multiplied out. Every array has a row per trial."""

    weights: Floats
    """Of each synapse."""
    inputs: Floats
    """Of each branch."""
    scale: Floats
    offset: Floats
    """Each pool's drive is `scale × product of its branches + offset`."""
