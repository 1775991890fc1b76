"""Compile a circuit into a Brian2 standalone program that runs one epoch of one trial.

This runs in a process of its own, in the build folder. Brian2's device and preferences are global, and its
import loads pyplot and replaces the handlers of exceptions and of Ctrl-C, so the user's process never loads it.
"""

import json
import os
import pickle
import sys
from pathlib import Path
from typing import Any

import brian2 as b2
import numpy as np

from neuroplan.engines.brian2.pools import MEMBRANE, build_network
from neuroplan.engines.brian2.single_neurons import build_single_neurons

# Stopping the network would let the neurons finish the step. Leaving at once ends the epoch between two ticks.
_STOP_IF = """
#include <ctime>
#include <cstdlib>
inline double stop_if(bool finished) {
    static const std::clock_t began = std::clock();
    if (finished) {
        Network::_last_run_time = double(std::clock() - began) / CLOCKS_PER_SEC;
        _write_arrays();
        std::exit(0);
    }
    return 0;
}
"""
_CONTROL = """
ticks_wanted : integer
stopped : 1
noise_seed : integer
leaders : 1 (linked)
"""
_LONGEST_RUN = 1e6
# Each of some thirty files includes these headers. Compiling them once saves over half of the build.
_HEADERS = ("algorithm", "cmath", "fstream", "iostream", "map", "random", "set", "string", "vector")
_PRECOMPILE = """
CXXFLAGS += -include headers.h
$(OBJS): headers.h.gch
headers.h.gch: ; $(CXX) $(CXXFLAGS) -x c++-header headers.h -o $@
"""


def use_standalone() -> None:
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.prefs.core.default_float_dtype = np.float64
    b2.prefs.devices.cpp_standalone.openmp_threads = 0
    Path("headers.h").write_text("".join(f"#include <{name}>\n" for name in _HEADERS))
    Path("headers.make").write_text(_PRECOMPILE)
    # A fresh folder needs no list of dependencies.
    make = [f"-j{os.cpu_count() or 1}", "-f makefile", "-f headers.make", "DEPS="]
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = make


def compile_program(network: Any, probed: int, count_spikes: bool) -> None:
    """Add the monitors and the stop, compile, and list in `variables.json` where the results will lie."""
    neurons, pools = network["neurons"], network["pools"]
    stop_if = b2.Function(None, arg_units=[1], arg_types=["boolean"], return_unit=1, stateless=False)
    stop_if.implementations.add_implementation("cpp", _STOP_IF, name="stop_if")
    control = b2.NeuronGroup(1, _CONTROL, namespace={"stop_if": stop_if}, clock=pools.clock, name="control")
    control.leaders = b2.linked_var(network["readout"], "leaders")
    finished = "t_in_timesteps >= ticks_wanted or (leaders > 0 and t_in_timesteps > 0)"
    control.run_regularly(f"stopped = stop_if({finished})", when="start", order=2, name="stop")
    network.add(control)
    if probed:
        network.add(b2.SpikeMonitor(neurons[:probed], name="spikes"))
    if count_spikes:
        network.add(b2.StateMonitor(pools, "spike_count", record=True, name="counts"))

    device = b2.get_device()
    device.apply_run_args()
    seed = device.get_array_name(control.variables["noise_seed"])
    device.insert_code("main", f"_random_generators[0].seed({seed}[0]);")
    network.run(_LONGEST_RUN * b2.second, namespace={})
    device.build(".", run=False)
    variables = {
        f"{group.name}.{name}": [device.get_array_filename(variable), np.dtype(variable.dtype).str]
        for group in (*network.objects, pools.clock)
        for name, variable in group.variables.items()
        if variable in device.arrays
    }
    Path("variables.json").write_text(json.dumps(variables))


def read_order() -> dict[str, Any]:
    """What the engine wrote to this process's input."""
    return dict(pickle.load(sys.stdin.buffer))


def build_ordered(order: dict[str, Any], membrane: str = MEMBRANE) -> Any:
    build = build_single_neurons if "contacts" in order["wiring"] else build_network
    return build(order["physiology"], order["wiring"], membrane)


if __name__ == "__main__":
    order = read_order()
    use_standalone()
    compile_program(build_ordered(order), **order["monitors"])
