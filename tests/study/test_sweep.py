import errno
import os
import signal

import pandas as pd
import pytest
from distributed import LocalCluster

import neuroplan as npl
from neuroplan import NeuroplanError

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
        ({"circuit.gain": 3}, "a list of values"),
        ({"circuit.gain": range(1, 1000), "run.seed": range(1000)}, "over the limit"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(grid, message):
    with pytest.raises(NeuroplanError, match=message):
        swept(grid)


def test_a_changed_global_variable_is_not_answered_from_the_store(tmp_path):
    notebook = {}
    exec("def measure(recording): return {'n': sum(SCALE for _ in recording.trials.index)}", notebook)
    for scale in (1, 2):
        notebook["SCALE"] = scale
        options = {"trials": 3, "engine": "messages", "workers": 1, "out": tmp_path, "overwrite": True}
        table = npl.sweep(npl.tasks.two_lever, {"circuit.gain": [1]}, measure=notebook["measure"], **options)
        assert table.n.tolist() == [3 * scale]
