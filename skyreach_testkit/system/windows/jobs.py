"""Job objects: sets of processes that Windows itself keeps track of.

Every process that a member starts is a member too, and none may leave. Processes are only ever ended through
their job, never by their ids, so no stranger can be.
"""

# ruff: noqa: E402
import sys

assert sys.platform == "win32"

import _winapi
import contextlib
import ctypes
import functools
import ntpath
import time
from ctypes import c_size_t, c_uint64, c_void_p
from ctypes.wintypes import BOOL, DWORD, HANDLE, PBOOL, PDWORD, UINT

from ...text.display import one_line
from .. import clocks
from .kernel import function
from .processes import open_process, program_of
from .signals import TERMINATED

_PATIENCE = 5.0
_PAUSE = 0.002

# The kinds of information about a job, and its limits.
_PROCESS_ID_LIST = 3
_EXTENDED_LIMITS = 9
_DIE_ON_UNHANDLED_EXCEPTION = 0x400  # Otherwise a program that crashes may wait behind a dialog.
_KILL_ON_JOB_CLOSE = 0x2000

# Rights to a process.
_TERMINATE = 0x1
_SET_QUOTA = 0x100
_QUERY_INFORMATION = 0x400
_SUSPEND_RESUME = 0x800
_WAIT_AND_ASK = _winapi.SYNCHRONIZE | _QUERY_INFORMATION

_ERROR_MORE_DATA = 234

_create_job = function("CreateJobObjectW", c_void_p, c_void_p, returns=HANDLE)
_set_information = function("SetInformationJobObject", HANDLE, ctypes.c_int, c_void_p, DWORD)
_query_information = function("QueryInformationJobObject", HANDLE, ctypes.c_int, c_void_p, DWORD, PDWORD)
_assign_process = function("AssignProcessToJobObject", HANDLE, HANDLE)
_terminate_job = function("TerminateJobObject", HANDLE, UINT)
_is_process_in_job = function("IsProcessInJob", HANDLE, HANDLE, PBOOL)
# ResumeThread needs the handle of the first thread, which subprocess closes. psutil resumes in this way too.
_resume_process = ctypes.WinDLL("ntdll").NtResumeProcess
_resume_process.argtypes = [HANDLE]


class _BasicLimits(ctypes.Structure):
    """JOBOBJECT_BASIC_LIMIT_INFORMATION."""

    _fields_ = (
        ("time_limits", c_uint64 * 2),
        ("flags", DWORD),
        ("working_set_sizes", c_size_t * 2),
        ("active_process_limit", DWORD),
        ("affinity", c_size_t),
        ("priority_and_scheduling_classes", DWORD * 2),
    )


class _ExtendedLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (("basic", _BasicLimits), ("io_counters", c_uint64 * 6), ("memory_sizes", c_size_t * 4))


@functools.cache
def _id_list(room: int) -> type[ctypes.Structure]:
    """Return JOBOBJECT_BASIC_PROCESS_ID_LIST, with room for that many ids."""

    class IdList(ctypes.Structure):
        _fields_ = (("assigned", DWORD), ("listed", DWORD), ("ids", c_size_t * room))

    return IdList


class JobObject:
    """One job. Windows ends its processes when it is closed, and so also when this process dies."""

    def __init__(self) -> None:
        self._handle: int = _create_job(None, None)  # No child inherits it, so none can keep it open.
        limits = _ExtendedLimits()
        limits.basic.flags = _KILL_ON_JOB_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION
        try:
            _set_information(self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
        except BaseException:
            self.close()
            raise

    def add_and_resume(self, pid: int) -> None:
        """Take in a process that was created suspended, and let it run. The caller holds a handle to it."""
        with open_process(pid, _SET_QUOTA | _TERMINATE | _SUSPEND_RESUME) as process:
            _assign_process(self._handle, process)
            if status := _resume_process(process):
                raise OSError(f"Windows would not resume process {pid}: status {status & 0xFFFFFFFF:#x}")

    def members(self) -> list[int]:
        """Return the ids of the processes, with those in any jobs that they have made."""
        room = 64
        while True:
            found = _id_list(room)()
            try:
                size = ctypes.sizeof(found)
                _query_information(self._handle, _PROCESS_ID_LIST, ctypes.byref(found), size, None)
                if found.listed < room:  # A full list may have been cut short, even without an error.
                    return list(found.ids[: found.listed])
            except OSError as error:
                if error.winerror != _ERROR_MORE_DATA:
                    raise
            room *= 4

    def end(self) -> list[str]:
        """End every process, and wait until each has gone. Return a transcript line for each."""
        # Ending takes a while. Only a process's own handle tells when it has let go of its files.
        seen: dict[int, tuple[int, str]] = {}
        deadline = clocks.monotonic() + _PATIENCE
        with contextlib.ExitStack() as handles:
            while True:
                members = self.members()
                for pid in sorted(set(members).difference(seen)):
                    with contextlib.suppress(OSError):  # It has gone already.
                        process = handles.enter_context(open_process(pid, _WAIT_AND_ASK))
                        if self._holds(process):
                            seen[pid] = (process, _name(process))
                _terminate_job(self._handle, TERMINATED)
                alive = {pid for pid, (process, _) in seen.items() if not _has_exited(process)}
                if not (members or alive) or clocks.monotonic() > deadline:
                    break
                time.sleep(_PAUSE)
        return [
            f"[{'could not end' if pid in alive else 'ended'} process {pid}: {name}]"
            for pid, (_, name) in seen.items()
        ]

    def _holds(self, process: int) -> bool:
        """Tell whether a process is a member. An id may pass to a stranger just after it was listed."""
        answer = BOOL()
        _is_process_in_job(process, self._handle, answer)
        return bool(answer)

    def close(self) -> None:
        _winapi.CloseHandle(self._handle)


def is_running(pid: int) -> bool:
    """Tell whether a process runs. False if that can't be known."""
    try:
        with open_process(pid, _winapi.SYNCHRONIZE) as process:
            return not _has_exited(process)
    except OSError:
        return False


def _has_exited(process: int) -> bool:
    return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_OBJECT_0


def _name(process: int) -> str:
    try:
        return one_line(ntpath.basename(program_of(process)))
    except OSError:
        return ""
