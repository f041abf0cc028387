"""A grid of text with a cursor, and the lines that have scrolled off it."""

import functools
import io
import unicodedata
from collections.abc import Sequence

_LONGEST_CELL = 32  # Endless combining marks would otherwise take quadratic time.


class Row(list[str]):
    """The cells up to the last that was written. The right half of a wide character is an empty cell."""

    wraps = False

    def part_at(self, column: int) -> None:
        """Half of a wide character can't be shown, so blank the one that lies across this boundary."""
        if column < len(self) and not self[column]:
            self[column - 1 : column + 1] = "  "


@functools.lru_cache(maxsize=4096)
def _width(character: str) -> int:
    is_mark = unicodedata.category(character) in ("Mn", "Me", "Cf") and character != "\N{SOFT HYPHEN}"
    if is_mark or "\u1160" <= character <= "\u11ff":  # The later parts of a Korean syllable.
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


class Screen:
    """Positions count from 0. After a row is filled, ``x`` is ``columns`` until the next character wraps."""

    def __init__(self, columns: int, height: int) -> None:
        self.columns, self.height = columns, height
        self.clear_scrollback()
        self.reset()

    def reset(self) -> None:
        self.rows = [Row() for _ in range(self.height)]
        self.hidden_rows: list[Row] = []  # The main screen's, while the alternate one is shown.
        self.x = self.y = 0
        self.top, self.bottom = 0, self.height - 1  # The first and last rows that scroll.
        self.tab_stops = set(range(8, self.columns, 8))

    def clear_scrollback(self) -> None:
        self.scrollback = io.StringIO()
        self._line_start: list[str] = []  # Rows that have scrolled off, of a line that is still on screen.

    def visible(self) -> str:
        return "\n".join(["".join(row).rstrip(" ") for row in self.rows]).rstrip("\n")

    def unwrapped(self) -> str:
        """The whole lines that are on screen, down to the cursor or the last text."""
        last = max([self.y, *(y for y, row in enumerate(self.rows) if "".join(row).strip(" "))])
        lines = ["".join(row) + "\n" * (not row.wraps) for row in self.rows[: last + 1]]
        return "".join(lines if self.hidden_rows else self._line_start + lines).removesuffix("\n")

    def write(self, text: str, wrapping: bool, inserting: bool) -> None:
        cells, start = text if text.isascii() else self._cells(text), 0
        while start < len(cells):
            end = min(start + self.columns - self.x, len(cells))
            if end < len(cells) and not cells[end]:
                end -= 1
            if end > start:
                self.replace(self.x, 0 if inserting else end - start, cells[start:end])
                self.x = min(self.x + end - start, self.columns if wrapping else self.columns - 1)
                start = end
            elif wrapping:
                self.rows[self.y].wraps = True
                self.x = 0
                self.line_feed()
            else:
                start += 2 if start + 1 < len(cells) and not cells[start + 1] else 1

    def _cells(self, text: str) -> list[str]:
        cells: list[str] = []
        for character in text:
            if width := _width(character):
                cells += (character, "")[:width] if width <= self.columns else "\N{REPLACEMENT CHARACTER}"
                continue
            row, at = (cells, len(cells) - 1) if cells else (self.rows[self.y], self.x - 1)
            if at >= 0:
                row += " " * (at + 1 - len(row))
                at -= not row[at]
                row[at] = (row[at] + character)[:_LONGEST_CELL]
        return cells

    def replace(self, start: int, count: int, cells: Sequence[str]) -> None:
        """Put cells in the place of ``count`` others in the cursor's row. The rest of the row shifts."""
        row = self.rows[self.y]
        if start < len(row):
            row.part_at(start)
            row.part_at(start + count)
        elif cells:
            row += " " * (start - len(row))
        row[start : start + count] = cells
        if len(row) > self.columns:
            row.part_at(self.columns)
            del row[self.columns :]

    def erase(self, start: int, end: int) -> None:
        """Blank these columns of the cursor's row."""
        if start == 0 and end >= self.columns:
            self.erase_rows(self.y, self.y + 1)
        else:
            self.replace(start, end - start, " " * (end - start) if end < len(self.rows[self.y]) else "")

    def erase_rows(self, start: int, end: int) -> None:
        self.rows[start:end] = [Row() for _ in range(start, end)]
        if start < end:
            self._end_line_above(start)

    def _end_line_above(self, y: int) -> None:
        if y:
            self.rows[y - 1].wraps = False
        elif self._line_start and not self.hidden_rows:
            self._keep(Row())

    def move(self, x: int, y: int) -> None:
        self.x, self.y = max(min(x, self.columns - 1), 0), max(min(y, self.height - 1), 0)

    def move_down(self, count: int) -> None:
        """Up, if the count is negative. The cursor stops at the margin that it meets."""
        top = self.top if self.y >= self.top else 0
        bottom = self.bottom if self.y <= self.bottom else self.height
        self.move(self.x, max(min(self.y + count, bottom), top))

    def tab(self, count: int) -> None:
        """Backwards, if the count is negative."""
        if count < 0:
            stops = sorted(stop for stop in self.tab_stops if stop < min(self.x, self.columns - 1))
            self.x = stops[count] if -count <= len(stops) else 0
        elif self.x < self.columns:
            stops = sorted(stop for stop in self.tab_stops if stop > self.x)
            self.x = stops[count - 1] if count <= len(stops) else self.columns - 1

    def line_feed(self) -> None:
        if self.y == self.bottom:
            self.scroll_up(1)
        elif self.y < self.height - 1:
            self.y += 1

    def scroll_up(self, count: int) -> None:
        for _ in range(min(count, self.bottom + 1 - self.top)):
            row = self.rows.pop(self.top)
            self.rows.insert(self.bottom, Row())
            if self.top == 0 and not self.hidden_rows:
                self._keep(row)

    def _keep(self, row: Row) -> None:
        self._line_start.append("".join(row))
        if not row.wraps:
            self.scrollback.write("".join(self._line_start) + "\n")
            self._line_start.clear()

    def insert_rows(self, y: int, count: int) -> None:
        """Delete them, if the count is negative. Rows below the scroll region stay where they are."""
        end = self.bottom + 1 if self.top <= y <= self.bottom else self.height
        rows = self.rows[y:end]
        blanks = [Row() for _ in rows[: abs(count)]]
        self.rows[y:end] = (blanks + rows)[: len(rows)] if count > 0 else rows[-count:] + blanks
        self._end_line_above(y)
