"""What the kit needs to know of a system's processes. ``procfs.py`` answers for Linux."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol


class ProcessKey(NamedTuple):
    """Names one process for good: ids are reused, but an id and a start time together are not."""

    pid: int
    started: int


# Is given processes that nothing else identifies, and returns those that are under the sandbox's isolation.
Confined = Callable[[Collection[ProcessKey]], set[ProcessKey]]


class Status(NamedTuple):
    """One process, as it was at one moment."""

    key: ProcessKey
    parent: int
    session: int
    alive: bool
    busy: bool  # It isn't waiting for anything but the processor or the disk.
    loading: bool  # In the middle of exec.


class ProcessTable(Protocol):
    """A module that lists processes. Another system needs one of these, named in ``posix/descendants.py``."""

    def is_available(self) -> bool: ...
    def living(self, *, since: int | None = None) -> dict[int, Status]: ...
    def own_start(self) -> int: ...
    def latest_start(self) -> int: ...
    def status(self, pid: int) -> Status | None: ...
    def environment(self, pid: int) -> bytes: ...
    def name(self, pid: int) -> str: ...
