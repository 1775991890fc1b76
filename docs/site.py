"""MkDocs hooks. The site has the repository's layout, so that a link which works in a clone works there too."""

import inspect
import json
import re
from pathlib import Path

from mkdocs.structure.files import File, Files

import neuroplan as npl

ROOT = Path(__file__).parents[1]
_COPIED = (
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "CITATION.cff",
    "docs/**/*",
    "circuits/**/*",
    "notebooks/*.ipynb",
)


def on_config(config):
    guides = next(section["Guides"] for section in config.nav if "Guides" in section)
    pages = (page.relative_to(ROOT).as_posix() for page in sorted(ROOT.glob("docs/**/*.md")))
    guides += [page for page in pages if repr(page) not in repr(config.nav)]


def on_files(files, config):
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path for pattern in _COPIED for path in sorted(ROOT.glob(pattern))]
    copied = [
        File(path.relative_to(ROOT).as_posix(), str(ROOT), config.site_dir, config.use_directory_urls)
        for path in paths
        if path.is_file() and path.suffix not in (".py", ".pyc")
    ]
    made = {
        "docs/reference.md": _reference(),
        "circuits/index.md": _circuits(),
        "notebooks/index.md": _notebooks(),
    }
    return Files(
        [*theme, *copied, *(File.generated(config, name, content=text) for name, text in made.items())]
    )


def on_page_markdown(markdown, **_):
    """A link to a folder leads to the page that lists it."""
    return re.sub(r"(\]\((?:\.\./)?(?:circuits|notebooks))(?:/\w+)?/?\)", r"\1/index.md)", markdown)


def _reference():
    """Every public name, from its docstring."""
    modules = [npl, *(getattr(npl, name) for name in npl.__all__ if inspect.ismodule(getattr(npl, name)))]
    parts = ["# Every function and class"]
    for module in modules:
        prefix = "npl" if module is npl else f"npl.{module.__name__.rpartition('.')[2]}"
        members = [
            getattr(module, name) for name in getattr(module, "__all__", dir(module)) if name[0] != "_"
        ]
        entries = [
            f"::: {each.__module__}.{each.__name__}\n"
            f"    options: {{heading_level: 3, inherited_members: {each is npl.Task}}}"
            for each in members
            if (inspect.isfunction(each) or inspect.isclass(each))
            and each.__module__.startswith("neuroplan")
            and (module is npl or not hasattr(npl, each.__name__))
        ]
        parts += [f"## `{prefix}`", *entries] if entries else []
    return "\n\n".join(parts)


def _circuits():
    files = {
        path.relative_to(ROOT / "circuits").as_posix(): path
        for path in sorted(ROOT.glob("circuits/**/*.toml"))
    }
    listed = (
        f"## [{name}]({name})\n\n```toml\n{path.read_text(encoding='utf-8')}```"
        for name, path in files.items()
    )
    return "\n\n".join(["# Example model files", *listed])


def _notebooks():
    lines = ["# Notebooks\n\nDownload one, and open it in Jupyter.\n"]
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        opening = "".join(json.loads(path.read_text(encoding="utf-8"))["cells"][0]["source"])
        lines.append(f"- [{opening.splitlines()[0].lstrip('# ')}]({path.name})")
    return "\n".join(lines)
