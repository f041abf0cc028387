"""Pseudo-terminals, and the text that a person would read on one."""

import errno
import os
import re
import struct
import sys
from collections.abc import Callable
from typing import NamedTuple

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # Colour and cursor movement
    r"|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)"  # Titles, links and other strings
    r"|(?![\[\]PX^_])[ -/]*[0-~])"  # Everything shorter
)
_UNFINISHED = re.compile(r"(?:\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b]*\x1b?|[ -/]*))?\Z")
_LONGEST_LINE = 4095 if sys.platform == "linux" else 1023  # The line's end takes one byte more.
_IUTF8 = 0x4000  # Makes Backspace erase a whole character. termios names it only from Python 3.13.


class View(NamedTuple):
    """What a terminal shows. Wrapped rows are joined, or the record couldn't find a secret to hide it."""

    text: str  # The scrollback and the screen.
    screen: str
    earlier_screen: str  # As it was before the program left the alternate screen, or was ended.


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
    return ours, theirs


def taking_terminal(then: Callable[[], None] | None) -> Callable[[], None]:
    """What a child does before exec, to lead a new session that has its stdout as controlling terminal."""
    import fcntl
    import termios

    def take() -> None:
        os.setsid()
        fcntl.ioctl(1, termios.TIOCSCTTY, 0)
        if then:
            then()

    return take


def line_length_after(terminal: int, length: int, typed: bytes) -> int:
    """How long the unfinished line will be once this is typed. Refuse what the kernel would cut short."""
    import termios

    try:
        input_flags, _, _, local_flags, *_ = termios.tcgetattr(terminal)
    except termios.error:  # On macOS, the program has exited.
        return 0
    if not local_flags & termios.ICANON:
        return 0
    # Ctrl-D hands a line over too, and Ctrl-C and Ctrl-U discard it.
    ends = (
        b"\n\x04\x15" + b"\r" * bool(input_flags & termios.ICRNL) + b"\x03" * bool(local_flags & termios.ISIG)
    )
    lengths = [len(line) for line in re.split(b"[%b]" % ends, typed)]
    lengths[0] += length
    if max(lengths) > _LONGEST_LINE:
        raise ValueError(
            f"can't type a line of {max(lengths):,} bytes: while a program reads whole lines, the terminal "
            f"drops all after {_LONGEST_LINE:,}. Pass the text as input= or in a file, or drop tty=True. "
            "If the program has a line editor, wait for its prompt first"
        )
    return lengths[-1]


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
