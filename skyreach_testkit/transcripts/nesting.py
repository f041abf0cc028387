"""Follows the quotes, list items and paragraphs of a Markdown file, by CommonMark's rules.

Only these tell an indented block of code from the indented text of a list item.
"""

import re
from collections.abc import Sequence

CODE_INDENT = 4
_QUOTE = 0  # Among the containers. Each other number is a list item, by the indent of its content.
_SPACES = re.compile(rb" *")
_QUOTE_MARK = re.compile(rb" {0,3}> ?")
# After five spaces or more, the item begins with code, and only the first space belongs to the marker.
_ITEM_MARK = re.compile(rb" {0,3}(?:[-+*]|(?P<number>\d{1,9})[.)])(?: {1,4}(?! )| |$)")
_RULE = re.compile(rb" {0,3}([-*_])(?: *\1){2,}$")
_UNDERLINE = re.compile(rb" {0,3}(?:=+|-+)$")
_NOT_A_PARAGRAPH = re.compile(
    rb" {0,3}(?:#{1,6}(?: |$)|`{3,}[^`]*$|~~~|<!--|<(?:pre|script|style|textarea)(?:[ >]|$))", re.IGNORECASE
)


class Nesting:
    """The quotes and list items that are open at one line of a file."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self._lines = lines
        self._containers: list[int] = []
        self._is_in_paragraph = False
        self._is_empty_item = False

    def read(self, index: int) -> int | None:
        """Move on to this line. If it begins an indented block, return the column of the block's content.

        Give each line in order, except those that continue a code block or a comment.
        """
        line = self._expanded(index)
        kept, column = self._continued(line)
        if self._is_empty_item and column >= len(line) and kept == len(self._containers):
            kept -= 1  # An item can't begin with two empty lines.
        may_continue = self._is_in_paragraph and kept == len(self._containers)
        if may_continue and _UNDERLINE.match(line, column):
            self._is_in_paragraph = False
            return None
        opened, column = _opened(line, column, interrupts=may_continue)
        is_empty = column >= len(line)
        is_text = not (is_empty or _RULE.match(line, column) or _NOT_A_PARAGRAPH.match(line, column))
        self._is_empty_item = is_empty and bool(opened) and opened[-1] != _QUOTE
        if self._is_in_paragraph and is_text and not opened:
            return None  # A paragraph goes on at any indent, and keeps its containers open.
        self._containers[kept:] = opened
        is_code = _indent_at(line, column) >= CODE_INDENT
        self._is_in_paragraph = is_text and not is_code
        return column + CODE_INDENT if is_code else None

    def code_end(self, start: int) -> int:
        """Return the index after the last line of text in the indented block that ``read`` has just found."""
        end = start + 1
        for index in range(start + 1, len(self._lines)):
            line = self._expanded(index)
            kept, column = self._continued(line)
            has_text = column < len(line)
            if kept < len(self._containers) or (has_text and _indent_at(line, column) < CODE_INDENT):
                break
            if has_text:
                end = index + 1
        return end

    def _expanded(self, index: int) -> bytes:
        return self._lines[index].expandtabs(CODE_INDENT).rstrip()

    def _continued(self, line: bytes) -> tuple[int, int]:
        """Return how many of the open containers this line continues, and the column after their marks."""
        column = 0
        for count, width in enumerate(self._containers):
            if width == _QUOTE:
                mark = _QUOTE_MARK.match(line, column)
                if mark is None:
                    return count, column
                column = mark.end()
            elif line[column : column + width].strip():
                return count, column
            else:
                column += width
        return len(self._containers), column


def _opened(line: bytes, column: int, *, interrupts: bool) -> tuple[list[int], int]:
    """Return the containers that begin at this column, and the column after their marks.

    ``interrupts`` says that a paragraph is open, which neither an empty item nor a number but 1 can end.
    """
    opened: list[int] = []
    while True:
        if mark := _QUOTE_MARK.match(line, column):
            opened.append(_QUOTE)
        elif (mark := _ITEM_MARK.match(line, column)) and not _RULE.match(line, column):
            is_empty = mark.end() == len(line)
            if interrupts and not opened and (is_empty or int(mark["number"] or 1) != 1):
                return opened, column
            opened.append(len(mark[0]) + 1 if is_empty else len(mark[0]))
        else:
            return opened, column
        column = mark.end()


def _indent_at(line: bytes, column: int) -> int:
    spaces = _SPACES.match(line, column)
    return len(spaces[0]) if spaces else 0
