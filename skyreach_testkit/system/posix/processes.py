"""Starting a command so that all its descendants can be found, and ending those and no others.

Each command has a session of its own, and a marker in its environment. A process is signalled only by its own
id, and only when it is identified: it carries the marker, was seen in a command's session, is vouched for by
the sandbox's isolation, descends from one of those, or is in a session that one of those leads.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # Without the enums, asking for all takes a microsecond.
import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from subprocess import Popen
from typing import Any

from .. import procfs
from ..procfs import Confined, Moment, ProcessKey, Status
from . import clocks, pipes

assert sys.platform != "win32"


LEAVES_ORPHANS = True  # A command outlives the test's process, unless another process ends it.
starter_pid = os.getppid
register_at_fork = os.register_at_fork


# The processes of a command, and of a sandbox


class CommandTree:
    """The processes of one command. ``marker`` is the ``NAME=value`` that it starts with."""

    def __init__(self, marker: str, since: Moment) -> None:
        self._marker = marker
        self._since = since
        self._ignored_signals = _ignored_signals()  # Now, since the answer depends on the thread.
        self.left_behind: set[ProcessKey] = set()
        self.left_group: WatchedGroup | None = None

    def popen_options(self, terminal: int | None) -> dict[str, Any]:
        """Return the keywords with which the program must be started."""
        before_exec = _signal_reset(self._ignored_signals)
        if terminal is not None:
            before_exec = pipes.taking_terminal(terminal, then=before_exec)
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
        return procfs.is_available() and not is_running(popen.pid)

    def send_signal(self, popen: Popen[bytes], number: int) -> None:
        popen.send_signal(number)

    def note_exit(self, pid: int) -> None:
        """Note what the program has left running. Call it as soon as the program has been waited for."""
        # Later, a process that emptied its environment can't be told from a stranger.
        if _group_has_members(pid):
            self.left_behind = _session_members(pid, self._since)
            self.left_group = None if procfs.is_available() else WatchedGroup(pid)

    def is_at_work(self) -> bool:
        """Tell whether anything that the program has left running is busy. False if that can't be known."""
        left = _identify(f"{self._marker}\0", self.left_behind, None, self._since)
        return any(procfs.has_busy_thread(key.pid) for key in left)

    def end(self, running: Popen[bytes] | None) -> list[str]:
        """End them all, and return a transcript line for each. ``running`` is the program, if it runs."""
        known = set(self.left_behind)
        if running is not None:
            known |= _session_members(running.pid, self._since)
        notes = end_processes(f"{self._marker}\0", known, since=self._since)
        if running is not None and running.returncode is None and not procfs.is_available():
            # Its id is its own until it has been waited for, and so is the group of that id.
            _end_group(running.pid)
        return notes


class SandboxTree:
    """What the finished commands of a sandbox have left running. ``marker`` names their variable."""

    def __init__(self, marker: str, confined: Confined, since: Moment) -> None:
        self._marker = f"{marker}="
        self._confined = confined
        self._since = since
        self._known: set[ProcessKey] = set()
        self._groups: list[WatchedGroup] = []

    def take_over(self, finished: CommandTree) -> None:
        self._known |= finished.left_behind
        if finished.left_group is not None:
            self._groups.append(finished.left_group)

    def has_processes(self) -> bool:
        found = _identify(self._marker, self._known, self._confined, self._since)
        self._known |= found  # To identify a daemon that hides takes milliseconds, so it is done once.
        return bool(found)

    def end(self) -> list[str]:
        """End them all, and return a transcript line for each."""
        notes = end_processes(self._marker, self._known, confined=self._confined, since=self._since)
        for group in self._groups:
            group.end()
        return notes


# Finding and ending processes

_GRACE = 0.25
_PATIENCE = 5.0


def is_running(pid: int) -> bool:
    """Tell whether a process runs. False if that can't be known."""
    status = procfs.status(pid) if procfs.is_available() else None
    return status is not None and status.alive


def _session_members(session: int, since: Moment) -> set[ProcessKey]:
    """Return the live processes of a session. The caller must know that the session is still its own."""
    return {status.key for status in since.younger() if status.session == session}


def end_processes(
    marker: str,
    known: Collection[ProcessKey] = (),
    *,
    confined: Confined | None = None,
    since: Moment | None = None,
) -> list[str]:
    """End what is identified, first politely. Return a transcript line for each.

    ``marker`` is the start of an environment entry. Without ``since``, processes of any age are considered.
    """
    names: dict[ProcessKey, str] = {}
    began = clocks.monotonic()
    pause = 0.001
    while alive := _identify(marker, {*known, *names}, confined, since):
        waited = clocks.monotonic() - began
        if waited > _PATIENCE:
            break
        newcomers = sorted(alive.difference(names))
        names.update({key: procfs.name(key.pid) for key in newcomers})
        for key in sorted(alive) if waited > _GRACE else newcomers:
            _send(key, signal.SIGKILL if waited > _GRACE else signal.SIGTERM)
        # Only a parent is told of an exit, and most of these are not our children.
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
    return [
        f"[{'could not end' if key in alive else 'ended'} process {key.pid}: {name}]"
        for key, name in names.items()
    ]


def _identify(
    marker: str, known: set[ProcessKey], confined: Confined | None, since: Moment | None
) -> set[ProcessKey]:
    """Return the live processes that are the sandbox's, by the rule at the top of this file."""
    listed = since.younger() if since else procfs.living().values()
    candidates = [status for status in listed if status.key.pid != os.getpid()]
    ours = {status.key for status in candidates if status.key in known or _carries(marker, status.key)}
    if confined is not None:
        ours |= confined([status.key for status in candidates if status.key not in ours])
    if not ours or all(status.key in ours for status in candidates):
        return ours
    # The head of a session may be older than the candidates, and may have exited since they were listed.
    everyone = procfs.living(since=min(status.key.started for status in candidates))
    heads = _session_heads(everyone | {status.key.pid: status for status in candidates})
    while True:
        # ``confined`` may have added a process that is younger than the list, and has a stranger's old id.
        parents = {status.key.pid for status in candidates if status.key in ours}
        sessions = {session for session, head in heads.items() if head in ours} - {os.getsid(0)}
        kin = {status.key for status in candidates if status.parent in parents or status.session in sessions}
        if kin <= ours:
            return ours
        ours |= kin


def _carries(marker: str, key: ProcessKey) -> bool:
    """Tell whether an entry of the process's environment starts with the marker."""
    return b"\0" + marker.encode() in b"\0" + procfs.environment(key.pid)


def _session_heads(everyone: dict[int, Status]) -> dict[int, ProcessKey]:
    """Map each session to the process that decides whose it is: its leader, or else its oldest member.

    Any member won't do, since a marker can reach an outside server's worker with a request.
    """
    heads: dict[int, ProcessKey] = {}
    for status in sorted(everyone.values(), key=lambda status: (status.key.started, status.key.pid)):
        head = everyone.get(status.session, status)
        heads.setdefault(status.session, head.key)
    return heads


def _send(key: ProcessKey, number: int) -> None:
    """Signal a process, unless its id has passed to another."""
    if procfs.is_alive(key):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(key.pid, number)


# Process groups, for a system whose processes can't be listed

_LONGEST_BREAK = 1.0  # Far too short for a system to go through all its process ids.


def _group_has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)  # Signal 0 only asks.
    except OSError:
        return False
    return True


def _end_group(group: int) -> None:
    """End a process group. The caller knows that it is still its own."""
    deadline = clocks.monotonic() + _GRACE
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM)
        while clocks.monotonic() < deadline:
            time.sleep(0.005)
            os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)


class WatchedGroup:
    """What a command left in its process group.

    An id isn't reused while its group has members. So the group is ours for as long as it is seen
    without a break, and it is given up for good once it is empty or the watch was held up.
    """

    def __init__(self, group: int) -> None:
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._watch, args=[group], name="skyreach-group", daemon=True)
        self._thread.start()

    def _watch(self, group: int) -> None:
        seen = clocks.monotonic()
        while True:
            is_ending = self._ending.wait(0.02)
            if not _group_has_members(group) or clocks.monotonic() - seen > _LONGEST_BREAK:
                return None
            if is_ending:
                return _end_group(group)
            seen = clocks.monotonic()

    def end(self) -> None:
        self._ending.set()
        self._thread.join()


# Signals, and the state of them that a child inherits

CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)
REQUESTS_TO_END = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGKILL)
QUIT = signal.SIGQUIT
# The exit code after ``Popen.terminate``, and that after a SIGTERM from ``os.kill``. They differ on Windows.
TERMINATED = KILLED_BY_ID = -signal.SIGTERM
# Python itself ignores these two, and subprocess restores them.
SIGNALS = [int(number) for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}]


def _discard(number: int, frame: object) -> None:
    """Handle a signal that is to be ignored."""


@contextlib.contextmanager
def ignored_signals_caught() -> Iterator[None]:
    """Have this thread's commands start without a fork, although signals are ignored, as under ``nohup``.

    A program inherits the ignoring of a signal, but not a handler. So a handler that does nothing saves the
    child a step of its own before exec, for which Python would have to copy the whole process.
    """
    with contextlib.ExitStack() as undo:
        for number in _ignored_signals() if threading.current_thread() is threading.main_thread() else ():
            # The kernel itself acts on whether these are ignored.
            if number not in (signal.SIGCHLD, signal.SIGTTIN, signal.SIGTTOU):
                undo.callback(_signal.signal, number, _signal.signal(number, _discard))
        yield


def _ignored_signals() -> list[int]:
    """Return the signals that a command of this thread could inherit as ignored."""
    # The main thread may take its handlers away at any moment, so no other thread can rely on them.
    is_main = threading.current_thread() is threading.main_thread()
    ignoring = (_signal.SIG_IGN,) if is_main else (_signal.SIG_IGN, _discard)
    return [number for number in SIGNALS if _signal.getsignal(number) in ignoring]


def _signal_reset(ignored: list[int]) -> Callable[[], None] | None:
    """Return a function for a child to call before exec, which undoes the ignoring and blocking of signals.

    Usually there is nothing to undo. That gives None, and then subprocess can start the child without a fork.
    """
    if not ignored and not _signal.pthread_sigmask(_signal.SIG_BLOCK, ()):
        return None

    def reset() -> None:
        for number in ignored:
            _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, ())

    return reset


def keep_exit_codes() -> None:
    """Stop ignoring SIGCHLD, or the kernel discards exit codes and subprocess reports each as 0."""
    if _signal.getsignal(signal.SIGCHLD) == _signal.SIG_IGN:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        except ValueError:
            raise RuntimeError(
                "SIGCHLD is ignored, so exit codes would be lost, and only the main thread can change that: "
                "call signal.signal(signal.SIGCHLD, signal.SIG_DFL) there first"
            ) from None
