"""Give each neuron its own copy of a pool's branches and weights. Exported scripts hold a copy of this file.

Neuron n's current from projection q has the index `q * size + n`, and likewise its branches.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np


def each_neurons(indices: Any, size: int) -> Any:
    return (np.asarray(indices, dtype=int)[:, None] * size + np.arange(size)).ravel()


def values_per_neuron(wiring: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    contacts, size = wiring["contacts"], wiring["contacts"].patterns.shape[1]
    strengths = contacts.strengths[contacts.roles[wiring["projection"]]]
    weights = np.asarray(values["synapses.weight"])[:, None] * strengths
    inputs = np.repeat(np.asarray(values["branches.constant_input"], dtype=float)[:, None], size, axis=1)
    np.subtract.at(inputs, wiring["target"], weights * np.asarray(wiring["tonic"])[wiring["source"], None])
    return {
        "synapses.weight": weights.ravel(),
        "branches.constant_input": inputs.ravel(),
        "branches.bend": np.repeat(values["branches.bend"], size),
        **{name: np.tile(values[name], size) for name in ("trunks.scale", "trunks.offset")},
    }


def spike_jumps(physiology: Mapping[str, Any], wiring: Mapping[str, Any]) -> Any:
    """For each projection, the step in a current at which a source at the peak rate holds it at its weight."""
    tick = 2 * physiology["dt"]
    return -np.expm1(-tick / np.asarray(wiring["projection_tau"])) / (physiology["peak_rate"] * tick)
