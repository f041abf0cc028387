"""Opens a process by its id, and asks which program it runs."""

# ruff: noqa: E402
import sys

assert sys.platform == "win32"

import _winapi
import contextlib
import ctypes
from collections.abc import Iterator
from ctypes.wintypes import DWORD, HANDLE, LPWSTR, PDWORD

from .kernel import function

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
