"""Locks on Windows.

A lock covers one byte far beyond a file's end, since Windows keeps readers and writers out of locked bytes.

A folder can't be locked, and a lock file inside it would keep its holder from removing it. But each folder
that the kit locks has a sentinel file beside it. So a folder's lock is a byte of that file, chosen by the
folder's name.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import stat
import sys
import tempfile
import time
from ctypes import wintypes

from . import handles

assert sys.platform == "win32"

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


class Lock:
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
        self._fd = handles.open_shared(path, _GENERIC_READ)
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

    def is_only_holder(self) -> bool:
        """Try to turn a shared lock into an exclusive one. If that fails, the lock is lost."""
        if not self.held:
            return True
        self._unlock()
        return bool(self._take(shared=False))

    def release(self) -> None:
        if self._fd is not None:
            self._unlock()  # After a mere closing, Windows may take its time.
            os.close(self._fd)
            self._fd = None

    def __enter__(self) -> Lock:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _take(self, *, shared: bool) -> bool | None:
        assert self._fd is not None
        flags = _FAIL_AT_ONCE if shared else _FAIL_AT_ONCE | _EXCLUSIVE
        if handles.kernel32.LockFileEx(
            handles.handle_of(self._fd), flags, 0, 1, 0, ctypes.byref(self._range)
        ):
            return True
        return False if ctypes.get_last_error() == _LOCK_VIOLATION else None

    def _unlock(self) -> None:
        assert self._fd is not None
        handles.kernel32.UnlockFileEx(handles.handle_of(self._fd), 0, 1, 0, ctypes.byref(self._range))


def locks_work(folder: str) -> bool:
    """Tell whether this folder's file system has locks, by locking a temporary file there."""
    with tempfile.NamedTemporaryFile(dir=folder) as file, Lock(file.name, wait=False) as lock:
        return lock.held is not None
