"""Writing to a pipe without ever waiting for its reader. A thread does the waiting."""

import contextlib
import os
import queue
import threading

_CHUNK = 1 << 16


class Outlet:
    """A descriptor that a program reads. Its thread writes what is queued, and in the end closes it."""

    is_backed_up = False  # Nothing ever waits for a ``flush``.

    def __init__(self, fd: int | None) -> None:
        self.fd = fd
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._is_discarding = False
        if fd is not None:
            threading.Thread(target=self._deliver, args=[fd], name="skyreach-input", daemon=True).start()

    def write(self, data: bytes) -> None:
        if data and self.fd is not None:
            self._unsent.put(data)

    def flush(self) -> bool:
        return False

    def discard(self) -> None:
        """Drop what is unsent, and all that is written later."""
        self._is_discarding = True

    def close_when_sent(self) -> None:
        self.fd = None
        self._unsent.put(None)

    def close(self) -> None:
        """Stop after the present write. That ends at the latest with the last process that could read it."""
        self.discard()
        self.close_when_sent()

    def _deliver(self, fd: int) -> None:
        with contextlib.suppress(OSError):  # No reader is left.
            for data in iter(self._unsent.get, None):
                rest = memoryview(data)
                while rest and not self._is_discarding:
                    rest = rest[os.write(fd, rest[:_CHUNK]) :]
        os.close(fd)
