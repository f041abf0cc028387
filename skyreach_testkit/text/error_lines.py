"""Finds the lines of a program's output that look like errors, so that a report which cuts it keeps them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MOST_SEARCHED = 1 << 18  # Each command's output is cut, so a huge one must not cost a search of it all.
_WORDS = (
    b"error",
    b"exception",
    b"failed",
    b"failure",
    b"fatal",
    b"panic",
    b"traceback",
    b"unknown",
    b"invalid",
    b"unrecognized",
    b"unexpected",
    b"denied",
    b"cannot",
    b"can't",
    b"not found",
    b"no such",
    "\N{CROSS MARK}".encode(),
    "\N{HEAVY MULTIPLICATION X}".encode(),
)
# Help speaks of errors too, on an indented line with a name, a gap and a description.
_LOOKS_LIKE_HELP = re.compile(rb"\s+\S.{0,80}?\S {2,}\S")


class FoundLine(NamedTuple):
    """One line, without its end."""

    start: int
    text: bytes


def error_lines(data: bytes, start: int, end: int) -> Iterator[FoundLine]:
    part = data[start : min(end, start + _MOST_SEARCHED)]
    lowered = part.lower()
    words = [word for word in _WORDS if word in lowered]
    position = start
    for line in part.split(b"\n") if words else ():
        lowered_line = line.lower()
        if any(word in lowered_line for word in words) and not _LOOKS_LIKE_HELP.match(line):
            yield FoundLine(position, line)
        position += len(line) + len("\n")
