"""The manual's code runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import neuroplan as npl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, monkeypatch, request):
    text = page.read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    if any("datasets." in block for block in blocks):
        request.getfixturevalue("data_folder")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__manual__"}
    for block in blocks:
        exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_is_listed():
    listed = re.findall(r"`(?:npl\.)?(\w+)", (ROOT / "docs/api.md").read_text(encoding="utf-8"))
    assert {*npl.__all__, *npl.plots.__all__} - set(listed) == {"__version__"}
