"""The pipes and terminals between the kit and a program. The kit never waits at its own end of one.

``output_pipe`` and ``input_pipe`` return a reading and a writing descriptor, as ``os.pipe`` does. Once the
kit's end has been through ``never_block``, it is used with ``read`` and ``wait_for_ready``, or an ``Outlet``.
"""

from __future__ import annotations

import collections
import errno
import os
import select
import struct
import sys
import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import socket

assert sys.platform != "win32"


# Pipes

ENDS_LINES_WITH_CRLF = False
unified = bytes  # Gives output with \n for this system's line end. Here that changes nothing.
input_pipe = output_pipe = os.pipe
read = os.read


def empty_input() -> int:
    """Return a stdin that is at its end, and isn't a terminal."""
    return os.open(os.devnull, os.O_RDWR)


def never_block(fd: int) -> None:
    os.set_blocking(fd, False)


def unix_socket() -> socket.socket:
    import socket  # Only now, since few tests have stubs.

    return socket.socket(socket.AF_UNIX)


# Waiting for descriptors

_SELECT_LIMIT = 1024  # select() takes only descriptors below this.
_PAUSE = 0.002


def wait_for_ready(readers: Collection[int], writers: Collection[int], timeout: float) -> list[int]:
    """Wait up to that many seconds for any of the descriptors, and return the readers that are worth a read.

    The descriptors must not block, since a reader may turn out to have nothing.
    """
    if _can_poll():
        poll = select.poll()
        for fd in readers:
            poll.register(fd, select.POLLIN)
        for fd in writers:
            poll.register(fd, select.POLLOUT)
        return [fd for fd, _ in poll.poll(timeout * 1000) if fd in readers]
    if max([*readers, *writers]) < _SELECT_LIMIT:
        return select.select(readers, writers, [], timeout)[0]
    # No call is left that can wait for these, so the caller has to try them all.
    time.sleep(min(timeout, _PAUSE))
    return list(readers)


def _can_poll() -> bool:
    # On macOS, neither poll() nor kqueue works on a terminal, and some builds of Python leave poll() out.
    return sys.platform != "darwin" and hasattr(select, "poll")


# Writing without waiting for the reader

_CHUNK = 1 << 16


class Outlet:
    """A non-blocking descriptor that a program reads, and what it has had no room for yet."""

    def __init__(self, fd: int | None) -> None:
        self.fd = fd
        self._unsent: collections.deque[memoryview] = collections.deque()
        self._closes_when_sent = False

    @property
    def is_backed_up(self) -> bool:
        return bool(self._unsent)

    def write(self, data: bytes) -> None:
        """Write what fits now. ``flush`` writes the rest."""
        if data and self.fd is not None:
            self._unsent.append(memoryview(data))
        self.flush()

    def flush(self) -> bool:
        """Write as much of what is waiting as fits, and return whether anything was written."""
        has_written = False
        try:
            while self._unsent and self.fd is not None:
                # The kit holds the reading end too until the program exits, so this can't raise SIGPIPE.
                count = os.write(self.fd, self._unsent[0][:_CHUNK])
                has_written = True
                if rest := self._unsent.popleft()[count:]:
                    self._unsent.appendleft(rest)
        except BlockingIOError:
            return has_written
        except OSError as error:
            if error.errno != errno.EIO:  # On macOS, a terminal whose program has exited.
                raise
            self.discard()
        if self._closes_when_sent:
            self.close()
        return has_written

    def discard(self) -> None:
        self._unsent.clear()

    def close_when_sent(self) -> None:
        self._closes_when_sent = True
        self.flush()

    def close(self) -> None:
        # Forget it first, or an interruption could have it closed again when it is another file.
        fd, self.fd = self.fd, None
        self.discard()
        if fd is not None:
            os.close(fd)


# Terminals. Each function imports termios itself, since commands on pipes must run without it.

LONGEST_LINE = 4095 if sys.platform == "linux" else 1023  # The line's end takes one byte more.
END_OF_INPUT_ECHO = b"^D\b\b" if sys.platform == "darwin" else b""  # What the system echoes for Ctrl-D.
_IUTF8 = 0x4000  # Makes Backspace erase a whole character. termios names it only from Python 3.13.


class Mode(NamedTuple):
    """What the terminal itself does with input, before the program reads it."""

    is_raw: bool = True  # The program gets each key at once, and not whole lines.
    is_cooked: bool = False  # Lines, line ends and the keys for signals are all as on a new terminal.
    echoes: bool = False
    reads_time_out: bool = False
    returns_end_lines: bool = False
    signal_keys: bytes = b""  # Usually Ctrl-C, Ctrl-\ and Ctrl-Z.
    signals_discard_input: bool = False
    resume_key: bytes = b""  # Usually Ctrl-Q, which undoes Ctrl-S.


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
    set_size(theirs, columns, rows)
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


def set_size(terminal: int, columns: int, rows: int) -> None:
    """Set a terminal's size. If that changes it, the system sends SIGWINCH to the program in front."""
    import fcntl
    import termios

    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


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
        input_flags, output_flags, _, local_flags, _, _, keys = termios.tcgetattr(terminal)
    except termios.error:  # The program has exited, and the terminal has hung up.
        return Mode()
    signal_keys = b""
    if local_flags & termios.ISIG:
        signal_keys = keys[termios.VINTR] + keys[termios.VQUIT] + keys[termios.VSUSP]
    return Mode(
        is_raw=not local_flags & termios.ICANON,
        is_cooked=all(
            (
                local_flags & termios.ICANON,
                local_flags & termios.ISIG,
                input_flags & termios.ICRNL,
                output_flags & termios.OPOST,
                output_flags & termios.ONLCR,
            )
        ),
        echoes=bool(local_flags & termios.ECHO),
        reads_time_out=keys[termios.VMIN] == 0,  # It is a number only in raw mode.
        returns_end_lines=bool(input_flags & termios.ICRNL),
        signal_keys=signal_keys.replace(b"\0", b""),  # That stands for no key.
        signals_discard_input=not local_flags & termios.NOFLSH,
        resume_key=keys[termios.VSTART] if input_flags & termios.IXON else b"",
    )


def has_unread_input(terminal: int) -> bool:
    """Tell whether something waits to be read at this end of a terminal. This reads none of it."""
    # On Linux, FIONREAD misses what the kernel has taken but not yet passed on. The others wait for that.
    if _can_poll():
        poll = select.poll()
        poll.register(terminal, select.POLLIN)
        return any(events & select.POLLIN for _, events in poll.poll(0))
    if terminal < _SELECT_LIMIT:
        return bool(select.select([terminal], [], [], 0)[0])
    import fcntl
    import termios

    try:
        return any(fcntl.ioctl(terminal, termios.FIONREAD, bytes(4)))
    except OSError:  # The terminal has hung up.
        return False


def discard_input(terminal: int) -> None:
    import termios

    termios.tcflush(terminal, termios.TCIFLUSH)


foreground_group = os.tcgetpgrp
