"""Turns a program's output into the text that a person would read: no escape codes, and plain line ends.

Every command needs this file. The rest of the folder is loaded only for one that has a terminal.
"""

import codecs
import re
from typing import NamedTuple

from ..system import pipes

_ESCAPE = (
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # Colour and cursor movement
    r"|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)"  # Titles, links and other strings
    r"|(?![\[\]PX^_])[ -/]*[0-~])"  # Everything shorter
)
_UNFINISHED = r"(?:\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b]*\x1b?|[ -/]*))?\Z"


class View(NamedTuple):
    """What a terminal shows. Wrapped rows are joined, or the record couldn't find a secret to hide it."""

    text: str  # The scrollback and the screen.
    screen: str
    earlier_screen: str  # As it was before the program left the alternate screen, or was ended.
    marked_text: str  # ``text`` with its styles. See styles.py.
    marked_screen: str


def plain_text(text: str) -> str:
    """Return what a terminal was sent, without escape codes and with ``\\n`` for line ends."""
    # Without the look back, a long run of carriage returns is read again from each of them.
    return re.sub(r"\r(?<!\r\r)\r*\n", "\n", re.sub(_ESCAPE, "", text))


def plain_so_far(text: str) -> tuple[str, str]:
    """Return the plain text, and the escape code or line end whose second half is still to come."""
    match = re.compile(_UNFINISHED).search(text, max(len(text) - 2048, 0))
    assert match is not None  # It can match nothing at the end.
    plain = plain_text(text[: match.start()])
    settled = plain.rstrip("\r")
    return settled, plain[len(settled) :] + match[0]


# Line ends. On Windows, \r\n becomes \n, and elsewhere nothing changes. A \r by itself stays on every system,
# so that a progress bar gives the same text on all of them.


class OutputDecoder:
    """Turns output into text piece by piece. Half a character, or half a line end, waits for the rest."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._held_back = b""

    def decode(self, data: bytes | bytearray, final: bool = False) -> str:
        if pipes.ENDS_LINES_WITH_CRLF:
            data = self._held_back + data
            self._held_back = b"\r" if data.endswith(b"\r") and not final else b""
            data = pipes.unified(data.removesuffix(self._held_back))
        return self._decoder.decode(data, final)
