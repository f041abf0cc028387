"""Pseudo-terminals, and the text that a person would read on one."""

import enum
import errno
import os
import re
import struct
from collections.abc import Callable
from typing import NamedTuple

__unittest = __tracebackhide__ = True

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # Colour and cursor movement
    r"|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)"  # Titles, links and other strings
    r"|(?![\[\]PX^_])[ -/]*[0-~])"  # Everything shorter
)
_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b]*\x1b?|[ -/]*))?\Z")
_IUTF8 = 0x4000  # Makes Backspace erase a whole character. termios names it only from Python 3.13.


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


def open_terminal(columns: int, rows: int) -> tuple[int, int]:
    """Return the kit's end and the program's end of a new terminal."""
    try:
        import fcntl
        import termios

        ours, theirs = os.openpty()
    except (ImportError, OSError) as error:
        if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
            raise
        raise RuntimeError(f"tty=True is unavailable on this system ({error}): do without it") from None
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    input_flags, *others = termios.tcgetattr(theirs)
    termios.tcsetattr(theirs, termios.TCSANOW, [input_flags | _IUTF8, *others])
    if theirs > 2:
        return ours, theirs
    # The test's process has closed a standard stream. In the child, that number will be one of its pipes.
    try:
        return ours, fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 3)
    except OSError:
        os.close(ours)
        raise
    finally:
        os.close(theirs)


def taking_terminal(terminal: int, then: Callable[[], None] | None) -> Callable[[], None]:
    """Return a ``preexec_fn`` that starts a session controlled by this terminal, and then calls ``then``."""
    import fcntl
    import termios

    def take() -> None:
        os.setsid()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        if then:
            then()

    return take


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
