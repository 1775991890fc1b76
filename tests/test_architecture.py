"""What the import contracts cannot see: who knows about particular tasks."""

import ast
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "neuroplan"
# The exact solvers each serve one kind, and check that they were given it.
SCIENCE = ("tasks", "inference", "models", "paradigms")
GENERAL = [
    path for path in sorted(PACKAGE.rglob("*.py")) if path.relative_to(PACKAGE).parts[0] not in SCIENCE
]
PARTICULAR_COLUMNS = re.compile(r"offer_[ab]|side_a|chosen_juice|cued|(left|right) arm")


def breaches(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in (
            "isinstance",
            "issubclass",
            "require_type",
        ):
            if re.search(r"\b(Task|Game)(World)?\b", ast.unparse(node.args[-1])):
                yield ast.unparse(node)
        elif isinstance(node, ast.Constant | ast.Attribute):
            name = node.attr if isinstance(node, ast.Attribute) else node.value
            if isinstance(name, str) and PARTICULAR_COLUMNS.fullmatch(name):
                yield name


@pytest.mark.parametrize("source", ["isinstance(x, Task | Game)", "trials.offer_a", "trials['side_a']"])
def test_a_breach_is_seen(source):
    assert list(breaches(source))


def test_only_tasks_models_and_paradigms_know_particular_tasks():
    found = {str(path.relative_to(PACKAGE)): list(breaches(path.read_text("utf-8"))) for path in GENERAL}
    assert {path: each for path, each in found.items() if each} == {}
