"""Opening, examining, changing and locking files on Windows."""

from __future__ import annotations

# ruff: noqa: E402
import sys

assert sys.platform == "win32"

import contextlib
import ctypes
import hashlib
import os
import re
import stat
import time
from collections.abc import Callable, Iterable
from ctypes import wintypes
from typing import TypeVar

from ..windows_paths import is_device
from . import clocks, kernel, slashed

_Result = TypeVar("_Result")

HAS_EXECUTABLE_BIT = False
HAS_SOCKET_FILES = False
BINARY = os.O_BINARY
NO_FOLLOW = NO_WAITING = PATH_ONLY = 0

# How many seconds to wait for a file that a reader, a virus scanner or an ending process has open.
PATIENCE = 2.0
_LINK_TAGS = (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)  # The second is a junction's.
_PRIVILEGE_NOT_HELD = 1314


# Contents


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


def make_fifo(path: str) -> None:
    raise OSError(f"{path} can't be made, since Windows has no FIFOs")


# Links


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


# Status, modes and owners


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


def copy_owner_and_mode(old: os.stat_result, fd: int) -> bool:
    """Return True. A new file gets its rights from its folder."""
    return True


# Names, by the rules of Microsoft's "Naming Files, Paths, and Namespaces"


def unlimited(path: str) -> str:
    """Spell a path so that Windows allows any length below it, and names such as ``nul`` and ``a.``."""
    full = slashed.native(slashed.abspath(path))
    if full.startswith("\\\\?\\"):
        return full
    return f"\\\\?\\UNC{full[1:]}" if full.startswith("\\\\") else f"\\\\?\\{full}"


def check_name(path: str) -> None:
    """Raise ``ValueError`` if a part of this path, which has forward slashes and no drive, is reserved."""
    for name in path.split("/"):
        if sign := re.search(r'[<>:"|?*\x00-\x1f]', name):
            reason = f"a name can't have {sign[0]!r} in it"
        elif name.endswith((".", " ")) and name not in (".", ".."):
            reason = "a dot or a space at the end of a name is dropped"
        elif is_device(name):
            reason = f"{name!r} is the name of a device"
        else:
            continue
        raise ValueError(f"the path {path!r} can't be made on Windows, where {reason}: choose another name")


def check_distinct(paths: Iterable[str]) -> None:
    """Raise ``ValueError`` if two of these paths, or two folders above them, differ only in case."""
    seen: dict[str, str] = {}
    for path in paths:
        while path and (other := seen.get(path.lower())) != path:
            if other is not None:
                raise ValueError(
                    f"{other!r} and {path!r} differ only in case, so on Windows they are the same: "
                    "spell them alike, or rename one"
                )
            seen[path.lower()] = path
            path = path.rpartition("/")[0]


# Deleting. The hard links of a read-only file share that attribute, and must still have it afterwards.

_DELETE = 0x10000
_WRITE_ATTRIBUTES = 0x100
_BASIC_INFO = 0
_DISPOSITION_INFO_EX = 21
_DELETE_EVEN_IF_READ_ONLY = 0x1 | 0x2 | 0x10  # DELETE, POSIX_SEMANTICS and IGNORE_READONLY_ATTRIBUTE


class _BasicInfo(ctypes.Structure):
    """Windows's ``FILE_BASIC_INFO``. A time of 0 is left as it is."""

    _fields_ = (("times", ctypes.c_int64 * 4), ("attributes", wintypes.DWORD))


def remove_file(path: str) -> None:
    """Delete a file, even a read-only one."""

    def remove() -> None:
        try:
            os.unlink(path)
        except PermissionError as refusal:
            remove_if_read_only(os.unlink, path, refusal)

    patiently(remove)


def remove_if_read_only(remove: Callable[[str], object], path: str, refusal: OSError) -> None:
    """Remove a read-only file or empty folder. For any other, raise the refusal again."""
    attributes = os.lstat(path).st_file_attributes
    if not attributes & stat.FILE_ATTRIBUTE_READONLY:
        raise refusal
    if _delete_despite_attribute(path):
        return
    fd = kernel.open_shared(path, _WRITE_ATTRIBUTES)
    try:
        if not _set(fd, _BASIC_INFO, _BasicInfo(attributes=stat.FILE_ATTRIBUTE_NORMAL)):
            raise kernel.last_error(path)
        try:
            remove(path)
        finally:
            _set(fd, _BASIC_INFO, _BasicInfo(attributes=attributes))
    finally:
        os.close(fd)


def _delete_despite_attribute(path: str) -> bool:
    """Try to delete a file that stays read-only throughout. That takes NTFS and Windows 10 1809."""
    try:
        fd = kernel.open_shared(path, _DELETE)
    except PermissionError:
        return False
    try:
        return _set(fd, _DISPOSITION_INFO_EX, wintypes.DWORD(_DELETE_EVEN_IF_READ_ONLY))
    finally:
        os.close(fd)


def _set(fd: int, kind: int, info: _BasicInfo | wintypes.DWORD) -> bool:
    size = ctypes.sizeof(info)
    return bool(
        kernel.kernel32.SetFileInformationByHandle(kernel.handle_of(fd), kind, ctypes.byref(info), size)
    )


# Locks
#
# A lock covers one byte far beyond a file's end, since Windows keeps readers and writers out of locked bytes.
#
# A folder can't be locked, and a lock file inside it would keep its holder from removing it. But each folder
# that the kit locks has a sentinel file beside it. So a folder's lock is a byte of that file, chosen by the
# folder's name.

_SENTINEL = ".skyreach-test-root"
_FIRST_BYTE = 1 << 62  # A file's own lock. Those of folders come after it.
_GENERIC_READ = 0x80000000
_FAIL_AT_ONCE = 0x1
_EXCLUSIVE = 0x2
_LOCK_VIOLATION = 33
_LONGEST_PAUSE = 0.02


class _Overlapped(ctypes.Structure):
    """Windows's ``OVERLAPPED``, which says where a locked range starts."""

    _fields_ = (
        ("internal", ctypes.c_size_t * 2),
        ("offset", ctypes.c_uint64),
        ("event", wintypes.HANDLE),
    )


def take_lock(fd: int) -> bool | None:
    """Return None. No new process gets a copy of a descriptor, so there is none to wait for."""
    return None


class Lock(contextlib.AbstractContextManager["Lock"]):
    """A locked file or folder. ``held`` is False if someone else has it, and None where locks don't work."""

    def __init__(self, path: str, *, shared: bool = False, wait: bool = True) -> None:
        self.held: bool | None = None
        self._fd: int | None = None
        self._is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
        self._range = _Overlapped(offset=_FIRST_BYTE)
        if self._is_folder:
            parent, name = os.path.split(path)
            digest = hashlib.sha256(os.fsencode(name.lower())).digest()
            self._range.offset += 1 + int.from_bytes(digest[:7], "big")
            path = os.path.join(parent, _SENTINEL)
            if not os.path.isfile(path):
                return
        self._fd = kernel.open_shared(path, _GENERIC_READ)
        try:
            self.held = self._take(shared=shared)
            # Ctrl-C couldn't interrupt a wait inside Windows.
            pause = 0.001
            while wait and self.held is False:
                time.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
                self.held = self._take(shared=shared)
        except BaseException:
            self.release()
            raise

    def is_at(self, path: str) -> bool:
        """Tell whether what was locked is still at the path where it was locked."""
        if self._is_folder or self._fd is None:
            return os.path.isdir(path)  # The lock is on the name, so it covers a new folder too.
        try:
            return os.path.samestat(os.fstat(self._fd), os.lstat(path))
        except (FileNotFoundError, PermissionError):  # The second is for a deleted file that is still open.
            return False

    def release(self) -> None:
        if self._fd is not None:
            # After a mere closing, Windows may take its time.
            kernel.kernel32.UnlockFileEx(kernel.handle_of(self._fd), 0, 1, 0, ctypes.byref(self._range))
            os.close(self._fd)
            self._fd = None

    def __exit__(self, *_: object) -> None:
        self.release()

    def _take(self, *, shared: bool) -> bool | None:
        assert self._fd is not None
        flags = _FAIL_AT_ONCE if shared else _FAIL_AT_ONCE | _EXCLUSIVE
        if kernel.kernel32.LockFileEx(kernel.handle_of(self._fd), flags, 0, 1, 0, ctypes.byref(self._range)):
            return True
        return False if ctypes.get_last_error() == _LOCK_VIOLATION else None
