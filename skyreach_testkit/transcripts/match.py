"""Decides whether a command printed what a transcript says, by cram's rules for a line."""

import fnmatch
import re
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ..text.ellipsis import EllipsisSearch
from .format import Step, Transcript
from .output import StepOutput

EXIT_LINES = frozenset(b"[%d]" % code for code in range(1, 256))
_ESCAPE = re.compile(rb"\\(?:x[0-9a-fA-F]{2}|[0-3]?[0-7]{1,2}|[abfnrtv\\'\"])")
_GLOB_LITERAL = re.compile(rb"\\([*?\\])|(\[)")
_SPARE_TRIES = 1_000_000


def with_esc_ending(line: bytes, encoding: str = "utf-8") -> bytes:
    """Return the line with backslash escapes and cram's ``(esc)`` ending."""
    text = line.decode(encoding, "surrogateescape").replace("\\", "\\\\")
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    # An undecodable byte has become a surrogate. An escaped backslash is passed over as a pair.
    return re.sub(r"(\\\\)|\\udc", lambda match: match[1] or "\\x", shown).encode() + b" (esc)"


def printable(line: bytes) -> bytes:
    return line if line.decode("utf-8", "surrogateescape").isprintable() else with_esc_ending(line)


class _Printed(NamedTuple):
    """One spelling of a line of output."""

    raw: bytes
    shown: bytes  # As an update would write it, which is what a pattern sees.


_LineCheck: TypeAlias = Callable[[_Printed], object]


def _printed(line: bytes) -> _Printed:
    return _Printed(line, printable(line))


def _check_for(expected: bytes) -> _LineCheck:
    """Return a function that applies an expected line's ``(esc)``, ``(glob)`` or ``(re)`` to output.

    The caller keeps the function, because ``re`` caches too few compiled patterns.
    """
    text, space, keyword = expected.rpartition(b" ")
    if space and keyword == b"(esc)":
        plain = _ESCAPE.sub(lambda match: match[0].decode("unicode_escape").encode("latin-1"), text)
        return lambda line: plain == line.raw or expected == line.shown
    if space and keyword == b"(glob)":
        glob = _GLOB_LITERAL.sub(rb"[\1\2]", text).decode("latin-1")
        fits = re.compile(fnmatch.translate(glob).encode("latin-1")).match
    elif space and keyword == b"(re)":
        fits = re.compile(text).fullmatch
    else:
        return lambda line: False
    if text.endswith((b"(esc)", b"\\(esc\\)")):
        # cram escapes each byte that isn't ASCII, and prysk only what can't be printed.
        return lambda line: (
            fits(line.shown) or (not line.raw.isascii() and fits(with_esc_ending(line.raw, "ascii")))
        )
    return lambda line: fits(line.shown)


class Comparison:
    """Compares one reading of a step with what its command printed. Any spelling of a line may match."""

    def __init__(self, file: Transcript, step: Step, output: StepOutput, code: int) -> None:
        self.file = file
        self.step = step
        self.output = output
        self.top = step.start + len(step.command)  # The index in the file of the first expected line.
        self._checks: dict[bytes, _LineCheck] = {}
        self._spellings: dict[int, list[_Printed]] = {}
        # The exit code is set apart, so that no output passes for it, and no wildcard hides it.
        self.exit_line = b"[%d]" % code if code else b""
        last = step.expected[-1] if step.expected else b""
        bracket = b"\\[" if last.endswith(b"(re)") else b"["
        self.has_code = False
        if code and last.startswith(bracket):
            self.has_code = self._fits(len(step.expected) - 1, _printed(self.exit_line))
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
        if index not in self._spellings:
            self._spellings[index] = list(map(_printed, self.output.spellings(index)))
        for line in self._spellings[index]:
            if self._fits(at, line):
                return True
        if len(self.output.values.get(index, ())) < 2:
            return False
        # The line may show some of its values as placeholders, and others as they are.
        named = expected.replace(b"\\", b"")
        return self._fits(at, _printed(self.output.redacted(index, lambda value: value.name in named)))

    def _fits(self, at: int, line: _Printed) -> bool:
        """Tell whether the expected line ``at`` matches this one spelling of a line of output."""
        expected = self.step.expected[at]
        if expected == line.raw:
            return True
        if expected not in self._checks:
            try:
                self._checks[expected] = _check_for(expected)
            except re.error as error:
                where = self.file.where(self.top + at)
                raise ValueError(f"{where}: correct this (re) line: {error}") from None
        return bool(self._checks[expected](line))

    def holds(self) -> bool:
        """Tell whether the exit code and the output are as the step says."""
        return self._is_right_code and any(map(self._holds_up_to, {self.size, len(self.output.lines)}))

    def _holds_up_to(self, size: int) -> bool:
        """Tell whether the expected lines match the first ``size`` lines of the output."""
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
        ).matches()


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
