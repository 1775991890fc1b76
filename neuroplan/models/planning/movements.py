"""Pictures on changing sides: the plan is over pictures, and has to become a movement."""

import numpy as np

from neuroplan.circuit.form import Indices
from neuroplan.circuit.wiring import Pool, total
from neuroplan.errors import require_name
from neuroplan.models.planning.agent import PlanningAgent
from neuroplan.models.planning.blueprint import Blueprint
from neuroplan.models.planning.policy import RESPONSE_SYNAPSE
from neuroplan.protocol.agent import Run, Sight
from neuroplan.recording.columns import unit_names
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.base import named, numbered


def add_movements(blueprint: Blueprint) -> None:
    """Each step has a policy over sides. The present step's drives the movement, which takes the picture there."""
    wiring, task, steps = blueprint.wiring, blueprint.task, blueprint.steps
    layouts, present = (
        blueprint.layouts,
        wiring.slot("layout", np.zeros((len(task.actions), len(task.sides)))),
    )
    now = wiring.slot("present step", np.zeros(len(steps)))
    wiring.next_stage()
    for step in steps:
        actions = sorted({action for *_, action in blueprint.choices([step])})
        for number, side in enumerate(task.sides):
            planned = (
                layouts[step, each, number] * blueprint.pool("planned action", step, None, each)
                for each in actions
            )
            wiring.define(Pool("movement policy", step, side), "DLPFC", total(planned))
    wiring.next_stage()
    for side in task.sides:
        drive = total(now[step] * Pool("movement policy", step, side) for step in steps)
        wiring.define(Pool("movement", None, side), "premotor", blueprint.slots.responding * drive)
    wiring.next_stage()
    for action in range(len(task.actions)):
        reached = (
            present[action, number] * Pool("movement", None, side) for number, side in enumerate(task.sides)
        )
        wiring.define(
            blueprint.pool("response", None, None, action), "premotor", total(reached), tau=RESPONSE_SYNAPSE
        )


class MovingAgent(PlanningAgent):
    """Is shown where the pictures are, and notes the `side` to which it moves."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._sides = np.stack([self._drawn_sides(step) for step in range(self.world.steps)], axis=1)
        """(trial, step, action)."""

    def _drawn_sides(self, step: int) -> Indices:
        """At random, except that a recorded choice keeps its recorded side."""
        world, sides, column = self.world, self.task.sides, numbered("side", step)
        order = world.generator("sides", step).random((world.size, len(sides))).argsort(axis=1)
        if world.path is not None and column in world.table:
            rows = np.flatnonzero(world.table[column].notna() & (world.path.actions[:, step] >= 0))
            codes, names = world.table[column].iloc[rows].factorize()
            taken = np.array([require_name("side", name, sides, column) for name in unit_names(names)])[codes]
            chosen = world.path.actions[rows, step]
            order[rows, (order[rows] == taken[:, None]).argmax(axis=1)] = order[rows, chosen]
            order[rows, chosen] = taken
        return order[:, : len(self.task.actions)]

    def see(self, sight: Sight) -> None:
        if sight.step == 0:
            self._lay_out(sight)
        super().see(sight)

    def choose(self, sight: Sight, until: Floats, free: bool) -> Indices:
        self._lay_out(sight)
        return super().choose(sight, until, free)

    def _lay_out(self, sight: Sight) -> None:
        layout = self._sides[sight.trials, sight.step, :, None] == np.arange(len(self.task.sides))
        self.batch.set("layouts", layout, sight.rows, sight.step)
        self.batch.set("layout", layout, sight.rows)
        self.batch.set("present step", np.arange(self.world.steps) == sight.step, sight.rows)

    def movements(self, sight: Sight, actions: Indices) -> Indices:
        """The sides to which these actions go."""
        return np.asarray(self._sides[sight.trials, sight.step, actions])

    def commit(self, sight: Sight, actions: Indices) -> None:
        super().commit(sight, actions)
        if (column := numbered("side", sight.step)) not in self.world.table:
            sides = named(self.movements(sight, actions), tuple(self.task.sides))
            self.run.log.note(sight.trials, **{column: sides})
