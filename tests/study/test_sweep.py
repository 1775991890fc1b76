import errno
import os
import signal
import subprocess
import sys

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import neuroplan as npl
from neuroplan import NeuroplanError
from neuroplan.study.sweeping.grid import Grid
from neuroplan.study.sweeping.measures import packed, tidy, unpacked
from neuroplan.study.sweeping.store import Store

GRID = {"task.right": [1.0, 1.95], "interventions.0.strength": [0.0, 0.5]}
OPTIONS = {"trials": 30, "engine": "messages", "noise": True, "interventions": npl.Lesion("OFC")}


def swept(grid=GRID, **options):
    return npl.sweep(npl.tasks.two_lever, grid, **OPTIONS | options)


@pytest.fixture(scope="module")
def table():
    return swept(workers=2)


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in (folder / "points").glob("*.parquet")}


def test_a_point_is_the_same_as_a_run_of_its_own(table):
    circuit = npl.planning_circuit(npl.tasks.two_lever(right=1.95))
    trials = npl.simulate(
        circuit, seed=0, **OPTIONS | {"interventions": npl.Lesion("OFC", strength=0.5)}
    ).trials
    assert table.iloc[3][[*GRID, "p_left", "rt_mean"]].tolist() == [
        1.95,
        0.5,
        (trials.choice == "left").mean(),
        trials.rt.mean(),
    ]


def test_a_dask_cluster_gives_the_same_table(table):
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        pd.testing.assert_frame_equal(swept(scheduler=cluster.scheduler_address), table)


def test_finished_points_survive_ctrl_c_and_a_full_disk(table, tmp_path, monkeypatch):
    def interrupt(done):
        if done:
            raise KeyboardInterrupt

    def fail(descriptor):
        raise OSError(errno.ENOSPC, "full")

    with pytest.raises(KeyboardInterrupt):
        swept(out=tmp_path, workers=1, progress=interrupt)
    kept = stamps(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(NeuroplanError, match="No space left"):
        patch.setattr(os, "fsync", fail)
        swept(out=tmp_path, workers=1)
    assert len(kept) == 1 and list((tmp_path / "points").iterdir()) == list(kept)

    pd.testing.assert_frame_equal(swept(out=tmp_path, workers=1), table)
    assert kept.items() < stamps(tmp_path).items()
    with pytest.raises(NeuroplanError, match="another sweep"):
        swept(out=tmp_path, trials=31)


def test_a_killed_worker_costs_only_its_point(table, tmp_path):
    def measure(recording):
        if recording.metadata["task"]["rewards"][-1] > 1 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"rt_mean": recording.trials.rt.mean()}

    assert swept(measure=measure, workers=1).rt_mean.tolist() == table.rt_mean.tolist()
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"circuit.gian": [1]}, "did you mean 'gain'"),
        ({"task.rewards.cake": [1]}, "unknown state 'cake'"),
        ({"gain": [1]}, "unknown section 'gain'"),
        ({"interventions.1.strength": [1]}, "unknown entry '1'"),
        ({"circuit.gain": [*np.linspace(1, 5, 1000), 40, 2]}, "at circuit.gain=40: gain must be at most"),
        ({"run.deadline": [0.5, 0.01]}, "at run.deadline=0.01: deadline must be at least"),
        ({"interventions.0.region": ["OFC", "OCF"]}, "unknown region 'OCF'"),
        ({"run.trials": [1, 2]}, "trials is given a fixed value"),
        ({"circuit.neurons": [50]}, "neurons is given a fixed value"),
        ({"run.threshold": [0.8], "run.threshold.start": [0.7]}, "is a part of"),
        ({"circuit.gain": 3}, "a list of values"),
        ({"circuit.gain": range(1, 1000), "run.seed": range(1000)}, "over the limit"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(grid, message):
    with pytest.raises(NeuroplanError, match=message):
        swept(grid, circuit={"neurons": 100}, progress=lambda done: pytest.fail("it ran"))


def test_a_changed_global_variable_is_not_answered_from_the_store(tmp_path):
    notebook = {}
    exec("def measure(recording): return {'n': sum(SCALE for _ in recording.trials.index)}", notebook)
    for scale in (1, 2):
        notebook["SCALE"] = scale
        options = {"trials": 3, "engine": "messages", "workers": 1, "out": tmp_path, "overwrite": True}
        table = npl.sweep(npl.tasks.two_lever, {"circuit.gain": [1]}, measure=notebook["measure"], **options)
        assert table.n.tolist() == [3 * scale]


def stored_under(folder, measure):
    experiment = npl.Experiment("two-lever")
    return Store(folder, experiment, Grid({"circuit.gain": [1]}), measure, overwrite=True).keys[0]


@pytest.mark.parametrize(
    "source",
    [
        "def measure(recording, *, scale=X): return scale",
        "def measure(recording, scale=X): return scale",
        "def helper(): return X\ndef measure(recording): return helper()",
        "import functools\nmeasure = functools.partial(lambda scale, recording: scale, X)",
        "class Measure:\n  def __call__(self, recording): return X\nmeasure = Measure()",
        "def measure(recording): return measure(None) if recording else 0 in {X, 'a'}",
        "class Measure:\n  _scale = X\n  def __call__(self, recording): return self._scale\nmeasure = Measure()",
        "class Scale:\n  size: float = X\ndef measure(recording): return Scale.size",
        "import typing\nclass Scale(typing.NamedTuple):\n  size: int = X\ndef measure(run): return Scale().size",
        "import functools\n@functools.cache\ndef helper(): return X\ndef measure(recording): return helper()",
    ],
)
def test_any_change_to_a_measure_is_another_sweep(source, tmp_path):
    keys = []
    for blank_lines, value in enumerate("112"):
        notebook = {"__name__": "__main__"}
        exec("\n" * blank_lines + source.replace("X", value), notebook)
        keys.append(stored_under(tmp_path, notebook["measure"]))
    assert keys[0] == keys[1] != keys[2]


def test_a_measure_with_a_set_is_the_same_in_another_process():
    code = (
        "from neuroplan.study.sweeping.fingerprint import fingerprint; import neuroplan as npl\n"
        "print(fingerprint([npl.tasks.bandit(), lambda run: run.trials.choice[0] in {'left', 'up', 'down', 'x'}]))"
    )
    printed = {
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(printed) == 1


TRIALS = pd.DataFrame({"choice": ["left", "right", "left"], "rt": [1.0, 2.0, 4.0]})


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (TRIALS.groupby("choice").rt.mean(), {"choice": ["left", "right"], "rt": [2.5, 2.0]}),
        (TRIALS.groupby("choice").agg(["min"]), {"choice": ["left", "right"], "rt_min": [1.0, 2.0]}),
        (TRIALS.groupby("choice").choice.count(), {"choice": ["left", "right"], "choice_value": [2, 1]}),
        (TRIALS.groupby(pd.cut(TRIALS.rt, [0, 5]), observed=True).size(), {"rt": ["(0, 5]"], "value": [3]}),
        (TRIALS[["rt"]].max(), {"rt": [4.0]}),
        (pd.DataFrame({"mixed": [1, "one", [1, 2]]}), {"mixed": [1, "one", [1, 2]]}),
        (0.5, {"value": [0.5]}),
    ],
)
def test_a_measures_labels_and_values_survive_storage(result, expected):
    assert unpacked(packed(tidy(result))).to_dict("list") == expected


def test_a_point_that_kills_dask_workers_gets_one_message():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        pytest.raises(NeuroplanError, match="killed"),
    ):
        swept({"circuit.gain": [1]}, scheduler=cluster.scheduler_address, measure=lambda run: os._exit(1))


def test_a_game_takes_neuron_settings_and_a_task_takes_a_table_for_timing():
    game = npl.sweep("conditioning", {"circuit.neuron.noise": [0.3, 0.6]}, trials=1, engine="rate", workers=1)
    task = swept({"circuit.gain": [3]}, timing={"go": 0.7}, measure="trials", engine="rate", workers=1)
    assert len(game) == 2 and (task.go_time - task.onset_time).round(3).eq(0.7).all()


def test_a_trial_that_stalls_at_a_later_step_is_undecided():
    lesion = npl.Lesion("premotor", event="state_2")
    experiment = npl.Experiment("t-maze", run={"engine": "rate", "trials": 2}, interventions=lesion)
    table = npl.sweep(experiment, {"interventions.0.strength": [0, 1]}, workers=1)
    assert table.undecided.tolist() == [0, 1] and table.p_left.tolist() == [1, 1]
