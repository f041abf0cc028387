"""The life of one command, in the order in which it happens: start, carry the streams, end, publish."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from ..isolation.workers import Workers
from ..launch.context import Launch
from ..launch.lookup import explain_start_failure
from ..system import clocks
from ..system.processes import ProcessKey
from ..system.signals import signal_reset
from ..terminal.pty import taking_terminal
from ..text.display import first_few
from . import tree
from .result import CommandDetails, CommandResult, Ending, OutputLimitExceeded
from .streams import Streams

_START_PATIENCE = 10.0
_EXIT_PATIENCE = 2.0
_SETTLE_PATIENCE = 0.1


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
    """One program. One thread lives its life, by ``run`` or ``spawn``, and any thread may ``end`` it."""

    def __init__(
        self, launch: Launch, streams: Streams, marker: str, finished: Callable[[Job, CommandResult], None]
    ) -> None:
        """``marker`` is a ``NAME=value`` for its environment. ``finished`` hears the result first."""
        self.launch, self.streams = launch, streams
        self.popen: subprocess.Popen[bytes] | None = None
        self.changed = threading.Condition()  # More output, or the result.
        self.result: CommandResult | None = None
        self.start_failure: BaseException | None = None
        self.ending: Ending | None = None  # Why the kit ended it, if it did.
        self.left_behind: set[ProcessKey] = set()
        self.left_group: tree.WatchedGroup | None = None
        self._marker, self._finished = marker, finished
        self._exited = False
        self._ending_lock = threading.Lock()  # Holds the result back until the notes of an ending are in.
        self._notes: list[str] = []
        self._began = clocks.monotonic()

    def run(self, workers: Workers, timeout: float | None) -> None:
        """A worker sits in ``subprocess.run`` for as long as the program runs."""
        try:
            with workers.doing(self._run_to_exit, self._note_exit, _EXIT_PATIENCE):
                self._carry_streams(timeout)
        finally:
            self._publish()

    def spawn(self, workers: Workers, started: threading.Event) -> None:
        """A worker only starts the program, so that the collector needn't be paused while the test talks."""
        try:
            with workers.doing(self._start, self._note_start):
                pass
            started.set()
            in_thread(self._wait_for_exit)
            self._carry_streams(None)
        finally:
            started.set()
            self._publish()

    def _run_to_exit(self) -> None:
        stdin: Any = _StdinThatReports(self.streams.child_ends[0], self)
        subprocess.run(self.launch.argv, stdin=stdin, **self._options())
        if self.popen is None:
            raise RuntimeError(
                "subprocess.run is mocked, so the command didn't start: end that patch before running one, "
                "or use a stub"
            )

    def _start(self) -> None:
        self.popen = subprocess.Popen(self.launch.argv, stdin=self.streams.child_ends[0], **self._options())

    def _options(self) -> dict[str, Any]:
        name, _, value = self._marker.partition("=")
        tty, reset = self.streams.wiring.tty, signal_reset()
        return {
            "stdout": self.streams.child_ends[1],
            "stderr": self.streams.child_ends[2],
            "env": {**self.launch.env, name: value},
            "cwd": self.launch.cwd,
            "start_new_session": not tty,
            "preexec_fn": taking_terminal(then=reset) if tty else reset,
        }

    def _note_start(self, failure: BaseException | None) -> None:
        if failure is not None:
            self._note_exit(failure)

    def _wait_for_exit(self) -> None:
        if self.popen is not None:
            self.popen.wait()
            self._note_exit(None)

    def _note_exit(self, start_failure: BaseException | None) -> None:
        if start_failure is not None:
            self.start_failure = explain_start_failure(start_failure, self.launch.argv[0])
        self._exited = True
        self.streams.wake()

    def _carry_streams(self, timeout: float | None) -> None:
        """Until the program exits, or has to be ended."""
        try:
            while not self._exited:
                remaining = None if timeout is None else self._began + timeout - clocks.monotonic()
                if self.streams.is_flooded or (remaining is not None and remaining <= 0):
                    self.end(Ending.FLOODED if self.streams.is_flooded else Ending.TIMED_OUT)
                    break
                self.streams.transfer(remaining)
                with self.changed:
                    self.changed.notify_all()
        except BaseException:
            # In a session of its own, the program didn't get the terminal's Ctrl-C.
            self.end(Ending.INTERRUPTED)
            raise
        finally:
            patience = clocks.monotonic() + _EXIT_PATIENCE
            while not self._exited and clocks.monotonic() < patience:
                self.streams.transfer(0.1)

    def end(self, reason: Ending) -> list[str]:
        """End the program and its descendants. Return the lines that are too late for its result."""
        with self._ending_lock:
            # The worker is about to start it, unless Ctrl-C came before it was asked to.
            while self._is_starting() and clocks.monotonic() < self._began + _START_PATIENCE:
                time.sleep(0.001)
            known, pid = set(self.left_behind), self._pid
            if not self._exited:
                if not (pid and tree.has_exited(pid)):  # Its thread may not have heard of that yet.
                    self.ending = self.ending or reason
                if self.streams.terminal:
                    self.streams.terminal.remember_screen()
                known |= tree.session_members(pid) if pid else set()
            notes = tree.end_processes(f"{self._marker}\0", known)
            if pid and self.popen and self.popen.returncode is None and not tree.can_list_processes():
                # Its id is its own until it has been waited for, and so is the group of that id.
                tree.end_group(pid)
            if reason == Ending.TIMED_OUT:
                # What is still in the terminal can take seconds to draw on a huge screen.
                self.streams.draw_until = min(self.streams.draw_until, clocks.monotonic() + 0.5)
            if self.result is not None:
                return first_few(notes)
            self._notes += notes
            return []

    def let_settle(self) -> None:
        """A program that has printed its last words needs a moment to exit. One that is idle gets none."""
        deadline = clocks.monotonic() + _SETTLE_PATIENCE
        with self.changed:
            while self.result is None and self._pid and clocks.monotonic() < deadline:
                if self._exited or tree.has_exited(self._pid):
                    self.changed.wait_for(lambda: self.result is not None, _EXIT_PATIENCE)
                elif tree.is_busy(self._pid):
                    self.changed.wait(0.002)
                elif not tree.has_exited(self._pid):
                    return

    def _is_starting(self) -> bool:
        """A forked child has an id a moment before it has the session by which it is found."""
        try:
            return not self._exited and (not self._pid or os.getsid(self._pid) != self._pid)
        except OSError:
            return False

    def _publish(self) -> None:
        # Later, a process that emptied its environment can't be told from a stranger.
        if self._pid and self.start_failure is None and tree.group_has_members(self._pid):
            self.left_behind = tree.session_members(self._pid)
            self.left_group = None if tree.can_list_processes() else tree.WatchedGroup(self._pid)
        self.streams.after_exit()
        if self.streams.is_flooded and not self.ending:
            self.ending = Ending.FLOODED
            self.end(Ending.FLOODED)
        with self._ending_lock, self.changed:
            self.result = self.result_so_far()
            try:
                self._finished(self, self.result)
            finally:
                self.changed.notify_all()

    @property
    def _pid(self) -> int | None:
        return getattr(self.popen, "pid", None)

    def result_so_far(self) -> CommandResult:
        wiring, terminal = self.streams.wiring, self.streams.terminal
        details = CommandDetails(
            self.launch.command_line,
            b"".join(self.streams.sent) if wiring.input is None else wiring.input,
            wiring.tty,
            Ending.NOT_STARTED if self.start_failure else self.ending,
            tuple(first_few(self._notes)),
            terminal.view() if terminal else None,
            stderr_is_merged=wiring.tty or wiring.merge_stderr,
            is_typed=wiring.tty and wiring.input is None,
        )
        code = self.popen.returncode if self.popen and not self.start_failure else None
        duration = clocks.monotonic() - self._began
        return CommandResult(self.launch.argv, code, *self.streams.output(), duration, details)

    def raise_if_broken(self) -> None:
        if self.start_failure is not None:
            raise self.start_failure
        if self.ending == Ending.FLOODED and self.result is not None:
            raise OutputLimitExceeded(self.result, self.streams.wiring.max_output)


def in_thread(function: Callable[..., None], *args: object) -> None:
    threading.Thread(target=function, args=args, name="skyreach-process", daemon=True).start()
