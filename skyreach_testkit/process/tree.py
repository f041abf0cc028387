"""Finding and ending the processes that a sandbox started, and no others.

A process is signalled only by its own id, and only when it is identified: it carries the marker in
its environment, was seen in a command's session, or descends from or shares a session with one of those.
"""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Collection

from . import procfs
from .procfs import Identity, can_list_processes

_GRACE = 0.25
_PATIENCE = 5.0


def session_members(session: int) -> set[Identity]:
    """Only meaningful while the session is known to be the caller's."""
    if not can_list_processes():
        return set()
    return {status.identity for status in procfs.living().values() if status.session == session}


def end_processes(marker: str, known: Collection[Identity] = (), since: int | None = None) -> list[str]:
    """End what is identified, first politely. Return a transcript line for each.

    ``marker`` is the start of an environment entry. ``since`` is when the first of them was started,
    if this process started them.
    """
    if not can_list_processes():
        return []
    names: dict[Identity, str] = {}
    began = time.monotonic()
    pause = 0.001
    while alive := _identify(b"\0" + marker.encode(), {*known, *names}, since):
        waited = time.monotonic() - began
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


def _identify(marker: bytes, known: set[Identity], since: int | None) -> set[Identity]:
    everyone = procfs.living(fresh=since is None)
    me = everyone.pop(os.getpid())
    oldest = 0 if since is None else me.identity.started
    candidates = [status for status in everyone.values() if status.identity.started >= oldest]
    ours = {
        status.identity.pid
        for status in candidates
        if status.identity in known or marker in b"\0" + procfs.environment(status.identity.pid)
    }
    # A marker can be passed to an outside server along with a request. Its session is not ours.
    foreign = {me.session, *(s.session for s in everyone.values() if s.identity.started < (since or 0))}
    while ours:
        sessions = {everyone[pid].session for pid in ours} - foreign
        sessions = {leader for leader in sessions if leader in ours or (since and leader not in everyone)}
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
