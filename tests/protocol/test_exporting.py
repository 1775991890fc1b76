import ast
import os
import re
import subprocess
import sys

import pytest

import neuroplan as npl
from neuroplan.cli import main

WITHOUT_NEUROPLAN = (
    "import runpy, sys; sys.modules['neuroplan'] = None; sys.argv.pop(0); "
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


def output_of(script):
    """With neuroplan unimportable, and no compiler."""
    environment = os.environ | {"PATH": "", "PYTHONUTF8": "1"}
    command = [sys.executable, "-c", WITHOUT_NEUROPLAN, script.name]
    done = subprocess.run(command, cwd=script.parent, env=environment, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    assert list(script.parent.iterdir()) == [script]
    return done.stdout


def constant(script, name):
    assignments = (node for node in ast.parse(script.read_text("utf-8")).body if isinstance(node, ast.Assign))
    return ast.literal_eval(next(node.value for node in assignments if node.targets[0].id == name))


def test_the_t_maze_script_chooses_left_when_the_spiking_engine_does(tmp_path):
    script = tmp_path / "déjà vu.py"
    assert (
        main(["export", "t-maze", "--arithmetic", "log-dendrite", "--seed", "1", "--out", str(script)]) == 0
    )
    choice, seconds = re.search(r"Chose '(.*)', (.*) s after", output_of(script)).groups()
    circuit = npl.planning_circuit(npl.tasks.t_maze(), arithmetic="log-dendrite")
    times = npl.simulate(circuit, 100, seed=1, record=0).trials.rt
    assert choice == "left"
    assert abs(float(seconds) - times.mean()) < 4 * times.std()


def test_names_stay_text_and_the_trials_intervention_acts(tmp_path):
    worse = '"""\nraise SystemExit(3) # \\ {x} é\''
    task = npl.Task.from_names(
        {"'''": {"better": "a\nb", worse: "c"}}, {"a\nb": 2, "c": 1}, start="'''", horizon=1, name=worse
    )
    lesion = npl.Lesion(pools={"label": "action value", "action": "better"}, window=(0.02, 9), trials=[3])
    script = npl.export(
        npl.planning_circuit(task), tmp_path / "script.py", trial=3, interventions=lesion, seed=1
    )
    assert f"Chose {worse!r}" in output_of(script)


def test_a_circuit_without_a_task_prints_its_rates(tmp_path):
    wiring, source = npl.Wiring(), npl.Pool("source")
    wiring.define(source, "OFC", wiring.slot("input", 0.0)[()])
    wiring.define(npl.Pool("square"), "OFC", source, source, tau=0.05)
    circuit = wiring.compile(neurons=1000)
    script = npl.export(circuit, tmp_path / "script.py", conditions={"input": [0.8]}, duration=0.4, seed=1)
    rate = float(re.search(r"(\S+) Hz  'square'", output_of(script))[1])
    # Four times the SD of a Poisson pool's filtered rate, which these neurons stay under.
    assert rate == pytest.approx(60 * 0.8**2, abs=4 * (60 * 0.8**2 / (2 * 1000 * 0.05)) ** 0.5)


def test_a_script_holds_the_conditions_of_the_same_trial_of_a_run(tmp_path):
    circuit = npl.planning_circuit(npl.tasks.juice_choice())
    trials = npl.simulate(circuit, 10, engine="rate", seed=5).trials
    about = constant(npl.export(circuit, tmp_path / "script.py", trials=10, trial=7, seed=5), "ABOUT")
    assert [about[name] for name in ("offer_a", "offer_b", "side_a")] == [
        str(trials[name][7]) for name in ("offer_a", "offer_b", "side_a")
    ]


def test_an_existing_script_is_kept_unless_asked(tmp_path, capsys):
    script = tmp_path / "script.py"
    script.write_text("mine")
    assert main(["export", "two-lever", "--out", str(script)]) == 2
    assert "--overwrite" in capsys.readouterr().err
    with pytest.raises(npl.NeuroplanError, match="exists"):
        npl.export(npl.planning_circuit(npl.tasks.two_lever()), script)
    assert script.read_text() == "mine"
    assert main(["export", "limited-offer", "--out", str(script), "--overwrite"]) == 0
    assert constant(script, "OPTIONS") == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["two-lever", "--out", "script.txt"], "must end in .py"),
        (["two-lever", "--out", "script.py", "--trials", "5", "--trial", "5"], "over the limit of 4"),
        (["bandit", "--out", "script.py", "--trial", "1"], "only trial 0"),
        (["two-lever", "--out", "script.py", "--set", "run.iterations=5"], "give a duration"),
    ],
)
def test_what_cannot_be_exported_is_refused(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["export", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_networks_script_computes_through_its_relays(tmp_path):
    wiring, a, b = npl.Wiring(), npl.Pool("a"), npl.Pool("b")
    wiring.define(a, "cortex", 0.6)
    wiring.define(b, "striatum", 0.5)
    wiring.next_stage()
    wiring.define(npl.Pool("c"), "target", 0.8 - a + b, tau=0.2)
    network = npl.network(wiring.compile(neurons=60), seed=3, spread=0.1)
    script = npl.export(network, tmp_path / "network.py", duration=0.3, seed=0)
    rates = dict(line.split(" Hz  ")[::-1] for line in output_of(script).splitlines()[1:])
    assert float(rates["'c'"]) == pytest.approx(0.7 * 60, abs=3)
    assert float(rates["'pallidal relay of b'"]) > 60
    assert constant(script, "CONTACTS") == network.recipe
