from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neuroplan as npl
from neuroplan import Experiment, NeuroplanError

CIRCUITS = sorted((Path(__file__).parents[2] / "circuits").glob("**/*.toml"))


def test_an_experiment_runs_as_the_calls_that_it_stands_for():
    lesion = npl.Lesion("OFC", strength=0.2)
    experiment = Experiment("two-lever", run={"trials": 5, "seed": 3}, interventions=lesion)
    changes = {"task.right": np.float64(1.5), "circuit.gain": 2, "interventions.0.strength": 0.4}
    circuit = npl.planning_circuit(npl.tasks.two_lever(right=1.5), gain=2)
    direct = npl.simulate(circuit, 5, seed=3, interventions=npl.Lesion("OFC", strength=0.4))
    assert (experiment.changed(changes).run().spike_times == direct.spike_times).all()
    assert experiment.get("interventions.0.strength") == 0.2


@pytest.mark.parametrize(
    ("task", "path", "default", "value"),
    [
        ("t-maze", "task.rewards.cheese", 4, 1.0),
        ("t-maze", "task.effort", 0, 1.0),
        ("t-maze", "task.timing.baseline", 0.3, 0.5),
        ("juice-choice", "task.offers.offer_a.value", 2.2, 3.0),
        ("t-maze", "circuit.gain", 3, 2.0),
        ("t-maze", "run.threshold.start", 0.8, 0.7),
        ("t-maze", "run.record.bin", 0.01, None),
        (npl.tasks.bandit(), "task.learning.forgetting", npl.tasks.bandit().learning.forgetting, 0.3),
        (npl.tasks.limited_offer, "task.steps", 16, 4),
        ("limited-offer", "circuit.alpha", 8, 4.0),
    ],
)
def test_get_gives_the_value_in_force(task, path, default, value):
    experiment = Experiment(task)
    assert experiment.changed({path: value}).get(path) == value
    assert experiment.get(path) == default


def test_a_path_changes_only_what_it_names():
    learning = npl.Learning(bias={"start": {"left": 0.2, "right": 0.1}}, worth={0.5: 0.2, 1: 2})
    experiment = Experiment(npl.tasks.juice_choice().replace(learning=learning))
    paths = "task.learning.bias.start.left", 'task.learning.worth."0.5"', "task.offers.offer_a.value"
    task = experiment.changed(dict.fromkeys(paths, 1.5)).task
    assert task.learning == npl.Learning(bias={"start": {"left": 1.5, "right": 0.1}}, worth={0.5: 1.5, 1: 2})
    assert task.offers == {**experiment.task.offers, "offer_a": npl.Offer("A", 1.5)}


def test_a_table_changes_a_preset_only_where_it_speaks():
    neuron = Experiment("two-lever", circuit={"preset": "cortex", "neuron": {"tau": 0.03}}).build().neuron
    assert (neuron.tau, neuron.noise) == (0.03, npl.presets.CORTEX["neuron"].noise)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("circuit.gian", 1, "did you mean 'gain'"),
        ("circuit.neurons", "50", "circuit.neurons: input should be a valid integer"),
        ("circuit.neuron.nois", 1, "circuit.neuron: unknown key 'nois'"),
        ("interventions.0.strength", "high", "interventions.0.strength: input should be a valid number"),
        ("run.trials", 2.5, "run.trials: input should be a valid integer"),
    ],
)
def test_python_and_files_get_the_same_checks(path, value, message, tmp_path):
    experiment = Experiment("two-lever", interventions=npl.Lesion("OFC"))
    with pytest.raises(NeuroplanError, match=message):
        experiment.changed({path: value})
    with pytest.raises(NeuroplanError, match=message):
        Experiment.load(experiment.save(tmp_path / "model.toml"), {path: value})


@pytest.mark.parametrize("path", CIRCUITS, ids=lambda path: path.stem)
def test_a_saved_file_says_what_the_original_did(path, tmp_path):
    original = Experiment.load(path)
    again = Experiment.load(original.save(tmp_path / "other name.toml"))
    assert again.task.describe() == original.task.describe()
    assert (again.circuit_arguments, again.run_arguments) == (
        original.circuit_arguments,
        original.run_arguments,
    )
    assert again.grid == original.grid


def test_python_objects_are_saved_as_tables(tmp_path):
    experiment = Experiment(
        npl.tasks.two_lever,
        circuit={"neuron": npl.Neuron(noise=0.5)},
        run={
            "trials": 4,
            "seed": 0,
            "threshold": npl.FallingBound(0.7),
            "conditions": pd.DataFrame({"reward_food1": np.array([2.0, 0.0])}),
        },
        interventions=[npl.Stimulate("OFC", window=(0, np.inf), trials=[1, 2])],
    )
    again = Experiment.load(experiment.save(tmp_path / "model.toml"))
    assert (again.run().spike_times == experiment.run().spike_times).all()
    with pytest.raises(NeuroplanError, match="already exists"):
        experiment.save(tmp_path / "model.toml")


def test_a_builder_of_ones_own_takes_the_circuit_settings(tmp_path):
    def doubled(task, half_gain: float = 1.0):
        return npl.planning_circuit(task, gain=2 * half_gain)

    experiment = Experiment("two-lever", builder=doubled, run={"trials": 2, "engine": "rate"})
    own = npl.sweep(experiment, {"circuit.half_gain": [1, 2]}, workers=1)
    usual = npl.sweep("two-lever", {"circuit.gain": [2, 4]}, trials=2, engine="rate", workers=1)
    assert own.rt_mean.tolist() == usual.rt_mean.tolist()
    assert Experiment("two-lever", builder=partial(doubled, half_gain=3)).get("circuit.half_gain") == 3
    with pytest.raises(NeuroplanError, match="unknown key 'gain'"):
        experiment.changed({"circuit.gain": 1})
    with pytest.raises(NeuroplanError, match="cannot hold"):
        experiment.save(tmp_path / "model.toml")


@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
def test_annotations_may_name_what_only_a_type_checker_imports(future):
    notebook = {"npl": npl}
    source = """
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from neuroplan import Circuit, Neuron, Task
def maker(right: float = 1.0) -> Task:
    return npl.tasks.two_lever(right=right)
def builder(task: Task, gain: float = 1.0, neuron: Neuron | None = None, spares: list[Neuron] = []) -> Circuit:
    return npl.planning_circuit(task, gain=gain)
"""
    exec(future + source, notebook)
    experiment = Experiment(notebook["maker"], builder=notebook["builder"])
    changed = experiment.changed(
        {"task.right": 3, "circuit.gain": 2, "circuit.neuron": 1, "circuit.spares": [1]}
    )
    assert changed.circuit_arguments == {"gain": 2, "neuron": 1, "spares": [1]}
    assert changed.build().task.rewards.max() == 3
    for path in ("task.right", "circuit.gain"):
        with pytest.raises(NeuroplanError, match=f"{path}: input should be a valid number"):
            experiment.changed({path: "high"})


FORK = {
    "transitions": {"a": {"left": {"x": 0.5, "y": 0.5}, "right": "y"}, "b": {"left": "x"}},
    "rewards": {"x": 2, "y": 1},
    "start": {"a": 0.5, "b": 0.5},
    "horizon": 1,
    "variants": {"door": {"open": {"a": {"left": "x"}}, "shut": {"a": {"left": "y"}}}},
}


@pytest.mark.parametrize(
    ("task", "run", "path", "value"),
    [
        (FORK, {"conditions": {"reward_x": [2, 3]}}, "task.rewards.x", 9),
        (FORK, {"conditions": {"start": "a"}}, "task.start", {"a": 0.9, "b": 0.1}),
        (FORK, {"conditions": {"door": ["open", "shut"]}}, "task.transitions.a.left", {"x": 0.1, "y": 0.9}),
        (FORK, {"timing": {"go": 0.2}}, "task.timing.go", 0.5),
        ("two-lever", {"conditions": {"reward_food1": 1}}, "task.left", 5),
        ("juice-choice", {"conditions": {"reward_A": 1}}, "task.relative_value", 5),
        ("bandit", {"conditions": {"chance_left arm": 1, "chance_right arm": 0}}, "task.chances", [0.6, 0.5]),
    ],
)
def test_a_change_that_the_run_would_hide_is_refused(task, run, path, value):
    assert Experiment(task, run={"conditions": {"note_day": 1}}).changed({path: value})
    with pytest.raises(NeuroplanError, match=f"{path} would change nothing"):
        Experiment(task, run=run).changed({path: value})


def test_a_change_that_the_run_leaves_in_force_is_taken():
    experiment = Experiment(FORK, run={"conditions": {"reward_x": [2, 3]}, "timing": {"go": 0.2}})
    assert experiment.changed({"task.rewards.y": 5, "task.timing.baseline": 0.1}).get("task.rewards.y") == 5


@pytest.mark.parametrize(
    "task",
    [
        npl.tasks.t_maze(effort=1),
        npl.tasks.six_junction_maze(learning=True),
        npl.Task.from_names(**FORK, move_rewards={"a": {"right": -1}}, timing=npl.Timing(go=(0.2, 0.4))),
    ],
    ids=repr,
)
def test_a_task_made_in_python_is_saved_spelt_out(task, tmp_path):
    again = Experiment.load(Experiment(task).save(tmp_path / "model.toml")).task
    assert again.describe() == task.describe()


def test_a_replay_gets_the_conditions_that_the_experiment_holds_fixed():
    session = Experiment("two-lever", run={"trials": 3, "engine": "rate"}).run()
    devalued = Experiment(
        "two-lever", run={"trials": 50, "engine": "rate", "conditions": {"reward_food1": 0}}
    )
    assert devalued.replay(session).trials.model_choice.tolist() == ["right"] * 3


@pytest.mark.parametrize(
    "text",
    [
        "chance_Left arm,options,Laser\n0.5,left,1\n0.25,,0\n",
        "My schedule\n\nChance left arm;Options;laser\n0,5;left;1\n0,25;;0\n\n",
    ],
)
def test_conditions_can_stay_in_a_table_beside_the_model_file(text, tmp_path):
    (tmp_path / "schedule.csv").write_text(text)
    task = {"start": "hall", "horizon": 1, "rewards": {"Left arm": 1, "nothing": 0}}
    task["transitions"] = {"hall": {"left": "Left arm", "right": "nothing"}}
    lesion = npl.Lesion("OFC", trials="Laser")
    path = Experiment(task, interventions=lesion).save(tmp_path / "model.toml")
    path.write_text(path.read_text() + '[run]\nconditions = "schedule.csv"\n')
    Experiment.load(path).save(path, overwrite=True)
    (tmp_path / "schedule.csv").unlink()
    conditions = Experiment.load(path).get("run.conditions")
    assert conditions == {"chance_Left arm": [0.5, 0.25], "options": ["left", ""], "Laser": [1, 0]}


def test_a_free_trial_is_still_free_once_saved(tmp_path):
    experiment = Experiment("two-lever", run={"conditions": {"options": ["right", None]}, "engine": "rate"})
    saved = Experiment.load(experiment.save(tmp_path / "model.toml"))
    assert saved.run(trials=2).trials.choice.tolist() == ["right", "left"]
