"""Each command has a job object. It is created suspended, and runs only once it is in that job.

``posix/trees.py`` says what each method is for.
"""

from __future__ import annotations

# ruff: noqa: E402
import sys

assert sys.platform == "win32"

import signal
import threading
from collections.abc import Collection
from subprocess import CREATE_NEW_PROCESS_GROUP, Popen
from typing import Any

from ..processes import Confined, ProcessKey
from .jobs import JobObject
from .jobs import is_running as is_running
from .signals import require_console_shared_with

__unittest = __tracebackhide__ = True

LEAVES_ORPHANS = False
_CREATE_SUSPENDED = 0x4


class CommandTree:
    """The processes of one command. Any thread may use it."""

    left_behind: tuple[tuple[int, int], ...] = ()  # None needs watching, since the job ends with its holder.

    def __init__(self, marker: str) -> None:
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

    def __init__(self, marker: str, confined: Confined) -> None:
        self._left: list[CommandTree] = []

    def take_over(self, finished: CommandTree) -> None:
        if not finished.close_if_empty():
            self._left.append(finished)

    def has_processes(self) -> bool:
        return not all(tree.close_if_empty() for tree in self._left)

    def end(self) -> list[str]:
        return [line for tree in self._left for line in tree.end(None)]


def can_list_processes() -> bool:
    """Return False: the kit looks only into its own jobs, and never through the machine's processes."""
    return False


def end_processes(marker: str, known: Collection[ProcessKey] = (), *, started_here: bool = True) -> list[str]:
    """Return no lines, since Windows has ended the processes of a run that died."""
    return []
