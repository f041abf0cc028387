"""The ways in which the kit writes a file, and the umask."""

import contextlib
import os
import stat
import threading
import time

from . import clocks, files


def write_file(path: str, data: bytes, mode: int) -> None:
    """Create a file that doesn't exist yet, so that it can be run at once. The umask applies to ``mode``."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | files.BINARY, mode)
    try:
        written = os.write(fd, data)
        while written < len(data):
            written += os.write(fd, memoryview(data)[written:])
        is_locked = mode & stat.S_IXUSR and files.take_lock(fd)
    except BaseException:
        os.close(fd)  # First, since Windows doesn't delete an open file.
        files.remove_file(path)  # On a full disk, an empty file would later pass for a finished one.
        raise
    os.close(fd)
    if is_locked:
        _wait_until_no_writer(path)


def replace_file(path: str, data: bytes, mode: int = 0o666) -> None:
    """Write atomically: a reader, or a kill, meets the whole old file or the whole new one."""
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.tmp")
    try:
        write_file(draft, data, mode)
        files.patiently(lambda: os.replace(draft, path))
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def append_to_file(path: str, data: bytes) -> None:
    """Add to a file that other processes add to. Without a lock, two could write at one place on Windows."""
    with open(path, "ab") as file, files.Lock(path):
        file.write(data)
        file.flush()


def _wait_until_no_writer(path: str) -> None:
    """Wait, a second at most, until no process has this new file open for writing.

    A process that another thread is starting holds a copy of the descriptor until it execs.
    Until then, running the file fails with "text file busy". The lock lasts as long as any copy does.
    """
    with contextlib.suppress(OSError), open(path, "rb") as file:
        deadline = clocks.monotonic() + 1
        while not files.take_lock(file.fileno()) and clocks.monotonic() < deadline:
            time.sleep(0.001)


def require_executable(path: str) -> None:
    """Remove the file and raise if it can't be run, or a search of PATH would find the real program."""
    if not os.access(path, os.X_OK):
        os.unlink(path)
        raise PermissionError(
            f"{path} can't be run, most likely because its file system is mounted noexec: "
            "set TEST_REPO_BASE to a folder on another one"
        )


# The umask. Files get the same modes on every machine, unless the test chooses a umask of its own.

_USUAL = 0o022
_INHERITED = os.umask(_USUAL)
os.umask(_INHERITED)

_lock = threading.Lock()
_holders: set[object] = set()


def hold_usual(holder: object) -> bool:
    """Set the umask to 022, unless the test chose one. Return whether ``release`` has to be called.

    It is set for the whole process, so that a test which then sets any value is honoured.
    """
    with _lock:
        if _INHERITED == _USUAL or not files.HAS_EXECUTABLE_BIT:  # Without POSIX's modes, it does nothing.
            return False
        if not _holders and not _swap(_INHERITED, _USUAL):
            return False
        _holders.add(holder)
        return True


def release(holder: object) -> None:
    with _lock:
        if _holders == {holder}:
            _swap(_USUAL, _INHERITED)
        _holders.discard(holder)


def _swap(expected: int, new: int) -> bool:
    """Set the umask only if it is the expected one. It can't be read without setting it."""
    found = os.umask(new)
    if found != expected:
        os.umask(found)
    return found == expected
