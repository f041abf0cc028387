"""Calls to functions of Windows that the standard library doesn't offer."""

from __future__ import annotations

# ruff: noqa: E402
import sys

assert sys.platform == "win32"

import _winapi
import contextlib
import ctypes
import msvcrt
import os
from collections.abc import Callable, Iterator
from ctypes import wintypes
from ctypes.wintypes import DWORD, HANDLE, LPWSTR, PDWORD
from typing import Any

# A copy of our own, since the types of a function in ``ctypes.windll`` are shared with the test's code.
kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)


def function(name: str, *arguments: Any, returns: Any = wintypes.BOOL) -> Callable[..., Any]:
    """Return a function of kernel32 that raises ``OSError`` where it would return zero.

    With ``returns=None`` it returns nothing, and can't fail.
    """
    found = kernel32[name]
    found.argtypes = arguments
    found.restype = returns
    if returns is not None:
        found.errcheck = _raise_on_zero
    return found


def _raise_on_zero(result: Any, *_: object) -> Any:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


# Files. Python can't open one so that it can be renamed or deleted while it is open.

_SHARE_ALL = 0x7  # Reading, writing and deleting.
_OPEN_EXISTING = 3
_ALSO_FOLDERS = 0x02000000  # FILE_FLAG_BACKUP_SEMANTICS
_NOT_THROUGH_A_LINK = 0x00200000  # FILE_FLAG_OPEN_REPARSE_POINT
_INVALID_HANDLE = wintypes.HANDLE(-1).value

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


# Processes

_LONGEST_PATH = 32768

_query_image_name = function("QueryFullProcessImageNameW", HANDLE, DWORD, LPWSTR, PDWORD)


@contextlib.contextmanager
def open_process(pid: int, rights: int) -> Iterator[int]:
    """Yield a handle to the process, with these rights."""
    process = _winapi.OpenProcess(rights, False, pid)
    try:
        yield process
    finally:
        _winapi.CloseHandle(process)


def program_of(process: int) -> str:
    """Return the path of the program that an open process runs."""
    path = ctypes.create_unicode_buffer(_LONGEST_PATH)
    _query_image_name(process, 0, path, DWORD(len(path)))
    return path.value
