"""Starting the program's own process, and hearing of its exit."""

from __future__ import annotations

import os
import subprocess
import sys
from typing import Any

from ..launch.context import Launch
from ..launch.lookup import explain_start_failure
from ..system.signals import signal_reset
from ..terminal.pty import taking_terminal
from . import tree
from .streams import Streams


class _StdinThatReports:
    """``subprocess.run`` never shows its Popen, which a timeout needs in order to end the right session.

    Popen asks this object for its descriptor, and so becomes known, with or without /proc.
    """

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self.popen: subprocess.Popen[bytes] | None = None

    def fileno(self) -> int:
        self.popen = sys._getframe(1).f_locals["self"]
        return self._fd


class Child:
    """One process. A worker starts it, by ``run_to_exit`` or ``start``, and any thread may ask about it."""

    def __init__(self, launch: Launch, streams: Streams, marker: str) -> None:
        """``marker`` is a ``NAME=value`` for its environment."""
        self.launch = launch
        self.marker = marker
        self.start_failure: BaseException | None = None
        self.is_over = False  # It has been waited for, or could not start.
        self._streams = streams
        self._stdin = _StdinThatReports(streams.program_ends.stdin)
        self._spawned: subprocess.Popen[bytes] | None = None

    @property
    def popen(self) -> subprocess.Popen[bytes] | None:
        return self._spawned or self._stdin.popen

    @property
    def pid(self) -> int | None:
        return getattr(self.popen, "pid", None)

    @property
    def exit_code(self) -> int | None:
        if self.popen is None or self.start_failure is not None:
            return None
        return self.popen.returncode

    def has_exited(self) -> bool:
        """Also if the thread that waits for it hasn't heard of that yet."""
        return self.is_over or (self.pid is not None and tree.has_exited(self.pid))

    def is_starting(self) -> bool:
        """A forked child has an id a moment before it has the session by which it is found."""
        try:
            return not self.is_over and (not self.pid or os.getsid(self.pid) != self.pid)
        except OSError:
            return False

    def run_to_exit(self) -> None:
        stdin: Any = self._stdin
        subprocess.run(self.launch.argv, stdin=stdin, **self._options())
        if self.popen is None:
            raise RuntimeError(
                "subprocess.run is mocked, so the command didn't start: end that patch before running one, "
                "or use a stub"
            )

    def start(self) -> None:
        stdin = self._streams.program_ends.stdin
        self._spawned = subprocess.Popen(self.launch.argv, stdin=stdin, **self._options())

    def note_start(self, failure: BaseException | None) -> None:
        if failure is not None:
            self.note_exit(failure)

    def wait_for_exit(self) -> None:
        if self.popen is not None:
            self.popen.wait()
            self.note_exit(None)

    def note_exit(self, start_failure: BaseException | None) -> None:
        if start_failure is not None:
            self.start_failure = explain_start_failure(start_failure, self.launch.argv[0])
        self.is_over = True
        self._streams.wake()

    def _options(self) -> dict[str, Any]:
        name, _, value = self.marker.partition("=")
        ends = self._streams.program_ends
        before_exec = signal_reset()
        if ends.terminal is not None:
            before_exec = taking_terminal(ends.terminal, then=before_exec)
        return {
            "stdout": ends.stdout,
            "stderr": ends.stderr,
            "env": {**self.launch.env, name: value},
            "cwd": self.launch.cwd,
            "start_new_session": ends.terminal is None,
            "preexec_fn": before_exec,
        }
