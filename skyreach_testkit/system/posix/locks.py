"""Locks on POSIX, which the kernel releases when their holder is killed."""

from __future__ import annotations

import contextlib
import os
import sys

assert sys.platform != "win32"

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
    """A file or folder that is held open and locked. ``held`` is what ``take_lock`` said.

    A forked child doesn't share it, so the lock ends with the process that took it.
    """

    def __init__(self, path: str, *, shared: bool = False, wait: bool = True) -> None:
        self.fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        self.held: bool | None = False
        _open_locks.add(self)
        try:
            self.held = take_lock(self.fd, shared=shared, wait=wait)
        except BaseException:
            self.release()
            raise

    def is_at(self, path: str) -> bool:
        """Tell whether what was locked is still at the path where it was locked."""
        try:
            return os.path.samestat(os.fstat(self.fd), os.lstat(path))
        except FileNotFoundError:
            return False

    def is_only_holder(self) -> bool:
        """Try to turn a shared lock into an exclusive one. If that fails, the lock is lost."""
        return not self.held or bool(take_lock(self.fd))

    def release(self) -> None:
        if self not in _open_locks:
            return
        _open_locks.remove(self)
        if self.held:
            # Closing isn't enough while a child that is about to exec has a copy of the descriptor.
            with contextlib.suppress(OSError):
                fcntl.flock(self.fd, fcntl.LOCK_UN)
        os.close(self.fd)

    def __enter__(self) -> Lock:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def locks_work(folder: str) -> bool:
    """Tell whether this folder's file system has locks."""
    with Lock(folder, shared=True, wait=False) as lock:
        return lock.held is not None


def _close_inherited() -> None:
    """Close a forked child's copies of the descriptors. The parent's locks stay."""
    while _open_locks:
        with contextlib.suppress(OSError):
            os.close(_open_locks.pop().fd)


_open_locks: set[Lock] = set()
os.register_at_fork(after_in_child=_close_inherited)
