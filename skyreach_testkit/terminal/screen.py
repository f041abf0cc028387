"""A grid of styled text with a cursor: its rows, and those that have scrolled off it."""

import functools
import io
import itertools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from .styles import Pen, mark, markup, runs_in

_LONGEST_CELL = 32  # Endless combining characters would otherwise take quadratic time.
_PLAIN = mark("")
_AS_EMOJI = "\ufe0f"  # Asks for the character before it as a picture, which takes two cells.


@functools.lru_cache(maxsize=4096)
def _width(character: str) -> int:
    is_combining = unicodedata.category(character) in ("Mn", "Me", "Cf") and character != "\N{SOFT HYPHEN}"
    if is_combining or "\u1160" <= character <= "\u11ff":  # The later parts of a Korean syllable.
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


class Row:
    """One row's cells, up to the last that was written. A wide character's right half is an empty cell."""

    __slots__ = ("_cells", "_styles", "has_wrapped", "wraps")

    def __init__(self, cells: list[str], styles: list[str]) -> None:
        self._cells = cells
        # One for each column up to the last that had a style, so a plain row needs none.
        self._styles = styles
        self.wraps = False  # Its line goes on in the next row.
        self.has_wrapped = False  # Even if its end was erased since. Backspace goes by this, as in tmux.

    def __len__(self) -> int:
        return len(self._cells)

    def copy(self, end: int | None = None) -> "Row":
        """Return a row of its own with the cells before that column."""
        return Row(self._cells[:end], self._styles[:end])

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

    def set_wrapping(self, wraps: bool) -> None:
        self.wraps = wraps
        self.has_wrapped = wraps

    def write(self, start: int, cells: Sequence[str], style: str) -> None:
        """Overwrite the cells from ``start`` on."""
        if start == len(self._cells):
            self._cells += cells
        else:
            self._splice(start, len(cells), cells)
        if style or start < len(self._styles):
            self.paint(start, start + len(cells), style)

    def insert(self, start: int, cells: Sequence[str], style: str, columns: int) -> None:
        """Insert cells at ``start``. The rest shifts right, and what passes the last column is lost."""
        self._splice(start, 0, cells)
        self._part_at(columns)
        del self._cells[columns:]
        if start < len(self._styles):
            self._styles[start:start] = [""] * len(cells)
        self.paint(start, start + len(cells), style)
        del self._styles[columns:]

    def delete(self, start: int, count: int, style: str, columns: int) -> None:
        """Delete cells at ``start``. The rest shifts left, and blanks in ``style`` fill the end."""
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

    def combine(self, column: int, character: str) -> None:
        """Join a character without width to the one in this column."""
        self._cells += " " * (column + 1 - len(self._cells))
        _combine(self._cells, column, character)

    def is_narrow(self, column: int) -> bool:
        """Tell whether the column holds a character that takes no other."""
        return column < len(self._cells) and "" not in self._cells[column : column + 2]

    def widen(self, column: int) -> None:
        """Give the narrow character in this column the next one too."""
        style = self._styles[column] if column < len(self._styles) else ""
        self.write(column, [self._cells[column], ""], style)

    def _splice(self, start: int, count: int, cells: Sequence[str]) -> None:
        if start < len(self._cells):
            self._part_at(start)
            self._part_at(start + count)
        elif cells:
            self._cells += " " * (start - len(self._cells))
        self._cells[start : start + count] = cells

    def _part_at(self, column: int) -> None:
        """Blank the wide character that lies across this boundary, since half of one can't be shown."""
        if column < len(self._cells) and not self._cells[column]:
            self._cells[column - 1 : column + 1] = "  "


def _combine(cells: list[str], column: int, character: str) -> None:
    if not cells[column]:
        column -= 1
    cells[column] = (cells[column] + character)[:_LONGEST_CELL]


def _joined(rows: Sequence[Row]) -> str:
    """Return the marked text of these rows, with a line end after each that doesn't wrap."""
    return "".join([row.marked_text() + ("" if row.wraps else "\n") for row in rows])


class Picture(NamedTuple):
    """What the screen showed at one moment."""

    rows: list[Row]

    def text(self, styled: bool = False) -> str:
        """Return the rows without trailing blanks, plain or in the markup of ``rich``."""
        if styled:
            return markup("\n".join([row.marked_text() for row in self.rows])).rstrip("\n")
        return "\n".join([row.text().rstrip(" ") for row in self.rows]).rstrip("\n")


class Scrollback:
    """The rows that have left the top of the screen, as marked text."""

    def __init__(self) -> None:
        self._lines = io.StringIO()
        self._line_start: list[str] = []  # The rows of a line that goes on, on the screen.
        self._sealed_up_to = 0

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

    def seal(self) -> None:
        """Let none of the lines so far come back, since the screen that followed them has been cleared."""
        self._sealed_up_to = self._lines.tell()

    def take_back(self, count: int) -> str:
        """Remove that many of the last lines, and the start of one that goes on, and return their text."""
        unsealed = self._lines.getvalue()[self._sealed_up_to :]
        taken = "\n".join(unsealed.rsplit("\n", count + 1)[-count - 1 :])
        self._lines.seek(self._lines.tell() - len(taken))
        self._lines.truncate()
        taken += self.line_start()
        self._line_start.clear()
        return taken


class Screen:
    """The rows that a terminal shows, and its cursor.

    Positions count from 0. After a row is filled, ``x`` is ``columns`` until the next character wraps.
    """

    def __init__(self, columns: int, height: int, scrollback: Scrollback) -> None:
        self.columns = columns
        self.height = height
        self.scrollback = scrollback
        self.x = 0
        self.y = 0
        self.pen = Pen()
        self.region = range(height)  # The rows that scroll.
        self._rows = [Row([], []) for _ in range(height)]
        self._hidden_rows: list[Row] = []  # The main screen's, while the alternate one is shown.
        self._hidden_columns = columns
        self.tab_stops = set(range(8, columns, 8))

    def picture(self) -> Picture:
        return Picture([row.copy() for row in self._rows])

    def marked_lines(self) -> str:
        """The whole lines that are on screen, down to the cursor or the last text."""
        last = max([self.y, *(y for y, row in enumerate(self._rows) if row.text().strip(" "))])
        start = "" if self.is_alternate else self.scrollback.line_start()
        return start + _joined(self._rows[: last + 1]).removesuffix("\n")

    @property
    def is_alternate(self) -> bool:
        return bool(self._hidden_rows)

    def show_alternate(self) -> None:
        self._hidden_rows = self._rows
        self._hidden_columns = self.columns
        self._rows = [Row([], []) for _ in range(self.height)]

    def show_main(self, x: int, y: int) -> None:
        """Bring the main screen back with the cursor there, and then fit it to any new size."""
        columns, height = self.columns, self.height
        if self.is_alternate:
            self.columns, self.height = self._hidden_columns, len(self._hidden_rows)
            self._rows = self._hidden_rows
            self._hidden_rows = []
        self.move(x, y)
        self.resize(columns, height)

    def write(self, text: str, wrapping: bool, inserting: bool) -> None:
        if _AS_EMOJI in text:
            *pieces, text = text.split(_AS_EMOJI)
            for piece in pieces:
                self.write(piece, wrapping, inserting)
                self._show_as_emoji(wrapping, inserting)
        cells = text if text.isascii() else self._cells(text)
        if not inserting and 0 < len(cells) < self.columns - self.x:  # Most text, and none of the hard cases.
            self._rows[self.y].write(self.x, cells, self.pen.style)
            self.x += len(cells)
        else:
            self._write_across_rows(cells, wrapping, inserting)

    def _show_as_emoji(self, wrapping: bool, inserting: bool) -> None:
        """Widen the character before the cursor. In the last column there is no room, so it stays narrow."""
        if not self.x:
            return
        row = self._rows[self.y]
        row.combine(self.x - 1, _AS_EMOJI)
        if self.x < self.columns and row.is_narrow(self.x - 1):
            if inserting:
                self.insert_blanks(1)
            row.widen(self.x - 1)
            self.x = min(self.x + 1, self.columns if wrapping else self.columns - 1)

    def _write_across_rows(self, cells: Sequence[str], wrapping: bool, inserting: bool) -> None:
        start = 0
        while start < len(cells):
            row = self._rows[self.y]
            end = min(start + self.columns - self.x, len(cells))
            if end < len(cells) and not cells[end]:
                end -= 1
            if end > start:
                if inserting:
                    row.insert(self.x, cells[start:end], self.pen.style, self.columns)
                else:
                    row.write(self.x, cells[start:end], self.pen.style)
                self.x = min(self.x + end - start, self.columns if wrapping else self.columns - 1)
                start = end
            elif wrapping:
                row.set_wrapping(True)
                self.x = 0
                self.line_feed(keeps_background=False)  # As in tmux.
            else:
                is_wide = start + 1 < len(cells) and not cells[start + 1]
                start += 2 if is_wide else 1

    def _cells(self, text: str) -> list[str]:
        cells: list[str] = []
        for character in text:
            width = _width(character)
            if width == 1:
                cells.append(character)
            elif width > self.columns:
                cells.append("\N{REPLACEMENT CHARACTER}")
            elif width == 2:
                cells += [character, ""]
            elif cells:
                _combine(cells, len(cells) - 1, character)
            elif self.x:
                self._rows[self.y].combine(self.x - 1, character)
        return cells

    def insert_blanks(self, count: int) -> None:
        self._rows[self.y].insert(self.x, " " * count, self.pen.erased_style, self.columns)

    def delete_cells(self, count: int) -> None:
        self._rows[self.y].delete(self.x, count, self.pen.erased_style, self.columns)

    def erase(self, start: int, end: int) -> None:
        """Blank these columns of the cursor's row."""
        if start == 0 and end >= self.columns:
            self.erase_rows(self.y, self.y + 1)
        else:
            self._rows[self.y].erase(start, end, self.pen.erased_style, self.columns)

    def erase_rows(self, start: int, end: int) -> None:
        if start < end:
            self._rows[start:end] = [self._blank_row(self.pen.erased_style) for _ in range(start, end)]
            self._end_line_above(start)
        if end - start == self.height and not self.is_alternate:
            self.scrollback.seal()

    def _blank_row(self, style: str) -> Row:
        return Row([], [style] * self.columns if style else [])

    def _end_line_above(self, y: int) -> None:
        if y:
            self._rows[y - 1].set_wrapping(False)
        elif not self.is_alternate:
            self.scrollback.end_line()

    def move(self, x: int, y: int) -> None:
        self.x = max(min(x, self.columns - 1), 0)
        self.move_to_row(y)

    def move_to_row(self, y: int) -> None:
        self.y = max(min(y, self.height - 1), 0)

    def move_down(self, count: int) -> None:
        """Move the cursor down, or up if the count is negative. It stops at the scroll region's edge."""
        top = self.region.start if self.y >= self.region.start else 0
        bottom = self.region.stop - 1 if self.y < self.region.stop else self.height
        self.move(self.x, max(min(self.y + count, bottom), top))

    def backspace(self) -> None:
        if self.x == 0 and self.y > 0 and self._rows[self.y - 1].has_wrapped:
            self.move(self.columns, self.y - 1)
        else:
            self.move(self.x - 1, self.y)

    def tab(self, count: int) -> None:
        """Move the cursor on by that many tab stops, or back if the count is negative."""
        if count < 0:
            stops = sorted(stop for stop in self.tab_stops if stop < min(self.x, self.columns - 1))
            self.x = stops[count] if -count <= len(stops) else 0
        elif self.x < self.columns:
            stops = sorted(stop for stop in self.tab_stops if self.x < stop < self.columns)
            self.x = stops[count - 1] if count <= len(stops) else self.columns - 1

    def reverse_line_feed(self) -> None:
        if self.y == self.region.start:
            self.insert_rows(self.y, 1)
        else:
            self.move_to_row(self.y - 1)

    def line_feed(self, *, keeps_background: bool = True) -> None:
        if self.y == self.region.stop - 1:
            self._scroll_one_row(self.pen.erased_style if keeps_background else "")
        elif self.y < self.height - 1:
            self.y += 1

    def scroll_up(self, count: int) -> None:
        for _ in range(min(count, len(self.region))):
            self._scroll_one_row(self.pen.erased_style)

    def _scroll_one_row(self, erased_style: str) -> None:
        row = self._rows.pop(self.region.start)
        self._rows.insert(self.region.stop - 1, self._blank_row(erased_style))
        if self.region.start == 0 and not self._hidden_rows:
            self.scrollback.keep(row)

    def insert_rows(self, y: int, count: int) -> None:
        """Insert blank rows at ``y``, or delete rows if the count is negative.

        Rows below the scroll region stay where they are.
        """
        end = self.region.stop if y in self.region else self.height
        rows = self._rows[y:end]
        blanks = [self._blank_row(self.pen.erased_style) for _ in rows[: abs(count)]]
        if count > 0:
            self._rows[y:end] = (blanks + rows)[: len(rows)]
        else:
            self._rows[y:end] = rows[-count:] + blanks
        self._end_line_above(y)

    def resize(self, columns: int, height: int) -> None:
        """Change the size as tmux does: first the height, and then the width."""
        if height != self.height:
            self._change_height(height)
        if columns != self.columns:
            self._change_width(columns)

    def _change_height(self, height: int) -> None:
        """Lose the rows below the cursor first, and then those at the top. Gain rows from the scrollback."""
        earlier: list[Row] = []
        if height > self.height and not self.is_alternate:
            earlier = _laid_out(self.scrollback.take_back(height), self.columns)
            if len(earlier[-1]):
                earlier[-1].set_wrapping(True)
            else:
                earlier.pop()
        self.height = height
        self.region = range(height)
        self._show_last(earlier + self._rows[: max(height, self.y + 1)], self.x, len(earlier) + self.y)

    def _change_width(self, columns: int) -> None:
        """Wrap the lines anew, and keep the cursor at its character. The alternate screen is only cut."""
        self.columns = columns
        self.tab_stops = set(range(8, columns, 8))
        if self.is_alternate:
            for row in self._rows:
                row.erase(columns, max(len(row), columns), "", columns)
            self.move(self.x, self.y)
            return
        above = self.scrollback.take_back(self.height) + _joined(self._rows[: self.y])
        rows = _laid_out(above + _joined(self._rows[self.y :]).removesuffix("\n"), columns)
        before_cursor = _laid_out(above + self._rows[self.y].copy(self.x).marked_text(), columns)
        x, y = len(before_cursor[-1]), len(before_cursor) - 1
        if rows[y].wraps and x == len(rows[y]):
            x, y = 0, y + 1
        self._show_last(rows, x, y)

    def _show_last(self, rows: list[Row], x: int, y: int) -> None:
        """Show as many of the last rows as fit, and scroll the others off. The cursor is in ``rows[y]``."""
        extra = max(len(rows) - self.height, 0)
        if not self.is_alternate:
            for row in rows[:extra]:
                self.scrollback.keep(row)
        self._rows = rows[extra:] + [Row([], []) for _ in range(len(rows), self.height)]
        self.x, self.y = (x, y - extra) if y >= extra else (0, 0)


def _laid_out(marked: str, columns: int) -> list[Row]:
    """Return the rows that marked text fills at that width."""
    rows: list[Row] = []
    for line in marked.split("\n"):
        # A character takes two cells at most, and a row wastes one at most.
        screen = Screen(columns, 2 * len(line) // max(columns - 1, 1) + 1, Scrollback())
        for style, text in runs_in(line):
            screen.pen = Pen(style=style)
            screen.write(text, wrapping=True, inserting=False)
        rows += screen._rows[: screen.y + 1]
    return rows


def width_of(text: str) -> int:
    """Return the number of cells that the text of one row takes."""
    return len(_laid_out(text, 2 * len(text) + 1)[0])
