"""A comparison as one HTML page that needs no other file, no script and no network."""

from base64 import b64encode
from importlib.resources import files
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from neuroplan._version import __version__
from neuroplan.paradigms.datasets.registry import SETS
from neuroplan.recording.files import atomic_path
from neuroplan.study.comparison.results import Comparison

from .side_by_side import comparison

_TABLES = (
    "summary",
    "scores",
    "phase_scores",
    "mapping",
    "transfer",
    "geometry",
    "classes",
    "firing",
    "latencies",
    "phases",
)


def save_report(result: Comparison, path: str | PathLike[str], *, overwrite: bool = False) -> Path:
    """Write the figures and tables as one page. An existing file is replaced only with `overwrite`."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": _number, "interval": _interval}
    template = environment.from_string((files(__package__) / "report.html").read_text(encoding="utf-8"))
    with atomic_path(path, overwrite=overwrite) as partial:
        page = template.render(
            regions=[_region(result, name) for name in result.regions],
            settings=result.settings,
            parameters=result.parameters.to_dict("records"),
            data_set=SETS.get(result.settings["recorded"]),
            version=__version__,
        )
        partial.write_text(page, encoding="utf-8")
    return Path(path)


def _region(result: Comparison, name: str) -> dict[str, object]:
    image = BytesIO()
    comparison(result, name).savefig(image, format="svg")
    tables = {key: result.of_region(key, name).to_dict("records") for key in _TABLES}
    return {
        "name": name,
        "limits": result.limits(name),
        "figure": b64encode(image.getvalue()).decode("ascii"),
        **tables,
    }


def _number(value: float, style: str = ".2f") -> str:
    return "–" if pd.isna(value) else format(value, f"z{style}").replace("-", "−")


def _interval(row: dict[str, float], prefix: str = "", style: str = ".2f") -> str:
    low, high = row[f"{prefix}low"], row[f"{prefix}high"]
    if np.isinf([low, high]).any():
        return "unbounded"
    return "–" if np.isnan(low) else f"{_number(low, style)} to {_number(high, style)}"
