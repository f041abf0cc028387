"""The function of ``system/parent.py`` for Windows."""

# ruff: noqa: E402
import sys

assert sys.platform == "win32"

import contextlib
import ctypes
import os
from ctypes import wintypes

from .processes import open_process, program_of

_QUERY_LIMITED_INFORMATION = 0x1000
_THIS_PROCESS = -1


def starter_pid() -> int:
    """Return the parent's id. A virtual environment's python.exe only starts the real one, so is skipped."""
    parent = _parent_of(_THIS_PROCESS)
    if sys.executable == getattr(sys, "_base_executable", sys.executable):
        return parent
    with contextlib.suppress(OSError), open_process(parent, _QUERY_LIMITED_INFORMATION) as process:
        if os.path.samefile(program_of(process), sys.executable):
            return _parent_of(process) or parent
    return parent


def _parent_of(process: int) -> int:
    """Return the id of a process's parent, or 0. It is the last field of ``PROCESS_BASIC_INFORMATION``."""
    fields = (ctypes.c_size_t * 6)()
    query = ctypes.WinDLL("ntdll").NtQueryInformationProcess
    query(wintypes.HANDLE(process), 0, ctypes.byref(fields), ctypes.sizeof(fields), None)
    return int(fields[-1])
