"""`export`: write one trial of a circuit, up to its first decision, as a Brian2 script that needs no neuroplan."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from pprint import pformat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuroplan._version import __version__
from neuroplan.circuit.form import Circuit
from neuroplan.circuit.network import Network
from neuroplan.engines import engine_named
from neuroplan.engines.base import Engine, Epoch, Seeds, State
from neuroplan.engines.brian2.engine import bound_of, physiology_of
from neuroplan.engines.network.rewiring import Rewired, Rewiring
from neuroplan.errors import NeuroplanError, require_count
from neuroplan.protocol.settings import Record
from neuroplan.protocol.simulate import DEFAULT_TRIALS, simulate
from neuroplan.recording.files import AnyPath, atomic_path
from neuroplan.recording.recording import Recording
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds import sets_the_pace

_WIDTH = 110
_COPIED = ("engines/brian2/pools.py", "engines/brian2/trial.py")
_COPIED_FOR_A_NETWORK = (
    "circuit/contacts.py",
    "engines/brian2/per_neuron.py",
    "engines/brian2/single_neurons.py",
)
_HEADER = f'''"""One trial of a spiking circuit in Brian2, up to its first decision. Written by neuroplan {__version__}.

    python SCRIPT [numpy | cython | cpp_standalone]

First come the equations and the network, then the trial, and last this circuit's numbers and pools. The
`current_polynomial` (in a network of single neurons, the `current_ratio`) turns a drive into the current at which
these neurons fire at that share of their peak rate. If you change the membrane, fit it again.
"""'''


class _Notes(NamedTuple):
    """What the protocol asks of an engine on one trial."""

    engine: Engine
    rest: Floats
    edges: list[int]
    epochs: list[Epoch]


def export(
    circuit: Circuit | Network, path: AnyPath, *, trial: int = 0, overwrite: bool = False, **arguments: Any
) -> Path:
    """Write a Brian2 script that runs one trial through baseline, onset and deliberation, and prints the choice.

    A game's script covers its first step. Circuits that take no action print their pools' rates.

    Args:
        trial: which trial of the run, with its conditions and interventions.
        arguments: those of `simulate`, such as `conditions`, `interventions`, `threshold` and `seed`.
            With `engine="network"`, or a `Network` for the circuit, each neuron has its own synapses.
    """
    if Path(path).suffix != ".py":
        raise NeuroplanError(f"{path}: the name of a script must end in .py")
    if isinstance(circuit, Network):
        arguments = {"engine": "network", **arguments}
    notes, recording = _noted(circuit, trial, arguments)
    engine, level = notes.engine, "WholePools()"
    network = None if engine.connectivity is None else Network(engine.circuit, engine.connectivity)
    parts = [_HEADER, *_copied_source(_COPIED + _COPIED_FOR_A_NETWORK * bool(network))]
    parts += [_settings(notes, recording, trial), "\n".join(_pools(notes, network))]
    if network:
        level = "SingleNeurons(**CONTACTS)"
        parts.append(f"CONTACTS = {pformat(network.recipe, width=_WIDTH, compact=True, sort_dicts=False)}")
    parts.append(
        f'if __name__ == "__main__":\n    main(PHYSIOLOGY, POOLS, PERIODS, OPTIONS, SEED, {level})\n'
    )
    with atomic_path(path, overwrite=overwrite) as partial:
        partial.write_text("\n\n\n".join(parts), encoding="utf-8")
    return Path(path)


def _noted(circuit: Circuit | Network, trial: int, arguments: dict[str, Any]) -> tuple[_Notes, Recording]:
    """Play the run on an engine that only takes notes. Its pools stay silent, so trials end undecided."""
    notes: list[_Notes] = []

    class NoteTaker(Engine):
        spikes, parallel, fixed_batch = True, False, 1
        connectivity = engine_named(arguments.get("engine", "spiking")).connectivity

        def start(self, seeds: Seeds, traces: Floats, first_tick: int, last_tick: int) -> State:
            notes.append(_Notes(self, traces[0], [first_tick], []))
            return self.new_state(np.zeros((1, len(self.rewired(self.circuit).pools))), first_tick, last_tick)

        def advance(self, state: State, epoch: Epoch) -> NDArray[np.bool_]:
            state.clock[:] = epoch.until
            if len(notes) == trial + 1:
                notes[-1].edges.append(int(epoch.until[0]))
                notes[-1].epochs.append(replace(epoch, slots=epoch.slots.copy()))
            return np.zeros(1, dtype=np.bool_)

    trials = require_count("trials", arguments.get("trials", DEFAULT_TRIALS))
    require_count("trial", trial, least=0, most=trials - 1)
    task = getattr(getattr(circuit, "circuit", circuit), "task", None)
    if trial and task and task.learning:
        raise NeuroplanError(
            "a learner's later trials depend on its choices, so only trial 0 can be exported"
        )
    fixed: dict[str, Any] = {"engine": NoteTaker, "record": Record(neurons=0, bin=None), "runs": 1}
    if sets_the_pace(task):
        fixed["threshold"] = None
    if arguments.get("iterations") is not None:
        raise NeuroplanError(
            "an exported script runs spiking neurons; give a duration in place of iterations"
        )
    recording = simulate(circuit, **arguments | fixed)
    return notes[trial], recording


def _copied_source(names: Sequence[str]) -> list[str]:
    """The imports of all these modules, and then their bodies."""
    needed: dict[str, set[str]] = defaultdict(set)
    bodies = []
    for name in names:
        source = files("neuroplan").joinpath(name).read_text(encoding="utf-8")
        imports = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in imports:
            opening = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else ""
            needed[opening].update(map(ast.unparse, node.names))
        bodies.append("\n".join(source.splitlines()[imports[-1].end_lineno :]).strip())
    lines = [f"import {name}" for name in sorted(needed.pop(""))]
    lines += [
        f"{opening} {', '.join(sorted(each))}"
        for opening, each in needed.items()
        if "neuroplan" not in opening
    ]
    return ["\n".join(lines), *bodies]


def _settings(notes: _Notes, recording: Recording, trial: int) -> str:
    engine, row = notes.engine, recording.trials.iloc[trial]
    pools, onset = engine.circuit.pools, float(row.onset_time - row.start_time)
    times = [round(edge * engine.tick - onset, 6) + 0.0 for edge in notes.edges]
    periods, options = [], dict[str, str]()
    for epoch, start, stop in zip(notes.epochs, times, times[1:], strict=False):
        listened = pools.iloc[epoch.readout.pools[epoch.readout.pools >= 0]]
        options |= dict(zip(listened.action, listened.index, strict=True))
        name = "deliberation" if len(listened) else "baseline" if start < 0 else "planning"
        bound = f", {bound_of(epoch.readout, 0, engine.tick, notes.edges[0])}" if len(listened) else ""
        periods.append(f"    Period({name!r}, {start}, {stop}{bound}),")
    known = row.drop(["decided", "forced"], errors="ignore").dropna()
    conditions = {str(name): str(value) for name, value in known.items() if not str(name).endswith("_time")}
    about = {"task": getattr(engine.circuit.task, "name", None), "trial": trial, **conditions}
    physiology = physiology_of(engine.circuit, engine.dt, engine.connectivity is not None)
    return "\n".join(
        [
            "# For the record: the weights below already reflect it.",
            f"ABOUT = {pformat(about, width=_WIDTH, sort_dicts=False)}",
            f"SEED = {recording.metadata['seed'] % (1 << 32)}",
            f"PHYSIOLOGY = {pformat(physiology, width=_WIDTH, compact=True, sort_dicts=False)}",
            "PERIODS = [",
            *periods,
            "]",
            "# Each action, and the pool that triggers it.",
            f"OPTIONS = {pformat(options, width=_WIDTH, sort_dicts=False)}",
        ]
    )


def _varying(values: Floats) -> float | tuple[float, ...]:
    rounded = tuple(float(f"{value:.8g}") + 0.0 for value in values)
    return rounded if len(set(rounded)) > 1 else rounded[0]


def _keywords(**values_and_defaults: tuple[object, object]) -> str:
    given = ((name, value) for name, (value, default) in values_and_defaults.items() if value != default)
    return "".join(f", {name}={value!r}" for name, value in given)


def _pools(notes: _Notes, network: Network | None) -> Iterator[str]:
    circuit, rest = notes.engine.rewired(notes.engine.circuit), notes.rest
    if network:
        rewiring = Rewiring(network, notes.engine.dt)
        at_rest = rewiring.rest(rest[None])
        rest, values = at_rest.rates[0], [rewiring.rewired(epoch, at_rest) for epoch in notes.epochs]
    else:
        values = [Rewired(*epoch.plain, 0 * epoch.plain.inputs) for epoch in notes.epochs]
    names, branches = circuit.pools.index.tolist(), circuit.branches
    weights, inputs, scale, offset, bends = (np.vstack(each).T for each in zip(*values, strict=True))
    synapses: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, (target, source) in enumerate(
        zip(circuit.synapses.branch, circuit.synapses.source, strict=True)
    ):
        if weights[number].any():
            synapses[target][names[source]].append(number)

    def written(branch: int, **more: tuple[object, object]) -> str:
        used = {name: _varying(weights[numbers].sum(axis=0)) for name, numbers in synapses[branch].items()}
        if network:
            more["bend"] = (_varying(bends[branch]), 0)
            firsts = (numbers[0] for numbers in synapses[branch].values())
            more["projections"] = (
                [(number, round(network.dale.tau[number].item(), 6)) for number in firsts],
                [],
            )
        return f"Branch({used!r}{_keywords(input=(_varying(inputs[branch]), 0), **more)}"

    yield "# A tuple holds a value for each of the PERIODS. Synapses whose weight is 0 in all are left out."
    yield "POOLS = {"
    edges = np.searchsorted(branches.pool, np.arange(len(names) + 1))
    for pool, (name, region, tau) in enumerate(circuit.pools[["region", "tau"]].itertuples()):
        more = _keywords(scale=(_varying(scale[pool]), 1), offset=(_varying(offset[pool]), 0))
        more += _keywords(tonic=(network.dale.tonic[pool].item() if network else 0, 0))
        yield f"    {name!r}: Pool({region!r}, rest={rest[pool]:.4f}, tau={tau}{more}, branches=["
        for branch in range(edges[pool], edges[pool + 1]):
            if branches.gain[branch]:
                text = written(
                    branch,
                    gain=(branches.gain[branch].item(), 1),
                    linear=(branches.linear[branch].item(), False),
                    floor=(branches.floor[branch].item(), 0),
                )
                if branches.modulator[branch] >= 0:
                    text += f",\n               modulator={written(branches.modulator[branch])})"
                yield f"        {text}),"
        yield "    ]),"
    yield "}"
