"""One command's output, with the redacted forms in which a transcript may write each line."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..snapshots.redact import Replacement

_LINE_BREAK = re.compile(r"[\r\n]")


class Value(NamedTuple):
    """A part of a line, such as a date, that a transcript may write either literally or as a placeholder.

    These are the matches of the class's ``redactions``. Paths and the test's own rules are always replaced.
    """

    start: int
    end: int
    name: bytes  # The placeholder with its number, such as [UUID_2].
    replacement: Replacement


class _Placed(NamedTuple):
    """A placeholder that has been put into the output, and its offset there."""

    start: int
    name: str


class StepOutput:
    """The output of one command. In ``lines``, only sandbox paths and the test's own rules are redacted."""

    def __init__(
        self, printed: bytes, replacements: Iterable[Replacement] = (), others: Sequence[bytes] = ()
    ) -> None:
        """``replacements`` have offsets in ``decoded(printed)``. ``others`` are more accepted forms."""
        # Both are keyed by the index of a line.
        self.values: dict[int, list[Value]] = {}  # What is still unredacted in it.
        self.placeholders: dict[int, set[str]] = {}  # The placeholders that it already has.
        data, values, placed = _partly_redacted(printed, replacements)
        self.lines = split_lines(data)
        lengths = map(len, data.splitlines(keepends=True)) if values or placed else []
        starts = [0, *itertools.accumulate(lengths)]
        for value in values:
            index = bisect.bisect(starts, value.start) - 1
            in_line = value._replace(start=value.start - starts[index], end=value.end - starts[index])
            self.values.setdefault(index, []).append(in_line)
        for start, name in placed:
            self.placeholders.setdefault(bisect.bisect(starts, start) - 1, set()).add(name)
        forms = [split_lines(form) for form in dict.fromkeys([printed, *others]) if form != data]
        # A redaction that spans lines leaves no way to tell which line is which.
        self._forms = [self.lines, *(form for form in forms if len(form) == len(self.lines))]

    def spellings(self, index: int) -> list[bytes]:
        """Return each form of this line that an expected line may match."""
        found = [form[index] for form in self._forms]
        if index in self.values:
            found.append(self.redacted(index, lambda value: True))
        return list(dict.fromkeys(found))

    def redacted(self, index: int, is_replaced: Callable[[Value], bool]) -> bytes:
        line = self.lines[index]
        pieces = []
        position = 0
        for value in filter(is_replaced, self.values.get(index, [])):
            pieces += [line[position : value.start], value.name]
            position = value.end
        return b"".join([*pieces, line[position:]])


def _partly_redacted(
    printed: bytes, replacements: Iterable[Replacement]
) -> tuple[bytes, list[Value], list[_Placed]]:
    """Return the output, the values that were left in it, and the placeholders that were put in it."""
    text = decoded(printed)
    data = bytearray()
    values = []
    placed = []
    position = 0
    for replacement in replacements:
        data += _encoded(text[position : replacement.start])
        position = replacement.end
        original = text[replacement.start : replacement.end]
        start = len(data)
        if replacement.rule.is_general and not _LINE_BREAK.search(original + replacement.name):
            data += _encoded(original)
            values.append(Value(start, len(data), _encoded(replacement.name), replacement))
        else:
            data += _encoded(replacement.name)
            placed.append(_Placed(start, replacement.name))
    return bytes(data) + _encoded(text[position:]), values, placed


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def split_lines(output: bytes) -> list[bytes]:
    # As in cram, a lone carriage return ends a line too.
    return [line[:-1] if line[-1:] == b"\n" else line + b" (no-eol)" for line in output.splitlines(True)]
