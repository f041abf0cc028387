"""Writes record.json, so that it is whole and current whenever the process may be killed."""

import json
import os

from ..system.writing import replace_file
from .format import RECORD, Command, Record

_END = b"\n]}\n"


class RecordFile:
    """Commands come last in the file, so adding one is a single small write, however many came before."""

    def __init__(self, companion: str, record: Record) -> None:
        self._path, self._record = f"{companion}/{RECORD}", record
        self._commands: list[bytes] = []
        self._fd: int | None = None
        self._size = 0  # Up to the end of the last command.

    def put_command(self, number: int, command: Command) -> None:
        """Add a command, or replace it. A replacement is never shorter, so nothing needs truncating."""
        replaced = self._commands[number:]
        text = b"%s\n  %s" % (b"," if number else b"", json.dumps(vars(command)).encode())
        self._commands[number : number + 1] = [text.ljust(len(replaced[0]) if replaced else 0)]
        if self._fd is None:
            self.rewrite()
            return
        offset = self._size - sum(map(len, replaced))
        tail = b"".join(self._commands[number:])
        os.pwrite(self._fd, tail + _END, offset)
        self._size = offset + len(tail)

    def rewrite(self) -> None:
        header = {key: value for key, value in vars(self._record).items() if key != "commands"}
        text = json.dumps(header, default=vars)[:-1].encode() + b', "commands": [' + b"".join(self._commands)
        self.close()
        replace_file(self._path, text + _END, 0o644)
        self._fd, self._size = os.open(self._path, os.O_WRONLY | os.O_NOFOLLOW), len(text)

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None
