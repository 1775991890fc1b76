"""Named sets of `planning_circuit` arguments, as in `planning_circuit(task, **presets.CORTEX)`."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from neuroplan.circuit.cells import CellVariety
from neuroplan.circuit.neuron import Neuron

CORTEX: Mapping[str, Any] = MappingProxyType(
    {
        "neuron": Neuron(noise=1.7, bias_sd=0.8, gain_sd=0.4, peak_rate=22.0),
        # Slow, irregular neurons need large pools to choose as well as the defaults do.
        "neurons": 1500,
        "gain": 4.5,
        # The slow pools add a delay of their own.
        "cells": CellVariety(latency=0.09),
    }
)
"""Slow, irregular neurons in the pools, and recorded units that differ from each other as in monkey OFC.

docs/against-data.md says how closely, and what the numbers rest on.
"""

PRESETS: Mapping[str, Mapping[str, Any]] = MappingProxyType({"cortex": CORTEX})
