"""Notices a passthrough that leads back to its own stub without end.

A wrapper that looks its own name up on PATH can't be told from a program that starts itself on purpose, as
make does, and whose calls the stub must see. Only the depth shows which it was.
"""

from ..system import procfs
from ..system.processes import ProcessKey

DEEPEST = 25


class Passthroughs:
    """The processes that one stub has turned into the real program."""

    def __init__(self) -> None:
        self._depths: dict[ProcessKey, int] = {}
        self._has_looped = False

    def is_looping(self, pid: int, parent: int) -> bool:
        """Note that this process is to pass through, and tell whether it is part of a loop."""
        lineage = _lineage(pid, parent)
        depth = 1 + max(self._depths.get(key, 0) for key in lineage)
        self._depths[lineage[0]] = depth
        self._has_looped = self._has_looped or depth > DEEPEST
        # A wrapper that tries twice at each level must not get to the bottom again and again.
        return self._has_looped and depth > 1


def _lineage(pid: int, parent: int) -> list[ProcessKey]:
    """Return the process and its ancestors. Without /proc, only its parent is known."""
    found = []
    status = procfs.status(pid) if procfs.is_available() else None
    while status is not None and status.key not in found:
        found.append(status.key)
        status = procfs.status(status.parent)
    return found or [ProcessKey(pid, 0), ProcessKey(parent, 0)]
