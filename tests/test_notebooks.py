"""The notebooks run, and are stored with their figures."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
FEWER_TRIALS = """
import functools, analyses.registry
analyses.registry.Settings = functools.partial(analyses.Settings, quick=True)
"""
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def figures(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return sum("image/png" in output.get("data", {}) for output in outputs)


@every_notebook
def test_it_is_stored_with_its_figures(path):
    assert figures(nbformat.read(path, 4)) > 0


@every_notebook
def test_it_runs(path, tmp_path, request):
    notebook = nbformat.read(path, 4)
    if any("neuroplan data" in cell.source for cell in notebook.cells):
        request.getfixturevalue("data_folder")
    stored = figures(notebook)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(FEWER_TRIALS))
    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}})
    # Its stand-in for output widgets talks back to the kernel, which can then hang.
    client.widget_registry = {}
    client.execute()
    assert figures(notebook) >= stored
    # A widget catches its function's errors, and shows them as output.
    assert '"error"' not in nbformat.writes(notebook)
