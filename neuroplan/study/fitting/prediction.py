"""Run a fitted circuit freely, with what lies outside it: lapses, omissions and non-decision time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neuroplan.circuit.form import Indices
from neuroplan.errors import require_type
from neuroplan.protocol.agent import Agent, Sight
from neuroplan.protocol.simulate import simulate
from neuroplan.study.experiment import Experiment
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds import world_for
from neuroplan.tasks.worlds.base import Session, draw, numbered

from .calibration import quick_run
from .choices import flags


def _lapsing(agent: type[Agent], lapse: float, omission: float) -> type[Agent]:
    """Lapses happen within the trial, so that what follows them, learning included, is what they led to."""

    class Lapsing(agent):  # type: ignore[valid-type,misc]
        def choose(self, sight: Sight, until: Floats, free: bool) -> Indices:
            actions = super().choose(sight, until, free)
            lapsed, guess, omitted = (
                self.world.uniform(each, sight.step)[sight.trials] for each in ("lapse", "guess", "omit")
            )
            actions = np.where(lapsed < lapse, draw(sight.options.astype(np.float64), guess), actions)
            if sight.step:
                return actions
            self.run.log.note(sight.trials, lapse=lapsed < lapse)
            return np.where(omitted < omission, -1, actions)

    return Lapsing


def _posed(experiment: Experiment, trials: pd.DataFrame) -> pd.DataFrame:
    """The columns that are conditions, where a forced trial has only the option that was taken."""
    world = world_for(experiment.task, Session(1, timing=experiment.get("run.timing"), table=None))
    known = {*world.inputs, *world.scheduled, "block"}
    given = trials[[name for name in trials if name in known or str(name).startswith("note_")]]
    for step in range(0 if experiment.get("run.deadline") else min(world.steps, trials.shape[1])):
        forced, options = flags(trials, numbered("forced", step)), numbered("options", step)
        if forced.any() and options not in given and numbered("choice", step) in trials:
            given = given.assign(**{options: trials[numbered("choice", step)].astype(object).where(forced)})
    return given


def predict(
    experiment: Experiment,
    values: Mapping[str, float],
    lapses_until: float | None,
    trials: pd.DataFrame,
    seed: int | None,
    options: Mapping[str, Any],
) -> pd.DataFrame:
    require_type("predict", trials, pd.DataFrame)
    rng, given, circuit = (
        np.random.default_rng(seed),
        _posed(experiment, trials.reset_index(drop=True)),
        experiment.build(),
    )
    agent = _lapsing(circuit.agent or Agent, values.get("lapse", 0.0), values.get("omission", 0.0))
    run = {
        "trials": len(given),
        "runs": 1,
        "conditions": given if given.shape[1] else None,
        "seed": int(rng.integers(1 << 32)),
    }
    recording = simulate(replace(circuit, agent=agent), **quick_run(experiment, run | dict(options)))
    made = recording.trials.drop(
        columns=[*recording.event_columns, *recording.trials.filter(regex=r"^rt_\d+$")]
    )
    if lapses_until is None:
        return made.drop(columns="rt")
    times = made["rt"] + values.get("non_decision", 0.0)
    times = times.mask(made["lapse"].isin([True]), lapses_until * rng.random(len(made)))
    return made.assign(rt=times.where(made["choice"].notna()))
