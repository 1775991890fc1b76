"""A comparison as one HTML page that needs no other file, no script and no network."""

import re
from base64 import b64encode
from importlib.resources import files
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from neuroplan._version import __version__
from neuroplan.paradigms.datasets.registry import SETS
from neuroplan.recording.files import atomic_path
from neuroplan.study.comparison.results import Comparison

from .side_by_side import comparison
from .style import save_figure


def save_report(
    result: Comparison, path: str | PathLike[str], *, figures: str | None = None, overwrite: bool = False
) -> Path:
    """Write the figures and tables as one page. An existing file is replaced only with `overwrite`.

    With `figures`, which is "png", "svg" or "pdf", each region's figure is also saved beside the page.
    """
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": _number, "interval": _interval}
    template = environment.from_string((files(__package__) / "report.html").read_text(encoding="utf-8"))
    with atomic_path(path, overwrite=overwrite) as partial:
        drawn = {name: comparison(result, name) for name in result.regions}
        page = template.render(
            regions=[_region(result, name, figure) for name, figure in drawn.items()],
            settings=result.settings,
            parameters=result.parameters.to_dict("records"),
            data_set=SETS.get(result.settings["recorded"]),
            version=__version__,
        )
        partial.write_text(page, encoding="utf-8")
        for name, figure in drawn.items() if figures else ():
            save_figure(figure, Path(path).with_name(f"{figure_name(name)}.{figures}"), overwrite=overwrite)
    return Path(path)


def figure_name(region: object) -> str:
    """A region's name comes from the user's file, and must not steer where this one goes."""
    return "comparison-" + re.sub(r"[^\w-]", "_", str(region))[:60]


def _region(result: Comparison, name: str, figure: Figure) -> dict[str, object]:
    figure.savefig(image := BytesIO(), format="svg")
    # Laying it out is half of the work, and need not be done again for another format.
    figure.set_layout_engine("none")
    return {
        "name": name,
        "limits": result.limits(name),
        "figure": b64encode(image.getvalue()).decode("ascii"),
        "rows": lambda table: result.of_region(table, name).to_dict("records"),
    }


def _number(value: float, style: str = ".2f") -> str:
    return "–" if pd.isna(value) else format(value, f"z{style}").replace("-", "−")


def _interval(row: dict[str, float], prefix: str = "", style: str = ".2f") -> str:
    low, high = row[f"{prefix}low"], row[f"{prefix}high"]
    if np.isinf([low, high]).any():
        return "unbounded"
    return "–" if np.isnan(low) else f"{_number(low, style)} to {_number(high, style)}"
