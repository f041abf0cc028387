"""Recognises the echo of a line that the test typed, so that a wait doesn't take it for the answer."""

import collections
import re
from typing import NamedTuple

from ..terminal.pty import Echo, plain_so_far
from ..text.display import decode

_REMEMBERED_LINES = 20
_LONGEST_PROMPT = 1000
_FARTHEST_ECHO = 1 << 18  # Once so many bytes have followed a line, its echo is no longer sought.


class _Line(NamedTuple):
    """A line that was typed, and the state of the terminal when the typing began."""

    text: str
    position: int  # The number of bytes that the terminal had got.
    prompt: str  # What stood before the cursor.
    echo: Echo
    is_before_output: bool


class Echoes:
    """The last lines that were typed at one terminal. ``printed`` is always all of that terminal's output."""

    def __init__(self) -> None:
        self._lines: collections.deque[_Line] = collections.deque(maxlen=_REMEMBERED_LINES)
        self._unfinished: _Line | None = None

    def note_typing(self, typed: bytes, printed: bytes | bytearray, position: int, echo: Echo) -> None:
        """Remember what was typed when the output had that length."""
        before = _plain(printed[max(position - _LONGEST_PROMPT, 0) : position])
        fresh = _Line("", position, re.split("[\r\n]", before)[-1], echo, is_before_output=not before)
        line = self._unfinished or fresh
        *finished, rest = re.split("[\r\n]", decode(typed))
        for text in finished:
            if line.echo is not Echo.NONE:
                self._lines.append(line._replace(text=line.text + text))
            line = fresh
        self._unfinished = line._replace(text=(line.text + rest)[:_FARTHEST_ECHO]) if rest else None

    def line_around(self, matched: str, printed: bytes | bytearray, end: int, following: int) -> str | None:
        """Return the longer line in whose echo a match lies, if there is one.

        The search covered ``end`` bytes of the output, and ``following`` characters came after the match.
        """
        part = matched.rstrip()
        for line in list(self._lines):
            is_longer = part.strip() and part in line.text and part.strip() != line.text.strip()
            if not is_longer or not 0 < end - line.position <= _FARTHEST_ECHO:
                continue
            since = _plain(printed[line.position : end])
            start = len(since) - following - len(matched)
            if start < 0:
                continue
            if f"{line.text}\n" in since[:start]:
                self._lines.remove(line)  # Its echo is over, so this is the program's own output.
            elif self._is_echo(line, since[:start], since[start:], part):
                return line.text
        return None

    def _is_echo(self, line: _Line, before: str, after: str, part: str) -> bool:
        """Tell whether the place between ``before`` and ``after``, where ``part`` starts, is in the echo."""
        row = (line.prompt + before).rpartition("\n")[2]
        # The echo may have arrived only in part, and an editor may draw the line anew for each key.
        drawn = after.partition("\n")[0]
        if line.prompt:
            drawn = drawn.partition(line.prompt)[0] if line.prompt not in line.text else drawn
        prompts = {each.prompt for each in self._lines}
        for found in re.finditer(re.escape(part), line.text):
            head, tail = line.text[: found.start()], line.text[found.start() :]
            if row.endswith(head) and (tail.startswith(drawn.rstrip()) or drawn.startswith(tail)):
                # A program that draws its own echo puts it after a prompt. Elsewhere, it is an answer.
                lead = row.removesuffix(head)
                is_after_prompt = lead in prompts or lead.endswith(tuple(prompts - {""}))
                # A line that is typed ahead of the first prompt follows one that nobody has seen yet.
                is_typed_ahead = line.is_before_output and "\n" not in before
                if line.echo is Echo.BY_TERMINAL or is_after_prompt or is_typed_ahead:
                    return True
        return False


def _plain(data: bytes | bytearray) -> str:
    return plain_so_far(decode(bytes(data)))[0]
