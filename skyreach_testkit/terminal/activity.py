"""Whether the programs on a terminal are still at work on what was typed."""

import contextlib
import math
import os

from ..system import clocks, procfs

_LONGEST_REACTION = 1.0
_LONGEST_REACTION_IF_RESTLESS = 0.02


class Reaction:
    """The time from a program's reading of some input until it rests. One that never does gets little."""

    def __init__(self) -> None:
        self._began = -math.inf
        self._was_going_on = False
        self._is_restless = False

    def begin(self) -> None:
        self._began = clocks.monotonic()
        self._was_going_on = False

    def goes_on(self, terminal: int) -> bool:
        if not _is_at_work(terminal):
            self._is_restless = False
            return False
        longest = _LONGEST_REACTION_IF_RESTLESS if self._is_restless else _LONGEST_REACTION
        if clocks.monotonic() - self._began < longest:
            self._was_going_on = True
            return True
        if self._was_going_on:
            self._is_restless = True
        return False


def _is_at_work(terminal: int) -> bool:
    """True also if that can't be known."""
    if not procfs.is_available():
        return True
    try:
        everyone = procfs.living()
        leader = everyone.get(os.tcgetpgrp(terminal))
        if leader is None:
            return True
        return any(_has_busy_thread(pid) for pid, seen in everyone.items() if seen.session == leader.session)
    except OSError:
        return True


def _has_busy_thread(pid: int) -> bool:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It has just exited.
        statuses = [procfs.status(int(thread)) for thread in os.listdir(f"/proc/{pid}/task")]
        return any(status is not None and status.busy for status in statuses)
    return False
