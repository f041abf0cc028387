"""Rewrites the output that didn't match, and nothing else. A failure's diff shows the same rewrite."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..snapshots.redact import Replacement, has_placeholder
from ..text.diff import shared_start
from ..text.matching import NEIGHBOURS, nearest_positions, unmatched_stretches
from ..text.parsing import decoded
from .comparison import EXIT_LINES, Comparison, printable, with_esc_ending
from .outline import is_comment, is_prompt
from .transcript import Transcript, is_mark, last_comments


class NewLine(NamedTuple):
    """A line of output that an update writes."""

    position: int  # In the output.
    text: bytes  # Redacted, and not yet escaped.


class Rewrite:
    """The new expected output of one step that failed: which lines stay, which go and which are added."""

    def __init__(self, failure: Comparison) -> None:
        self.failure = failure
        self.lines = list(_rewritten_lines(failure))  # A number is the index of an expected line that stays.
        self.new = [line for line in self.lines if isinstance(line, NewLine)]
        kept = {line for line in self.lines if isinstance(line, int)}
        self.dropped = [at for at in range(len(failure.expected)) if at not in kept]

    def lost_prose(self) -> int | None:
        """Return the index in the file of a comment, mark or prompt that the update would delete, or None.

        One that is replaced by new output of the same kind doesn't count: it was probably output too.
        """
        failure = self.failure
        for looks_so in (is_prompt, is_mark, is_comment):
            dropped = [at for at in self.dropped if looks_so(failure.expected[at])]
            if len(dropped) > sum(1 for line in self.new if looks_so(line.text)):
                return failure.top + dropped[0]
            # Prose mostly stands last, and a heading further up in the new output doesn't replace that.
            last = len(failure.expected) - 1
            if last in dropped and not looks_so(failure.output.lines[failure.size - 1]):
                return failure.top + last
        return None


def updated(transcript: Transcript, rewrites: Iterable[Rewrite]) -> bytes:
    """Return the file's new content. Every byte outside the rewritten output stays as it was."""
    old = re.findall(rb"[^\n]*\n", transcript.data + b"\n")
    newline = b"\r\n" if old[0].endswith(b"\r\n") else b"\n"
    old[-1] = old[-1][:-1] + newline
    new = []
    position = 0
    for rewrite in rewrites:
        failure = rewrite.failure
        indent = failure.step.indent
        new += old[position : failure.top]
        for line in rewrite.lines:
            if isinstance(line, int):
                new.append(old[failure.top + line])
            elif text := _escaped_if_misread(failure, line):
                new.append(indent + text + newline)
            else:
                new.append((indent.rstrip() if transcript.is_document else indent) + newline)
        if failure.has_code:
            new.append(old[failure.top + len(failure.expected)])
        elif failure.exit_line:
            new.append(indent + failure.exit_line + newline)
        position = failure.top + len(failure.step.expected)
    return b"".join([*new, *old[position:]]).removesuffix(newline)


def _rewritten_lines(failure: Comparison) -> Iterator[int | NewLine]:
    """Yield the step's new expected lines: those that still match, with the new output between them."""

    def likeness(at: int, index: int) -> int:
        return _likeness(failure, failure.expected[at], index)

    wildcards = set(failure.wildcards)
    search = failure.search(failure.size)
    for unmatched, printed in unmatched_stretches(search):
        if wildcards.isdisjoint(unmatched):
            former = _former_lines(failure, unmatched, printed)
            yield from (_new_line(failure, index, former.get(index, b"")) for index in printed)
        else:
            # Each `...` stays, and each wrong line is replaced by one line of output. To drop the wrong
            # line and let `...` cover its place would weaken the test.
            nearest = nearest_positions(search, unmatched, printed, likeness)
            yield from (
                at if at in wildcards else _new_line(failure, nearest[at], failure.expected[at])
                for at in unmatched
                if at in wildcards or at in nearest
            )
        if printed.stop < failure.size:
            line = failure.expected[unmatched.stop]
            # Where it now stands, a line that matched might read as something else.
            is_misread = _is_misread(failure, line, printed.stop)
            yield _new_line(failure, printed.stop, line) if is_misread else unmatched.stop


def _likeness(failure: Comparison, old: bytes, index: int) -> int:
    """Return how long a start this line of output shares with an expected line."""
    return max(shared_start(old, line) for line in failure.output.spellings(index))


def _former_lines(failure: Comparison, unmatched: range, printed: range) -> dict[int, bytes]:
    """Map the index of each new line that has a value to the old line that had a placeholder for it."""
    former: dict[int, bytes] = {}
    values = failure.output.values
    for offset, at in enumerate(unmatched if values else ()):
        old = failure.expected[at]
        place = printed.start + offset
        near = range(max(place - NEIGHBOURS, printed.start), min(place + NEIGHBOURS + 1, printed.stop))
        candidates = [
            index
            for index in sorted(near, key=lambda index: abs(index - place))
            if index not in former and any(_has_placeholder(old, value) for value in values.get(index, ()))
        ]
        if candidates:
            former[max(candidates, key=functools.partial(_likeness, failure, old))] = old
    return former


def _has_placeholder(line: bytes, value: Replacement) -> bool:
    return has_placeholder(decoded(line), str(value.rule.placeholder))


def _new_line(failure: Comparison, index: int, former: bytes) -> NewLine:
    """Return the line to write for this line of output, in the place of the expected line ``former``.

    A document gets a placeholder for each value. A cram file gets the literal hash or date, unless ``former``
    shows that its author chose the placeholder.
    """
    output = failure.output

    def is_replaced(value: Replacement) -> bool:
        if failure.file.is_document:
            return True
        was_literal = value.rule.numbered and output.lines[index][value.start : value.end] in former
        return _has_placeholder(former, value) and not was_literal

    return NewLine(index, output.redacted(index, is_replaced))


def _is_misread(failure: Comparison, line: bytes, index: int) -> bool:
    """Whether, at this position, the line would be parsed as a continuation, an exit code or spacing."""
    is_last = index == failure.size - 1 and not failure.exit_line
    is_spacing = failure.file.is_document and not line.strip()
    return (index == 0 and line.startswith(b"> ")) or (is_last and (line in EXIT_LINES or is_spacing))


def _escaped_if_misread(failure: Comparison, new: NewLine) -> bytes:
    """Return the line, escaped if it would be parsed as a prompt, fence, pattern, exit code or prose."""
    line = new.text
    is_document = failure.file.is_document
    is_fence = failure.step.fence and line.lstrip().startswith(failure.step.fence)
    if is_fence or line.startswith((b"$ ", b"> ")):
        return b"\\x%02x" % line[0] + with_esc_ending(line[1:], "ascii")
    is_pattern = line.split(b" ")[-1] in (b"(re)", b"(glob)", b"(esc)") or (is_document and line == b"...")
    is_last = new.position == failure.size - 1 and not failure.exit_line
    is_prose = is_document and is_last and bool(last_comments(failure.output.lines[: failure.size]))
    if is_pattern or is_prose or is_prompt(line) or _is_misread(failure, line, new.position):
        return with_esc_ending(line, "ascii")
    return printable(line)
