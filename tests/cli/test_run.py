import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neuroplan as npl
from neuroplan.cli import main

CIRCUITS = sorted((Path(__file__).parents[2] / "circuits").glob("*.toml"))
MODEL = """
[task]
start = "fork"
horizon = 1
rewards = { apple = 2, crumb = 1 }
timing = { go = 0.2 }
[task.transitions.fork]
left = { apple = 0.9, crumb = 0.1 }
right = "crumb"

[circuit]
neurons = 50
dopamine = { rest_rate = 5 }

[run]
trials = 4
seed = 7
threshold = { start = 0.7, seconds = 1 }
conditions = { reward_apple = [2, 0] }

[[interventions]]
kind = "stimulate"
pools = { label = "action value", step = 0 }
window = [0, 0.1]
"""


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_run_prints_a_summary_and_never_overwrites(capsys):
    assert main(["run", "t-maze", "--trials", "4", "--seed", "1"]) == 0
    assert "left-left" in capsys.readouterr().out
    saved = npl.load("results/t-maze/recording.nwb")
    direct = npl.simulate(npl.planning_circuit(npl.tasks.t_maze()), 4, seed=1)
    assert (saved.spike_times == direct.spike_times).all()
    assert saved.metadata["circuit"]["rule"] == "scaled" and saved.metadata["task"]["horizon"] == 2
    assert Path("results/t-maze/overview.png").read_bytes().startswith(b"\x89PNG")

    assert main(["run", "t-maze", "--out", "results/t-maze"]) == 2
    assert "already exists" in capsys.readouterr().err
    assert main(["run", "t-maze", "--trials", "1", "--engine", "rate", "--set", "run.threshold=none"]) == 0
    assert [len(pd.read_csv(f"results/{name}/trials.csv")) for name in ("t-maze", "t-maze-2")] == [4, 1]


def test_a_model_file_as_windows_saves_it():
    Path("mön fichier.toml").write_bytes(MODEL.replace("\n", "\r\n").encode("utf-8-sig"))
    assert main(["run", "mön fichier.toml", "--out", "out"]) == 0
    assert pd.read_csv("out/trials.csv").choice.tolist() == ["left", "right"] * 2


def test_settings_change_a_built_in_only_where_they_speak():
    task = npl.Experiment({"builtin": "bandit", "learning": {"forgetting": 0.3}}).task
    assert task.learning == npl.Learning(transitions=False, initial_reward=0.5, curiosity=0, forgetting=0.3)


def test_sweep_takes_its_grid_from_the_file_and_the_command_line():
    Path("m.toml").write_text(MODEL + "[sweep]\ncircuit.gain = [1, 3]\n")
    assert main(["sweep", "m.toml", "--vary", "run.engine=rate,messages", "--workers", "1"]) == 0
    table = pd.read_csv("results/m-sweep/sweep.csv")
    assert table["run.engine"].tolist() == ["rate", "messages"] * 2
    assert table.rt_mean[0] > table.rt_mean[2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("neurons = 50", "nuerons = 50", "circuit: unknown key 'nuerons'; did you mean 'neurons'"),
        ("neurons = 50", 'neurons = "50"', "circuit.neurons: input should be a valid integer, not '50'"),
        ("rest_rate = 5", "rest = 5", "circuit.dopamine: unknown key 'rest'"),
        ("go = 0.2", "go = -1", "task: timing: go must be at least 0"),
        ("crumb = 0.1", "crumb = 0.2", "from 'fork' under 'left' sum to 1.1, not 1"),
        ("apple = 2", "apple = nan", "'apple' must be a finite number"),
        ("horizon = 1", "horizon = 0", "horizon must be a whole number of at least 1"),
        ("horizon = 1", "horizon = 0", "horizon must be a whole number"),
        ("[run]", "[runs]", "unknown section 'runs'"),
        ("[run]", "[run", "line 15"),
        ('"stimulate"', '"zap"', "interventions.0: unknown kind 'zap'"),
        ("[0, 0.1]", "[0]", "interventions.0.window"),
        ("reward_apple", "reward_pear", "unknown column 'reward_pear'"),
        (MODEL, "", "the file is empty"),
        (MODEL, "\0\1\2", "cannot be read as a TOML model file"),
    ],
)
def test_a_malformed_model_file_gets_one_message(old, new, message, capsys):
    Path("bad.toml").write_text(MODEL.replace(old, new))
    assert main(["run", "bad.toml"]) == 2
    error = capsys.readouterr().err
    assert error.startswith("neuroplan: error: bad.toml: ") and message in error and error.count("\n") == 1


def _paths(node, prefix=""):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield f"{prefix}{key}"
        if isinstance(value, dict | list):
            yield from _paths(value, f"{prefix}{key}.")


_leaves = (
    st.booleans()
    | st.integers(-2, 3)
    | st.sampled_from([0.5, 1e300, float("nan"), 2**70, "", "fork", "left"])
)
_keys = st.sampled_from(["fork", "left", "start", "label", "builtin", "kind", ""])
_values = st.recursive(
    _leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_keys, inner, max_size=2)
)


@settings(max_examples=250)
@given(st.data())
def test_fuzzed_models_run_or_raise_a_clear_error(data):
    import tomllib

    from neuroplan.study.paths import with_value

    model = tomllib.loads(MODEL)
    model = with_value(model, data.draw(st.sampled_from(list(_paths(model)))), data.draw(_values))
    try:
        recording = npl.Experiment.from_settings(model).run(engine="messages")
    except npl.NeuroplanError as error:
        assert "\n" not in str(error)
    else:
        assert len(recording.trials) > 0


@pytest.mark.parametrize("path", CIRCUITS, ids=lambda path: path.stem)
def test_every_published_model_file_runs(path):
    experiment = npl.Experiment.load(path)
    conditions = experiment.run_arguments.get("conditions", {})
    trials = max([1, *(len(column) for column in conditions.values() if isinstance(column, list))])
    assert len(experiment.run(trials=trials, runs=1, engine="rate").trials) == trials


def test_importing_and_help_load_nothing_heavy():
    code = (
        "import sys, neuroplan, neuroplan.cli\n"
        "try: neuroplan.cli.main(['run', '--help'])\n"
        "except SystemExit: print({'numpy', 'brian2', 'numba', 'matplotlib', 'pynwb'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.endswith(
        "set()\n"
    )


def test_overwriting_leaves_no_figure_of_the_earlier_run(tmp_path):
    common = ["--trials", "2", "--engine", "rate", "--out", str(tmp_path / "out")]
    assert main(["run", "two-lever", *common]) == 0
    assert main(["run", "t-maze", *common, "--figure", "svg", "--overwrite"]) == 0
    assert [path.name for path in (tmp_path / "out").glob("overview.*")] == ["overview.svg"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("juice-choice --set task.rewards.A=0", "would change nothing"),
        ("t-maze --set task.rewards.cheese=1e308", "largest reward"),
        ("two-lever --deadline 0.01", "at least 0.02"),
    ],
)
def test_a_setting_that_could_not_work_is_refused(arguments, message, tmp_path, capsys):
    assert main(["run", *arguments.split(), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sweep two-lever --vary run.deadline=0.1,0.2 --deadline 0.77", "--deadline would change nothing"),
        ("sweep two-lever --vary circuit.gain=1 --vary circuit.gain=2", "circuit.gain is given twice"),
        ("sweep two-lever --vary run.conditions.reward_food1=1,2 --set task.left=3", "would change nothing"),
        ("run two-lever --seed 1 --set run.seed=2", "run.seed is given twice"),
        ("run two-lever --deadline 1 --set run.threshold=none", "use --set run.threshold=1"),
    ],
)
def test_no_flag_is_dropped_and_advice_is_spelt_as_flags(arguments, message, capsys):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_data_that_lack_a_condition_of_the_model_are_refused(tmp_path, capsys):
    model, data = tmp_path / "model.toml", tmp_path / "choices.csv"
    model.write_text('[task]\nbuiltin = "two-lever"\n[run]\nconditions = { reward_food1 = [2, 0] }\n')
    data.write_text("food1 reward,choice\n2,left\n0,right\n")
    assert main(["fit", str(model), str(data), "--out", str(tmp_path / "out")]) == 2
    assert "'reward_food1'" in capsys.readouterr().err


def test_the_summary_sets_an_interventions_trials_beside_the_others(tmp_path, capsys):
    lesion = '[{kind = "lesion", region = "premotor", trials = [0]}]'
    options = [
        "--trials",
        "3",
        "--engine",
        "rate",
        "--set",
        f"interventions={lesion}",
        "--out",
        str(tmp_path / "run"),
    ]
    assert main(["run", "two-lever", *options]) == 0
    counted, lesioned, intact = capsys.readouterr().out.split("With")
    assert (
        "lesion acted on 1 of them" in counted and "no decision" in lesioned and "no decision" not in intact
    )
