"""One program, from its start to its result."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from ..launch.context import Launch
from ..launch.lookup import explain_start_failure
from ..system import clocks as steady
from ..system import procfs
from ..terminal.pty import controlled_by
from ..text.display import first_few
from . import tree
from .result import Circumstances, CommandResult, OutputLimitExceeded
from .streams import Streams

TIMED_OUT = "timed out"
_FLOODED = "ended for too much output"
_START_PATIENCE = 10.0


class _StdinThatReports:
    """``subprocess.run`` never shows its Popen, which a timeout needs in order to end the right session.

    Popen asks this object for its descriptor, and so becomes known, with or without /proc.
    """

    def __init__(self, fd: int, job: Job) -> None:
        self._fd, self._job = fd, job

    def fileno(self) -> int:
        self._job.popen = sys._getframe(1).f_locals["self"]
        return self._fd


class Job:
    def __init__(self, launch: Launch, streams: Streams, marker: tuple[str, str], max_output: int) -> None:
        self.launch, self.streams = launch, streams
        self.popen: subprocess.Popen[bytes] | None = None
        self.sent: list[bytes] = []
        self.changed = threading.Condition()  # More output, or the result.
        self.result: CommandResult | None = None
        self.on_worker = threading.Lock()
        self.start_failure: BaseException | None = None
        self.ending = ""
        self.left_behind: set[procfs.Identity] = set()
        self._marker = marker
        self._max_output = max_output
        self._exit_code: int | None = None
        self._exited = False
        self._ending_lock = threading.Lock()
        self._notes: list[str] = []
        self._began = steady.now()

    @property
    def _pid(self) -> int | None:
        return getattr(self.popen, "pid", None)

    def run_to_exit(self) -> None:
        """On a worker: start the program and wait for it."""
        stdin: Any = _StdinThatReports(self.streams.child_ends[0], self)
        self._exit_code = subprocess.run(self.launch.argv, stdin=stdin, **self._options()).returncode
        if self.popen is None:
            raise RuntimeError(
                "subprocess.run is mocked, so the command didn't start: end that patch before running one, "
                "or use a stub"
            )

    def start_only(self) -> None:
        """On a worker: start the program, for ``wait_for_exit`` to wait for on a free thread."""
        stdin = self.streams.child_ends[0]
        argv = (
            controlled_by(stdin, self.launch.argv, self.launch.env) if self.streams.tty else self.launch.argv
        )
        self.popen = subprocess.Popen(argv, stdin=stdin, **self._options())

    def note_start(self, failure: BaseException | None) -> None:
        if failure is not None:
            self.note_exit(failure)

    def wait_for_worker(self) -> None:
        with self.on_worker:
            pass

    def wait_for_exit(self) -> None:
        self.wait_for_worker()
        if self.popen is not None:
            self._exit_code = self.popen.wait()
            self.note_exit(None)

    def _options(self) -> dict[str, Any]:
        _, stdout, stderr = self.streams.child_ends
        env = {**self.launch.env, self._marker[0]: self._marker[1]}
        return {
            "stdout": stdout,
            "stderr": stderr,
            "env": env,
            "cwd": self.launch.cwd,
            "start_new_session": True,
        }

    def note_exit(self, start_failure: BaseException | None) -> None:
        if start_failure is not None:
            self.start_failure = explain_start_failure(start_failure, self.launch.argv[0])
        self._exited = True
        self.streams.wake()

    def send(self, data: bytes, *, then_close: bool = False) -> None:
        self.sent.append(data)
        self.streams.send(data, then_close=then_close)

    def supervise(self, timeout: float | None, finished: Callable[[Job, CommandResult], None]) -> None:
        """Carry the streams until the program exits or has to be ended, then publish its result."""
        deadline = None if timeout is None else self._began + timeout
        try:
            while not self._exited:
                remaining = None if deadline is None else deadline - steady.now()
                if self._is_flooding() or (remaining is not None and remaining <= 0):
                    self.end(_FLOODED if self._is_flooding() else TIMED_OUT)
                    break
                self.streams.transfer(remaining)
                with self.changed:
                    self.changed.notify_all()
        except BaseException:
            # In a session of its own, the program didn't get the terminal's Ctrl-C.
            self.end("interrupted")
            raise
        finally:
            self._finish(finished)

    def end(self, reason: str) -> list[str]:
        """End the program and its descendants. Return the lines that are too late for its result."""
        with self._ending_lock:
            # The worker is about to start it, unless Ctrl-C came before it was asked to.
            while not self._exited and not self._pid and steady.now() < self._began + _START_PATIENCE:
                time.sleep(0.001)
            known, pid = set(self.left_behind), self._pid
            if not self._exited:
                self.ending = self.ending or reason
                known |= tree.session_members(pid) if pid else set()
            notes = tree.end_processes("=".join(self._marker) + "\0", known)
            if pid and self.popen and self.popen.returncode is None and not procfs.can_list_processes():
                # Its id is its own until it has been waited for, and so is the group of that id.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(pid, signal.SIGKILL)
            if self.result is not None:
                return first_few(notes)
            self._notes += notes
            return []

    def _finish(self, finished: Callable[[Job, CommandResult], None]) -> None:
        patience = steady.now() + 2
        while not self._exited and steady.now() < patience:
            self.streams.transfer(0.1)
        if self._exited:
            self.wait_for_worker()
        self._note_what_is_left()
        self.streams.after_exit()
        if self._is_flooding() and not self.ending:
            self.ending = _FLOODED
            self.end(_FLOODED)
        with self._ending_lock, self.changed:
            self.result = self.result_so_far()
            try:
                finished(self, self.result)
            finally:
                self.changed.notify_all()

    def _note_what_is_left(self) -> None:
        """Later, a process that emptied its environment can't be told from a stranger."""
        if self._pid and self.start_failure is None:
            try:
                os.killpg(self._pid, 0)  # Signal 0 only asks whether the group has members.
            except OSError:
                return
            self.left_behind = tree.session_members(self._pid)

    def _is_flooding(self) -> bool:
        return len(self.streams.stdout) + len(self.streams.stderr) > self._max_output

    def result_so_far(self) -> CommandResult:
        ending = "could not start" if self.start_failure else self.ending
        about = Circumstances(
            self.launch.command_line,
            b"".join(self.sent),
            self.streams.tty,
            ending,
            tuple(first_few(self._notes)),
        )
        stdout, stderr = bytes(self.streams.stdout), bytes(self.streams.stderr)
        if len(stdout) + len(stderr) > self._max_output:
            stderr = stderr[: max(self._max_output - len(stdout), self._max_output // 2)]
            stdout = stdout[: self._max_output - len(stderr)]
        duration = steady.now() - self._began
        return CommandResult(self.launch.argv, self._exit_code, stdout, stderr, duration, about)

    def raise_if_broken(self) -> None:
        if self.start_failure is not None:
            raise self.start_failure
        if self.ending == _FLOODED and self.result is not None:
            raise OutputLimitExceeded(self.result, self._max_output)
