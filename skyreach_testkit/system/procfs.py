"""What /proc says of the machine's processes. Without /proc, each answer is that nothing is known."""

import contextlib
import errno
import os
import sys
import time
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ..text.display import one_line

# On Windows, /proc is an ordinary folder of the current drive, and under Wine it is the host's.
_MAY_EXIST = sys.platform != "win32"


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
    alive: bool  # It is a process that runs. A further thread of one has an id too, and doesn't count.
    busy: bool  # It isn't waiting for anything but the processor or the disk.
    loading: bool  # In the middle of exec.


# Listing processes

# Positions in /proc/PID/stat, counted from the field after the program's name.
_STATE = 0
_PARENT = 1
_SESSION = 3
_THREADS = 17
_STARTED = 19
_MEMORY_SIZE = 20
_CODE_START = 23
_EXIT_SIGNAL = 35  # It is -1 for each thread but the first.

_UNKNOWN_INODE = 1  # What the kernel lists for an entry that it could not look up.

# The name and inode of a process's folder in /proc. A process that reuses the id doesn't share the inode.
_Entry = tuple[str, int]

# The last listing. A desktop has hundreds of processes that are too old to be a sandbox's, and a start time
# never changes, so those are read only once.
_listed: dict[_Entry, Status] = {}


def is_available() -> bool:
    try:
        # A /proc mounted for another namespace would give other processes' ids.
        return _MAY_EXIST and os.readlink("/proc/self") == str(os.getpid())
    except OSError:
        return False


def living(*, since: int = 0) -> dict[int, Status]:
    """Return every live process. Those that started before ``since`` may be out of date."""
    global _listed
    if not is_available():
        return {}
    elders = {entry: seen for entry, seen in _listed.items() if seen.key.started < since}
    found: dict[_Entry, Status | None] = {}
    # A daemon that forks and exits between the listing and the reading would be missed.
    for _ in range(5):
        new = _entries() - found.keys()
        if not new:
            break
        for pid, inode in new:
            found[pid, inode] = elders.get((pid, inode)) or status(int(pid))
    _listed = {(pid, inode): seen for (pid, inode), seen in found.items() if seen and inode > _UNKNOWN_INODE}
    return {seen.key.pid: seen for seen in found.values() if seen and seen.alive}


def own_start() -> int:
    """Return the start time of this process."""
    me = status(os.getpid())
    return me.key.started if me else 0


def now() -> int:
    """Return the start time that a process would have if it began at this moment."""
    if sys.platform != "linux":
        return 0
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK") // 10**9


def _entries() -> set[_Entry]:
    with os.scandir("/proc") as items:
        return {(item.name, item.inode()) for item in items if item.name.isdigit()}


# Finding the young processes without a listing

_LAST_ID = "/proc/sys/kernel/ns_last_pid"
_MOST_IDS = 200  # To try more of them would take longer than a listing.
_MOST_FORKS = 1000  # Too few for the ids to have gone all the way round.


class Moment:
    """A point in time. Linux gives out ids in order, so the processes that follow it have the next ids."""

    def __init__(self) -> None:
        # No later process has an earlier start. This asks no clock, which a test may have replaced.
        self._started = max((seen.key.started for seen in _listed.values()), default=0)
        self._forks = _forks()
        self._last_id = _number(_LAST_ID)

    def younger(self) -> list[Status]:
        """Return every live process that has started since. Some that are a little older may be there too."""
        if (found := self._by_id()) is not None:
            return [seen for seen in found if seen.alive]
        since = max(self._started, own_start())
        return [seen for seen in living(since=since).values() if seen.key.started >= since]

    def _by_id(self) -> list[Status] | None:
        """Try each id that was given out since. Return None if they are many, or may have wrapped around."""
        if not (self._last_id and self._forks and is_available()):
            return None
        found: list[Status] = []
        tried = self._last_id
        # A daemon that forks and exits meanwhile has a child with a still newer id.
        while (last := _number(_LAST_ID)) != tried:
            if not tried < last <= self._last_id + _MOST_IDS:
                return None
            found += filter(None, map(status, range(tried + 1, last + 1)))
            tried = last
        return found if 0 <= _forks() - self._forks <= _MOST_FORKS else None


def _forks() -> int:
    """Return how many processes and threads the machine has started, or 0 if that isn't known."""
    return _number("/proc/stat", after=b"\nprocesses ")


def _number(path: str, after: bytes = b"\0") -> int:
    """Return the number at the start of a file, or after that text in it. Without one, return 0."""
    try:
        with open(path, "rb", buffering=0) as file:
            return int(file.read().rpartition(after)[2].partition(b"\n")[0])
    except (OSError, ValueError):
        return 0


# One process


def status(pid: int) -> Status | None:
    # The second field is the program's name, which may hold spaces and brackets.
    _, _, after_name = read(pid, "stat").rpartition(b") ")
    fields = after_name.split(None, _EXIT_SIGNAL + 1)
    if not fields:
        return None
    is_kernel_thread = fields[_SESSION] == b"0" == fields[_MEMORY_SIZE]
    has_exited = fields[_STATE] in b"ZX" and fields[_THREADS] in b"01"
    return Status(
        ProcessKey(pid, int(fields[_STARTED])),
        parent=int(fields[_PARENT]),
        session=int(fields[_SESSION]),
        alive=not is_kernel_thread and not has_exited and fields[_EXIT_SIGNAL] != b"-1",
        busy=fields[_STATE] in b"RD",
        loading=fields[_MEMORY_SIZE] != b"0" and fields[_CODE_START] == b"0",
    )


def is_alive(key: ProcessKey) -> bool:
    """Tell whether that very process still runs. Its id may have passed to another."""
    seen = status(key.pid)
    return seen is not None and seen.key == key and seen.alive


def may_inspect(pid: int) -> bool | None:
    """Whether the kernel lets this thread look into that process. None if it gives neither answer."""
    try:
        # Unlike cwd and exe, this link outlasts the main thread of a process whose other threads go on.
        os.readlink(f"/proc/{pid}/ns/pid")
    except PermissionError:
        return False
    except OSError:
        return None
    return True


def environment(pid: int) -> bytes:
    if found := read(pid, "environ"):
        return found
    # In the middle of exec it reads as empty.
    for _ in range(100):
        seen = status(pid)
        if seen is None or not seen.loading:
            break
        time.sleep(0.001)
    return read(pid, "environ")


def pipes_of(pid: int, fds: Iterable[int]) -> list[str]:
    """Return a name for each of these descriptors that is a pipe. No other pipe on the machine has it."""
    targets = []
    for fd in fds if _MAY_EXIST else ():
        with contextlib.suppress(OSError):
            targets.append(os.readlink(f"/proc/{pid}/fd/{fd}"))
    return [target for target in targets if target.startswith("pipe:")]


def name(pid: int) -> str:
    """Return the name of a process's program. Its arguments are left out, since they may hold a secret."""
    return one_line(os.fsdecode(read(pid, "comm").strip()))


def read(pid: int | str, part: str) -> bytes:
    """Return a file of /proc/PID, or nothing if the process has gone or may not be looked into."""
    if not _MAY_EXIST:
        return b""
    try:
        file = os.open(f"/proc/{pid}/{part}", os.O_RDONLY)
        try:
            data = os.read(file, 1 << 16)
            while part == "environ" and (more := os.read(file, 1 << 16)):
                data += more
            return data
        finally:
            os.close(file)
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE):
            raise  # Or a live process would pass for one that has ended.
        return b""


# Whether a program is at work, or waits for something such as input


def is_at_work(member: int) -> bool:
    """Tell whether any thread is busy in the session of that process. It needs /proc.

    The answer is true if that process has just gone, since others are then about to react.
    """
    try:
        everyone = living(since=own_start())
        if member not in everyone:
            return True
        session = everyone[member].session
        return any(has_busy_thread(pid) for pid, seen in everyone.items() if seen.session == session)
    except OSError:
        return True


def has_busy_thread(pid: int) -> bool:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        statuses = [status(int(thread)) for thread in os.listdir(f"/proc/{pid}/task")]
        return any(status is None or status.busy for status in statuses)
    return True  # It has just exited, and its parent is about to wake.
