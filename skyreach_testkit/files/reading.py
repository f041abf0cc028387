"""Reads a whole file that a program may have left in any state."""

import os
import stat

from ..system import files
from ..text.display import one_line
from ..text.limits import MOST_READ, readable_limit


def read_file(path: str | os.PathLike[str], most: int = MOST_READ) -> bytes:
    """Return a file's content. Refuse a FIFO, a device, and a file of more than ``most`` bytes."""
    with open(path, "rb", opener=_open_without_waiting) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise ValueError(f"{one_line(path)} is a FIFO or a device, which may never end: give a real file")
        if status.st_size > most:
            raise ValueError(
                f"{one_line(path)} has {status.st_size:,} bytes, and the kit reads {readable_limit(most)} "
                "at most: check its size or its hash instead"
            )
        return file.read()


def _open_without_waiting(path: str, flags: int) -> int:
    """Open a path without blocking, since opening a FIFO would wait for a writer."""
    return os.open(path, flags | files.NO_WAITING)
