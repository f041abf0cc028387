"""Tells the watcher of a running program by its id and start time.

The sandbox's marker isn't enough: ``env -i`` clears it, and servers such as Redis write their title over it.
"""

import os

from ..storage import watcher
from ..system import procfs


class WatchedProgram:
    """The program of one command. ``marker`` is the ``NAME=value`` that the command starts with."""

    def __init__(self, marker: str) -> None:
        self._marker = marker
        self._is_noticed = False
        self._details: tuple[object, ...] = ()

    def notice(self, pid: int | None) -> None:
        """Have this child ended if the test's process dies. Only the first call with an id does anything."""
        if pid and not self._is_noticed:
            self._is_noticed = True
            try:
                status = procfs.status(pid) if procfs.is_available() else None
            except OSError:  # At the limit of open files. The marker will have to do.
                return
            if status is not None and status.parent == os.getpid():
                self._details = (self._marker, *status.key)
                watcher.watch(watcher.PROGRAM, self._details)

    def forget(self) -> None:
        if self._details:
            watcher.forget(watcher.PROGRAM, self._details)
