"""Output of processes that outlive their command."""

from __future__ import annotations

import threading

from ..text.display import clip
from .streams import Streams

_KEPT_BYTES = 2000


class LeftoverOutput:
    """Keeps reading, so that a daemon neither blocks on a full pipe nor dies of a closed one."""

    def __init__(self, streams: Streams, command_line: str) -> None:
        self._streams = streams
        self._command_line = command_line
        self._wanted = True
        self._thread = threading.Thread(target=self._drain, name="skyreach-leftovers", daemon=True)
        self._thread.start()

    def _drain(self) -> None:
        while self._wanted and self._streams.held_open:
            self._streams.transfer(None)
            del self._streams.stdout[:-_KEPT_BYTES], self._streams.stderr[:-_KEPT_BYTES]
        if self._streams.held_open:
            self._streams.transfer(0)
        self._streams.close()

    def close(self) -> list[str]:
        """Stop reading, and return transcript lines with the last of what was read."""
        self._wanted = False
        self._streams.wake()
        self._thread.join()
        return [
            f"[later {name} of {self._command_line[2:]}]\n" + clip(bytes(data), 10).removesuffix("\n")
            for name, data in (("stdout", self._streams.stdout), ("stderr", self._streams.stderr))
            if data
        ]
