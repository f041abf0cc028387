"""File locks, which the kernel releases when their holder is killed."""

from __future__ import annotations

import contextlib
import os

try:
    import fcntl
except ImportError:
    fcntl = None  # type: ignore[assignment]


class Lock:
    """An open file or folder. ``held`` is None where locks don't work, and False if someone else has it."""

    def __init__(self, path: str, *, shared: bool = False, wait: bool = True) -> None:
        self.fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        self.held: bool | None = None
        if fcntl is None:
            return
        try:
            fcntl.flock(
                self.fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
            )
            self.held = True
        except BlockingIOError:
            self.held = False
        except OSError:
            pass
        except BaseException:
            os.close(self.fd)
            raise

    def is_only_holder(self) -> bool:
        """Try to turn a shared lock into an exclusive one. If that fails, the lock is lost."""
        try:
            if self.held:
                fcntl.flock(self.fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
        return True

    def release(self) -> None:
        if self.held:
            # Closing isn't enough while a forked child has a copy of the descriptor.
            with contextlib.suppress(OSError):
                fcntl.flock(self.fd, fcntl.LOCK_UN)
        os.close(self.fd)

    def __enter__(self) -> Lock:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
