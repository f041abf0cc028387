"""Rewrites the output that didn't match, and nothing else. A failure's diff shows the same rewrite."""

import bisect
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..files.reading import read_file
from ..system.writing import replace_file
from ..text.diff import shared_start
from .transcript_format import Transcript
from .transcript_match import EXIT_LINES, Comparison, escaped, printable

# Trying every pair of lines is quadratic, so in a long output a line meets only its neighbours.
_PAIRS, _NEIGHBOURS = 200_000, 10


def updated(transcript: Transcript, failures: Iterable[Comparison]) -> bytes:
    old = re.findall(rb"[^\n]*\n", transcript.data + b"\n")
    newline = b"\r\n" if old[0].endswith(b"\r\n") else b"\n"
    old[-1] = old[-1][:-1] + newline
    new, position = [], 0
    for failure in failures:
        step, top, lines = failure.step, failure.top, [*_output(failure)]
        if failure.exit_line:
            lines.append(len(failure.expected) if failure.has_code else failure.exit_line)
        new += old[position:top]
        empty = step.indent.rstrip() if transcript.is_document else step.indent
        new += [
            old[top + line] if isinstance(line, int) else (step.indent + line if line else empty) + newline
            for line in lines
        ]
        position = top + len(step.expected)
    return b"".join([*new, *old[position:]]).removesuffix(newline)


def save(transcript: Transcript, data: bytes) -> bool:
    """Return False, and write nothing, if the file has changed since it was read."""
    path = os.path.realpath(transcript.path)
    if read_file(path) != transcript.data:
        return False
    mode = os.stat(path).st_mode & 0o777
    replace_file(path, data, mode)
    os.chmod(path, mode)  # The umask may have taken bits away.
    return True


def _output(failure: Comparison) -> Iterator[int | bytes]:
    """Each line of the new output: the index of an expected line that stays, or new text."""
    expected, wildcards = failure.expected, set(failure.wildcards)
    done = position = 0
    for kept, index in [*_pairs(failure, wildcards), (len(expected), failure.size)]:
        gap = range(done, kept)
        left = [at for at in gap if at in wildcards]
        if not left:
            yield from (_written(failure, at) for at in range(position, index))
        # Beside a wildcard each wrong line is replaced by one line. Dropping it would weaken the test.
        for at in gap if left else ():
            if at in wildcards:
                yield at
            elif position < index:
                if at > left[-1]:
                    position = max(position, index - (kept - at))
                elif at > left[0]:
                    near = range(position, min(index, position + max(_PAIRS // len(expected), _NEIGHBOURS)))
                    alike = [shared_start(expected[at], failure.lines[n]) for n in near]
                    position += alike.index(max(alike))
                yield _written(failure, position)
                position += 1
        if kept < len(expected):
            # Where it now stands, a line that matched might read as something else.
            yield _written(failure, index) if _is_misread(failure, expected[kept], index) else kept
        done, position = kept + 1, index + 1


def _pairs(failure: Comparison, wildcards: set[int]) -> list[tuple[int, int]]:
    """The longest series of expected lines that match in order, each with the line that it matches."""
    count, size = len(failure.expected), failure.size
    reach = max(_PAIRS // max(size, 1), _NEIGHBOURS)
    ends: list[int] = []  # For each length, the lowest expected line at which such a series ends.
    series: list[Any] = [None]  # Those series, as linked lists.
    for index in range(size):
        # Where the line would be after the last match, after no change, and counted from the end.
        places = {ends[-1] if ends else 0, index, index + count - size}
        near = {at for place in places for at in range(max(place - reach, 0), min(place + reach, count))}
        for at in sorted(near, reverse=True):
            length = bisect.bisect_left(ends, at)
            if at not in wildcards and ends[length : length + 1] != [at] and failure.matches(at, index):
                ends[length : length + 1] = [at]
                series[length + 1 : length + 2] = [(at, index, series[length])]
    pairs, link, following = [], series[-1], size
    while link:
        at, index, link = link
        if failure.wildcards and at > failure.wildcards[0]:
            # Of two equal lines take the later, and leave the earlier to the wildcard.
            index = next(later for later in reversed(range(index, following)) if failure.matches(at, later))
        pairs.append((at, following := index))
    return pairs[::-1]


def _is_misread(failure: Comparison, line: bytes, index: int) -> bool:
    is_last = index == failure.size - 1 and not failure.exit_line
    is_spacing = failure.file.is_document and not line.strip()
    return (index == 0 and line.startswith(b"> ")) or (is_last and (line in EXIT_LINES or is_spacing))


def _written(failure: Comparison, index: int) -> bytes:
    """The line, escaped if it would read as a prompt, a fence, a pattern or an exit code."""
    line = failure.lines[index]
    is_fence = failure.file.is_document and line.lstrip().startswith((b"```", b"~~~"))
    if is_fence or line.startswith((b"$ ", b"> ")):
        return b"\\x%02x" % line[0] + escaped(line[1:], "ascii")
    is_pattern = line.rpartition(b" ")[2] in (b"(re)", b"(glob)", b"(esc)")
    if is_pattern or (failure.file.is_document and line == b"...") or _is_misread(failure, line, index):
        return escaped(line, "ascii")
    return printable(line)
