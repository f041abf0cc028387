"""The functions of ``system/files.py`` for Windows."""

import os
import stat
import sys
import time
from collections.abc import Callable
from typing import TypeVar

from .. import clocks
from . import locks, read_only, slashed

assert sys.platform == "win32"

_Result = TypeVar("_Result")

HAS_EXECUTABLE_BIT = False
HAS_SOCKET_FILES = False
BINARY = os.O_BINARY
NO_FOLLOW = 0
NO_WAITING = 0

# How many seconds to wait for a file that a reader, a virus scanner or an ending process has open.
PATIENCE = 2.0
_LINK_TAGS = (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)  # The second is a junction's.
_PRIVILEGE_NOT_HELD = 1314


def read_at(fd: int, size: int, offset: int) -> bytes:
    os.lseek(fd, offset, os.SEEK_SET)
    return os.read(fd, size)


def write_at(fd: int, data: bytes, offset: int) -> int:
    os.lseek(fd, offset, os.SEEK_SET)
    return os.write(fd, data)


def patiently(action: Callable[[], _Result]) -> _Result:
    """Do something to a file, and try again for a while if Windows refuses, as it does for an open one."""
    deadline = clocks.monotonic() + PATIENCE
    while True:
        try:
            return action()
        except PermissionError:
            if clocks.monotonic() > deadline:
                raise
        time.sleep(0.01)


def lock_until_closed(fd: int) -> bool:
    """Return False. No new process gets a copy of the descriptor, so there is none to wait for."""
    return False


def make_fifo(path: str) -> None:
    raise OSError(f"{path} can't be made, since Windows has no FIFOs")


def is_link(path: str) -> bool:
    try:
        return os.lstat(path).st_reparse_tag in _LINK_TAGS
    except OSError:
        return False


def is_link_entry(entry: os.DirEntry[str]) -> bool:
    return entry.stat(follow_symlinks=False).st_reparse_tag in _LINK_TAGS


def is_folder_entry(entry: os.DirEntry[str]) -> bool:
    """Tell whether this is a real folder. To Python a junction is one too."""
    return entry.is_dir(follow_symlinks=False) and not is_link_entry(entry)


def read_link(path: str) -> bytes:
    return os.fsencode(slashed.of(os.readlink(path)))


def make_link(target: bytes, path: str) -> None:
    try:
        os.symlink(slashed.native(os.fsdecode(target)), slashed.native(path))
    except OSError as error:
        if error.winerror != _PRIVILEGE_NOT_HELD:
            raise
    if not is_link(path):  # Wine reports success, and makes none.
        raise OSError(
            f"the symlink {path} can't be made: Windows allows symlinks only in Developer Mode, "
            "or to an administrator. Turn that on, or skip this test on Windows"
        )


def finish_link(path: str) -> None:
    """Make a link again if its target has become a folder. Windows has another kind of link for those."""
    target = os.readlink(path)
    is_for_a_folder = os.lstat(path).st_file_attributes & stat.FILE_ATTRIBUTE_DIRECTORY
    # The target may be a link that is still of the wrong kind, and only realpath gets past such a one.
    if not is_for_a_folder and os.path.isdir(os.path.realpath(os.path.join(os.path.dirname(path), target))):
        os.unlink(path)
        os.symlink(target, path, target_is_directory=True)


def status_of(entry: os.DirEntry[str]) -> os.stat_result:
    """Return the entry's own status. The folder's listing has no inode, and its size and time may be old."""
    return os.lstat(entry.path)


def permissions(status: os.stat_result) -> int:
    """Return the usual POSIX mode for such a file. Python's own depends on the ending of its name."""
    return 0o755 if stat.S_ISDIR(status.st_mode) else kept_mode(status.st_mode)


def kept_mode(mode: int) -> int:
    return 0o644 if mode & stat.S_IWUSR else 0o444


def set_mode(path: str, mode: int) -> None:
    """Make a file read-only or writable. Refuse a mode that takes away any other right of the owner's."""
    is_folder = os.path.isdir(path)
    always_allowed = stat.S_IRWXU if is_folder else stat.S_IRUSR
    if mode & always_allowed != always_allowed:
        raise ValueError(
            f"{path} can't have the mode {mode:#05o} on Windows, where a mode can only make a file "
            "read-only: give it another mode, or skip this test on Windows"
        )
    if not is_folder:
        os.chmod(path, mode)


def set_time(path: str, modified_ns: int) -> None:
    if not is_link(path):  # Python could only set its target's.
        os.utime(path, ns=(modified_ns, modified_ns))


def is_own(status: os.stat_result) -> bool:
    """Return False, since a status doesn't say who the owner is."""
    return False


def may_write(path: str) -> bool:
    return os.access(path, os.W_OK)


def copy_owner_and_mode(old: os.stat_result, fd: int) -> bool:
    """Return True. A new file gets its rights from its folder."""
    return True


def unlimited(path: str) -> str:
    """Spell a path so that Windows allows any length below it, and names such as ``nul`` and ``a.``."""
    full = slashed.native(slashed.abspath(path))
    if full.startswith("\\\\?\\"):
        return full
    return f"\\\\?\\UNC{full[1:]}" if full.startswith("\\\\") else f"\\\\?\\{full}"


def remove_file(path: str) -> None:
    """Delete a file, even a read-only one."""

    def remove() -> None:
        try:
            os.unlink(path)
        except PermissionError as refusal:
            read_only.remove_if_read_only(os.unlink, path, refusal)

    patiently(remove)


def append(path: str, data: bytes) -> None:
    """Add to a file that other processes add to. Without a lock, two could write at the same place."""
    with open(path, "ab", buffering=0) as file, locks.Lock(path):
        file.write(data)
