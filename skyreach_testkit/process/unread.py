"""The text that ``expect`` searches."""

import codecs
import re

from ..terminal.pty import plain_so_far, plain_text
from .wiring import Wiring

_SHORT = 16384  # So many characters cost next to nothing to copy.
# Anchors, looks behind and changes of flags. Those of the second kind take a line's start for the text's.
_LOOKS_BACK = re.compile(r"(\\A|\(\?<|\(\?\w*-)|(\\[bB]|\^)|\\.|\[\^", re.DOTALL)


class Unread:
    """The text of one stream that no ``expect`` has consumed.

    A long backlog is searched where it lies, since a copy for each ``expect`` would take quadratic time.
    """

    def __init__(self, is_terminal: bool) -> None:
        self.is_terminal = is_terminal
        self._text = ""
        self._start = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._taken = 0
        self._has_all = False
        self._held_back = ""
        self._last_miss: object = None

    @property
    def text(self) -> str:
        return self._text[self._start :]

    def take(self, pattern: re.Pattern[str], stream: bytes | bytearray, final: bool) -> re.Match[str] | None:
        """Consume up to the end of the first match. ``final`` means that the stream won't grow."""
        attempt = (pattern, len(stream), final)
        if attempt == self._last_miss:
            return None
        # Adding new output copies the backlog, so that waits until the backlog has no match to give.
        match = self._search_backlog(pattern) if final == self._has_all else None
        if match is None:
            self._catch_up(stream, final)
            match = pattern.search(self._text)
        if match is None:
            self._last_miss = attempt
        else:
            self._last_miss = None
            self._start += match.end()
        return match

    def _catch_up(self, stream: bytes | bytearray, final: bool) -> None:
        data = stream[self._taken :]
        self._taken += len(data)
        self._has_all = final
        text = self._held_back + self._decoder.decode(data, final)
        if self.is_terminal and final:
            text = plain_text(text)
            self._held_back = ""
        elif self.is_terminal:
            text, self._held_back = plain_so_far(text)
        self._text = self.text + text
        self._start = 0

    def _search_backlog(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """The match that ``text`` would give, if it is well before the end and needs no copy to be found."""
        text = self._text
        start = self._start
        if len(text) - start < _SHORT or not start or _looks_back(pattern, text[start - 1]):
            return None
        found = pattern.search(text, start)
        if found is None or found.end() + _SHORT > len(text):
            return None
        # Its positions have to count from the start of the unread text, so it is found again in an excerpt.
        match = pattern.search(text[start : found.end() + _SHORT])
        spans = tuple((a - start, b - start) if a >= 0 else (a, b) for a, b in found.regs)
        return match if match and match.regs == spans else None


def _looks_back(pattern: re.Pattern[str], previous: str) -> bool:
    """Whether the pattern could tell the place after this character from the start of a text."""
    for always, anchor in _LOOKS_BACK.findall(pattern.pattern):
        if always or (anchor and previous != "\n"):
            return True
        if anchor == "^" and not pattern.flags & re.MULTILINE:
            return True
    return False


def unread_streams(wiring: Wiring) -> dict[str, Unread]:
    """One for each output that a program has, by its name in ``Output``."""
    unread = {"stdout": Unread(is_terminal=False)}
    if not wiring.stderr_is_merged:
        unread["stderr"] = Unread(is_terminal=False)
    if wiring.tty:
        unread[wiring.terminal_output] = Unread(is_terminal=True)
    return unread
