"""The figure of a comparison: simulated beside recorded."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neuroplan.errors import require_name
from neuroplan.study.comparison.results import Comparison

from . import panels, predictions
from .style import CONDITION_COLOURS, REGION_COLOURS, letter_panels, new_figure, plain, style_axes

Panel = Callable[[Axes], object]

_COLUMNS = 3
_WIDTH, _ROW_HEIGHT = 10.2, 2.35


def comparison(result: Comparison, region: str | None = None) -> Figure:
    """Scores, predicted cells, classes, time courses and tuning of a region, by default the first."""
    region = result.regions[0] if region is None else region
    require_name("region", region, result.regions, "comparison")
    rows = [row for row in _Layout(result, region).rows() if row]
    figure = new_figure(_WIDTH, _ROW_HEIGHT * len(rows) + 0.3)
    beside = "simulated" in set(result.of_region("cells", region)["source"]) | set(
        result.responses.get("source", ())
    )
    title = f"{region}: {'simulated (colour) beside recorded (black)' if beside else 'recorded cells'}"
    title += ". In single cells, the lines are the circuit's"
    figure.suptitle(plain(title), x=0.005, ha="left", fontsize=10)
    # A subfigure for each row, so that one row's long labels do not squeeze the others.
    for row, part in zip(rows, figure.subfigures(len(rows), squeeze=False)[:, 0], strict=True):
        for draw, ax in zip(row, part.subplots(1, len(row), squeeze=False)[0], strict=True):
            draw(ax)
    return letter_panels(figure)


class _Layout:
    """The panels for which a region's tables have something to show, row by row."""

    def __init__(self, result: Comparison, region: str) -> None:
        self._result, self._region = result, region
        self._colour = REGION_COLOURS.get(region, CONDITION_COLOURS[3])
        self._event = result.settings["event"]

    def rows(self) -> Iterator[list[Panel]]:
        overall = list(self._overall())
        for places in np.array_split(range(len(overall)), -(-len(overall) // _COLUMNS)):
            yield [overall[place] for place in places]
        cells = self._of("predictions").get("unit", pd.Series()).nunique()
        yield [partial(predictions.prediction, **self._source, rank=rank) for rank in range(cells)]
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

    def _responses(self) -> Iterator[list[Panel]]:
        settings = self._result.settings
        by, split = settings["shade_by"] or "type", settings["split_by"]
        for source in panels.SOURCES:
            if len(rows := self._of("responses", source=source)):
                order = pd.Index(self._result.responses[by].unique()).sort_values()
                draw = partial(panels.responses, by=by, order=order, event=self._event)
                parts = {source: rows}
                if split:
                    parts = {
                        f"{source}, {panels.condition(split, key)}": each for key, each in rows.groupby(split)
                    }
                yield [_titled(partial(draw, rows=each), name) for name, each in parts.items()]
        if settings["shade_by"] and split:
            changes = partial(panels.phase_changes, colour=self._colour, by=by, split=split)
            yield [
                _titled(partial(changes, rows=rows), f"{phase}, {start:g} to {stop:g} s")
                for phase, (start, stop) in settings["phases"].items()
                if len(rows := self._of("phases", phase=phase))
            ]

    def _classes(self) -> Iterator[list[Panel]]:
        """Time courses and tuning curves of the largest classes."""
        courses, curves = self._of("time_courses").dropna(subset="peak"), self._of("tuning_curves")
        labels = curves.groupby("label")["units"].max().astype(int).nlargest(_COLUMNS).index
        draws = [partial(panels.class_course, colour=self._colour, event=self._event)] * (
            courses["time"].nunique() > 1
        )
        kinds = [
            *((draw, courses) for draw in draws),
            (partial(panels.class_curve, colour=self._colour), curves),
        ]
        rows = [
            [
                _titled(partial(draw, rows=own), label)
                for label in labels
                if len(own := table[table["label"] == label])
            ]
            for draw, table in kinds
        ]
        joined = [panel for row in rows for panel in row]
        yield from [joined] if len(joined) <= _COLUMNS else rows

    def _of(self, name: str, **values: object) -> pd.DataFrame:
        table = self._result.of_region(name, self._region)
        for column, value in values.items():
            table = table[table[column] == value] if len(table) else table
        return table


def _titled(draw: Panel, title: str) -> Panel:
    def titled(ax: Axes) -> None:
        draw(ax)
        style_axes(ax, title=panels.sentence(title))

    return titled
