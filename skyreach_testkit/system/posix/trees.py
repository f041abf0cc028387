"""Each command has a session of its own, and a marker in its environment. ``descendants.py`` finds it so."""

from __future__ import annotations

# ruff: noqa: E402
import sys

assert sys.platform != "win32"

import os
from subprocess import Popen
from typing import Any

from ..processes import Confined, ProcessKey
from . import descendants
from .signals import signal_reset
from .terminals import taking_terminal

LEAVES_ORPHANS = True  # A command outlives the test's process, unless another process ends it.


class CommandTree:
    """The processes of one command. ``marker`` is the ``NAME=value`` that it starts with."""

    def __init__(self, marker: str) -> None:
        self._marker = marker
        self.left_behind: set[ProcessKey] = set()
        self.left_group: descendants.WatchedGroup | None = None

    def popen_options(self, terminal: int | None) -> dict[str, Any]:
        """Return the keywords with which the program must be started."""
        before_exec = signal_reset()
        if terminal is not None:
            before_exec = taking_terminal(terminal, then=before_exec)
        return {"start_new_session": terminal is None, "preexec_fn": before_exec}

    def admit(self, popen: Popen[bytes]) -> None:
        """Take in the program that has just been started. Here it has made its session by itself."""

    def admit_during_run(self, popen: Popen[bytes]) -> None:
        """Do the same for the program that ``subprocess.run`` is about to start."""

    def is_starting(self, pid: int) -> bool:
        """Tell whether the program still lacks the session by which it is found."""
        try:
            return os.getsid(pid) != pid
        except OSError:
            return False

    def has_exited(self, popen: Popen[bytes]) -> bool:
        """Tell whether the program has exited, even while another thread waits for it. False if unknown."""
        return descendants.has_exited(popen.pid)

    def send_signal(self, popen: Popen[bytes], number: int) -> None:
        popen.send_signal(number)

    def note_exit(self, pid: int) -> None:
        """Note what the program has left running. Call it as soon as the program has been waited for."""
        # Later, a process that emptied its environment can't be told from a stranger.
        if descendants.group_has_members(pid):
            self.left_behind = descendants.session_members(pid)
            self.left_group = None if descendants.can_list_processes() else descendants.WatchedGroup(pid)

    def end(self, running: Popen[bytes] | None) -> list[str]:
        """End them all, and return a transcript line for each. ``running`` is the program, if it runs."""
        known = set(self.left_behind)
        if running is not None:
            known |= descendants.session_members(running.pid)
        notes = descendants.end_processes(f"{self._marker}\0", known)
        if running is not None and running.returncode is None and not descendants.can_list_processes():
            # Its id is its own until it has been waited for, and so is the group of that id.
            descendants.end_group(running.pid)
        return notes


class SandboxTree:
    """What the finished commands of a sandbox have left running. ``marker`` names their variable."""

    def __init__(self, marker: str, confined: Confined) -> None:
        self._marker = f"{marker}="
        self._confined = confined
        self._since = descendants.latest_start()  # No process that started earlier can be this sandbox's.
        self._known: set[ProcessKey] = set()
        self._groups: list[descendants.WatchedGroup] = []

    def take_over(self, finished: CommandTree) -> None:
        self._known |= finished.left_behind
        if finished.left_group is not None:
            self._groups.append(finished.left_group)

    def has_processes(self) -> bool:
        found = descendants.find_processes(self._marker, self._known, self._confined, since=self._since)
        self._known |= found  # To identify a daemon that hides takes milliseconds, so it is done once.
        return bool(found)

    def end(self) -> list[str]:
        """End them all, and return a transcript line for each."""
        notes = descendants.end_processes(
            self._marker, self._known, confined=self._confined, since=self._since
        )
        for group in self._groups:
            group.end()
        return notes
