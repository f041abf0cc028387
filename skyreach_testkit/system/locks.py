"""File locks, which the kernel releases when their holder is killed."""

from __future__ import annotations

import contextlib
import os

try:
    import fcntl
except ImportError:
    fcntl = None  # type: ignore[assignment]


def take_lock(fd: int, *, shared: bool = False, wait: bool = False) -> bool | None:
    """Lock an open file. Return True; or False if someone else has it, or None where locks don't work."""
    if fcntl is None:
        return None
    operation = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    if not wait:
        operation |= fcntl.LOCK_NB
    try:
        fcntl.flock(fd, operation)
    except BlockingIOError:
        return False
    except OSError:
        return None
    return True


class Lock:
    """A file or folder that is held open and locked. ``held`` is what ``take_lock`` said."""

    def __init__(self, path: str, *, shared: bool = False, wait: bool = True) -> None:
        self.fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            self.held = take_lock(self.fd, shared=shared, wait=wait)
        except BaseException:
            os.close(self.fd)
            raise

    def is_only_holder(self) -> bool:
        """Try to turn a shared lock into an exclusive one. If that fails, the lock is lost."""
        return not self.held or bool(take_lock(self.fd))

    def release(self) -> None:
        if self.held:
            # Closing isn't enough while a forked child has a copy of the descriptor.
            with contextlib.suppress(OSError):
                fcntl.flock(self.fd, fcntl.LOCK_UN)
        os.close(self.fd)

    def __enter__(self) -> Lock:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
