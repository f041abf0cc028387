"""Decides whether a command printed what a transcript says, by cram's rules for a line."""

import fnmatch
import re
from collections.abc import Sequence

from .transcript_format import Step, Transcript

EXIT_LINES = frozenset(b"[%d]" % code for code in range(1, 256))
_ESCAPE = re.compile(rb"\\(?:x[0-9a-fA-F]{2}|[0-3]?[0-7]{1,2}|[abfnrtv\\'\"])")
_GLOB_LITERAL = re.compile(rb"\\([*?\\])|(\[)")
_TRIES_FOR_EACH_LINE = 50


def escaped(line: bytes, encoding: str = "utf-8") -> bytes:
    text = line.decode(encoding, "surrogateescape").replace("\\", "\\\\")
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    # An undecodable byte has become a surrogate. An escaped backslash is passed over as a pair.
    return re.sub(r"(\\\\)|\\udc", lambda match: match[1] or "\\x", shown).encode() + b" (esc)"


def printable(line: bytes) -> bytes:
    return line if line.decode("utf-8", "surrogateescape").isprintable() else escaped(line)


def _line_matches(expected: bytes, line: bytes) -> bool:
    if expected == line:
        return True
    text, _, keyword = expected.rpartition(b" ") if b" (" in expected else (b"", b"", b"")
    if keyword == b"(esc)":
        plain = _ESCAPE.sub(lambda match: match[0].decode("unicode_escape").encode("latin-1"), text)
        return plain == line or expected == printable(line)
    if keyword == b"(glob)":
        return fnmatch.fnmatchcase(printable(line), _GLOB_LITERAL.sub(rb"[\1\2]", text))
    return keyword == b"(re)" and bool(re.fullmatch(text, printable(line)))


class Comparison:
    """One step against its run. A line may match in any spelling of the output; an update uses the first."""

    def __init__(self, file: Transcript, step: Step, spellings: Sequence[bytes], code: int) -> None:
        self.file, self.step, self.top = file, step, step.start + len(step.command)
        forms = [_lines(output) for output in dict.fromkeys(spellings)]
        # A redaction that spans lines leaves no way to tell which line is which.
        self.lines, self._forms = forms[0], [form for form in forms if len(form) == len(forms[0])]
        # The exit code is set apart, so that no output passes for it, and no wildcard hides it.
        last, self.exit_line = b"".join(step.expected[-1:]), b"[%d]" % code if code else b""
        is_bracketed = bool(code) and last.startswith(b"\\[" if last.endswith(b"(re)") else b"[")
        self.has_code = is_bracketed and self._fits(len(step.expected) - 1, self.exit_line)
        self._is_right_code = self.has_code if code else last not in EXIT_LINES
        self.expected = step.expected[:-1] if self.has_code or last in EXIT_LINES else step.expected
        self.wildcards = [at for at, line in enumerate(self.expected) if file.is_document and line == b"..."]
        empty = next((count for count, line in enumerate(reversed(self.lines)) if line), len(self.lines))
        # How many lines need to be written, since the step's blank lines may stand for the last ones.
        self.size = len(self.lines) - (empty if empty <= step.blanks and not code else 0)

    def matches(self, at: int, index: int) -> bool:
        return any(self._fits(at, form[index]) for form in self._forms)

    def _fits(self, at: int, line: bytes) -> bool:
        try:
            return _line_matches(self.step.expected[at], line)
        except re.error as error:
            raise ValueError(f"{self.file.where(self.top + at)}: correct this (re) line: {error}") from None

    def holds(self) -> bool:
        return self._is_right_code and any(map(self._holds_up_to, {self.size, len(self.lines)}))

    def _holds_up_to(self, size: int) -> bool:
        """Each run of lines between two ``...`` takes the first place that fits, which is never worse."""
        count, position = len(self.expected), 0
        tries = _TRIES_FOR_EACH_LINE * (size + count) + 1_000_000
        for after, end in zip([-1, *self.wildcards], [*self.wildcards, count], strict=True):
            run = range(after + 1, end)
            latest = size - len(run)
            earliest = max(position, latest) if end == count else position
            for place in range(earliest, (latest if after >= 0 else min(latest, 0)) + 1):
                miss = next((at for at in run if not self.matches(at, place + at - run.start)), None)
                if miss is None:
                    position = place + len(run)
                    break
                if (tries := tries - (miss - after)) < 0:
                    where = self.file.where(self.top + after)
                    raise ValueError(f"{where}: the lines after this ... nearly match too often: write fewer")
            else:
                return False
        return True


def _lines(output: bytes) -> list[bytes]:
    # As in cram, a lone carriage return ends a line too.
    return [line[:-1] if line[-1:] == b"\n" else line + b" (no-eol)" for line in output.splitlines(True)]
