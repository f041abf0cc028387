"""The functions of ``system/files.py`` for POSIX."""

import os
import stat
import sys
from collections.abc import Callable
from typing import TypeVar

from . import locks

assert sys.platform != "win32"

_Result = TypeVar("_Result")

HAS_EXECUTABLE_BIT = True
HAS_SOCKET_FILES = True
BINARY = 0
NO_FOLLOW = os.O_NOFOLLOW
NO_WAITING = os.O_NONBLOCK


def read_at(fd: int, size: int, offset: int) -> bytes:
    return os.pread(fd, size, offset)


def write_at(fd: int, data: bytes, offset: int) -> int:
    return os.pwrite(fd, data, offset)


def patiently(action: Callable[[], _Result]) -> _Result:
    """Do something to a file that another process may have open. Here that is no obstacle."""
    return action()


def lock_until_closed(fd: int) -> bool:
    """Try to lock an open file for as long as any process has a copy of the descriptor."""
    return bool(locks.take_lock(fd))


def make_fifo(path: str) -> None:
    os.mkfifo(path)


def is_link(path: str) -> bool:
    return os.path.islink(path)


def is_link_entry(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink()


def is_folder_entry(entry: os.DirEntry[str]) -> bool:
    """Tell whether this is a real folder, and not a link to one."""
    return entry.is_dir(follow_symlinks=False)


def read_link(path: str) -> bytes:
    return os.fsencode(os.readlink(path))


def make_link(target: bytes, path: str) -> None:
    os.symlink(target, path)


def finish_link(path: str) -> None:
    """Complete a link once its target is there. Here nothing is left to do."""


def status_of(entry: os.DirEntry[str]) -> os.stat_result:
    """Return the status of the entry itself, and not of a link's target."""
    return entry.stat(follow_symlinks=False)


def permissions(status: os.stat_result) -> int:
    return stat.S_IMODE(status.st_mode)


def kept_mode(mode: int) -> int:
    """Return what ``permissions`` says of a file that was given this mode."""
    return mode


def set_mode(path: str, mode: int) -> None:
    os.chmod(path, mode)


def set_time(path: str, modified_ns: int) -> None:
    os.utime(path, ns=(modified_ns, modified_ns), follow_symlinks=False)


def is_own(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid()


def may_write(path: str) -> bool:
    return os.access(path, os.W_OK, effective_ids=True)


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


def unlimited(path: str) -> str:
    """Spell a folder's path so that the longest paths below it can be read."""
    return path


def remove_file(path: str) -> None:
    os.unlink(path)


def append(path: str, data: bytes) -> None:
    """Add to a file that other processes add to."""
    with open(path, "ab") as file:
        file.write(data)
