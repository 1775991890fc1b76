"""Named sets of `planning_circuit` arguments, as in `planning_circuit(task, **presets.CORTEX)`."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from neuroplan.circuit.neuron import Neuron

CORTEX: Mapping[str, Any] = MappingProxyType(
    {
        "neuron": Neuron(noise=1.7, bias_sd=0.8, gain_sd=0.4, peak_rate=22.0),
        # Slow, irregular neurons and a signal that sags need large pools to choose as well as the defaults do.
        "neurons": 3000,
        "gain": 4.5,
        "latency": 0.15,
        "adaptation": 0.65,
    }
)
"""Slow, irregular and varied neurons, whose tuning starts late and sags after a peak, as in monkey OFC.

docs/against-data.md says how closely, and what the numbers rest on.
"""

PRESETS: Mapping[str, Mapping[str, Any]] = MappingProxyType({"cortex": CORTEX})
