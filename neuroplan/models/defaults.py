"""Which model takes on a task when the user names none, and the presets of each."""

from collections.abc import Callable, Mapping
from typing import Any

from neuroplan.circuit.form import Circuit
from neuroplan.errors import NeuroplanError
from neuroplan.models.active.builder import inference_circuit
from neuroplan.models.pavlovian.builder import pavlovian_circuit
from neuroplan.models.planning.builder import planning_circuit
from neuroplan.models.planning.presets import PRESETS
from neuroplan.tasks.game import Game
from neuroplan.tasks.pavlovian import Pavlovian
from neuroplan.tasks.task import Task

Builder = Callable[..., Circuit]
"""A function from a task, and any keywords, to a circuit."""
BUILDERS: Mapping[type, Builder] = {
    Task: planning_circuit,
    Game: inference_circuit,
    Pavlovian: pavlovian_circuit,
}


def default_builder(task: object) -> Builder:
    if type(task) not in BUILDERS:
        raise NeuroplanError(f"expected a Task, a Game or a Pavlovian task, not {task!r:.60}")
    return BUILDERS[type(task)]


def presets_of(builder: Builder) -> Mapping[str, Mapping[str, Any]]:
    """Named sets of the builder's arguments."""
    return PRESETS if builder is planning_circuit else {}
