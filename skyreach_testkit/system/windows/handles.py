"""Opens a file in the way that Python can't: so that it can be renamed or deleted while it is open."""

import ctypes
import msvcrt
import os
import sys
from ctypes import wintypes

assert sys.platform == "win32"

_SHARE_ALL = 0x7  # Reading, writing and deleting.
_OPEN_EXISTING = 3
_ALSO_FOLDERS = 0x02000000  # FILE_FLAG_BACKUP_SEMANTICS
_NOT_THROUGH_A_LINK = 0x00200000  # FILE_FLAG_OPEN_REPARSE_POINT
_INVALID_HANDLE = wintypes.HANDLE(-1).value

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
kernel32.CreateFileW.restype = wintypes.HANDLE


def open_shared(path: str, access: int) -> int:
    """Open a file, a folder or a link itself with these access rights, and return a descriptor."""
    flags = _ALSO_FOLDERS | _NOT_THROUGH_A_LINK
    handle = kernel32.CreateFileW(path, wintypes.DWORD(access), _SHARE_ALL, None, _OPEN_EXISTING, flags, None)
    if handle == _INVALID_HANDLE:
        raise last_error(path)
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)


def handle_of(fd: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(msvcrt.get_osfhandle(fd))


def last_error(path: str) -> OSError:
    """Return the error of the last call through ``kernel32``."""
    error = ctypes.WinError(ctypes.get_last_error())
    error.filename = path
    return error
