import csv
import subprocess
import sys

import pandas as pd
import pytest

from neuroplan import NeuroplanError
from neuroplan.recording.files import atomic_path, write_table


def test_an_interrupted_write_leaves_only_the_earlier_file(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), atomic_path(path, overwrite=True) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("result.txt", "earlier")]


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    path = tmp_path / "new" / "result.txt"
    with pytest.raises(NeuroplanError, match="already exists"), atomic_path(path) as partial:
        partial.write_text("ours")
        path.write_text("another run's")
    assert path.read_text() == "another run's"


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame(
        {"=name": pd.Categorical(["@x", "a\r=1"]), "slope": [-1.5, None], "label": [None, " +1"]},
        index=pd.Index(["=1+1", "é"], name="unit"),
    )
    before = table.copy()
    write_table(table, tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [
            ["unit", "'=name", "slope", "label"],
            ["'=1+1", "'@x", "-1.5", ""],
            ["é", "a\r=1", "", "' +1"],
        ]
    assert table.equals(before)


KILLED_WRITE = """
import os, sys
from neuroplan.recording.files import atomic_path
if sys.argv[3] == "named" and hasattr(os, "O_TMPFILE"):
    del os.O_TMPFILE
with atomic_path(sys.argv[1], overwrite=True) as draft:
    draft.write_text("earlier")
with atomic_path(sys.argv[1], overwrite=True) as draft:
    draft.write_text("half")
    os.kill(os.getpid(), int(sys.argv[2]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("draft", ["nameless", "named"])
@pytest.mark.parametrize("signal", [15, 9])
def test_a_killed_write_leaves_nothing_behind(signal, draft, tmp_path):
    # Capturing the output also waits for whatever the process has left running.
    run = subprocess.run(
        [sys.executable, "-c", KILLED_WRITE, tmp_path / "t", str(signal), draft], capture_output=True
    )
    assert run.returncode == -signal
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("t", "earlier")]
