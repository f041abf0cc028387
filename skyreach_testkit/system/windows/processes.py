"""Starting a command so that all its descendants can be found, and ending those and no others.

Each command has a job object: a set of processes that Windows itself keeps track of. The program is created
suspended, and runs only once it is in that job. Every process that a member starts is a member too, and none
can leave. Processes are only ever ended through their job, never by their ids, so no stranger can be.
"""

from __future__ import annotations

# ruff: noqa: E402
import sys

assert sys.platform == "win32"

import _winapi
import contextlib
import ctypes
import ntpath
import os
import signal
import threading
import time
from collections.abc import Collection
from ctypes import c_size_t, c_uint64, c_void_p, wintypes
from ctypes.wintypes import BOOL, DWORD, HANDLE, PBOOL, PDWORD, UINT
from subprocess import CREATE_NEW_PROCESS_GROUP, Popen
from typing import Any

from ...text.display import one_line
from ..procfs import Confined, Moment, ProcessKey
from . import clocks
from .kernel import function, open_process, program_of

LEAVES_ORPHANS = False
_CREATE_SUSPENDED = 0x4


# The processes of a command, and of a sandbox


class CommandTree:
    """The processes of one command. Any thread may use it."""

    left_behind: tuple[tuple[int, int], ...] = ()  # None needs watching, since the job ends with its holder.

    def __init__(self, marker: str, since: Moment) -> None:
        self._lock = threading.Lock()
        self._job: JobObject | None = None  # From the program's start until no process is left.
        self._has_started = False
        self._is_ended = False

    def popen_options(self, terminal: int | None) -> dict[str, Any]:
        # In a group of its own it misses the console's Ctrl-C, and Ctrl-Break can be sent to it alone.
        return {"creationflags": _CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP}

    def admit(self, popen: Popen[bytes]) -> None:
        """Put the suspended program in a job, and let it run. If that fails, end it before it has run."""
        with self._lock:
            try:
                if self._is_ended:  # It took so long to start that the kit gave up waiting.
                    popen.kill()
                else:
                    self._job = JobObject()
                    self._job.add_and_resume(popen.pid)
            except BaseException:
                popen.kill()
                popen.wait()
                raise
            finally:
                self._has_started = True

    def admit_during_run(self, popen: Popen[bytes]) -> None:
        """Have ``admit`` called at ``communicate``, which ``subprocess.run`` calls right after the start."""

        def communicate(*args: Any, **keywords: Any) -> tuple[bytes, bytes]:
            del vars(popen)["communicate"]
            self.admit(popen)
            return popen.communicate(*args, **keywords)

        vars(popen)["communicate"] = communicate

    def is_starting(self, pid: int) -> bool:
        return not self._has_started

    def has_exited(self, popen: Popen[bytes]) -> bool:
        return popen.poll() is not None

    def send_signal(self, popen: Popen[bytes], number: int) -> None:
        if number == signal.SIGTERM:
            self._terminate(popen)
        elif number not in (signal.CTRL_BREAK_EVENT, signal.SIGBREAK):
            raise ValueError(
                f"Windows can't send {number!r} to one program: use signal.CTRL_BREAK_EVENT, which the "
                "program can handle, or signal.SIGTERM, which ends it at once"
            )
        elif popen.poll() is None:
            require_console_shared_with(popen.pid)
            popen.send_signal(signal.CTRL_BREAK_EVENT)

    def _terminate(self, popen: Popen[bytes]) -> None:
        """End the program. For a batch file that is only ``cmd``, so all that it has started goes too."""
        is_batch_file = isinstance(popen.args, str)  # No other program gets a ready line.
        with self._lock:
            if is_batch_file and self._job is not None and popen.poll() is None:
                self._job.end()
            else:
                popen.terminate()

    def note_exit(self, pid: int) -> None:
        """Do nothing, since the job knows what is left."""

    def is_at_work(self) -> bool:
        return False

    def close_if_empty(self) -> bool:
        """Let go of the job if it has no process, and return whether that is so."""
        with self._lock:
            if self._job is not None and not self._job.members():
                job, self._job = self._job, None
                job.close()
            return self._job is None

    def end(self, running: Popen[bytes] | None) -> list[str]:
        with self._lock:
            self._is_ended = True
            job, self._job = self._job, None
            if job is None:
                return []
            try:
                return job.end()
            finally:
                job.close()


class SandboxTree:
    """The jobs of a sandbox's finished commands that still have processes."""

    def __init__(self, marker: str, confined: Confined, since: Moment) -> None:
        self._left: list[CommandTree] = []

    def take_over(self, finished: CommandTree) -> None:
        if not finished.close_if_empty():
            self._left.append(finished)

    def has_processes(self) -> bool:
        return not all(tree.close_if_empty() for tree in self._left)

    def end(self) -> list[str]:
        return [line for tree in self._left for line in tree.end(None)]


def end_processes(marker: str, known: Collection[ProcessKey] = ()) -> list[str]:
    """Return no lines, since Windows has ended the processes of a run that died."""
    return []


# Job objects

_PATIENCE = 5.0
_PAUSE = 0.002

# The kinds of information about a job, and its limits.
_PROCESS_ID_LIST = 3
_EXTENDED_LIMITS = 9
_DIE_ON_UNHANDLED_EXCEPTION = 0x400  # Otherwise a program that crashes may wait behind a dialog.
_BREAKAWAY_OK = 0x800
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


class _IdList(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST."""

    _fields_ = (("assigned", DWORD), ("listed", DWORD), ("ids", c_size_t * 4096))


class JobObject:
    """One job. By default Windows ends its processes when it is closed, and so when this process dies."""

    def __init__(self, flags: int = _KILL_ON_JOB_CLOSE) -> None:
        self._handle: int = _create_job(None, None)  # No child inherits it, so none can keep it open.
        limits = _ExtendedLimits()
        limits.basic.flags = flags | _DIE_ON_UNHANDLED_EXCEPTION
        try:
            _set_information(self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
        except BaseException:
            self.close()
            raise

    def add(self, process: int) -> None:
        _assign_process(self._handle, process)

    def add_and_resume(self, pid: int) -> None:
        """Take in a process that was created suspended, and let it run. The caller holds a handle to it."""
        with open_process(pid, _SET_QUOTA | _TERMINATE | _SUSPEND_RESUME) as process:
            self.add(process)
            # CREATE_BREAKAWAY_FROM_JOB fails unless the innermost job allows it, and leaves only the jobs
            # that do. So a daemon leaves this inner one, which lasts while it has members, and stays in ours.
            with contextlib.closing(JobObject(_BREAKAWAY_OK)) as inner:
                inner.add(process)
            if status := _resume_process(process):
                raise OSError(f"Windows would not resume process {pid}: status {status & 0xFFFFFFFF:#x}")

    def members(self) -> list[int]:
        """Return the ids of up to a few thousand processes, with those in any jobs that they have made."""
        found = _IdList()
        try:
            _query_information(
                self._handle, _PROCESS_ID_LIST, ctypes.byref(found), ctypes.sizeof(found), None
            )
        except OSError as error:
            if error.winerror != _ERROR_MORE_DATA:  # Then the list is full. Ending the job ends the rest too.
                raise
        return list(found.ids[: found.listed])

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


# The few signals that Windows has

# SIGILL, SIGABRT, SIGFPE and SIGSEGV as Unix numbers them. Node and Git's shell exit with 128 plus those.
CRASHES = (4, 6, 8, 11)
REQUESTS_TO_END = (signal.SIGTERM, signal.CTRL_BREAK_EVENT, signal.SIGBREAK)
QUIT = signal.SIGBREAK
TERMINATED = 1
KILLED_BY_ID = int(signal.SIGTERM)
SIGNALS = [int(number) for number in signal.valid_signals()]

ignored_signals_caught = contextlib.nullcontext  # No program is started with a fork here.

_MOST_ON_A_CONSOLE = 4096
_list_console = function("GetConsoleProcessList", PDWORD, DWORD, returns=DWORD)


def keep_exit_codes() -> None:
    """Do nothing, since no signal's state can lose an exit code here."""


def require_console_shared_with(pid: int) -> None:
    """Raise unless Ctrl-Break can reach that process. Sent anyway, it might reach others on the console."""
    ids = (DWORD * _MOST_ON_A_CONSOLE)()
    with contextlib.suppress(OSError):  # This process has no console.
        _list_console(ids, len(ids))
    if pid not in ids:
        raise RuntimeError(
            "Windows sends CTRL_BREAK_EVENT only through a console, and the program shares none with the "
            "test: wait for its first output, run the tests in a console, or send signal.SIGTERM"
        )


# This process and its parent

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


def register_at_fork(**hooks: object) -> None:
    """Do nothing, since Windows has no fork."""
