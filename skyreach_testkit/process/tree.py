"""Finding and ending the processes that a sandbox started, and no others.

A process is signalled only by its own id, and only when it is identified: it carries the marker in
its environment, was seen in a command's session, descends from one of those, or is in a session that one
of those leads.
"""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Collection

from ..system import clocks as steady
from ..system import procfs
from ..system.procfs import Identity, can_list_processes

_GRACE = 0.25
_PATIENCE = 5.0


def session_members(session: int) -> set[Identity]:
    """Only meaningful while the session is known to be the caller's."""
    if not can_list_processes():
        return set()
    return {status.identity for status in procfs.living().values() if status.session == session}


def end_processes(marker: str, known: Collection[Identity] = (), *, started_here: bool = True) -> list[str]:
    """End what is identified, first politely. Return a transcript line for each.

    ``marker`` is the start of an environment entry. If they were ``started_here``, nothing older than
    this process is considered.
    """
    if not can_list_processes():
        return []
    names: dict[Identity, str] = {}
    began = steady.now()
    pause = 0.001
    while alive := _identify(b"\0" + marker.encode(), {*known, *names}, started_here):
        waited = steady.now() - began
        if waited > _PATIENCE:
            break
        newcomers = sorted(alive.difference(names))
        names.update({identity: procfs.name(identity.pid) for identity in newcomers})
        for identity in sorted(alive) if waited > _GRACE else newcomers:
            _signal(identity, signal.SIGKILL if waited > _GRACE else signal.SIGTERM)
        # Only a parent is told of an exit, and most of these are not our children.
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
    return [
        f"[{'could not end' if identity in alive else 'ended'} process {identity.pid}: {name}]"
        for identity, name in names.items()
    ]


def _identify(marker: bytes, known: set[Identity], started_here: bool) -> set[Identity]:
    everyone = procfs.living(fresh=not started_here)
    me = everyone.pop(os.getpid())
    oldest = me.identity.started if started_here else 0
    candidates = [status for status in everyone.values() if status.identity.started >= oldest]
    ours = {
        status.identity.pid
        for status in candidates
        if status.identity in known or marker in b"\0" + procfs.environment(status.identity.pid)
    }
    if not ours:
        return set()
    # A marker can reach an outside server's worker with a request, so a session is ours only if its
    # leader is, or, once that has gone, its oldest member.
    youngest_first = sorted(
        everyone.values(), key=lambda s: (s.identity.started, s.identity.pid), reverse=True
    )
    eldest = {status.session: status.identity.pid for status in youngest_first}
    while True:
        sessions = {s for s, pid in eldest.items() if (s if s in everyone else pid) in ours} - {me.session}
        kin = {s.identity.pid for s in candidates if s.parent in ours or s.session in sessions}
        if kin <= ours:
            break
        ours |= kin
    return {everyone[pid].identity for pid in ours}


def _signal(identity: Identity, number: int) -> None:
    status = procfs.status(identity.pid)
    if status is not None and status.identity == identity:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(identity.pid, number)
