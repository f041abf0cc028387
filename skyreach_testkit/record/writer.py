"""Writes a sandbox's record.json and commands.log, so that a kill leaves both whole and current."""

import errno
import json
import os
from collections.abc import Callable

from ..system import files
from ..system.writing import replace_file
from ..text.display import decode
from .format import LOG, RECORD, Record

_FLAGS = files.NO_FOLLOW | files.BINARY
_END = b"\n]}\n"
_LONGEST_SEARCHED = 1024 * 1024


class RecordFile:
    """One sandbox's record.json. Commands come last in it, so adding one is a single small write."""

    def __init__(self, companion: str, record: Record) -> None:
        self._path = f"{companion}/{RECORD}"
        self._record = record
        self._commands: list[bytes] = []
        self._fd: int | None = None
        self._size = 0  # Up to the end of the last command.

    def put_command(self, number: int) -> None:
        """Add a command, or replace it. A replacement is never shorter, so nothing needs truncating."""
        if self._fd is None:
            self.rewrite()
            return
        replaced = self._commands[number:]
        encoded = self._encoded(number)
        if replaced:
            self._commands[number] = encoded.ljust(len(self._commands[number]))
        else:
            self._commands.append(encoded)
        offset = self._size - sum(map(len, replaced))
        tail = b"".join(self._commands[number:])
        try:
            if files.write_at(self._fd, tail + _END, offset) < len(tail + _END):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            # What stood there before needs no new room. The next change tries a whole new file.
            try:
                os.ftruncate(self._fd, self._size + len(_END))
                files.write_at(self._fd, b"".join(replaced) + _END, offset)
            finally:
                self.close()
            raise
        self._size = offset + len(tail)

    def rewrite(self) -> None:
        self.close()
        header = {key: value for key, value in vars(self._record).items() if key != "commands"}
        self._commands = [self._encoded(number) for number in range(len(self._record.commands))]
        opening = json.dumps(header, default=vars).removesuffix("}") + ', "commands": ['
        text = opening.encode() + b"".join(self._commands)
        replace_file(self._path, text + _END, 0o644)
        self._fd = os.open(self._path, os.O_WRONLY | _FLAGS)
        self._size = len(text)

    def _encoded(self, number: int) -> bytes:
        text = json.dumps(vars(self._record.commands[number]))
        separator = "," if number > 0 else ""
        return f"{separator}\n  {text}".encode()

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None


class LogFile:
    """One sandbox's commands.log, the transcript of all its commands. The first ``append`` makes it."""

    def __init__(self, companion: str) -> None:
        self.last_heading: int | None = None  # The number of the command whose heading ends the log.
        self._path = f"{companion}/{LOG}"
        self._fd: int | None = None

    def append(self, text: str, *, heading_of: int | None = None) -> None:
        if self._fd is None:
            self._fd = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND | _FLAGS, 0o644)
        if text:
            os.write(self._fd, f"{text}\n".encode("utf-8", "backslashreplace"))
            self.last_heading = heading_of

    def is_known_to_hold(self, values: list[str]) -> bool:
        """Tell whether any of these values is in the log. A long log isn't searched, and gives False."""
        # It is scrubbed at the test's end anyway, and a search for each command would take quadratic time.
        if not values or self._fd is None or os.fstat(self._fd).st_size > _LONGEST_SEARCHED:
            return False
        text = _read(self._fd)
        return any(value in text for value in values)

    def scrub(self, scrub: Callable[[str], str]) -> None:
        """Pass the whole log through a function. That is done in place, so it works on a full disk too."""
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
    return decode(files.read_at(fd, os.fstat(fd).st_size, 0))
