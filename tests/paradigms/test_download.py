import argparse
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from scipy.io import savemat

from neuroplan import NeuroplanError, datasets
from neuroplan.cli import data

FILE = "data/datastruct_aVBDM.mat"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server that holds a synthetic food-choice set, with its folder and the paths asked of it."""
    root, asked = tmp_path / "mirror", []
    (root / "data").mkdir(parents=True)
    person = {"itemval": np.array([[4, 2], [1, 9]]), "choice": np.array([1, 2]), "rt": np.array([1.5, 2.0])}
    savemat(root / FILE, {"dstruct_real": [person, person]})
    (root / "read me.txt").write_text("synthetic")
    checksums = {
        path: hashlib.sha256((root / path).read_bytes()).hexdigest() for path in (FILE, "read me.txt")
    }
    monkeypatch.setattr(datasets.DataSet, "checksums", lambda self: checksums)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.delenv("NEUROPLAN_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if not (busy := root / "busy").exists():
                return super().do_GET()
            busy.unlink()
            return self.send_error(429)

        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", root, asked
        server.shutdown()


def command(*words):
    parser = argparse.ArgumentParser()
    data.add_arguments(parser)
    data.run(parser.parse_args(map(str, words)))


def test_the_command_downloads_a_set_once_and_load_finds_it(mirror, capsys):
    address, _, asked = mirror
    with pytest.raises(NeuroplanError, match="`neuroplan data food-choice`"):
        datasets.load("food-choice")
    for _ in range(2):
        command("food-choice", "--source", address)
    printed = capsys.readouterr()
    assert "2 sessions, 4 trials" in printed.out and "100%" in printed.err
    assert asked == [f"/{FILE}", "/read%20me.txt"]
    assert datasets.load("food-choice")[1].trials.choice.tolist() == ["left", "right"]


def test_a_failed_download_is_never_taken_for_the_set_and_resumes(mirror):
    address, root, asked = mirror
    (root / "read me.txt").write_text("changed")
    with pytest.raises(NeuroplanError, match=r"me\.txt: .*does not match its checksum"):
        datasets.download("food-choice", source=address)
    (root / "read me.txt").unlink()
    with pytest.raises(NeuroplanError, match=r"me\.txt: download failed.*404"):
        datasets.download("food-choice", source=address)
    assert datasets.find("food-choice") is None
    (root / "read me.txt").write_text("synthetic")
    assert datasets.download("food-choice", source=address) == datasets.find("food-choice")
    assert asked.count(f"/{FILE}") == 1


def test_a_busy_server_is_asked_again_and_colleagues_can_read_the_files(mirror):
    address, root, _ = mirror
    (root / "busy").touch()
    folder = datasets.download("food-choice", source=address)
    assert not (root / "busy").exists()
    assert (folder / FILE).stat().st_mode == (root / FILE).stat().st_mode


def test_a_users_changed_file_is_not_replaced(mirror, tmp_path):
    changed = datasets.download("food-choice", tmp_path, source=mirror[0]) / "read me.txt"
    changed.write_text("my notes")
    with pytest.raises(NeuroplanError, match="differs from the published file"):
        datasets.download("food-choice", tmp_path, source=mirror[0])
    assert changed.read_text() == "my notes"


def test_the_command_lists_sets_and_opens_a_users_folder(mirror, capsys):
    _, root, asked = mirror
    command()
    listed = capsys.readouterr().out
    assert all(each.citation in listed and each.licence in listed for each in datasets.SETS.values())
    command("food-choice", "--folder", root)
    assert "2 sessions" in capsys.readouterr().out and not asked
    with pytest.raises(NeuroplanError, match="did you mean 'two-step'"):
        command("twostep")
    with pytest.raises(NeuroplanError, match="holds no data/PreparedData"):
        command("two-step", "--folder", root)
    (root / FILE).write_bytes((root / FILE).read_bytes()[:200])
    with pytest.raises(NeuroplanError, match=r"aVBDM\.mat: cannot be read"):
        command("food-choice", "--folder", root)
