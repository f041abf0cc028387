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
from typing import NamedTuple

from ..text.display import one_line

_GRACE = 0.25
_PATIENCE = 5.0


class Identity(NamedTuple):
    """Ids are reused; an id and a start time together are not."""

    pid: int
    started: int


class _Status(NamedTuple):
    identity: Identity
    parent: int
    session: int
    loading: bool


def can_list_processes() -> bool:
    try:
        # A /proc mounted for another namespace would give other processes' ids.
        return os.readlink("/proc/self") == str(os.getpid())
    except OSError:
        return False


def ticks_now() -> int:
    """The present, in the unit of ``Identity.started``."""
    if not hasattr(time, "CLOCK_BOOTTIME"):
        return 0
    return int(time.clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK"))


def session_members(session: int) -> set[Identity]:
    """Only meaningful while the session is known to be the caller's."""
    if not can_list_processes():
        return set()
    return {status.identity for status in _all_processes().values() if status.session == session}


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
        names.update({identity: _name(identity.pid) for identity in newcomers})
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
    everyone = _all_processes()
    me = everyone.pop(os.getpid())
    oldest = 0 if since is None else me.identity.started
    candidates = [status for status in everyone.values() if status.identity.started >= oldest]
    ours = {
        status.identity.pid
        for status in candidates
        if status.identity in known or marker in b"\0" + _environment(status.identity.pid)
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


def _all_processes() -> dict[int, _Status]:
    found: dict[int, _Status] = {}
    listed: set[str] = set()
    # A daemon that forks and exits between the listing and the reading would be missed.
    for _ in range(5):
        new = set(filter(str.isdigit, os.listdir("/proc"))) - listed
        if not new:
            break
        listed |= new
        found.update((status.identity.pid, status) for pid in new if (status := _status(int(pid))))
    return found


def _status(pid: int) -> _Status | None:
    """None for a kernel thread, or a process that has exited."""
    # The second field is the program's name, which may hold spaces and brackets.
    fields = _read(pid, "stat").rpartition(b") ")[2].split(None, 24)
    if not fields or fields[3] == b"0" == fields[20] or (fields[0] in b"ZX" and fields[17] in b"01"):
        return None
    loading = fields[20] != b"0" and fields[23] == b"0"
    return _Status(Identity(pid, int(fields[19])), int(fields[1]), int(fields[3]), loading)


def _environment(pid: int) -> bytes:
    environment = _read(pid, "environ")
    if environment:
        return environment
    # In the middle of exec it reads as empty.
    for _ in range(100):
        status = _status(pid)
        if status is None or not status.loading:
            break
        time.sleep(0.001)
    return _read(pid, "environ")


def _name(pid: int) -> str:
    words = _read(pid, "cmdline").replace(b"\0", b" ").strip() or _read(pid, "comm").strip()
    return one_line(os.fsdecode(words[:200]))


def _read(pid: int, name: str) -> bytes:
    try:
        file = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
        try:
            data = os.read(file, 1 << 16)
            while name == "environ" and (more := os.read(file, 1 << 16)):
                data += more
            return data
        finally:
            os.close(file)
    except OSError:
        return b""


def _signal(identity: Identity, number: int) -> None:
    status = _status(identity.pid)
    if status is not None and status.identity == identity:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(identity.pid, number)
