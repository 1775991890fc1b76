"""The figure of a comparison: simulated beside recorded."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neuroplan.study.comparison.results import Comparison

from . import panels, predictions
from .style import letter_panels, new_figure, plain, style_axes

Panel = Callable[[Axes], object]

_COLUMNS = 3
_WIDTH, _ROW_HEIGHT = 10.2, 2.35
_FEWEST_UNITS = 3
"""The mean of fewer would be noise, with no error to show it."""


class _Row(NamedTuple):
    panels: list[Panel]
    same_scale: bool = False


def comparison(result: Comparison, region: str | None = None) -> Figure:
    """Scores, predicted cells, classes, time courses and tuning of a region, by default the first."""
    region = predictions.named_region(result, region)
    rows = [row for row in _Layout(result, region).rows() if row.panels]
    figure = new_figure(_WIDTH, _ROW_HEIGHT * len(rows) + 0.3)
    sources = {
        source
        for name in ("cells", "responses")
        for source in result.of_region(name, region).get("source", ())
    }
    title = f"{region}: {'simulated (colour) beside recorded (black)' if 'simulated' in sources else 'recorded cells'}"
    figure.suptitle(plain(title), x=0.005, ha="left", fontsize=10)
    # A subfigure for each row, so that one row's long labels do not squeeze the others.
    for row, part in zip(rows, figure.subfigures(len(rows), squeeze=False)[:, 0], strict=True):
        axes = part.subplots(1, len(row.panels), squeeze=False)[0]
        for draw, ax in zip(row.panels, axes, strict=True):
            if row.same_scale:
                ax.sharey(axes[0])
            draw(ax)
    return letter_panels(figure)


class _Layout:
    """The panels for which a region's tables have something to show, row by row."""

    def __init__(self, result: Comparison, region: str) -> None:
        self._result, self._region = result, region
        self._colour = panels.simulated_colour(region)
        self._event = result.settings["event"]

    def rows(self) -> Iterator[_Row]:
        overall = list(self._overall())
        for places in np.array_split(range(len(overall)), -(-len(overall) // _COLUMNS)):
            yield _Row([overall[place] for place in places])
        cells = self._of("predictions").get("unit", pd.Series()).nunique()
        yield _Row([partial(predictions.prediction, **self._source, rank=rank) for rank in range(cells)])
        yield from self._responses()
        yield from self._classes()

    @property
    def _source(self) -> dict[str, Any]:
        return {"result": self._result, "region": self._region}

    def _overall(self) -> Iterator[Panel]:
        result, colour = self._result, self._colour
        yield partial(predictions.scores, **self._source)
        if len(self._of("transfer")):
            yield partial(predictions.scores, **self._source, transfer=True)
        if len(self._of("mapping")):
            yield partial(predictions.mapping, **self._source)
        if (geometry := self._of("geometry"))["r"].iloc[:-1].notna().any():
            yield lambda ax: panels.model_values(ax, geometry, "r", colour, "Correlation", "Geometry (RSA)")
        if len(result.choices):
            yield partial(panels.choices, curves=result.choices, fits=result.choice_fits, colour=colour)
        yield partial(panels.class_shares, classes=self._of("classes"), colour=colour)
        if (self._of("cells")["fano"] > 0).any():
            yield partial(panels.firing, cells=self._of("cells"), colour=colour)

    def _responses(self) -> Iterator[_Row]:
        settings = self._result.settings
        by, split = settings["shade_by"] or "type", settings["split_by"]
        for source in ("simulated", "recorded"):
            if len(rows := self._of("responses", source=source)):
                order = pd.Index(self._result.responses[by].unique()).sort_values()
                draw = partial(panels.responses, by=by, order=order, event=self._event)
                parts = {source: rows}
                if split:
                    parts = {
                        f"{source}, {panels.condition(split, key)}": each for key, each in rows.groupby(split)
                    }
                yield _Row(_each(draw, parts), same_scale=True)
        if settings["shade_by"] and split:
            changes = partial(panels.phase_changes, colour=self._colour, by=by, split=split)
            parts = {
                f"{phase}, {start:g} to {stop:g} s": self._of("phases", phase=phase)
                for phase, (start, stop) in settings["phases"].items()
            }
            yield _Row(_each(changes, parts), same_scale=True)

    def _classes(self) -> Iterator[_Row]:
        """Time courses and tuning curves of the largest classes."""
        courses, curves = (
            table[table["units"] >= _FEWEST_UNITS]
            for table in (self._of("time_courses").dropna(subset="peak"), self._of("tuning_curves"))
        )
        labels = curves.groupby("label")["units"].max().astype(int).nlargest(_COLUMNS).index
        kinds = [(partial(panels.class_curve, colour=self._colour), curves)]
        if courses["time"].nunique() > 1:
            kinds.insert(0, (partial(panels.class_course, colour=self._colour, event=self._event), courses))
        rows = [
            _each(draw, {label: table[table["label"] == label] for label in labels}) for draw, table in kinds
        ]
        if len(joined := [panel for row in rows for panel in row]) <= _COLUMNS:
            yield _Row(joined)
        else:
            yield from (_Row(row, same_scale=True) for row in rows)

    def _of(self, name: str, **values: object) -> pd.DataFrame:
        table = self._result.of_region(name, self._region)
        for column, value in values.items():
            table = table[table[column] == value] if len(table) else table
        return table


def _each(draw: Callable[..., None], parts: dict[str, pd.DataFrame]) -> list[Panel]:
    """A panel for each part that has rows, under its name."""

    def titled(title: str, ax: Axes) -> None:
        draw(ax, rows=parts[title])
        style_axes(ax, title=panels.sentence(title))

    return [partial(titled, title) for title, rows in parts.items() if len(rows)]
