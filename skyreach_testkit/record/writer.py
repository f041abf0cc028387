"""Writes record.json, so that it is whole and current whenever the process may be killed."""

from __future__ import annotations

import errno
import json
import os
from typing import Any

FORMAT = 1
RECORD, LOG = "record.json", "commands.log"
RUNNING = "running"
_END = b"\n]}\n"


class RecordFile:
    """Commands come last in the file, so adding one is a single small write, however many came before."""

    def __init__(self, companion: str, header: dict[str, Any]) -> None:
        self._path = f"{companion}/{RECORD}"
        self._header = {"format": FORMAT, **header, "outcome": RUNNING, "failure": None}
        self._commands: list[bytes] = []
        self._fd: int | None = None
        self._size = 0  # Up to the end of the last command.

    def put_command(self, number: int, command: dict[str, Any]) -> None:
        """Add a command, or replace it. A replacement is never shorter, so nothing needs truncating."""
        replaced = self._commands[number:]
        text = b"%s\n  %s" % (b"," if number else b"", json.dumps(command).encode())
        self._commands[number : number + 1] = [text.ljust(len(replaced[0]) if replaced else 0)]
        if self._fd is None:
            self.rewrite()
            return
        offset = self._size - sum(map(len, replaced))
        tail = b"".join(self._commands[number:])
        os.pwrite(self._fd, tail + _END, offset)
        self._size = offset + len(tail)

    def rewrite(self, **changes: Any) -> None:
        self._header.update(changes)
        text = json.dumps(self._header)[:-1].encode() + b', "commands": [' + b"".join(self._commands)
        self.close()
        # Even the first goes by another name, or a kill could leave an empty record.
        draft = f"{self._path}.new"
        fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o644)
        try:
            if os.write(fd, text + _END) < len(text + _END):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.replace(draft, self._path)
        except BaseException:
            os.close(fd)
            raise
        self._fd, self._size = fd, len(text)

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None
