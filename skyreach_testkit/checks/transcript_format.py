"""Finds the commands of a transcript, and the output that is written below each."""

import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..files.reading import read_file
from ..text.display import one_line

_FENCE = re.compile(rb"((?:[ \t>]|[-+*] |\d+[.)] )*)(`{3,}(?!.*`)|~{3,})\s*(\S*)")
_MARGIN = rb"(\s*(?:[-+*] +|[\d#]+[.)] +)?)"
_DIRECTIVE = re.compile(_MARGIN + rb"(?i:\.\. +(?:code|code-block|sourcecode) ?::)\s*(\S*)")
# A comment, or a paragraph that announces a literal block. Other directives may hold a block that runs.
_QUOTING = re.compile(_MARGIN + rb"(?:\.\.(?: (?!.*::)|$)|(?!\s|\.\. ).*::\s*$)")
_SKIP = re.compile(rb"[\s>]*(?:<!--|\.\.)\s*skyreach: skip\b")

# A line's index in the file, the indent of its block, and the text after that.
_Block = list[tuple[int, bytes, bytes]]


@dataclass
class Step:
    """One command, and what is written below it."""

    start: int  # The index of its ``$`` line in the file.
    indent: bytes
    command: list[bytes]
    expected: list[bytes] = field(default_factory=list)
    blanks: int = 0  # Empty lines after ``expected``, which may be output or mere spacing.


class Transcript:
    """A file, as bytes, so that an update leaves the rest of it exactly as it was."""

    def __init__(self, path: str, indent: int, languages: list[str]) -> None:
        self._indent = b" " * indent
        self._languages = [language.lower().encode() for language in languages]
        self.path, suffix = path, os.path.splitext(path)[1].lower()
        finders = {".t": self._cram, ".md": self._markdown, ".markdown": self._markdown, ".rst": self._rest}
        if suffix not in finders:
            raise ValueError(f"{one_line(path)} is not a transcript: give a {', '.join(finders)} file")
        self.data = read_file(path)
        self.is_document = suffix != ".t"
        self.lines = lines_of(self.data)
        self.steps = [step for block in finders[suffix]() for step in self._steps(block)]
        if not self.steps:
            where = "in a console block that isn't skipped" if self.is_document else "after two spaces"
            raise ValueError(f"{one_line(path)} has no command: write '$ ' and one {where}, in UTF-8")

    def where(self, index: int) -> str:
        return f"{one_line(self.path)}:{index + 1}"

    def _steps(self, block: _Block) -> list[Step]:
        steps: list[Step] = []
        for index, indent, text in block:
            if text.startswith(b"$ "):
                steps.append(Step(index, indent, [text[2:]]))
            elif steps and text.startswith(b"> ") and not steps[-1].expected:
                steps[-1].command.append(text[2:])
            elif steps:
                steps[-1].expected.append(text)
            elif text.strip():
                cure = "indent no comment, and keep the two spaces of an empty line of output"
                if self.is_document:
                    cure = "begin the block with '$ ', or put the comment 'skyreach: skip' before it"
                raise ValueError(f"{self.where(index)}: this output follows no command: {cure}")
        for step in steps if self.is_document else []:
            while step.expected and not step.expected[-1].strip():
                step.expected.pop()
                step.blanks += 1
        return steps

    def _cram(self) -> Iterator[_Block]:
        groups = itertools.groupby(enumerate(self.lines), lambda pair: pair[1][: len(self._indent)])
        return (
            [(at, indent, line[len(indent) :]) for at, line in group]
            for indent, group in groups
            if indent == self._indent
        )

    def _markdown(self) -> Iterator[_Block]:
        lines = enumerate(self.lines)
        for start, line in lines:
            if line.lstrip().startswith(b"<!--"):
                if b"-->" not in line and not any(b"-->" in later for _, later in lines):
                    raise ValueError(f"{self.where(start)}: this comment is never closed: end it with -->")
            elif opening := _FENCE.match(line):
                indent = re.sub(rb"[^\t>]", b" ", opening[1])
                fence = re.compile(rb" {0,3}%b+([^`]*)" % opening[2])
                inside = (fence.fullmatch(_unindented(later, indent)) for _, later in lines)
                end, closing = next((pair for pair in enumerate(inside, start + 1) if pair[1]), (0, None))
                # A fence that names a language opens the next block, and an update would overwrite up to it.
                if closing is None or closing[1].strip():
                    raise ValueError(f"{self.where(start)}: this block is never closed: repeat its fence")
                if self._runs(start, opening[3]):
                    yield self._block(start + 1, end, indent)

    def _rest(self) -> Iterator[_Block]:
        lines, end = self.lines, 0
        for start, line in enumerate(lines):
            if start < end or not (opening := _DIRECTIVE.match(line) or _QUOTING.match(line)):
                continue
            first = end = start + 1
            column = len(opening[1].expandtabs())
            while end < len(lines) and not lines[end].expandtabs()[: column + 1].strip():
                end += 1
            if opening.re is _DIRECTIVE and self._runs(start, opening[2]):
                while first < end and lines[first].lstrip()[:2] not in (b"", b"$ "):
                    first += 1  # The directive's options
                top = next(filter(bytes.strip, lines[first:end]), b"")
                yield self._block(first, end, top.removesuffix(top.lstrip()))

    def _runs(self, start: int, language: bytes) -> bool:
        before = (self.lines[index] for index in reversed(range(start)))
        comment = next((line for line in before if line.strip(b" \t>")), b"")
        return language.lower() in self._languages and not _SKIP.match(comment)

    def _block(self, start: int, end: int, indent: bytes) -> _Block:
        return [(index, indent, _unindented(self.lines[index], indent)) for index in range(start, end)]


def lines_of(data: bytes) -> list[bytes]:
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n")


def _unindented(line: bytes, indent: bytes) -> bytes:
    return line[len(indent) :] if line.startswith(indent) else line.removeprefix(indent.rstrip()).lstrip()
