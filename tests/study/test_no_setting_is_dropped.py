"""Every setting changes the result, or is refused. They are found by introspection, so a new one cannot escape.

Each is tried in several experiments. It must never be ignored, and in at least one it must be taken.
"""

import dataclasses
from contextlib import suppress
from functools import cache
from typing import get_args

import joblib
import pandas as pd
import pytest

import neuroplan as npl
from neuroplan import Experiment, NeuroplanError
from neuroplan.study import sections
from neuroplan.study.checking import defaults, parameter_types
from neuroplan.tasks.worlds import world_for
from neuroplan.tasks.worlds.base import Session


def leaves(types, prefix):
    """Each path, with the fields of settings objects in place of the objects."""
    for name, annotation in types.items():
        options = get_args(annotation) or (annotation,)
        kind = next((each for each in options if dataclasses.is_dataclass(each)), None)
        if kind and name != "offers":
            yield from leaves(parameter_types(kind), f"{prefix}{name}.")
        if not kind or name == "offers" or bool in options or float in options:
            yield f"{prefix}{name}"


MOVES = {
    "hall": {"left": {"den": 0.7, "pie": 0.3}, "right": {"den": 0.3, "jam": 0.7}},
    "den": {"left": "pie", "right": "jam"},
}
TASK = {"transitions": MOVES, "rewards": {"pie": 1, "jam": 0.5}, "start": "hall", "horizon": 2}
LEARNING = {"initial_reward": 0.8, "habit": 1.0, "reinforcement": 1.0}
BRIEF = {"circuit": {"neurons": 30}, "run": {"trials": 3, "seed": 1, "strict": False}}
PLANNER = Experiment(TASK, **BRIEF)
LEARNER = PLANNER.changed({"task.learning": LEARNING, "run.trials": 5})
PLAYER = Experiment({"builtin": "limited-offer", "steps": 3, "noise": 0.1}, **BRIEF).changed(
    {"run.duration": 0.3}
)
NETWORK = PLANNER.changed({"run.engine": "network", "run.trials": 1, "run.duration": 0.1})
OFFERS = PLANNER.changed(
    {
        "task.offers": {"pies": {"state": "pie"}, "jars": {"state": "jam"}},
        "task.variants.door": {"shut": {"hall": {"left": "pie"}}, "open": {}},
        "task.start": {"hall": 0.8, "den": 0.2},
        "run.conditions": {"pies": 1, "jars": 0.5, "first": "pie", "door": "open"},
    }
)

# Settings that mean something only beside others are tried there too.
BESIDE = {
    "task.offer_noise": OFFERS,
    "task.offers": OFFERS,
    "task.variants": OFFERS,
    "task.timing.second_offer": OFFERS,
    "run.timing.second_offer": OFFERS,
    "task.learning.contrast": LEARNER.changed({"task.learning.reversal": 0.1}),
    "circuit.subunits": PLANNER.changed({"circuit.arithmetic": "log-dendrite"}),
    "circuit.dopamine.spread": PLANNER.changed({"circuit.dopamine.channels": 3}),
    "run.iterations": PLANNER.changed({"run.engine": "messages"}),
    "run.noise": PLANNER.changed({"run.engine": "rate"}),
    "run.record.weights": LEARNER,
    **dict.fromkeys(leaves({"connectivity": npl.Connectivity}, "run."), NETWORK),
    **dict.fromkeys(["run.record.relays", "run.record.voltages", "interventions.0.cells"], NETWORK),
}
ONLY_BESIDE = {
    "run.noise": "it asks for what spikes always have",
    "task.variants": "it declares a condition, which then has to be given",
}

# The values to try, where a number or a flag would not do.
VALUES = {
    "task.transitions": [MOVES | {"den": {"left": "jam", "right": "jam"}}],
    "task.rewards": [{"pie": 1, "jam": 2}],
    "task.move_rewards": [{"hall": {"right": -0.5}}],
    "task.observations": [{"left": {"den": "dark", "pie": "dark"}}],
    "task.start": ["den"],
    "task.sides": [["top", "bottom", "middle"]],
    "task.utility": ["range"],
    "task.utilities": [[1, 1, 1, 3, 4]],
    "task.reward_scale": [20.0],
    "task.habits": [{"hall": {"right": 3}}],
    "task.offers": [{"pies": {"state": "pie", "value": 0.2}, "jars": {"state": "jam"}}],
    "task.variants": [{"door": {"open": {"hall": {"left": "jam"}}}}],
    "task.schedule": [lambda trials, rng: pd.DataFrame({"reward_jam": [2] * trials})],
    "task.learning.bias": [{"hall": {"right": 1}}],
    "task.learning.worth": [{"0.5": 0.1, "1": 0.7}],
    "circuit.arithmetic": ["log-dendrite"],
    "circuit.rule": ["local", "posterior"],
    "circuit.cells.adaptation": [[0, 0.3]],
    "circuit.cells.adaptation_time": [[0.02, 0.05]],
    "circuit.cells.drift_trials": [10],
    "circuit.preset": ["cortex"],
    "circuit.state_prior": ["expected-log"],
    "run.engine": ["rate"],
    "run.dt": [0.001],
    "run.conditions": [{"options": "right"}, {"options": "accept"}],
    "run.record.regions": [["DLPFC"]],
    "run.record.labels": [["precision"]],
    "run.record.bin": [0.02],
    "run.noise": [True],
    "run.iterations": [1],
    "run.record.voltages": [["chosen value"]],
    "run.connectivity.in_degree": [10],
    "circuit.recurrent": [True],
    "circuit.step_gains": [[0.5, 2]],
    "interventions.0.cells": ["inhibitory"],
    "interventions.0.region": ["DLPFC"],
    "interventions.0.pools": [{"action": "left"}, {"step": 0}],
    "interventions.0.to": ["DLPFC"],
    "interventions.0.window": [[0, 0.1]],
    "interventions.0.event": ["choice"],
    "interventions.0.when": [{"choice": "left"}, {"choice": "wait"}],
    "interventions.0.trials": [[1]],
}

# The settings that must not change the result, each with a value and the reason.
NEUTRAL = {
    "run.workers": (3, "how the trials are shared out is no part of the experiment"),
    "run.scratch": (".", "it is where the results wait"),
    "run.strict": (True, "it allows a run or refuses it"),
    "task.name": ("other", "a label"),
    "task.paradigm": ("learning", "it says how the trials are analysed"),
}


def paths_of(experiment):
    maker = sections.task_maker(None, experiment.settings()["task"])
    task = parameter_types(maker) | sections.task_types(type(experiment.task))
    circuit = dict(list(parameter_types(experiment.builder).items())[1:]) | {"preset": str}
    return {*leaves(task, "task."), *leaves(circuit, "circuit."), *leaves(sections.run_types(), "run.")}


def values_for(path, experiment):
    try:
        now = experiment.get(path)
    except NeuroplanError:
        now = None
    if isinstance(now, bool):
        return [not now]
    if isinstance(now, tuple) and now and path not in VALUES:
        return [[each / 2 for each in now]]
    usual = [now * 0.5, now * 1.5, now // 2, now + 1] if isinstance(now, int | float) else []
    return [each for each in VALUES.get(path, [*usual, 0.15, 0.03, 0.003, 0.6, 1.5, 4]) if each != now]


def digest(recording, echoed=()):
    """What happened. A column that only repeats a setting does not count."""
    trials = recording.trials.drop(columns=list(echoed), errors="ignore")
    filled = [
        each.name for each in dataclasses.fields(recording) if getattr(recording, each.name) is not None
    ]
    rates = None if recording.rates is None else recording.rates.values
    return joblib.hash([trials.to_csv(), recording.spike_times, recording.units.to_csv(), rates, filled])


@cache
def usual(experiment):
    return experiment.run()


def verdict(before, after, values, echoed=()):
    found = "refused"
    for value in values:
        with suppress(NeuroplanError):
            if digest(after(value), echoed) != digest(before, echoed):
                return "taken"
            found = "ignored"
    return found


@cache
def with_defaults_at(path, experiment):
    """So that a field is not credited with the effect of its whole settings object."""
    is_absent = "." in path and experiment.get(path) in (None, True)
    return experiment.changed({path: {}}) if is_absent else experiment


def verdict_at(path, experiment, values=None):
    try:
        usual(experiment := with_defaults_at(path.rpartition(".")[0], experiment))
    except NeuroplanError:
        return "refused"
    values = values or values_for(path, experiment)
    return verdict(usual(experiment), lambda value: experiment.changed({path: value}).run(), values)


@pytest.mark.parametrize("path", sorted(paths_of(PLANNER) | paths_of(PLAYER) | {"task.move_rewards"}))
def test_each_key_and_argument_of_simulate(path):
    experiments = [LEARNER if "learning" in path or "plasticity" in path else PLANNER, PLAYER]
    if path in NEUTRAL:
        assert {verdict_at(path, each, NEUTRAL[path][:1]) for each in experiments} - {"refused"} == {
            "ignored"
        }
        return
    if path in ONLY_BESIDE:
        experiments = []
    verdicts = [verdict_at(path, each) for each in [*experiments, *filter(None, [BESIDE.get(path)])]]
    assert "ignored" not in verdicts and "taken" in verdicts


CONDITIONED = Experiment(
    {"builtin": "pavlovian", "cues": {"tone": {"reward": [1, 3], "delay": 1.0}}}, **BRIEF
)
MAY_MEAN_NOTHING = ("task.learning.", "task.uncued.delay", "circuit.dopamine.cost_weight", "circuit.preset")
CONDITIONED_BESIDE = {
    "task.learning": CONDITIONED.changed({"task.learning": {"initial_reward": 2.0}}),
    "task.uncued": CONDITIONED.changed({"task.uncued": {"reward": 2}, "run.trials": 8}),
    "circuit.subunits": CONDITIONED.changed({"circuit.arithmetic": "log-dendrite"}),
    "circuit.dopamine.spread": CONDITIONED.changed({"circuit.dopamine.channels": 3}),
    "circuit.rival.spread": CONDITIONED.changed({"circuit.rival.channels": 3}),
}


@pytest.mark.parametrize(
    "path", sorted(path for path in paths_of(CONDITIONED) if not path.startswith("run."))
)
def test_each_key_of_a_pavlovian_experiment(path):
    beside = [each for start, each in CONDITIONED_BESIDE.items() if path.startswith(start)]
    values = [[0.2, 0.1]] if path == "task.cues.chance" else None
    path = path.replace("task.cues.", "task.cues.tone.")
    allowed = {"taken", "refused"} if path.startswith(MAY_MEAN_NOTHING) else {"taken"}
    assert verdict_at(path, (beside or [CONDITIONED])[0], values) in allowed


@cache
def with_intervention(experiment, kind):
    region = "OFC" if experiment is NETWORK else "striatum"
    return experiment.changed({"interventions": [{"kind": kind, "region": region, "strength": 0.4}]})


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        (kind, path)
        for kind, made in sections.INTERVENTIONS.items()
        for path in leaves(parameter_types(made), "interventions.0.")
    ],
)
def test_each_field_of_an_intervention(kind, path):
    experiments = PLANNER, PLAYER, *filter(None, [BESIDE.get(path)])
    verdicts = [verdict_at(path, with_intervention(each, kind)) for each in experiments]
    assert "ignored" not in verdicts and "taken" in verdicts


def conditions_of(experiment):
    return world_for(experiment.task, Session(1)).inputs


TWO_STARTS = PLANNER.changed({"task.start": {"hall": 0.9, "den": 0.1}, "run.trials": 10})


@pytest.mark.parametrize(
    "experiment",
    [TWO_STARTS, OFFERS.changed({"run.trials": 10}), PLAYER, CONDITIONED],
    ids=["task", "offers", "game", "pavlovian"],
)
def test_each_condition(experiment):
    values = [0.2, "right", "accept", "den", "hall", "jam", "shut", [["low", "high"]], [["accept"]]]
    verdicts = {
        name: verdict(
            usual(experiment),
            lambda value, name=name: experiment.changed({f"run.conditions.{name}": value}).run(),
            values,
            echoed=[name],
        )
        for name in conditions_of(experiment)
    }
    assert [
        name for name, each in verdicts.items() if each == "ignored"
    ] == [] and "taken" in verdicts.values()


@cache
def replayed(experiment, **options):
    return npl.replay(experiment.build(), usual(experiment), **{"seed": 1, "strict": False} | options)


JUICE = Experiment("juice-choice", **BRIEF).changed({"run.trials": 12})
REPLAY = {
    *parameter_types(npl.replay, "circuit", "recordings"),
    *parameter_types(npl.simulate, "circuit", "progress", "forecast"),
}
REPLAY_VALUES = {
    "engine": ["rate"],
    "dt": [0.001],
    "record": [1],
    "interventions": [npl.Lesion("striatum")],
    "timing": [npl.Timing(baseline=0.5, go=0.1)],
}


@pytest.mark.parametrize("name", sorted(REPLAY - {"noise"}))
def test_each_argument_of_replay(name):
    neutral = NEUTRAL.get(f"run.{name}")
    values = (
        neutral[:1]
        if neutral
        else REPLAY_VALUES.get(name, [False] if defaults(npl.replay).get(name) is True else [0.15, 2])
    )
    experiments = [JUICE] if name == "hindsight" else [JUICE, PLAYER]
    verdicts = {
        verdict(replayed(each), lambda value, each=each: replayed(each, **{name: value}), values)
        for each in experiments
    }
    assert ("taken" if neutral else "ignored") not in verdicts
