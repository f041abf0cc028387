"""Decides whether a command printed what a transcript says, by cram's rules for a line.

A line of output has several spellings: as it was printed, and with placeholders for some or all of its
values. An expected line may match any of them.
"""

from __future__ import annotations

import bisect
import fnmatch
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence

from ..snapshots.redact import Replacement, spliced
from ..text.matching import EllipsisSearch
from ..text.parsing import decoded
from .transcript import Step, Transcript

EXIT_LINES = frozenset(b"[%d]" % code for code in range(1, 256))
_ESCAPE = re.compile(rb"\\(?:x[0-9a-fA-F]{2}|[0-3]?[0-7]{1,2}|[abfnrtv\\'\"])")
_GLOB_LITERAL = re.compile(rb"\\([*?\\])|(\[)")
_LINE_BREAK = re.compile(r"[\r\n]")
_SPARE_TRIES = 1_000_000


# One line: its escapes, and the keywords that may end it.


def with_esc_ending(line: bytes, encoding: str = "utf-8") -> bytes:
    """Return the line with backslash escapes and cram's ``(esc)`` ending."""
    text = line.decode(encoding, "surrogateescape").replace("\\", "\\\\")
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    # An undecodable byte has become a surrogate. An escaped backslash is passed over as a pair.
    return re.sub(r"(\\\\)|\\udc", lambda match: match[1] or "\\x", shown).encode() + b" (esc)"


def printable(line: bytes) -> bytes:
    return line if decoded(line).isprintable() else with_esc_ending(line)


def _check_for(expected: bytes) -> Callable[[bytes, bytes], object]:
    """Return a function that applies an expected line's ``(esc)``, ``(glob)`` or ``(re)`` to output.

    It takes a line both raw and as an update would show it, which is what a pattern sees. The caller keeps
    the function, because ``re`` caches too few compiled patterns.
    """
    text, space, keyword = expected.rpartition(b" ")
    if space and keyword == b"(esc)":
        plain = _ESCAPE.sub(lambda match: match[0].decode("unicode_escape").encode("latin-1"), text)
        return lambda raw, shown: plain == raw or expected == shown
    if space and keyword == b"(glob)":
        glob = _GLOB_LITERAL.sub(rb"[\1\2]", text).decode("latin-1")
        fits = re.compile(fnmatch.translate(glob).encode("latin-1")).match
    elif space and keyword == b"(re)":
        fits = re.compile(text).fullmatch
    else:
        return lambda raw, shown: False
    if text.endswith((b"(esc)", b"\\(esc\\)")):
        # cram escapes each byte that isn't ASCII, and prysk only what can't be printed.
        return lambda raw, shown: fits(shown) or (not raw.isascii() and fits(with_esc_ending(raw, "ascii")))
    return lambda raw, shown: fits(shown)


# One step: all of its lines, and its exit code.


class Comparison:
    """Compares one reading of a step with what its command printed. Any spelling of a line may match."""

    def __init__(self, file: Transcript, step: Step, output: StepOutput, code: int) -> None:
        self.file = file
        self.step = step
        self.output = output
        self.top = step.start + len(step.command)  # The index in the file of the first expected line.
        self._check_for = functools.cache(_check_for)
        self._spellings = functools.cache(output.spellings)
        self._printable = functools.cache(printable)
        # The exit code is set apart, so that no output passes for it, and no wildcard hides it.
        self.exit_line = b"[%d]" % code if code else b""
        last = step.expected[-1] if step.expected else b""
        bracket = b"\\[" if last.endswith(b"(re)") else b"["
        may_be_code = bool(code) and last.startswith(bracket)
        self.has_code = may_be_code and self._fits(len(step.expected) - 1, self.exit_line)
        self._is_right_code = self.has_code if code else last not in EXIT_LINES
        self.expected = step.expected[:-1] if self.has_code or last in EXIT_LINES else step.expected
        self.wildcards = [at for at, line in enumerate(self.expected) if file.is_document and line == b"..."]
        # How many lines need to be written, since the step's blank lines may stand for the last ones.
        self.size = len(output.lines)
        empty = next((count for count, line in enumerate(reversed(output.lines)) if line), self.size)
        if empty <= step.blanks and not code:
            self.size -= empty

    def matches(self, at: int, index: int) -> bool:
        """Whether the expected line ``at`` stands for the line ``index`` of the output."""
        expected = self.step.expected[at]
        if expected == self.output.lines[index]:
            return True
        if any(self._fits(at, line) for line in self._spellings(index)):
            return True
        if len(self.output.values.get(index, ())) < 2:
            return False
        # The line may show some of its values as placeholders, and others as they are.
        named = decoded(expected.replace(b"\\", b""))
        return self._fits(at, self.output.redacted(index, lambda value: value.name in named))

    def _fits(self, at: int, line: bytes) -> bool:
        """Tell whether the expected line ``at`` matches this one spelling of a line of output."""
        expected = self.step.expected[at]
        try:
            return expected == line or bool(self._check_for(expected)(line, self._printable(line)))
        except re.error as error:
            raise ValueError(f"{self.file.where(self.top + at)}: correct this (re) line: {error}") from None

    def holds(self) -> bool:
        """Tell whether the exit code and the output are as the step says."""
        sizes = {self.size, len(self.output.lines)}
        return self._is_right_code and any(self.search(size).matches() for size in sizes)

    def search(self, size: int) -> EllipsisSearch:
        """Return the search that matches the expected lines with the first ``size`` lines of the output."""
        return EllipsisSearch(
            pattern_size=len(self.expected),
            gaps=self.wildcards,
            size=size,
            fits=self.matches,
            spare_tries=_SPARE_TRIES,
            too_costly=lambda start: ValueError(
                f"{self.file.where(self.top + start - 1)}: "
                "the lines after this ... nearly match too often: write fewer"
            ),
        )


def difference(file: Transcript, step: Step, output: StepOutput, code: int) -> Comparison | None:
    """Return None if some reading of the step holds, and otherwise the one that an update should mend."""
    failures = []
    for reading in step.readings():
        comparison = Comparison(file, reading, output, code)
        if comparison.holds():
            return None
        failures.append(comparison)
    # Comments are output if the output still ends in one of them.
    printed = [index for index, line in enumerate(output.lines) if line.strip()]
    for failure in failures[1:]:
        if printed and failure.matches(len(failure.expected) - 1, printed[-1]):
            return failure
    return failures[0]


# The spellings of the output.


class StepOutput:
    """The output of one command. In ``lines``, only sandbox paths and the test's own rules are redacted.

    A match of the class's ``redactions``, such as a date, is a *value*. A transcript may write it either
    literally or as its placeholder.
    """

    def __init__(
        self, printed: bytes, replacements: Iterable[Replacement] = (), others: Sequence[bytes] = ()
    ) -> None:
        """``replacements`` have offsets in ``decoded(printed)``. ``others`` are more accepted forms."""
        self.values: dict[int, list[Replacement]] = {}  # By the index of a line, with offsets in its bytes.
        data, values = _partly_redacted(printed, replacements)
        self.lines = split_lines(data)
        lengths = map(len, data.splitlines(keepends=True)) if values else []
        starts = [0, *itertools.accumulate(lengths)]
        for value in values:
            index = bisect.bisect(starts, value.start) - 1
            in_line = value._replace(start=value.start - starts[index], end=value.end - starts[index])
            self.values.setdefault(index, []).append(in_line)
        forms = [split_lines(form) for form in dict.fromkeys([printed, *others]) if form != data]
        # A redaction that spans lines leaves no way to tell which line is which.
        self._forms = [self.lines, *(form for form in forms if len(form) == len(self.lines))]

    def spellings(self, index: int) -> list[bytes]:
        """Return each form of this line that an expected line may match."""
        found = [form[index] for form in self._forms]
        if index in self.values:
            found.append(self.redacted(index, lambda value: True))
        return list(dict.fromkeys(found))

    def redacted(self, index: int, is_replaced: Callable[[Replacement], bool]) -> bytes:
        values = filter(is_replaced, self.values.get(index, []))
        return spliced(
            self.lines[index], ((value.start, value.end, _encoded(value.name)) for value in values)
        )


def _partly_redacted(printed: bytes, replacements: Iterable[Replacement]) -> tuple[bytes, list[Replacement]]:
    """Return the output with all but its values redacted, and those values with offsets in that result."""
    text = decoded(printed)
    data = bytearray()
    values = []
    position = 0
    for replacement in replacements:
        data += _encoded(text[position : replacement.start])
        position = replacement.end
        original = text[replacement.start : replacement.end]
        start = len(data)
        if replacement.rule.is_general and not _LINE_BREAK.search(original + replacement.name):
            data += _encoded(original)
            values.append(replacement._replace(start=start, end=len(data)))
        else:
            data += _encoded(replacement.name)
    return bytes(data) + _encoded(text[position:]), values


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def split_lines(output: bytes) -> list[bytes]:
    # As in cram, a lone carriage return ends a line too.
    return [line[:-1] if line[-1:] == b"\n" else line + b" (no-eol)" for line in output.splitlines(True)]
