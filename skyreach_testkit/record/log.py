"""Writes commands.log, the transcript of all of a sandbox's commands."""

import os
from collections.abc import Callable

from ..text.display import decode
from .format import LOG

_LONGEST_SEARCHED = 1024 * 1024


class LogFile:
    """The log of one sandbox. The file is made by the first ``append``."""

    def __init__(self, companion: str) -> None:
        self.last_heading: int | None = None  # The number of the command whose heading ends the log.
        self._path = f"{companion}/{LOG}"
        self._fd: int | None = None

    def append(self, text: str, *, heading_of: int | None = None) -> None:
        if self._fd is None:
            self._fd = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o644)
        if text:
            os.write(self._fd, f"{text}\n".encode("utf-8", "backslashreplace"))
            self.last_heading = heading_of

    def is_known_to_hold(self, values: list[str]) -> bool:
        """A long log waits for the test's end, since a search for each command would take quadratic time."""
        if not values or self._fd is None or os.fstat(self._fd).st_size > _LONGEST_SEARCHED:
            return False
        text = _read(self._fd)
        return any(value in text for value in values)

    def scrub(self, scrub: Callable[[str], str]) -> None:
        """In place, so that it works on a full disk too."""
        if self._fd is None:
            return
        text = _read(self._fd)
        scrubbed = scrub(text)
        if scrubbed != text:
            os.ftruncate(self._fd, 0)
            os.write(self._fd, scrubbed.encode())

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None


def _read(fd: int) -> str:
    return decode(os.pread(fd, os.fstat(fd).st_size, 0))
