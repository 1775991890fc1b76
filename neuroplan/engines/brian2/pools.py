"""A circuit as a Brian2 network. Exported scripts hold a copy of this file, so it must not import neuroplan."""

from collections.abc import Mapping
from typing import Any

import brian2 as b2
import numpy as np

MEMBRANE = """
dv/dt = (gain * current + bias - v) / tau + sigma * xi / sqrt(tau) : 1 (unless refractory)
gain : 1 (constant)
bias : 1 (constant)
"""
POOL = """
dactivity/dt = -activity / tau_synapse : 1  # the pool's filtered spikes, as 1 at the peak rate
tau_synapse : second (constant)
jump : 1 (constant)  # of the activity, at each spike
spike_count : integer
is_option : 1  # 1 if the readout listens to this pool
"""
TRUNK = """
exponent : 1  # the sum over the branches
scale : 1
offset : 1
current : 1
"""
DRIVE = """
drive = clip(scale * exp(clip(exponent, -30, 30)) + offset, 0, most_drive)
{curve}
current = int(drive > 0) * curve + int(drive <= 0) * silent_current
"""
BRANCH = """
z = synaptic + constant_input : 1
synaptic : 1
constant_input : 1
gain : 1 (constant)
is_modulated : 1 (constant)
modulator : integer (constant)
modulation : 1 (linked)  # the z of the branch `modulator`
is_linear : 1 (constant)
lowest : 1 (constant)
bend : 1  # in a single neuron, it cancels the bias that the scatter of z would give
term : 1  # in the exponent of the pool's drive
"""
TERM = """
floored = clip({heard}, lowest, inf)
power = gain * (is_modulated * modulation + 1 - is_modulated)
term = power * (is_linear * z + (1 - is_linear) * ({logarithm}))
"""
READOUT = """
total : 1  # of the options' activities
leaders : 1  # how many of them have reached the bound
needed = clip(bound - fall * t, lowest_bound, inf) * clip(total, least_total, inf) : 1
bound : 1
fall : hertz
lowest_bound : 1
least_total : 1
"""
LISTENING = """
total_post = is_option_pre * activity_pre : 1 (summed)
leaders_post = is_option_pre * int(activity_pre >= needed_post) : 1 (summed)
"""


def build_network(physiology: Mapping[str, Any], wiring: Mapping[str, Any], membrane: str = MEMBRANE) -> Any:
    """Neurons, their pools' synapses and dendrites, and a readout. Pools see only each other's spikes.

    Each tick of two steps runs in this order: the readout, the branches, the trunks' currents, and then the
    neurons. Neuron `n` of pool `p` has the index `n * pools + p`, so the first few of every pool lie together.
    """
    network = build_cells(physiology, wiring["tau"], len(wiring["tau"]), membrane + "current : 1\n")
    pools, trunks, neurons = network["pools"], network["trunks"], network["neurons"]
    model = "current_post = current_pre : 1 (summed)"
    sharing = b2.Synapses(trunks, neurons, model, namespace={}, clock=pools.clock, name="sharing")
    sharing.connect(i=np.arange(len(neurons)) % len(pools), j=np.arange(len(neurons)))
    _schedule(sharing, "current_post", pools.clock, "before_groups", 4)
    network.add(sharing, *build_dendrites(physiology, wiring, pools, trunks))
    return network


def build_cells(physiology: Mapping[str, Any], taus: Any, trunks: int, membrane: str) -> Any:
    """All but the synapses and branches. A trunk sums branches and makes a current, for a pool or for a neuron."""
    step = b2.Clock(physiology["dt"] * b2.second, name="step")
    tick = b2.Clock(2 * physiology["dt"] * b2.second, name="tick")
    pools = _pools(physiology, np.asarray(taus), tick)
    parts = [_trunks(physiology, trunks, tick), *_neurons(physiology, membrane, pools, step)]
    return b2.Network(pools, *_readout(pools, tick), *parts, name="network")


def _pools(physiology: Mapping[str, Any], taus: Any, tick: Any) -> Any:
    pools = b2.NeuronGroup(len(taus), POOL, method="exact", namespace={}, clock=tick, name="pools")
    pools.tau_synapse = taus * b2.second
    spikes_at_peak_rate = len(physiology["gains"]) * physiology["peak_rate"] * tick.dt_
    pools.jump = -np.expm1(-tick.dt_ / taus) / spikes_at_peak_rate
    return pools


def _polynomial(coefficients: Any, variable: str) -> str:
    text = "0"
    for coefficient in coefficients:
        text = f"({text} * {variable} + {coefficient!r})"
    return text


def _trunks(physiology: Mapping[str, Any], count: int, tick: Any) -> Any:
    constants = ("most_drive", "least_drive", "root_centre", "silent_current")
    namespace = {name: physiology[name] for name in constants}
    trunks = b2.NeuronGroup(count, TRUNK, namespace=namespace, clock=tick, name="trunks")
    root = "root = sqrt(sqrt(clip(drive, least_drive, inf))) - root_centre"
    curve = f"{root}\ncurve = " + _polynomial(physiology["current_polynomial"], "root")
    if "current_ratio" in physiology:
        curve = "curve = " + " / ".join(
            _polynomial(each, "drive") for each in zip(*physiology["current_ratio"], strict=True)
        )
    trunks.run_regularly(DRIVE.format(curve=curve), when="before_groups", order=3, name="drive")
    return trunks


def _readout(pools: Any, tick: Any) -> list[Any]:
    readout = b2.NeuronGroup(1, READOUT, namespace={}, clock=tick, name="readout")
    listening = b2.Synapses(pools, readout, LISTENING, namespace={}, clock=tick, name="listening")
    listening.connect(i=np.arange(len(pools)), j=0)
    _schedule(listening, "total_post", tick, "start", 0)
    _schedule(listening, "leaders_post", tick, "start", 1)
    return [readout, listening]


def build_dendrites(
    physiology: Mapping[str, Any], wiring: Mapping[str, Any], sources: Any, trunks: Any
) -> list[Any]:
    """Branches that weigh the `activity` of the sources, and add their terms to the trunks."""
    logarithm, tick = "log(floored)", trunks.clock
    heard = "z * (1 + bend / (z * z + 4 * abs(bend) + 1e-20))" if "current_ratio" in physiology else "z"
    if physiology["subunits"]:
        subunits = (f"{weight!r} * floored / (floored + {half!r})" for weight, half in physiology["subunits"])
        logarithm = " + ".join([repr(physiology["subunit_offset"]), *subunits])
    modulators = np.asarray(wiring["modulator"])
    branches = b2.NeuronGroup(len(modulators), BRANCH, namespace={}, clock=tick, name="branches")
    branches.gain, branches.is_linear = wiring["gain"], wiring["linear"]
    branches.lowest = np.maximum(wiring["floor"], physiology["floor"])
    branches.is_modulated, branches.modulator = modulators >= 0, np.maximum(modulators, 0)
    branches.modulation = b2.linked_var(branches, "z", index="modulator")
    branches.run_regularly(
        TERM.format(logarithm=logarithm, heard=heard), when="before_groups", order=1, name="terms"
    )

    model = "weight : 1\nsynaptic_post = weight * activity_pre : 1 (summed)"
    synapses = b2.Synapses(sources, branches, model, namespace={}, clock=tick, name="synapses")
    if len(wiring["source"]):
        synapses.connect(i=np.array(wiring["source"]), j=np.array(wiring["target"]))
    else:
        synapses.active = False
    _schedule(synapses, "synaptic_post", tick, "before_groups", 0)

    model = "exponent_post = term_pre : 1 (summed)"
    somas = b2.Synapses(branches, trunks, model, namespace={}, clock=tick, name="somas")
    somas.connect(i=np.arange(len(branches)), j=np.array(wiring["pool"]))
    _schedule(somas, "exponent_post", tick, "before_groups", 2)
    return [branches, synapses, somas]


def _neurons(physiology: Mapping[str, Any], membrane: str, pools: Any, step: Any) -> list[Any]:
    pool_of = np.tile(np.arange(len(pools)), len(physiology["gains"]))
    neurons = b2.NeuronGroup(
        len(pool_of),
        membrane,
        threshold="v > 1",
        reset="v = 0",
        refractory=round(physiology["refractory"] / step.dt_) * step.dt,
        method="euler",
        namespace={"tau": physiology["tau"] * b2.second, "sigma": physiology["noise"]},
        clock=step,
        name="neurons",
    )
    neurons.gain = np.repeat(physiology["gains"], len(pools))
    neurons.bias = np.repeat(physiology["biases"], len(pools))
    on_spike = "activity_post += jump_post; spike_count_post += 1"
    b2.BrianLogger.suppress_name("synapses_dt_mismatch")  # the two clocks are meant to differ
    members = b2.Synapses(neurons, pools, on_pre=on_spike, namespace={}, clock=step, name="members")
    members.connect(i=np.arange(len(neurons)), j=pool_of)
    return [neurons, members]


def _schedule(synapses: Any, summed: str, clock: Any, when: str, order: int) -> None:
    updater = synapses.summed_updaters[summed]
    updater._clock, updater.when, updater.order = clock, when, order
