"""Writing to a pipe or a terminal without ever waiting for its reader."""

import collections
import errno
import os

_CHUNK = 1 << 16


class Outlet:
    """A non-blocking descriptor that a program reads, and what it has had no room for yet."""

    def __init__(self, fd: int | None) -> None:
        self.fd = fd
        self._unsent: collections.deque[memoryview] = collections.deque()
        self._closes_when_sent = False

    @property
    def is_backed_up(self) -> bool:
        return bool(self._unsent)

    def write(self, data: bytes) -> None:
        """Write what fits now. ``flush`` writes the rest."""
        if data and self.fd is not None:
            self._unsent.append(memoryview(data))
        self.flush()

    def flush(self) -> bool:
        """Write as much of what is waiting as fits, and return whether anything was written."""
        has_written = False
        try:
            while self._unsent and self.fd is not None:
                # The kit holds the reading end too until the program exits, so this can't raise SIGPIPE.
                count = os.write(self.fd, self._unsent[0][:_CHUNK])
                has_written = True
                if rest := self._unsent.popleft()[count:]:
                    self._unsent.appendleft(rest)
        except BlockingIOError:
            return has_written
        except OSError as error:
            if error.errno != errno.EIO:  # On macOS, a terminal whose program has exited.
                raise
            self.discard()
        if self._closes_when_sent:
            self.close()
        return has_written

    def discard(self) -> None:
        self._unsent.clear()

    def close_when_sent(self) -> None:
        self._closes_when_sent = True
        self.flush()

    def close(self) -> None:
        # Forget it first, or an interruption could have it closed again when it is another file.
        fd, self.fd = self.fd, None
        self.discard()
        if fd is not None:
            os.close(fd)
