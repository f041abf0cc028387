"""Opening, examining, changing and locking files, where the systems differ.

On Windows a junction counts as a link, and the only permission that a file has is whether it can be written.
"""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

assert sys.platform != "win32"

try:
    import fcntl
except ImportError:
    fcntl = None  # type: ignore[assignment]

_Result = TypeVar("_Result")

HAS_EXECUTABLE_BIT = True
HAS_SOCKET_FILES = True  # Whose paths have to be short.
# Flags for os.open. Each is 0 where the system lacks it.
BINARY = 0
NO_FOLLOW = os.O_NOFOLLOW
NO_WAITING = os.O_NONBLOCK
PATH_ONLY = getattr(os, "O_PATH", 0) | os.O_NOFOLLOW  # Only to name a path, or a link itself, to the kernel.

# Contents

make_fifo = os.mkfifo
remove_file = os.unlink


def patiently(action: Callable[[], _Result]) -> _Result:
    """Do something to a file that another process may have open. Here that is no obstacle."""
    return action()


# Links

is_link = os.path.islink
make_link = os.symlink


def is_link_entry(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink()


def is_folder_entry(entry: os.DirEntry[str]) -> bool:
    """Tell whether this is a real folder, and not a link to one."""
    return entry.is_dir(follow_symlinks=False)


def finish_link(path: str) -> None:
    """Complete a link once its target is there. Here nothing is left to do."""


# Status, modes and owners

set_mode = os.chmod


def permissions(status: os.stat_result) -> int:
    return stat.S_IMODE(status.st_mode)


def kept_mode(mode: int) -> int:
    """Return what ``permissions`` says of a file that was given this mode."""
    return mode


def set_time(path: str, modified_ns: int) -> None:
    os.utime(path, ns=(modified_ns, modified_ns), follow_symlinks=False)


def copy_owner_and_mode(old: os.stat_result, fd: int) -> bool:
    """Give a new file the owner, group and mode of an old one. Return False if it can't have that owner."""
    new = os.fstat(fd)
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        try:
            os.fchown(fd, old.st_uid, old.st_gid)
        except PermissionError:
            # An owner who isn't in the file's group can't hand that on, and may still update the file.
            if new.st_uid != old.st_uid:
                return False
    if new.st_mode != old.st_mode:
        os.fchmod(fd, stat.S_IMODE(old.st_mode))
    return True


# Names


def unlimited(path: str) -> str:
    """Spell a folder's path so that the longest paths below it can be read."""
    return path


def check_name(path: str) -> None:
    """Raise ``ValueError`` if a part of this path is no usable name. Here every name is."""


def check_distinct(paths: Iterable[str]) -> None:
    """Raise ``ValueError`` if this system takes two of these paths for the same."""


# Locks, which the kernel releases when their holder is killed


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


class Lock(contextlib.AbstractContextManager["Lock"]):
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

    def release(self) -> None:
        if self not in _open_locks:
            return
        _open_locks.remove(self)
        if self.held:
            # Closing isn't enough while a child that is about to exec has a copy of the descriptor.
            with contextlib.suppress(OSError):
                fcntl.flock(self.fd, fcntl.LOCK_UN)
        os.close(self.fd)

    def __exit__(self, *_: object) -> None:
        self.release()


def _close_inherited() -> None:
    """Close a forked child's copies of the descriptors. The parent's locks stay."""
    while _open_locks:
        with contextlib.suppress(OSError):
            os.close(_open_locks.pop().fd)


_open_locks: set[Lock] = set()
os.register_at_fork(after_in_child=_close_inherited)
