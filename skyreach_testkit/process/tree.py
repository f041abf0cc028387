"""Finding and ending the processes that a sandbox started, and no others.

A process is signalled only by its own id, and only when it is identified: it carries the marker in
its environment, was seen in a command's session, descends from one of those, or is in a session that one
of those leads.
"""

import contextlib
import os
import signal
import time
from collections.abc import Collection

from ..system import clocks, procfs
from ..system.processes import ProcessKey, ProcessTable

_GRACE = 0.25
_PATIENCE = 5.0

_table: ProcessTable = procfs
can_list_processes = _table.is_available


def group_has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)  # Signal 0 only asks.
    except OSError:
        return False
    return True


def session_members(session: int) -> set[ProcessKey]:
    """Only meaningful while the session is known to be the caller's."""
    if not can_list_processes():
        return set()
    return {status.key for status in _table.living().values() if status.session == session}


def end_processes(marker: str, known: Collection[ProcessKey] = (), *, started_here: bool = True) -> list[str]:
    """End what is identified, first politely. Return a transcript line for each.

    ``marker`` is the start of an environment entry. If they were ``started_here``, nothing older than
    this process is considered.
    """
    if not can_list_processes():
        return []
    names: dict[ProcessKey, str] = {}
    began = clocks.monotonic()
    pause = 0.001
    while alive := _identify(b"\0" + marker.encode(), {*known, *names}, started_here):
        waited = clocks.monotonic() - began
        if waited > _PATIENCE:
            break
        newcomers = sorted(alive.difference(names))
        names.update({key: _table.name(key.pid) for key in newcomers})
        for key in sorted(alive) if waited > _GRACE else newcomers:
            _signal(key, signal.SIGKILL if waited > _GRACE else signal.SIGTERM)
        # Only a parent is told of an exit, and most of these are not our children.
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
    return [
        f"[{'could not end' if key in alive else 'ended'} process {key.pid}: {name}]"
        for key, name in names.items()
    ]


def _identify(marker: bytes, known: set[ProcessKey], started_here: bool) -> set[ProcessKey]:
    everyone = _table.living(fresh=not started_here)
    me = everyone.pop(os.getpid())
    oldest = me.key.started if started_here else 0
    candidates = [status for status in everyone.values() if status.key.started >= oldest]
    ours = {
        status.key.pid
        for status in candidates
        if status.key in known or marker in b"\0" + _table.environment(status.key.pid)
    }
    if not ours:
        return set()
    # A marker can reach an outside server's worker with a request, so a session is ours only if its
    # leader is, or, once that has gone, its oldest member.
    youngest_first = sorted(everyone.values(), key=lambda s: (s.key.started, s.key.pid), reverse=True)
    eldest = {status.session: status.key.pid for status in youngest_first}
    while True:
        sessions = {s for s, pid in eldest.items() if (s if s in everyone else pid) in ours} - {me.session}
        kin = {s.key.pid for s in candidates if s.parent in ours or s.session in sessions}
        if kin <= ours:
            break
        ours |= kin
    return {everyone[pid].key for pid in ours}


def _signal(key: ProcessKey, number: int) -> None:
    status = _table.status(key.pid)
    if status is not None and status.key == key:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(key.pid, number)
