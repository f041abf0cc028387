"""One row of a screen, and the rows that have scrolled off it."""

import io
import itertools
from collections.abc import Sequence

from .styles import mark

_LONGEST_CELL = 32  # Endless combining marks would otherwise take quadratic time.
_PLAIN = mark("")


class Row:
    """The cells up to the last that was written. The right half of a wide character is an empty cell."""

    __slots__ = ("_cells", "_styles", "has_wrapped", "wraps")

    def __init__(self) -> None:
        self._cells: list[str] = []
        # One for each column up to the last that had a style, so a plain row needs none.
        self._styles: list[str] = []
        self.wraps = False  # Its line goes on in the next row.
        self.has_wrapped = False  # Even if its end was erased since. Backspace goes by this, as in tmux.

    def text(self) -> str:
        return "".join(self._cells)

    def marked_text(self) -> str:
        if not self._styles:
            return "".join(self._cells)
        marked = self._cells.copy()
        column = 0
        for style, _ in itertools.groupby(self._styles):
            column = self._styles.index(style, column)  # Where this run starts.
            if column < len(marked):
                marked[column] = mark(style) + marked[column]
        marked.insert(len(self._styles), _PLAIN)
        return "".join(marked)

    def wrap(self) -> None:
        self.wraps = True
        self.has_wrapped = True

    def unwrap(self) -> None:
        self.wraps = False
        self.has_wrapped = False

    def write(self, start: int, cells: Sequence[str], style: str) -> None:
        """Put cells in the place of as many others."""
        if start == len(self._cells):
            self._cells += cells
        else:
            self._splice(start, len(cells), cells)
        if style or start < len(self._styles):
            self.paint(start, start + len(cells), style)

    def insert(self, start: int, cells: Sequence[str], style: str, columns: int) -> None:
        """The rest of the row shifts right, and what passes the last column is lost."""
        self._splice(start, 0, cells)
        self._part_at(columns)
        del self._cells[columns:]
        if start < len(self._styles):
            self._styles[start:start] = [""] * len(cells)
        self.paint(start, start + len(cells), style)
        del self._styles[columns:]

    def delete(self, start: int, count: int, style: str, columns: int) -> None:
        """The rest of the row shifts left, and blanks in that style follow it."""
        self._splice(start, count, "")
        del self._styles[start : start + count]
        self.paint(columns - count, columns, style)

    def erase(self, start: int, end: int, style: str, columns: int) -> None:
        blanks = " " * (end - start) if end < len(self._cells) else ""
        self._splice(start, end - start, blanks)
        self.paint(start, min(end, columns), style)
        if end >= columns:
            self.wraps = False

    def paint(self, start: int, end: int, style: str) -> None:
        styles = self._styles
        if style or start < len(styles):
            if start > len(styles):
                styles += [""] * (start - len(styles))
            styles[start:end] = [style] * (end - start)

    def add_mark(self, column: int, character: str) -> None:
        """Join a character without width to the one in this column."""
        self._cells += " " * (column + 1 - len(self._cells))
        join_mark(self._cells, column, character)

    def _splice(self, start: int, count: int, cells: Sequence[str]) -> None:
        if start < len(self._cells):
            self._part_at(start)
            self._part_at(start + count)
        elif cells:
            self._cells += " " * (start - len(self._cells))
        self._cells[start : start + count] = cells

    def _part_at(self, column: int) -> None:
        """Half of a wide character can't be shown, so blank the one that lies across this boundary."""
        if column < len(self._cells) and not self._cells[column]:
            self._cells[column - 1 : column + 1] = "  "


def join_mark(cells: list[str], column: int, character: str) -> None:
    if not cells[column]:
        column -= 1
    cells[column] = (cells[column] + character)[:_LONGEST_CELL]


class Scrollback:
    """The rows that have left the top of the screen, as marked text."""

    def __init__(self) -> None:
        self._lines = io.StringIO()
        self._line_start: list[str] = []  # The rows of a line that goes on, on the screen.

    def whole_lines(self) -> str:
        return self._lines.getvalue()

    def line_start(self) -> str:
        return "".join(self._line_start)

    def keep(self, row: Row) -> None:
        self._line_start.append(row.marked_text())
        if not row.wraps:
            self.end_line()

    def end_line(self) -> None:
        if self._line_start:
            self._lines.write("".join(self._line_start) + "\n")
            self._line_start.clear()

    def clear(self) -> None:
        self._lines = io.StringIO()
        self._line_start.clear()
