"""Parses a transcript into commands and their expected output, and finds commands that wouldn't run.

The parser of the file's format only finds its blocks, as ``outline.py`` describes them. What is in a block
is read here, in the same way for every format.
"""

from __future__ import annotations

import itertools
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..files.tree import read_file
from ..text.display import first_few, indented, one_line, shortened
from .outline import (
    INDENTED,
    LOOKS_LIKE_COMMAND,
    Block,
    Malformed,
    Outline,
    cram_outline,
    first_text,
    holds_command,
    indent_of,
    is_comment,
    is_prompt,
    unindented,
)

_MARKS = {
    ".t": "skyreach: skip",
    ".md": "<!-- skyreach: skip -->",
    ".markdown": "<!-- skyreach: skip -->",
    ".rst": ".. skyreach: skip",
}
_MARK_OF_ANY_FORMAT = re.compile(rb"[\s>]*(?:<!--|\.\.)\s*skyreach: skip\b")
_CONFLICT_MARKER = re.compile(rb"(?:<{7}|>{7}) \S")
# The names that highlighters have for commands with their output. Any other block may well hold no prompt.
_SESSION_LANGUAGES = ("console", "shell-session", "shellsession", "sh-session")
_MOST_PARAGRAPHS_OF_PROSE = 20  # Each is one more way to read the step before them.


@dataclass
class Step:
    """One command of a transcript, and the expected output that is written below it."""

    start: int  # The index of its ``$`` line in the file.
    indent: bytes
    command: list[bytes]
    expected: list[bytes] = field(default_factory=list)
    blanks: int = 0  # Empty lines after ``expected``, which may be output or mere spacing.
    # Where in ``expected`` each paragraph of comments begins that may be about the next command.
    prose: list[int] = field(default_factory=list)
    fence: bytes = b""  # Of its block, which a line of output that starts the same would end.

    def readings(self) -> Iterator[Step]:
        """Yield each way to split the trailing comments between expected output and prose.

        The first takes all of them as prose, and the last takes all of them as output.
        """
        for start in self.prose:
            expected = _without_last_blanks(self.expected[:start])
            yield replace(self, expected=expected, blanks=start - len(expected), prose=[])
        yield self


class Transcript:
    """A parsed transcript file. It is held as bytes, so that an update leaves the rest exactly as it was."""

    def __init__(self, path: str, indent: int, languages: Sequence[str]) -> None:
        self.path = path
        self._suffix = os.path.splitext(path)[1].lower()
        if self._suffix not in _MARKS:
            raise ValueError(f"{one_line(path)} is not a transcript: give a {', '.join(_MARKS)} file")
        self.is_document = self._suffix != ".t"
        self._indent = indent
        self._languages = [language.lower() for language in languages]
        self.data = read_file(path)
        self.lines = lines_of(self.data)
        self.steps: list[Step] = []
        try:
            self.doubt = self._read()
        except Malformed as problem:
            raise ValueError(f"{self.where(problem.index)}: {problem}") from None
        if not self.steps:
            raise ValueError(self._lack_of_commands())

    def where(self, index: int) -> str:
        return f"{one_line(self.path)}:{index + 1}"

    def _read(self) -> Malformed | None:
        """Fill ``steps``. Raise a certain mistake, and return one that is only probable, for a warning.

        No parser here knows every form of its format. So each line that looks like a command must either run
        or be skipped by a mark, and each mark must skip something.
        """
        outline = self._outline()
        self._refuse_conflict(outline)
        skipped = {index for span in outline.skipped.values() for index in span}
        accounted = set(skipped)
        code = {index for block in outline.blocks if block.language is not None for index in block.body}
        without_commands = []
        for block in outline.blocks:
            if self.is_document and (mark := self._mark_before(block)) is not None:
                # One that ends a block of code may only be an example, so its block is reported as left out.
                if mark not in code:
                    accounted.update(block.body)
            elif self._is_chosen(block) and block.start not in skipped:
                if steps := self._steps(block):
                    self.steps += steps
                    accounted.update(range(steps[0].start, block.body.stop))
                elif block.language in _SESSION_LANGUAGES and not holds_command(self.lines, block.body):
                    without_commands.append(block.start)
        left_out = [index for index in self._apparent_commands(outline) if index not in accounted]
        starts = {block.start for block in outline.blocks}
        idle_marks = [
            mark
            for mark, span in (*outline.skipped.items(), (outline.waiting_mark, range(0)))
            if mark is not None and starts.isdisjoint(span) and not holds_command(self.lines, span)
        ]
        sessions = {index for block in outline.blocks if block.is_indented_session for index in block.body}
        return self._doubt(left_out, without_commands, idle_marks, not sessions.isdisjoint(left_out))

    def _apparent_commands(self, outline: Outline) -> Iterable[int]:
        """Return the index of each line that looks like a command, and neither like prose nor a price."""
        if self.is_document:
            return _commands_in_document(self.lines, outline.blocks)
        # Cram has no markup that would tell prose from a command whose indent was forgotten.
        return [
            at
            for at, line in enumerate(self.lines)
            if LOOKS_LIKE_COMMAND.match(line) and not _PRICE.match(line)
        ]

    def _is_chosen(self, block: Block) -> bool:
        if not self.is_document or block.language in self._languages:
            return True
        return block.is_indented_session and INDENTED in self._languages

    def _mark_before(self, block: Block) -> int | None:
        """Return the index of the skip mark that directly precedes this code block, or None.

        In that position a mark counts even inside another block, and in either format's spelling.
        """
        for index in reversed(range(block.start)):
            line = self.lines[index]
            if line.strip(b" \t>"):
                return index if block.language is not None and is_mark(line) else None
        return None

    def _outline(self) -> Outline:
        """Find the blocks. Each document's parser is imported only now, since its patterns take a while."""
        if self._suffix == ".t":
            return cram_outline(self.lines, b" " * self._indent)
        if self._suffix == ".rst":
            from .rst import rst_outline

            return rst_outline(self.lines)
        from .markdown import markdown_outline

        return markdown_outline(self.lines, runs_indented=INDENTED in self._languages)

    def _refuse_conflict(self, outline: Outline) -> None:
        markers = [index for index, line in enumerate(self.lines) if _CONFLICT_MARKER.match(line)]
        inside = {index for block in outline.blocks for index in block.body} if markers else set()
        for index in markers:
            if index not in inside:
                raise Malformed(index, "this is a merge conflict marker: resolve the conflict")

    def _steps(self, block: Block) -> list[Step]:
        """Split a block into its commands, each with its continuation lines and expected output."""
        indent = self._indent_of_commands(block)
        if indent is None:
            return []
        steps: list[Step] = []
        texts = self._texts(block, indent)
        in_here_document: set[int] | None = None  # Of the last step's lines, once one is a bare ">".
        for index, text in enumerate(texts, block.body.start):
            step = steps[-1] if steps else None
            if step is not None and not step.expected and text == b">":
                if in_here_document is None:
                    rest = _continuation(texts, index - block.body.start)
                    in_here_document = _here_document_lines([*step.command, *rest])
                if len(step.command) in in_here_document:
                    text = b"> "  # Editors strip the space.
            if text.startswith(b"$ "):
                steps.append(Step(index, indent, [text[2:]], fence=block.fence))
                in_here_document = None
            elif step is None:
                if text.strip() and not (self.is_document and is_comment(text)):
                    raise Malformed(index, f"this output follows no command: {self._cure_for_stray(text)}")
            elif not step.expected and text.startswith(b"> "):
                step.command.append(text[2:])
            elif not step.expected and self.is_document and _ends_in_backslash(step.command[-1]):
                step.command.append(text)
            else:
                step.expected.append(text)
        if self.is_document:
            for step in steps:
                written = _without_last_blanks(step.expected)
                step.blanks = len(step.expected) - len(written)
                step.expected = written
            for step in steps[:-1]:
                step.prose = last_comments(step.expected)[:_MOST_PARAGRAPHS_OF_PROSE]
        return steps

    def _texts(self, block: Block, indent: bytes) -> list[bytes]:
        """Return the block's lines without this indent."""
        lines = self.lines[block.body.start : block.body.stop]
        if block.is_indented_session and block.start in block.body:
            lines[0] = block.indent + lines[0][len(block.indent) :]  # It may have a list item's marker.
        return [unindented(line, indent) for line in lines]

    def _indent_of_commands(self, block: Block) -> bytes | None:
        """Return what precedes ``$`` in this block, or None if it is a document's block with no command.

        That can be more than the block's own indent, since a document may indent a block's whole content.
        """
        if not self.is_document:
            return block.indent
        texts = self._texts(block, block.indent)
        first = first_text(texts)
        if first.lstrip().startswith(b"$ "):
            return block.indent + indent_of(first)
        return block.indent if any(text.startswith(b"$ ") for text in texts) else None

    def _cure_for_stray(self, text: bytes) -> str:
        """Return the advice for a line of output that comes before its block's first command."""
        if self.is_document:
            cure = "write '$ ' alone as its prompt" if is_prompt(text) else "begin the block with '$ '"
            return f"{cure}, or put '{_MARKS[self._suffix]}' before the block"
        if text.lstrip(b" ").startswith(b"$ "):
            found = self._indent + len(indent_of(text))
            return (
                f"indent commands by {self._indent} spaces, or set transcript_indent (or indent=) to {found}"
            )
        return f"indent no comment, and keep the {self._indent} spaces of an empty line of output"

    def _lack_of_commands(self) -> str:
        place = f"after {self._indent} spaces"
        if self.is_document:
            names = " or ".join(language or "unlabelled" for language in self._languages)
            article = "an" if names.startswith((INDENTED, "unlabelled")) else "a"
            place = f"in {article} {one_line(names)} block that isn't skipped"
        message = f"{one_line(self.path)} has no command: write '$ ' and one {place}, in UTF-8"
        if b"\r" in self.lines[0]:
            message += ", with LF or CRLF at the ends of lines"
        return f"{message}\n{self.doubt}" if self.doubt else message

    def _doubt(
        self, left_out: list[int], without_commands: list[int], idle_marks: list[int], has_indented: bool
    ) -> Malformed | None:
        """Word the warning. With ``has_indented``, the ``INDENTED`` language would run a left-out line."""
        parts = []
        if left_out:
            cure = f"indent it by {self._indent} spaces, or set transcript_indent (or indent=)"
            if has_indented and INDENTED not in self._languages:
                cure = (
                    f"add {INDENTED!a} to the transcript_languages (or languages=) if its block is indented, "
                    f"as in {[*self._languages, INDENTED]!a}"
                )
            elif self.is_document:
                cure = (
                    "start it with '$ ' in a block of one of the transcript_languages (or languages=), "
                    f"which are {self._languages!a}"
                )
            parts.append(
                f"these lines look like commands, but don't run:\n{self._listed(left_out)}\n"
                f"To run one, {cure}. To leave it out, put '{_MARKS[self._suffix]}' before its block."
            )
        if without_commands:
            parts.append(
                f"these blocks have no '$ ' command, so nothing in them is checked:\n"
                f"{self._listed(without_commands)}\n"
                "To run one, write '$ ' alone as each prompt. To leave it out, give it another language, "
                f"such as text, or put '{_MARKS[self._suffix]}' before it."
            )
        if idle_marks:
            cure = "put each just before its block" if self.is_document else "unindent the commands instead"
            parts.append(f"these marks skip nothing, so {cure}:\n{self._listed(idle_marks)}")
        return Malformed(min(left_out + without_commands + idle_marks), "\n".join(parts)) if parts else None

    def _listed(self, indexes: list[int]) -> str:
        texts = {index: self.lines[index].strip().decode("utf-8", "replace") for index in indexes}
        return indented(
            first_few([f"{self.where(index)}: {one_line(shortened(texts[index], 80))}" for index in indexes])
        )


def lines_of(data: bytes) -> list[bytes]:
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n")


def _continuation(texts: Sequence[bytes], start: int) -> list[bytes]:
    """Return what follows the ``>`` of each line from ``start`` on, for as long as they have one."""
    rest = (texts[index] for index in range(start, len(texts)))
    return [text[2:] for text in itertools.takewhile(lambda text: text[:2] in (b">", b"> "), rest)]


def is_mark(line: bytes) -> bool:
    return _MARK_OF_ANY_FORMAT.match(line) is not None


def last_comments(lines: Sequence[bytes]) -> list[int]:
    """Return the index of each paragraph of comments at the end of the lines, if a blank line precedes it."""
    starts = []
    for index in reversed(range(1, len(lines))):
        if is_comment(lines[index]):
            if not lines[index - 1].strip():
                starts.append(index)
        elif lines[index].strip():
            break
    return starts[::-1]


def _without_last_blanks(lines: list[bytes]) -> list[bytes]:
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    return lines[:end]


# Telling a command that doesn't run from a $ that happens to begin a line of prose.

_MARGIN = re.compile(rb"(?:[ \t>]|[-+*] |(?:\d+|[A-Za-z#])[.)] )*")  # Indents, quote marks and list markers.
_QUOTE_MARKS = re.compile(rb"(?: {0,3}> ?)*")
_PRICE = re.compile(rb"[^$]*\$(?:\s|\xc2\xa0)+\d[\d.,]*(?:\s|$)")


def _commands_in_document(lines: Sequence[bytes], blocks: Iterable[Block]) -> Iterator[int]:
    """Yield the index of each line that looks like a command, and isn't prose.

    That is one in a block, or one that is set off by an indent: its author meant a block, and missed the
    format's rule for one.
    """
    inside = {index for block in blocks for index in block.body}
    prose_column = None  # That of the line before, if it was prose.
    for index, line in enumerate(lines):
        text = _MARGIN.sub(b"", line, count=1)
        column = len(line.removesuffix(text).expandtabs())
        is_set_off = _QUOTE_MARKS.sub(b"", line, count=1)[:1].isspace() and column != prose_column
        if LOOKS_LIKE_COMMAND.match(line) and (index in inside or (is_set_off and not _PRICE.match(line))):
            prose_column = None
            yield index
        else:
            prose_column = column if text and index not in inside else None


# The little that the kit knows of shell syntax: enough to tell where a command ends.

QUOTED = re.compile(rb"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_COMMENT = re.compile(rb"(?:^|[\s;&|()])#")
_HERE_DOCUMENT = re.compile(rb"""(?<!<)<<-?[ \t]*\\?["']?(?P<word>[^\s;&|<>()"'\d][^\s;&|<>()"']*)""")


def _ends_in_backslash(line: bytes) -> bool:
    """Whether the shell would join the next line to this one."""
    backslashes = len(line) - len(line.rstrip(b"\\"))
    return backslashes % 2 == 1 and not _COMMENT.search(QUOTED.sub(b"''", line))


def _delimiters(line: bytes) -> Iterator[bytes]:
    """Yield the word that ends each here-document that this line opens."""
    for opening in _HERE_DOCUMENT.finditer(line):
        before = line[: opening.start()]
        # Quotes begin anew in a substitution, as in "$(cat <<EOF.
        parts = (before, before.rpartition(b"$(")[2])
        if any(part.count(b"'") % 2 == 0 and part.count(b'"') % 2 == 0 for part in parts):
            yield opening["word"]


def _here_document_lines(command: Sequence[bytes]) -> set[int]:
    """Return the index of each line of the command that is inside a here-document which ends."""
    last = {line.lstrip(b"\t"): index for index, line in enumerate(command)}
    inside = set()
    awaited: deque[bytes] = deque()
    for index, line in enumerate(command):
        if not awaited:
            # What never ends is probably no here-document, but a shift or a part of a comment.
            awaited.extend(word for word in _delimiters(line) if last.get(word, 0) > index)
        elif line.lstrip(b"\t") == awaited[0]:
            awaited.popleft()
        else:
            inside.add(index)
    return inside


def unfinished(command: Sequence[bytes]) -> str:
    """Explain why the shell would read on past this command, and how to fix it. Return "" if it wouldn't."""
    written = {line.lstrip(b"\t") for line in command}
    if any(word not in written for line in command for word in _delimiters(line)):
        return "its here-document never ends: start each of its lines with '> ', the last one too"
    if _ends_in_backslash(command[-1]):
        return "it ends in a backslash: start the line that continues it with '> '"
    return ""
