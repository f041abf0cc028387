"""The function of ``system/parent.py`` for Windows."""

import contextlib
import ctypes
import os
import sys
from ctypes import wintypes

from . import kernel

assert sys.platform == "win32"

_QUERY_LIMITED_INFORMATION = 0x1000
_THIS_PROCESS = -1
_LONGEST_PATH = 32768

_open_process = kernel.function(
    "OpenProcess", wintypes.DWORD, wintypes.BOOL, wintypes.DWORD, returns=wintypes.HANDLE
)
_close = kernel.function("CloseHandle", wintypes.HANDLE)
_program_of = kernel.function(
    "QueryFullProcessImageNameW", wintypes.HANDLE, wintypes.DWORD, wintypes.LPWSTR, wintypes.LPDWORD
)


def starter_pid() -> int:
    """Return the parent's id. A virtual environment's python.exe only starts the real one, so is skipped."""
    parent = _parent_of(_THIS_PROCESS)
    if sys.executable == getattr(sys, "_base_executable", sys.executable):
        return parent
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        process = _open_process(_QUERY_LIMITED_INFORMATION, False, parent)
        stack.callback(_close, process)
        program = ctypes.create_unicode_buffer(_LONGEST_PATH)
        _program_of(process, 0, program, ctypes.byref(wintypes.DWORD(_LONGEST_PATH)))
        if os.path.samefile(program.value, sys.executable):
            return _parent_of(process) or parent
    return parent


def _parent_of(process: int) -> int:
    """Return the id of a process's parent, or 0. It is the last field of ``PROCESS_BASIC_INFORMATION``."""
    fields = (ctypes.c_size_t * 6)()
    query = ctypes.WinDLL("ntdll").NtQueryInformationProcess
    query(wintypes.HANDLE(process), 0, ctypes.byref(fields), ctypes.sizeof(fields), None)
    return int(fields[-1])
