"""Every flag of every command changes what the library is asked to do, or is refused."""

import argparse
from collections.abc import ValuesView
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

import neuroplan as npl
from neuroplan.cli import COMMANDS, main
from neuroplan.study.sweeping.store import fingerprint

CALLS = {
    "run": npl.simulate,
    "sweep": npl.sweep,
    "export": npl.export,
    "fit": npl.fit,
    "compare": npl.compare,
}
LINES = [
    "run two-lever",
    "run limited-offer",
    "sweep two-lever --vary circuit.neuron.noise=1",
    "sweep limited-offer --vary circuit.neuron.noise=1",
    "export two-lever --out script.py",
    "fit two-lever trials.csv",
    "fit two-lever cells.nwb",
    "compare two-lever cells.nwb",
    "compare cells.nwb trials.csv --spikes spikes.csv",
    "data",
]
# These act after the call, on what is kept of its result.
AFTERWARDS = {"--out", "--overwrite", "--figure"}
VALUES = {
    "--engine": "messages",
    "--arithmetic": "log-dendrite",
    "--rule": "local",
    "--preset": "cortex",
    "--set": "circuit.neuron.tau=0.03",
    "--vary": "circuit.neurons=7",
    "--missing": "0.5",
    "--decimal": ",",
    "--encoding": "utf-16",
    "--text": "dose",
    "--observed": "trials",
}


class Called(BaseException):
    pass


class Fitted:
    """`fit` goes on to ask its result for something, which is part of the request."""

    def __init__(self, request):
        self.request = request

    def __getattr__(self, name):
        raise Called((self.request, name))


def flags_of(line):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"neuroplan.cli.{line.split()[0]}").add_arguments(parser)
    return [
        each for each in parser._actions if each.option_strings and each.option_strings[0] not in AFTERWARDS
    ]


def words_for(flag):
    name = flag.option_strings[0]
    if flag.nargs == 0:
        return [name]
    choices = [each for each in flag.choices or () if each != flag.default]
    value = VALUES.get(name) or (choices[-1] if choices else "2" if flag.type in (int, float) else "other")
    return [name, *[value] * (flag.nargs if isinstance(flag.nargs, int) else 1)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flags")
    (folder / "trials.csv").write_text(
        "start_time,stop_time,onset_time,choice,rt,reward,dose\n0,2,0.1,left,0.5,2,1.5\n3,5,3.1,right,0.75,1,2.50\n"
    )
    (folder / "spikes.csv").write_text("unit,time\na,0.25\na,3.5\n")
    cells = npl.read_tables(folder / "trials.csv", folder / "spikes.csv")
    replace(cells, metadata={"model": npl.Experiment("two-lever").settings()}).save(folder / "cells.nwb")
    return folder


def test_every_command_is_walked():
    assert {line.split()[0] for line in LINES} == set(COMMANDS)


@pytest.mark.parametrize("line", LINES)
def test_each_flag(line, folder, monkeypatch):
    def stop(*arguments, progress=None, **keywords):
        arguments = [list(each) if isinstance(each, ValuesView) else each for each in arguments]
        if line.startswith("fit"):
            return Fitted(fingerprint([arguments, keywords]))
        raise Called(fingerprint([arguments, keywords]))

    def request(words):
        try:
            return main(words)
        except Called as call:
            return call.args[0]

    monkeypatch.chdir(folder)
    if call := CALLS.get(line.split()[0]):
        monkeypatch.setattr(import_module(call.__module__), call.__name__, stop)
    usual = request(line.split())
    assert usual != 2 and usual == request(line.split())
    assert [
        flag.option_strings[0]
        for flag in flags_of(line)
        if request([*line.split(), *words_for(flag)]) == usual
    ] == []
    assert not any(Path("results").glob("*"))
