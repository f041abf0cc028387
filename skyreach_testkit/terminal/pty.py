"""The text that a person would read on a terminal."""

import enum
import re
from typing import NamedTuple

__unittest = __tracebackhide__ = True

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # Colour and cursor movement
    r"|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)"  # Titles, links and other strings
    r"|(?![\[\]PX^_])[ -/]*[0-~])"  # Everything shorter
)
_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b]*\x1b?|[ -/]*))?\Z")


class Echo(enum.Enum):
    """Who shows what is typed at a terminal."""

    BY_TERMINAL = enum.auto()
    BY_PROGRAM = enum.auto()  # If it likes. It is in raw mode, as a line editor is.
    NONE = enum.auto()  # As at a prompt for a password.


class View(NamedTuple):
    """What a terminal shows. Wrapped rows are joined, or the record couldn't find a secret to hide it."""

    text: str  # The scrollback and the screen.
    screen: str
    earlier_screen: str  # As it was before the program left the alternate screen, or was ended.
    marked_text: str  # ``text`` with its styles. See styles.py.


def plain_text(text: str) -> str:
    # Without the look back, a long run of carriage returns is read again from each of them.
    return re.sub(r"\r(?<!\r\r)\r*\n", "\n", _ESCAPE.sub("", text))


def plain_so_far(text: str) -> tuple[str, str]:
    """Return the plain text, and the escape code or line end whose second half is still to come."""
    match = _UNFINISHED.search(text, max(len(text) - 2048, 0))
    assert match is not None  # It can match nothing at the end.
    plain = plain_text(text[: match.start()])
    settled = plain.rstrip("\r")
    return settled, plain[len(settled) :] + match[0]
