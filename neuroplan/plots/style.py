"""The look that all figures share, and how they are made and saved without pyplot."""

from collections.abc import Mapping
from io import BytesIO
from os import PathLike
from pathlib import Path
from string import ascii_lowercase
from types import MappingProxyType
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from neuroplan.errors import require_name
from neuroplan.recording.files import atomic_path

# Okabe and Ito's colour-blind safe palette, with a wine red for its yellow, which is faint on white.
REGION_COLOURS: Mapping[str, str] = MappingProxyType(
    {
        "OFC": "#D55E00",
        "DLPFC": "#0072B2",
        "striatum": "#009E73",
        "premotor": "#E69F00",
        "MTL": "#56B4E9",
        "VTA": "#CC79A7",
        "SN": "#882255",
    }
)
INK = "#222222"
GREY = "#8A8A8A"
# For choices and conditions: unlike any region's colour, and apart in lightness as well as hue.
CONDITION_COLOURS = ("#332288", "#DDAA33", "#44AA99", "#AA4499", "#999933", GREY)
LABEL_SIZE = 9
SMALL_SIZE = 8

_FORMATS = ("png", "svg", "pdf")
_DOTS_PER_INCH = 200
# TrueType fonts in a PDF, and text rather than outlines in an SVG, so that a drawing program can edit labels.
_EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "svg.fonttype": "none"}


def region_colour(region: object) -> str:
    """The region's colour; grey for a region that the circuit does not have."""
    return REGION_COLOURS.get(str(region), GREY)


def condition_colour(number: int) -> str:
    return CONDITION_COLOURS[number % len(CONDITION_COLOURS)]


def plain(text: object) -> str:
    """A name as literal text: matplotlib would read what lies between two dollar signs as maths."""
    return str(text).replace("$", r"\$")


def shortened(name: object, most: int = 32) -> str:
    """Paths and pools' names often differ only at their ends, so the middle is left out."""
    text = f"{name:g}" if isinstance(name, float) else str(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


class _ShownFigure(Figure):
    """A figure that a notebook shows although pyplot has never seen it."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def new_figure(width: float = 4.0, height: float = 3.0) -> Figure:
    """An empty figure of this size in inches. Add axes with `.subplots` or `.subplot_mosaic`."""
    figure = _ShownFigure(figsize=(width, height), layout="constrained", facecolor="white")
    FigureCanvasAgg(figure)
    return figure


def style_axes(ax: Axes, x: str | None = None, y: str | None = None, title: str | None = None) -> Axes:
    """Give `ax` the common look, and those of its labels that are given."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL_SIZE, length=3)
    if x is not None:
        ax.set_xlabel(plain(x), fontsize=LABEL_SIZE)
    if y is not None:
        ax.set_ylabel(plain(y), fontsize=LABEL_SIZE)
    if title is not None:
        ax.set_title(plain(title), fontsize=LABEL_SIZE, loc="left")
    return ax


def letter_panels(figure: Figure) -> Figure:
    """Put a bold a, b, c… at the top left of each of the figure's axes, in the order in which they were made."""
    for letter, ax in zip(ascii_lowercase, figure.axes, strict=False):
        ax.annotate(letter, (0, 1), (-16, 6), "axes fraction", "offset points", fontsize=11, weight="bold")
    return figure


def legend(ax: Axes, **placement: Any) -> None:
    """A frameless legend, if anything on `ax` has a label."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize=SMALL_SIZE, title_fontsize=SMALL_SIZE, **placement)


def leave_room(ax: Axes, share: float) -> None:
    """Raise the top by this share of what is drawn, so that a legend there hides none of it."""
    ax.update_datalim([(0, ax.dataLim.y1 + share * ax.dataLim.height)], updatex=False)
    ax.autoscale_view()


def save_figure(figure: Figure, path: str | PathLike[str], *, overwrite: bool = False) -> Path:
    """Write a PNG, SVG or PDF, as the suffix says. An existing file is replaced only with `overwrite`."""
    target = Path(path)
    kind = target.suffix.lower().removeprefix(".")
    require_name("figure format", kind, _FORMATS, str(target))
    with (
        atomic_path(target, overwrite=overwrite) as partial,
        rc_context(_EDITABLE_TEXT),
        partial.open("wb") as file,
    ):
        figure.savefig(file, format=kind, dpi=_DOTS_PER_INCH)
    return target
