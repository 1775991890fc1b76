"""One trial of a circuit whose pools are listed by name. Like pools.py, exported scripts hold a copy."""

import sys
from collections.abc import Mapping, Sequence
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import brian2 as b2
import numpy as np

from neuroplan.engines.brian2.pools import build_network

Varying = float | tuple[float, ...]
"""One number for the whole trial, or one for each period."""


class Period(NamedTuple):
    name: str
    start: float
    stop: float
    """Seconds from the onset."""
    readout: Mapping[str, float] | None = None
    """The variables of READOUT, if a choice can be made in this period."""


class Branch(NamedTuple):
    """z = Σ weight × the activity of a pool + input. It multiplies the drive by z ^ gain."""

    weights: Mapping[str, Varying]
    input: Varying = 0.0
    gain: float = 1.0
    linear: bool = False
    """If so, it multiplies the drive by exp(gain × z)."""
    floor: float = 0.0
    modulator: "Branch | None" = None  # noqa: UP037 (exported scripts may meet a Python older than 3.14)
    """Its z multiplies the gain."""
    projections: Sequence[tuple[int, float]] = ()
    """In a network of single neurons, for each weight: its synapses' number among the CONTACTS, and their tau."""
    bend: Varying = 0.0
    """In a network of single neurons, see BRANCH."""


class Pool(NamedTuple):
    """Its neurons fire at the peak rate times the drive: scale × the product of the branches + offset."""

    region: str
    branches: Sequence[Branch]
    rest: float
    """The activity from which the trial starts."""
    tau: float
    """Of its outgoing synapses."""
    scale: Varying = 1.0
    offset: Varying = 0.0
    tonic: float = 0.0
    """In a network of single neurons, the activity that stands for 0. Its targets take that much off."""


class WholePools:
    """All of a pool's neurons share its synapses and branches."""

    def build(self, physiology: Mapping[str, Any], wiring: dict[str, Any], pools: Sequence[Pool]) -> Any:
        return build_network(physiology, wiring)

    def spread_out(self, wiring: Mapping[str, Any], values: Mapping[str, Any]) -> Mapping[str, Any]:
        return values


def number_branches(pools: Mapping[str, Pool]) -> tuple[dict[str, Any], dict[str, list[Varying]]]:
    """The wiring as `build_network` takes it, and the values that can change between periods."""
    branches: list[tuple[int, Branch, int]] = []
    for owner, pool in enumerate(pools.values()):
        for branch in pool.branches:
            if branch.modulator:
                branches.append((owner, branch.modulator._replace(gain=0.0), -1))
            branches.append((owner, branch, len(branches) - 1 if branch.modulator else -1))
    owners, listed, modulators = zip(*branches, strict=True)
    position = {name: index for index, name in enumerate(pools)}
    wiring = {
        "tau": [pool.tau for pool in pools.values()],
        "pool": owners,
        "modulator": modulators,
        **{field: [getattr(branch, field) for branch in listed] for field in ("gain", "linear", "floor")},
        "source": [position[name] for branch in listed for name in branch.weights],
        "target": [index for index, branch in enumerate(listed) for _ in branch.weights],
        "projection": [number for branch in listed for number, _ in branch.projections],
        "projection_tau": [tau for branch in listed for _, tau in branch.projections],
    }
    return wiring, {
        "synapses.weight": [weight for branch in listed for weight in branch.weights.values()],
        "branches.constant_input": [branch.input for branch in listed],
        "branches.bend": [branch.bend for branch in listed],
        "trunks.scale": [pool.scale for pool in pools.values()],
        "trunks.offset": [pool.offset for pool in pools.values()],
    }


def start_at_rest(network: Any, physiology: Mapping[str, Any], rest: Any, seed: int | None) -> None:
    """Spread the membranes between the reset and where they would settle, so that no volley starts the trial."""
    network["pools"].activity = rest
    root = np.maximum(rest, physiology["least_drive"]) ** 0.25 - physiology["root_centre"]
    currents = np.polyval(physiology["current_polynomial"], root)
    settled = np.minimum(np.outer(physiology["gains"], currents).T + physiology["biases"], 1).T.ravel()
    network["neurons"].v = np.minimum(settled, settled * np.random.default_rng(seed).random(len(settled)))


def run_trial(
    physiology: Mapping[str, Any],
    pools: Mapping[str, Pool],
    periods: Sequence[Period],
    options: Mapping[str, str],
    seed: int | None,
    level: WholePools,
) -> Any:
    """Build the network and run it through the periods. Its clock reads 0 at the start of the first."""
    b2.seed(seed)
    wiring, varying = number_branches(pools)
    network = level.build(physiology, wiring, list(pools.values()))
    start_at_rest(network, physiology, np.array([pool.rest for pool in pools.values()]), seed)
    network.add(
        b2.SpikeMonitor(network["neurons"], name="spikes"),
        b2.StateMonitor(network["pools"], "activity", record=True, name="activities"),
        b2.StateMonitor(network["readout"], "leaders", record=0, order=2, name="crossings"),
    )

    def has_chosen() -> bool:
        """A standalone device cannot tell before it has run, and so runs to the end."""
        return in_python and bool(network["readout"].leaders[0])

    in_python = b2.get_device() is b2.all_devices["runtime"]
    if in_python:
        network.add(
            b2.NetworkOperation(lambda: has_chosen() and network.stop(), clock=network["pools"].clock)
        )
    for number, period in enumerate(periods):
        now = {
            name: [v[number] if isinstance(v, tuple) else v for v in values]
            for name, values in varying.items()
        }
        for name, values in level.spread_out(wiring, now).items():
            group, variable = name.split(".")
            if len(values):
                setattr(network[group], variable, values)
        if period.readout:
            network["pools"].is_option = [name in options.values() for name in pools]
            network["readout"].set_states(period.readout, units=False)
        network.run((period.stop - period.start) * b2.second, namespace={})
        if has_chosen():
            break
    return network


def report(
    network: Any, pools: Mapping[str, Pool], options: Mapping[str, str], start: float, peak: float
) -> None:
    activities = dict(zip(pools, network["activities"].activity, strict=True))
    crossings = np.flatnonzero(network["crossings"].leaders[0])
    print(f"{network['spikes'].num_spikes:,} spikes from {len(network['neurons']):,} neurons")
    if not options:
        for name, activity in activities.items():
            print(f"{peak * activity[-1]:6.1f} Hz  {name!r}")
    elif len(crossings):
        choice = max(options, key=lambda action: activities[options[action]][crossings[0]])
        print(f"Chose {choice!r}, {start + network['crossings'].t_[crossings[0]]:.3f} s after the onset")
    else:
        print("Reached no decision")


def main(
    physiology: Mapping[str, Any],
    pools: Mapping[str, Pool],
    periods: Sequence[Period],
    options: Mapping[str, str],
    seed: int | None,
    level: WholePools,
) -> None:
    """Run on the target or device named on the command line. NumPy, the default, needs no compiler."""
    device = sys.argv[1] if len(sys.argv) > 1 else "numpy"
    standalone = device not in ("numpy", "cython")
    if standalone:
        b2.set_device(device, build_on_run=False)
    else:
        b2.prefs.codegen.target = device
    network = run_trial(physiology, pools, periods, options, seed, level)
    with TemporaryDirectory() as folder:
        if standalone:
            b2.get_device().build(folder)
        report(network, pools, options, periods[0].start, physiology["peak_rate"])
