"""Finds the code directives, literal blocks, comments and marks of a reStructuredText file."""

import re
from collections.abc import Sequence

from .outline import SKIP_WORDS, Block, Outline, holds_command, indent_of, starts_with_prompt

_ENUMERATOR = rb"(?:[\d#]+|[A-Za-z]|[ivxlcdm]+|[IVXLCDM]+)"
_ITEM = rb"(?:[-+*]|\xe2\x80[\xa2\xa3]|\xe2\x81\x83|%b[.)]|\(%b\))" % (_ENUMERATOR, _ENUMERATOR)
# After the label of a footnote, a citation or a field, the next lines may be indented less than the text.
_LABEL = rb"(?:\.\. +\[[^\]\s]+\]|:[^:`\s][^:`]*:)"
_MARGIN = re.compile(rb"\s*(?:(?P<label>%b)\s+(?=\S)|%b\s+(?=\S))*" % (_LABEL, _ITEM))
_DIRECTIVE = re.compile(rb"\.\. +(?:\|[^|]+\| +)?\w[-\w.+]*(?::\w[-\w.+]*)* ?::(?:\s|$)")
_CODE = re.compile(rb"\.\. +(?:code|code-block|sourcecode) ?::\s*(?P<language>\S*)", re.IGNORECASE)
# Any other directive may hold a block that runs.
_VERBATIM = re.compile(rb"\.\. +(?:parsed-literal|raw|math) ?::", re.IGNORECASE)
_TARGET = re.compile(rb"\.\. +_(?:_|`[^`]+`|[^\s`].*?) ?:(?:\s|$)")
_FOOTNOTE = re.compile(rb"\.\. +\[[^\]\s]+\]\s*$")
_EXPLICIT = re.compile(rb"\.\.(?:\s|$)")


def rst_outline(lines: Sequence[bytes]) -> Outline:
    outline = Outline()
    index = 0
    while index < len(lines):
        text = _text(lines[index])
        block = _block_at(lines, index, text)
        end = block.body.stop if block else index + 1
        is_comment = _is_comment(text)
        if is_comment and _is_mark(lines, range(index, end)):
            outline.waiting_mark = index
        # A target, or a comment that holds no command, leaves the mark to the block after it.
        is_passed_over = (is_comment or _TARGET.match(text)) and not holds_command(lines, range(index, end))
        if text.strip() and not is_passed_over and (mark := outline.take_mark(index)) is not None:
            outline.skipped[mark] = range(index, end if block else _prose_end(lines, index))
        if block is not None:
            outline.blocks.append(block)
        index = end
    return outline


def _margin(line: bytes) -> re.Match[bytes]:
    margin = _MARGIN.match(line)
    assert margin is not None  # It may be empty.
    return margin


def _text(line: bytes) -> bytes:
    """Return the line without its indent and the markers of the lists that begin on it."""
    return line[_margin(line).end() :]


def _depth(line: bytes) -> int:
    return len(indent_of(line).expandtabs())


def _column(lines: Sequence[bytes], index: int) -> int:
    """Return the column at which this line's paragraph continues. What is indented further belongs to it."""
    margin = _margin(lines[index])
    if margin["label"]:
        body = range(index + 1, _indented_end(lines, index, _depth(lines[index])))
        depths = [_depth(lines[at]) for at in body if lines[at].strip()]
        if depths:
            return min(depths)
    return len(margin[0].decode("utf-8", "replace").expandtabs())


def _indented_end(lines: Sequence[bytes], start: int, column: int) -> int:
    """Return the index of the first line after ``start`` that has text at or before ``column``."""
    end = start + 1
    while end < len(lines) and (not lines[end].strip() or _depth(lines[end]) > column):
        end += 1
    return end


def _is_comment(text: bytes) -> bool:
    if not _EXPLICIT.match(text):
        return False
    return not any(kind.match(text) for kind in (_DIRECTIVE, _CODE, _TARGET, _FOOTNOTE))


def _block_at(lines: Sequence[bytes], start: int, text: bytes) -> Block | None:
    """Return the code block, literal block or comment that this line opens, or None."""
    code = _CODE.match(text)
    is_literal = not _EXPLICIT.match(text) and text.rstrip().endswith(b"::")
    if not (code or is_literal or _VERBATIM.match(text) or _is_comment(text)):
        return None
    first = start + 1
    if text.rstrip() == b".." and first < len(lines) and not lines[first].strip():
        return None  # An empty comment takes nothing with it.
    end = _indented_end(lines, start, _column(lines, start))
    if not code and not is_literal:
        return Block(start, range(first, end))
    while first < end and lines[first].strip() and not lines[first].lstrip().startswith(b"$ "):
        first += 1  # The directive's options
    top = next((lines[index] for index in range(first, end) if lines[index].strip()), b"")
    language = code["language"].decode("utf-8", "replace").lower() if code else ""
    if is_literal and not top and end < len(lines) and lines[end].lstrip().startswith(b"$"):
        # Lines that all start with $ are a literal block even without an indent, but can't hold output.
        while end < len(lines) and lines[end].lstrip().startswith(b"$"):
            end += 1
        return Block(start, range(first, end))
    is_session = is_literal and starts_with_prompt(lines[first:end])
    return Block(start, range(first, end), indent_of(top), language, is_session)


def _is_mark(lines: Sequence[bytes], comment: range) -> bool:
    words = [_text(lines[comment.start]).removeprefix(b".."), *(lines[index] for index in comment[1:2])]
    return SKIP_WORDS.match(b" ".join(words)) is not None


def _prose_end(lines: Sequence[bytes], start: int) -> int:
    """Return the index after the table, item, directive or paragraph (with its ``::`` block) here."""
    column = _depth(lines[start])
    is_item = _margin(lines[start]).end() > len(indent_of(lines[start]))
    if is_item or _EXPLICIT.match(lines[start].lstrip()):
        return _indented_end(lines, start, column)
    last = start
    while last + 1 < len(lines) and lines[last + 1].strip():
        last += 1
    has_indented_part = lines[last].rstrip().endswith(b"::") or _depth(lines[last]) > column
    return _indented_end(lines, last, column) if has_indented_part else last + 1
