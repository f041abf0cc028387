"""Tells a command that doesn't run from a ``$`` that happens to begin a line of prose."""

import re
from collections.abc import Iterable, Iterator, Sequence

from .blocks import LOOKS_LIKE_COMMAND, Block

_MARGIN = re.compile(rb"(?:[ \t>]|[-+*] |(?:\d+|[A-Za-z#])[.)] )*")  # Indents, quote marks and list markers.
_QUOTE_MARKS = re.compile(rb"(?: {0,3}> ?)*")
_PRICE = re.compile(rb"[^$]*\$(?:\s|\xc2\xa0)+\d[\d.,]*(?:\s|$)")


def commands_in_document(lines: Sequence[bytes], blocks: Iterable[Block]) -> Iterator[int]:
    """Yield the index of each line that looks like a command, and isn't prose.

    That is one in a block, or one that is set off by an indent: its author meant a block, and missed the
    format's rule for one.
    """
    inside = {index for block in blocks for index in block.body}
    prose_column = None  # That of the line before, if it was prose.
    for index, line in enumerate(lines):
        text = _without(_MARGIN, line)
        column = len(line.removesuffix(text).expandtabs())
        is_set_off = _without(_QUOTE_MARKS, line)[:1].isspace() and column != prose_column
        if LOOKS_LIKE_COMMAND.match(line) and (index in inside or (is_set_off and not _PRICE.match(line))):
            prose_column = None
            yield index
        else:
            prose_column = column if text and index not in inside else None


def commands_in_cram(lines: Sequence[bytes]) -> Iterator[int]:
    """Yield the index of each line that looks like a command, unless its ``$`` is that of a price.

    Cram has no markup that would tell prose from a command whose indent was forgotten.
    """
    for index, line in enumerate(lines):
        if LOOKS_LIKE_COMMAND.match(line) and not _PRICE.match(line):
            yield index


def _without(start: re.Pattern[bytes], line: bytes) -> bytes:
    return start.sub(b"", line, count=1)
