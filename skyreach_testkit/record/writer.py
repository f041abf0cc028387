"""Writes record.json, so that it is whole and current whenever the process may be killed."""

import errno
import json
import os

from ..system.writing import replace_file
from .format import RECORD, Record

_END = b"\n]}\n"


class RecordFile:
    """Commands come last in the file, so adding one is a single small write, however many came before."""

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
            if os.pwrite(self._fd, tail + _END, offset) < len(tail + _END):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            # What stood there before needs no new room. The next change tries a whole new file.
            try:
                os.ftruncate(self._fd, self._size + len(_END))
                os.pwrite(self._fd, b"".join(replaced) + _END, offset)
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
        self._fd = os.open(self._path, os.O_WRONLY | os.O_NOFOLLOW)
        self._size = len(text)

    def _encoded(self, number: int) -> bytes:
        text = json.dumps(vars(self._record.commands[number]))
        separator = "," if number > 0 else ""
        return f"{separator}\n  {text}".encode()

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None
