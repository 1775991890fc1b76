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
        # The pools rise slowly, so the cells must start early and adapt quickly to peak as recorded ones do.
        "cells": CellVariety(
            latency=0.07, latency_spread=2.0, adaptation=(0.8, 1.2), adaptation_time=(0.08, 0.5), depth=2.4
        ),
    }
)
"""Slow, irregular neurons in the pools, and recorded units that differ from each other as in monkey OFC.

docs/against-data.md says how closely, and what the numbers rest on.
"""

PRESETS: Mapping[str, Mapping[str, Any]] = MappingProxyType({"cortex": CORTEX})
