"""Finding and ending the processes that a sandbox started, and no others.

A process is signalled only by its own id, and only when it is identified: it carries the marker in
its environment, was seen in a command's session, is vouched for by the sandbox's ``Confinement``, descends
from one of those, or is in a session that one of those leads.
"""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Collection

from .. import clocks, procfs
from ..processes import Confined, ProcessKey, ProcessTable, Status

assert sys.platform != "win32"

_GRACE = 0.25
_PATIENCE = 5.0
_LONGEST_BREAK = 1.0  # Far too short for a system to go through all its process ids.

_table: ProcessTable = procfs
can_list_processes = _table.is_available
# Taken before a sandbox's first command, this is a ``since`` that none of its processes precedes.
latest_start = _table.latest_start


def group_has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)  # Signal 0 only asks.
    except OSError:
        return False
    return True


def has_exited(pid: int) -> bool:
    """Tell whether a process has exited. False if that can't be known."""
    if not can_list_processes():
        return False
    status = _table.status(pid)
    return status is None or not status.alive


def is_running(pid: int) -> bool:
    """Tell whether a process runs. False if that can't be known."""
    return can_list_processes() and not has_exited(pid)


def session_members(session: int, *, since: int = 0) -> set[ProcessKey]:
    """Return the live processes of a session. The caller must know that the session is still its own."""
    if not can_list_processes():
        return set()
    since = max(since, _table.own_start())
    everyone = _table.living(since=since).values()
    return {status.key for status in everyone if status.session == session and status.key.started >= since}


def find_processes(
    marker: str, known: Collection[ProcessKey], confined: Confined, *, since: int = 0
) -> set[ProcessKey]:
    if not can_list_processes():
        return set()
    return _identify(marker, set(known), confined, max(since, _table.own_start()))


def end_processes(
    marker: str,
    known: Collection[ProcessKey] = (),
    *,
    confined: Confined | None = None,
    started_here: bool = True,
    since: int = 0,
) -> list[str]:
    """End what is identified, first politely. Return a transcript line for each.

    ``marker`` is the start of an environment entry. If they were ``started_here``, nothing older than
    this process is considered. Nor is anything that started before ``since``.
    """
    if not can_list_processes():
        return []
    if started_here:
        since = max(since, _table.own_start())
    names: dict[ProcessKey, str] = {}
    began = clocks.monotonic()
    pause = 0.001
    while alive := _identify(marker, {*known, *names}, confined, since):
        waited = clocks.monotonic() - began
        if waited > _PATIENCE:
            break
        newcomers = sorted(alive.difference(names))
        names.update({key: _table.name(key.pid) for key in newcomers})
        if waited > _GRACE:
            for key in sorted(alive):
                _signal(key, signal.SIGKILL)
        else:
            for key in newcomers:
                _signal(key, signal.SIGTERM)
        # Only a parent is told of an exit, and most of these are not our children.
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
    return [
        f"[{'could not end' if key in alive else 'ended'} process {key.pid}: {name}]"
        for key, name in names.items()
    ]


def _identify(marker: str, known: set[ProcessKey], confined: Confined | None, since: int) -> set[ProcessKey]:
    """Return the live processes that are the sandbox's, by the rule at the top of this file."""
    everyone = _table.living(since=since)
    del everyone[os.getpid()]
    candidates = [status for status in everyone.values() if status.key.started >= since]
    ours = {status.key for status in candidates if status.key in known or _carries(marker, status.key)}
    if confined is not None:
        ours |= confined([status.key for status in candidates if status.key not in ours])
    if not ours:
        return set()
    heads = _session_heads(everyone)
    while True:
        # ``confined`` may have added a process that is younger than the list, and has a stranger's old id.
        parents = {status.key.pid for status in candidates if status.key in ours}
        sessions = {session for session, head in heads.items() if head in ours} - {os.getsid(0)}
        kin = {status.key for status in candidates if status.parent in parents or status.session in sessions}
        if kin <= ours:
            return ours
        ours |= kin


def _carries(marker: str, key: ProcessKey) -> bool:
    return b"\0" + marker.encode() in b"\0" + _table.environment(key.pid)


def _session_heads(everyone: dict[int, Status]) -> dict[int, ProcessKey]:
    """Map each session to the process that decides whose it is: its leader, or else its oldest member.

    Any member won't do, since a marker can reach an outside server's worker with a request.
    """
    heads: dict[int, ProcessKey] = {}
    for status in sorted(everyone.values(), key=lambda status: (status.key.started, status.key.pid)):
        head = everyone.get(status.session, status)
        heads.setdefault(status.session, head.key)
    return heads


def _signal(key: ProcessKey, number: int) -> None:
    """Signal a process, unless its id has passed to another."""
    status = _table.status(key.pid)
    if status is not None and status.key == key:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(key.pid, number)


def end_group(group: int) -> None:
    """End a process group, where processes can't be listed. The caller knows that it is still its own."""
    deadline = clocks.monotonic() + _GRACE
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM)
        while clocks.monotonic() < deadline:
            time.sleep(0.005)
            os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)


class WatchedGroup:
    """What a command left in its process group, on a system whose processes can't be listed.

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
            if not group_has_members(group) or clocks.monotonic() - seen > _LONGEST_BREAK:
                return None
            if is_ending:
                return end_group(group)
            seen = clocks.monotonic()

    def end(self) -> None:
        self._ending.set()
        self._thread.join()
