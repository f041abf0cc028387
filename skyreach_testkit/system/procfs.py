"""What /proc says of the machine's processes."""

import errno
import os
import time

from ..text.display import one_line
from .processes import ProcessKey, Status

# Positions in /proc/PID/stat, counted from the field after the program's name.
_STATE, _PARENT, _SESSION, _THREADS, _STARTED, _MEMORY_SIZE, _CODE_START = 0, 1, 3, 17, 19, 20, 23

# Processes older than this one can't be its sandboxes', and a desktop has hundreds, so they are read once.
# The key is the id and the inode in /proc, which a process that reuses the id doesn't share.
_elders: dict[tuple[str, int], Status] = {}


def is_available() -> bool:
    try:
        # A /proc mounted for another namespace would give other processes' ids.
        return os.readlink("/proc/self") == str(os.getpid())
    except OSError:
        return False


def living(*, fresh: bool = False) -> dict[int, Status]:
    """Every live process. Unless ``fresh``, those that are older than this one may be out of date."""
    global _elders
    found: dict[tuple[str, int], Status | None] = {}
    # A daemon that forks and exits between the listing and the reading would be missed.
    for _ in range(5):
        with os.scandir("/proc") as entries:
            new = {(entry.name, entry.inode()) for entry in entries if entry.name.isdigit()} - found.keys()
        if not new:
            break
        found.update({key: (not fresh and _elders.get(key)) or status(int(key[0])) for key in new})
    alive = {seen.key.pid: seen for seen in found.values() if seen and seen.alive}
    birth = alive[os.getpid()].key.started
    # The kernel lists inode 1 for an entry that it could not look up.
    _elders = {key: seen for key, seen in found.items() if seen and seen.key.started < birth and key[1] > 1}
    return alive


def status(pid: int) -> Status | None:
    # The second field is the program's name, which may hold spaces and brackets.
    fields = _read(pid, "stat").rpartition(b") ")[2].split(None, _CODE_START + 1)
    if not fields:
        return None
    is_kernel_thread = fields[_SESSION] == b"0" == fields[_MEMORY_SIZE]
    has_exited = fields[_STATE] in b"ZX" and fields[_THREADS] in b"01"
    return Status(
        ProcessKey(pid, int(fields[_STARTED])),
        parent=int(fields[_PARENT]),
        session=int(fields[_SESSION]),
        alive=not is_kernel_thread and not has_exited,
        busy=fields[_STATE] in b"RD",
        loading=fields[_MEMORY_SIZE] != b"0" and fields[_CODE_START] == b"0",
    )


def environment(pid: int) -> bytes:
    if found := _read(pid, "environ"):
        return found
    # In the middle of exec it reads as empty.
    for _ in range(100):
        seen = status(pid)
        if seen is None or not seen.loading:
            break
        time.sleep(0.001)
    return _read(pid, "environ")


def name(pid: int) -> str:
    words = _read(pid, "cmdline").replace(b"\0", b" ").strip() or _read(pid, "comm").strip()
    return one_line(os.fsdecode(words[:200]))


def _read(pid: int, part: str) -> bytes:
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
