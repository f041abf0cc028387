"""Waiting until descriptors can be read or written, with whatever call the system has for that."""

import select
import sys
import time
from collections.abc import Collection

assert sys.platform != "win32"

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
