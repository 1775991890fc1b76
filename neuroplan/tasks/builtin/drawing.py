"""Read a maze that is drawn as text, with blocks for walls or with thin walls between the cells."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from neuroplan.errors import NeuroplanError, require_count

Cell = tuple[int, int]
"""Row and column, from 1 at the top left."""

MOST_CELLS = 40_000
MOST_CHARACTERS = 1_000_000
FLOOR = "."
_BLOCK = "#"


@dataclass(frozen=True)
class Drawing:
    cells: dict[Cell, str]
    """The open cells, each with its letter or FLOOR."""
    walls: frozenset[tuple[Cell, Cell]]
    """Thin walls, as the upper or left cell and then its neighbour."""
    places: dict[str, str]
    """Where in the text each letter first stands."""


class _Line(NamedTuple):
    number: int
    indent: int
    text: str

    def place(self, column: int) -> str:
        return f"maze: line {self.number}, column {self.indent + column + 1}"

    def expect(self, column: int, allowed: str, what: str) -> str:
        if (mark := self.text[column]) not in allowed:
            raise NeuroplanError(f"{self.place(column)}: expected {what}, not {mark!r}")
        return mark


_Mark = tuple[_Line, int]
"""A line and a column."""


def read_drawing(text: str) -> Drawing:
    lines = _lines(text)
    marks, walls = _thin_walls(lines) if lines[0].text.startswith("+") else (_blocks(lines), set())
    cells, places = {}, dict[str, str]()
    for cell, (line, column) in marks.items():
        if (mark := line.text[column]).isalpha():
            cells[cell] = mark
            places.setdefault(mark, line.place(column))
        elif line.expect(column, " .#", "a letter, '.', a space or '#'") != _BLOCK:
            cells[cell] = FLOOR
    return Drawing(cells, frozenset(walls), places)


def _lines(text: str) -> list[_Line]:
    """The rows of the drawing, without their indentation, all of one width."""
    if not isinstance(text, str):
        raise NeuroplanError(f"maze: the drawing must be text, not {type(text).__name__}")
    require_count("maze: the number of characters", len(text), least=0, most=MOST_CHARACTERS)
    lines = [
        _Line(number, len(line) - len(line.lstrip()), line.strip())
        for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1)
    ]
    drawn = [index for index, line in enumerate(lines) if line.text]
    if not drawn:
        raise NeuroplanError("maze: the drawing is empty")
    lines = lines[drawn[0] : drawn[-1] + 1]
    width = len(lines[0].text)
    for line in lines:
        if "\t" in line.text:
            place = line.place(line.text.index("\t"))
            raise NeuroplanError(f"{place}: a tab has no fixed width, so it may only indent a row")
        if len(line.text) != width:
            raise NeuroplanError(
                f"{line.place(min(width, len(line.text)))}: this row is {len(line.text)} characters wide, but "
                f"the first is {width}; at the edge, draw floor as '.'"
            )
    return lines


def _blocks(lines: list[_Line]) -> dict[Cell, _Mark]:
    require_count("maze: the number of cells", len(lines) * len(lines[0].text), most=MOST_CELLS)
    dotted = any(FLOOR in line.text for line in lines)
    for line in lines:
        # Spaces that only set the cells apart would be read as gaps in the walls.
        if dotted and " " in line.text:
            raise NeuroplanError(
                f"{line.place(line.text.index(' '))}: each character is a cell, so draw the floor with dots or "
                "with spaces, not both"
            )
    return {
        (row, column + 1): (line, column)
        for row, line in enumerate(lines, 1)
        for column in range(len(line.text))
    }


def _thin_walls(lines: list[_Line]) -> tuple[dict[Cell, _Mark], set[tuple[Cell, Cell]]]:
    """The corners of the top line set the columns. Rows of walls and rows of cells take turns."""
    top, last = lines[0], lines[-1]
    top.expect(len(top.text) - 1, "+", "a corner '+'")
    corners = [match.start() for match in re.finditer(r"\+", top.text)]
    require_count("maze: the number of cells", len(lines) // 2 * (len(corners) - 1), most=MOST_CELLS)
    if len(lines) % 2 == 0:
        raise NeuroplanError(f"{last.place(0)}: the last line must be the bottom wall, like the first")
    marks, walls = {}, set()
    for index, line in enumerate(lines):
        row = (index + 1) // 2
        for column, (left, right) in enumerate(pairwise(corners), 1):
            if right == left + 1:
                raise NeuroplanError(f"{top.place(right)}: two corners need a cell between them")
            inside = range(left + 1, right)
            if index % 2:
                marks[row, column] = _content(line, inside)
                sides = [line.expect(side, "| ", "a wall '|' or a space") for side in (left, right)]
                if sides[1] == "|":
                    walls.add(((row, column), (row, column + 1)))
            elif _is_level_wall(line, inside):
                walls.add(((row, column), (row + 1, column)))
    return marks, walls


def _content(line: _Line, inside: range) -> _Mark:
    filled = [column for column in inside if line.text[column] != " "]
    for column in filled[1:]:
        if not line.text[column] == line.text[filled[0]] == _BLOCK:
            raise NeuroplanError(f"{line.place(column)}: a cell holds one mark at most")
    return line, (filled or inside)[0]


def _is_level_wall(line: _Line, inside: range) -> bool:
    for corner in (inside.start - 1, inside.stop):
        line.expect(corner, "+", "a corner '+'")
    first = line.expect(inside.start, "- ", "a wall '-' or a space")
    for column in inside:
        line.expect(column, first, "a whole wall or none between two corners")
    return first == "-"
