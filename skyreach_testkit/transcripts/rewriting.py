"""Rewrites the output that didn't match, and nothing else. A failure's diff shows the same rewrite."""

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..text.diff import shared_start
from .comparison import EXIT_LINES, Comparison, Value, decoded, printable, with_esc_ending
from .outline import is_comment, is_prompt
from .transcript import Transcript, is_mark, last_comments

# Trying every pair of lines is quadratic, so in a long output a line is compared only with its neighbours.
_MOST_COMPARISONS = 200_000
_NEIGHBOURS = 10


class _Pair(NamedTuple):
    """The index of an expected line, and that of the line of output that it matches."""

    expected: int
    printed: int


class _Chain(NamedTuple):
    """A linked list of pairs whose indexes rise on both sides."""

    last: _Pair
    earlier: "_Chain | None"


@dataclass(frozen=True)
class KeptLine:
    """An expected line that an update leaves as it is, by its index."""

    at: int


@dataclass(frozen=True)
class NewLine:
    """A line of output that an update writes."""

    index: int  # In the output.
    text: bytes  # Redacted, and not yet escaped.
    placeholders: set[str]


class Rewrite:
    """The new expected output of one step that failed: which lines stay, which go and which are added."""

    def __init__(self, failure: Comparison) -> None:
        self.failure = failure
        self.lines = list(_rewritten_lines(failure))
        self.new = [line for line in self.lines if isinstance(line, NewLine)]
        kept = {line.at for line in self.lines if isinstance(line, KeptLine)}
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
            if isinstance(line, KeptLine):
                new.append(old[failure.top + line.at])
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


def _rewritten_lines(failure: Comparison) -> Iterator[KeptLine | NewLine]:
    """Yield the step's new expected lines: those that still match, with the new output between them."""
    wildcards = set(failure.wildcards)
    end = _Pair(len(failure.expected), failure.size)
    last = _Pair(-1, -1)
    for pair in [*_matching_pairs(failure), end]:
        gap = range(last.expected + 1, pair.expected)
        printed = range(last.printed + 1, pair.printed)
        if wildcards.isdisjoint(gap):
            former = _former_lines(failure, gap, printed)
            yield from (_new_line(failure, index, former.get(index, b"")) for index in printed)
        else:
            yield from _beside_wildcards(failure, gap, printed, wildcards)
        if pair != end:
            line = failure.expected[pair.expected]
            # Where it now stands, a line that matched might read as something else.
            is_misread = _is_misread(failure, line, pair.printed)
            yield _new_line(failure, pair.printed, line) if is_misread else KeptLine(pair.expected)
        last = pair


def _search_distance(lines: int) -> int:
    """Return how many lines away to look for a match, when one is needed for each of ``lines`` lines."""
    return max(_MOST_COMPARISONS // max(lines, 1), _NEIGHBOURS)


def _matching_pairs(failure: Comparison) -> list[_Pair]:
    """Pair as many expected lines as possible with the lines of output that they match, in order."""
    pairs = []
    link = _longest_chain(failure)
    following = failure.size
    while link is not None:
        at, index = link.last
        if failure.wildcards and at > failure.wildcards[0]:
            # Of two equal lines take the later, and leave the earlier to the wildcard.
            index = next(later for later in reversed(range(index, following)) if failure.matches(at, later))
        pairs.append(_Pair(at, index))
        following = index
        link = link.earlier
    return pairs[::-1]


def _longest_chain(failure: Comparison) -> _Chain | None:
    """Find a longest common subsequence of the expected lines and the output, or None if no line matches."""
    count = len(failure.expected)
    wildcards = set(failure.wildcards)
    distance = _search_distance(failure.size)
    # For each length from 1 on, the chain of that length that ends at the lowest expected line.
    best: list[_Chain] = []
    ends: list[int] = []  # Those lines.
    for index in range(failure.size):
        # Where the line would be after the last match, after no change, and counted from the end.
        near: set[int] = set()
        for place in (ends[-1] if ends else 0, index, index + count - failure.size):
            near.update(range(max(place - distance, 0), min(place + distance, count)))
        for at in sorted(near - wildcards, reverse=True):
            shorter = bisect.bisect_left(ends, at)
            is_known = shorter < len(ends) and ends[shorter] == at
            if is_known or not failure.matches(at, index):
                continue
            chain = _Chain(_Pair(at, index), best[shorter - 1] if shorter else None)
            if shorter == len(ends):
                best.append(chain)
                ends.append(at)
            else:
                best[shorter] = chain
                ends[shorter] = at
    return best[-1] if best else None


def _beside_wildcards(
    failure: Comparison, gap: range, printed: range, wildcards: set[int]
) -> Iterator[KeptLine | NewLine]:
    """Rewrite a run of unmatched expected lines that includes ``...``.

    Each ``...`` stays, and each wrong line is replaced by one line of output. To drop the wrong line and let
    ``...`` cover its place would weaken the test.
    """
    within = [at for at in gap if at in wildcards]
    position = printed.start
    for at in gap:
        if at in wildcards:
            yield KeptLine(at)
        elif position < printed.stop:
            if at > within[-1]:
                position = max(position, printed.stop - (gap.stop - at))
            elif at > within[0]:
                near = range(position, min(printed.stop, position + _search_distance(len(failure.expected))))
                position = _most_alike(failure, failure.expected[at], near)
            yield _new_line(failure, position, failure.expected[at])
            position += 1


def _most_alike(failure: Comparison, old: bytes, candidates: Sequence[int]) -> int:
    """Return the index of the candidate that shares the longest prefix with ``old``. The first wins a tie."""

    def likeness(index: int) -> int:
        return max(shared_start(old, line) for line in failure.output.spellings(index))

    return max(candidates, key=likeness)


def _former_lines(failure: Comparison, gap: range, printed: range) -> dict[int, bytes]:
    """Map the index of each new line that has a value to the old line that had a placeholder for it."""
    former: dict[int, bytes] = {}
    values = failure.output.values
    for offset, at in enumerate(gap if values else ()):
        old = failure.expected[at]
        place = printed.start + offset
        near = range(max(place - _NEIGHBOURS, printed.start), min(place + _NEIGHBOURS + 1, printed.stop))
        candidates = [
            index
            for index in sorted(near, key=lambda index: abs(index - place))
            if index not in former and any(_has_placeholder(old, value) for value in values.get(index, ()))
        ]
        if candidates:
            former[_most_alike(failure, old, candidates)] = old
    return former


def _has_placeholder(line: bytes, value: Value) -> bool:
    """Whether the line has the value's placeholder, with any number: a new value further up changes that."""
    rule = value.replacement.rule
    if not rule.numbered:
        return value.name in line
    stem = str(rule.placeholder).removesuffix("]")
    return re.search(re.escape(stem) + r"(?:_\d+)?\]", decoded(line)) is not None


def _new_line(failure: Comparison, index: int, former: bytes) -> NewLine:
    """Return the line to write for this line of output, in the place of the expected line ``former``.

    A document gets a placeholder for each value. A cram file gets the literal hash or date, unless ``former``
    shows that its author chose the placeholder.
    """
    output = failure.output

    def is_replaced(value: Value) -> bool:
        if failure.file.is_document:
            return True
        was_literal = (
            value.replacement.rule.numbered and output.lines[index][value.start : value.end] in former
        )
        return _has_placeholder(former, value) and not was_literal

    chosen = {value.replacement.name for value in output.values.get(index, ()) if is_replaced(value)}
    return NewLine(index, output.redacted(index, is_replaced), chosen | output.placeholders.get(index, set()))


def _is_misread(failure: Comparison, line: bytes, index: int) -> bool:
    """Whether, at this position, the line would be parsed as a continuation, an exit code or spacing."""
    is_last = index == failure.size - 1 and not failure.exit_line
    is_spacing = failure.file.is_document and not line.strip()
    return (index == 0 and line.startswith(b"> ")) or (is_last and (line in EXIT_LINES or is_spacing))


def _escaped_if_misread(failure: Comparison, new: NewLine) -> bytes:
    """Return the line, escaped if it would be parsed as a prompt, fence, pattern, exit code or prose."""
    line = new.text
    is_document = failure.file.is_document
    is_fence = failure.step.is_fenced and line.lstrip().startswith((b"```", b"~~~"))
    if is_fence or line.startswith((b"$ ", b"> ")):
        return b"\\x%02x" % line[0] + with_esc_ending(line[1:], "ascii")
    is_pattern = line.split(b" ")[-1] in (b"(re)", b"(glob)", b"(esc)") or (is_document and line == b"...")
    is_last = new.index == failure.size - 1 and not failure.exit_line
    is_prose = is_document and is_last and bool(last_comments(failure.output.lines[: failure.size]))
    if is_pattern or is_prose or is_prompt(line) or _is_misread(failure, line, new.index):
        return with_esc_ending(line, "ascii")
    return printable(line)
