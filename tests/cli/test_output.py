"""A command's results change together or not at all."""

import os
import platform
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import pytest

from neuroplan import NeuroplanError
from neuroplan.cli.output import results

OWN = ["table.csv", "figure.png", "figure.svg"]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, names, out=Path("out"), overwrite=True):
    with results(Namespace(out=out, overwrite=overwrite), "name", OWN) as made:
        for name in names:
            (made.draft / name).write_text(text)


def content(folder="out"):
    return {path.name: path.read_text() for path in Path(folder).iterdir()}


def test_overwriting_removes_the_earlier_results_and_nothing_else():
    write("old", ["table.csv", "figure.png"])
    Path("out/notes.txt").write_text("mine")
    write("new", ["table.csv", "figure.svg"])
    assert content() == {"table.csv": "new", "figure.svg": "new", "notes.txt": "mine"}


@pytest.mark.parametrize("moves", range(4))
def test_ctrl_c_at_any_move_leaves_the_earlier_results(moves, monkeypatch):
    write("old", OWN[:2])
    rename, done = Path.rename, []

    def interrupted(source, target):
        rename(source, target)
        done.append(target)
        if len(done) == moves + 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write("new", OWN[:2])
    assert content() == dict.fromkeys(OWN[:2], "old")


def test_two_commands_at_once_get_a_folder_each():
    with results(Namespace(out=None, overwrite=False), "name", OWN) as first:
        write("second", OWN[:1], out=None, overwrite=False)
        (first.draft / OWN[0]).write_text("first")
    assert [content(f"results/{name}")[OWN[0]] for name in ("name", "name-2")] == ["first", "second"]


def test_a_live_command_keeps_others_out_and_a_killed_one_leaves_nothing():
    ended = subprocess.Popen([sys.executable, "-c", ""])
    ended.wait()
    Path(f"out/.unfinished-{platform.node()}-{ended.pid}/new").mkdir(parents=True)
    write("one", OWN[:1])
    assert content() == {OWN[0]: "one"}
    Path(f"out/.unfinished-{platform.node()}-{os.getppid()}").mkdir()
    with pytest.raises(NeuroplanError, match="another command"):
        write("two", OWN[:1])


def test_a_failure_leaves_no_folder():
    with pytest.raises(ZeroDivisionError), results(Namespace(out=None, overwrite=False), "name", OWN):
        raise ZeroDivisionError
    assert list(Path("results").iterdir()) == []
