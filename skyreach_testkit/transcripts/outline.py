"""The blocks that a transcript's file is divided into, and the parser of cram's format.

A *mark* is a ``skyreach: skip`` comment, which keeps the block after it from running.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

_MARGIN = rb"(?:[ \t>]|[-+*] |(?:\d+|[A-Za-z#]|[ivx]{2,})[.)] |\([^()\s]+\))*"  # With (venv).
_USER_AND_HOST = rb"(?:[\w.-]+@[\w.-]+(?::[^\s$]*)? ?|\[[\w.-]+@[^\]$]+\])?"  # me@host:~ or [me@host dir]
# Whatever a reader makes of the file, each line like this has to be accounted for.
# Text that was copied from a web page may have a no-break space after the prompt.
LOOKS_LIKE_COMMAND = re.compile(_MARGIN + _USER_AND_HOST + rb"\$(?:[ \t]|\xc2\xa0)")
# Among the languages, this stands for the blocks that have no fence or directive and start with a prompt.
INDENTED = "indented"
_KEYWORDS = (b" (re)", b" (glob)", b" (esc)", b" (no-eol)")
# The words of a comment that marks the next block.
SKIP_WORDS = re.compile(rb"\s*skyreach: ?skip\b", re.IGNORECASE)
_CRAM_MARK = re.compile(rb"(?:#+|<!--|\.\.)?" + SKIP_WORDS.pattern, re.IGNORECASE)


class Malformed(Exception):
    """A mistake in a transcript. ``index`` is its line, from 0, and the message says how to fix it."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


@dataclass(frozen=True)
class Block:
    """A run of lines that isn't prose: a code block, a literal block or a comment."""

    start: int  # The index of the line that opens it.
    body: range  # The indexes of its content.
    indent: bytes = b""  # What precedes the content on each of those lines.
    language: str | None = None  # In lower case. None for what never runs, such as a comment.
    is_indented_session: bool = False  # The ``INDENTED`` language chooses it.
    fence: bytes = b""  # In Markdown: the backticks or tildes that open it.


@dataclass
class Outline:
    """The blocks of one file, and the lines that its skip marks cover."""

    blocks: list[Block] = field(default_factory=list)
    skipped: dict[int, range] = field(default_factory=dict)  # The lines that each mark covers, by its own.
    waiting_mark: int | None = None  # The index of one whose block hasn't been found, or not yet.

    def take_mark(self, start: int) -> int | None:
        """Return the mark that waits for the block at ``start``. One within a skipped block doesn't count."""
        mark, self.waiting_mark = self.waiting_mark, None
        last_skipped = next(reversed(self.skipped.values()), range(0))
        return mark if start >= last_skipped.stop else None


def cram_outline(lines: Sequence[bytes], indent: bytes) -> Outline:
    """Find the blocks of a cram file: each run of indented lines.

    As in cram, every indented line counts, so a mark can only cover the unindented lines after it.
    """
    outline = Outline()
    for is_indented, group in itertools.groupby(range(len(lines)), lambda at: lines[at].startswith(indent)):
        indexes = list(group)
        span = range(indexes[0], indexes[-1] + 1)
        if is_indented:
            outline.blocks.append(Block(span.start, span, indent, language=""))
        else:
            outline.skipped.update(_marked_paragraphs(lines, span))
    return outline


def _marked_paragraphs(lines: Sequence[bytes], comment: range) -> Iterator[tuple[int, range]]:
    """Yield the index of each mark in these unindented lines, and the lines up to its paragraph's end."""
    index = comment.start
    while index < comment.stop:
        end = index + 1
        if _CRAM_MARK.match(lines[index]):
            while end < comment.stop and not lines[end].strip():
                end += 1
            while end < comment.stop and lines[end].strip():
                end += 1
            yield index, range(index, end)
        index = end


def holds_command(lines: Sequence[bytes], span: range) -> bool:
    return any(LOOKS_LIKE_COMMAND.match(lines[index]) for index in span)


def starts_with_prompt(texts: Iterable[bytes]) -> bool:
    """Whether the first of these lines that is neither empty nor a comment is a command."""
    return first_text(texts).lstrip().startswith(b"$ ")


def first_text(texts: Iterable[bytes]) -> bytes:
    """Return the first of these lines that is neither empty nor a comment, or nothing."""
    return next((text for text in texts if text.strip() and not is_comment(text)), b"")


def is_comment(line: bytes) -> bool:
    """Whether the line looks like a comment. One that ends in a keyword such as ``(re)`` is output."""
    return line.lstrip().startswith((b"#", b"//")) and not line.endswith(_KEYWORDS)


def is_prompt(line: bytes) -> bool:
    """Whether this line of output may have been meant as a command, like ``(venv) $ ls``."""
    return LOOKS_LIKE_COMMAND.match(line) is not None and not line.endswith(_KEYWORDS)


def indent_of(line: bytes) -> bytes:
    return line.removesuffix(line.lstrip())


def unindented(line: bytes, indent: bytes) -> bytes:
    """Remove ``indent`` from the line, or as much of it as an editor left on an empty line."""
    if line.startswith(indent):
        return line[len(indent) :]
    return line.removeprefix(indent.rstrip()).lstrip()
