"""Finds the code blocks, comments and marks of a Markdown file.

Unlike CommonMark, this takes a fence at any indent, since MkDocs and others nest them that way.
So it looks for fences and comments inside an indented block too, unless that block runs.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from .outline import (
    SKIP_WORDS,
    Block,
    Malformed,
    Outline,
    holds_command,
    indent_of,
    starts_with_prompt,
    unindented,
)

_CODE_INDENT = 4
# Indents, quote marks, and the markers of lists and footnotes.
_MARGIN = rb"(?P<margin>(?:[ \t>]|(?:[-+*]|\d+[.)]|[A-Za-z][.)]|\[\^[^\]\s]+\]:)[ \t])*)"
_FENCE = re.compile(_MARGIN + rb"(?P<fence>`{3,}(?![^`]*`)|~{3,})\s*(?:\{\s*\.)?(?P<language>[^\s{}]*)")
_COMMENT = re.compile(_MARGIN + rb"<!--")
_MARK = re.compile(rb"(?<!`)<!--" + SKIP_WORDS.pattern, re.IGNORECASE)  # After a backtick it is quoted.
_RAW_HTML = re.compile(
    _MARGIN + rb"(?:<\w[^<>]*>\s*)*?<(?P<tag>pre|script|style|textarea)(?:[\s>]|$)", re.IGNORECASE
)


def markdown_outline(lines: Sequence[bytes], *, runs_indented: bool) -> Outline:
    """Find the blocks and marks. With ``runs_indented``, an indented block may be a transcript."""
    outline = Outline()
    nesting = _Nesting(lines)
    literal_end = 0  # Where the last indented block or <pre> ends.
    index = 0
    while index < len(lines):
        line = lines[index]
        end = index + 1
        literal = _literal_block(lines, index, nesting) if index >= literal_end else None
        if literal is not None:
            literal_end = literal.body.stop
            outline.blocks.append(literal)
        if literal is not None and literal.is_indented_session and runs_indented:
            if (mark := outline.take_mark(index)) is not None:
                outline.skipped[mark] = range(index, max(literal_end, _prose_end(lines, index, lines[mark])))
            index = literal_end
            continue
        opening = _FENCE.match(line)
        if opening and (block := _fenced(lines, index, opening, literal_end)):
            outline.blocks.append(block)
            end = block.body.stop + 1
        elif opening := _COMMENT.match(line):
            end = _comment_end(lines, index, opening["margin"])
            outline.blocks.append(Block(index, range(index, end)))
        span = range(index, end)
        is_comment = opening is not None and opening.re is _COMMENT
        if is_comment and _is_mark(lines, span):
            outline.waiting_mark = index
        # A comment that holds no command, such as a linter's, leaves the mark to the block after it.
        is_passed_over = not line.strip(b" \t>") or (is_comment and not holds_command(lines, span))
        if not is_passed_over and (mark := outline.take_mark(index)) is not None:
            outline.skipped[mark] = range(index, end if opening else _prose_end(lines, index, lines[mark]))
        if opening is None and (inline := _MARK.search(line)):
            last = _last_line_of_inline_comment(lines, index, inline.end())
            if lines[last].rstrip().endswith(b"-->"):
                outline.waiting_mark = index  # At the end of some text.
                end = last + 1
        index = end
    return outline


def _indent_after(line: bytes) -> bytes:
    """Return the indent that continues this line's list items and quotes: its markers become spaces."""
    margin = re.match(_MARGIN, line)
    return re.sub(rb"[^\t>]", b" ", margin[0]) if margin else b""


def _literal_block(lines: Sequence[bytes], start: int, nesting: _Nesting) -> Block | None:
    """Return the indented block, or the element such as ``<pre>``, that begins on this line, or None."""
    line = lines[start]
    column = nesting.read(start)
    if column is not None:
        body = range(start, nesting.code_end(start))
        size = next(size for size in range(len(line)) if len(line[:size].expandtabs(_CODE_INDENT)) >= column)
        indent = re.sub(rb"[^\t>]", b" ", line[:size])
        is_session = starts_with_prompt([line[size:], *(unindented(lines[at], indent) for at in body[1:])])
        return Block(start, body, indent, is_indented_session=is_session)
    if element := _RAW_HTML.match(line):
        closing = b"</%b>" % element["tag"].lower()
        ends = (index + 1 for index in range(start, len(lines)) if closing in lines[index].lower())
        return Block(start, range(start, next(ends, len(lines))))
    return None


def _fenced(lines: Sequence[bytes], start: int, opening: re.Match[bytes], literal_end: int) -> Block | None:
    """Return the block that this fence opens, or None if the line only looks like a fence.

    That can be so before ``literal_end``, in an indented block or a ``<pre>``. There a line is text if
    nothing closes it, or if it is the ``~~~~^^^`` with which a traceback points at an error.
    """
    is_in_literal = start < literal_end
    is_pointer = opening["fence"].startswith(b"~") and opening["language"].startswith(b"^")
    if is_pointer and (is_in_literal or len(opening["margin"].expandtabs(_CODE_INDENT)) >= _CODE_INDENT):
        return None
    limit = len(lines)
    if is_in_literal and not opening["language"]:
        # Its own end may have lost the indent, but the fence of a later block must not close it.
        later = range(literal_end, limit)
        limit = next(
            (at + 1 for at in later if not lines[at].strip(b" \t>") or _FENCE.match(lines[at])), limit
        )
    indent = _indent_after(lines[start])
    fence = re.compile(rb" {0,3}%b+(?P<rest>[^`]*)" % opening["fence"])
    for index in range(start + 1, limit):
        if closing := fence.fullmatch(unindented(lines[index], indent)):
            # A fence that names a language opens the next block, and an update would overwrite up to it.
            if closing["rest"].strip():
                break
            language = opening["language"].decode("utf-8", "replace").lower()
            return Block(start, range(start + 1, index), indent, language, fence=opening["fence"])
    if is_in_literal:
        return None
    raise Malformed(start, "this block is never closed: repeat its fence")


def _comment_end(lines: Sequence[bytes], start: int, margin: bytes) -> int:
    """Return the index after the HTML comment that opens at ``start``.

    Without ``-->``, it ends with the quote or list item that it is in. An unclosed one that is indented like
    code is no error, since it may be an example.
    """
    quotes = margin.count(b">")
    has_marker = bool(margin.strip(b" \t>"))
    column = len(margin.expandtabs(_CODE_INDENT))
    least_column = column if has_marker else column - _CODE_INDENT + 1
    for index in range(start, len(lines)):
        line = lines[index]
        text = line.lstrip(b" \t>")
        before = line.removesuffix(text).expandtabs(_CODE_INDENT)
        is_outside = before.count(b">") < quotes or (bool(text) and len(before) < least_column)
        if index > start and is_outside:
            return index
        if b"-->" in line:
            return index + 1
    if quotes or has_marker or column >= _CODE_INDENT:
        return len(lines)
    raise Malformed(start, "this comment is never closed: end it with -->")


def _last_line_of_inline_comment(lines: Sequence[bytes], start: int, column: int) -> int:
    """Return the index of the last line of a comment that opens after text, within its paragraph."""
    last = start
    text = lines[start][column:]
    while b"-->" not in text and last + 1 < len(lines):
        text = lines[last + 1]
        if not text.strip(b" \t>") or _FENCE.match(text) or b"<!--" in text:
            break
        last += 1
    return last


def _is_mark(lines: Sequence[bytes], comment: range) -> bool:
    return _MARK.search(b"\n".join(lines[index].lstrip(b" \t>") for index in comment)) is not None


def _prose_end(lines: Sequence[bytes], start: int, mark: bytes) -> int:
    """Return the index after the quote, indented block, ``<pre>`` or paragraph that begins at ``start``.

    ``mark`` is the line of the mark before it.
    """
    indent = _indent_after(mark)
    first = unindented(lines[start], indent)
    is_quote = first.lstrip().startswith(b">")
    is_indented = bool(_indent_after(first))  # Code, or the item of a list.
    is_preformatted = first.lower().startswith(b"<pre")
    for index in range(start + 1, len(lines)):
        line = unindented(lines[index], indent)
        if is_quote:
            belongs = line.lstrip().startswith(b">")
        elif is_indented:
            belongs = bool(indent_of(line)) or not line
        elif is_preformatted:
            belongs = b"</pre>" not in lines[index - 1].lower()
        else:
            belongs = bool(line.strip()) and not _FENCE.match(line)
        if not belongs:
            return index
    return len(lines)


# Quotes, list items and paragraphs, by CommonMark's rules. Only these tell an indented block of code from
# the indented text of a list item.

_CODE_MARGIN = b" " * _CODE_INDENT
_QUOTE = 0  # Among the containers. Each other number is a list item, by the indent of its content.
_QUOTE_MARK = re.compile(rb" {0,3}> ?")
# After five spaces or more, the item begins with code, and only the first space belongs to the marker.
_ITEM_MARK = re.compile(rb" {0,3}(?:[-+*]|(?P<number>\d{1,9})[.)])(?: {1,4}(?! )| |$)")
_RULE = re.compile(rb" {0,3}([-*_])(?: *\1){2,}$")
_UNDERLINE = re.compile(rb" {0,3}(?:=+|-+)$")
_NOT_A_PARAGRAPH = re.compile(
    rb" {0,3}(?:#{1,6}(?: |$)|`{3,}[^`]*$|~~~|<!--|<(?:pre|script|style|textarea)(?:[ >]|$))", re.IGNORECASE
)


class _Nesting:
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
        is_code = line.startswith(_CODE_MARGIN, column)
        self._is_in_paragraph = is_text and not is_code
        return column + _CODE_INDENT if is_code else None

    def code_end(self, start: int) -> int:
        """Return the index after the last line of text in the indented block that ``read`` has just found."""
        end = start + 1
        for index in range(start + 1, len(self._lines)):
            line = self._expanded(index)
            kept, column = self._continued(line)
            has_text = column < len(line)
            if kept < len(self._containers) or (has_text and not line.startswith(_CODE_MARGIN, column)):
                break
            if has_text:
                end = index + 1
        return end

    def _expanded(self, index: int) -> bytes:
        return self._lines[index].expandtabs(_CODE_INDENT).rstrip()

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
