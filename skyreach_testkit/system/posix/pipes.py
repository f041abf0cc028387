"""The pipes between the kit and a program. The kit never waits at its own end of one.

``output_pipe`` and ``input_pipe`` return a reading and a writing descriptor, as ``os.pipe`` does. Once the
kit's end has been through ``never_block``, it is used with ``read`` and ``wait_for_ready``, or an ``Outlet``.
"""

from __future__ import annotations

import collections
import errno
import os
import select
import sys
import time
from collections.abc import Collection

assert sys.platform != "win32"


ENDS_LINES_WITH_CRLF = False
input_pipe = output_pipe = os.pipe
read = os.read


def empty_input() -> int:
    """Return a stdin that is at its end, and isn't a terminal."""
    return os.open(os.devnull, os.O_RDWR)


def never_block(fd: int) -> None:
    os.set_blocking(fd, False)


# Waiting until descriptors can be read or written, with whatever call the system has for that.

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


def has_unread_input(terminal: int) -> bool:
    """Tell whether input waits at the program's end of a terminal. This reads none of it."""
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


def _can_poll() -> bool:
    # On macOS, neither poll() nor kqueue works on a terminal, and some builds of Python leave poll() out.
    return sys.platform != "darwin" and hasattr(select, "poll")


# Writing to a pipe or a terminal without ever waiting for its reader.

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
