"""Writing a file so that it can be run at once."""

from __future__ import annotations

import contextlib
import os
import time

from . import clocks as steady


def write_file(path: str, data: bytes, mode: int) -> None:
    """Create a file that doesn't exist yet. The umask applies to ``mode``."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        written = os.write(fd, data)
        while written < len(data):
            written += os.write(fd, memoryview(data)[written:])
        locked = bool(mode & 0o100) and _lock(fd)
    finally:
        os.close(fd)
    if locked:
        _wait_until_no_writer(path)


def _wait_until_no_writer(path: str) -> None:
    """A process that another thread is starting holds a copy of the descriptor until it execs.

    Until then, running the file fails with "text file busy". The lock lasts as long as any copy does.
    """
    with contextlib.suppress(OSError), open(path, "rb") as file:
        deadline = steady.now() + 1
        while not _lock(file.fileno()) and steady.now() < deadline:
            time.sleep(0.001)


def _lock(fd: int) -> bool:
    try:
        import fcntl

        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError):
        return False
    return True
