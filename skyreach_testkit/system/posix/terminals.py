"""A terminal's settings, as far as typing depends on them."""

from __future__ import annotations

import errno
import os
import struct
import sys
from collections.abc import Callable
from typing import NamedTuple

from . import pipes

assert sys.platform != "win32"

__unittest = __tracebackhide__ = True


class Mode(NamedTuple):
    """What the terminal itself does with input, before the program reads it."""

    is_raw: bool = True
    echoes: bool = False
    returns_end_lines: bool = False
    signal_keys: bytes = b""  # Usually Ctrl-C, Ctrl-\ and Ctrl-Z.
    signals_discard_input: bool = False
    resume_key: bytes = b""  # Usually Ctrl-Q, which undoes Ctrl-S.


# Pseudo-terminals. Each function imports termios itself, since commands on pipes must run without it.

has_unread_input = pipes.has_unread_input
LONGEST_LINE = 4095 if sys.platform == "linux" else 1023  # The line's end takes one byte more.
_IUTF8 = 0x4000  # Makes Backspace erase a whole character. termios names it only from Python 3.13.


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


def mode_of(terminal: int) -> Mode:
    import termios

    try:
        input_flags, _, _, local_flags, _, _, keys = termios.tcgetattr(terminal)
    except termios.error:  # The program has exited, and the terminal has hung up.
        return Mode()
    signal_keys = b""
    if local_flags & termios.ISIG:
        signal_keys = keys[termios.VINTR] + keys[termios.VQUIT] + keys[termios.VSUSP]
    return Mode(
        is_raw=not local_flags & termios.ICANON,
        echoes=bool(local_flags & termios.ECHO),
        returns_end_lines=bool(input_flags & termios.ICRNL),
        signal_keys=signal_keys.replace(b"\0", b""),  # That stands for no key.
        signals_discard_input=not local_flags & termios.NOFLSH,
        resume_key=keys[termios.VSTART] if input_flags & termios.IXON else b"",
    )


def discard_input(terminal: int) -> None:
    import termios

    termios.tcflush(terminal, termios.TCIFLUSH)


def foreground_group(terminal: int) -> int:
    return os.tcgetpgrp(terminal)
