"""What the manual of each release showed still runs. Its programs are kept here, as a clone may lack the history."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import neuroplan as npl
from neuroplan.cli import main
from neuroplan.paradigms.datasets import registry

PAGES = {
    f"{release.stem}/{page.split()[0]}": page
    for release in Path(__file__).parent.glob("*.md")
    for page in release.read_text(encoding="utf-8").split("\n## ")[1:]
}
# Added to each command, to keep it short.
BRIEF = {"run": "--trials 36", "sweep": "--trials 2 --workers 1", "fit": "--simulations 2500"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", pages_with("python"))
def test_the_code_runs(page):
    namespace = {"__name__": "__manual__"}
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), namespace)


@pytest.mark.parametrize("page", pages_with("toml"))
def test_the_model_files_run(page):
    Path("model.toml").write_text(blocks(page, "toml")[0], encoding="utf-8")
    experiment = npl.Experiment.load("model.toml")
    trials = max([1, *map(np.size, (experiment.get("run.conditions") or {}).values())])
    last_point = {path: values[-1] for path, values in experiment.grid.items()}
    assert len(experiment.changed(last_point).run(trials=trials, runs=1, engine="rate").trials) == trials


@pytest.mark.parametrize("page", pages_with("sh"))
def test_the_commands_run(page, request, monkeypatch, capsys):
    script = "".join(blocks(page, "sh")).replace("\\\n", " ")
    if re.search("neuroplan (data|compare|fit)", script):
        _use_one_session_of_each_set(request.getfixturevalue("data_folder"), monkeypatch)
    _write_the_users_files(page.split("/")[0], script)
    for line in re.findall(r"(?:^|bin/)neuroplan (.*)", script, re.MULTILINE):
        words = shlex.split(line, comments=True)
        assert main([*words, *BRIEF.get(words[0], "").split()]) == 0, capsys.readouterr().err


def _use_one_session_of_each_set(data_folder, monkeypatch):
    """In place of a download, and of the user's own copy."""
    load = registry.load

    def first_session(name, folder=None):
        session = load(name, data_folder / name)[0]
        return [session.select(trials=session.trials.index < 200)]

    for module in (registry, npl.datasets):
        monkeypatch.setattr(module, "load", first_session)
    monkeypatch.setattr(npl.datasets, "download", lambda name, *_, **__: data_folder / name)


def _write_the_users_files(release, script):
    for name in re.findall(r"circuits/\S+", script):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(blocks(f"{release}/{name}", "toml")[0], encoding="utf-8")
    if "choices.csv" in script:
        circuit = npl.planning_circuit(npl.tasks.juice_choice())
        trials = npl.simulate(
            circuit, 72, engine="rate", noise=True, seed=1, conditions={"side_a": "left"}
        ).trials
        own = {
            "monkey": "G",
            "Latency": trials.rt * 1000,
            "choice": trials.choice.map({"left": 1, "right": 2}),
        }
        trials[["offer_a", "offer_b"]].assign(**own).to_csv("choices.csv", index=False)
