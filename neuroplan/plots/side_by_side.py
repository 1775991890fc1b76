"""The figure of a comparison: simulated beside recorded."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neuroplan.errors import require_name
from neuroplan.stats.cells.classes import UNTUNED
from neuroplan.study.comparison.results import Comparison

from . import panels
from .style import CONDITION_COLOURS, REGION_COLOURS, new_figure, plain, style_axes

Panel = Callable[[Axes], None]

_COLUMNS = 3
_WIDTH, _ROW_HEIGHT = 10.2, 2.35


def comparison(result: Comparison, region: str | None = None) -> Figure:
    """Choices, classes, scores, example cells, time courses and tuning of a region, by default the first."""
    region = result.regions[0] if region is None else region
    require_name("region", region, result.regions, "comparison")
    rows = [row for row in _Layout(result, region).rows() if row]
    figure = new_figure(_WIDTH, _ROW_HEIGHT * len(rows) + 0.3)
    title = f"{region}: simulated (colour) beside recorded (black)"
    figure.suptitle(plain(title), x=0.005, ha="left", fontsize=11)
    # A subfigure for each row, so that one row's long labels do not squeeze the others.
    for row, part in zip(rows, figure.subfigures(len(rows), squeeze=False)[:, 0], strict=True):
        for draw, ax in zip(row, part.subplots(1, max(len(row), 2)), strict=False):
            draw(ax)
        for ax in part.axes[len(row) :]:
            ax.set_axis_off()
    return figure


class _Layout:
    """Which panels a region's tables call for, row by row."""

    def __init__(self, result: Comparison, region: str) -> None:
        self._result, self._region = result, region
        self._colour = REGION_COLOURS.get(region, CONDITION_COLOURS[3])
        self._event = result.settings["event"]
        self._shade, self._split = result.settings["shade_by"], result.settings["split_by"]

    def rows(self) -> Iterator[list[Panel]]:
        result, colour = self._result, self._colour
        values = partial(panels.model_values, colour=colour)
        firing = partial(panels.firing, cells=self._of(result.cells), colour=colour)
        choices = partial(panels.choices, curves=result.choices, fits=result.choice_fits, colour=colour)
        yield [
            choices if len(result.choices) else firing,
            partial(panels.class_shares, classes=self._of(result.classes), colour=colour),
            partial(
                values, table=self._of(result.scores), column="score", label="Score", title="Held-out score"
            ),
        ]
        yield from self._responses()
        yield from self._classes()
        geometry = self._of(result.geometry)
        last: Panel = partial(values, table=geometry, column="r", label="Correlation", title="Geometry (RSA)")
        yield [firing, last] if len(result.choices) else [last]

    def _responses(self) -> Iterator[list[Panel]]:
        table, by = self._result.responses, self._shade or "type"
        for source in panels.SOURCES:
            if len(rows := self._of(table, source=source)):
                order = pd.Index(table[by].unique()).sort_values()
                draw = partial(panels.responses, by=by, order=order, event=self._event)
                parts = {source: rows}
                if self._shade:
                    parts = {
                        f"{source}, {panels.condition(self._split, value)}": each
                        for value, each in rows.groupby(self._split)
                    }
                yield [_titled(partial(draw, rows=each), name) for name, each in parts.items()]
        if self._shade:
            yield [
                _titled(
                    self._or_note(
                        partial(panels.phase_changes, by=by, split=self._split),
                        self._of(self._result.phases, phase=phase),
                        "no data",
                    ),
                    f"{phase}, {start:g} to {stop:g} s",
                )
                for phase, (start, stop) in self._result.settings["phases"].items()
            ]

    def _classes(self) -> Iterator[list[Panel]]:
        """Examples, time courses and tuning curves of the largest classes."""
        result = self._result
        shares = self._of(result.classes).groupby("label", sort=False)["share"].sum().drop(UNTUNED)
        labels = list(shares.index[shares.index.isin(shares[shares > 0].nlargest(_COLUMNS).index)])
        for source in panels.SOURCES:
            if len(self._of(result.classes, source=source)) and not self._shade:
                examples = partial(self._of, result.examples, source=source)
                yield [
                    self._or_note(panels.example, examples(label=each), f"no such {source} unit")
                    for each in labels
                ]
        kinds: list[tuple[Callable[..., None], pd.DataFrame]] = [(panels.class_curve, result.tuning_curves)]
        if result.time_courses["time"].nunique() > 1:
            kinds.insert(0, (partial(panels.class_course, event=self._event), result.time_courses))
        for draw, table in kinds:
            yield [
                _titled(self._or_note(draw, self._of(table, label=each), "too few units"), each)
                for each in labels
            ]

    def _of(self, table: pd.DataFrame, **values: object) -> pd.DataFrame:
        for column, value in {"region": self._region, **values}.items():
            table = table[table[column] == value] if len(table) else table
        return table

    def _or_note(self, draw: Callable[..., None], rows: pd.DataFrame, otherwise: str) -> Panel:
        if len(rows):
            return lambda ax: draw(ax, rows, colour=self._colour)
        return lambda ax: panels.note(style_axes(ax), otherwise)


def _titled(draw: Panel, title: str) -> Panel:
    def titled(ax: Axes) -> None:
        draw(ax)
        style_axes(ax, title=panels.sentence(title))

    return titled
